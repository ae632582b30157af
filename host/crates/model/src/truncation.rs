//! Notices that a server has dropped part of a prompt without a word, as Ollama does.

use crate::message::{Message, Usage};
use crate::route::Route;
use base::config::Dialect;

/// A smaller count is no context's size. Gateways give such counts as placeholders.
const SMALLEST_CONTEXT: u32 = 1024;
/// No tokenizer makes one token of a longer run of letters.
const LONGEST_TOKEN: usize = 16;

pub(super) fn warning(route: Route, messages: &[Message], usage: Usage) -> Option<String> {
    let read = usage.prompt_tokens;
    let is_ollama = route.endpoint.dialect == Dialect::Ollama;
    if read == 0 || (read < SMALLEST_CONTEXT && !is_ollama) {
        return None;
    }
    let mut least = 0;
    for message in messages {
        least += fewest_tokens(&message.content);
        for call in &message.tool_calls {
            least += fewest_tokens(&call.arguments);
        }
    }
    if read as usize >= least {
        return None;
    }
    // The text has no counts in it, so that a long job says it once.
    let model = route.full_name();
    Some(format!(
        "the server of {model} cut the prompt short, so the model saw only part of it. Raise the \
         server's context (Ollama: OLLAMA_CONTEXT_LENGTH), or set `context` under \
         [models.{model:?}]"
    ))
}

/// Nearly every word needs a token, whatever the model. Punctuation is not counted at all.
fn fewest_tokens(text: &str) -> usize {
    let words = text.split(|character: char| !character.is_alphanumeric());
    let tokens: usize = words.map(|word| word.len().div_ceil(LONGEST_TOKEN)).sum();
    tokens * 9 / 10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_rules_count_for_nothing_and_a_long_word_for_several() {
        assert_eq!(fewest_tokens(&"        ------\n".repeat(1000)), 0);
        assert_eq!(fewest_tokens(&"def add(a, b):\n".repeat(100)), 360);
        assert_eq!(fewest_tokens(&"x".repeat(1600)), 90);
    }
}
