//! Runs the judge's role on the job's snapshot, in a fresh conversation each time.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::delegation::{JobWorkspace, follow_up};
use crate::journal::track_of_hearing;
use crate::session::{Grants, Place, RoleRun, Services, Session, run_role_in_time};
use crate::spec::{PinnedRole, Spec, Work};
use crate::{Job, plans};
use base::config::Settings;
use base::error::Result;
use base::{ChangeSet, diff, text};
use evidence::{Judge, LocalLab, Matter, Opinion, Panel};
use roles::{Attachment, Task};

pub struct JudgeRole {
    services: Services,
    settings: Arc<Settings>,
    job: Job,
    spec: Arc<Spec>,
    role: PinnedRole,
    lab: Arc<LocalLab>,
}

impl JudgeRole {
    pub fn of(
        services: &Services,
        settings: &Arc<Settings>,
        job: &Job,
        spec: &Arc<Spec>,
        role: &PinnedRole,
        lab: &Arc<LocalLab>,
    ) -> Arc<dyn Judge> {
        Arc::new(Self {
            services: services.clone(),
            settings: settings.clone(),
            job: job.clone(),
            spec: spec.clone(),
            role: role.clone(),
            lab: lab.clone(),
        })
    }

    fn task_for(&self, matters: &[Matter]) -> Result<Task> {
        let tasks = self.callers_words()?;
        let doubt = |matter: &Matter| json!({"kind": matter.kind, "text": self.settings.redact(&matter.text)});
        let doubts: Value = matters.iter().map(doubt).collect();
        let mut files: Vec<Attachment> = Vec::new();
        for file in matters.iter().flat_map(|matter| &matter.exam) {
            let content = text::decode(diff::bytes(&file.after));
            if files.iter().all(|known| known.content != content) {
                files.push(Attachment {
                    path: file.path.clone(),
                    content,
                });
            }
        }
        Ok(Task {
            files,
            extras: vec![("doubts".into(), doubts.to_string())],
            ..Task::new(tasks.join("\n\nAnd later:\n\n"))
        })
    }
}

impl Judge for JudgeRole {
    fn callers_words(&self) -> Result<Vec<String>> {
        let jobs = &self.services.jobs;
        if let Some(words) = plans::words::of_caller(jobs, &self.job)? {
            return Ok(words);
        }
        let check = self
            .spec
            .mends()
            .map(|check| jobs.spec(check))
            .transpose()?;
        let mut words = Vec::new();
        if let Some(graders) = check.as_ref().unwrap_or(&self.spec).work.graders() {
            words.extend(graders.task.clone().filter(|_| graders.is_task_callers));
        }
        if matches!(self.spec.work, Work::Edit(_)) {
            words.extend(follow_up::callers_words(jobs, self.job.id)?);
        }
        Ok(words)
    }

    fn rule<'a>(&'a self, matters: &'a [Matter]) -> BoxFuture<'a, Result<Vec<Opinion>>> {
        Box::pin(async move {
            let task = self.task_for(matters)?;
            let (services, settings) = (self.services.clone(), self.settings.clone());
            let track = track_of_hearing(&serde_json::to_string(&task)?);
            let session = Session::for_worker(
                services,
                settings.clone(),
                &self.job,
                self.spec.clone(),
                track,
            )?;
            let snapshot = JobWorkspace::for_examiner(settings, &self.lab, ChangeSet::default());
            let run = RoleRun {
                role: self.role.clone(),
                grants: Grants::READER,
                place: Place::Copy(snapshot.await?),
                panel: Panel::default(),
            };
            let outcome = run_role_in_time(&session, run, task).await?;
            let rulings = outcome
                .extra("rulings")
                .and_then(|json| serde_json::from_str(json).ok());
            Ok(rulings.unwrap_or_default())
        })
    }
}
