use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::usage::Spending;
use base::config::Requirement;
use base::error::Code;
use evidence::assessment::{Assessment, Doubt};

const JOB: JobId = JobId(7);

/// Reads words such as `passed weak flaky lines=3`. An attempt without a verdict was never judged.
fn attempt(number: u8, words: &str) -> Attempt {
    let mut evidence = Assessment::default();
    let mut attempt = Attempt {
        id: JOB.attempt(number),
        rung: 0,
        status: Status::Done,
        error: None,
        verdict: None,
        evidence: None,
        is_blocked: false,
        changed_files: 1,
        changed_lines: 10,
        unheard_notes: 0,
        spending: Spending::default(),
    };
    for word in words.split_whitespace() {
        match word.split_once('=').unwrap_or((word, "")) {
            ("running", _) => attempt.status = Status::Running,
            ("waiting", _) => attempt.status = Status::Waiting,
            ("blocked", _) => attempt.is_blocked = true,
            ("deaf", _) => attempt.unheard_notes = 1,
            ("unchanged", _) => (attempt.changed_files, attempt.changed_lines) = (0, 0),
            ("rung", rung) => attempt.rung = rung.parse().unwrap(),
            ("lines", lines) => attempt.changed_lines = lines.parse().unwrap(),
            ("unconfirmed", _) => evidence.unconfirmed = Some("No exam".to_owned()),
            ("fixed", _) => evidence.fixed.count = 1,
            ("broken", _) => evidence.broken.count = 1,
            ("still_failing", _) => evidence.still_failing.count = 1,
            ("require", grade) => evidence.required = Some(named::<Requirement>(grade)),
            ("error", code) => {
                attempt.status = Status::Failed;
                attempt.error = Some(named::<Code>(code).error(""));
            }
            ("passed" | "failed" | "unverified", _) => attempt.verdict = Some(named(word)),
            ("weak" | "fair" | "strong", _) => evidence = evidence.with_grade(named(word)),
            _ => evidence.doubts.push(Doubt {
                excerpt: Default::default(),
                code: named(word),
                at: None,
                text: String::new(),
                detail: String::new(),
            }),
        }
    }
    attempt.evidence = attempt.verdict.map(|_| evidence);
    attempt
}

fn named<T: serde::de::DeserializeOwned>(word: &str) -> T {
    serde_json::from_value(json!(word)).unwrap()
}

fn attempts(list: &str) -> Vec<Attempt> {
    let each = list.split(',').filter(|words| !words.is_empty());
    (1..)
        .zip(each)
        .map(|(n, words)| attempt(n, words))
        .collect()
}

fn ladder(rungs: usize, candidates: u8) -> Ladder {
    let rung = |index| Rung {
        model: format!("model-{index}"),
        input_limit: 0,
        provider: None,
    };
    Ladder {
        rungs: (0..rungs).map(rung).collect(),
        candidates,
    }
}

#[test]
fn only_what_a_model_could_mend_calls_for_another() {
    for (words, expected) in [
        ("passed strong", false),
        ("passed fair", false),
        ("passed untested_change", false),
        ("unverified tests_changed", false),
        ("failed", true),
        ("failed fixed", true),
        ("failed still_failing", true),
        ("failed still_failing gave_up blocked", false),
        ("failed fixed broken still_failing", true),
        ("failed fixed still_failing", false),
        ("failed fixed still_failing require=fair", false),
        ("failed fixed still_failing independent_failed", true),
        ("unverified unchanged no_effect", true),
        ("passed gave_up", true),
        ("passed gave_up no_test_results", true),
        ("passed independent_failed", true),
        ("passed untested_change require=fair", true),
        ("passed untested_change incomplete require=fair", true),
        ("unverified tests_changed require=fair", true),
        ("passed fair require=fair", false),
        ("passed fair unconfirmed require=strong", true),
        ("passed fair require=strong", false),
        ("passed incomplete require=fair", false),
        ("passed no_test_results review_open require=fair", false),
        ("unverified unchanged error=UNSUPPORTED_MODEL", true),
        ("failed incomplete error=CONTEXT_TOO_LONG", true),
        ("passed incomplete error=EMPTY_REPLY", false),
        ("failed incomplete error=BUDGET_EXCEEDED", false),
        ("unverified unchanged error=AUTH_FAILED", false),
        ("unverified unchanged error=SERVER_ERROR", false),
        ("unchanged error=VERIFY_UNAVAILABLE", false),
        ("error=CANCELLED", false),
    ] {
        let found = attempt(1, words).calls_for_another_model(Grade::Strong, false);
        assert_eq!(found, expected, "{words}");
    }
    let without_an_exam = attempt(1, "passed fair unconfirmed require=strong");
    assert!(!without_an_exam.calls_for_another_model(Grade::Fair, false));
    for (code, expected) in [("SERVER_ERROR", true), ("BUDGET_EXCEEDED", false)] {
        let stopped = attempt(1, &format!("unverified unchanged error={code}"));
        let at_another_provider = stopped.calls_for_another_model(Grade::Strong, true);
        assert_eq!(at_another_provider, expected, "{code}");
    }
}

#[test]
fn the_best_attempt_wins_wherever_it_stands() {
    let from_worst_to_best = attempts(
        "unchanged error=CANCELLED,
         unverified unchanged no_effect,
         error=TIMEOUT lines=1,
         failed lines=9,
         failed lines=2,
         error=CANCELLED lines=1,
         unverified tests_changed,
         passed incomplete error=TIMEOUT lines=1,
         passed independent_failed lines=1,
         passed untested_change lines=50,
         passed fair lines=70,
         passed fair lines=60,
         passed strong lines=900",
    );
    for pair in from_worst_to_best.windows(2) {
        assert_eq!(best(pair).unwrap().id, pair[1].id);
        assert_eq!(best(pair.iter().rev()).unwrap().id, pair[1].id);
    }
    let equals = attempts("passed fair, passed fair");
    assert_eq!(best(&equals).unwrap().id, JOB.attempt(1));
}

#[test]
fn each_standing_leads_to_its_step() {
    let climb = |rung, after: Option<u8>| Step::Climb {
        rung,
        after: after.map(|number| JOB.attempt(number)),
    };
    for (list, ceiling, expected) in [
        ("", Grade::Strong, climb(0, None)),
        ("running, failed", Grade::Strong, Step::Work),
        ("running, passed fair", Grade::Strong, Step::Work),
        ("running, passed fair", Grade::Fair, Step::Conclude),
        ("running, passed strong", Grade::Strong, Step::Conclude),
        ("failed, passed fair", Grade::Strong, Step::Conclude),
        ("failed, failed lines=2", Grade::Fair, climb(1, Some(2))),
        ("failed, running rung=1", Grade::Fair, Step::Work),
        ("failed, failed rung=1", Grade::Fair, climb(2, Some(2))),
        ("failed, failed rung=2", Grade::Fair, Step::Conclude),
        (
            "failed, unchanged error=BUDGET_EXCEEDED rung=1",
            Grade::Fair,
            Step::Conclude,
        ),
    ] {
        let step = ladder(3, 2).next_step(&attempts(list), ceiling);
        assert_eq!(step, expected, "{list}");
    }
}

#[test]
fn a_job_ends_with_the_error_that_a_resume_would_get_past() {
    for (list, expected) in [
        ("passed fair, error=CANCELLED", None),
        ("failed, error=TIMEOUT", None),
        ("failed error=EMPTY_REPLY, passed fair rung=1", None),
        ("failed, error=TIMEOUT rung=1", Some(Code::Timeout)),
        (
            "failed error=EMPTY_REPLY, unverified unchanged rung=1",
            Some(Code::EmptyReply),
        ),
    ] {
        let found = error_of(&attempts(list)).map(|error| error.code);
        assert_eq!(found, expected, "{list}");
    }
}

#[test]
fn a_bad_ladder_is_told_what_is_wrong() {
    for (given, expected) in [
        (",b", "rung 1 of `,b` is empty"),
        ("a, ,b", "rung 2 of"),
        ("a,", "rung 2 of"),
        ("a,b,c,d,e,f,g,h,i", "has 9 rungs"),
    ] {
        assert!(parse(given).unwrap_err().contains(expected), "{given}");
    }
}

proptest! {
    #![proptest_config(base::testing::seeded())]

    #[test]
    fn spaces_around_a_rung_do_not_count(
        models in prop::collection::vec("[a-zA-Z0-9./:@-]{1,12}", 1..=MOST_RUNGS),
        space in "[ \t\r\n\u{a0}]{0,2}",
    ) {
        let given = format!("{space}{}{space}", models.join(&format!("{space},{space}")));
        prop_assert_eq!(parse(&given), Ok(models));
    }

    #[test]
    fn an_id_leads_back_to_its_job_and_its_rung(
        job in 1..1i64 << 40,
        rung in 0..MOST_RUNGS,
        candidates in 1..=MOST_CANDIDATES,
    ) {
        let ladder = ladder(MOST_RUNGS, candidates);
        for number in ladder.numbers(rung) {
            let id = JobId(job).attempt(number);
            prop_assert_eq!((id.owner(), id.attempt_number()), (JobId(job), Some(number)));
            prop_assert_eq!(&ladder.rungs_from(number)[0].model, &ladder.rungs[rung].model);
            prop_assert!(id.0.to_string().parse::<JobId>().is_err());
        }
    }
}

#[test]
fn a_question_pauses_the_job_unless_an_attempt_has_done_without_the_answer() {
    let rung = Rung {
        model: "a".into(),
        input_limit: 1,
        provider: None,
    };
    let ladder = Ladder {
        rungs: vec![rung.clone(), rung],
        candidates: 2,
    };
    for (other, expected) in [
        ("running", Step::Work),
        ("waiting", Step::Wait),
        ("failed weak", Step::Wait),
        ("passed strong deaf", Step::Wait),
        ("passed strong", Step::Conclude),
    ] {
        let attempts = [attempt(1, "waiting"), attempt(2, other)];
        assert_eq!(
            ladder.next_step(&attempts, Grade::Strong),
            expected,
            "{other}"
        );
    }
}

#[test]
fn work_that_has_heard_the_caller_wins() {
    let attempts = [attempt(1, "passed strong deaf"), attempt(2, "passed fair")];
    assert_eq!(best(&attempts).unwrap().id, JOB.attempt(2));
}
