//! What a session has to tell the user when it is over.

use base::text;
use roles::{Answer, Reply};

const MOST_WARNINGS: usize = 20;
const LONGEST_LINE: usize = 400;

#[derive(Default)]
pub(super) struct Notes {
    warnings: Vec<String>,
    /// The content of replies that hit the output limit.
    cut_off: Vec<String>,
}

impl Notes {
    pub fn warn(&mut self, warning: &str) {
        let warning = short_line(warning);
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Takes the warnings that came with a model's reply.
    pub fn note_reply(&mut self, answer: &Answer) {
        if let Ok(Reply::Chat(reply)) = answer {
            for warning in &reply.warnings {
                self.warn(warning);
            }
        }
    }

    pub fn note_cut_off(&mut self, reply: &str) {
        if !reply.trim().is_empty() {
            self.cut_off.push(reply.trim().to_owned());
        }
    }

    /// What the roles warned of, and the host's own warning if `answer` holds a reply that was cut
    /// off.
    pub fn warnings(&self, answer: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.cut_off.iter().any(|reply| answer.contains(reply)) {
            warnings.push("cut off at max_tokens: the answer is incomplete".to_owned());
        }
        warnings.extend_from_slice(&self.warnings);
        warnings
    }
}

pub(super) fn short_line(text: &str) -> String {
    text::head(&text::one_line(text), LONGEST_LINE)
}
