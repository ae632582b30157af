//! The `model` import: budgets, the request, and accounting.

use std::sync::atomic::Ordering;

use super::journal::Next;
use super::state::Session;
use crate::error::Result;
use crate::jobs::usage::Charge;
use crate::model::{Exchange, Message, Request, Tool, Usage, catalog};
use crate::roles::{Answer, Import, ModelCall, Reply};

/// A role hears of a spent budget this often, so that it can hand back what it has. Then its run
/// ends.
const MOST_BUDGET_REFUSALS: u32 = 3;

impl Session {
    pub async fn chat(
        &self,
        role: &str,
        model: &str,
        messages: Vec<Message>,
        tools: Vec<Tool>,
        max_tokens: Option<u32>,
    ) -> Result<Answer> {
        let import = Import::Model(ModelCall::Chat {
            messages: messages.clone(),
            tools: tools.clone(),
        });
        let step = match self.journal.lock().advance(role, &import)? {
            Next::Replay(answer) => return Ok(answer),
            Next::Execute(step) => step,
        };
        let jobs = &self.services.jobs;
        let spending = jobs.load(self.id)?.spending;
        // The budget is read anew, so that raising it helps a job that is already running.
        let budget = match self.services.live_settings.current() {
            Ok(current) => current.budget,
            Err(_) => self.settings.budget,
        };
        let mut allowed = spending.check(budget, self.is_free(model), || jobs.today_usd());
        if self.track > 0 {
            allowed = allowed.and_then(|()| spending.check_for_exam(budget, || jobs.today_usd()));
        }
        if let Err(refusal) = allowed {
            let answer = Err(refusal.clone());
            let row = self.journal.lock().complete(step, &answer, false)?;
            jobs.add_step(self.id, &row)?;
            if self.budget_refusals.fetch_add(1, Ordering::Relaxed) >= MOST_BUDGET_REFUSALS {
                return Err(refusal);
            }
            return Ok(answer);
        }

        let request = Request {
            model: model.into(),
            messages,
            tools,
            max_tokens,
            effort: self.spec.effort,
            patient: self.watcher.is_none(),
        };
        let exchange = self
            .services
            .model
            .chat(&self.settings, request, &|line| self.report(&line))
            .await;
        let charge = self.charge(model, &exchange);
        if let Ok(reply) = &exchange.reply
            && reply.cut_off
        {
            self.notes.lock().note_cut_off(&reply.message.content);
        }
        let answer = exchange.reply.map(Reply::Chat);
        let row = self
            .journal
            .lock()
            .complete(step, &answer, answer.is_ok())?;
        jobs.add_paid_step(self.id, &row, &charge)?;
        Ok(answer)
    }

    fn is_free(&self, model: &str) -> bool {
        let some_tokens = Usage {
            prompt_tokens: 1,
            cached_tokens: 0,
            completion_tokens: 1,
        };
        catalog::cost(&self.settings, model, some_tokens) == Some(0.0)
    }

    fn charge(&self, asked_for: &str, exchange: &Exchange) -> Charge {
        let usage = exchange.usage;
        let usd = if usage != Usage::default() || self.is_free(asked_for) {
            // An endpoint may answer under a dated or prefixed form of the name that was asked for.
            catalog::cost(&self.settings, &exchange.model, usage)
                .or_else(|| catalog::cost(&self.settings, asked_for, usage))
        } else if exchange.reply.is_ok() {
            // The endpoint did not say what it has charged.
            None
        } else {
            Some(0.0)
        };
        Charge {
            is_for_exam: self.track > 0,
            model: exchange.model.clone(),
            usage,
            usd,
        }
    }
}
