//! Files that steer an agent or run by themselves, outside any sandbox. A change to one is never
//! applied unseen.

use std::sync::LazyLock;

use regex::Regex;

use crate::Warning;
use base::text::pattern;

const MOST_NAMED: usize = 50;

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
pub fn among(paths: impl Iterator<Item = String>) -> Option<Warning> {
    let found = paths.filter(|path| SENSITIVE.is_match(path));
    let found: Vec<String> = found.take(MOST_NAMED).collect();
    (!found.is_empty()).then_some(Warning::Sensitive(found))
}
