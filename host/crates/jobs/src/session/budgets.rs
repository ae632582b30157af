//! Whether a job may make another request: by its own budget, and by its plan's.

use super::state::Session;
use crate::usage::Spending;
use base::config::Budget;
use base::error::{Cause, Code, Error, Result};
use model::catalog;

pub(super) struct Allowance {
    /// Why there may be no request.
    pub refusal: Option<Error>,
    pub usd_left: f64,
    /// Whether a free model may fall back to one that costs money.
    pub has_money: bool,
}

impl Session {
    /// `own` is what the job has spent, and `open` how many requests of this worker are not paid for yet.
    pub(super) fn allowance(&self, model: &str, mut own: Spending, open: u32) -> Result<Allowance> {
        let jobs = &self.services.jobs;
        // The budgets are read anew, so that raising one helps a job that is already running. A text
        // job's first request comes right after its settings were read.
        let current = match self.watcher.is_some() && own.calls + open == 0 {
            true => Ok(self.settings.clone()),
            false => self.services.live_settings.current(),
        };
        let current = current.as_ref().unwrap_or(&self.settings);
        let mut purses: Vec<(Spending, Budget, Option<Cause>)> = Vec::new();
        match self.plan {
            Some(plan) => {
                let mut spending = jobs.load(plan)?.spending;
                spending.calls += open;
                let budget = current.budget_for_plan(jobs.step_count(plan)?);
                purses.push((spending, budget, Some(Cause::PlanBudget)));
            }
            None => own.calls += open,
        }
        if self.plan != Some(self.id) {
            let attempts = match self.id.attempt_number() {
                Some(_) => jobs.attempt_count(self.id.owner())?,
                None => 1,
            };
            purses.push((own, current.budget_for(attempts), None));
        }

        let is_free = catalog::is_free(&self.settings, model);
        let mut allowance = Allowance {
            refusal: None,
            usd_left: f64::INFINITY,
            has_money: true,
        };
        for (spending, budget, cause) in purses {
            let mut allowed = spending.check(&budget, is_free, || jobs.today());
            if self.track > 0 {
                allowed = allowed.and_then(|()| spending.check_for_exam(&budget, || jobs.today()));
            }
            if let Some(replay) = self.spec.replay() {
                allowed =
                    allowed.and(spending.check_allowance(jobs.trial_allowance(replay.trial)?));
            }
            if let Err(mut refusal) = allowed {
                if refusal.code == Code::BudgetExceeded {
                    refusal.cause = refusal.cause.or(cause);
                }
                allowance.refusal.get_or_insert(refusal);
            }
            allowance.usd_left = allowance
                .usd_left
                .min(budget.job_usd.0 - spending.priced_usd);
            if is_free && !self.settings.model.fallback.is_empty() {
                allowance.has_money &= spending.check(&budget, false, || jobs.today()).is_ok();
            }
        }
        Ok(allowance)
    }
}
