//! `glm_dispatch`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::earlier::Earlier;
use super::grading::GradingArguments;
use super::job::follow;
use super::{attach, max_wait};
use base::config::TeamKind;
use base::error::{Code, Context, Result};
use base::text;
use jobs::spec::{self, Delegation, PinnedRole, Spec, Work};
use jobs::{JobId, delegation, worker};
use model::Effort;
use roles::Kind;
use tooling::{Call, Definition, Effect, Output};

const LEVELS: [&str; 3] = ["normal", "critical", "security"];

#[derive(Deserialize, JsonSchema, clap::Args)]
pub struct Dispatch {
    #[arg(help = "A team from config.toml, or the built-in `crew`")]
    #[serde(default = "built_in_team")]
    team: String,
    #[arg(help = "What to do; `-` reads it from standard input")]
    pub task: String,
    #[arg(
        long,
        help = "normal, critical (more review) or security (also a security review)"
    )]
    #[schemars(extend("enum" = LEVELS))]
    level: Option<String>,
    #[arg(long, num_args = 1.., help = "To read first: paths, globs or path:10-40")]
    #[serde(default)]
    files: Vec<String>,
    #[arg(long, help = "Shell command that must pass")]
    verify: Option<String>,
    #[arg(long, num_args = 1.., help = "Globs that may not change")]
    #[serde(default)]
    protect: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    grading: GradingArguments,
    #[arg(long, help = "Apply at once if it meets `require`")]
    #[serde(default)]
    apply: bool,
    #[arg(long, help = "A member may stop to ask you")]
    #[serde(default)]
    may_ask: bool,
    #[arg(long, default_value_t, help = "Wait this long for the result")]
    #[serde(default)]
    pub wait_seconds: u32,
    #[arg(long, help = "How hard the model thinks")]
    effort: Option<Effort>,
}

fn built_in_team() -> String {
    "crew".into()
}

impl Definition for Dispatch {
    const NAME: &str = "glm_dispatch";
    const DESCRIPTION: &str = "Give a larger task to a team and go on; returns a job id at once. \
        Its completion comes to glm_inbox. Arguments and grade are as in glm_delegate.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, call: Call) -> Result<Output> {
        let wait_seconds = Some(self.wait_seconds);
        max_wait(wait_seconds, &call)?;
        let id = self.submit(&call).await?;
        follow(&call, id, wait_seconds).await
    }
}

impl Dispatch {
    pub async fn submit(self, call: &Call) -> Result<JobId> {
        let app = &call.app;
        let settings = app.settings()?;
        settings.root()?;
        let team = settings.team(&self.team)?;
        let dispatch = spec::Dispatch {
            team: team.clone(),
            level: level(self.level.as_deref())?,
            depth: worker::depth()?,
            records_dir: settings.project.records_dir.clone(),
        };
        let pinned = async |name: &str, kind| {
            let role = app.roles.find(&settings, name, kind).await;
            let role = role.context(format!("team {}", self.team))?;
            PinnedRole::of(&role, &settings, None).await
        };
        let mut members = Vec::new();
        for name in team.members() {
            members.push(pinned(&name, Kind::Worker).await?);
        }
        let tightest = members.iter().min_by_key(|role| role.input_limit);
        let model = tightest.map_or("", |role| &role.model);
        let mut files = attach(&settings, model, &self.task, self.files).await?;

        let work = match team.kind {
            TeamKind::Direct if !self.protect.is_empty() => {
                return Err(Code::InvalidArgument.error(
                    "a direct team works in the real tree, where `protect` cannot hold. Leave it \
                     out",
                ));
            }
            TeamKind::Direct if self.grading != GradingArguments::default() => {
                return Err(Code::InvalidArgument.error(
                    "a direct team works in the real tree and gets no grade. Leave out `intent`, \
                     `require`, `hidden` and `may_change_tests`",
                ));
            }
            TeamKind::Direct if self.may_ask => {
                return Err(Code::InvalidArgument.error(
                    "a direct team is an agent of your own, which cannot ask through glm-crew. \
                     Leave `may_ask` out",
                ));
            }
            TeamKind::Direct => Work::Direct {
                dispatch,
                members,
                verify: self.verify.filter(|command| !command.trim().is_empty()),
            },
            TeamKind::Glm => {
                let lead = pinned(team.lead(), Kind::Lead).await?;
                let mut edit = Delegation {
                    members,
                    dispatch: Some(dispatch),
                    apply: self.apply,
                    may_ask: self.may_ask,
                    ..delegation::plan(&settings, lead, self.verify, self.protect)?
                };
                edit.check_may_ask()?;
                let grading = self.grading;
                grading
                    .add_to(&mut edit, &mut files, &Earlier::default(), app, &settings)
                    .await?;
                Work::Edit(Box::new(edit))
            }
        };
        let spec = Spec {
            files,
            effort: self.effort,
            ..Spec::new(&settings, self.team.trim(), &self.task, work)?
        };
        worker::submit(app, &spec)
    }
}

fn level(given: Option<&str>) -> Result<String> {
    let level = given.unwrap_or("normal").trim().to_lowercase();
    if LEVELS.contains(&level.as_str()) {
        return Ok(level);
    }
    let choices = text::suggest(&level, LEVELS);
    let level = text::head(&level, 60);
    Err(Code::InvalidArgument.error(format!("there is no level `{level}`. {choices}")))
}
