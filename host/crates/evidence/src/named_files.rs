//! Points a command that names its tests, such as `pytest tests/test_cart.py` or
//! `manage.py test shop.cart`, at other files.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use globset::GlobBuilder;

use languages::ecosystems::{
    PackageScripts, ScriptCall, ShellScript, SimpleCommand, Takes, TestResults, Word, language_of,
    resolve, runners,
};

/// Gives the text of one of the project's files.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A part of a command, and the text that takes its place.
type Replacement = (Range<usize>, String);

/// `command`, which runs in `folder` and gave `results`, changed so that it runs each of `files`
/// once. A command that names no tests finds new files by itself, and stays as it is. So does one
/// that cannot be parsed, and the run then shows that the files were not collected.
pub fn with_files(
    command: &str,
    folder: &str,
    results: &TestResults,
    files: &[&str],
    read: ReadFile,
) -> String {
    let Some(script) = ShellScript::parse(command, folder) else {
        return command.to_owned();
    };
    let tests = results.tests.values();
    let known: BTreeSet<&str> = tests.filter_map(|test| test.file.as_deref()).collect();
    let mut edits: Vec<Replacement> = Vec::new();
    let mut steps = Vec::new();
    for simple in script.commands {
        if let Some(edit) = point_package_script(&simple, results, files, read) {
            edits.push(edit);
            continue;
        }
        let Some(inner) = simple.inner_script() else {
            steps.push(Step::read(&simple, &known));
            continue;
        };
        let pointed = with_files(&inner.text, &simple.folder, results, files, read);
        if pointed != inner.text {
            edits.extend(quoted(&pointed).map(|script| (inner.span.clone(), script)));
        }
    }
    for file in files {
        let candidates = steps
            .iter_mut()
            .filter(|step| step.nearness(file).is_some());
        let best = candidates.min_by_key(|step| Reverse((step.is_runner, step.nearness(file))));
        if let Some(step) = best {
            step.files.push(file);
        }
    }
    edits.extend(steps.iter().flat_map(Step::edits));

    let mut pointed = command.to_owned();
    edits.sort_by_key(|(span, _)| Reverse(span.start));
    for (span, text) in edits {
        pointed.replace_range(span, &text);
    }
    pointed
}

/// Puts a script of `package.json` in the place of `npm test` or the like, if it names its tests.
fn point_package_script(
    command: &SimpleCommand,
    results: &TestResults,
    files: &[&str],
    read: ReadFile,
) -> Option<Replacement> {
    let texts: Vec<&str> = command.words.iter().map(|word| &*word.text).collect();
    let is_manager = |at: &usize| ScriptCall::is_made_by(texts[*at], &texts[at + 1..]);
    let start = (0..texts.len()).find(is_manager)?;
    let (words, texts) = (&command.words[start..], &texts[start..]);
    let call = ScriptCall::read(texts[0], &texts[1..]).filter(|call| call.arguments.is_empty())?;
    let scripts = PackageScripts::read(&command.folder, read)?;
    let script = scripts.get(call.name)?;
    // Scripts may call each other in a circle, so only this one is read.
    let pointed = with_files(script, &command.folder, results, files, &|_| None);
    if pointed == script {
        return None;
    }
    let mut steps = vec![r#"PATH="$PWD/node_modules/.bin:$PATH""#];
    steps.extend(scripts.before(call.name));
    steps.push(&pointed);
    let span = words[0].span.start..words.last()?.span.end;
    Some((span, format!("sh -c {}", quoted(&steps.join(" && "))?)))
}

/// One simple command, and the words in it that choose tests.
struct Step<'a> {
    folder: String,
    is_runner: bool,
    names: Vec<Name<'a>>,
    /// Options such as `-k cart`, which would leave the new tests out.
    name_filters: Vec<Range<usize>>,
    /// The new files that it is to run.
    files: Vec<&'a str>,
}

/// A word that names tests.
struct Name<'a> {
    span: Range<usize>,
    /// One of the test files that it names.
    example: &'a str,
    form: Form,
}

enum Form {
    File,
    /// It is imported from this folder.
    Label(String),
    /// A folder, glob or filter, which takes in any new file that this matches.
    Group(Box<dyn Fn(&str) -> bool>),
}

impl<'a> Step<'a> {
    fn read(command: &SimpleCommand, known: &BTreeSet<&'a str>) -> Self {
        let mut invocations = runners().flat_map(|runner| runner.invocations);
        let runner = invocations.find_map(|invocation| {
            let arguments = words_after(&command.words, invocation.words)?;
            Some((arguments, invocation.takes, invocation.name_filters))
        });
        let (arguments, takes, filters) = runner.unwrap_or((&command.words, Takes::Nothing, &[]));
        let mut step = Self {
            folder: command.folder.clone(),
            is_runner: runner.is_some(),
            names: Vec::new(),
            name_filters: Vec::new(),
            files: Vec::new(),
        };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let (option, has_value) = match word.text.split_once('=') {
                Some((option, _)) => (option, true),
                None => (word.text.as_str(), false),
            };
            if filters.contains(&option) {
                let last = if has_value { None } else { words.next() };
                let last = last.unwrap_or(word);
                // One that only leaves tests out, as `-m "not live"` does, keeps those out of harm's way.
                if !last
                    .text
                    .trim_start_matches(option)
                    .trim_start_matches('=')
                    .starts_with("not ")
                {
                    step.name_filters.push(word.span.start..last.span.end);
                }
            } else if runners().any(|runner| runner.value_options.contains(&word.text.as_str())) {
                words.next();
            } else if word.text.starts_with('-') || is_number(&word.text) {
                continue;
            } else if takes == Takes::Names && !word.text.contains('$') {
                step.name_filters.push(word.span.clone());
            } else {
                step.names
                    .extend(Name::read(word, &command.folder, takes, known));
            }
        }
        step
    }

    /// How many folders `file` shares with the tests that are named, if the step can run it.
    fn nearness(&self, file: &str) -> Option<usize> {
        let names = self.names.iter();
        let alike = names.filter(|name| are_in_one_language(name.example, file));
        let shared = alike.map(|name| {
            let pairs = name.example.split('/').zip(file.split('/'));
            pairs.take_while(|(one, other)| one == other).count()
        });
        shared.max().filter(|_| self.word_for(file).is_some())
    }

    fn word_for(&self, file: &str) -> Option<String> {
        let relative = |folder: &str| Path::new(file).strip_prefix(folder).ok()?.to_str();
        let word = match &self.names.first()?.form {
            Form::Label(root) => {
                let path = relative(root).or(relative(&self.folder))?;
                path.strip_suffix(".py")?.replace('/', ".")
            }
            _ => relative(&self.folder)?.to_owned(),
        };
        // A model chose the name, so it must be neither shell syntax nor an option.
        quoted(&word).filter(|_| !word.starts_with('-'))
    }

    fn edits(&self) -> Vec<Replacement> {
        let filters = self.name_filters.iter();
        let mut edits: Vec<Replacement> =
            filters.map(|span| (span.clone(), String::new())).collect();
        let is_found = |file: &&str| self.names.iter().any(|name| name.takes_in(file));
        if self.files.iter().all(is_found) {
            return edits;
        }
        let files = self.files.iter();
        let mut words: Vec<String> = files.filter_map(|file| self.word_for(file)).collect();
        for name in &self.names {
            edits.push((name.span.clone(), std::mem::take(&mut words).join(" ")));
        }
        edits
    }
}

impl<'a> Name<'a> {
    fn read(word: &Word, folder: &str, takes: Takes, known: &BTreeSet<&'a str>) -> Option<Self> {
        // A test's name or line may follow its file.
        let text = word.text.split(':').next()?;
        let path = resolve(folder, text)?;
        let (example, form) = match (known.get(path.as_str()), takes) {
            (Some(file), _) => (*file, Form::File),
            // A project's own runner, such as `tests/runtests.py`, may take labels too.
            (None, Takes::Nothing) if is_label(text) => label(text, folder, known)?,
            (None, Takes::Nothing | Takes::Names) => return None,
            (None, Takes::Labels) => label(text, folder, known)?,
            (None, Takes::Folders | Takes::Filters) => {
                let matches = group(path, (takes == Takes::Filters).then_some(text));
                let example = known.iter().find(|file| matches(file))?;
                (*example, Form::Group(matches))
            }
        };
        let span = word.span.clone();
        Some(Self {
            span,
            example,
            form,
        })
    }

    fn takes_in(&self, file: &str) -> bool {
        matches!(&self.form, Form::Group(matches) if matches(file))
    }
}

/// The words after the last of `start`, if all of those come in that order.
fn words_after<'a>(words: &'a [Word], start: &str) -> Option<&'a [Word]> {
    let mut rest = words.iter();
    for wanted in start.split(' ') {
        rest.find(|word| word.file_name() == wanted)?;
    }
    Some(rest.as_slice())
}

/// Matches the files in the folder or glob `path`, and those whose paths hold `filter`.
fn group(path: String, filter: Option<&str>) -> Box<dyn Fn(&str) -> bool> {
    let glob = GlobBuilder::new(&path).literal_separator(true).build();
    let glob = glob.ok().map(|glob| glob.compile_matcher());
    let filter = filter.map(str::to_owned);
    Box::new(move |file| {
        Path::new(file).starts_with(&path)
            || glob.as_ref().is_some_and(|glob| glob.is_match(file))
            || filter.as_ref().is_some_and(|filter| file.contains(filter))
    })
}

/// A test file that the label names. It is imported from `folder`, or else from one such as `src`.
fn label<'a>(text: &str, folder: &str, known: &BTreeSet<&'a str>) -> Option<(&'a str, Form)> {
    let label: Vec<&str> = text
        .split(['.', '/'])
        .filter(|part| !part.is_empty())
        .collect();
    let mut found = Vec::new();
    for file in known.iter().filter(|file| file.ends_with(".py")) {
        let module = file.trim_end_matches(".py").trim_end_matches("/__init__");
        let parts: Vec<&str> = module.split('/').collect();
        for depth in 0..parts.len() {
            let (root, name) = parts.split_at(depth);
            if name.starts_with(&label) || label.starts_with(name) {
                found.push((*file, root.join("/")));
            }
        }
    }
    let rank = |(_, root): &(&str, String)| (root != folder, root.len());
    let (file, root) = found.into_iter().min_by_key(rank)?;
    Some((file, Form::Label(root)))
}

fn is_label(word: &str) -> bool {
    word.contains('.') && !word.contains('/') && !word.ends_with(".py")
}

/// Such a word is the value of some option, as in `--maxWorkers 50%`, whatever file has it in its name.
fn is_number(word: &str) -> bool {
    word.trim_end_matches('%')
        .bytes()
        .all(|byte| byte.is_ascii_digit())
}

fn are_in_one_language(one: &str, other: &str) -> bool {
    let language = language_of(one);
    if language.is_known() {
        return language == language_of(other);
    }
    Path::new(one).extension() == Path::new(other).extension()
}

fn quoted(text: &str) -> Option<String> {
    Some(shlex::try_quote(text).ok()?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(files: &[&str], table: &[(&str, &str)]) {
        let results =
            TestResults::of("t/u/a.py::x+ t/i/b.py::x+ test/c.py::x+ web/b.js::y+ web/i18n.js::z+");
        for (command, expected) in table {
            let package =
                r#"{"scripts": {"all": "vitest", "one": "node --test b.js", "preone": "tsc"}}"#;
            let read = |path: &str| (path == "web/package.json").then(|| package.to_owned());
            let pointed = with_files(command, "", &results, files, &read);
            let words: Vec<&str> = pointed.split_whitespace().collect();
            assert_eq!(words.join(" "), *expected, "{command}");
        }
    }

    #[test]
    fn named_tests_give_way_to_the_files_once() {
        #[rustfmt::skip]
        check(&["t/i/e.py"], &[
            ("pytest t/u/a.py::x t/u/a.py::y -q t/i/b.py", "pytest t/i/e.py -q"),
            ("pytest t/u/a.py && pytest t/i/b.py", "pytest t/u/a.py && pytest t/i/e.py"),
            ("ruff t/i/b.py; pytest t/u/a.py", "ruff t/i/b.py; pytest t/i/e.py"),
            ("pytest -q t/u -k 'a or b'", "pytest -q t/i/e.py"),
            ("python -m pytest -m unit", "python -m pytest"),
            ("cargo test -p shop --features all --test cart adds -- --skip slow", "cargo test -p shop --features all -- --skip slow"),
            ("./mvnw -q -Dtest=CartTest test", "./mvnw -q test"),
            ("./gradlew test --tests shop.CartTest", "./gradlew test"),
            ("pytest t/i/b*.py", "pytest t/i/e.py"),
            ("cd t && ./run u/a.py", "cd t && ./run i/e.py"),
            ("sh -c 'pytest t/u/a.py'", "sh -c 'pytest t/i/e.py'"),
            ("python -m unittest -v t.u.a.Case.x t.i.b", "python -m unittest -v t.i.e"),
            ("./manage.py test --tag=fast t.u", "./manage.py test t.i.e"),
            ("python t/runtests.py --parallel 1 u.a", "python t/runtests.py --parallel 1 i.e"),
            ("python t/manage.py test u/", "python t/manage.py test i.e"),
        ]);
    }

    #[test]
    fn a_command_that_finds_the_files_or_cannot_run_them_stays() {
        for command in [
            "pytest -q t",
            "pytest t/*/*.py",
            "pytest t/u && pytest t/i",
            "pytest --deselect t/u/a.py::x --cov t/u",
            "python -m unittest discover test",
            "python manage.py test",
            "make test",
            "pytest -m 'not live'",
            "cargo test -j $(nproc) $FLAGS",
            "cd test && pytest c.py",
            "node --test web/b.js",
            "pytest t/u/a.py 'unclosed",
        ] {
            check(&["t/i/e.py"], &[(command, command)]);
        }
    }

    #[test]
    fn each_runner_gets_its_own_language_as_plain_words() {
        #[rustfmt::skip]
        check(&["t/e $(x).py", "web/e.ts", "web/-p.js"], &[
            ("pytest t/u; cd web; node --test './b.js'", "pytest 't/e $(x).py'; cd web; node --test e.ts"),
            ("cd web; vitest --maxWorkers 1", "cd web; vitest --maxWorkers 1"),
            ("cd web; npm run all", "cd web; npm run all"),
            ("cd web; CI=1 npm run one", r#"cd web; CI=1 sh -c 'PATH="$PWD/node_modules/.bin:$PATH" && tsc && node --test e.ts'"#),
            ("cd web; vitest run b.j -t adds", "cd web; vitest run e.ts"),
        ]);
    }
}
