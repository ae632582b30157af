//! What one source file defines and mentions.

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Lit, LitStr, Meta, UseTree, Visibility};

/// The segments of a path, such as `["crate", "jobs", "Job"]`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Source {
    /// The path below `host/src`.
    pub file: String,
    pub text: String,
    /// The file's own module, followed by its inline ones.
    pub modules: Vec<Module>,
    pub mentions: Vec<Mention>,
    /// Every identifier outside unit tests and comments.
    pub words: Vec<String>,
    /// Every string literal outside unit tests and doc comments.
    pub strings: Vec<String>,
    /// The name of every function outside unit tests.
    pub functions: Vec<String>,
}

#[derive(Default)]
pub struct Module {
    pub path: Segments,
    pub items: Vec<String>,
    /// Each name that a `use` binds, with the path that it stands for.
    pub imports: Vec<(String, Segments)>,
    pub globs: Vec<Segments>,
}

/// A path as it is written in `module`.
pub struct Mention {
    pub module: Segments,
    pub path: Segments,
    pub in_test: bool,
    pub is_reexport: bool,
}

impl Source {
    pub fn parse(file: &str, text: &str) -> Source {
        let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
        let mut path: Segments = file
            .trim_end_matches(".rs")
            .split('/')
            .map(String::from)
            .collect();
        if file == "lib.rs" || file.ends_with("/mod.rs") {
            path.pop();
        }
        let mut reader = Reader {
            source: Source {
                file: file.into(),
                text: text.into(),
                ..Source::default()
            },
            module: 0,
            in_test: path.iter().any(|name| name == "tests") || is_test_only(&syntax.attrs),
        };
        reader.source.modules.push(Module {
            path,
            ..Module::default()
        });
        reader.visit_file(&syntax);
        reader.source
    }

    /// The top-level module that the file belongs to. `lib.rs` belongs to none.
    pub fn layer(&self) -> Option<&str> {
        self.modules[0].path.first().map(String::as_str)
    }

    pub fn names(&self, word: &str) -> bool {
        self.words.iter().any(|known| known == word)
    }
}

struct Reader {
    source: Source,
    /// The index of the module that is being read.
    module: usize,
    in_test: bool,
}

impl Reader {
    fn module(&mut self) -> &mut Module {
        &mut self.source.modules[self.module]
    }

    fn mention(&mut self, path: Segments, is_reexport: bool) {
        if path.is_empty() {
            return;
        }
        let module = self.module().path.clone();
        self.source.mentions.push(Mention {
            module,
            path,
            in_test: self.in_test,
            is_reexport,
        });
    }

    fn word(&mut self, word: &str) {
        if !self.in_test {
            self.source.words.push(word.into());
        }
    }

    fn read_use(&mut self, tree: &UseTree, mut path: Segments, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(&step.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                for branch in &group.items {
                    self.read_use(branch, path.clone(), is_reexport);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                return self.mention(path, is_reexport);
            }
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        let bound = match alias {
            Some(alias) => alias,
            None if name == "self" => path.last().unwrap().clone(),
            None => name.to_string(),
        };
        path.push(name.to_string());
        self.module().imports.push((bound, path.clone()));
        self.mention(path, is_reexport);
    }

    /// Finds the paths and strings in a macro's or an attribute's arguments, which syn leaves raw.
    fn read_tokens(&mut self, mut cursor: Cursor, in_attribute: bool) {
        let mut path = Segments::new();
        while !cursor.eof() {
            if let Some((ident, rest)) = cursor.ident() {
                self.word(&ident.to_string());
                path.push(ident.to_string());
                cursor = rest;
                if let Some(next_segment) = after_path_separator(rest) {
                    cursor = next_segment;
                    continue;
                }
            } else if let Some((inside, _, _, rest)) = cursor.any_group() {
                self.read_tokens(inside, in_attribute);
                cursor = rest;
            } else if let Some((literal, rest)) = cursor.literal() {
                if let Lit::Str(string) = Lit::new(literal) {
                    self.visit_lit_str(&string);
                    // Serde names functions in strings, as in `default = "crate::text::none"`.
                    if in_attribute && let Ok(named) = string.parse::<syn::Path>() {
                        self.visit_path(&named);
                    }
                }
                cursor = rest;
            } else {
                cursor = cursor.token_tree().unwrap().1;
            }
            self.mention(std::mem::take(&mut path), false);
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        let (name, attributes) = name_and_attributes(item);
        if let Some(name) = name {
            self.module().items.push(name.to_string());
        }
        let was_in_test = self.in_test;
        self.in_test |= is_test_only(attributes);
        visit::visit_item(self, item);
        self.in_test = was_in_test;
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let was_in_test = self.in_test;
        self.in_test |= match item {
            ImplItem::Fn(function) => is_test_only(&function.attrs),
            ImplItem::Const(constant) => is_test_only(&constant.attrs),
            _ => false,
        };
        visit::visit_impl_item(self, item);
        self.in_test = was_in_test;
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.content.is_none() {
            return;
        }
        let parent = self.module;
        let mut path = self.module().path.clone();
        path.push(item.ident.to_string());
        self.module = self.source.modules.len();
        self.source.modules.push(Module {
            path,
            ..Module::default()
        });
        visit::visit_item_mod(self, item);
        self.module = parent;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_reexport = !matches!(item.vis, Visibility::Inherited);
        self.read_use(&item.tree, Segments::new(), is_reexport);
        visit::visit_item_use(self, item);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        if !self.in_test {
            self.source.functions.push(signature.ident.to_string());
        }
        if signature.asyncness.is_some() {
            self.word("async");
        }
        visit::visit_signature(self, signature);
    }

    fn visit_expr_async(&mut self, block: &syn::ExprAsync) {
        self.word("async");
        visit::visit_expr_async(self, block);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|step| step.ident.to_string());
        self.mention(segments.collect(), false);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(TokenBuffer::new2(call.tokens.clone()).begin(), false);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if let Meta::List(list) = &attribute.meta {
            self.read_tokens(TokenBuffer::new2(list.tokens.clone()).begin(), true);
        }
    }

    // The path in `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_ident(&mut self, ident: &syn::Ident) {
        self.word(&ident.to_string());
    }

    fn visit_lit_str(&mut self, string: &LitStr) {
        if !self.in_test {
            self.source.strings.push(string.value());
        }
    }
}

/// Skips a `::` that an identifier follows.
fn after_path_separator(cursor: Cursor) -> Option<Cursor> {
    let (first, rest) = cursor.punct()?;
    let (second, rest) = rest.punct()?;
    if first.as_char() == ':' && second.as_char() == ':' && rest.ident().is_some() {
        return Some(rest);
    }
    None
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let Meta::List(list) = &attribute.meta else {
            return false;
        };
        let condition = list.tokens.to_string().replace(' ', "");
        list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
    })
}

fn name_and_attributes(item: &Item) -> (Option<&syn::Ident>, &[Attribute]) {
    match item {
        Item::Const(item) => (Some(&item.ident), &item.attrs),
        Item::Enum(item) => (Some(&item.ident), &item.attrs),
        Item::Fn(item) => (Some(&item.sig.ident), &item.attrs),
        Item::Static(item) => (Some(&item.ident), &item.attrs),
        Item::Struct(item) => (Some(&item.ident), &item.attrs),
        Item::Trait(item) => (Some(&item.ident), &item.attrs),
        Item::Type(item) => (Some(&item.ident), &item.attrs),
        Item::Union(item) => (Some(&item.ident), &item.attrs),
        Item::Macro(item) => (item.ident.as_ref(), &item.attrs),
        Item::Impl(item) => (None, &item.attrs),
        Item::Mod(item) => (None, &item.attrs),
        Item::Use(item) => (None, &item.attrs),
        _ => (None, &[]),
    }
}
