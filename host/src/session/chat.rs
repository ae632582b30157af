//! The `model` import: budgets, the request, and accounting.

use super::Session;
use crate::error::Result;
use crate::jobs::Job;
use crate::jobs::usage::{self, Charge};
use crate::model::{Message, Request, Tool, Usage, catalog};
use crate::roles::{Answer, Import};
use crate::session::journal::Next;

/// A role hears of a spent budget this often, so that it can hand back what it has. Then its run ends.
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
        let entry = match self.advance(&Import::Chat {
            messages: messages.clone(),
            tools: tools.clone(),
        })? {
            Next::Replay(answer) => return Ok(answer),
            Next::Execute(entry) => entry,
        };
        let (app, settings) = (&self.app, &self.settings);
        let some = Usage {
            prompt_tokens: 1,
            cached_tokens: 0,
            completion_tokens: 1,
        };
        let free = catalog::cost(settings, model, some) == Some(0.0);
        // Read anew, so that a raised budget helps a job that is already running.
        let budget = app.settings().unwrap_or_else(|_| settings.clone());
        if let Err(refusal) = usage::check_budget(app, &budget, &Job::find(app, self.id)?, free) {
            let answer = Err(refusal.clone());
            app.db
                .write(|transaction| entry.write(transaction, role, &answer, false))?;
            let mut notes = self.notes();
            notes.budget_refusals += 1;
            return if notes.budget_refusals > MOST_BUDGET_REFUSALS {
                Err(refusal)
            } else {
                Ok(answer)
            };
        }

        let patient = self.workspace.is_some();
        let request = Request {
            model: model.into(),
            messages,
            tools,
            max_tokens,
            effort: self.spec.effort,
            patient,
        };
        let exchange = app
            .model
            .chat(settings, request, &|line| self.report(&line))
            .await;
        // An endpoint may answer under a dated or prefixed form of the name that was asked for.
        let usd = [&exchange.model, model]
            .into_iter()
            .find_map(|name| catalog::cost(settings, name, exchange.usage));
        let usd = match exchange.reply {
            _ if free || exchange.usage != Usage::default() => usd,
            // The endpoint did not say what it has charged.
            Ok(_) => None,
            Err(_) => Some(0.0),
        };
        let charge = Charge {
            model: exchange.model,
            usage: exchange.usage,
            usd,
        };
        let answer = match exchange.reply {
            Ok(reply) => {
                if reply.cut_off && !reply.message.content.trim().is_empty() {
                    self.notes().cut_off.push(reply.message.content.clone());
                }
                Ok(serde_json::to_value(reply)?)
            }
            Err(error) => Err(error),
        };
        app.db.write(|transaction| {
            entry.write(transaction, role, &answer, answer.is_ok())?;
            usage::record(transaction, self.id, &app.project_key(), role, &charge)
        })?;
        Ok(answer)
    }
}
