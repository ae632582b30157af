//! How a grade changes after it was given: on a later verification, or for a message that the
//! worker never heard. Nothing here does I/O.

use crate::assessment::{Assessment, Doubt, DoubtCode, Earned, Grade};
use crate::judgement::Judgement;
use crate::{Ruling, Verdict};

/// A job's work, about to be verified again on the project as it is now.
pub struct Regrading {
    earned: Earned,
    is_applied: bool,
    is_anew: bool,
}

impl Regrading {
    /// A good grade stands unless something now speaks against it. A weak one is earned anew, which
    /// takes a tree without the change to compare with, unless it `is_recent`.
    pub fn of(
        verdict: Option<Verdict>,
        evidence: Assessment,
        is_applied: bool,
        is_recent: bool,
    ) -> Self {
        let earned = match evidence.earned {
            Some(earned) => *earned,
            None => Earned { verdict, evidence },
        };
        Self {
            is_anew: earned.evidence.grade == Grade::Weak && !is_applied && !is_recent,
            earned,
            is_applied,
        }
    }

    pub fn rulings(&self) -> Vec<Ruling> {
        self.earned.evidence.rulings.clone()
    }

    /// Whether all questions are to be asked again.
    pub fn is_anew(&self) -> bool {
        self.is_anew
    }

    /// The judgement, less a pass that rests on tests which the work itself has changed. Once it is
    /// applied, the tests that it replaced are no longer there to object.
    pub fn revise(&self, judgement: Judgement) -> Judgement {
        let Earned { verdict, evidence } = &self.earned;
        let has_bent_tests = *verdict != Some(Verdict::Passed)
            && (evidence.has(DoubtCode::TestsChanged) || evidence.has(DoubtCode::TestsNotRun));
        if self.is_applied && has_bent_tests && judgement.verdict() == Verdict::Passed {
            return judgement.passing_only_its_own_tests();
        }
        judgement
    }

    /// The evidence from here on, given the `verdict` and what has been found `now`.
    pub fn conclude(self, verdict: Verdict, now: Assessment) -> Assessment {
        let earlier = &self.earned.evidence;
        let mut found = match self.is_anew {
            true => regraded(earlier, now),
            false => confirmed(earlier.clone(), now, self.is_applied),
        };
        let is_new_grade = self.is_anew && verdict != Verdict::Failed;
        let is_lowered = (found.grade, &found.doubts) != (earlier.grade, &earlier.doubts)
            || Some(verdict) != self.earned.verdict;
        if is_lowered && !is_new_grade {
            found.earned = Some(Box::new(self.earned));
        }
        found
    }
}

impl Assessment {
    /// The work resolves conflicts in these files by dropping what the user wrote there.
    pub fn add_dropped_edits(&mut self, paths: &[String]) {
        let text = "the change removes your own side of a conflict, or a part of it";
        let doubts: Vec<Doubt> = paths
            .iter()
            .map(|it| Doubt::new(DoubtCode::Removed, text).at_file(it))
            .collect();
        add_doubts(self, doubts.iter());
    }

    /// Work that was done without hearing these messages may pass its tests, and still not be what
    /// is wanted.
    pub fn add_unheard(&mut self, messages: &[String]) {
        let text = "the work was done without hearing your message";
        let doubt = Doubt::new(DoubtCode::Incomplete, text).showing(messages.join("\n"));
        self.grade = Grade::Weak;
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }
}

/// A test that was seen to pass by luck is not cleared by more luck.
fn regraded(earlier: &Assessment, mut now: Assessment) -> Assessment {
    let doubts = earlier.doubts.iter();
    add_doubts(&mut now, doubts.filter(|old| old.code == DoubtCode::Flaky));
    now
}

/// The `earlier` evidence, lowered by what only the commands and the exam have shown `now`.
fn confirmed(earlier: Assessment, now: Assessment, is_applied: bool) -> Assessment {
    let mut found = Assessment {
        broken: now.broken,
        still_failing: now.still_failing,
        ..earlier
    };
    // The exam tells nothing by passing where the snapshot has the change too.
    if !is_applied || now.independent.ran > 0 {
        if found.grade == Grade::Strong && now.independent.passed == 0 {
            found.grade = Grade::Fair;
            found.unconfirmed = now.unconfirmed;
        }
        if found.independent.passed > 0 && now.independent.passed == 0 {
            // What the exam had vouched for is now to be read.
            found.lines = None;
        }
        found.independent = now.independent;
    }
    if found.grade == Grade::Weak && found.doubts.is_empty() && now.grade != Grade::Weak {
        let text = "the change is applied, so nothing shows which tests need it";
        found.doubts.push(Doubt::new(DoubtCode::Incomplete, text));
    }
    if now.grade == Grade::Weak {
        found.grade = Grade::Weak;
    }
    add_doubts(&mut found, now.doubts.iter());
    found
}

fn add_doubts<'a>(found: &mut Assessment, doubts: impl Iterator<Item = &'a Doubt>) {
    for doubt in doubts {
        if !doubt.is_among(&found.doubts) {
            found.doubts.push(doubt.clone());
        }
        found.grade = Grade::Weak;
    }
    found.doubts.sort_by_key(|doubt| doubt.code);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assessment::Independent;

    fn assessed(grade: Grade, passed: usize, doubts: &[DoubtCode]) -> Assessment {
        let doubt = |code: &DoubtCode| Doubt::new(*code, "");
        Assessment {
            grade,
            independent: Independent {
                passed,
                ran: passed,
            },
            doubts: doubts.iter().map(doubt).collect(),
            ..Assessment::default()
        }
    }

    #[test]
    fn a_grade_stands_unless_something_now_speaks_against_it() {
        use Grade::{Fair, Strong, Weak};
        let failed = [DoubtCode::IndependentFailed];
        for (earlier, now, is_applied, expected, doubts) in [
            (Strong, assessed(Fair, 2, &[]), false, Strong, 0),
            (Strong, assessed(Fair, 0, &[]), false, Fair, 0),
            (Strong, assessed(Fair, 0, &[]), true, Strong, 0),
            (Strong, assessed(Weak, 1, &failed), false, Weak, 1),
            (Fair, assessed(Strong, 2, &[]), false, Fair, 0),
            (Fair, assessed(Weak, 0, &[]), true, Weak, 0),
            (Weak, assessed(Fair, 0, &[]), true, Weak, 1),
        ] {
            let found = confirmed(assessed(earlier, 2, &[]), now, is_applied);
            assert_eq!((found.grade, found.doubts.len()), (expected, doubts));
        }
    }

    #[test]
    fn of_earlier_doubts_only_luck_outlasts_a_new_grade() {
        let earlier = assessed(Grade::Weak, 0, &[DoubtCode::NoEffect, DoubtCode::Flaky]);
        let found = regraded(&earlier, assessed(Grade::Fair, 0, &[]));
        assert_eq!(found, assessed(Grade::Weak, 0, &[DoubtCode::Flaky]));
    }
}
