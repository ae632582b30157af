//! The change that a review is of: its diff, and the project before and after it.

use std::collections::HashMap;

use globset::GlobSet;

use super::git_changes::{self, FileChange};
use crate::changes::Stage;
use crate::checking::CheckedChange;
use crate::comparison::{Comparison, Target, repository};
use crate::{JobId, JobStore};
use base::config::Settings;
use base::diff::role_diff;
use base::error::{Code, Result};
use base::workspace::globs::protected_in;
use base::workspace::{Overlay, Workspace};
use base::{Change, ChangeSet, text};
use sandbox::copy::{source_files, tree_for_models};

const LARGEST_DIFF: usize = 16 << 20;

#[derive(Default)]
pub struct Subject {
    /// What is reviewed, in words.
    pub name: String,
    /// What its author says of it.
    pub background: String,
    pub(super) diff: String,
    /// The files in which the reviewed state differs from the working tree.
    pub(super) overlay: Overlay,
    /// The changed files as they were before.
    pub(super) originals: Overlay,
    /// The number of lines of each file that the change deletes.
    pub(super) deleted: HashMap<String, usize>,
    /// The changed files that the diff leaves out, as `path: reason`.
    pub(super) skipped: Vec<String>,
    /// Says so if the repository has changes outside the project's folder.
    outside: Option<String>,
    /// The caller wants only these reviewed, unless there are none.
    chosen: GlobSet,
}

/// Where a change comes from.
pub enum Source<'a> {
    Job(JobId),
    /// The argument `diff`.
    Git(&'a str),
}

impl<'a> Source<'a> {
    pub fn parse(diff: &'a str) -> Self {
        match diff.parse() {
            // Bare digits may be the start of a commit's id.
            Ok(id) if diff.contains('-') => Self::Job(id),
            _ => Self::Git(diff.trim()),
        }
    }
}

impl Subject {
    /// This blocks. A change with no file among `files` is an error.
    pub fn of(
        settings: &Settings,
        jobs: &JobStore,
        source: Source,
        files: &[String],
    ) -> Result<Self> {
        let tree = tree_for_models(settings, files)?;
        let mut subject = Self {
            chosen: protected_in(tree.root(), files)?,
            ..Self::default()
        };
        match source {
            Source::Job(id) => subject.take_job(&tree, jobs, id)?,
            Source::Git(diff) => subject.take_git(&tree, diff)?,
        }
        if !files.is_empty() {
            subject.name += &format!(", only {}", text::head(&files.join(", "), 200));
        }
        if subject.diff.is_empty() && subject.skipped.is_empty() {
            let advice = match &subject.outside {
                Some(outside) => format!("Left out is {outside}"),
                None => "A `diff` may be `uncommitted`, `staged`, HEAD^! or main..topic".to_owned(),
            };
            return Err(Code::InvalidArgument.error(format!(
                "there is nothing to review in {}: it has no change. {advice}",
                subject.name
            )));
        }
        subject.skipped.extend(subject.outside.take());
        subject.diff = settings.redact(&subject.diff);
        subject.background = settings.redact(&subject.background);
        Ok(subject)
    }

    fn take_job(&mut self, tree: &Workspace, jobs: &JobStore, id: JobId) -> Result<()> {
        self.name = format!("the change of {id}");
        self.background = jobs.spec(id)?.task;
        self.take_changes(tree, jobs.changes(id, Stage::Diff)?)
    }

    /// This blocks. The reviewer reads the project as the change leaves it, less the `hidden` tests.
    pub fn of_check(
        settings: &Settings,
        name: &str,
        checked: &CheckedChange,
        hidden: &[String],
    ) -> Result<Self> {
        let tree = tree_for_models(settings, &[])?;
        let mut subject = Self {
            name: name.to_owned(),
            ..Self::default()
        };
        for (path, blob) in &checked.rewind.files {
            if git_changes::refusal(&tree, path).is_none() {
                let content = blob.as_ref().map(|blob| blob.bytes.to_vec());
                subject.overlay.insert(path.into(), content);
            }
        }
        if !hidden.is_empty() {
            let hidden = protected_in(tree.root(), hidden)?;
            let paths = source_files(settings)?
                .into_iter()
                .filter(|path| hidden.is_match(path));
            subject
                .overlay
                .extend(paths.map(|path| (path.into(), None)));
        }
        subject
            .overlay
            .extend(checked.unchecked.iter().map(|path| (path.into(), None)));
        subject.take_changes(&tree, checked.changes.clone())?;
        subject.diff = settings.redact(&subject.diff);
        Ok(subject)
    }

    fn take_changes(&mut self, tree: &Workspace, changes: ChangeSet) -> Result<()> {
        for change in changes {
            if let Some(reason) = git_changes::refusal(tree, &change.path) {
                self.skip(&change.path, reason);
                continue;
            }
            self.add(&change, None)?;
            let content = change.after.map(|blob| blob.bytes.into());
            self.overlay.insert(change.path.into(), content);
        }
        Ok(())
    }

    fn take_git(&mut self, tree: &Workspace, diff: &str) -> Result<()> {
        let advice = "Pass a job's id as `diff`, or ask about the files with glm_ask";
        let git = repository(tree.root(), advice)?;
        let comparison = Comparison::parse(&git, diff)?;
        self.name.clone_from(&comparison.name);
        let folder = git.prefix()?;
        if !folder.is_empty() {
            self.name += &format!(" below {folder}");
        }
        self.outside = comparison.outside(&git)?;
        self.background = comparison.commit_subjects(&git);
        if !matches!(comparison.target, Target::WorkingTree) {
            self.overlay = git_changes::overlay(&git, tree, &comparison.target)?;
        }
        for file in git_changes::read(&git, tree, &comparison)? {
            match file {
                FileChange::Shown { change, old_path } => self.add(&change, old_path.as_deref())?,
                FileChange::Skipped { path, reason } => self.skip(&path, reason),
                FileChange::Hidden { path, reason } => {
                    self.skip(&path, reason);
                    self.overlay.insert(path.into(), None);
                }
            }
        }
        Ok(())
    }

    fn is_chosen(&self, path: &str) -> bool {
        self.chosen.is_empty() || self.chosen.is_match(path)
    }

    fn skip(&mut self, path: &str, reason: &str) {
        if self.is_chosen(path) {
            let path = text::one_line(path);
            self.skipped.push(format!("{path}: {reason}"));
        }
    }

    fn add(&mut self, change: &Change, old_path: Option<&str>) -> Result<()> {
        let before = change.before.as_ref().map(|blob| blob.bytes.to_vec());
        self.originals.insert(change.path.clone().into(), None);
        self.originals
            .insert(old_path.unwrap_or(&change.path).into(), before);
        if !self.is_chosen(&change.path) {
            return Ok(());
        }
        if let (Some(before), None) = (&change.before, &change.after) {
            let line_count = text::decode(&before.bytes).lines().count();
            self.deleted.insert(change.path.clone(), line_count);
        }
        let diff = role_diff(std::slice::from_ref(change));
        let (header, rest) = diff.split_once('\n').unwrap_or((&diff, ""));
        self.diff += &format!("{header}\n");
        if let Some(old_path) = old_path {
            self.diff += &format!("rename from {}\n", text::one_line(old_path));
        }
        self.diff += rest;
        if self.diff.len() > LARGEST_DIFF {
            return Err(Code::InvalidArgument.error(format!(
                "the diff is over the limit of {} MiB. Review fewer commits, or name `files`",
                LARGEST_DIFF >> 20
            )));
        }
        Ok(())
    }
}
