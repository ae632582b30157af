//! The files that a dispatch leaves for people and other programs. The store remains the truth.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use cap_tempfile::TempFile;
use jiff::ZonedDateTime;
use serde_json::json;

use crate::job::Job;
use crate::placeholders::Placeholders;
use crate::report::report;
use crate::spec::{Dispatch, Spec};
use crate::view::JobView;
use base::config::{Environment, PROJECT_FOLDER};
use base::error::{Context, Result};
use evidence::Verdict;

/// One job's files. Their places are those of the moment of dispatch, so that nothing is lost if
/// the settings are broken when the job ends.
pub struct DispatchFiles<'a> {
    environment: &'a Environment,
    job: &'a Job,
    spec: &'a Spec,
    dispatch: &'a Dispatch,
}

/// The placeholders that are known from the start of a job.
pub fn placeholders(environment: &Environment, job: &Job, spec: &Spec) -> Placeholders {
    let (task_path, report_path) = match DispatchFiles::of(environment, job, spec) {
        Some(files) => (files.task_path(), files.report_path()),
        None => Default::default(),
    };
    let mut placeholders = Placeholders::default();
    placeholders
        .set("task_id", job.id)
        .set("team", &job.doer)
        .set("question", job.question.as_deref().unwrap_or_default())
        .set("task_path", task_path.display())
        .set("report_path", report_path.display());
    placeholders
}

impl<'a> DispatchFiles<'a> {
    /// `None` for a job that is no dispatch.
    pub fn of(environment: &'a Environment, job: &'a Job, spec: &'a Spec) -> Option<Self> {
        Some(Self {
            environment,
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
            "# {id}\n\n## Contents\n\n1. [Summary](#summary)\n2. [Detail](#detail)\n\n\
             ## Summary\n\n{subject}\n\n\
             - Team: {doer}\n- Level: {}\n- From: {agent}\n- Dispatched: {}\n",
            self.dispatch.level,
            base::format_time(*created_at)
        );
        for file in &self.spec.files {
            page += &format!("- File: {}\n", file.path);
        }
        page += &format!("\n## Detail\n\n{}\n", self.spec.task);
        self.replace(&self.task_path(), &page)
    }

    /// Writes the report, then the `.done` file, then the day's log. Returns the report's path.
    pub fn write_completion(&self, view: &JobView) -> Result<PathBuf> {
        let job = self.job;
        // The server that took the dispatch may have died, or had no room, before it wrote the task.
        if !self.task_path().exists() {
            self.write_task()?;
        }
        let report_path = self.report_path();
        self.replace(&report_path, &report(view))?;
        let mut done = json!({
            "task_id": job.id,
            "team": job.doer,
            "status": job.status(),
            "verdict": job.verdict,
            "grade": job.grade(),
            "applied": view.applied,
            "report_path": report_path.to_string_lossy(),
            "finished_at": job.state.finished_at().map(base::format_time),
        });
        if let Some(question) = &job.question {
            done["question"] = question.as_str().into();
        }
        self.replace(&self.done_path(), &format!("{done:#}\n"))?;
        let verdict = job.verdict.unwrap_or(Verdict::Unverified);
        self.log(&format!(
            "{} {} ({verdict}) by {}",
            job.id,
            job.status(),
            job.doer
        ))?;
        Ok(report_path)
    }

    /// Removes the `.done` file of a job that runs again, unless whoever watches for it has.
    pub fn withdraw_completion(&self) {
        let _ = self.in_folder_of(&self.done_path(), |folder, name| folder.remove_file(name));
    }

    fn folder(&self) -> PathBuf {
        match &self.dispatch.records_dir {
            Some(setting) => self.absolute(setting),
            None => self.absolute(&Path::new(PROJECT_FOLDER).join("memory")),
        }
    }

    fn task_path(&self) -> PathBuf {
        self.folder().join(format!("tasks/{}.md", self.job.id))
    }

    fn report_path(&self) -> PathBuf {
        self.folder().join(format!("reports/{}.md", self.job.id))
    }

    fn done_path(&self) -> PathBuf {
        let folder = match &self.dispatch.team.done_dir {
            Some(setting) => self.absolute(setting),
            None => self.folder().join("events"),
        };
        folder.join(format!("{}.done", self.job.id))
    }

    fn absolute(&self, setting: &Path) -> PathBuf {
        self.environment
            .directory
            .join(self.environment.home.expand(setting))
    }

    fn log(&self, line: &str) -> Result<()> {
        let now = ZonedDateTime::now();
        let path = self.folder().join(format!("daily/{}.md", now.date()));
        // The line is written at once, so that lines from several processes do not mix.
        let line = format!("- {} {line}\n", now.strftime("%H:%M:%S"));
        self.in_folder_of(&path, |folder, name| {
            let mut file = folder.open_with(name, OpenOptions::new().create(true).append(true))?;
            file.write_all(line.as_bytes())
        })
    }

    fn replace(&self, path: &Path, content: &str) -> Result<()> {
        self.in_folder_of(path, |folder, name| {
            let mut file = TempFile::new(folder)?;
            file.write_all(content.as_bytes())?;
            file.as_file().sync_all()?;
            file.replace(name)
        })
    }

    fn in_folder_of(
        &self,
        path: &Path,
        write: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let root = self.environment.root()?;
        let writing = format!("cannot write {}", path.display());
        let folder = self
            .open_folder(root, path.parent().unwrap_or(root))
            .context(&writing)?;
        let name = Path::new(path.file_name().unwrap_or_default());
        write(&folder, name).context(&writing)
    }

    /// The default folder arrives with a cloned repository, whose symlinks must not lead a write
    /// out of the project. A folder that the user named may be anywhere.
    fn open_folder(&self, root: &Path, folder: &Path) -> io::Result<Dir> {
        let records = self.folder();
        if self.dispatch.records_dir.is_none()
            && let Ok(inside) = folder.strip_prefix(root)
            && let Ok(top) = records.strip_prefix(root)
            && inside.starts_with(top)
        {
            let root = Dir::open_ambient_dir(root, ambient_authority())?;
            root.create_dir_all(inside)?;
            // A full disk can leave this file empty.
            let gitignore = top.join(".gitignore");
            if !root
                .symlink_metadata(&gitignore)
                .is_ok_and(|file| file.len() > 0)
            {
                root.write(&gitignore, "*\n")?;
            }
            return root.open_dir(inside);
        }
        std::fs::create_dir_all(folder)?;
        Dir::open_ambient_dir(folder, ambient_authority())
    }
}
