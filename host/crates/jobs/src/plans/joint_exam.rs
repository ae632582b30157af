//! The exam of a plan's whole, together with those that its steps have passed. A later step can then not
//! break an earlier one unseen, and what vouched for a step's lines vouches for them in the whole.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::step::Origin;
use crate::changes::Stage;
use crate::{JobId, JobStore};
use base::error::Result;
use base::workspace::Blob;
use base::{Change, ChangeSet, text};
use evidence::{Exam, Examiner, NotedRequirement};

pub struct StepsExam {
    /// The step's name.
    step: String,
    changes: ChangeSet,
    requirements: Vec<NotedRequirement>,
}

impl StepsExam {
    /// Those of the steps that have landed. A job that is no plan has none.
    pub fn all_of(jobs: &JobStore, plan: JobId) -> Result<Vec<Self>> {
        let mut exams = Vec::new();
        for step in jobs.steps(plan)? {
            // A mend has sat the exam of the whole.
            if !step.has_landed() || step.origin == Origin::Mend {
                continue;
            }
            let round = jobs.latest_exam_round(step.job)?.unwrap_or_default();
            exams.push(Self {
                step: step.name,
                changes: jobs.changes(step.job, Stage::Exam)?,
                requirements: round.requirements,
            });
        }
        exams.retain(|exam| !exam.changes.is_empty());
        Ok(exams)
    }
}

pub struct JointExam {
    own: Arc<dyn Examiner>,
    of_steps: Vec<StepsExam>,
}

impl JointExam {
    pub fn of(own: Arc<dyn Examiner>, of_steps: Vec<StepsExam>) -> Arc<dyn Examiner> {
        match of_steps.is_empty() {
            true => own,
            false => Arc::new(Self { own, of_steps }),
        }
    }
}

impl Examiner for JointExam {
    fn task(&self) -> Result<String> {
        self.own.task()
    }

    fn write(&self, signatures: String) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(async { Ok(joined(self.own.write(signatures).await?, &self.of_steps)) })
    }

    fn mend(&self, problem: String) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(async {
            let mut exam = self.own.mend(problem.clone()).await?;
            exam.problem.get_or_insert(problem);
            Ok(joined(exam, &self.of_steps))
        })
    }
}

/// Whatever is missing becomes a requirement that no test checks, which keeps the whole from `strong`.
fn joined(mut exam: Exam, of_steps: &[StepsExam]) -> Exam {
    let unchecked = |text: String| NotedRequirement {
        text,
        tests: Vec::new(),
    };
    if exam.changes.is_empty() || exam.failure.is_some() {
        exam.requirements.push(unchecked(
            "The steps work together. The whole's own exam is missing".into(),
        ));
    }
    let problem = exam.problem.clone().unwrap_or_default();
    let mut taken = exam.changes.clone();
    for (other, number) in of_steps.iter().zip(1..) {
        let files: Vec<Change> = other
            .changes
            .iter()
            .map(|file| beside(&taken, file, number))
            .collect();
        taken = taken.with(&files);
        // Exams that were written apart may not build together.
        if files.iter().any(|file| problem.contains(stem(&file.path))) {
            let step = &other.step;
            exam.requirements.push(unchecked(format!(
                "Step `{step}` still passes its exam, which did not run together with the others"
            )));
        } else {
            exam.changes = exam.changes.with(&files);
            exam.requirements.extend(other.requirements.clone());
        }
    }
    exam
}

/// The `file`, under another name if one of the `others` has its own. In Java and PHP, a class is named
/// like its file.
fn beside(others: &ChangeSet, file: &Change, number: usize) -> Change {
    let is_other = |known: &Change| known.after != file.after;
    let (Some(content), true) = (&file.after, others.find(&file.path).is_some_and(is_other)) else {
        return file.clone();
    };
    let old = stem(&file.path);
    // Runners know tests by the start of a name or by its end, so the number goes between.
    let place = match old.to_ascii_lowercase().find("exam") {
        Some(start) => start + "exam".len(),
        None if old.starts_with("test") => old.len(),
        None => old.floor_char_boundary(1),
    };
    let new = format!("{}{number}{}", &old[..place], &old[place..]);
    let start = file.path.rfind('/').map_or(0, |slash| slash + 1);
    let renamed =
        text::decode(&content.bytes).replace(&format!("class {old}"), &format!("class {new}"));
    Change {
        path: format!(
            "{}{new}{}",
            &file.path[..start],
            &file.path[start + old.len()..]
        ),
        before: None,
        after: Some(Blob::new(renamed, content.mode)),
    }
}

/// A file's name without its extension.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joint(own: &[&str], problem: Option<&str>, of_steps: &[&str]) -> (String, usize) {
        let exam = Exam {
            changes: own
                .iter()
                .map(|path| Change::of(path, "-", "own"))
                .collect(),
            problem: problem.map(String::from),
            failure: None,
            requirements: Vec::new(),
        };
        let of_step = |(path, number): (&&str, u8)| StepsExam {
            step: number.to_string(),
            changes: [Change::of(path, "-", &number.to_string())].into(),
            requirements: Vec::new(),
        };
        let exam = joined(exam, &Vec::from_iter(of_steps.iter().zip(1..).map(of_step)));
        (
            Vec::from_iter(exam.changes.paths()).join(" "),
            exam.requirements.len(),
        )
    }

    #[test]
    fn files_of_one_name_are_all_kept_and_stay_tests() {
        for (path, renamed) in [
            ("t/test_exam_a.py", "t/test_exam1_a.py"),
            ("a.exam.test.ts", "a.exam1.test.ts"),
            ("exam_a_test.go", "exam1_a_test.go"),
            ("ExamATest.java", "Exam1ATest.java"),
            ("test_a.py", "test_a1.py"),
            ("tax_test.go", "t1ax_test.go"),
        ] {
            let (paths, unchecked) = joint(&[path], None, &[path]);
            assert!(
                paths.split(' ').any(|it| it == renamed) && paths.contains(path),
                "{paths}"
            );
            assert_eq!(unchecked, 0);
        }
    }

    #[test]
    fn an_exam_that_is_left_out_is_a_requirement_that_nothing_checks() {
        let steps = ["exam_a_test.go", "exam_b_test.go"];
        assert_eq!(joint(&[], None, &steps), (steps.join(" "), 1));
        let problem = Some("./exam_a_test.go:3: TestExam redeclared");
        assert_eq!(
            joint(&["own.go"], problem, &steps),
            ("exam_b_test.go own.go".into(), 1)
        );
    }
}
