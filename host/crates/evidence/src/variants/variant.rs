//! One way of breaking a change, which some test ought to notice.

use std::ops::RangeInclusive;
use std::sync::Arc;

use base::workspace::Blob;
use languages::syntax::{self, Splice};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariantKind {
    UndoneHunk,
    /// A new function that is as good as blank already, taken out.
    UndoneStub,
    BlankedFunction,
    Mutation,
    /// A slip in a changed condition, in words that can follow "when".
    Condition(String),
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub path: String,
    /// The lines of the new file that it questions, counted from 1. A deletion has the line that
    /// now stands in its place.
    pub lines: RangeInclusive<usize>,
    pub kind: VariantKind,
    /// The function that it lies in or brings back, such as `Cart.total`.
    pub function: Option<String>,
    /// Whether it is a doubt that no test notices it.
    pub is_required: bool,
    pub(super) recipe: Recipe,
}

/// How to make a variant's content. All variants of a file share its bytes.
#[derive(Clone, Debug)]
pub(super) enum Recipe {
    /// The file as it was, or none if it is new.
    Whole(Option<Arc<Blob>>),
    /// Edits of the new file, and perhaps a second choice of them.
    Edits {
        new: Arc<Blob>,
        choices: Vec<Vec<Splice>>,
    },
    Hunk {
        old: Arc<Blob>,
        new: Arc<Blob>,
        undo: Vec<Splice>,
        /// Undoes all changes to the definition around the hunk.
        undo_definition: Option<Arc<Splice>>,
    },
}

impl Variant {
    /// A test notices this merely by using the name.
    pub fn undoes_stub(&self) -> bool {
        self.kind == VariantKind::UndoneStub
    }

    pub fn is_condition(&self) -> bool {
        matches!(self.kind, VariantKind::Condition(_))
    }

    /// The file in this variant, or `None` if it must be removed. Each call builds it anew.
    pub fn content(&self) -> Option<Blob> {
        match &self.recipe {
            Recipe::Whole(blob) => blob.as_deref().cloned(),
            Recipe::Edits { new, choices } => Some(edited(new, choices.first()?)),
            Recipe::Hunk {
                old,
                new,
                undo,
                undo_definition,
            } => {
                let mut blob = edited(new, undo);
                // One half of a change, such as the opening of a block, cannot be undone alone.
                if let Some(wider) = undo_definition
                    && syntax::parses(&self.path, &blob.bytes) == Some(false)
                    && syntax::parses(&self.path, &new.bytes) == Some(true)
                {
                    blob = edited(new, std::slice::from_ref(wider));
                }
                if let Some(bytes) =
                    syntax::mend_imports(&self.path, &blob.bytes, &old.bytes, &new.bytes)
                {
                    blob.bytes = bytes.into();
                }
                Some(blob)
            }
        }
    }

    /// A blanked function with another default. It is to be tried if the first goes unnoticed,
    /// since that may be just what the tests expect, or if the first does not build.
    pub fn second_content(&self) -> Option<Blob> {
        match &self.recipe {
            Recipe::Edits { new, choices } => Some(edited(new, choices.get(1)?)),
            _ => None,
        }
    }
}

fn edited(blob: &Blob, edits: &[Splice]) -> Blob {
    Blob {
        bytes: syntax::apply(&blob.bytes, edits).into(),
        mode: blob.mode,
    }
}
