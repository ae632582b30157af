//! What `doctor` says of the list of tools, which the lead agent reads on every turn.

use super::checklist::Report;
use crate::{mcp, tools};
use base::config::{Settings, Toolsets};
use base::text;
use jobs::app::App;
use roles::{Scope, name};

/// About twice the list with the built-in roles alone.
const LARGE_LIST: usize = 20_000;

impl Report {
    pub(super) async fn tools(&mut self, app: &App, settings: &Settings) {
        let listed = tools::list(app, Toolsets::Crew).await;
        let count = listed.len();
        let bytes = mcp::size_of_list(listed);
        let size = format!("tools/list has {count} tools in {bytes} bytes");
        if bytes > LARGE_LIST {
            let advice = "Your agent may pay for that on every turn. Choose the roles that get a \
                          tool with `[tools] roles`; the others can still be delegated to";
            self.warn("tools", format!("{size}. {advice}"));
        } else {
            self.ok("tools", size);
        }

        let Some(patterns) = &settings.tools.roles else {
            return;
        };
        let roles = app.roles.list(&Scope::from(settings)).await.roles;
        let names = roles.iter().map(|listed| listed.role.name.as_str());
        for pattern in patterns {
            if !names.clone().any(|role| name::matches(pattern, role)) {
                let choices = text::suggest(pattern, names.clone());
                let problem = format!("`{pattern}` in `[tools] roles` names no role. {choices}");
                self.warn("tools", problem);
            }
        }
    }
}
