//! How each test runner is told which tests to run.

/// What a runner takes as arguments, besides the paths of test files.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Folders,
    /// Any part of a test file's path.
    Filters,
    /// The dotted names of Python's packages, modules, classes and methods.
    Labels,
    /// Any part of a test's name.
    Names,
}

/// The words that start a runner, its arguments, and its options that choose tests by name.
type Runner = (&'static [&'static str], Takes, &'static [&'static str]);

#[rustfmt::skip]
pub const RUNNERS: &[Runner] = &[
    (&["pytest"], Takes::Folders, &["-k", "-m"]),
    (&["py.test"], Takes::Folders, &["-k", "-m"]),
    (&["unittest", "discover"], Takes::Nothing, &["-k"]),
    (&["unittest", "-s"], Takes::Nothing, &["-k"]),
    (&["unittest"], Takes::Labels, &["-k"]),
    (&["manage.py", "test"], Takes::Labels, &["-k", "--tag"]),
    (&["django-admin", "test"], Takes::Labels, &["-k", "--tag"]),
    (&["django", "test"], Takes::Labels, &["-k", "--tag"]),
    (&["jest"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["vitest", "run"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["vitest"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["mocha"], Takes::Folders, &["-g", "--grep", "-f", "--fgrep"]),
    (&["node", "--test"], Takes::Folders, &["--test-name-pattern"]),
    (&["tsx", "--test"], Takes::Folders, &["--test-name-pattern"]),
    (&["npm", "--"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["pnpm", "test"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["yarn", "test"], Takes::Filters, &["-t", "--testNamePattern"]),
    (&["rspec"], Takes::Folders, &["-e", "--example"]),
    (&["go", "test"], Takes::Nothing, &["-run"]),
    (&["cargo", "test"], Takes::Names, &["--test"]),
    (&["cargo", "nextest", "run"], Takes::Names, &["--test", "-E"]),
    (&["mvn"], Takes::Nothing, &["-Dtest"]),
    (&["mvnw"], Takes::Nothing, &["-Dtest"]),
    (&["gradle"], Takes::Nothing, &["--tests"]),
    (&["gradlew"], Takes::Nothing, &["--tests"]),
];

/// Options whose value may look like the name of a test, and names none to run.
#[rustfmt::skip]
pub const VALUE_OPTIONS: &[&str] = &[
    "-c", "-I", "-m", "-p", "-r", "--confcutdir", "--config", "--cov", "--deselect", "--dir",
    "--environment", "--exclude", "--exclude-tag", "--ignore", "--ignore-glob", "--project",
    "--pythonpath", "--reporter", "--require", "--root", "--rootDir", "--rootdir", "--settings",
    "--testPathIgnorePatterns", "--top-level-directory",
    "-F", "-P", "-Z", "-j", "--jobs", "--test-threads", "--bin", "--color", "--example", "--features", "--format", "--manifest-path",
    "--message-format", "--package", "--profile", "--skip", "--target", "--target-dir",
];
