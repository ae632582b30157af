//! A job that grades a change which glm-crew did not make.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::task::{block_in_place, spawn_blocking};

use super::examiner::{ExamOrder, ExaminerRole};
use super::judge::JudgeRole;
use super::queue;
use crate::app::App;
use crate::changes::Stage;
use crate::checking::CheckedChange;
use crate::delegation::{briefs, copies, sensitive};
use crate::reading::{Desk, Subject};
use crate::review::ReviewReport;
use crate::session::{Grants, Place, RoleRun, Services, Session, journal, run_role_in_time};
use crate::spec::{Checking, PinnedRole, Spec, may_try_tests};
use crate::{Checkpoint, Ending, Job, PackedChanges, SnapshotRecord};
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::globs::protected_in;
use evidence::{Grader, LocalLab, Panel, ReviewFinding, Reviewed, Testimony, Verdict, Witness};
use roles::{Import, Outcome, SEVERITIES, SourceCall, Task};
use sandbox::copy::PrivateCopy;

const LANE: &str = "check";

pub async fn run(app: &App, job: &Job, spec: &Arc<Spec>, checking: &Checking) -> Result<Ending> {
    let app = app.with_project_settings(checking.project_settings.clone());
    let (jobs, settings) = (&app.jobs, app.settings()?);
    let _place = queue::take_place(jobs, &settings, job.id, LANE).await?;
    sandbox::probe(&settings, true).await?;
    jobs.set_progress(job.id, "Copying the project as it was before the change");
    let (own_app, own_job, own_checking) = (app.clone(), job.clone(), checking.clone());
    let (copy, checked) =
        spawn_blocking(move || prepare(&own_app, &own_job, &own_checking)).await??;
    let lab = LocalLab::open(&settings, Arc::new(copy)).await?;

    let services = app.services();
    let judge = checking.judge.as_ref();
    let panel = Panel {
        judge: judge.map(|role| JudgeRole::of(&services, &settings, job, spec, role, &lab)),
        examiner: ExamOrder::of_check(checking).map(|order| {
            ExaminerRole::for_order(&services, &settings, job, spec, order, lab.clone())
        }),
    };
    let changes = checked.changes.clone();
    let models = Models {
        session: Session::for_worker(services.clone(), settings.clone(), job, spec.clone(), 0)?,
        services,
        settings: settings.clone(),
        job,
        checking,
        checked,
        panel,
        warnings: Mutex::default(),
    };
    let brief = briefs::brief(jobs, &settings, checking.grading.clone(), job.id, job.id)
        .with_commands(checking.verify.clone(), checking.checks.clone());
    let (judgement, assessment) = evidence::grade(lab, &changes, brief, &models).await?;

    let mut ending = Ending {
        outcome: Some(Outcome::new(format!(
            "Checked {}.",
            checking.comparison.name
        ))),
        evidence: Some(assessment),
        ..Ending::of_judgement(&judgement, 1)
    };
    ending.note(models.warnings.into_inner());
    ending.note(models.session.warnings(""));
    let paths = changes.paths().map(String::from);
    ending
        .warnings
        .extend(sensitive::among(paths.chain(models.checked.unchecked)));
    ending.note(checking.notes.clone());
    ending.warn_of_evidence();
    Ok(ending)
}

/// Makes the copy and stores the change. A resumed job keeps the change that it first read.
fn prepare(app: &App, job: &Job, checking: &Checking) -> Result<(PrivateCopy, CheckedChange)> {
    let settings = app.settings()?;
    let hidden = protected_in(&settings.directory, &checking.grading.hidden)?;
    let mut checked = CheckedChange::read(&settings, &checking.comparison, &hidden)?;
    let mut copy = copies::create_rewound(&settings, job.id, &checked.rewind)?;
    copy.hide(|path| hidden.is_match(path));
    if job.snapshot_at.is_some() {
        checked.changes = app.jobs.changes(job.id, Stage::Diff)?;
        return Ok((copy, checked));
    }
    let record = SnapshotRecord {
        taken_at: base::now(),
        manifest: &copy.manifest(),
        inherited: &[],
        checkpoint: &Checkpoint {
            stage: Stage::Diff,
            verify: None,
            written: PackedChanges::with_line_counts(&checked.changes),
            reverted: Vec::new(),
        },
    };
    app.jobs.save_snapshot(job.id, &record)?;
    Ok((copy, checked))
}

/// The examiner, the judge and the reviewer, as far as the check has them.
struct Models<'a> {
    services: Services,
    settings: Arc<Settings>,
    session: Arc<Session>,
    job: &'a Job,
    checking: &'a Checking,
    checked: CheckedChange,
    panel: Panel,
    warnings: Mutex<Vec<String>>,
}

impl Witness for Models<'_> {
    fn panel(&self) -> Panel {
        self.panel.clone()
    }

    fn testify<'a>(
        &'a self,
        verdict: Verdict,
        grader: &'a Arc<Grader>,
    ) -> BoxFuture<'a, Result<Testimony>> {
        Box::pin(async move {
            let mut testimony = Testimony {
                unchecked: self.checked.unchecked.clone(),
                why_no_exam: self.checking.why_no_exam.clone(),
                ..Testimony::default()
            };
            match &self.checking.reviewer {
                None => testimony.review = Reviewed::NoModel,
                Some(_) if verdict == Verdict::Failed => {}
                Some(role) => match self.review(role, grader).await {
                    Ok(report) => add_review(&mut testimony, report),
                    Err(error) if error.code.is_own_fault() => return Err(error),
                    Err(error) => {
                        testimony.review = Reviewed::InPart;
                        self.warnings
                            .lock()
                            .push(format!("the review failed: {error}"));
                    }
                },
            }
            Ok(testimony)
        })
    }
}

impl Models<'_> {
    async fn review(&self, role: &PinnedRole, grader: &Arc<Grader>) -> Result<ReviewReport> {
        let name = &self.checking.comparison.name;
        let mut desk = block_in_place(|| self.desk(name))?;
        desk.checked = Some((grader.clone(), self.checked.changes.clone()));
        let desk = Arc::new(desk);
        let background = self.checking.task.clone().unwrap_or_default();
        let mut extras = vec![("background".into(), background)];
        extras.extend(may_try_tests(&self.checking.verify, &self.checking.checks));
        let task = Task {
            extras,
            ..Task::new(format!("Review {name}."))
        };
        let run = RoleRun {
            role: role.clone(),
            grants: Grants::READER,
            place: Place::Project(desk.clone()),
            panel: Panel::default(),
        };
        self.services.jobs.set_progress(self.job.id, "Reviewing");
        let result = run_role_in_time(&self.session, run, task).await;
        let (outcome, warnings) = block_in_place(|| desk.conclude(result))?;
        self.warnings.lock().extend(warnings);
        ReviewReport::of(&outcome).ok_or_else(|| Code::Internal.error("the review left no report"))
    }

    /// A resumed review is replayed, so the desk has to be told what it had found already.
    fn desk(&self, name: &str) -> Result<Desk> {
        let hidden = &self.checking.grading.hidden;
        let subject = Subject::of_check(&self.settings, name, &self.checked, hidden)?;
        let desk = Desk::for_review(&self.settings, subject, &[])?;
        for step in journal::steps(self.services.jobs.journal(self.job.id)?)? {
            if let Import::Source(call @ SourceCall::ReportFinding { .. }) = &step.request
                && !step.is_exam
            {
                let _ = desk.answer_source(call);
            }
        }
        Ok(desk)
    }
}

/// A finding of the lowest severity is worth a note, and no reason to fail somebody's build.
fn add_review(testimony: &mut Testimony, report: ReviewReport) {
    testimony.review = match report.unfinished.is_empty() {
        true => Reviewed::Approved,
        false => Reviewed::InPart,
    };
    let unfinished = report.unfinished.iter();
    testimony
        .notes
        .extend(unfinished.map(|part| format!("not reviewed: {part}")));
    for finding in report.findings {
        let line = finding.line as usize;
        let place = evidence::Place::lines(&finding.path, &(line..=line));
        if finding.severity == SEVERITIES[2] {
            testimony.notes.push(format!("{place}: {}", finding.text));
        } else {
            let (place, text) = (Some(place), finding.text);
            testimony.findings.push(ReviewFinding { place, text });
        }
    }
}
