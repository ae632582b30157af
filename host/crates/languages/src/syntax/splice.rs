//! Replacements of parts of a file.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Splice {
    /// The bytes to replace.
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Splice {
    pub fn replace(range: Range<usize>, text: impl Into<Vec<u8>>) -> Self {
        Self {
            range,
            text: text.into(),
        }
    }

    pub fn insert(offset: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(offset..offset, text)
    }
}

/// `source` with the edits made. An edit that overlaps an earlier one is left out.
pub fn apply(source: &[u8], edits: &[Splice]) -> Vec<u8> {
    let mut sorted: Vec<&Splice> = edits.iter().collect();
    sorted.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = Vec::with_capacity(source.len());
    let mut position = 0;
    for edit in sorted {
        if edit.range.start < position {
            continue;
        }
        result.extend_from_slice(&source[position..edit.range.start]);
        result.extend_from_slice(&edit.text);
        position = edit.range.end;
    }
    result.extend_from_slice(&source[position..]);
    result
}
