//! What a server remembers about one client, and what it tells that client unasked.

#![expect(
    deprecated,
    reason = "clients of the earlier protocol version use roots and log messages"
)]

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam, ProtocolVersion};
use rmcp::{Peer, RoleServer};
use serde_json::json;

use super::projects::{Project, Projects};
use crate::tools;
use jobs::JobId;
use jobs::app::App;
use jobs::inbox::InboxEntry;
use tooling::Tool;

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
    fn new_among(&self, events: Vec<InboxEntry>) -> Vec<InboxEntry> {
        let key = |event: &InboxEntry| (event.job_id, event.finished_at);
        let mut known = self.0.lock();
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
        let mut project = self.projects.default().clone();
        if project.app.environment.wants_client_root()
            && let Some(root) = first_root(peer).await
        {
            project = self.projects.at_client_root(root);
        }
        *known = Some(project.clone());
        project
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
        let mut known = self.known_tools.lock();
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
        if !app.jobs.exists() {
            return None;
        }
        let new = self.told.new_among(app.jobs.unseen_completions().ok()?);
        if new.is_empty() {
            return None;
        }
        let named: Vec<String> = new
            .iter()
            .take(NAMED_IN_LAST_LINE)
            .map(InboxEntry::to_string)
            .collect();
        let mut list = named.join(", ");
        if new.len() > named.len() {
            list += &format!(" and {} more", new.len() - named.len());
        }
        Some(format!(
            "Finished meanwhile: {list}. See glm_job or glm_inbox."
        ))
    }

    /// Pushes tool changes and completions to a client of the earlier protocol version, for as
    /// long as it is there.
    pub async fn push(&self, peer: Peer<RoleServer>) {
        let project = self.project(&peer).await;
        tokio::join!(
            self.push_tool_changes(&project, &peer),
            self.push_completions(&project.app, &peer)
        );
    }

    async fn push_tool_changes(&self, project: &Project, peer: &Peer<RoleServer>) {
        loop {
            self.tools_changed(project).await;
            if peer.notify_tool_list_changed().await.is_err() {
                return;
            }
        }
    }

    async fn push_completions(&self, app: &App, peer: &Peer<RoleServer>) {
        let Ok(mut signals) = app.signal.listen() else {
            return;
        };
        let pushed = Completions::default();
        while signals.changed().await.is_ok() {
            let new = pushed.new_among(app.jobs.open_completions().unwrap_or_default());
            if !self.wants_log.load(Ordering::Relaxed) {
                continue;
            }
            for event in new {
                let message =
                    LoggingMessageNotificationParam::new(LoggingLevel::Notice, json!(event));
                let sent = peer.notify_logging_message(message.with_logger("glm-crew"));
                if sent.await.is_err() {
                    return;
                }
            }
        }
    }
}

async fn first_root(peer: &Peer<RoleServer>) -> Option<PathBuf> {
    let client = peer.peer_info()?;
    let can_be_asked = client.capabilities.roots.is_some()
        && client.protocol_version.as_str() < ProtocolVersion::V_2026_07_28.as_str();
    if !can_be_asked {
        return None;
    }
    let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_TIMEOUT, peer.list_roots()).await else {
        return None;
    };
    let uri = &listed.roots.first()?.uri;
    // The protocol asks for a `file:` URL, but Cursor sends the path itself.
    if uri.starts_with('/') {
        return Some(uri.into());
    }
    url::Url::parse(uri).ok()?.to_file_path().ok()
}
