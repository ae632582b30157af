//! What a plan pins for its steps, and the spec that each step gets from that.

use serde::{Deserialize, Serialize};

use super::intents::guess_intent;
use super::order::Order;
use super::step::Origin;
use crate::ladder::Ladder;
use crate::spec::{Delegation, PinnedRole, Spec, Work};
use base::config::{Requirement, Settings};
use base::error::{Code, Context, Result};
use base::text;
use evidence::assessment::Grade;
use evidence::grading::{Grading, Intent};

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// The roles that steps may have. The first is for a step that names none.
    pub workers: Vec<Worker>,
    /// Of the whole.
    pub reviewer: PinnedRole,
    /// The call's, which is for each step that names none.
    pub intent: Option<Intent>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Worker {
    pub role: PinnedRole,
    pub ladder: Option<Ladder>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StepTerms {
    /// What to attach once the steps before it have landed.
    pub files: Vec<String>,
    /// The plan's `hidden` globs. Those tests are for the whole, so this step's runs lack them too.
    pub unseen: Vec<String>,
    /// Otherwise a lead has chosen the step's intent, or glm-crew has guessed it.
    pub is_intent_callers: bool,
}

/// A step that is not stored yet.
#[derive(Clone)]
pub struct NewStep {
    pub name: String,
    pub after: Vec<String>,
    pub origin: Origin,
    pub spec: Spec,
}

impl Plan {
    pub fn roles(&self) -> impl Iterator<Item = &PinnedRole> {
        let workers = self.workers.iter().map(|worker| &worker.role);
        workers.chain([&self.reviewer])
    }

    fn worker(&self, name: Option<&str>) -> Result<&Worker> {
        let name = name.unwrap_or_default().trim();
        let is_it = |it: &&Worker| name.is_empty() || roles::name::same(&it.role.name, name);
        self.workers.iter().find(is_it).ok_or_else(|| {
            let choices = text::suggest(name, self.workers.iter().map(|it| &*it.role.name));
            let name = text::head(name, 60);
            Code::RoleNotFound.error(format!("the team has no member `{name}`. {choices}"))
        })
    }
}

/// The lowest grade at which a step with this `grading` lands.
pub fn grade_to_land(grading: &Grading) -> Grade {
    grading.require.map_or(Grade::Fair, Grade::from)
}

/// Gives a `step` of the `plan` this intent, and the exam and the required grade that go with it.
pub fn hold_to(intent: Intent, step: &mut Delegation, plan: &Delegation) {
    step.grading.intent = intent;
    step.examiner = plan.examiner.clone().filter(|_| intent.has_exam());
    // Weak work does not land, so it is worth a better model.
    step.grading.require = match plan.grading.require {
        Some(Requirement::Strong) if step.examiner.is_some() => Some(Requirement::Strong),
        Some(Requirement::Weak) => Some(Requirement::Weak),
        _ => Some(Requirement::Fair),
    };
}

/// A step of the plan that has the spec `whole`.
pub fn new_step(
    settings: &Settings,
    whole: &Spec,
    order: Order,
    origin: Origin,
) -> Result<NewStep> {
    let Some(
        edit @ Delegation {
            plan: Some(plan), ..
        },
    ) = whole.work.edit()
    else {
        return Err(Code::Internal.error("only a plan has steps"));
    };
    let naming = format!("step `{}`", order.id);
    let Worker { role, ladder } = plan.worker(order.role.as_deref()).context(&naming)?.clone();
    let mut terms = StepTerms {
        files: order.files,
        unseen: Vec::new(),
        is_intent_callers: match order.intent {
            Some(_) => origin == Origin::Caller,
            None => plan.intent.is_some() || origin == Origin::Mend,
        },
    };
    let mut grading = edit.grading.clone();
    // What mends the whole is graded as the whole.
    if origin != Origin::Mend {
        terms.unseen = std::mem::take(&mut grading.hidden);
        grading.intent = order
            .intent
            .or(plan.intent)
            .or(guess_intent(&order.task))
            .unwrap_or(role.usual_intent());
        (grading.mixed_intents, grading.subjects) = (None, Vec::new());
    }
    let (doer, intent) = (role.name.clone(), grading.intent);
    let mut step = Delegation {
        role,
        ladder,
        grading,
        step: Some(terms),
        members: Vec::new(),
        dispatch: None,
        apply: false,
        plan: None,
        ..edit.clone()
    };
    hold_to(intent, &mut step, edit);
    let spec = Spec::new(settings, &doer, &order.task, Work::Edit(Box::new(step)));
    Ok(NewStep {
        spec: Spec {
            effort: whole.effort,
            ..spec.context(&naming)?
        },
        name: order.id,
        after: order.after,
        origin,
    })
}
