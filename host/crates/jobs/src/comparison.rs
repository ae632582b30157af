//! What the argument `diff` asks git to compare.

use std::path::Path;

use serde::{Deserialize, Serialize};

use base::error::{Code, Result};
use base::text;
use sandbox::git::Git;

const LONGEST_ARGUMENT: usize = 500;
const LONGEST_MESSAGES: usize = 30_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    /// The id of a commit, or of the empty tree.
    pub base: String,
    pub target: Target,
    /// What is compared, in words.
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    WorkingTree,
    Index,
    Commit(String),
}

impl Comparison {
    /// Only the ids of commits are kept, so no later command sees what the user typed.
    pub fn parse(git: &Git, given: &str) -> Result<Self> {
        if given.len() > LONGEST_ARGUMENT {
            let message = format!("`diff` has over {LONGEST_ARGUMENT} bytes. {FORMS}");
            return Err(Code::InvalidArgument.error(message));
        }
        let (base, target, name) = match given.to_lowercase().as_str() {
            "" | "uncommitted" => {
                let base = commit_or_nothing(git, "HEAD")?;
                (base, Target::WorkingTree, "what is uncommitted".into())
            }
            "staged" | "cached" => {
                let base = commit_or_nothing(git, "HEAD")?;
                (base, Target::Index, "what is staged".into())
            }
            _ => return Self::of_refs(git, given),
        };
        Ok(Self { base, target, name })
    }

    fn of_refs(git: &Git, given: &str) -> Result<Self> {
        if let Some(name) = given.strip_suffix("^!") {
            let id = commit(git, name)?;
            return Ok(Self {
                base: parent(git, &id, name)?,
                target: Target::Commit(id),
                name: format!("the commit {name}"),
            });
        }
        if let Some((from, to)) = given.split_once("...").or(given.split_once("..")) {
            return Self::of_range(git, from, to);
        }
        let id = commit(git, given)?;
        let head = commit(git, "HEAD")?;
        let base = fork_point(git, &id, &head)?;
        // A branch with commits of its own is meant itself, unless HEAD is a topic that has left it.
        if base != id && (base == head || is_trunk_beside(git, given)) {
            return Self::of_range(git, "HEAD", given);
        }
        Ok(Self {
            base,
            target: Target::WorkingTree,
            name: format!("the working tree since it left {given}"),
        })
    }

    /// As in a pull request, what `from` has gained since the two parted is no part of the change.
    fn of_range(git: &Git, from: &str, to: &str) -> Result<Self> {
        let [from, to] = [from, to].map(|name| match name.trim() {
            "" => "HEAD",
            name => name,
        });
        let from_id = commit(git, from)?;
        let to_id = commit(git, to)?;
        Ok(Self {
            base: fork_point(git, &from_id, &to_id)?,
            target: Target::Commit(to_id),
            name: format!("what {to} adds to {from}"),
        })
    }

    /// The target as `git diff` takes it after a commit.
    pub fn sides(&self) -> Vec<&str> {
        match &self.target {
            Target::WorkingTree => vec![&self.base],
            Target::Index => vec!["--cached", &self.base],
            Target::Commit(id) => vec![&self.base, id],
        }
    }

    /// Says so if the change reaches beyond the project's folder.
    pub fn outside(&self, git: &Git) -> Result<Option<String>> {
        let folder = git.prefix()?;
        if folder.is_empty() {
            return Ok(None);
        }
        let anywhere = git.differences(&[&["--no-relative"], &self.sides()[..]].concat())?;
        let reason = "the project is this folder. Run at the top of the repository for the rest";
        let has_more = anywhere.iter().any(|it| !it.path.starts_with(&folder));
        Ok(has_more.then(|| format!("what is outside {folder}: {reason}")))
    }

    /// The subjects of the latest commits that the change is made of.
    pub fn commit_subjects(&self, git: &Git) -> String {
        self.log(git, &["--format=%s"])
    }

    /// Their whole messages, the oldest first.
    pub fn commit_messages(&self, git: &Git) -> String {
        let messages = self.log(git, &["--format=%B", "--reverse", "--no-merges"]);
        text::ends(messages.trim(), LONGEST_MESSAGES)
    }

    /// Whether the change starts from a commit that the checked-out one has among its ancestors.
    pub fn starts_in_own_history(&self, git: &Git) -> bool {
        let is_ancestor = ["merge-base", "--is-ancestor", &self.base, "HEAD"];
        git.text(&is_ancestor).is_ok() || find_commit(git, &self.base).is_none()
    }

    /// The last commit of the change that is checked out, if any is.
    pub fn last_checked_out(&self, git: &Git) -> Option<String> {
        if matches!(self.target, Target::Index) || !self.starts_in_own_history(git) {
            return None;
        }
        let shared = fork_point(git, self.tip(), "HEAD").ok()?;
        (shared != self.base).then_some(shared)
    }

    fn tip(&self) -> &str {
        match &self.target {
            Target::Commit(id) => id,
            Target::WorkingTree | Target::Index => "HEAD",
        }
    }

    fn log(&self, git: &Git, options: &[&str]) -> String {
        let range = format!("{}..{}", self.base, self.tip());
        let start = ["log", "--no-show-signature", "--encoding=UTF-8", "-n30"];
        git.text(&[&start, options, &[&range, "--"]].concat())
            .unwrap_or_default()
    }
}

/// Git for a comparison in the `project`. The error goes on with `advice`.
pub fn repository(project: &Path, advice: &str) -> Result<Git> {
    let git = Git::of(project)?.without_filters();
    match git.line(&["rev-parse", "--show-toplevel"]) {
        Ok(_) => Ok(git),
        Err(error) => Err(Code::InvalidArgument.error(format!(
            "the project has no git repository that can be read, so there is no diff ({}). {advice}",
            error.message
        ))),
    }
}

const FORMS: &str = "Pass `staged`, a range such as main..topic, one commit as HEAD^!, or nothing \
                     for what is uncommitted";
const SHALLOW_ADVICE: &str = "If the clone is shallow, as in CI, fetch the history first";

/// Whether the checked-out branch is the project's main one, and `other` is no remote's copy of it.
fn is_trunk_beside(git: &Git, other: &str) -> bool {
    let branch_of = |name| git.line(&["symbolic-ref", "--quiet", "--short", name]).ok();
    let Some(own) = branch_of("HEAD") else {
        return false;
    };
    let is_trunk = match branch_of("refs/remotes/origin/HEAD") {
        Some(default) => default == format!("origin/{own}"),
        None => ["main", "master"].contains(&own.as_str()),
    };
    is_trunk && !other.ends_with(&format!("/{own}")) && !other.contains("@{")
}

fn find_commit(git: &Git, name: &str) -> Option<String> {
    if name.starts_with(['-', '^']) || name.contains(char::is_control) {
        return None;
    }
    let wanted = format!("{name}^{{commit}}");
    git.line(&["rev-parse", "--verify", "--quiet", &wanted])
        .ok()
}

fn commit(git: &Git, name: &str) -> Result<String> {
    if let Some(id) = find_commit(git, name) {
        return Ok(id);
    }
    let remote = format!("origin/{name}");
    let advice = match find_commit(git, &remote) {
        Some(_) => format!("There is {remote}"),
        None => FORMS.to_owned(),
    };
    let name = text::head(&text::one_line(name), 100);
    Err(Code::InvalidArgument.error(format!("git knows no commit `{name}`. {advice}")))
}

/// Before its first commit, a repository's state is the empty tree.
fn commit_or_nothing(git: &Git, name: &str) -> Result<String> {
    match find_commit(git, name) {
        Some(id) => Ok(id),
        None => {
            let empty = git.text(&["hash-object", "-t", "tree", "--stdin"])?;
            Ok(empty.trim().into())
        }
    }
}

/// In a shallow clone the oldest commit seems to add every file.
fn parent(git: &Git, id: &str, name: &str) -> Result<String> {
    let parent = format!("{id}^");
    let is_shallow = git.line(&["rev-parse", "--is-shallow-repository"])?;
    if is_shallow == "true" && find_commit(git, &parent).is_none() {
        let message = format!("the commit before {name} is missing. {SHALLOW_ADVICE}");
        return Err(Code::InvalidArgument.error(message));
    }
    commit_or_nothing(git, &parent)
}

fn fork_point(git: &Git, one: &str, other: &str) -> Result<String> {
    git.line(&["merge-base", one, other]).map_err(|_| {
        Code::InvalidArgument.error(format!(
            "the two have no commit in common. {SHALLOW_ADVICE}"
        ))
    })
}
