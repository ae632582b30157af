//! A step as a caller or a lead orders it, and what makes a list of them a plan.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use base::error::{Code, Error, Result};
use base::text;
use evidence::grading::Intent;

pub const MOST_STEPS: usize = 100;
pub(super) const LONGEST_ID: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Order {
    #[serde(deserialize_with = "word")]
    pub id: String,
    pub task: String,
    #[serde(default, deserialize_with = "words")]
    pub after: Vec<String>,
    pub role: Option<String>,
    pub intent: Option<Intent>,
    #[serde(default, deserialize_with = "words")]
    pub files: Vec<String>,
}

/// Callers also number their steps.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    as_word(Value::deserialize(deserializer)?)
}

/// One word stands for a list of it.
fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.into_iter().map(as_word).collect(),
        one => Ok(vec![as_word(one)?]),
    }
}

fn as_word<E: serde::de::Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(E::custom("a step's `id`, `after` and `files` take strings")),
    }
}

/// The same steps, with each name in `after` spelled as that step's id is.
pub fn checked(mut orders: Vec<Order>) -> Result<Vec<Order>> {
    if orders.is_empty() {
        return Err(refusal(
            "the plan has no step. Give it one, or leave `steps` out",
        ));
    }
    if orders.len() > MOST_STEPS {
        let count = orders.len();
        return Err(refusal(format!(
            "the plan has {count} steps, and the limit is {MOST_STEPS}. Make several plans"
        )));
    }
    let mut positions = HashMap::new();
    for (position, order) in orders.iter_mut().enumerate() {
        order.id = order.id.trim().to_owned();
        require_whole(order, position)?;
        if positions
            .insert(order.id.to_lowercase(), position)
            .is_some()
        {
            let id = &order.id;
            return Err(refusal(format!("two steps have the id `{id}`. Rename one")));
        }
    }
    let ids: Vec<String> = orders.iter().map(|order| order.id.clone()).collect();
    let mut needs = Vec::new();
    for order in &mut orders {
        let mut needed = Vec::new();
        for name in order
            .after
            .iter()
            .map(|it| it.trim())
            .filter(|it| !it.is_empty())
        {
            let Some(position) = positions.get(&name.to_lowercase()) else {
                let choices = text::suggest(name, ids.iter().map(String::as_str));
                return Err(refusal(format!(
                    "step `{}` comes after `{}`, and no step has that id. {}",
                    order.id,
                    text::head(name, LONGEST_ID),
                    text::head(&choices, 500)
                )));
            };
            if !needed.contains(position) {
                needed.push(*position);
            }
        }
        order.after = needed.iter().map(|it| ids[*it].clone()).collect();
        needs.push(needed);
    }
    let Some(circle) = circle(&needs) else {
        return Ok(orders);
    };
    let names: Vec<String> = circle.iter().map(|it| format!("`{}`", ids[*it])).collect();
    Err(refusal(format!(
        "the steps wait for each other in a circle: {}. Take one `after` out",
        names.join(" after ")
    )))
}

fn require_whole(order: &Order, position: usize) -> Result<()> {
    let (id, number) = (&order.id, position + 1);
    if id.is_empty() {
        return Err(refusal(format!(
            "step {number} has no `id`. Give it a short name"
        )));
    }
    if id.chars().count() > LONGEST_ID || id.contains(char::is_control) {
        return Err(refusal(format!(
            "the `id` of step {number} is not one line of at most {LONGEST_ID} letters. Shorten it"
        )));
    }
    if order.task.trim().is_empty() {
        return Err(refusal(format!(
            "step `{id}` is empty. Say in its `task` what to do"
        )));
    }
    Ok(())
}

/// Steps that each need the next, with the first at the end again.
fn circle(needs: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut can_start = vec![false; needs.len()];
    for _ in needs {
        for (step, needed) in needs.iter().enumerate() {
            can_start[step] = needed.iter().all(|it| can_start[*it]);
        }
    }
    // A step that can never start needs another such, so this walk has to come back on itself.
    let mut walk = vec![can_start.iter().position(|it| !it)?];
    loop {
        let next = *needs[*walk.last()?].iter().find(|it| !can_start[**it])?;
        let seen = walk.iter().position(|it| *it == next);
        walk.push(next);
        if let Some(start) = seen {
            return Some(walk.split_off(start));
        }
    }
}

pub(super) fn refusal(why: impl Into<String>) -> Error {
    Code::InvalidArgument.error(why)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// Each word is an id, and then the steps that it follows: `c:a,b`.
    fn orders(words: &str) -> Vec<Order> {
        let order = |word: &str| {
            let (id, after) = word.split_once(':').unwrap_or((word, ""));
            Order {
                id: id.into(),
                task: "Do it".into(),
                after: after.split(',').map(String::from).collect(),
                ..Order::default()
            }
        };
        words.split_whitespace().map(order).collect()
    }

    #[test]
    fn what_is_no_plan_is_refused_by_name() {
        let too_many: String = (0..=MOST_STEPS).map(|it| format!("s{it} ")).collect();
        for (words, expected) in [
            ("", "has no step"),
            ("a A", "two steps have the id `A`"),
            (
                "tax b:taxx",
                "step `b` comes after `taxx`, and no step has that id",
            ),
            ("a:a", "`a` after `a`."),
            (
                "x:a a:b b:c c:a",
                "circle: `a` after `b` after `c` after `a`.",
            ),
            ("a :a", "step 2 has no `id`"),
            (&too_many, "101 steps"),
        ] {
            let message = checked(orders(words)).unwrap_err().message;
            assert!(message.contains(expected), "{words}: {message}");
        }
        let mut blank = orders("a b");
        blank[1].task = " \n".into();
        assert!(checked(blank).unwrap_err().message.contains("`b` is empty"));
    }

    #[test]
    fn numbers_single_names_and_other_letter_case_are_taken() {
        let given = json!([
            {"id": 1, "task": "x", "after": "TAX"},
            {"id": " Tax", "task": "x", "after": null},
            {"id": "c", "task": "x", "after": [1, "1"]},
        ]);
        let plan = checked(serde_json::from_value(given).unwrap()).unwrap();
        let after: Vec<String> = plan.iter().map(|it| it.after.join(" ")).collect();
        assert_eq!(after, ["Tax", "", "1"]);
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_circle_is_found_exactly_when_no_order_exists(
            needs in prop::collection::vec(prop::collection::vec(0..6usize, 0..3), 6),
        ) {
            let mut done = Vec::new();
            while let Some(next) = (0..6).find(|step| {
                !done.contains(step) && needs[*step].iter().all(|it| done.contains(it))
            }) {
                done.push(next);
            }
            let found = circle(&needs);
            prop_assert_eq!(found.is_none(), done.len() == 6);
            for pair in found.unwrap_or_default().windows(2) {
                prop_assert!(needs[pair[0]].contains(&pair[1]));
            }
        }
    }
}
