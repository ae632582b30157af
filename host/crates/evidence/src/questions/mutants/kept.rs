//! Keeps each catch for later versions of the change. It holds for as long as its test enters no
//! function that has been revised, and nothing else has. Even an added test may change what another meets.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::bench::Bench;
use super::mutant::{Form, Mutant};
use super::reach::{self, BlockPlace};
use crate::probe::Cut;
use crate::variants::{Purpose, purpose};
use base::text;
use base::workspace::Blob;
use languages::ecosystems::{Outcome, TestId};
use languages::syntax;

/// Fewer are tried again as quickly as a run could tell whether they hold.
const WORTH_A_RUN: usize = 8;

pub struct Catches<'a> {
    bench: &'a Bench<'a>,
    record: Record,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// Of each changed file.
    shapes: BTreeMap<String, Shape>,
    /// By the name of the form that the test caught.
    tests: BTreeMap<String, TestId>,
}

/// Hashes of a file's parts.
#[derive(PartialEq, Serialize, Deserialize)]
struct Shape {
    bodies: Vec<String>,
    rest: String,
}

impl<'a> Catches<'a> {
    /// Those of the version that was last tried which still hold.
    pub async fn recall(bench: &'a Bench<'a>) -> Result<Self, Cut> {
        let mut record = Record::default();
        if bench.judges.are_alone {
            return Ok(Self { bench, record });
        }
        for change in bench.version.changes {
            let shape = block_in_place(|| Shape::of(&change.path, &change.after));
            record.shapes.insert(change.path.clone(), shape);
        }
        let kept = bench.prober.lab.recall(&name_of_record(bench));
        if let Some(earlier) = kept.and_then(|json| serde_json::from_value(json).ok()) {
            record.tests = still_holding(bench, earlier, &record.shapes).await?;
        }
        Ok(Self { bench, record })
    }

    pub fn apply_to(&self, mutants: &mut [Mutant]) {
        for mutant in mutants {
            let test = self.record.tests.get(&name_of(mutant));
            mutant.caught_by = test.map(|test| BTreeSet::from([test.clone()]));
        }
    }

    pub fn keep(&mut self, mutants: &[Mutant]) {
        if self.bench.judges.are_alone || self.bench.prober.is_early() {
            return;
        }
        for mutant in mutants {
            if let Some(test) = mutant.caught_by.as_ref().and_then(BTreeSet::first) {
                self.record.tests.insert(name_of(mutant), test.clone());
            }
        }
        let record = serde_json::json!(self.record);
        self.bench
            .prober
            .lab
            .keep(&name_of_record(self.bench), record);
    }
}

async fn still_holding(
    bench: &Bench<'_>,
    mut earlier: Record,
    shapes: &BTreeMap<String, Shape>,
) -> Result<BTreeMap<String, TestId>, Cut> {
    let Some(revised) = block_in_place(|| revised_bodies(bench, &earlier.shapes, shapes)) else {
        return Ok(BTreeMap::new());
    };
    let usual = bench.version.usual;
    earlier
        .tests
        .retain(|_, id| usual.outcome(id) == Some(Outcome::Passed));
    if revised.is_empty() {
        return Ok(earlier.tests);
    }
    if earlier.tests.len() < WORTH_A_RUN {
        return Ok(BTreeMap::new());
    }
    let tests = earlier.tests.values().cloned().collect();
    let reached = reach::watch(bench, &revised, Some(&tests)).await?;
    for body in &revised {
        let entering = reached.tests_of(body);
        earlier
            .tests
            .retain(|_, id| entering.is_some_and(|tests| !tests.contains(id)));
    }
    Ok(earlier.tests)
}

/// `None` if the two versions differ in more than the bodies of functions in the source.
fn revised_bodies(
    bench: &Bench,
    earlier: &BTreeMap<String, Shape>,
    now: &BTreeMap<String, Shape>,
) -> Option<BTreeSet<BlockPlace>> {
    if earlier.keys().any(|path| !now.contains_key(path)) {
        return None;
    }
    let mut revised = BTreeSet::new();
    for (path, shape) in now {
        let change = bench.version.changes.find(path)?;
        let original = Shape::of(path, &change.before);
        let before = earlier.get(path).unwrap_or(&original);
        if before == shape {
            continue;
        }
        if purpose(change) != Purpose::Source || before.rest != shape.rest {
            return None;
        }
        let bodies = syntax::function_bodies(path, &change.after.as_ref()?.bytes);
        for (index, body) in bodies.iter().enumerate() {
            if before.bodies.get(index) != shape.bodies.get(index) {
                revised.insert((path.clone(), body.start));
            }
        }
    }
    Some(revised)
}

impl Shape {
    fn of(path: &str, file: &Option<Blob>) -> Self {
        let bytes: &[u8] = file.as_ref().map_or(&[], |blob| &blob.bytes);
        let mut rest = format!("{:?}", file.as_ref().map(|blob| blob.mode)).into_bytes();
        let (mut bodies, mut position) = (Vec::new(), 0);
        for body in syntax::function_bodies(path, bytes) {
            rest.extend(&bytes[position..body.start]);
            rest.push(0);
            position = body.end;
            bodies.push(text::sha256(&bytes[body]));
        }
        rest.extend(&bytes[position..]);
        let rest = text::sha256(rest);
        Self { bodies, rest }
    }
}

fn name_of_record(bench: &Bench) -> String {
    format!("catches {:?}", bench.prober.commands())
}

/// It stays the same while other functions of the file are revised.
fn name_of(mutant: &Mutant) -> String {
    let own_bytes = |form: &Form| match &form.enclosure {
        Some(enclosure) => text::sha256(&form.bytes()[enclosure.variant_body.clone()]),
        None => text::sha256(form.bytes()),
    };
    let variant = mutant.variant;
    let forms: Vec<String> = mutant.forms.iter().map(own_bytes).collect();
    // Functions may share a name, and their blanks a body.
    let first = mutant
        .forms
        .first()
        .and_then(|form| form.enclosure.as_ref());
    let function = first.map(|enclosure| enclosure.function);
    text::sha256(format!("{:?}", (&variant.path, function, forms)))
}
