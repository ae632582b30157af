//! Walks the tree of a shell script, and follows its changes of folder.

use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    CompoundListItem, IoFileRedirectTarget, IoRedirect, Pipeline, RedirectList, SeparatorOperator,
};
use brush_parser::word::{WordPiece, WordPieceWithSource};

use super::parse;
use super::script::{EmbeddedScript, ShellScript, SimpleCommand, Word, resolve};

impl ShellScript {
    /// Reads a script that starts in `folder`. `None` means that it is malformed, or over a limit
    /// of size or nesting. It may run all the same, so a caller must then assume the worst.
    pub fn parse(source: &str, folder: &str) -> Option<Self> {
        let program = parse::program(source)?;
        let mut reader = Reader {
            source,
            offsets: source.char_indices().map(|(offset, _)| offset).collect(),
            folders: Folders {
                current: folder.to_owned(),
                ..Folders::default()
            },
            script: Self {
                commands: Vec::new(),
                embedded: Vec::new(),
                is_sequence: true,
            },
        };
        for list in &program.complete_commands {
            reader.list(list)?;
        }
        Some(reader.script)
    }
}

/// Each method gives `None` where a word cannot be read.
struct Reader<'a> {
    source: &'a str,
    /// The byte at which each character starts. The parser counts characters.
    offsets: Vec<usize>,
    folders: Folders,
    script: ShellScript,
}

#[derive(Clone, Default)]
struct Folders {
    current: String,
    /// Where `cd -` leads.
    previous: String,
    /// Where each `popd` leads.
    pushed: Vec<String>,
}

impl Reader<'_> {
    fn list(&mut self, list: &CompoundList) -> Option<()> {
        for CompoundListItem(chain, separator) in &list.0 {
            self.script.is_sequence &= matches!(separator, SeparatorOperator::Sequence);
            self.pipeline(&chain.first)?;
            for next in &chain.additional {
                self.script.is_sequence &= matches!(next, AndOr::And(_));
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
                self.pipeline(pipeline)?;
            }
        }
        Some(())
    }

    fn subshell(&mut self, list: &CompoundList) -> Option<()> {
        self.script.is_sequence = false;
        let outer = self.folders.clone();
        self.list(list)?;
        self.folders = outer;
        Some(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Option<()> {
        self.script.is_sequence &= !pipeline.bang && pipeline.seq.len() == 1;
        for command in &pipeline.seq {
            self.command(command)?;
        }
        Some(())
    }

    fn command(&mut self, command: &Command) -> Option<()> {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                redirects
            }
            Command::Function(function) => {
                self.compound(&function.body.0)?;
                &function.body.1
            }
            Command::ExtendedTest(test) => {
                self.substitutions(&test.expr.to_string())?;
                &None
            }
        };
        self.script.is_sequence = false;
        for redirect in redirects.iter().flat_map(|RedirectList(list)| list) {
            self.redirect(redirect)?;
        }
        Some(())
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Option<()> {
        match compound {
            CompoundCommand::Subshell(subshell) => self.subshell(&subshell.list),
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            // The parser takes `( (a) )` for arithmetic too, and a shell does not.
            CompoundCommand::Arithmetic(arithmetic) => {
                self.embed(&arithmetic.expr.value);
                Some(())
            }
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list),
            CompoundCommand::ForClause(clause) => {
                for value in clause.values.iter().flatten() {
                    self.substitutions(&value.value)?;
                }
                self.list(&clause.body.list)
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::CaseClause(clause) => {
                self.substitutions(&clause.value.value)?;
                for list in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                    self.list(list)?;
                }
                Some(())
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.list(&clause.then)?;
                for branch in clause.elses.iter().flatten() {
                    if let Some(condition) = &branch.condition {
                        self.list(condition)?;
                    }
                    self.list(&branch.body)?;
                }
                Some(())
            }
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Option<()> {
        let mut words = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut words)?;
        }
        if let Some(name) = &command.word_or_name {
            words.push(self.word(name)?);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words)?;
        }

        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let folders = &mut self.folders;
        match texts[..] {
            [] => {}
            ["cd", "-"] => std::mem::swap(&mut folders.current, &mut folders.previous),
            ["cd", .., target] => self.enter(target),
            ["pushd", target] => {
                folders.pushed.push(folders.current.clone());
                self.enter(target);
            }
            ["popd"] => {
                if let Some(folder) = folders.pushed.pop() {
                    folders.current = folder;
                }
            }
            _ => {
                let folder = folders.current.clone();
                self.script.commands.push(SimpleCommand { folder, words });
            }
        }
        Some(())
    }

    fn enter(&mut self, target: &str) {
        let folder = resolve(&self.folders.current, target);
        self.script.is_sequence &= folder.is_some() && !target.contains('$');
        if let Some(folder) = folder {
            self.folders.previous = std::mem::replace(&mut self.folders.current, folder);
        }
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Word>) -> Option<()> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(word)?),
            Item::IoRedirect(redirect) => self.redirect(redirect)?,
            Item::ProcessSubstitution(_, subshell) => self.subshell(&subshell.list)?,
        }
        Some(())
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Option<()> {
        match redirect {
            IoRedirect::File(_, _, target) => match target {
                IoFileRedirectTarget::Fd(_) => {}
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                    self.substitutions(&word.value)?;
                }
                IoFileRedirectTarget::ProcessSubstitution(_, subshell) => {
                    self.subshell(&subshell.list)?;
                }
            },
            IoRedirect::OutputAndError(word, _) | IoRedirect::HereString(_, word) => {
                self.substitutions(&word.value)?;
            }
            IoRedirect::HereDocument(_, document) => {
                self.script.is_sequence = false;
                self.embed(&document.doc.value);
            }
        }
        Some(())
    }

    fn word(&mut self, word: &ast::Word) -> Option<Word> {
        self.substitutions(&word.value)?;
        let place = word.loc.as_ref()?;
        let byte_at = |index: usize| *self.offsets.get(index).unwrap_or(&self.source.len());
        let end = byte_at(place.end.index);
        // The parser's span may start early, among the blanks and joined lines before the word.
        let mut written = self.source.get(byte_at(place.start.index)..end)?;
        while let Some(rest) = written
            .strip_prefix([' ', '\t', '\n'])
            .or(written.strip_prefix("\\\n"))
        {
            written = rest;
        }
        let text = match shlex::split(&word.value) {
            Some(parts) => parts.join(" "),
            None => word.value.clone(),
        };
        let span = end - written.len()..end;
        Some(Word { text, span })
    }

    /// Notes the commands that a word runs when it is expanded.
    fn substitutions(&mut self, word: &str) -> Option<()> {
        if !word.contains("$(") && !word.contains('`') {
            return Some(());
        }
        for piece in parse::pieces(word)? {
            if let WordPiece::DoubleQuotedSequence(inner) = &piece.piece {
                for piece in inner {
                    self.piece(piece, word)?;
                }
                continue;
            }
            // Outside quotes, what it prints may become any number of words.
            let known = self.script.embedded.len();
            self.piece(&piece, word)?;
            self.script.is_sequence &= self.script.embedded.len() == known;
        }
        Some(())
    }

    fn piece(&mut self, piece: &WordPieceWithSource, word: &str) -> Option<()> {
        match &piece.piece {
            WordPiece::CommandSubstitution(script)
            | WordPiece::BackquotedCommandSubstitution(script) => self.embed(script),
            // A default may be a substitution, as in `${JOBS:-$(nproc)}`.
            WordPiece::ParameterExpansion(_) => {
                self.substitutions(word.get(piece.start_index + 1..piece.end_index)?)?;
            }
            _ => {}
        }
        Some(())
    }

    fn embed(&mut self, text: &str) {
        self.script.embedded.push(EmbeddedScript {
            folder: self.folders.current.clone(),
            text: text.to_owned(),
        });
    }
}
