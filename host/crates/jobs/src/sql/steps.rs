//! The steps of a plan. Each change of one is a transaction, so none is lost or lands twice.

use rusqlite::{Connection, OptionalExtension, params};

use super::changes::{Checkpoint, save_checkpoint};
use super::columns::{Word, word_in};
use super::notes;
use super::packed_changes::PackedChanges;
use super::rows::{save_spec, state_of};
use super::state::{end_with_parts, reopen, reopen_with_attempts, tell};
use super::store::JobStore;
use crate::changes::Stage;
use crate::db::Json;
use crate::ending::Ending;
use crate::id::JobId;
use crate::plans::{NewStep, Origin, Phase, Setback, Step, with_phases};
use crate::spec::Spec;
use crate::state::{JobState, Launches};
use crate::words::Status;
use base::error::{Code, Result};

impl JobStore {
    /// In the order given. A job that is no plan has none.
    pub fn steps(&self, plan: JobId) -> Result<Vec<Step>> {
        self.db.read(|connection| steps_of(connection, plan))
    }

    pub fn step_count(&self, plan: JobId) -> Result<u32> {
        self.db.read(|connection| count(connection, plan))
    }

    /// The step that `job` does or once did.
    pub fn step_of(&self, job: JobId) -> Result<Option<Step>> {
        let sql = "SELECT plan, step FROM jobs WHERE id = ? AND plan IS NOT NULL";
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(sql)?;
            let found = query.query_row([job.owner()], |row| row.try_into());
            let Some((plan, position)): Option<(JobId, u32)> = found.optional()? else {
                return Ok(None);
            };
            Ok(steps_of(connection, plan)?
                .into_iter()
                .nth(position as usize))
        })
    }

    pub fn add_steps(&self, plan: JobId, steps: &[NewStep]) -> Result<()> {
        self.db.write_synced(|transaction| {
            require_under_way(transaction, plan)?;
            add(self, transaction, plan, steps)
        })
    }

    /// Gives a step its final `spec`, and its plan's head as its floor.
    pub fn begin_step(&self, plan: JobId, step: &Step, spec: &Spec) -> Result<()> {
        self.db.write(|transaction| {
            save_spec(transaction, step.job, spec)?;
            lay_floor(transaction, plan, step.job)?;
            let sql = "UPDATE steps SET has_begun = TRUE WHERE plan = ? AND job = ?";
            transaction.execute(sql, [plan, step.job])?;
            Ok(())
        })
    }

    /// Gives a step another job, on its plan's head as that is now, unless it was cancelled meanwhile.
    pub fn send_step_back(&self, plan: JobId, step: &Step, spec: &Spec) -> Result<()> {
        self.db.write_synced(|transaction| {
            if !is_still(transaction, plan, step, Phase::SentBack)? {
                return Ok(());
            }
            let job = insert_job(self, transaction, plan, step.position, spec)?;
            lay_floor(transaction, plan, job)?;
            transaction.execute(
                "UPDATE steps SET job = ?, returns = returns + 1, setback = NULL
                 WHERE plan = ? AND job = ?",
                [job, plan, step.job],
            )?;
            Ok(())
        })
    }

    /// Keeps a step's finished work out of the head. A refusal that is final stays.
    pub fn refuse_landing(&self, plan: JobId, job: JobId, setback: &Setback) -> Result<()> {
        self.db.write_synced(|transaction| {
            transaction.execute(
                "UPDATE steps SET setback = ? WHERE plan = ? AND job = ?
                 AND landing IS NULL AND NOT coalesce(setback ->> 'is_final', FALSE)",
                params![Json(setback), plan, job],
            )?;
            Ok(())
        })
    }

    /// Moves the plan's `head` on by what has `landed` of the step. False if the caller has cancelled the
    /// step or told it something while its merge was tested.
    pub fn land_step(
        &self,
        plan: JobId,
        step: &Step,
        landed: &PackedChanges,
        head: &Checkpoint,
    ) -> Result<bool> {
        self.db.write_synced(|transaction| {
            if !is_still(transaction, plan, step, Phase::Landing)?
                || !notes::unheard(transaction, step.job)?.is_empty()
            {
                return Ok(false);
            }
            transaction.execute(
                "UPDATE steps SET landing = (SELECT count(landing) + 1 FROM steps WHERE plan = ?1)
                 WHERE plan = ?1 AND job = ?2",
                [plan, step.job],
            )?;
            transaction.execute(
                "DELETE FROM changes WHERE job = ? AND stage = 'floor'",
                [step.job],
            )?;
            landed.insert(transaction, step.job, Stage::Landed.word())?;
            save_checkpoint(transaction, plan, head)?;
            let sql = "UPDATE jobs SET verdict = NULL, evidence = NULL WHERE id = ?";
            transaction.execute(sql, [plan])?;
            // An exam of the whole that was written before this step does not ask for it.
            if step.origin != Origin::Mend {
                let sql = "UPDATE exam_rounds SET last_note = -1 WHERE job = ?";
                transaction.execute(sql, [plan])?;
            }
            Ok(true)
        })
    }

    /// Keeps what was found of the whole while the plan goes on, for the step that is to mend it.
    pub fn save_findings(&self, plan: JobId, found: &Ending) -> Result<()> {
        self.db.write(|transaction| {
            transaction.execute(
                "UPDATE jobs SET verdict = ?, verify = ?, evidence = ?
                 WHERE id = ? AND finished_at IS NULL",
                params![
                    found.verdict.map(Word),
                    found.verify.as_ref().map(Json),
                    found.evidence.as_ref().map(Json),
                    plan
                ],
            )?;
            Ok(())
        })
    }

    /// Lets a plan go on, with the step that has the job `only` or else all that have not landed.
    /// The `note` is for the same. Says whether the plan needs a new worker.
    pub fn revive_plan(
        &self,
        plan: JobId,
        only: Option<JobId>,
        note: Option<&str>,
    ) -> Result<bool> {
        self.db.write_synced(|transaction| {
            let before = state_of(transaction, plan)?;
            if before
                .as_ref()
                .is_none_or(|state| state.status() == Status::Done)
            {
                return Err(Code::InvalidArgument.error(format!("all steps of {plan} have landed")));
            }
            let was_over = before.as_ref().is_some_and(JobState::is_over);
            if let Some(text) = note {
                // The rest of a lead's question is a draft, which the whole must not be held to.
                transaction.execute(
                    "UPDATE jobs SET question = substr(question, 1, instr(question || char(10), char(10)) - 1)
                     WHERE id = ?",
                    [plan],
                )?;
                tell(transaction, only.unwrap_or(plan), text)?;
            }
            for step in steps_of(transaction, plan)? {
                let is_chosen = only.map_or(was_over, |job| job == step.job);
                // These were stopped through no fault of their own.
                let was_left_out = step.error_code() == Some(Code::NotStarted)
 || (step.error_for_all().is_some() && (was_over || only.is_some()));
                if was_left_out || (is_chosen && step.phase == Phase::Failed) {
                    revive_step(transaction, plan, &step)?;
                }
            }
            reopen(transaction, plan)?;
            Ok(before.is_some_and(|state| state.finished_at().is_some()))
        })
    }
}

pub(super) fn plan_of(connection: &Connection, id: JobId) -> Result<Option<JobId>> {
    let mut query = connection.prepare_cached("SELECT plan FROM jobs WHERE id = ?")?;
    Ok(query.query_row([id], |row| row.get(0))?)
}

/// Each step has its job from the start, so that the caller can name it.
pub(super) fn add(
    store: &JobStore,
    connection: &Connection,
    plan: JobId,
    steps: &[NewStep],
) -> Result<()> {
    for (step, position) in steps.iter().zip(count(connection, plan)?..) {
        let job = insert_job(store, connection, plan, position, &step.spec)?;
        connection.execute(
            "INSERT INTO steps (plan, position, name, after, origin, job) VALUES (?, ?, ?, ?, ?, ?)",
            params![plan, position, step.name, Json(&step.after), step.origin, job],
        )?;
    }
    Ok(())
}

/// A plan that is over leaves no step open. But one whose worker had found nothing more to do goes on,
/// if the caller has answered or resumed a step in that moment.
pub(super) fn follow_plans_end(
    connection: &Connection,
    plan: JobId,
    ending: &Ending,
) -> Result<()> {
    let steps = steps_of(connection, plan)?;
    let has = |phase: Phase| steps.iter().any(|step| step.phase == phase);
    let is_halted = steps.iter().any(|step| step.error_for_all().is_some());
    let has_work = has(Phase::Working) || (has(Phase::SentBack) && !is_halted);
    if ending.status() == Status::Waiting {
        if !steps.is_empty() && (has_work || !has(Phase::Asking)) {
            reopen(connection, plan)?;
        }
        return Ok(());
    }
    // Only a plan that has come to its own conclusion has an outcome.
    if ending.outcome.is_some() && (has_work || (has(Phase::Pending) && !is_halted)) {
        return reopen(connection, plan).map(drop);
    }
    for step in steps.iter().filter(|step| !step.is_over()) {
        let reason = match &step.held_back_by {
            _ if step.has_begun => Code::Cancelled.error("its plan has ended"),
            Some(other) => {
                Code::NotStarted.error(format!("it follows `{other}`, which did not land"))
            }
            None => Code::NotStarted.error("its plan ended before its turn"),
        };
        end_with_parts(connection, step.job, &reason.into(), false)?;
    }
    Ok(())
}

/// A job that stopped early goes on from its journal. One that ran to its end gets a follow-up.
fn revive_step(connection: &Connection, plan: JobId, step: &Step) -> Result<()> {
    let Some(setback) = &step.setback else {
        return reopen_with_attempts(connection, step.job).map(drop);
    };
    let again = Setback {
        is_final: false,
        ..setback.clone()
    };
    let sql = "UPDATE steps SET setback = ?, returns = 0 WHERE plan = ? AND job = ?";
    connection.execute(sql, params![Json(&again), plan, step.job])?;
    Ok(())
}

fn insert_job(
    store: &JobStore,
    connection: &Connection,
    plan: JobId,
    position: u32,
    spec: &Spec,
) -> Result<JobId> {
    let state = JobState::Queued(Launches::default());
    let job = store.insert(connection, spec, &serde_json::to_string(spec)?, &state)?;
    connection.execute(
        "UPDATE jobs SET plan = ?1, step = ?2, agent = (SELECT agent FROM jobs WHERE id = ?1)
         WHERE id = ?3",
        params![plan, position, job],
    )?;
    Ok(job)
}

fn lay_floor(connection: &Connection, plan: JobId, job: JobId) -> Result<()> {
    connection.execute(
        "INSERT INTO changes SELECT ?, ?, path, added, removed, before_mode, after_mode,
         before_chunks, after_chunks FROM changes WHERE job = ? AND stage = 'diff'",
        params![job, Stage::Floor.word(), plan],
    )?;
    Ok(())
}

fn is_still(connection: &Connection, plan: JobId, step: &Step, phase: Phase) -> Result<bool> {
    require_under_way(connection, plan)?;
    let steps = steps_of(connection, plan)?;
    Ok(steps
        .iter()
        .any(|now| now.job == step.job && now.phase == phase))
}

fn require_under_way(connection: &Connection, plan: JobId) -> Result<()> {
    match state_of(connection, plan)? {
        Some(state) if state.finished_at().is_none() => Ok(()),
        _ => Err(Code::Cancelled.error("the job was cancelled")),
    }
}

fn count(connection: &Connection, plan: JobId) -> Result<u32> {
    let mut query = connection.prepare_cached("SELECT count(*) FROM steps WHERE plan = ?")?;
    Ok(query.query_row([plan], |row| row.get(0))?)
}

fn steps_of(connection: &Connection, plan: JobId) -> Result<Vec<Step>> {
    let mut query = connection.prepare_cached(
        "SELECT position, name, after, origin, job, has_begun, returns, setback, landing,
             subject, status, iif(error IS NULL, evidence ->> 'grade', NULL), error, question, progress
         FROM steps CROSS JOIN jobs ON id = job WHERE steps.plan = ? ORDER BY position",
    )?;
    let steps = query.query_map([plan], |row| {
        Ok(Step {
            position: row.get(0)?,
            name: row.get(1)?,
            after: row.get::<_, Json<_>>(2)?.0,
            origin: row.get(3)?,
            job: row.get(4)?,
            has_begun: row.get(5)?,
            returns: row.get(6)?,
            setback: row.get::<_, Option<Json<_>>>(7)?.map(|json| json.0),
            landing: row.get(8)?,
            subject: row.get(9)?,
            status: row.get(10)?,
            grade: word_in(row, 11)?,
            error: row.get::<_, Option<Json<_>>>(12)?.map(|json| json.0),
            question: row.get(13)?,
            progress: row.get(14)?,
            phase: Phase::Pending,
            held_back_by: None,
        })
    })?;
    Ok(with_phases(steps.collect::<rusqlite::Result<_>>()?))
}
