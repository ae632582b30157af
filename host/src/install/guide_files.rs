//! Which of a client's instruction files gets the guide.
//!
//! Clients read some files only while others are absent, so a new file can switch off the
//! instructions that the user has. The guide goes into the file that is read today.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::catalog::{Client, Target};
use super::{change, toml};

const AGENTS: &str = "AGENTS.md";
/// Claude Code loads its rules beside any other instructions.
const CLAUDE_RULE: &str = ".claude/rules/glm-crew.md";

impl Target<'_> {
    /// The file of standing instructions that the client gives its model.
    pub fn guide_file(self) -> Option<PathBuf> {
        let usual = self.usual_guide_file()?;
        let Some(present) = self.guide_files().into_iter().find(|file| file.exists()) else {
            return match self.project {
                Some(root) if self.client == Client::ClaudeCode && has_agents_file(root) => {
                    Some(root.join(CLAUDE_RULE))
                }
                _ => Some(usual),
            };
        };
        // This user's own file keeps Claude Code from AGENTS.md, which their colleagues still get.
        if let Some(root) = self.project
            && self.client == Client::ClaudeCode
            && present.ends_with(AGENTS)
            && root.join("CLAUDE.local.md").exists()
        {
            return Some(root.join(CLAUDE_RULE));
        }
        Some(present)
    }

    /// Every file that may hold the guide, in the order in which the client prefers them.
    pub(super) fn guide_files(self) -> Vec<PathBuf> {
        let Some(usual) = self.usual_guide_file() else {
            return Vec::new();
        };
        let beside = |name: &str| usual.with_file_name(name);
        match (self.client, self.project) {
            (Client::ClaudeCode, Some(_)) => {
                ["CLAUDE.md", ".claude/CLAUDE.md", CLAUDE_RULE, AGENTS]
                    .map(beside)
                    .into()
            }
            (Client::Codex, None) => ["AGENTS.override.md", AGENTS].map(beside).into(),
            (Client::Codex, Some(_)) => {
                let mut files = Vec::from(["AGENTS.override.md", AGENTS].map(beside));
                files.extend(self.codex_fallbacks().iter().map(|name| beside(name)));
                files
            }
            (Client::Opencode, Some(_)) => [AGENTS, "CLAUDE.md"].map(beside).into(),
            (Client::Opencode, None) => vec![beside(AGENTS), self.user.join(".claude/CLAUDE.md")],
            _ => vec![usual],
        }
    }

    fn usual_guide_file(self) -> Option<PathBuf> {
        let name = match (self.client, self.project) {
            (Client::ClaudeDesktop, _) | (Client::Cursor | Client::Vscode, None) => return None,
            (Client::ClaudeCode, _) => "CLAUDE.md",
            (Client::Gemini | Client::Antigravity, _) => "GEMINI.md",
            _ => AGENTS,
        };
        match self.project {
            Some(root) => Some(root.join(name)),
            None => Some(self.own_folder().join(name)),
        }
    }

    /// The names that Codex has been told to read where a folder has no `AGENTS.md`.
    fn codex_fallbacks(self) -> Vec<String> {
        let users = Self {
            project: None,
            ..self
        };
        for file in [self.config_file(), users.config_file()] {
            let config = change::inspect(&file, toml::parse).unwrap_or_default();
            if let Some(names) = config["project_doc_fallback_filenames"].as_array() {
                let names = names.iter().filter_map(|name| name.as_str());
                // A cloned repository's settings must not steer the guide into a script.
                let documents = names.filter(|name| name.ends_with(".md") && !name.contains('/'));
                return documents.map(String::from).collect();
            }
        }
        Vec::new()
    }
}

/// Whether a `CLAUDE.md` in `root` would keep Claude Code from an `AGENTS.md` above or below it.
fn has_agents_file(root: &Path) -> bool {
    let is_in = |folder: &Path| {
        folder.join(AGENTS).exists() || folder.join(".claude").join(AGENTS).exists()
    };
    let mut below = WalkBuilder::new(root).build().flatten();
    root.ancestors().any(is_in) || below.any(|entry| entry.file_name() == AGENTS)
}
