//! What the changed lines need of any file but code that can be read.

use super::code::{Numbered, undoing};
use super::ledger::{Need, changed_lines};
use super::unproven::Reason;
use crate::variants::comparison::Comparison;
use base::{Change, diff, text};
use languages::ecosystems::{FileKind, kind_of, may_be_programs_data};
use languages::syntax;

/// Taking out fewer words of a document is mere editing.
const LEAST_REMOVED_WORDS: usize = 8;

/// Lines are counted from 1, and `None` stands for the whole file. A harmless one is left out.
pub fn needs(change: &Change, variants: &Numbered) -> Vec<(Option<usize>, Need)> {
    let kind = kind_of(change);
    let reason = match kind {
        FileKind::Test if change.before.is_none() && may_be_programs_data(&change.path) => {
            Reason::Settings
        }
        FileKind::Test | FileKind::PossibleTest => return Vec::new(),
        FileKind::Document | FileKind::Declarations => return of_document(change),
        FileKind::Source if change.after.is_none() => Reason::Removed,
        FileKind::Source => Reason::NotNoticedIndependently,
        FileKind::Manifest | FileKind::Lock => Reason::Dependencies,
        FileKind::Settings | FileKind::TestSettings | FileKind::Housekeeping => Reason::Settings,
        FileKind::Style => Reason::Style,
        FileKind::Example => Reason::Example,
        FileKind::Generated => Reason::Generated,
    };
    let Some(Comparison { new, .. }) = Comparison::of(change).filter(|_| change.after.is_some())
    else {
        return vec![(None, Need::Reading(reason))];
    };
    // A later one is more likely that of a dependency.
    let version = text::decode(&new.blob.bytes)
        .lines()
        .position(syntax::states_version);
    let version = version.filter(|_| kind == FileKind::Manifest);
    // A test that misses several lines at once may need only one of them.
    let mut of_one_line = variants.to_vec();
    of_one_line.retain(|(_, variant)| variant.lines.start() == variant.lines.end());
    let mut needs = Vec::new();
    for (line, is_removal) in changed_lines(change) {
        let has_code = || {
            let bytes = new.bytes_of(&(line - 1..line));
            !new.outline.tokens_in(&bytes).is_empty()
                || !new.outline.declarations_in(&bytes).is_empty()
        };
        if is_removal || has_code() && version != Some(line - 1) {
            needs.push((
                Some(line),
                Need::Notice(undoing(&of_one_line, line), reason.clone()),
            ));
        }
    }
    needs
}

fn of_document(change: &Change) -> Vec<(Option<usize>, Need)> {
    let [old, new] = [&change.before, &change.after].map(diff::bytes);
    if diff::is_binary(old) || diff::is_binary(new) {
        return Vec::new();
    }
    let (old, new) = (diff::split(old), diff::split(new));
    let words = |lines: &[&[u8]]| text::words(&text::decode(&lines.concat())).count();
    let mut needs = Vec::new();
    for hunk in diff::hunks(&old, &new) {
        let (removed, added) = (words(&old[hunk.old]), words(&new[hunk.new.clone()]));
        if removed >= LEAST_REMOVED_WORDS && removed > 2 * added {
            let line = (!new.is_empty()).then(|| new.len().min(hunk.new.start + 1));
            needs.push((line, Need::Reading(Reason::TextRemoved)));
        }
        for index in hunk
            .new
            .filter(|index| new[*index].starts_with(b"<<<<<<< "))
        {
            needs.push((Some(index + 1), Need::Reading(Reason::Markers)));
        }
    }
    needs
}
