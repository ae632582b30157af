//! The exam of a plan's whole, together with those that its steps have passed. What vouched for a
//! step's lines then vouches for them in the whole.

use std::sync::Arc;

use futures::future::BoxFuture;

use base::error::Result;
use evidence::{Exam, Examiner};

pub struct JointExam {
    own: Arc<dyn Examiner>,
    others: Vec<Exam>,
}

impl JointExam {
    pub fn of(own: Arc<dyn Examiner>, others: Vec<Exam>) -> Arc<dyn Examiner> {
        Arc::new(Self { own, others })
    }

    /// Exams that were written apart may not build together. After any such problem the whole has its
    /// own alone.
    fn joined(&self, mut exam: Exam) -> Exam {
        if exam.problem.is_some() || exam.failure.is_some() || exam.changes.is_empty() {
            return exam;
        }
        for other in &self.others {
            if other.changes.paths().all(|path| !exam.changes.has(path)) {
                exam.changes = exam.changes.with(&other.changes);
                exam.requirements.extend(other.requirements.clone());
            }
        }
        exam
    }
}

impl Examiner for JointExam {
    fn task(&self) -> Result<String> {
        self.own.task()
    }

    fn write(&self, signatures: String) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(async { Ok(self.joined(self.own.write(signatures).await?)) })
    }

    fn mend(&self, problem: String) -> BoxFuture<'_, Result<Exam>> {
        self.own.mend(problem)
    }
}
