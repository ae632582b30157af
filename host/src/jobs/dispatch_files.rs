//! The files that a dispatch leaves for people and other programs. The store remains the truth.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use cap_tempfile::TempFile;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;

use super::placeholders::Placeholders;
use super::spec::{Dispatch, Spec};
use super::{Job, Verdict, changes, usage};
use crate::app::App;
use crate::config::PROJECT_FOLDER;
use crate::error::{Context, Result};

/// One job's files. Their places are those of the moment of dispatch, so that settings which are broken when the job
/// ends lose nothing.
pub struct DispatchFiles<'a> {
    app: &'a App,
    job: &'a Job,
    spec: &'a Spec,
    dispatch: &'a Dispatch,
}

/// The placeholders that are known from the start of a job.
pub fn placeholders(app: &App, job: &Job, spec: &Spec) -> Placeholders {
    let paths = DispatchFiles::of(app, job, spec)
        .map(|records| [records.task_path(), records.report_path()]);
    let [task, report] = paths.unwrap_or_default();
    let mut placeholders = Placeholders::default();
    placeholders.set("task_id", job.id).set("team", &job.doer);
    placeholders
        .set("task_path", task.display())
        .set("report_path", report.display());
    placeholders
}

impl<'a> DispatchFiles<'a> {
    /// Only a dispatch has any.
    pub fn of(app: &'a App, job: &'a Job, spec: &'a Spec) -> Option<Self> {
        Some(Self {
            app,
            job,
            spec,
            dispatch: spec.dispatch()?,
        })
    }

    pub fn write_dispatch(&self) -> Result<()> {
        let Job {
            id,
            doer,
            agent,
            subject,
            ..
        } = self.job;
        self.write_task()?;
        self.log(&format!(
            "{id} dispatched to {doer} from {agent}: {subject}"
        ))
    }

    pub fn write_task(&self) -> Result<()> {
        let Job {
            id,
            doer,
            agent,
            subject,
            created_at,
            ..
        } = self.job;
        let mut page = format!(
            "# {id}\n\n## Contents\n\n1. [Summary](#summary)\n2. [Detail](#detail)\n\n## Summary\n\n{subject}\n\n\
             - Team: {doer}\n- Level: {}\n- From: {agent}\n- Dispatched: {}\n",
            self.dispatch.level,
            time(*created_at)
        );
        for file in &self.spec.files {
            let _ = writeln!(page, "- File: {}", file.path);
        }
        let _ = write!(page, "\n## Detail\n\n{}\n", self.spec.task);
        self.put(&self.task_path(), &page)
    }

    /// The report, then the `.done` file, then the day's log. Returns the report's path.
    pub fn write_completion(&self) -> Result<PathBuf> {
        let (app, job, report_path) = (self.app, self.job, self.report_path());
        // The server that took the dispatch may have died, or had no room, before it wrote the task.
        if !self.task_path().exists() {
            self.write_task()?;
        }
        self.put(&report_path, &report(app, job)?)?;
        let done = json!({
            "task_id": job.id,
            "team": job.doer,
            "status": job.status,
            "verdict": job.verdict,
            "applied": changes::is_applied(app, job.id)?,
            "report_path": report_path.to_string_lossy(),
            "finished_at": job.finished_at.map(time),
        });
        self.put(&self.done_path(), &format!("{done:#}\n"))?;
        let verdict = job.verdict.unwrap_or(Verdict::Unverified);
        self.log(&format!(
            "{} {} ({verdict}) by {}",
            job.id, job.status, job.doer
        ))?;
        Ok(report_path)
    }

    /// For a job that runs again. The file may have been taken away by whoever watches for it.
    pub fn withdraw_completion(&self) {
        let _ = self.in_folder_of(&self.done_path(), |folder, name| folder.remove_file(name));
    }

    fn folder(&self) -> PathBuf {
        self.placed(
            self.dispatch
                .records_dir
                .as_deref()
                .unwrap_or(&Path::new(PROJECT_FOLDER).join("memory")),
        )
    }

    fn task_path(&self) -> PathBuf {
        self.folder().join(format!("tasks/{}.md", self.job.id))
    }

    fn report_path(&self) -> PathBuf {
        self.folder().join(format!("reports/{}.md", self.job.id))
    }

    fn done_path(&self) -> PathBuf {
        let named = self
            .dispatch
            .team
            .done_dir
            .as_deref()
            .map(|folder| self.placed(folder));
        named
            .unwrap_or_else(|| self.folder().join("events"))
            .join(format!("{}.done", self.job.id))
    }

    fn placed(&self, setting: &Path) -> PathBuf {
        self.app
            .environment
            .directory
            .join(self.app.environment.home.expand(setting))
    }

    fn log(&self, line: &str) -> Result<()> {
        let now = ZonedDateTime::now();
        self.in_folder_of(
            &self.folder().join(format!("daily/{}.md", now.date())),
            |folder, name| {
                // One write, so that lines from several processes do not mix.
                let line = format!("- {} {line}\n", now.strftime("%H:%M:%S"));
                folder
                    .open_with(name, OpenOptions::new().create(true).append(true))?
                    .write_all(line.as_bytes())
            },
        )
    }

    fn put(&self, path: &Path, content: &str) -> Result<()> {
        self.in_folder_of(path, |folder, name| {
            let mut file = TempFile::new(folder)?;
            file.write_all(content.as_bytes())?;
            file.as_file().sync_all()?;
            file.replace(name)
        })
    }

    /// The default folder arrives with a cloned repository, whose symlinks must not lead a write out of the project. A
    /// folder that the user named may be anywhere.
    fn in_folder_of(
        &self,
        path: &Path,
        write: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let (root, records) = (self.app.environment.root()?, self.folder());
        let (folder, name) = (
            path.parent().unwrap_or(root),
            Path::new(path.file_name().unwrap_or_default()),
        );
        let open = || match (folder.strip_prefix(root), records.strip_prefix(root)) {
            (Ok(inside), Ok(top))
                if self.dispatch.records_dir.is_none() && inside.starts_with(top) =>
            {
                let root = Dir::open_ambient_dir(root, ambient_authority())?;
                root.create_dir_all(inside)?;
                // A full disk leaves it empty.
                if !root
                    .symlink_metadata(top.join(".gitignore"))
                    .is_ok_and(|file| file.len() > 0)
                {
                    root.write(top.join(".gitignore"), "*\n")?;
                }
                root.open_dir(inside)
            }
            _ => std::fs::create_dir_all(folder)
                .and_then(|()| Dir::open_ambient_dir(folder, ambient_authority())),
        };
        open()
            .and_then(|folder| write(&folder, name))
            .context(format!("cannot write {}", path.display()))
    }
}

fn report(app: &App, job: &Job) -> Result<String> {
    let verdict = job.verdict.unwrap_or(Verdict::Unverified);
    let mut lines = vec![
        format!("# {}: {}\n", job.id, job.subject),
        format!("- Team: {}", job.doer),
        format!("- Status: {}", job.status),
        format!("- Verdict: {verdict}"),
        format!("- Cost: {}", usage::describe(job)),
    ];
    lines.extend(job.error.iter().map(|error| format!("- Error: {error}")));
    lines.extend(
        job.warnings
            .iter()
            .map(|warning| format!("- Warning: {warning}")),
    );
    let files = changes::totals(app, job.id)?;
    if !files.is_empty() {
        let state = if changes::is_applied(app, job.id)? {
            "applied"
        } else {
            "not yet applied"
        };
        lines.push(format!("\n## Files ({state})\n"));
        lines.extend(
            files
                .iter()
                .map(|file| format!("- {} +{} -{}", file.path, file.added, file.removed)),
        );
    }
    if let Some((verify, command)) = job
        .verify
        .as_ref()
        .and_then(|verify| Some((verify, verify.command.as_ref()?)))
    {
        lines.push("\n## Verification\n".into());
        lines.extend(
            format!("$ {command}\n{}", verify.tail)
                .lines()
                .map(|line| format!("    {line}")),
        );
    }
    lines.extend(
        job.id
            .outcome(app)?
            .map(|outcome| format!("\n## The team's account\n\n{}", outcome.text.trim())),
    );
    Ok(lines.join("\n") + "\n")
}

/// A time from the store, in RFC 3339.
pub fn time(milliseconds: i64) -> String {
    Timestamp::from_millisecond(milliseconds)
        .map(|time| format!("{time:.0}"))
        .unwrap_or_default()
}
