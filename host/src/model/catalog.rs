//! What is known of each model. `[models.NAME]` in the user's file overrides and extends it.

use super::message::Usage;
use crate::config::{Amount, ModelFacts, Settings};

pub const FREE_MODEL: &str = "glm-4.7-flash";

/// Enough for thinking plus several whole files; asking for more only shrinks the room for input.
const REPLY_TOKENS: u32 = 32_768;
const ASSUMED_CONTEXT: u32 = 128_000;
/// Code and Korean both come to about three bytes a token.
const BYTES_PER_TOKEN: usize = 3;

struct Model {
    name: &'static str,
    context: u32,
    max_output: u32,
    /// USD per million input, cached and output tokens.
    prices: Option<[f64; 3]>,
    thinking: Thinking,
}

const MODELS: &[Model] = &[
    Model {
        name: "glm-5.4",
        context: 1_000_000,
        max_output: 131_072,
        prices: Some([1.40, 0.26, 4.40]),
        thinking: Thinking::Always,
    },
    Model {
        name: "glm-5.3",
        context: 1_000_000,
        max_output: 131_072,
        prices: Some([1.40, 0.26, 4.40]),
        thinking: Thinking::Always,
    },
    Model {
        name: "glm-5.3-flash",
        context: 1_000_000,
        max_output: 131_072,
        prices: Some([0.15, 0.03, 0.50]),
        thinking: Thinking::Always,
    },
    Model {
        name: "glm-5.2",
        context: 1_000_000,
        max_output: 131_072,
        prices: Some([1.40, 0.26, 4.40]),
        thinking: Thinking::Graded,
    },
    Model {
        name: "glm-5",
        context: 200_000,
        max_output: 131_072,
        prices: Some([1.00, 0.20, 3.20]),
        thinking: Thinking::OnOrOff,
    },
    Model {
        name: "glm-4.7-flash",
        context: 200_000,
        max_output: 131_072,
        prices: Some([0.0, 0.0, 0.0]),
        thinking: Thinking::OnOrOff,
    },
    Model {
        name: "glm-4-plus",
        context: 128_000,
        max_output: 4_095,
        prices: None,
        thinking: Thinking::Never,
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Thinking {
    Never,
    OnOrOff,
    /// Can be turned off, and takes an effort.
    Graded,
    /// Takes only the efforts low, high and max.
    Always,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    MODELS.iter().map(|model| model.name)
}

fn find(name: &str) -> Option<&'static Model> {
    MODELS
        .iter()
        .find(|model| model.name.eq_ignore_ascii_case(name))
}

/// `None` for a model that is not listed, to which no thinking field is sent unasked.
pub(super) fn thinking(model: &str) -> Option<Thinking> {
    Some(find(model)?.thinking)
}

fn facts(settings: &Settings, model: &str) -> ModelFacts {
    let own = settings
        .models
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(model));
    let mut facts = own.map(|(_, facts)| *facts).unwrap_or_default();
    let Some(known) = find(model) else {
        return facts;
    };
    facts.context.get_or_insert(known.context);
    facts.max_output.get_or_insert(known.max_output);
    if let Some([input, cached, output]) = known.prices {
        facts.input_usd.get_or_insert(Amount(input));
        facts.cached_usd.get_or_insert(Amount(cached));
        facts.output_usd.get_or_insert(Amount(output));
    }
    facts
}

/// `None` when the model's price is unknown.
pub fn cost(settings: &Settings, model: &str, usage: Usage) -> Option<f64> {
    let facts = facts(settings, model);
    let input_price = facts.input_usd?;
    let output_price = facts.output_usd?;
    let cached_price = facts.cached_usd.unwrap_or(input_price);
    let cached = usage.cached_tokens.min(usage.prompt_tokens);
    let microdollars = f64::from(usage.prompt_tokens - cached) * input_price.0
        + f64::from(cached) * cached_price.0
        + f64::from(usage.completion_tokens) * output_price.0;
    Some(microdollars / 1e6)
}

/// The `max_tokens` to send, or `None` to leave it to an endpoint whose model is not known.
pub(super) fn max_tokens(settings: &Settings, model: &str, asked: Option<u32>) -> Option<u32> {
    match facts(settings, model).max_output {
        Some(most) => Some(asked.unwrap_or(REPLY_TOKENS).min(most)),
        None => asked,
    }
}

/// How many tokens of input leave room for a reply.
pub fn input_tokens(settings: &Settings, model: &str) -> u32 {
    let context = facts(settings, model).context.unwrap_or(ASSUMED_CONTEXT);
    let reply = max_tokens(settings, model, None).unwrap_or(REPLY_TOKENS);
    context - reply.min(context / 2)
}

pub fn input_bytes(settings: &Settings, model: &str) -> usize {
    input_tokens(settings, model) as usize * BYTES_PER_TOKEN
}
