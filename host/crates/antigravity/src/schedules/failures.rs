//! How the agent that added a schedule hears of its runs that went wrong.

use serde_json::{Value, json};

use crate::tables::schedule_failures::{self, Failure};
use crate::tables::schedule_runs;
use base::error::Result;
use base::text;
use jobs::db::Db;

/// A reply that is full of completions has room for only a few failures.
const MOST_SHOWN: usize = 4;
const NAME_SHOWN: usize = 80;
const OUTPUT_SHOWN: usize = 160;

/// The schedules with a failure that their owner has not acknowledged, newest first.
pub struct FailedSchedules {
    failures: Vec<Failure>,
}

impl FailedSchedules {
    pub fn of(db: &Db, project: &str, agent: &str) -> Result<Self> {
        // No scheduler may be up to notice a run whose process has died.
        schedule_runs::mark_interrupted(db, project)?;
        let failures = schedule_failures::unacknowledged(db, project, agent)?;
        Ok(Self { failures })
    }

    /// Adds fields to an inbox's JSON, if any schedule has failed.
    pub fn add_to(&self, inbox: &mut Value) {
        if self.failures.is_empty() {
            return;
        }
        let shown = self.failures.iter().take(MOST_SHOWN);
        inbox["failed_schedules"] = shown.map(describe).collect();
        if self.failures.len() > MOST_SHOWN {
            inbox["more_failed_schedules"] = (self.failures.len() - MOST_SHOWN).into();
        }
    }

    /// One line for each schedule, for a terminal.
    pub fn lines(&self) -> Vec<String> {
        self.failures.iter().map(summary).collect()
    }
}

/// One line about a failure. It leaves out the output, since a notice may reach another agent as a
/// prompt.
pub fn summary(failure: &Failure) -> String {
    let mut line = format!(
        "schedule `{}` {}",
        shorten(&failure.name, NAME_SHOWN),
        failure.status.as_str()
    );
    if failure.paused {
        line += " and is paused";
    }
    if failure.count > 1 {
        line += &format!(" ({} runs went wrong)", failure.count);
    }
    let id = text::one_line(&failure.schedule);
    format!("{line}. Call glm_schedule_task with action=runs, task_id={id}")
}

fn describe(failure: &Failure) -> Value {
    let mut described = json!({
        "task_id": failure.schedule,
        "name": shorten(&failure.name, NAME_SHOWN),
        "status": failure.status.as_str(),
        "paused": failure.paused,
        "failed_runs": failure.count,
        "finished_at": base::format_time(failure.finished_at),
        "output": shorten(&failure.output, OUTPUT_SHOWN),
        "ack": "glm_schedule_task action=runs",
    });
    if let Some(cause) = &failure.notice_error {
        described["warning"] = shorten(cause, OUTPUT_SHOWN).into();
    }
    described
}

fn shorten(text: &str, bytes: usize) -> String {
    text::head(&text::one_line(text), bytes)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::schedules::{RunOutcome, claim_if_due, finish};
    use crate::tables::schedule_runs::Claim;
    use crate::tables::schedules::{self, Schedule};
    use base::config::Home;

    const PROJECT: &str = "/shop";

    fn store_with_schedule(time_zone: &str) -> (TempDir, Db) {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::new(&Home::within(folder.path(), folder.path().into()));
        let schedule = Schedule {
            id: "id".into(),
            name: "nightly".into(),
            cron: Some("* * * * *".into()),
            once_at: None,
            time_zone: Some(time_zone.into()),
            command: "make".into(),
            agent: "lead".into(),
            created_at: 0,
            next_run: Some(0),
        };
        schedules::add(&db, PROJECT, &schedule).unwrap();
        (folder, db)
    }

    fn claim_next(db: &Db) -> Option<Claim> {
        let schedule = schedules::find(db, PROJECT, "id").unwrap().unwrap();
        claim_if_due(db, PROJECT, &schedule, schedule.next_run.unwrap()).unwrap()
    }

    fn run(db: &Db, succeeded: bool) {
        let output = "output".to_owned();
        let outcome = RunOutcome { succeeded, output };
        finish(db, claim_next(db).unwrap(), &outcome).unwrap();
    }

    fn lines(db: &Db, agent: &str) -> Vec<String> {
        FailedSchedules::of(db, PROJECT, agent).unwrap().lines()
    }

    fn send_all_notices(db: &Db) -> usize {
        let mut sent = 0;
        while let Some(failure) = schedule_failures::next_notice(db, PROJECT).unwrap() {
            schedule_failures::note_sent(db, failure.run, None).unwrap();
            sent += 1;
        }
        sent
    }

    #[test]
    fn failures_add_up_outlast_their_runs_and_each_get_a_notice() {
        let (_folder, db) = store_with_schedule("UTC");
        run(&db, false);
        run(&db, false);
        for _ in 0..101 {
            run(&db, true);
        }
        assert_eq!(send_all_notices(&db), 2);
        let heard = lines(&db, "lead");
        assert_eq!(heard.len(), 1);
        assert!(heard[0].contains("failed (2 runs went wrong)"), "{heard:?}");
        assert!(lines(&db, "other").is_empty());
    }

    #[test]
    fn only_the_owner_acknowledges_and_the_first_notice_still_goes_out() {
        let (_folder, db) = store_with_schedule("UTC");
        run(&db, false);
        schedule_failures::acknowledge(&db, PROJECT, "id", "other", i64::MAX).unwrap();
        schedule_failures::acknowledge(&db, PROJECT, "id", "lead", 0).unwrap();
        assert_eq!(lines(&db, "lead").len(), 1);
        schedule_failures::acknowledge(&db, PROJECT, "id", "lead", i64::MAX).unwrap();
        assert!(lines(&db, "lead").is_empty());
        assert_eq!(send_all_notices(&db), 1);
    }

    #[test]
    fn a_skipped_run_is_no_failure_and_an_abandoned_one_is() {
        let (_folder, db) = store_with_schedule("UTC");
        let claim = claim_next(&db);
        assert!(claim_next(&db).is_none());
        assert!(lines(&db, "lead").is_empty());
        drop(claim);
        assert!(lines(&db, "lead")[0].contains("`nightly` interrupted."));
        assert_eq!(send_all_notices(&db), 1);
    }

    #[test]
    fn a_schedule_that_pauses_itself_says_so_until_it_is_removed() {
        let (_folder, db) = store_with_schedule("Mars/Olympus");
        assert!(claim_next(&db).is_none());
        assert!(lines(&db, "lead")[0].contains("failed and is paused"));
        schedules::remove(&db, PROJECT, "id").unwrap();
        assert!(lines(&db, "lead").is_empty());
        assert_eq!(send_all_notices(&db), 1);
    }
}
