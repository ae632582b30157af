//! Reads a commit and writes a new one. These commands of git's leave the index and the tree alone,
//! and run no filter; hooks are switched off.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::copy::{Blob, Change};
use crate::error::{Code, Error, Result};
use crate::sandbox::{self, Command};
use crate::text;
use crate::workspace::SYMLINK_MODE;

pub const SUBMODULE_MODE: u32 = 0o160_000;
const FILE_BITS: u32 = 0o100_000;
const LONGEST_NAME: usize = 200;
/// The runner gives output as text, so it goes to a file, whose name comes first.
const SCRIPT: &str = r#"output=$1; shift
    exec "$0" -c core.hooksPath=/dev/null -c core.fsmonitor=false -c protocol.allow=never "$@" >"$output""#;

/// Git in the project's folder. Paths are relative to that.
pub struct Git {
    program: PathBuf,
    project: PathBuf,
}

/// A file of a commit.
pub struct Entry {
    /// As in a [`Blob`], or [`SUBMODULE_MODE`].
    pub mode: u32,
    id: String,
}

/// What git would do to a file on its way into a commit.
#[derive(Default)]
pub struct Conversion {
    pub has_filter: bool,
    pub drops_carriage_returns: bool,
}

pub struct Commit<'a> {
    pub parent: &'a str,
    pub author: &'a str,
    pub committer: &'a str,
    pub message: &'a str,
    pub changes: &'a [Change],
}

impl Git {
    pub fn of(project: &Path) -> Result<Self> {
        let program = sandbox::trusted_program("git", project)
            .ok_or_else(|| Code::NotFound.error("the program `git` was not found. Install it"))?;
        let project = project.to_owned();
        Ok(Self { program, project })
    }

    pub fn head(&self) -> Result<String> {
        self.line(&["rev-parse", "--verify", "HEAD^{commit}"])
            .map_err(|error| {
                Code::InvalidArgument.error(format!(
                    "a branch needs a git repository with a commit. Make one, or apply without \
                     `branch`. {}",
                    error.message
                ))
            })
    }

    /// The project's folder as seen from the top of the repository.
    pub fn prefix(&self) -> Result<String> {
        self.line(&["rev-parse", "--show-prefix"])
    }

    /// The full name of a branch that does not exist yet.
    pub fn new_branch(&self, name: &str) -> Result<String> {
        let full = format!("refs/heads/{name}");
        let is_valid = !name.starts_with('-')
            && !["HEAD", "@"].contains(&name)
            && name.len() <= LONGEST_NAME
            && self.line(&["check-ref-format", &full]).is_ok();
        if !is_valid {
            return Err(Code::InvalidArgument.error(format!(
                "`{}` cannot name a branch. Use up to {LONGEST_NAME} letters, digits, `-` and `/`, \
                 as in fix/add-tax",
                text::head(name, 60)
            )));
        }
        if self.line(&["show-ref", "--verify", &full]).is_ok() {
            return Err(Code::AlreadyExists.error(format!(
                "the branch `{name}` exists, and is left as it is. Choose another name"
            )));
        }
        Ok(full)
    }

    /// `who` is `GIT_AUTHOR_IDENT` or `GIT_COMMITTER_IDENT`.
    pub fn identity(&self, who: &str) -> Option<String> {
        self.line(&["var", who]).ok()
    }

    pub fn entries(&self, commit: &str) -> Result<BTreeMap<String, Entry>> {
        let listing = self.run(&["ls-tree", "-r", "-z", commit], Vec::new())?;
        let mut entries = BTreeMap::new();
        for record in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (facts, path) = record.split_once('\t').ok_or_else(unreadable)?;
            let [mode, _, id] = facts.split(' ').collect::<Vec<_>>()[..] else {
                return Err(unreadable());
            };
            let mode = match u32::from_str_radix(mode, 8).map_err(|_| unreadable())? {
                mode @ (SYMLINK_MODE | SUBMODULE_MODE) => mode,
                mode if mode & 0o100 != 0 => 0o755,
                _ => 0o644,
            };
            let id = id.to_owned();
            entries.insert(path.to_owned(), Entry { mode, id });
        }
        Ok(entries)
    }

    /// The content of each entry. A partial clone may lack some.
    pub fn blobs(&self, entries: &[&Entry]) -> Result<Vec<Option<Blob>>> {
        let ids: String = entries
            .iter()
            .map(|each| format!("{}\n", each.id))
            .collect();
        let output = self.run(&["cat-file", "--batch"], ids.into_bytes())?;
        let mut rest = output.as_slice();
        let mut blobs = Vec::new();
        for entry in entries {
            let end = rest.iter().position(|byte| *byte == b'\n');
            let (header, body) = rest.split_at(end.ok_or_else(unreadable)? + 1);
            let header = String::from_utf8_lossy(header);
            let size = header.split_whitespace().nth(2);
            let Some(size) = size.and_then(|size| size.parse::<usize>().ok()) else {
                blobs.push(None);
                rest = body;
                continue;
            };
            rest = body.get(size + 1..).ok_or_else(unreadable)?;
            let (bytes, mode) = (body[..size].to_vec(), entry.mode);
            blobs.push(Some(Blob { bytes, mode }));
        }
        Ok(blobs)
    }

    pub fn conversions(&self, paths: &[&str]) -> Result<HashMap<String, Conversion>> {
        let setting = self.line(&["config", "--type=bool-or-str", "core.autocrlf"]);
        let converts_all = setting.is_ok_and(|value| value != "false");
        let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
        let words = ["check-attr", "-z", "--stdin", "filter", "text", "eol"];
        let output = self.run(&words, input.into_bytes())?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split_terminator('\0').collect();
        let mut conversions = HashMap::new();
        for [path, _, filter, _, _, text, _, _, eol] in fields.as_chunks().0 {
            let is_set = |value: &str| !["unspecified", "unset"].contains(&value);
            let conversion = Conversion {
                has_filter: is_set(filter),
                drops_carriage_returns: *text != "unset"
                    && (is_set(text) || is_set(eol) || converts_all),
            };
            conversions.insert((*path).to_owned(), conversion);
        }
        Ok(conversions)
    }

    /// Stores the commit, on no branch, and gives its id.
    pub fn commit(&self, commit: &Commit) -> Result<String> {
        let prefix = self.prefix()?;
        let Commit {
            parent,
            author,
            committer,
            message,
            ..
        } = commit;
        let length = message.len();
        let mut stream = format!(
            "commit refs/glm-crew/new\nmark :1\nauthor {author}\ncommitter {committer}\n\
             data {length}\n{message}\nfrom {parent}\n"
        )
        .into_bytes();
        // Removals go first, so that a file and a folder can change places.
        for change in commit.changes.iter().filter(|each| each.after.is_none()) {
            stream.extend(format!("D {}\n", quoted(&prefix, &change.path)).bytes());
        }
        for Change { path, after, .. } in commit.changes {
            if let Some(Blob { bytes, mode }) = after {
                let (mode, path, length) = (mode | FILE_BITS, quoted(&prefix, path), bytes.len());
                stream.extend(format!("M {mode:o} inline {path}\ndata {length}\n").bytes());
                stream.extend(bytes);
            }
        }
        stream.extend(b"\nget-mark :1\nreset refs/glm-crew/new\n\ndone\n");
        let id = self.run(&["fast-import", "--quiet", "--done"], stream)?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Fails if the branch has come to exist meanwhile.
    pub fn create_branch(&self, full_name: &str, commit: &str) -> Result<()> {
        match self.line(&["update-ref", "-m", "glm-crew", full_name, commit, ""]) {
            Ok(_) => Ok(()),
            Err(error) => Err(Code::InvalidArgument.error(format!(
                "the branch was not made. Choose another name. {}",
                error.message
            ))),
        }
    }

    fn line(&self, words: &[&str]) -> Result<String> {
        let output = self.run(words, Vec::new())?;
        let output = String::from_utf8_lossy(&output);
        Ok(output.trim_end_matches('\n').to_owned())
    }

    /// This blocks, so it is for the runtime's blocking threads.
    fn run(&self, words: &[&str], stdin: Vec<u8>) -> Result<Vec<u8>> {
        let output = tempfile::NamedTempFile::new()?;
        let program = self.program.to_string_lossy();
        let output_name = output.path().to_string_lossy();
        let command = Command {
            cwd: self.project.clone(),
            env: vec![("GIT_NO_LAZY_FETCH".into(), "1".into())],
            stdin,
            timeout: Duration::from_secs(600),
            ..Command::new([&["/bin/sh", "-c", SCRIPT, &program, &output_name], words].concat())
        };
        let finished = Handle::current().block_on(sandbox::run_unconfined(command))?;
        if !finished.succeeded() {
            let said = text::head(finished.stderr.trim(), 500);
            return Err(Code::Internal.error(format!("`git {}` said: {said}", words[0])));
        }
        Ok(fs::read(output.path())?)
    }
}

/// A path as `git fast-import` reads it, whatever it holds.
fn quoted(prefix: &str, path: &str) -> String {
    let bytes = prefix.bytes().chain(path.bytes());
    let escaped: String = bytes.map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"")
}

fn unreadable() -> Error {
    Code::Internal.error("git's answer could not be read")
}
