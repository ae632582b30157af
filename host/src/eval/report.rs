//! How each model did on each task, and the sums of that.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::tasks::{Found, PassedOver};
use base::error::{Error, Result};
use evidence::Verdict;
use evidence::assessment::Grade;
use jobs::JobId;
use jobs::usage::{Cost, rounded};

/// One model on one task.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub model: String,
    pub job_id: JobId,
    pub solved: bool,
    /// The first few of the commit's tests that the work does not pass, or why none was run.
    pub failures: Vec<String>,
    /// The verdict and the grade are the job's own, which knew nothing of those tests.
    pub verdict: Option<Verdict>,
    pub grade: Option<Grade>,
    pub error: Option<Error>,
    #[serde(flatten)]
    pub cost: Cost,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Report {
    pub models: Vec<ModelTotal>,
    pub tasks: Vec<TaskScores>,
    pub passed_over: Vec<PassedOver>,
    /// How many jobs are still to be run or judged.
    pub left: usize,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct ModelTotal {
    pub model: String,
    pub tasks: usize,
    pub solved: usize,
    pub strong: usize,
    pub strong_but_wrong: usize,
    #[serde(flatten)]
    pub cost: Cost,
    pub cost_per_solved_usd: Option<f64>,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct TaskScores {
    pub commit: String,
    pub subject: String,
    pub scores: Vec<Score>,
}

impl Report {
    /// What the store has on these tasks, from this run and from earlier ones.
    pub fn so_far(plan: &Plan, found: &Found) -> Result<Self> {
        let mut tasks = Vec::new();
        let mut left = 0;
        for task in &found.tasks {
            let mut scores = Vec::new();
            for model in &plan.models {
                match plan.app.jobs.trial_score(&task.key, model)? {
                    Some(score) => scores.push(score),
                    None => left += 1,
                }
            }
            tasks.push(TaskScores {
                commit: task.commit.hash.clone(),
                subject: task.commit.subject(),
                scores,
            });
        }
        let scores: Vec<&Score> = tasks.iter().flat_map(|task| &task.scores).collect();
        let totals = plan
            .models
            .iter()
            .map(|model| ModelTotal::of(model, &scores));
        Ok(Self {
            models: totals.collect(),
            tasks,
            passed_over: found.passed_over.clone(),
            left,
        })
    }
}

impl ModelTotal {
    fn of(model: &str, scores: &[&Score]) -> Self {
        let own = scores.iter().filter(|score| score.model == model);
        let solved = own.clone().filter(|score| score.solved).count();
        let strong = own
            .clone()
            .filter(|score| score.grade == Some(Grade::Strong));
        let cost: Cost = own.clone().map(|score| score.cost).sum();
        let mut seconds = 0.0;
        for score in own.clone() {
            seconds += score.seconds;
        }
        Self {
            model: model.to_owned(),
            tasks: own.count(),
            solved,
            strong: strong.clone().count(),
            strong_but_wrong: strong.filter(|score| !score.solved).count(),
            cost,
            cost_per_solved_usd: match solved {
                0 => None,
                _ => cost.usd.map(|usd| rounded(usd / solved as f64)),
            },
            seconds: rounded(seconds),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(model: &str, solved: bool, grade: Grade, cost_usd: Option<f64>) -> Score {
        Score {
            model: model.to_owned(),
            job_id: JobId(1),
            solved,
            failures: Vec::new(),
            verdict: None,
            grade: Some(grade),
            error: None,
            cost: Cost::new(cost_usd.unwrap_or_default(), cost_usd.is_none()),
            seconds: 1.5,
        }
    }

    #[test]
    fn a_solved_task_bears_the_cost_of_the_unsolved_ones() {
        let scores = [
            &score("a", true, Grade::Strong, Some(0.1)),
            &score("a", true, Grade::Weak, Some(0.2)),
            &score("a", false, Grade::Strong, Some(0.3)),
            &score("unpriced", true, Grade::Fair, None),
            &score("mixed", true, Grade::Fair, None),
            &score("mixed", true, Grade::Fair, Some(0.2)),
            &score("hopeless", false, Grade::Weak, Some(0.1)),
        ];
        let expected = ModelTotal {
            model: "a".into(),
            tasks: 3,
            solved: 2,
            strong: 2,
            strong_but_wrong: 1,
            cost: Cost::new(0.6, false),
            cost_per_solved_usd: Some(0.3),
            seconds: 4.5,
        };
        assert_eq!(ModelTotal::of("a", &scores), expected);
        assert_eq!(ModelTotal::of("unpriced", &scores).cost.usd, None);
        assert_eq!(ModelTotal::of("mixed", &scores).cost, Cost::new(0.2, true));
        assert_eq!(
            ModelTotal::of("hopeless", &scores).cost_per_solved_usd,
            None
        );
    }
}
