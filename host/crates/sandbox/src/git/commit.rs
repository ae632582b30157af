//! Writes a commit, and a branch for it.

use super::command::Git;
use base::error::{Code, Result};
use base::text;
use base::workspace::Blob;

const FILE_BITS: u32 = 0o100_000;
const LONGEST_NAME: usize = 200;

pub struct NewCommit<'a> {
    pub parent: &'a str,
    pub author: &'a str,
    pub committer: &'a str,
    pub message: &'a str,
    /// What each changed path is to hold.
    pub files: Vec<(&'a str, Option<&'a Blob>)>,
}

impl Git {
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

    /// Stores the commit, on no branch, and gives its id.
    pub fn commit(&self, commit: &NewCommit) -> Result<String> {
        let prefix = self.prefix()?;
        let NewCommit {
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
        for (path, _) in commit.files.iter().filter(|(_, after)| after.is_none()) {
            stream.extend(format!("D {}\n", quoted(&prefix, path)).bytes());
        }
        for (path, after) in &commit.files {
            if let Some(Blob { bytes, mode }) = after {
                let (mode, path, length) = (mode | FILE_BITS, quoted(&prefix, path), bytes.len());
                stream.extend(format!("M {mode:o} inline {path}\ndata {length}\n").bytes());
                stream.extend(bytes);
            }
        }
        stream.extend(b"\nget-mark :1\nreset refs/glm-crew/new\n\ndone\n");
        let id = self.text_for(&["fast-import", "--quiet", "--done"], stream)?;
        Ok(id.trim().to_owned())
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
}

/// A path as `git fast-import` reads it, whatever it holds.
fn quoted(prefix: &str, path: &str) -> String {
    let bytes = prefix.bytes().chain(path.bytes());
    let escaped: String = bytes.map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"")
}
