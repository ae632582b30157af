//! Fills `{name}` and `{env:NAME}` in the user's commands and messages.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use base::config::Secret;
use base::error::{Code, Result};

static PLACEHOLDER: LazyLock<Regex> = base::text::pattern!(r"\{(env:)?([A-Za-z_][A-Za-z0-9_]*)\}");

#[derive(Clone, Default)]
pub struct Placeholders {
    values: Vec<(&'static str, String)>,
    /// What `{env:…}` has brought in, which must stay out of logs and reports.
    secrets: Vec<Secret>,
}

impl Placeholders {
    pub fn set(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.values.push((name, value.to_string()));
        self
    }

    /// One pass, so that text which fills a placeholder is never expanded itself. Other braces stay as they are.
    pub fn fill(&mut self, template: &str) -> Result<String> {
        let mut missing = None;
        let filled = PLACEHOLDER.replace_all(template, |found: &Captures| {
            match (found.get(1), &found[2]) {
                (Some(_), name) => {
                    let value = std::env::var(name)
                        .inspect_err(|_| missing = Some(name.to_owned()))
                        .unwrap_or_default();
                    self.secrets.push(Secret(value.clone()));
                    value
                }
                (None, name) => self
                    .values
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map_or(&found[0], |(_, value)| value)
                    .to_owned(),
            }
        });
        match missing {
            Some(name) => Err(Code::InvalidConfig.error(format!(
                "a command uses {{env:{name}}}, but {name} is not set"
            ))),
            None => Ok(filled.into_owned()),
        }
    }

    pub fn fill_all(&mut self, templates: &[String]) -> Result<Vec<String>> {
        templates
            .iter()
            .map(|template| self.fill(template))
            .collect()
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets
            .iter()
            .fold(text.to_owned(), |text, secret| secret.redact(&text))
    }
}
