//! What one model at one server takes in a request. It starts from the dialect, and follows what
//! the server says in refusing a field, since a gateway's address does not tell what is behind it.

use serde_json::Value;

use crate::fault::{Fault, Fix, Retry};
use crate::route::Route;
use base::config::Dialect;
use base::error::Code;
use base::text::has_word;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Habits {
    pub limit_field: &'static str,
    /// Whether it gets a limit that the caller did not ask for.
    pub takes_usual_limit: bool,
    pub takes_stream_options: bool,
    pub takes_effort: bool,
    /// It has tools only at the effort `none`.
    pub tools_bar_thinking: bool,
    pub reasoning: Reasoning,
}

/// How the reasoning of earlier turns goes back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reasoning {
    AsItCame,
    /// As `reasoning_content`, even where it is empty.
    OnEveryTurn,
    Never,
}

impl Habits {
    pub fn of(route: Route) -> Self {
        use Dialect::*;
        let dialect = route.endpoint.dialect;
        Self {
            limit_field: match dialect {
                OpenAi | Groq | Cerebras => "max_completion_tokens",
                _ => "max_tokens",
            },
            takes_usual_limit: true,
            takes_stream_options: !matches!(dialect, Zai | Mistral),
            takes_effort: true,
            tools_bar_thinking: dialect == OpenAi && gpt_version(route.name) >= Some((5, 6)),
            reasoning: match dialect {
                OpenAi | Gemini | Groq | Cerebras => Reasoning::Never,
                DeepSeek => Reasoning::OnEveryTurn,
                Zai | Compatible if route.name.to_lowercase().starts_with("deepseek-") => {
                    Reasoning::OnEveryTurn
                }
                _ => Reasoning::AsItCame,
            },
        }
    }

    /// The habits with which the request that was `sent` may pass, if `fault` tells of any.
    pub fn amended(self, fault: &Fault, sent: &Value) -> Option<Self> {
        let said = fault.said.to_lowercase();
        let names = |field: &str| has_word(&said, field);
        let refuses = |field: &str| !sent[field].is_null() && names(field);
        let mut new = self;
        match fault.code {
            // A model may be served with far less context than it was made for.
            Code::ContextTooLong if names("completion") || refuses(self.limit_field) => {
                new.takes_usual_limit = false;
            }
            Code::InvalidArgument => {
                if names("reasoning_effort") && names("tools") && sent["reasoning_effort"] != "none"
                {
                    new.tools_bar_thinking = true;
                } else if refuses("reasoning_effort") || said.contains("not support thinking") {
                    new.takes_effort = false;
                } else if refuses("max_tokens") && said.contains("use 'max_completion_tokens'") {
                    new.limit_field = "max_completion_tokens";
                } else if refuses(self.limit_field) {
                    new.takes_usual_limit = false;
                } else if refuses("stream_options") {
                    new.takes_stream_options = false;
                } else if names("reasoning_content") || names("reasoning") {
                    new.reasoning = wanted_reasoning(&said);
                }
            }
            _ => {}
        }
        (new != self).then_some(new)
    }

    /// The real cause of a `fault` that no amendment has cured. A model that has tools only without
    /// thinking, and cannot stop thinking, gets advice from its server that cannot be followed.
    pub fn dead_end(self, fault: &Fault, route: Route) -> Option<Fault> {
        let said = fault.said.to_lowercase();
        let is_about_both = has_word(&said, "reasoning_effort") && has_word(&said, "tools");
        if fault.code != Code::InvalidArgument || !self.tools_bar_thinking || !is_about_both {
            return None;
        }
        let cause = format!(
            "{} takes no tools on Chat Completions, only on the Responses API, which glm-crew \
             does not use",
            route.name
        );
        let fix = Fix::Plain("Choose another `model`. This one can only serve the text tools");
        Some(Fault::new(Code::UnsupportedModel, Retry::Never, cause, fix))
    }
}

fn wanted_reasoning(said: &str) -> Reasoning {
    let is_unknown = [
        "unsupported",
        "not supported",
        "not permitted",
        "not allowed",
    ];
    let is_missed = ["passed back", "missing", "required"];
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if says(&is_missed) && !says(&is_unknown) {
        Reasoning::OnEveryTurn
    } else {
        Reasoning::Never
    }
}

/// As in `gpt-5.6-mini` or `gpt-6`.
fn gpt_version(name: &str) -> Option<(u8, u8)> {
    let name = name.to_lowercase();
    let version = name.strip_prefix("gpt-")?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::refusal;

    const PLAIN: Habits = Habits {
        limit_field: "max_tokens",
        takes_usual_limit: true,
        takes_stream_options: true,
        takes_effort: true,
        tools_bar_thinking: false,
        reasoning: Reasoning::AsItCame,
    };

    fn after(said: &str) -> Option<Habits> {
        let sent = json!({"max_tokens": 9, "reasoning_effort": "high", "stream_options": {}});
        PLAIN.amended(&refusal::read(400, &json!(said), None), &sent)
    }

    #[test]
    fn a_refusal_changes_only_what_it_names() {
        let barred = after("Function tools with reasoning_effort are not supported").unwrap();
        assert!(barred.tools_bar_thinking && barred.takes_effort);
        assert!(
            !after("\"llama3\" does not support thinking")
                .unwrap()
                .takes_effort
        );
        assert!(
            !after("stream_options: extra inputs")
                .unwrap()
                .takes_stream_options
        );
        let overflow = "The maximum context length is 8, and you asked for 9 in the completion";
        assert!(!after(overflow).unwrap().takes_usual_limit);
        assert_eq!(after("The messages parameter is illegal"), None);
        assert_eq!(after("The prompt is too long"), None);
    }
}
