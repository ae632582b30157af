//! A variant while it is being tried.

use std::collections::BTreeSet;

use crate::variants::Variant;
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::TestId;
use languages::syntax::{self, Enclosure};

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// By these tests. A variant that hangs or crashes the run has none.
    Caught(BTreeSet<TestId>),
    Survived,
    Unbuilt,
}

pub struct Mutant<'a> {
    /// Its place among the variants.
    pub number: usize,
    pub variant: &'a Variant,
    /// One or two. A test has to notice only one of them.
    pub forms: Vec<Form>,
    pub caught_by: Option<BTreeSet<TestId>>,
}

/// One content of a variant's file.
pub struct Form {
    /// From the snapshot.
    pub change: Change,
    pub enclosure: Option<Enclosure>,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Open,
    /// Some tests have missed it in a runner that was kept warm.
    MissedInRounds,
    /// The whole suite has missed it.
    Survived,
    Unbuilt,
}

impl<'a> Mutant<'a> {
    /// This blocks. `sources` has the variant's file.
    pub fn new(number: usize, variant: &'a Variant, sources: &ChangeSet) -> Self {
        let mut contents = vec![variant.content()];
        contents.extend(variant.second_content().map(Some));
        let form = |content| Form::new(&variant.path, content, sources);
        Self {
            number,
            variant,
            forms: contents.into_iter().map(form).collect(),
            caught_by: None,
        }
    }

    /// Whether a further test could change its fate.
    pub fn is_open(&self) -> bool {
        self.caught_by.is_none() && self.forms.iter().any(Form::is_open)
    }

    pub fn fate(&self) -> Fate {
        match &self.caught_by {
            Some(tests) => Fate::Caught(tests.clone()),
            None if self.forms.iter().all(|it| it.standing == Standing::Unbuilt) => Fate::Unbuilt,
            None => Fate::Survived,
        }
    }
}

impl Form {
    pub fn new(path: &str, content: Option<Blob>, sources: &ChangeSet) -> Self {
        let source = sources.find(path);
        let enclosure = match (source.and_then(|it| it.after.as_ref()), &content) {
            (Some(own), Some(other)) => syntax::enclosure(path, &own.bytes, &other.bytes),
            _ => None,
        };
        Self {
            change: Change {
                path: path.to_owned(),
                before: source.and_then(|change| change.before.clone()),
                after: content,
            },
            enclosure,
            standing: Standing::Open,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::MissedInRounds)
    }

    pub fn bytes(&self) -> &[u8] {
        self.change.after.as_ref().map_or(&[], |blob| &blob.bytes)
    }
}
