//! The demo's model: a server on loopback that answers from the script.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::demo_script::{EXAMINER, Scene, say, scenes};
use base::error::{Context, Result};

const NOTHING_MORE: &str = "I am the demo's scripted model, and have nothing more to do.";

/// Gives the endpoint.
pub(super) async fn serve() -> Result<String> {
    let plays = scenes().into_iter().map(|scene| Play {
        scene,
        attempts: AtomicUsize::new(0),
    });
    let plays: Arc<[Play]> = plays.collect();
    let answer = async move |Json(request): Json<Value>| {
        let text = request["messages"].to_string();
        let message = match plays.iter().find(|play| text.contains(play.scene.task)) {
            Some(play) => play.reply(&request).await,
            None => say(NOTHING_MORE),
        };
        let usage = json!({"prompt_tokens": text.len() / 4, "completion_tokens": 60});
        let choice = json!({"message": message, "finish_reason": "stop"});
        Json(json!({"model": request["model"], "choices": [choice], "usage": usage}))
    };
    let listener = TcpListener::bind("127.0.0.1:0")
        .await
        .context("cannot listen on loopback")?;
    let endpoint = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    Ok(endpoint)
}

struct Play {
    scene: Scene,
    /// How many workers have begun.
    attempts: AtomicUsize,
}

impl Play {
    async fn reply(&self, request: &Value) -> Value {
        let scene = &self.scene;
        tokio::time::sleep(Duration::from_secs(scene.seconds)).await;
        let messages = request["messages"].as_array().into_iter().flatten();
        let said: Vec<&Value> = messages.filter(|it| it["role"] == "assistant").collect();
        let mut tools = request["tools"].as_array().into_iter().flatten();
        if tools.any(|tool| tool["function"]["name"] == "report_finding") {
            return match &scene.finding {
                Some(finding) if said.is_empty() => finding.clone(),
                Some(_) => say("DONE"),
                None => say("APPROVED"),
            };
        }
        // Candidates send the same first request, so the ids of its calls say which one goes on.
        let attempt = match said.first() {
            _ if request["model"] == EXAMINER => None,
            Some(first) => attempt_in(first),
            None => Some(self.attempts.fetch_add(1, Ordering::Relaxed) % scene.workers.len()),
        };
        let script = attempt.and_then(|number| scene.workers.get(number));
        let Some(reply) = script.unwrap_or(&scene.examiner).get(said.len()) else {
            return say(NOTHING_MORE);
        };
        let mut reply = reply.clone();
        if let Some(call) = reply.pointer_mut("/tool_calls/0") {
            call["id"] = format!("{}-{}", attempt.unwrap_or(0), said.len()).into();
        }
        reply
    }
}

fn attempt_in(message: &Value) -> Option<usize> {
    let id = message["tool_calls"][0]["id"].as_str()?;
    id.split_once('-')?.0.parse().ok()
}
