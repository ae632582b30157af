//! What the lead agent is taught, and its section in `AGENTS.md` and the like.

use std::ops::Range;

use super::broken::Broken;
use base::workspace::instructions::{GUIDE_END as END, GUIDE_START as START};

/// The server's `instructions`, and the body of the section.
pub const GUIDE: &str = include_str!("guide.md");

// The lead pays for it on every turn.
const _: () = assert!(GUIDE.len() < 1500);

pub(super) fn add(source: &str) -> Result<String, Broken> {
    let section = format!("{START}## Delegating with glm-crew\n\n{GUIDE}{END}");
    Ok(match find(source)? {
        Some(old) => format!("{}{section}{}", &source[..old.start], &source[old.end..]),
        None if source.is_empty() => section,
        None => format!("{source}\n{section}"),
    })
}

pub(super) fn is_in(source: &str) -> bool {
    source.contains(START.trim_end())
}

pub(super) fn remove(source: &str) -> Result<String, Broken> {
    let Some(old) = find(source)? else {
        return Ok(source.to_owned());
    };
    let mut before = &source[..old.start];
    // The blank line above the section came with it.
    if before.ends_with("\n\n") {
        before = &before[..before.len() - 1];
    }
    Ok(format!("{before}{}", &source[old.end..]))
}

fn find(source: &str) -> Result<Option<Range<usize>>, Broken> {
    let Some(start) = source.find(START) else {
        return Ok(None);
    };
    match source[start..].find(END) {
        Some(length) => Ok(Some(start..start + length + END.len())),
        None => Err(Broken::at(
            source,
            start,
            format!("the section has lost its last line, `{}`", END.trim()),
        )),
    }
}
