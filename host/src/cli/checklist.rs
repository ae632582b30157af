//! What `doctor` has found, and how it is shown.

use std::fmt::{self, Display};

use console::style;
use serde::Serialize;

use super::terminal::inert;

#[derive(Default, Serialize)]
pub(super) struct Report(Vec<Check>);

#[derive(Serialize)]
struct Check {
    name: &'static str,
    state: State,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    Warn,
    Fail,
}

impl Report {
    pub fn ok(&mut self, name: &'static str, detail: impl ToString) {
        self.add(name, State::Ok, detail.to_string());
    }

    pub fn warn(&mut self, name: &'static str, detail: impl ToString) {
        self.add(name, State::Warn, detail.to_string());
    }

    pub fn fail(&mut self, name: &'static str, detail: impl ToString) {
        self.add(name, State::Fail, detail.to_string());
    }

    pub fn is_healthy(&self) -> bool {
        self.0.iter().all(|check| check.state != State::Fail)
    }

    pub fn has_failed(&self, name: &str) -> bool {
        let mut checks = self.0.iter();
        checks.any(|check| check.name == name && check.state == State::Fail)
    }

    fn add(&mut self, name: &'static str, state: State, detail: String) {
        self.0.push(Check {
            name,
            state,
            detail,
        });
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for check in &self.0 {
            let mark = match check.state {
                State::Ok => style("ok  ").green(),
                State::Warn => style("warn").yellow(),
                State::Fail => style("FAIL").red().bold(),
            };
            writeln!(
                formatter,
                "{mark}  {:<9} {}",
                check.name,
                inert(&check.detail)
            )?;
        }
        Ok(())
    }
}
