//! Explains a run on the snapshot that the sandbox broke, and not the code.

mod missing_packages;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::run::Run;
use crate::terms::KnownFailures;
use base::config::Settings;
use base::text::{self, pattern};
use base::workspace::is_secret;
use languages::ecosystems::Outcome;
use sandbox::copy::{Masked, PrivateCopy, Why, Withheld};

const MOST_ADVICE: usize = 3;
const COMPOSE_FILES: [&str; 4] = [
    "compose.yml",
    "compose.yaml",
    "docker-compose.yml",
    "docker-compose.yaml",
];

static SERVER_IMAGE: LazyLock<Regex> =
    pattern!(r"image: *\S*?(postgres|mysql|mariadb|redis|mongo|rabbitmq)");
static MISSING: LazyLock<Regex> = pattern!(
    r"(?i)no such file|not ?found|cannot find|could not (find|open|read)|does not exist|\benoent\b|can.t open|cannot open|failed to (read|load|open)|cannot load|permission denied|missing"
);
static MISSING_IMPORT: LazyLock<Regex> = pattern!(
    r#"No module named '(?<dotted>[\w.]+)'|(?:find module|resolve import|load url) ['"]?(?:\.\.?/)+(?<relative>[\w./-]+)"#
);
/// How Docker's and Podman's clients, and Testcontainers in each language, say that there is no engine.
pub(crate) static NO_ENGINE: LazyLock<Regex> = pattern!(
    r"(?ix) connect\ to\ (the\ )?(docker\ (daemon|api)|podman) | docker\ daemon\ (is\ )?(not\ )?running
    | error\ while\ fetching\ server\ api\ version | find\ a\ valid\ docker\ environment
    | working\ container\ runtime | failed\ to\ create\ docker\ provider | docker\ is\ either\ not\ running
    | docker(-compose)?:?\ (command\ )?not\ found | (no\ such\ file\ or\ directory:\ '|spawn(sync)?\ )docker\b
    | (enoent|eacces|econnrefused|notfound|dial\ unix) .* docker\.sock"
);
static ABOUT_CONTAINERS: LazyLock<Regex> = pattern!("(?i)docker|podman|testcontainers");
/// A test that merely expects other words has nothing to do with an engine.
static ASSERTION: LazyLock<Regex> = pattern!(r"(?im)^(\w*assert|expected ).*$");
static UNREACHABLE: LazyLock<Regex> = pattern!(r"(?i)unreach|usable \w+ IP");
static PATH: LazyLock<Regex> = pattern!(r"[\w.@+/-]*[\w]");

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    /// The cause, and the narrowest setting that mends it.
    pub text: String,
    /// Whether no change to the code could rightly make the command pass.
    pub is_certain: bool,
}

/// What a failed run's output is held against.
struct Surroundings<'a> {
    project: &'a Path,
    /// Where the copy is on disk, which is where commands see it without overlays.
    tree: &'a Path,
    withheld: &'a [Withheld],
    masked: Vec<Masked>,
    /// Whether a path outside the project is there for the user, and not for commands.
    is_out_of_reach: &'a dyn Fn(&Path) -> bool,
    link_targets: Vec<PathBuf>,
    has_variables: bool,
    /// The servers that the project starts in containers, unless commands have been given some.
    missing_servers: Vec<String>,
    known_failures: KnownFailures,
    /// The packages that its manifests ask for.
    dependencies: BTreeSet<String>,
}

pub fn diagnose(run: &Run, copy: &PrivateCopy, settings: &Settings) -> Vec<Advice> {
    if run.succeeded() || run.found_no_test() {
        return Vec::new();
    }
    let is_readable = sandbox::reach(settings);
    let is_out_of_reach = |path: &Path| {
        let is_private = settings
            .home
            .folders()
            .iter()
            .any(|own| path.starts_with(own));
        let is_system = ["/proc", "/dev", "/run"]
            .iter()
            .any(|top| path.starts_with(top));
        let is_too_wide = settings.home.user.starts_with(path) || copy.project().starts_with(path);
        let is_secret = is_secret(path) || (path.is_dir() && is_secret(&path.join("any")));
        path.exists()
            && !is_readable(path)
            && !(is_private || is_system || is_too_wide || is_secret)
    };
    let surroundings = Surroundings {
        project: copy.project(),
        tree: copy.tree(),
        withheld: copy.withheld(),
        masked: copy.masked(settings),
        is_out_of_reach: &is_out_of_reach,
        link_targets: copy.link_targets(),
        has_variables: settings.env_file().is_some() || !settings.delegate.env.is_empty(),
        missing_servers: missing_servers(copy, settings),
        dependencies: missing_packages::declared(copy),
        known_failures: KnownFailures::new(&settings.delegate.known_failures).unwrap_or_default(),
    };
    surroundings.explain(run)
}

impl Surroundings<'_> {
    fn explain(&self, run: &Run) -> Vec<Advice> {
        let (has_passed, has_failed) = match &run.results {
            Ok(results) => {
                let has = |outcome| results.with_outcome(outcome).next().is_some();
                (has(Outcome::Passed), has(Outcome::Failed))
            }
            Err(_) => (false, run.has_failed_tests()),
        };
        let mut advice = self.about_text(&run.output);
        // Where some test passes, the task may well have nothing to do with the one that cannot.
        let causes = self.about_text(&failure_messages(run, &self.known_failures));
        for each in &mut advice {
            each.is_certain &= !has_passed && causes.contains(each);
        }
        advice.extend(self.about_docker(run));
        let causes = cause_of_failure(run, &self.known_failures);
        advice.extend(missing_packages::advise(&causes, &self.dependencies));
        advice.extend(run.hint.clone().map(|text| Advice {
            text,
            is_certain: run.lacks_sockets && UNREACHABLE.is_match(&causes),
        }));
        if advice.is_empty() && !has_passed && !run.lacks_its_program() {
            advice.extend(self.suspects(has_failed));
        }
        advice.extend(self.about_masks(run, advice.is_empty() && !has_passed));
        advice.sort_by_key(|each| !each.is_certain);
        advice.truncate(MOST_ADVICE);
        advice
    }

    /// The masked files that the output names. What an empty file causes seldom names it, so those
    /// of a build are suspects too where nothing else explains a run without a passing test.
    fn about_masks(&self, run: &Run, is_unexplained: bool) -> Option<Advice> {
        let mut paths = Vec::new();
        for file in &self.masked {
            if run.output.contains(&file.path) || (is_unexplained && file.is_build_output) {
                paths.push(file.path.as_str());
            }
        }
        if paths.is_empty() {
            return None;
        }
        Some(likely(format!(
            "files named like secrets are empty or absent in the copy: {}. If the tests need one \
             that holds nothing private, add its path to `[delegate] include`",
            text::head(&paths.join(", "), 200)
        )))
    }

    /// One test that needs an engine is enough to fail the command, whatever the others do.
    fn about_docker(&self, run: &Run) -> Option<Advice> {
        let messages = failure_messages(run, &KnownFailures::default());
        if !NO_ENGINE.is_match(&run.output) && !NO_ENGINE.is_match(&messages) {
            return None;
        }
        let unexcused = failure_messages(run, &self.known_failures);
        let unexcused = ASSERTION.replace_all(&unexcused, "");
        let is_cause = NO_ENGINE.is_match(&unexcused) || ABOUT_CONTAINERS.is_match(&unexcused);
        // The message may be that of a test which is skipped or excused, beside an ordinary failure.
        if !messages.is_empty() && !is_cause {
            return None;
        }
        Some(Advice {
            text: "the tests need a Docker engine, and commands cannot reach one. Leave those tests \
                   out of `verify`, list them in `[delegate] known_failures`, or start their servers \
                   by `[[delegate.services]]`"
                .to_owned(),
            is_certain: is_cause || !run.has_failed_tests(),
        })
    }

    fn about_text(&self, output: &str) -> Vec<Advice> {
        let mut advice = Vec::new();
        for line in output.lines() {
            let mut found = Vec::from_iter(self.about_import(line));
            if MISSING.is_match(line) {
                found.extend(
                    PATH.find_iter(line)
                        .filter_map(|word| self.about(word.as_str())),
                );
            }
            for each in found {
                if !advice.contains(&each) {
                    advice.push(each);
                }
            }
        }
        advice
    }

    /// An import names a file without its ending, and in Python with dots between its folders.
    fn about_import(&self, line: &str) -> Option<Advice> {
        let found = MISSING_IMPORT.captures(line)?;
        let module = match found.name("dotted") {
            Some(dotted) => dotted.as_str().replace('.', "/"),
            None => found["relative"].to_owned(),
        };
        let is_module = |withheld: &&Withheld| {
            let path = Path::new(&withheld.path);
            path.extension().is_some() && path.with_extension("").ends_with(&module)
        };
        let candidates = self.withheld.iter().filter(is_module);
        candidates.min_by_key(|file| file.path.len()).map(advise)
    }

    /// Advice on a word of an error message, if it names something that the copy lacks.
    fn about(&self, word: &str) -> Option<Advice> {
        let path = match Path::new(word).strip_prefix(self.tree) {
            Ok(relative) => self.project.join(relative),
            Err(_) => self.project.join(word),
        };
        let path = sandbox::without_dots(&path);
        let Ok(relative) = path.strip_prefix(self.project) else {
            return (self.is_out_of_reach)(&path).then(|| likely(readable(&path)));
        };
        // A bare word such as `data` is too often just a word.
        if !word.contains(['/', '.']) {
            return None;
        }
        let is_named = |withheld: &&Withheld| {
            let is_inside = relative == Path::new(&withheld.path)
                || (relative.starts_with(&withheld.path) && path.exists());
            is_inside
                || (Path::new(word).is_relative() && Path::new(&withheld.path).ends_with(word))
        };
        if let Some(withheld) = self.withheld.iter().find(is_named) {
            return Some(advise(withheld));
        }
        let real = path.canonicalize().ok()?;
        let target = self
            .link_targets
            .iter()
            .find(|target| real.starts_with(target))?;
        (self.is_out_of_reach)(target).then(|| likely(readable(target)))
    }

    /// What may be the cause of a failure that names nothing. A test that ran and failed is the
    /// usual start of a task, so only tests that could not start point here.
    fn suspects(&self, has_failed_tests: bool) -> Vec<Advice> {
        let mut advice = Vec::new();
        if has_failed_tests {
            return advice;
        }
        for target in &self.link_targets {
            if (self.is_out_of_reach)(target) {
                advice.push(likely(readable(target)));
            }
        }
        for withheld in self.withheld {
            let is_dotenv = withheld.path == ".env" || withheld.path.starts_with(".env.test");
            if (is_dotenv && !self.has_variables) || withheld.why == Why::Excluded {
                advice.push(likely(advise(withheld).text));
            }
        }
        // Tests that lack their settings do not get far enough to miss their database.
        if !advice.is_empty() && !self.missing_servers.is_empty() {
            advice.push(likely(format!(
                "the project's compose file starts {}, and commands cannot reach your servers. If \
                 the tests need one, start it by `[[delegate.services]]`, and run any migrations \
                 first in the test command",
                self.missing_servers.join(" and ")
            )));
        }
        let is_among_sources =
            |file: &&Withheld| file.why == Why::Ignored && file.path.contains('/');
        let ignored: Vec<&str> = self
            .withheld
            .iter()
            .filter(is_among_sources)
            .map(|file| &*file.path)
            .collect();
        if !advice.is_empty() && !ignored.is_empty() {
            advice.push(likely(format!(
                "the copy also lacks {}, which git ignores. Add what the code needs to `[delegate] include`",
                text::head(&ignored.join(", "), 200)
            )));
        }
        advice
    }
}

/// Why the command fails, in spite of the failures that are `known`.
fn cause_of_failure(run: &Run, known: &KnownFailures) -> String {
    match failure_messages(run, &KnownFailures::default()).is_empty() {
        true if !run.has_failed_tests() => run.output.clone(),
        _ => ASSERTION
            .replace_all(&failure_messages(run, known), "")
            .into(),
    }
}

/// Why the tests that are not `known` to fail did so, without what they merely printed.
fn failure_messages(run: &Run, known: &KnownFailures) -> String {
    let Ok(results) = &run.results else {
        return String::new();
    };
    let failed = results
        .with_outcome(Outcome::Failed)
        .filter(|(id, _)| !known.has_test(id))
        .map(|(_, test)| &*test.message);
    let broken = results
        .broken
        .iter()
        .filter(|unit| !known.has_unit(&unit.name))
        .map(|unit| &*unit.message);
    failed.chain(broken).collect::<Vec<_>>().join("\n")
}

fn missing_servers(copy: &PrivateCopy, settings: &Settings) -> Vec<String> {
    let project = &settings.project;
    if project.network || !project.ports.is_empty() || !settings.delegate.services.is_empty() {
        return Vec::new();
    }
    let mut servers = BTreeSet::new();
    for name in COMPOSE_FILES {
        if let Ok(Some(file)) = copy.original(name) {
            let content = text::decode(&file.bytes);
            servers.extend(
                SERVER_IMAGE
                    .captures_iter(&content)
                    .map(|found| found[1].to_owned()),
            );
        }
    }
    servers.into_iter().collect()
}

fn advise(Withheld { path, why }: &Withheld) -> Advice {
    let path = text::head(path, 200);
    let include = format!("If it holds nothing private, add {path:?} to `[delegate] include`");
    match why {
        Why::TrackedSecret => Advice {
            text: format!(
                "the copy lacks `{path}`, which is named like a file of secrets. {include}"
            ),
            is_certain: true,
        },
        Why::Excluded => Advice {
            text: format!("the copy lacks `{path}`. Take it out of `[delegate] exclude`"),
            is_certain: true,
        },
        // The tests may be meant to make this file, and the user's may be left from an earlier run.
        Why::Ignored | Why::Worktree => likely(format!(
            "the copy lacks `{path}`, which git does not track. {include}"
        )),
        Why::Credentials => likely(format!(
            "`git add` `{path}` if it holds nothing private, or add that path to `[delegate] \
             include`. The copy lacks it, since it is untracked and named like credentials"
        )),
        Why::Secret => likely(format!(
            "the copy lacks `{path}`, which may hold secrets. Give tests their variables by \
             `[delegate] env` or an `env_file`, or have `[delegate] setup` write a stand-in. \
             `[delegate] include` takes such a file only if git tracks it"
        )),
    }
}

fn readable(path: &Path) -> String {
    format!(
        "commands cannot read {path:?}, which is outside the project. Add it to `[sandbox] readable`"
    )
}

fn likely(text: String) -> Advice {
    Advice {
        text,
        is_certain: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use languages::ecosystems::TestResults;

    /// The first advice on a failed run, after a `!` if it is certain.
    fn advice(output: &str, results: &str) -> String {
        let withheld = [
            (".env", Why::Secret),
            ("api/.env.test", Why::TrackedSecret),
            ("data.db", Why::Ignored),
            ("data", Why::Ignored),
            ("site/local.py", Why::Ignored),
        ];
        let surroundings = Surroundings {
            project: Path::new("/shop"),
            tree: Path::new("/copy"),
            withheld: &withheld.map(|(path, why)| Withheld {
                path: path.to_owned(),
                why,
            }),
            is_out_of_reach: &|path| path.starts_with("/shared"),
            masked: Vec::new(),
            link_targets: Vec::new(),
            has_variables: false,
            dependencies: ["pyyaml", "@scope/left-pad"].map(String::from).into(),
            missing_servers: vec!["postgres".to_owned()],
            known_failures: KnownFailures::new(&["t::known".to_owned()]).unwrap(),
        };
        let mut run = Run::new("test", Some(1), output);
        let mut results = TestResults::of(results);
        for test in results.tests.values_mut() {
            test.message = output.lines().last().unwrap().to_owned();
        }
        run.set_results(Ok(results));
        match surroundings.explain(&run).first() {
            Some(first) if first.is_certain => format!("!{}", first.text),
            Some(first) => first.text.clone(),
            None => String::new(),
        }
    }

    #[test]
    fn what_an_error_names_gets_the_narrowest_setting() {
        for (output, results, start) in [
            (
                "No such file: '.env.test'",
                "t::a-",
                "!the copy lacks `api/.env.test`",
            ),
            (
                "No such file: '.env.test'",
                "t::a- t::b+",
                "the copy lacks `api/.env.test`",
            ),
            (
                "ModuleNotFoundError: No module named 'site.local'",
                "!t",
                "the copy lacks `site/local.py`",
            ),
            (
                "Error: Cannot find module '../site/local'",
                "!t",
                "the copy lacks `site/local.py`",
            ),
            (
                "ENOENT, open './data.db'",
                "t::a-",
                "the copy lacks `data.db`",
            ),
            (
                "failed to read ../shared/Cargo.toml",
                "!t",
                "commands cannot read \"/shared/",
            ),
            (
                "missing .env.test\nassert 0",
                "t::a-",
                "the copy lacks `api/.env.test`",
            ),
            ("SECRET_KEY: Field required", "!t", "the copy lacks `.env`"),
        ] {
            let found = advice(output, results);
            assert!(found.starts_with(start), "{output}: {found}");
        }
    }

    #[test]
    fn a_missing_docker_engine_is_certain_if_it_is_why_a_test_fails() {
        for output in [
            "Cannot connect to the Docker daemon at unix:///var/run/docker.sock.",
            "failed to connect to the docker API at unix:///var/run/docker.sock",
            "DockerException: Error while fetching server API version: ('Connection aborted.')",
            "IllegalStateException: Could not find a valid Docker environment.",
            "Error: Could not find a working container runtime strategy",
            "Error: spawnSync docker ENOENT",
            "panic: rootless Docker not found",
            "Error: connect ENOENT /var/run/docker.sock",
            "FileNotFoundError: [Errno 2] No such file or directory: 'docker'",
            "sh: 1: docker: not found\nCommand 'docker compose up' returned 127",
        ] {
            for results in ["t::a-", "t::a- t::b+", ""] {
                let found = advice(output, results);
                assert!(
                    found.starts_with("!the tests need a Docker"),
                    "{output}: {found}"
                );
            }
            assert_eq!(advice(output, "t::known- t::b+"), "", "{output}");
            assert_eq!(
                advice(&format!("{output}\nassert 0"), "t::a-"),
                "",
                "{output}"
            );
        }
    }

    #[test]
    fn a_declared_package_that_is_missing_is_certain() {
        for output in [
            "No module named 'yaml'",
            "Cannot find module '@scope/left-pad/sub'",
        ] {
            let found = advice(output, "t::a- t::b+");
            assert!(found.starts_with("!the project asks for"), "{found}");
            assert_eq!(advice(output, "t::known- t::b+"), "", "{output}");
        }
        // The task may be to write that module, or the installed version is another.
        for output in ["No module named 'shop'", "No module named 'yaml.new'"] {
            assert_eq!(advice(output, "t::a-"), "", "{output}");
        }
    }

    #[test]
    fn an_ordinary_failure_gets_none() {
        for output in [
            "assert 0 == 4",
            "AssertionError: 'Cannot connect to the Docker daemon' != 'Start it'",
            "data not found",
            "reads .env.test",
            "/usr/x not found",
        ] {
            assert_eq!(advice(output, "t::a-"), "", "{output}");
        }
    }
}
