//! Follows a path through imports and re-exports to the file that defines it.

use std::collections::HashMap;

use super::source::{Module, Segments, Source};

pub struct Resolver<'a> {
    modules: HashMap<&'a [String], (&'a Source, &'a Module)>,
}

/// What a path names: an item of `module`, or else the module itself.
pub struct Definition<'a> {
    pub source: &'a Source,
    pub module: &'a Module,
    pub item: Option<String>,
}

/// The lookups under way. Globs may import each other, so a lookup can lead back to itself.
type Pending = Vec<(Segments, String, bool)>;

impl<'a> Resolver<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        let mut modules = HashMap::new();
        for source in sources {
            for module in &source.modules {
                modules.insert(module.path.as_slice(), (source, module));
            }
        }
        Resolver { modules }
    }

    /// Resolves `path` as written in the module `from`. Other crates' names resolve to nothing.
    pub fn resolve(&self, from: &[String], path: &[String]) -> Option<Definition<'a>> {
        self.follow(from, path, false, &mut Pending::new())
    }

    fn module(&self, path: &[String]) -> Option<Definition<'a>> {
        let (source, module) = self.modules.get(path)?;
        Some(Definition {
            source,
            module,
            item: None,
        })
    }

    /// A module and a function may share a name, and `is_prefix` asks for the module.
    fn follow(
        &self,
        from: &[String],
        path: &[String],
        is_prefix: bool,
        pending: &mut Pending,
    ) -> Option<Definition<'a>> {
        let mut found = self.module(from)?;
        for (index, name) in path.iter().enumerate() {
            // What follows an item is one of its variants or methods.
            if found.item.is_some() {
                break;
            }
            let is_prefix = is_prefix || index + 1 < path.len();
            found = match name.as_str() {
                "crate" => self.module(&[])?,
                "self" => found,
                "super" => self.module(found.module.path.split_last()?.1)?,
                _ => match self.look_up(&found, name, is_prefix, pending) {
                    Some(next) => next,
                    None if index == 0 => return None,
                    // The path compiles, so a macro in this module must define the name.
                    None => {
                        let item = Some(name.clone());
                        Definition { item, ..found }
                    }
                },
            };
        }
        Some(found)
    }

    fn look_up(
        &self,
        scope: &Definition<'a>,
        name: &str,
        is_prefix: bool,
        pending: &mut Pending,
    ) -> Option<Definition<'a>> {
        let lookup = (scope.module.path.clone(), name.to_string(), is_prefix);
        if pending.contains(&lookup) {
            return None;
        }
        pending.push(lookup);
        let found = self.search(scope, name, is_prefix, pending);
        pending.pop();
        found
    }

    fn search(
        &self,
        scope: &Definition<'a>,
        name: &str,
        is_prefix: bool,
        pending: &mut Pending,
    ) -> Option<Definition<'a>> {
        let module = scope.module;
        let child = self.module(&[module.path.as_slice(), &[name.to_string()]].concat());
        if is_prefix && child.is_some() {
            return child;
        }
        let is_item = module.items.iter().any(|item| item == name);
        let item = Definition {
            item: Some(name.into()),
            ..*scope
        };
        if is_item && !is_prefix {
            return Some(item);
        }
        for (bound, path) in &module.imports {
            if bound == name
                && let Some(found) = self.follow(&module.path, path, is_prefix, pending)
            {
                return Some(found);
            }
        }
        if is_item {
            return Some(item);
        }
        if child.is_some() {
            return child;
        }
        for glob in &module.globs {
            if let Some(origin) = self.follow(&module.path, glob, true, pending)
                && origin.item.is_none()
                && let Some(found) = self.look_up(&origin, name, is_prefix, pending)
            {
                return Some(found);
            }
        }
        None
    }
}
