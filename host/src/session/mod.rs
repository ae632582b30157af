//! One run of a job's roles: answers their imports, within the job's grants, and journals each answer.

mod chat;
mod crew;
pub mod journal;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::watch;

use self::journal::{Cursor, Entry, Next};
use crate::app::App;
use crate::config::Settings;
use crate::delegation::JobWorkspace;
use crate::error::{Code, Context, Result};
use crate::jobs::spec::{PinnedRole, Spec};
use crate::jobs::{Job, JobId};
use crate::roles::{Answer, Conditions, Import, Imports, Outcome, Task};
use crate::text;

const MOST_WARNINGS: usize = 20;
const LONGEST_LINE: usize = 400;

pub struct Session {
    app: Arc<App>,
    settings: Arc<Settings>,
    id: JobId,
    spec: Arc<Spec>,
    clock: Duration,
    /// Where a text job's caller watches. A detached job's status goes to the store.
    watcher: Option<watch::Sender<String>>,
    workspace: Option<Arc<JobWorkspace>>,
    cursor: Mutex<Cursor>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    warnings: Vec<String>,
    /// The content of replies that hit the output limit.
    cut_off: Vec<String>,
    budget_refusals: u32,
}

/// One role's view of the session.
struct RoleImports {
    session: Arc<Session>,
    role: PinnedRole,
    leads: bool,
}

impl Session {
    pub fn for_text(
        app: Arc<App>,
        settings: Arc<Settings>,
        id: JobId,
        spec: Arc<Spec>,
        watcher: watch::Sender<String>,
    ) -> Arc<Self> {
        let (clock, cursor) = (since_epoch(crate::db::now()), Mutex::new(Cursor::empty(id)));
        Arc::new(Self {
            app,
            settings,
            id,
            spec,
            clock,
            watcher: Some(watcher),
            workspace: None,
            cursor,
            notes: Mutex::default(),
        })
    }

    pub fn for_edit(
        app: Arc<App>,
        settings: Arc<Settings>,
        job: &Job,
        spec: Arc<Spec>,
        workspace: Arc<JobWorkspace>,
    ) -> Result<Arc<Self>> {
        let (id, clock, cursor) = (
            job.id,
            since_epoch(job.created_at),
            Mutex::new(Cursor::load(&app, job.id)?),
        );
        Ok(Arc::new(Self {
            app,
            settings,
            id,
            spec,
            clock,
            watcher: None,
            workspace: Some(workspace),
            cursor,
            notes: Mutex::default(),
        }))
    }

    /// Runs a role to its end. One that `leads` is granted the team's members.
    pub fn run(
        self: &Arc<Self>,
        role: &PinnedRole,
        task: Task,
        leads: bool,
    ) -> BoxFuture<'static, Result<Outcome>> {
        role.warning.iter().for_each(|warning| self.warn(warning));
        let task = Task {
            delegated: self.workspace.is_some(),
            standards: role.standards.clone(),
            prompt: role.prompt.clone(),
            ..task
        };
        let conditions = Conditions {
            limits: self.settings.limits,
            clock: self.clock,
            seed: self.spec.seed,
        };
        let component = self.app.roles.compiler.by_hash(&role.hash);
        let name = role.name.clone();
        let imports = Arc::new(RoleImports {
            session: self.clone(),
            role: role.clone(),
            leads,
        });
        Box::pin(async move {
            match component.run(&task, imports, conditions).await {
                Err(error) if error.code == Code::RoleFailed => Err(error).context(name),
                outcome => outcome,
            }
        })
    }

    /// What the roles warned of, and the host's own warning if `answer` holds a reply that was cut off.
    pub fn warnings(&self, answer: &str) -> Vec<String> {
        let notes = self.notes();
        let cut_off = notes
            .cut_off
            .iter()
            .any(|reply| answer.contains(reply.trim()));
        let own = cut_off.then(|| "cut off at max_tokens: the answer is incomplete".to_owned());
        own.into_iter()
            .chain(notes.warnings.iter().cloned())
            .collect()
    }

    fn report(&self, line: &str) {
        let line = text::head(&text::one_line(line), LONGEST_LINE);
        match &self.watcher {
            Some(watcher) => drop(watcher.send_replace(line)),
            None => self.id.report(&self.app, &line),
        }
    }

    fn warn(&self, warning: &str) {
        let warning = text::head(&text::one_line(warning), LONGEST_LINE);
        let warnings = &mut self.notes().warnings;
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    fn advance(&self, import: &Import) -> Result<Next> {
        self.cursor
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .advance(import)
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The step and the state of the copy after it are stored together, so a resumed job finds both or neither.
    async fn work(&self, role: &str, entry: Entry, import: Import) -> Result<Answer> {
        let Some(workspace) = &self.workspace else {
            return Ok(Err(
                Code::Forbidden.error("the workspace is granted only in a delegated job")
            ));
        };
        let answer = match workspace.answer(import).await {
            // A role can do nothing about it but spend tokens. Left out of the journal, the step runs again on `resume`.
            Err(error) if error.code == Code::DiskFull => return Err(error),
            answer => answer,
        };
        let checkpoint = workspace.checkpoint();
        self.app.db.write(|transaction| {
            let changed = checkpoint.save(transaction)?;
            entry.write(transaction, role, &answer, changed)
        })?;
        Ok(answer)
    }
}

impl Imports for RoleImports {
    fn answer(&self, import: Import) -> BoxFuture<'_, Result<Answer>> {
        let Self {
            session,
            role,
            leads,
        } = self;
        Box::pin(async move {
            match import {
                Import::Report { line } if session.workspace.is_some() => {
                    session.report(&format!("{}: {line}", role.name))
                }
                Import::Report { line } => session.report(&line),
                Import::Warn { text } => session.warn(&text),
                Import::InputLimit => return Ok(Ok(role.input_limit.into())),
                Import::Members => return session.members(*leads),
                Import::RunMember { member, task } => {
                    return session.run_member(role, *leads, member, *task).await;
                }
                Import::Chat { messages, tools } => {
                    return session
                        .chat(&role.name, &role.model, messages, tools, None)
                        .await;
                }
                import => {
                    return match session.advance(&import)? {
                        Next::Replay(answer) => Ok(answer),
                        Next::Execute(entry) => session.work(&role.name, entry, import).await,
                    };
                }
            }
            Ok(Ok(Value::Null))
        })
    }
}

fn since_epoch(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.unsigned_abs())
}
