use glm_crew_sdk::model::{Message, Request};
use glm_crew_sdk::text::{clip, paragraphs, section};
use glm_crew_sdk::{Brief, Description, Failure, Task, extras, progress, project};
use serde_json::Value;

const MAX_STEPS: usize = 8;
/// The most places in a reply at which a plan is looked for.
const MAX_CANDIDATES: usize = 50;
const OWN_PART: &str =
    "Do the part of the task that falls in your field and is not done yet. If none does, say so.";

pub struct Plan {
    pub steps: Vec<Step>,
    /// The model gave no usable plan, so every member has a step.
    pub is_fallback: bool,
}

#[derive(Debug, PartialEq)]
pub struct Step {
    pub member: String,
    pub task: String,
}

/// Asks the model once.
pub fn make(brief: Brief, task: &Task, members: &[Description]) -> Result<Plan, Failure> {
    progress::report("Planning");
    let work = clip(&task.with_attachments(), Request::byte_limit() / 2);
    let user = paragraphs(&[
        &project::instructions(&[], &[])?.text,
        &project::overview(task)?,
        &section("The team", &roster(members)),
        &extras::left_open(task),
        &extras::evidence_needed(task),
        &section("The task", &work),
    ]);
    let system = brief.system_prompt(include_str!("../planning.md"), task);
    let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
    let request = Request::without_tools(vec![Message::system(system), Message::user(user)]);
    let steps = match request.send() {
        Ok(reply) => parse(&reply.message.content, &names),
        Err(failure) if matches!(failure.code.as_str(), "EMPTY_REPLY" | "CONTEXT_TOO_LONG") => None,
        Err(failure) => return Err(failure),
    };
    match steps {
        Some(steps) => Ok(Plan {
            steps,
            is_fallback: false,
        }),
        None => Ok(fallback(&names)),
    }
}

pub fn roster(members: &[Description]) -> String {
    let line = |member: &Description| format!("- {}: {}\n", member.name, member.description);
    members.iter().map(line).collect()
}

fn fallback(members: &[&str]) -> Plan {
    let mut steps = Vec::new();
    for member in members {
        steps.push(Step {
            member: member.to_string(),
            task: OWN_PART.into(),
        });
    }
    Plan {
        steps,
        is_fallback: true,
    }
}

/// The first JSON list in the reply that is a whole plan for these members, whatever surrounds it.
fn parse(reply: &str, members: &[&str]) -> Option<Vec<Step>> {
    reply
        .match_indices('[')
        .take(MAX_CANDIDATES)
        .find_map(|(start, _)| parse_steps(&reply[start..], members))
}

/// Reads the list at the start of `text`, and ignores what follows it.
fn parse_steps(text: &str, members: &[&str]) -> Option<Vec<Step>> {
    let mut values = serde_json::Deserializer::from_slice(text.as_bytes()).into_iter::<Value>();
    let list = values.next()?.ok()?;
    let steps = list.as_array()?;
    if steps.is_empty() || steps.len() > MAX_STEPS {
        return None;
    }
    steps.iter().map(|step| parse_step(step, members)).collect()
}

fn parse_step(step: &Value, members: &[&str]) -> Option<Step> {
    let name = step.get("member").or(step.get("role"))?.as_str()?.trim();
    let member = members
        .iter()
        .find(|member| member.eq_ignore_ascii_case(name))?;
    let task = step["task"].as_str()?.trim();
    if task.is_empty() {
        return None;
    }
    Some(Step {
        member: member.to_string(),
        task: task.into(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    const MEMBERS: &[&str] = &["backend", "tester"];

    #[test]
    fn unusable_plans_are_refused_whole() {
        let too_long = json!(vec![
            json!({ "member": "backend", "task": "x" });
            MAX_STEPS + 1
        ])
        .to_string();
        for reply in [
            "APPROVED",
            r#"{"steps": []}"#,
            r#"[{"member": "backend", "task": "x"}, {"member": "devops", "task": "y"}]"#,
            r#"[{"member": "backend", "task": " "}]"#,
            r#"[{"member": "backend", "task": "x"}, {"member": "tes"#,
            &too_long,
        ] {
            assert_eq!(parse(reply, MEMBERS), None, "{reply}");
        }
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_plan_is_found_in_any_prose(
            before in "\\PC{0,30}",
            task in "x\\PC{0,30}x",
            after in "\\PC{0,30}",
        ) {
            let plan = json!({ "steps": [{ "member": " Tester", "task": task }] });
            let steps = parse(&format!("{before}\n```json\n{plan}\n```\n{after}"), MEMBERS);
            prop_assert_eq!(steps, Some(vec![Step { member: "tester".into(), task }]));
        }
    }
}
