//! `glm_roles`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::CrewTool;
use crate::app::App;
use crate::error::Result;
use crate::roles::{Listed, Listing, kind_name};
use crate::text;
use crate::tools::{Call, Effect, Output};

const LARGEST_REPLY: usize = 36_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Roles {}

impl CrewTool for Roles {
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
    let Listing {
        roles,
        errors,
        compiling,
    } = app.roles.list(&(&*settings).into()).await;
    let roles = roles.into_iter().map(|Listed { role, shadows }| {
        json!({
            "name": role.name,
            "description": role.description,
            "version": role.version,
            "source": role.source,
            "kind": kind_name(role.kind),
            "shadows": shadows,
        })
    });
    Ok(json!({
        "roles": roles.collect::<Vec<_>>(),
        "errors": errors,
        "compiling": compiling,
        "teams": settings.teams.keys().collect::<Vec<_>>(),
        "notices": settings.notices,
    }))
}

/// Cuts the descriptions, and then the lists.
fn shorten(listing: &mut Value) {
    for role in listing["roles"].as_array_mut().into_iter().flatten() {
        role["description"] =
            text::head(role["description"].as_str().unwrap_or_default(), 80).into();
    }
    for (list, most) in [("roles", 110), ("errors", 10)] {
        listing[list]
            .as_array_mut()
            .into_iter()
            .for_each(|entries| entries.truncate(most));
    }
    listing["cut"] = "there are too many to show whole; `glm-crew role list` shows all".into();
}
