//! What a server remembers about one client, and what it tells that client unasked.

#![expect(
    deprecated,
    reason = "clients of the earlier protocol era use roots and log messages"
)]

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam, ProtocolVersion};
use rmcp::{Peer, RoleServer};
use serde_json::json;

use super::projects::{Project, Projects};
use crate::app::App;
use crate::jobs::JobId;
use crate::jobs::inbox::{self, Event};
use crate::tools::{self, Tool};

/// A client that declares roots and then does not answer is not waited for longer.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);
const NAMED_IN_LAST_LINE: usize = 10;

pub(super) struct Session {
    projects: Arc<Projects>,
    project: tokio::sync::Mutex<Option<Project>>,
    /// The tools as this client last heard of them.
    known_tools: Mutex<Option<Vec<(String, String)>>>,
    told: Completions,
    pub wants_log: AtomicBool,
}

#[derive(Default)]
struct Completions(Mutex<HashSet<(JobId, i64)>>);

impl Completions {
    /// Those of `events` that are new to this set, which then holds no others.
    fn new_among(&self, events: Vec<Event>) -> Vec<Event> {
        let key = |event: &Event| (event.job_id, event.finished_at);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut *known, events.iter().map(key).collect());
        events
            .into_iter()
            .filter(|event| !before.contains(&key(event)))
            .collect()
    }
}

impl Session {
    pub fn new(projects: Arc<Projects>) -> Self {
        Self {
            projects,
            project: None.into(),
            known_tools: Mutex::default(),
            told: Completions::default(),
            wants_log: true.into(),
        }
    }

    /// The client's project: its first root, unless the environment names one.
    pub async fn project(&self, peer: &Peer<RoleServer>) -> Project {
        let mut known = self.project.lock().await;
        if let Some(project) = &*known {
            return project.clone();
        }
        let default = self.projects.default();
        let can_ask = peer.peer_info().is_some_and(|client| {
            client.capabilities.roots.is_some()
                && client.protocol_version.as_str() < ProtocolVersion::V_2026_07_28.as_str()
        });
        let root = async {
            let listed = tokio::time::timeout(ROOTS_TIMEOUT, peer.list_roots())
                .await
                .ok()?
                .ok()?;
            url::Url::parse(&listed.roots.first()?.uri)
                .ok()?
                .to_file_path()
                .ok()
        };
        let root = if can_ask && default.app.environment.wants_client_root() {
            root.await
        } else {
            None
        };
        known
            .insert(root.map_or_else(
                || default.clone(),
                |root| self.projects.at_client_root(root),
            ))
            .clone()
    }

    pub async fn forget_project(&self) {
        *self.project.lock().await = None;
    }

    /// The tools there are now, and whether they differ from what this client had heard of.
    pub async fn tools(&self, app: &App) -> (Vec<Tool>, bool) {
        let tools = tools::list(app, app.environment.toolsets).await;
        let now: Vec<_> = tools
            .iter()
            .map(|tool| (tool.name.clone(), tool.description.clone()))
            .collect();
        let mut known = self
            .known_tools
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let changed = known.as_ref().is_some_and(|known| *known != now);
        *known = Some(now);
        (tools, changed)
    }

    /// Returns when the tools have changed.
    pub async fn tools_changed(&self, project: &Project) {
        let mut stirred = project.roles_stirred.subscribe();
        while !self.tools(&project.app).await.1 {
            let _ = stirred.changed().await;
        }
    }

    /// The last line of a result: completions that this client has not been told of.
    pub fn news(&self, app: &App) -> Option<String> {
        if !app.db.path().exists() {
            return None;
        }
        let new = self.told.new_among(inbox::unseen(app).ok()?);
        let named: Vec<String> = new
            .iter()
            .take(NAMED_IN_LAST_LINE)
            .map(Event::to_string)
            .collect();
        let more = if new.len() > named.len() {
            format!(" and {} more", new.len() - named.len())
        } else {
            String::new()
        };
        (!new.is_empty()).then(|| {
            format!(
                "Finished meanwhile: {}{more}. See glm_job or glm_inbox.",
                named.join(", ")
            )
        })
    }

    /// Pushes tool changes and completions to a client of the earlier era, for as long as it is there.
    pub async fn push(&self, peer: Peer<RoleServer>) {
        let project = self.project(&peer).await;
        let tools = async {
            loop {
                self.tools_changed(&project).await;
                peer.notify_tool_list_changed().await.ok()?;
            }
        };
        let completions = async {
            let (mut signals, pushed) = (project.app.signal.listen().ok()?, Completions::default());
            while signals.changed().await.is_ok() {
                let new = pushed.new_among(inbox::open(&project.app).unwrap_or_default());
                for event in new
                    .iter()
                    .filter(|_| self.wants_log.load(Ordering::Relaxed))
                {
                    let message =
                        LoggingMessageNotificationParam::new(LoggingLevel::Notice, json!(event));
                    peer.notify_logging_message(message.with_logger("glm-crew"))
                        .await
                        .ok()?;
                }
            }
            None::<()>
        };
        let _: (Option<()>, _) = tokio::join!(tools, completions);
    }
}
