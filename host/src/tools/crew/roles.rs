//! `glm_roles`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use base::error::Result;
use base::text;
use jobs::app::App;
use roles::{Listed, Scope, kind_name};
use tooling::{Call, Definition, Effect, Output};

const LARGEST_REPLY: usize = 36_000;
/// Of the roles in a reply that is too large, so many are described and so many more only named.
const DESCRIBED: usize = 50;
const NAMED: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Roles {}

impl Definition for Roles {
    const NAME: &str = "glm_roles";
    const DESCRIPTION: &str = "List the roles and teams, and role files that failed to load.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, call: Call) -> Result<Output> {
        let mut listing = describe_roles(&call.app).await?;
        if listing.to_string().len() > LARGEST_REPLY {
            shorten(&mut listing);
        }
        Ok(Output::new([listing]))
    }
}

pub async fn describe_roles(app: &App) -> Result<Value> {
    let settings = app.settings()?;
    let listing = app.roles.list(&Scope::from(&*settings)).await;
    let roles: Vec<Value> = listing.roles.iter().map(describe_role).collect();
    let teams: Vec<&String> = settings.teams.keys().collect();
    Ok(json!({
        "roles": roles,
        "errors": listing.errors,
        "compiling": listing.compiling,
        "teams": teams,
        "notices": settings.notices,
    }))
}

fn describe_role(Listed { role, shadows }: &Listed) -> Value {
    json!({
        "name": role.name,
        "description": role.description,
        "version": role.version,
        "source": role.source,
        "kind": kind_name(role.kind),
        "shadows": shadows,
    })
}

/// Cuts the lists, and the descriptions in what is left.
fn shorten(listing: &mut Value) {
    if let Some(roles) = listing["roles"].as_array_mut() {
        let more = roles.split_off(DESCRIBED.min(roles.len()));
        for role in roles {
            let description = role["description"].as_str().unwrap_or_default();
            role["description"] = text::head(description, 80).into();
        }
        let names = more.iter().take(NAMED).map(|role| role["name"].clone());
        listing["more_roles"] = names.collect();
    }
    if let Some(errors) = listing["errors"].as_array_mut() {
        errors.truncate(10);
    }
    listing["cut"] = "there are too many to show whole; `glm-crew role list` shows all".into();
}
