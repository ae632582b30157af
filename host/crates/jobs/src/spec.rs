//! What a job was asked to do, with everything pinned that a second run must see unchanged.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::comparison::Comparison;
use crate::endpoints::Endpoints;
use crate::graders::Graders;
use crate::id::JobId;
use crate::ladder::Ladder;
use crate::link::{JobLink, LinkKind};
use crate::plans::{NewStep, Plan, StepTerms};
use crate::words::JobKind;
use base::config::{Check, RoleSection, Settings, Team};
use base::error::{Code, Result};
use evidence::assessment::Grade;
use evidence::grading::{Grading, Intent};
use model::{Effort, Message, catalog};
use roles::{Attachment, Role, Task};
use sandbox::copy::PrivateValues;

/// The model that roles use in text tools and teams, unless told otherwise.
pub const ROLE_MODEL: &str = "glm-5";
/// Who starts the jobs of `eval`, which keeps them out of everyone's inbox and job list.
pub const EVAL_AGENT: &str = "glm-crew eval";
const LONGEST_TASK: usize = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Spec {
    /// The role, team or tool that does the work.
    pub doer: String,
    pub task: String,
    pub files: Vec<Attachment>,
    pub effort: Option<Effort>,
    pub seed: u64,
    pub work: Work,
    /// The store keeps these as rows, so that it can follow them both ways.
    #[serde(skip)]
    pub links: Vec<JobLink>,
    /// Those that a new plan is stored with. They are rows too.
    #[serde(skip)]
    pub steps: Vec<NewStep>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Work {
    /// One request, with no role.
    Ask {
        model: String,
        messages: Vec<Message>,
        max_tokens: Option<u32>,
    },
    /// A role answers in text.
    Answer { role: PinnedRole, review_cycles: u8 },
    /// A role reads the user's project, to answer a question or to review a diff.
    Read {
        role: PinnedRole,
        extras: Vec<(String, String)>,
    },
    /// A role, or a lead with its members, edits a private copy.
    Edit(Box<Delegation>),
    /// The user's own agent command works in the real tree.
    Direct {
        dispatch: Dispatch,
        members: Vec<PinnedRole>,
        /// The command and the intent that the call has named.
        verify: Option<String>,
        intent: Option<Intent>,
        graders: Box<Graders>,
    },
    /// The diff of the job that this one is linked to is verified on the project as it is now.
    Verify,
    /// A change that glm-crew did not make is graded.
    Check(Box<Checking>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Delegation {
    pub role: PinnedRole,
    pub members: Vec<PinnedRole>,
    pub dispatch: Option<Dispatch>,
    pub review_cycles: u8,
    pub max_attempts: u8,
    pub verify: Option<String>,
    pub checks: Vec<Check>,
    pub protect: Vec<String>,
    pub apply: bool,
    /// The tasks whose work is in its diff, once the job that it continues has been deleted.
    pub earlier_tasks: Vec<String>,
    #[serde(flatten)]
    pub endpoints: Endpoints,
    pub grading: Grading,
    pub examiner: Option<PinnedRole>,
    pub judge: Option<PinnedRole>,
    /// What the role is told that its commands have and lack.
    pub surroundings: Option<String>,
    /// A job with one model and one candidate has none, and is its own attempt.
    pub ladder: Option<Ladder>,
    pub may_ask: bool,
    /// What an attempt is told of the rung before.
    #[serde(skip)]
    pub briefing: Option<String>,
    pub replay: Option<Replay>,
    /// What the role is told beside its task, of the work that this job builds on.
    pub context: Option<String>,
    /// With this, the role edits nothing. The job's diff is what its steps land.
    pub plan: Option<Plan>,
    /// What only a step of a plan has.
    pub step: Option<StepTerms>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Checking {
    pub comparison: Comparison,
    #[serde(flatten)]
    pub graders: Graders,
    /// See [`base::config::Environment::project_settings`].
    pub project_settings: Option<String>,
    /// What the caller is to know of how the check was set up.
    pub notes: Vec<String>,
}

/// Makes a job one of `eval`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    /// The job's copy holds this, and not the working tree.
    pub commit: String,
    pub trial: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Dispatch {
    pub team: Team,
    pub level: String,
    /// How many direct teams stand between this job and a person's own agent.
    pub depth: u32,
    /// The project's setting.
    pub records_dir: Option<PathBuf>,
}

/// One version of a role, with its settings as they were when the job began.
#[derive(Clone, Serialize, Deserialize)]
pub struct PinnedRole {
    pub name: String,
    pub description: String,
    pub version: String,
    pub hash: String,
    pub prompt: String,
    pub standards: String,
    pub model: String,
    pub input_limit: u32,
    /// Of a broken file that would have won over this role.
    pub warning: Option<String>,
    /// Whether it can be told things, and ask. A role built for WIT 1.0.0 cannot.
    pub hears: bool,
}

impl Spec {
    pub fn new(settings: &Settings, doer: &str, task: &str, work: Work) -> Result<Self> {
        if task.trim().is_empty() {
            return Err(Code::InvalidArgument.error("the task is blank. Say what to do"));
        }
        if task.len() > LONGEST_TASK {
            return Err(Code::InvalidArgument.error(
                "the task is over the limit of 4 MiB. Put the detail in a file and name it",
            ));
        }
        for model in work.models() {
            model::check_model(settings, model)?;
        }
        // A direct team is the user's own command, and no model of ours.
        if !work.models().is_empty() {
            let values = PrivateValues::of(settings)?;
            values.require_absent("the task", task)?;
            if let Work::Ask { messages, .. } = &work {
                for message in messages {
                    values.require_absent("the prompt", &message.content)?;
                }
            }
        }
        Ok(Self {
            doer: doer.into(),
            task: settings.redact(task),
            files: Vec::new(),
            effort: None,
            seed: rand::random(),
            work,
            links: Vec::new(),
            steps: Vec::new(),
        })
    }

    /// The job that this one follows up on.
    pub fn continues(&self) -> Option<JobId> {
        self.linked(LinkKind::Continues)
    }

    /// The check whose change this job builds on.
    pub fn mends(&self) -> Option<JobId> {
        self.linked(LinkKind::Mends)
    }

    /// The jobs whose end this one waits for.
    pub fn after(&self) -> Vec<JobId> {
        let links = self
            .links
            .iter()
            .filter(|link| link.kind == LinkKind::After);
        links.map(|link| link.other).collect()
    }

    fn linked(&self, kind: LinkKind) -> Option<JobId> {
        Some(self.links.iter().find(|link| link.kind == kind)?.other)
    }

    pub fn kind(&self) -> JobKind {
        match &self.work {
            Work::Ask { .. } | Work::Answer { .. } | Work::Read { .. } => JobKind::Text,
            Work::Verify => JobKind::Verify,
            Work::Check(_) => JobKind::Check,
            _ if self.dispatch().is_some() => JobKind::Dispatch,
            _ => JobKind::Delegate,
        }
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        match &self.work {
            Work::Edit(edit) => edit.dispatch.as_ref(),
            Work::Direct { dispatch, .. } => Some(dispatch),
            _ => None,
        }
    }

    /// The spec of one of the job's attempts, which is a job with one model that applies nothing.
    pub(super) fn for_attempt(mut self, number: u8, briefing: Option<String>) -> Self {
        self.seed = self.seed.wrapping_add(number.into());
        if let Work::Edit(edit) = &mut self.work
            && let Some(ladder) = edit.ladder.take()
        {
            let rung = &ladder.rungs_from(number)[0];
            // A member of a team may have a model of its own, and keeps that.
            let roles = edit.members.iter_mut().chain([&mut edit.role]);
            for role in roles.filter(|role| role.model == ladder.rungs[0].model) {
                role.model.clone_from(&rung.model);
                role.input_limit = rung.input_limit;
            }
            edit.apply = false;
            edit.briefing = briefing;
        }
        self
    }

    /// Delegating and reading take many requests, and the greatest effort would slow down each.
    pub fn effort_for(&self, settings: &Settings, model: &str) -> Option<Effort> {
        let has_many = matches!(self.kind(), JobKind::Delegate | JobKind::Check)
            || matches!(self.work, Work::Read { .. } | Work::Direct { .. });
        let is_lowered = has_many && catalog::defaults_to_most_effort(settings, model);
        self.effort.or(is_lowered.then_some(Effort::High))
    }

    pub fn replay(&self) -> Option<&Replay> {
        match &self.work {
            Work::Edit(edit) => edit.replay.as_ref(),
            _ => None,
        }
    }

    /// The hashes of the components that a worker needs to run the job.
    pub fn role_hashes(&self) -> Vec<String> {
        let roles = self.work.lasting_roles().into_iter();
        roles.map(|role| role.hash.clone()).collect()
    }

    /// See [`Endpoints::require`].
    pub fn require_endpoints(&self, settings: &Settings) -> Result<()> {
        match &self.work {
            Work::Edit(edit) => edit.endpoints.require(settings, &self.work.models()),
            work => match work.graders() {
                Some(graders) => graders.endpoints.require(settings, &work.models()),
                None => Ok(()),
            },
        }
    }

    /// The task as the job's first role gets it, but for what the session fills in.
    pub fn role_task(&self) -> Task {
        let mut task = Task {
            files: self.files.clone(),
            ..Task::new(self.task.clone())
        };
        match &self.work {
            Work::Answer { review_cycles, .. } => task.review_cycles = *review_cycles,
            Work::Read { extras, .. } => task.extras.clone_from(extras),
            Work::Edit(edit) => {
                task.review_cycles = edit.review_cycles;
                task.max_attempts = edit.max_attempts;
                task.extras = edit.grading.extras();
                if let Some(facts) = &edit.surroundings {
                    task.extras.push(("environment".to_owned(), facts.clone()));
                }
                task.extras
                    .extend(may_try_tests(&edit.verify, &edit.checks));
                if edit.may_ask {
                    task.extras.push(("may-ask".to_owned(), "true".to_owned()));
                }
                for paragraph in edit.context.iter().chain(&edit.briefing) {
                    task.text += &format!("\n\n{paragraph}");
                }
            }
            Work::Ask { .. } | Work::Direct { .. } | Work::Verify | Work::Check(_) => {}
        }
        if let Some(dispatch) = self.dispatch() {
            task.level.clone_from(&dispatch.level);
        }
        task
    }
}

impl Work {
    pub fn edit(&self) -> Option<&Delegation> {
        match self {
            Self::Edit(edit) => Some(edit),
            _ => None,
        }
    }

    /// For a plan or a step, which is always a delegation.
    pub fn edit_mut(&mut self) -> Result<&mut Delegation> {
        match self {
            Self::Edit(edit) => Ok(edit),
            _ => Err(Code::Internal.error("the job is no delegation")),
        }
    }

    pub fn into_edit(mut self) -> Result<Delegation> {
        self.edit_mut().cloned()
    }

    /// Of a change that is in the user's own tree or history.
    pub fn graders(&self) -> Option<&Graders> {
        match self {
            Self::Check(checking) => Some(&checking.graders),
            Self::Direct { graders, .. } => Some(graders),
            _ => None,
        }
    }

    pub fn set_grading(&mut self, grading: &Grading) {
        match self {
            Self::Edit(edit) => edit.grading.clone_from(grading),
            Self::Direct { graders, .. } => graders.grading.clone_from(grading),
            _ => {}
        }
    }

    /// Those that the job itself may ask.
    fn models(&self) -> Vec<&str> {
        match self {
            Self::Ask { model, .. } => vec![model],
            Self::Answer { role, .. } | Self::Read { role, .. } => vec![&role.model],
            _ => {
                let roles = self.lasting_roles().into_iter();
                let mut models: Vec<&str> = roles.map(|role| role.model.as_str()).collect();
                for ladder in self.edit().into_iter().flat_map(Delegation::ladders) {
                    models.extend(ladder.rungs.iter().map(|rung| rung.model.as_str()));
                }
                models
            }
        }
    }

    /// The roles that a worker runs, and that must outlast it.
    fn lasting_roles(&self) -> Vec<&PinnedRole> {
        match self {
            Self::Edit(edit) => {
                let others = edit.members.iter().chain(&edit.examiner).chain(&edit.judge);
                let of_plan = edit.plan.iter().flat_map(Plan::roles);
                [&edit.role]
                    .into_iter()
                    .chain(others)
                    .chain(of_plan)
                    .collect()
            }
            _ => self.graders().map(Graders::roles).unwrap_or_default(),
        }
    }
}

impl Delegation {
    /// The globs of all tests that its roles may not see.
    pub fn hidden(&self) -> Vec<String> {
        let of_plan = self.step.iter().flat_map(|step| &step.unseen);
        self.grading.hidden.iter().chain(of_plan).cloned().collect()
    }

    fn ladders(&self) -> impl Iterator<Item = &Ladder> {
        let workers = self.plan.iter().flat_map(|plan| &plan.workers);
        self.ladder
            .iter()
            .chain(workers.flat_map(|worker| &worker.ladder))
    }

    /// Refuses unless a role that edits can hear the caller. The error goes on with `advice`.
    pub fn require_hearing(&self, advice: &str) -> Result<()> {
        let workers = match &self.members[..] {
            [] => std::slice::from_ref(&self.role),
            members => members,
        };
        if workers.iter().any(|role| role.hears) {
            return Ok(());
        }
        let names: Vec<&str> = workers.iter().map(|role| role.name.as_str()).collect();
        Err(Code::InvalidArgument.error(format!(
            "the role {} cannot hear messages or ask: it does not import `caller`, which came with \
             WIT 1.1.0. {advice}",
            names.join(", ")
        )))
    }

    pub fn check_may_ask(&self) -> Result<()> {
        if self.may_ask {
            self.require_hearing("Leave `may_ask` out")?;
        }
        Ok(())
    }

    /// `strong` takes tests that the worker never saw.
    pub fn best_grade(&self) -> Grade {
        let has_hidden_tests = !self.grading.hidden.is_empty() && self.grading.intent.has_exam();
        if has_hidden_tests || self.examiner.is_some() {
            Grade::Strong
        } else {
            Grade::Fair
        }
    }

    /// The model of the `kept` attempt, and those above it on the ladder.
    pub fn models_from(&self, kept: Option<JobId>) -> Vec<String> {
        let Some(ladder) = &self.ladder else {
            return vec![self.role.model.clone()];
        };
        let rungs = ladder.rungs_from(kept.and_then(JobId::attempt_number).unwrap_or(1));
        rungs.iter().map(|rung| rung.model.clone()).collect()
    }
}

impl PinnedRole {
    /// That of its tasks, unless the call names another.
    pub fn usual_intent(&self) -> Intent {
        if self.name == "tester" {
            Intent::Tests
        } else {
            Intent::Change
        }
    }

    /// `model` is the call's argument.
    pub async fn of(role: &Role, settings: &Settings, model: Option<&str>) -> Result<Self> {
        Self::with_default(role, settings, model, ROLE_MODEL).await
    }

    /// `default` is the model to use if neither the call nor a setting names one.
    pub async fn with_default(
        role: &Role,
        settings: &Settings,
        model: Option<&str>,
        default: &str,
    ) -> Result<Self> {
        role.component.prepare().await?;
        let own = role_settings(settings, &role.name);
        let chosen = match model {
            Some(name) if !name.trim().is_empty() => Some(name),
            _ => own.model.as_deref().or(role.model.as_deref()),
        };
        let model = settings.model_for(chosen, default);
        Ok(Self {
            name: role.name.clone(),
            description: role.description.clone(),
            version: role.version.clone(),
            hash: role.component.hash.clone(),
            prompt: role.prompt.clone(),
            standards: own.standards.unwrap_or_default(),
            input_limit: catalog::input_tokens(settings, &model),
            model,
            warning: role.warning.clone(),
            hears: role.component.hears().await?,
        })
    }
}

/// The test commands, one a line.
pub fn test_commands(verify: &Option<String>, checks: &[Check]) -> String {
    let commands = verify
        .iter()
        .chain(checks.iter().map(|check| &check.command));
    commands.cloned().collect::<Vec<_>>().join("\n")
}

/// The extra that lets a reviewer try tests, if there is a command to run them.
pub fn may_try_tests(verify: &Option<String>, checks: &[Check]) -> Option<(String, String)> {
    let commands = test_commands(verify, checks);
    (!commands.is_empty()).then(|| ("may-try-tests".to_owned(), commands))
}

/// The role's section of the settings.
pub fn role_settings(settings: &Settings, role: &str) -> RoleSection {
    for (name, section) in &settings.roles {
        if roles::name::same(name, role) {
            return section.clone();
        }
    }
    RoleSection::default()
}
