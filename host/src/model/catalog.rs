//! What is known of each model. `[models.NAME]` in the user's file overrides and extends it.

use super::Usage;
use crate::config::{Amount, ModelFacts, Settings};

pub const FREE_MODEL: &str = "glm-4.7-flash";

/// Enough for thinking plus several whole files; asking for more only shrinks the room for input.
const REPLY_TOKENS: u32 = 32_768;
const ASSUMED_CONTEXT: u32 = 128_000;
/// Code and Korean both come to about three bytes a token.
const BYTES_PER_TOKEN: usize = 3;

/// Name, context, longest reply, USD per million input, cached and output tokens, and how thinking is steered.
type Row = (&'static str, u32, u32, Option<[f64; 3]>, Thinking);

const MODELS: &[Row] = &[
    (
        "glm-5.4",
        1_000_000,
        131_072,
        Some([1.40, 0.26, 4.40]),
        Thinking::Always,
    ),
    (
        "glm-5.3",
        1_000_000,
        131_072,
        Some([1.40, 0.26, 4.40]),
        Thinking::Always,
    ),
    (
        "glm-5.3-flash",
        1_000_000,
        131_072,
        Some([0.15, 0.03, 0.50]),
        Thinking::Always,
    ),
    (
        "glm-5.2",
        1_000_000,
        131_072,
        Some([1.40, 0.26, 4.40]),
        Thinking::Graded,
    ),
    (
        "glm-5",
        200_000,
        131_072,
        Some([1.00, 0.20, 3.20]),
        Thinking::OnOrOff,
    ),
    (
        "glm-4.7-flash",
        200_000,
        131_072,
        Some([0.0, 0.0, 0.0]),
        Thinking::OnOrOff,
    ),
    ("glm-4-plus", 128_000, 4_095, None, Thinking::Never),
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
    MODELS.iter().map(|row| row.0)
}

fn row(model: &str) -> Option<&'static Row> {
    MODELS.iter().find(|row| row.0.eq_ignore_ascii_case(model))
}

/// `None` for a model that is not listed, to which no thinking field is sent unasked.
pub(super) fn thinking(model: &str) -> Option<Thinking> {
    row(model).map(|row| row.4)
}

fn facts(settings: &Settings, model: &str) -> ModelFacts {
    let own = settings
        .models
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(model));
    let own = own.map(|(_, facts)| *facts).unwrap_or_default();
    let Some(&(_, context, max_output, prices, _)) = row(model) else {
        return own;
    };
    let [input, cached, output] =
        prices.map_or([None; 3], |prices| prices.map(|usd| Some(Amount(usd))));
    ModelFacts {
        input_usd: own.input_usd.or(input),
        cached_usd: own.cached_usd.or(cached),
        output_usd: own.output_usd.or(output),
        context: own.context.or(Some(context)),
        max_output: own.max_output.or(Some(max_output)),
    }
}

/// `None` when the model's price is unknown.
pub fn cost(settings: &Settings, model: &str, usage: Usage) -> Option<f64> {
    let facts = facts(settings, model);
    let (input, output) = (facts.input_usd?, facts.output_usd?);
    let cached = usage.cached_tokens.min(usage.prompt_tokens);
    let charges = [
        (usage.prompt_tokens - cached, input),
        (cached, facts.cached_usd.unwrap_or(input)),
        (usage.completion_tokens, output),
    ];
    Some(
        charges
            .iter()
            .map(|(tokens, price)| f64::from(*tokens) * price.0)
            .sum::<f64>()
            / 1e6,
    )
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
    context
        - max_tokens(settings, model, None)
            .unwrap_or(REPLY_TOKENS)
            .min(context / 2)
}

pub fn input_bytes(settings: &Settings, model: &str) -> usize {
    input_tokens(settings, model) as usize * BYTES_PER_TOKEN
}
