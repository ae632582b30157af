//! Files that steer an agent or run by themselves, outside any sandbox. A change to one is never
//! applied unseen.

use std::sync::LazyLock;

use regex::Regex;

use base::text::{self, pattern};

/// How the warning begins.
pub const WARNING: &str = "changes client config, agent instructions, hooks or CI";

static SENSITIVE: LazyLock<Regex> = pattern!(
    r"(?xi)(^|/)(
        \.(claude|codex|gemini|cursor|vscode|agents?|opencode|windsurf|idea|devcontainer)/
      | \.(github|gitea|forgejo|circleci|buildkite|ci|husky|githooks)/
      | ((CLAUDE|AGENTS|GEMINI)(\.[a-z]+)?\.md | \.mcp\.json | opencode\.jsonc?
         | \.(cursor|windsurf|cline)rules | \.gitlab-ci\.yml | Jenkinsfile | azure-pipelines\.yml
         | bitbucket-pipelines\.yml | \.travis\.yml | \.pre-commit-config\.yaml
         | \.?lefthook\.ya?ml | \.gitmodules | \.gitattributes | \.?mise\.toml)$
    )"
);

/// A warning that names the sensitive files of a diff, if it has any.
pub fn among(paths: impl Iterator<Item = String>) -> Option<String> {
    let found: Vec<String> = paths.filter(|path| SENSITIVE.is_match(path)).collect();
    if found.is_empty() {
        return None;
    }
    let named = text::head(&found.join(", "), 200);
    Some(format!("{WARNING}: {named}"))
}
