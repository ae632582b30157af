//! The tools that go to the model's endpoint.

use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Status, page, text_page};
use super::{Scope, check_text, default};
use crate::error::{Code, Error, Result};
use crate::jobs::Job;
use crate::jobs::spec::{ROLE_MODEL, Spec, Work};
use crate::model::{self, Effort, Message};
use crate::text;
use crate::worker;

const PRESET_MODEL: &str = "glm-4-plus";
const VISION_MODEL: &str = "glm-5.3-flash";
const TEXT_LIMIT: usize = 4 << 20;
const IMAGE_LIMIT: usize = 5_000_000;
const QUERY_LIMIT: usize = 2000;
const ASSISTANT: &str = "You are a careful software engineer. Work out the task and give complete code or exact steps. \
                         You cannot read files or run anything, so say what you assume.";

/// Calls, prompt tokens and completion tokens of `glm_cmd` and `glm_bypass` in this process.
static TOTALS: Mutex<[i64; 3]> = Mutex::new([0; 3]);

#[derive(Deserialize, JsonSchema)]
pub struct Command {
    task_description: String,
    context: Option<String>,
    working_dir: Option<String>,
    effort: Option<Effort>,
}

pub async fn command(
    scope: Scope,
    Command {
        task_description,
        context,
        working_dir,
        effort,
    }: Command,
) -> Result<Reply> {
    check_text("task_description", &task_description, TEXT_LIMIT)?;
    let mut system = ASSISTANT.to_owned();
    for (heading, part) in [("Working directory", working_dir), ("Context", context)] {
        system.extend(
            part.filter(|part| !part.trim().is_empty())
                .map(|part| format!("\n\n{heading}:\n{part}")),
        );
    }
    check_text("context", &system, TEXT_LIMIT)?;
    let messages = vec![Message::system(system), Message::user(task_description)];
    Ok(
        match ask(&scope, "glm_cmd", text_model(&scope), messages, effort).await {
            Ok((answer, job)) => {
                let [calls, prompt, completion] = add_to_totals(&job);
                let tokens = json!({"total": prompt + completion, "prompt": prompt, "completion": completion});
                answered(
                    "content",
                    &answer,
                    &job,
                    json!({"call_count": calls, "model": job.model, "tokens": tokens}),
                )
            }
            Err(error) => refused(error, Status::InvalidParams),
        },
    )
}

#[derive(Deserialize, JsonSchema)]
pub struct Bypass {
    prompt: String,
    effort: Option<Effort>,
}

pub async fn bypass(scope: Scope, Bypass { prompt, effort }: Bypass) -> Result<Reply> {
    check_text("prompt", &prompt, TEXT_LIMIT)?;
    Ok(
        match ask(
            &scope,
            "glm_bypass",
            text_model(&scope),
            vec![Message::user(prompt)],
            effort,
        )
        .await
        {
            Ok((answer, job)) => {
                add_to_totals(&job);
                answered("response", &answer, &job, json!({}))
            }
            Err(error) => refused(error, Status::InvalidParams),
        },
    )
}

#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeImage {
    image_path: String,
    #[serde(default = "describe")]
    prompt: String,
    effort: Option<Effort>,
}

pub async fn analyze_image(
    scope: Scope,
    AnalyzeImage {
        image_path,
        prompt,
        effort,
    }: AnalyzeImage,
) -> Result<Reply> {
    check_text("prompt", &prompt, TEXT_LIMIT)?;
    let image = scope
        .with_workspace(move |workspace| data_url(&workspace.read(&image_path)?))
        .await?;
    let settings = &scope.settings;
    let model = settings.model_for(
        Some(settings.vision_model.as_deref().unwrap_or(VISION_MODEL)),
        VISION_MODEL,
    );
    let message = Message {
        images: vec![image],
        ..Message::user(prompt)
    };
    Ok(
        match ask(&scope, "glm_image_analyze", model, vec![message], effort).await {
            Ok((answer, job)) => answered("analysis", &answer, &job, json!({"model": job.model})),
            Err(error) => refused(error, Status::AuthError),
        },
    )
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    query: String,
    /// 1 to 50.
    #[serde(default = "default::count::<5>")]
    max_results: usize,
}

pub async fn search(scope: Scope, Search { query, max_results }: Search) -> Result<Reply> {
    check_text("query", &query, QUERY_LIMIT)?;
    let (settings, count) = (&scope.settings, max_results.clamp(1, 50));
    let mainland = settings
        .base_url
        .domain()
        .is_some_and(|host| host.ends_with(".bigmodel.cn"));
    let engine = if mainland {
        "search_std"
    } else {
        "search-prime"
    };
    let body = json!({"search_engine": engine, "search_query": query, "count": count});
    let searching = async {
        model::require_key(settings)?;
        scope
            .call
            .app
            .model
            .post(settings, "web_search", &body)
            .await
    };
    let found = match scope.unless_cancelled(searching).await? {
        Ok(found) => found,
        Err(error) => return Ok(refused(error, Status::AuthError)),
    };
    // Not every engine heeds `count`.
    let hits = found["search_result"]
        .as_array()
        .into_iter()
        .flatten()
        .take(count);
    let result = |hit: &Value| {
        let body = text::head(hit["content"].as_str().unwrap_or_default(), 30_000 / count);
        json!({"title": hit["title"], "href": hit["link"], "body": body})
    };
    let (results, more) = page(hits.map(result), 0, count);
    let reply = Reply::ok(
        format!("Results: {}", results.len()),
        json!({"query": query, "results": results}),
    );
    Ok(if more.is_some() {
        reply.cut("Narrow the query")
    } else {
        reply
    })
}

fn text_model(scope: &Scope) -> String {
    scope.settings.model_for(
        None,
        if scope.settings.preset.is_some() {
            PRESET_MODEL
        } else {
            ROLE_MODEL
        },
    )
}

async fn ask(
    scope: &Scope,
    tool: &str,
    model: String,
    messages: Vec<Message>,
    effort: Option<Effort>,
) -> Result<(String, Job)> {
    let messages: Vec<Message> = messages
        .into_iter()
        .map(|message| Message {
            content: scope.settings.redact(&message.content),
            ..message
        })
        .collect();
    let task = messages
        .last()
        .map(|message| message.content.clone())
        .unwrap_or_default();
    let spec = Spec::new(
        &scope.settings,
        tool,
        &task,
        Work::Ask {
            model,
            messages,
            max_tokens: None,
        },
    )?;
    worker::text::ask(
        &scope.call.app,
        Spec { effort, ..spec },
        scope.call.progress.clone(),
        &scope.call.cancel,
    )
    .await
}

fn add_to_totals(job: &Job) -> [i64; 3] {
    let mut totals = TOTALS.lock().unwrap_or_else(PoisonError::into_inner);
    *totals = [
        totals[0] + 1,
        totals[1] + job.prompt_tokens,
        totals[2] + job.completion_tokens,
    ];
    *totals
}

fn answered(key: &str, answer: &str, job: &Job, mut data: Value) -> Reply {
    let (shown, rest) = text_page(answer, 0);
    data[key] = shown.into();
    let reply = Reply::ok(
        format!("{} · {}", crate::jobs::usage::describe(job), job.id),
        data,
    );
    let reply = job
        .warnings
        .iter()
        .fold(reply, |reply, warning| reply.noting(warning));
    match rest {
        Some(_) => reply.cut(&format!(
            "glm_job with action `result`, or `glm-crew job show {}`, has all of it",
            job.id
        )),
        None => reply,
    }
}

/// The envelope has one code for every fault of the endpoint, so the message starts with the exact one.
fn refused(error: Error, without_key: Status) -> Reply {
    match error.code {
        Code::InvalidArgument | Code::Internal | Code::Cancelled => error.into(),
        Code::NoApiKey => Reply::new(without_key, error.to_string(), Value::Null),
        _ => Reply::new(Status::ApiError, error.to_string(), Value::Null),
    }
}

fn data_url(image: &[u8]) -> Result<String> {
    let kind = match image {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        _ => {
            return Err(Code::InvalidArgument
                .error("`image_path` is neither PNG nor JPEG. Convert it first"));
        }
    };
    if image.len() > IMAGE_LIMIT {
        return Err(
            Code::InvalidArgument.error("the image is over the limit of 5 MB. Scale it down")
        );
    }
    Ok(format!(
        "data:image/{kind};base64,{}",
        BASE64_STANDARD.encode(image)
    ))
}

fn describe() -> String {
    "Describe this image".into()
}
