//! What the server sends to the page. `assets/shapes.d.ts` is made from these types.

use serde::Serialize;

use super::actions::Action;
use evidence::assessment::{
    Assessment, DoubtCode, Grade, Independent, Lines, Mutants, RequirementCheck, Review, TestList,
};
use evidence::{Verdict, VerifySummary};
use jobs::changes::FileTotal;
use jobs::plans::{self, Phase};
use jobs::usage::{Cost, DailyUsage};
use jobs::{JobId, Status, attempt_list};

/// What the list shows of a job.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Row {
    pub id: JobId,
    pub project: String,
    pub subject: String,
    pub doer: String,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub grade: Option<Grade>,
    pub applied: bool,
    pub model: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    pub progress: String,
    pub question: Option<String>,
    pub error: Option<String>,
    pub created_at: i64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Listing {
    pub project: String,
    pub waiting: Vec<Row>,
    pub review: Vec<Row>,
    pub running: Vec<Row>,
    pub others: Vec<Row>,
    pub has_more: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Job {
    #[serde(flatten)]
    pub row: Row,
    pub details: Details,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Details {
    pub task: String,
    pub account: Option<String>,
    pub warnings: Vec<String>,
    pub verify: Option<VerifySummary>,
    #[serde(flatten)]
    pub work: Work,
    pub partly_applied: bool,
    pub applied_files: Vec<String>,
    pub attempts: Vec<Attempt>,
    pub steps: Vec<Step>,
    /// That of which the job does a step.
    pub plan: Option<JobId>,
    pub actions: Vec<Action>,
    pub continues: Option<JobId>,
    pub verifies: Option<JobId>,
    pub follow_ups: Vec<JobId>,
    pub tokens: i64,
}

/// The diff of a job or of one attempt, with what was found in it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Work {
    pub files: Vec<FileTotal>,
    pub marks: Vec<Mark>,
    pub evidence: Option<Evidence>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Attempt {
    #[serde(flatten)]
    pub row: attempt_list::Row,
    #[serde(flatten)]
    pub work: Work,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Step {
    name: String,
    job: JobId,
    title: String,
    after: Vec<String>,
    phase: Phase,
    grade: Option<Grade>,
    detail: String,
}

/// A doubt or a finding, at its lines of the diff.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Mark {
    pub path: String,
    /// The first and the last, or none for the file as a whole.
    pub lines: Option<(usize, usize)>,
    /// A doubt's code, a finding's severity, or `unproven`.
    pub kind: String,
    pub text: String,
    /// Its place among the job's doubts, if it is one.
    pub doubt: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Evidence {
    grade: Grade,
    fixed: TestList,
    broken: TestList,
    still_failing: TestList,
    mutants: Mutants,
    independent: Independent,
    review: Review,
    doubts: Vec<Doubt>,
    lines: Option<Lines>,
    unproven: Vec<Unproven>,
    requirements: Vec<RequirementCheck>,
    unconfirmed: Option<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Doubt {
    code: DoubtCode,
    at: Option<String>,
    text: String,
    detail: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Unproven {
    at: String,
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Spending {
    pub days: Vec<String>,
    pub spent: Vec<DailyUsage>,
}

impl Step {
    pub fn of(step: &plans::Step) -> Self {
        Self {
            name: step.name.clone(),
            job: step.job,
            title: step.title().to_owned(),
            after: step.after.clone(),
            phase: step.phase,
            grade: step.grade,
            detail: step.detail(),
        }
    }
}

impl Work {
    pub fn of(files: Vec<FileTotal>, evidence: Option<&Assessment>) -> Self {
        let doubts = evidence.map_or(&[][..], |evidence| &evidence.doubts);
        let mut marks = Vec::new();
        for (index, doubt) in doubts.iter().enumerate() {
            if let Some(place) = &doubt.at
                && let Some(file) = files.iter().find(|file| place.path() == Some(&file.path))
            {
                marks.push(Mark {
                    path: file.path.clone(),
                    lines: place.range().map(|lines| lines.into_inner()),
                    kind: doubt.code.to_string(),
                    text: doubt.text.clone(),
                    doubt: Some(index),
                });
            }
        }
        for unproven in evidence.iter().flat_map(|evidence| &evidence.unproven) {
            if let Some(file) = files
                .iter()
                .find(|file| unproven.at.path() == Some(&file.path))
            {
                marks.push(Mark {
                    path: file.path.clone(),
                    lines: unproven.at.range().map(|lines| lines.into_inner()),
                    kind: "unproven".to_owned(),
                    text: unproven.reason.words(),
                    doubt: None,
                });
            }
        }
        Self {
            files,
            marks,
            evidence: evidence.map(Evidence::of),
        }
    }
}

impl Evidence {
    fn of(found: &Assessment) -> Self {
        let doubts = found.doubts.iter().map(|doubt| Doubt {
            code: doubt.code,
            at: doubt.at.as_ref().map(ToString::to_string),
            text: doubt.text.clone(),
            detail: doubt.particulars(),
        });
        Self {
            grade: found.grade(),
            fixed: found.fixed.clone(),
            broken: found.broken.clone(),
            still_failing: found.still_failing.clone(),
            mutants: found.mutants,
            independent: found.independent,
            review: found.review,
            doubts: doubts.collect(),
            lines: found.lines,
            unproven: (found.unproven.iter())
                .map(|it| Unproven {
                    at: it.at.to_string(),
                    text: it.reason.words(),
                })
                .collect(),
            requirements: found.requirements.clone(),
            unconfirmed: found.unconfirmed.clone(),
            notes: found.notes.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::{env, fs};

    use ts_rs::{Config, TS, TypeVisitor};

    use super::*;
    use crate::tools::crew::ApplyReply;
    use jobs::delegation::Branch;
    use jobs::session::transcript::Entry;

    /// The declarations of the types that it is shown, and of all that those hold.
    #[derive(Default)]
    struct Declarations(BTreeMap<String, String>);

    impl TypeVisitor for Declarations {
        fn visit<T: TS + ?Sized + 'static>(&mut self) {
            let config = Config::new().with_large_int("number");
            if T::output_path().is_some() && !self.0.contains_key(&T::name(&config)) {
                self.0.insert(T::name(&config), T::decl(&config));
                T::visit_dependencies(self);
            }
        }
    }

    #[test]
    fn the_page_has_the_types_of_what_it_is_sent() {
        let mut declarations = Declarations::default();
        declarations.visit::<Listing>();
        declarations.visit::<Job>();
        declarations.visit::<Work>();
        declarations.visit::<Cost>();
        declarations.visit::<Spending>();
        declarations.visit::<Entry>();
        declarations.visit::<Branch>();
        declarations.visit::<ApplyReply>();
        let mut made = "// Made from web/shapes.rs by `UPDATE_DOCS=1 cargo test`.\n".to_owned();
        for declaration in declarations.0.values() {
            let lines: Vec<&str> = declaration.lines().map(str::trim_end).collect();
            made += &format!("\n{}\n", lines.join("\n"));
        }

        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/assets/shapes.d.ts");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, &made).unwrap();
        }
        assert_eq!(
            fs::read_to_string(path).unwrap(),
            made,
            "run with UPDATE_DOCS=1"
        );
    }
}
