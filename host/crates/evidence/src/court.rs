//! The doubts that a machine can raise and not settle, and the judge who may clear them. Work on
//! which there was any ruling is `fair` at best.

use std::collections::BTreeSet;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Place;
use crate::assessment::Doubt;
use crate::facts::Failure;
use crate::test_edits::TestEdits;
use base::error::Result;
use base::{Change, ChangeSet, diff, text};
use languages::syntax;

/// More doubts than this are no slip of the rules.
const MOST_MATTERS: usize = 30;
/// The judge rules on nothing that it has not seen whole.
const LONGEST_MATTER: usize = 30_000;
/// In bytes. A word or two of any task would fit any doubt.
const SHORTEST_QUOTE: usize = 10;

pub trait Judge: Send + Sync {
    /// What the caller has said of the work. A commit's message and a model's words are not among it.
    fn callers_words(&self) -> Result<Vec<String>>;
    fn rule<'a>(&'a self, matters: &'a [Matter]) -> BoxFuture<'a, Result<Vec<Opinion>>>;
}

/// What the judge says of one matter, not yet checked.
#[derive(Deserialize)]
pub struct Opinion {
    /// From 1.
    pub number: usize,
    /// There is none if it strikes a test.
    pub quote: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Matter {
    pub kind: MatterKind,
    /// All that the judge is told of it.
    pub text: String,
    /// The files of the exam, for one of its tests.
    pub exam: ChangeSet,
    /// The same in any version of the work that has the same matter.
    key: String,
    /// For the lead.
    summary: String,
    places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatterKind {
    OldTest,
    Removal,
    ExamTest,
    UnnoticedChange,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    key: String,
    pub places: Vec<Place>,
    pub text: String,
}

impl Matter {
    /// An edit of a file that judges the work. The `failures` are those of old tests on the new source.
    pub fn of_test_edit(change: &Change, failures: &[Failure]) -> Self {
        let edits = TestEdits::guarded(change);
        let mut shown = edits.shown();
        let [old, new] = [&change.before, &change.after].map(diff::bytes);
        if diff::is_binary(old) || diff::is_binary(new) {
            shown = format!("-{}\n+{}\n", named_by_hash(old), named_by_hash(new));
        } else if shown.is_empty() {
            shown = diff::unified(old, new, diff::CONTEXT, diff::deadline());
        }
        let lines = edits
            .altered_lines()
            .into_iter()
            .filter(|_| change.after.is_some());
        let mut places: Vec<Place> = lines
            .map(|line| Place::lines(&change.path, &(line..=line)))
            .collect();
        if places.is_empty() {
            places.push(Place::File(change.path.clone()));
        }
        let mut text = format!("The change edits {}:\n{}", change.path, shown);
        for failure in failures.iter().take(10) {
            text += &format!(
                "\nAs it was before, {} fails now: {}",
                failure.name, failure.message
            );
        }
        Self {
            kind: MatterKind::OldTest,
            text,
            exam: ChangeSet::default(),
            key: key_of(&change.path, &shown),
            summary: "this changes existing tests".to_owned(),
            places,
        }
    }

    pub fn of_doubt(kind: MatterKind, doubt: &Doubt, changes: &ChangeSet) -> Self {
        let path = doubt.at.as_ref().and_then(Place::path).unwrap_or_default();
        let lines = &doubt.excerpt.lines;
        let change = changes
            .find(path)
            .filter(|_| lines.iter().any(|it| it.sign == '+'));
        let code = change.map(|it| syntax::test_lines(path, diff::bytes(&it.after)));
        let mut shown = String::new();
        for line in lines {
            // A new comment could be the worker's argument.
            if line.sign != '+' {
                shown += &format!("{}{}\n", line.sign, line.text);
            } else if let Some(it) = code
                .iter()
                .flatten()
                .find(|it| Some(it.number) == line.number)
            {
                shown += &format!("+{}\n", it.code);
            }
        }
        let about = match kind {
            MatterKind::Removal => "",
            _ => &shown,
        };
        Self {
            kind,
            text: format!("In {path}, {}:\n{shown}", doubt.text),
            exam: ChangeSet::default(),
            key: key_of(&format!("{path} {}", doubt.text), about),
            summary: doubt.text.clone(),
            places: Vec::from_iter(doubt.at.clone()),
        }
    }

    pub fn of_exam_test(failure: &Failure, exam: &ChangeSet, passed_before: bool) -> Self {
        let id = failure.name.clone();
        let sources = exam
            .iter()
            .map(|file| text::sha256(diff::bytes(&file.after)));
        let before = if passed_before {
            "passes"
        } else {
            "does not pass"
        };
        Self {
            kind: MatterKind::ExamTest,
            text: format!(
                "{} {before} without the change, and fails with it: {}",
                failure.name, failure.message
            ),
            exam: exam.clone(),
            key: key_of(&format!("{id} {}", sources.collect::<String>()), ""),
            summary: "this independent test fails".to_owned(),
            places: vec![Place::Test { id, file: None }],
        }
    }

    pub fn is_about(&self, doubt: &Doubt) -> bool {
        self.summary == doubt.text && self.places == doubt.at.as_slice()
    }

    /// The ruling among these that clears it, with the places that it has now.
    pub fn cleared_by(&self, rulings: &[Ruling]) -> Option<Ruling> {
        let ruling = rulings.iter().find(|ruling| ruling.key == self.key)?;
        Some(Ruling {
            places: self.places.clone(),
            ..ruling.clone()
        })
    }

    fn ruling(&self, opinion: &Opinion, words: &[String]) -> Option<Ruling> {
        let reason = text::head(&text::one_line(&opinion.reason), 400);
        let text = match &opinion.quote {
            Some(quote) if words.iter().any(|words| is_quoted(quote, words)) => {
                let quote = text::head(&text::one_line(quote), 300);
                format!(
                    "{}. The judge found that \"{quote}\" calls for that: {reason}",
                    self.summary
                )
            }
            None if self.kind == MatterKind::ExamTest && !reason.is_empty() => {
                format!("{}. The judge struck it: {reason}", self.summary)
            }
            _ => return None,
        };
        Some(Ruling {
            key: self.key.clone(),
            places: Vec::new(),
            text,
        })
    }
}

fn named_by_hash(bytes: &[u8]) -> String {
    match bytes.is_empty() {
        true => "(nothing)".to_owned(),
        false => format!("(binary data {})", &text::sha256(bytes)[..16]),
    }
}

/// Line numbers and context take no part.
fn key_of(subject: &str, diff: &str) -> String {
    let changed: String = diff
        .split_inclusive('\n')
        .filter(|line| line.starts_with(['+', '-']))
        .collect();
    text::sha256(format!("{subject}\n{changed}"))[..16].to_owned()
}

/// Letter case, spacing and punctuation may differ.
fn is_quoted(quote: &str, words: &str) -> bool {
    let plain = |text: &str| Vec::from_iter(text::words(&text.to_lowercase())).join(" ");
    let (quote, words) = (plain(quote), plain(words));
    // Chinese and Japanese have no spaces.
    let is_clause = match quote.is_ascii() {
        true => quote.contains(' ') && format!(" {words} ").contains(&format!(" {quote} ")),
        false => words.contains(&quote),
    };
    !quote.is_empty() && quote == words || is_clause && quote.len() >= SHORTEST_QUOTE
}

/// What the judge has been asked about one job's work.
#[derive(Default)]
pub struct Court(Mutex<Record>);

#[derive(Default)]
struct Record {
    rulings: Vec<Ruling>,
    /// Each matter with the words under which it was heard. Asking again would be another draw.
    heard: BTreeSet<(String, String)>,
    failure: Option<String>,
}

impl Court {
    pub fn with(rulings: Vec<Ruling>) -> Self {
        Self(Mutex::new(Record {
            rulings,
            ..Record::default()
        }))
    }

    pub fn rulings(&self) -> Vec<Ruling> {
        self.0.lock().rulings.clone()
    }

    pub fn note(&self) -> Option<String> {
        let failure = self.0.lock().failure.clone()?;
        Some(format!(
            "the judge could not be heard, so it cleared nothing: {failure}"
        ))
    }

    /// Puts the matters that are new to the judge, and tells whether it has cleared any.
    pub async fn hear(&self, judge: &dyn Judge, mut matters: Vec<Matter>) -> Result<bool> {
        let words = judge.callers_words()?;
        let under = text::sha256(words.concat());
        if words.is_empty() || matters.len() > MOST_MATTERS {
            return Ok(false);
        }
        matters.retain(|matter| matter.text.len() <= LONGEST_MATTER);
        matters.retain(|matter| {
            self.0
                .lock()
                .heard
                .insert((matter.key.clone(), under.clone()))
        });
        if matters.is_empty() {
            return Ok(false);
        }
        let answer = judge.rule(&matters).await;
        let mut record = self.0.lock();
        let known = record.rulings.len();
        match answer {
            Ok(opinions) => {
                for opinion in opinions {
                    let matter = matters.get(opinion.number.wrapping_sub(1));
                    record
                        .rulings
                        .extend(matter.and_then(|it| it.ruling(&opinion, &words)));
                }
            }
            Err(error) if error.code.is_own_fault() => return Err(error),
            Err(error) => record.failure = Some(text::head(&error.to_string(), 300)),
        }
        Ok(record.rulings.len() > known)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_quote_is_a_clause_of_the_task() {
        let task = "Tidy the code.\r\nShipping   costs `6` from now on. 运费改为六元。";
        for (quote, expected) in [
            ("“shipping costs 6”", true),
            ("运费改为六元", true),
            ("Shipping costs 7", false),
            ("hipping costs 6", false),
            ("the", false),
            ("Shipping", false),
            ("", false),
        ] {
            assert_eq!(is_quoted(quote, task), expected, "{quote}");
        }
        assert!(is_quoted("Drop x", "Drop x."));
    }

    #[test]
    fn only_a_test_of_the_exam_can_be_struck() {
        let strike = Opinion {
            number: 1,
            quote: None,
            reason: "Wrong.".into(),
        };
        let failure = Failure {
            name: "t::a".into(),
            file: None,
            message: String::new(),
        };
        let test = Matter::of_exam_test(&failure, &ChangeSet::default(), false);
        let edit = Matter::of_test_edit(&Change::of("test_a.py", "a", "b"), &[]);
        assert!(test.ruling(&strike, &[]).is_some());
        assert!(edit.ruling(&strike, &[]).is_none());
    }

    #[test]
    fn a_binary_fixture_of_any_size_can_be_put_to_the_judge() {
        let change = Change::of("tests/a.whl", &"a\0\n".repeat(LONGEST_MATTER), "");
        assert!(Matter::of_test_edit(&change, &[]).text.len() < 100);
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn no_word_that_the_task_lacks_can_be_quoted(task in "[a-c .]{0,40}", quote in "[a-c .]{0,9}z[a-c ]{0,9}") {
            prop_assert!(!is_quoted(&quote, &task));
        }
    }
}
