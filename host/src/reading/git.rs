//! Asks the project's git, in ways that run none of the repository's code.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Code, Result};
use crate::sandbox::{self, Command, Finished};
use crate::text;

/// What the files that git is asked for at once may take together.
const MOST_BLOB_BYTES: u64 = 512 << 20;

pub struct Git {
    program: PathBuf,
    project: PathBuf,
    environment: Vec<(String, String)>,
}

/// A file that differs between two sides.
pub struct Difference {
    pub path: String,
    /// Where it was before, if it has moved.
    pub old_path: Option<String>,
    /// Git's letter: `A`, `D`, `M`, `R`, `T`, or `U` during a merge.
    pub status: char,
    pub old: Side,
    pub new: Side,
}

pub struct Side {
    /// 0 if there is no file.
    pub mode: u32,
    /// It means nothing for the working tree.
    pub object: String,
}

impl Git {
    /// Fails unless the project is in a git repository.
    pub async fn open(project: &Path) -> Result<Self> {
        let program = sandbox::trusted_program("git", project)
            .ok_or_else(|| Code::NotFound.error("the program `git` was not found. Install it"))?;
        let mut git = Self {
            program,
            project: project.to_owned(),
            environment: vec![
                ("GIT_NO_LAZY_FETCH".into(), "1".into()),
                ("GIT_OPTIONAL_LOCKS".into(), "0".into()),
            ],
        };
        let inside = git.run(&["rev-parse", "--show-toplevel"]).await?;
        if !inside.succeeded() {
            return Err(Code::InvalidArgument.error(format!(
                "the project has no git repository that can be read, so there is no diff ({}). \
                 Pass a job's id as `diff`, or ask about the files with glm_ask",
                text::head(&text::one_line(&inside.stderr), 300)
            )));
        }
        git.turn_filters_off().await?;
        Ok(git)
    }

    /// Git runs a file's filter to tell whether it has changed.
    async fn turn_filters_off(&mut self) -> Result<()> {
        let listing = ["config", "-z", "--name-only", "--get-regexp", r"^filter\."];
        let names = self.run(&listing).await?.stdout;
        let count = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
        let mut count: usize = count.parse().unwrap_or(0);
        for name in names.split_terminator('\0') {
            self.environment.extend([
                (format!("GIT_CONFIG_KEY_{count}"), name.into()),
                (format!("GIT_CONFIG_VALUE_{count}"), String::new()),
            ]);
            count += 1;
        }
        let count = ("GIT_CONFIG_COUNT".into(), count.to_string());
        self.environment.push(count);
        Ok(())
    }

    /// The first line that a command prints, or `None` if it fails.
    pub async fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let finished = self.run(arguments).await?;
        let line = finished.stdout.lines().next().map(String::from);
        Ok(line.filter(|_| finished.succeeded()))
    }

    pub async fn read(&self, arguments: &[&str]) -> Result<String> {
        output(self.run(arguments).await?)
    }

    /// The files below the project's folder that differ between `sides`, as `git diff` takes them.
    pub async fn differences(&self, sides: &[&str]) -> Result<Vec<Difference>> {
        let options = "diff --raw -z --no-abbrev --relative --no-ext-diff --no-textconv \
                       --ignore-submodules=dirty";
        let mut arguments: Vec<&str> = options.split_whitespace().collect();
        arguments.extend(sides);
        arguments.push("--");
        Ok(parse_differences(&self.read(&arguments).await?))
    }

    pub async fn untracked_files(&self) -> Result<Vec<String>> {
        let listing = ["ls-files", "-z", "--others", "--exclude-standard"];
        let listing = self.read(&listing).await?;
        Ok(listing.split_terminator('\0').map(String::from).collect())
    }

    /// The contents of those objects that are there and have at most `largest` bytes.
    pub async fn blobs(&self, objects: &[&str], largest: u64) -> Result<HashMap<String, Vec<u8>>> {
        let mut sizes = self.command(&["cat-file", "--batch-check"]);
        sizes.stdin = objects.join("\n").into_bytes();
        let mut wanted = Vec::new();
        for line in output(sandbox::run_unconfined(sizes).await?)?.lines() {
            if let [object, "blob", size] = line.split(' ').collect::<Vec<_>>()[..]
                && let Ok(size) = size.parse::<u64>()
                && size <= largest
            {
                wanted.push((object.to_owned(), size));
            }
        }
        if wanted.iter().map(|(_, size)| size).sum::<u64>() > MOST_BLOB_BYTES {
            return Err(Code::InvalidArgument.error(format!(
                "the files that differ have over {} MiB. Check the branch out, or review fewer \
                 commits",
                MOST_BLOB_BYTES >> 20
            )));
        }

        // A command's output is text, and these are bytes, so they go through a file.
        let file = tempfile::NamedTempFile::new()?;
        let mut contents = self.command(&["cat-file", "--batch="]);
        let path = file.path().to_string_lossy();
        let redirection = ["/bin/sh", "-c", r#"exec "$@" >"$0""#, &path];
        contents.argv.splice(..0, redirection.map(String::from));
        for (object, _) in &wanted {
            contents.stdin.extend(format!("{object}\n").bytes());
        }
        output(sandbox::run_unconfined(contents).await?)?;
        let bytes = tokio::fs::read(file.path()).await?;

        // Each content stands between two line ends.
        let mut blobs = HashMap::new();
        let mut start = 1;
        for (object, size) in wanted {
            let end = start + size as usize;
            let content = bytes.get(start..end);
            let content = content.ok_or_else(|| Code::Internal.error("git's output is short"))?;
            blobs.insert(object, content.to_vec());
            start = end + 2;
        }
        Ok(blobs)
    }

    async fn run(&self, arguments: &[&str]) -> Result<Finished> {
        sandbox::run_unconfined(self.command(arguments)).await
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let git = self.program.to_string_lossy();
        let start = [&git, "-c", "core.fsmonitor=false"];
        Command {
            cwd: self.project.clone(),
            env: self.environment.clone(),
            timeout: Duration::from_secs(300),
            output_limit: 256 << 20,
            ..Command::new([&start, arguments].concat())
        }
    }
}

fn output(finished: Finished) -> Result<String> {
    if finished.succeeded() && !finished.cut {
        return Ok(finished.stdout);
    }
    let printed = text::ends(finished.stderr.trim(), 1000);
    Err(Code::InvalidArgument.error(format!("git could not make the diff: {printed}")))
}

/// Reads entries such as `:100644 100644 OLD NEW M`, each followed by its one or two paths.
fn parse_differences(listing: &str) -> Vec<Difference> {
    let side = |mode: &str, object: &str| Side {
        mode: u32::from_str_radix(mode.trim_start_matches(':'), 8).unwrap_or(0),
        object: object.into(),
    };
    let mut differences = Vec::new();
    let mut fields = listing.split('\0');
    while let Some(entry) = fields.next()
        && let [old_mode, new_mode, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..]
        && let Some(status) = status.chars().next()
    {
        let old_path = matches!(status, 'R' | 'C').then(|| fields.next()).flatten();
        differences.push(Difference {
            old_path: old_path.map(String::from),
            path: fields.next().unwrap_or_default().into(),
            status,
            old: side(old_mode, old),
            new: side(new_mode, new),
        });
    }
    differences
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_path_that_looks_like_an_entry_stays_a_path(
            paths in prop::collection::vec("(:1 2 a b R|[é \n\"]){1,3}", 3),
        ) {
            let [moved, to, edited] = &paths[..] else { unreachable!() };
            let listing = format!(
                ":100644 100755 a b R090\0{moved}\0{to}\0:100644 000000 c 0 D\0{edited}\0"
            );
            let found = parse_differences(&listing);
            prop_assert_eq!(found.len(), 2);
            prop_assert_eq!((found[0].old_path.as_ref(), &found[0].path), (Some(moved), to));
            prop_assert_eq!((&found[1].path, found[0].new.mode, found[1].new.mode), (edited, 0o100755, 0));
        }
    }
}
