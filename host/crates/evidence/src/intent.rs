//! What a change is meant to do, where nobody has said.

use crate::grading::Intent;
use crate::variants::{Variant, is_inert, variants};
use base::{Change, ChangeSet};
use languages::ecosystems::{FileKind, Purpose, kind_of, language_of, purpose};

/// No diff shows that code behaves as before, so only the caller can name a refactoring.
pub fn intent_of(changes: &ChangeSet) -> Intent {
    let has_tests = changes.iter().any(changes_tests);
    let is_new_behaviour =
        |variant: &Variant| variant.is_required || has_tests && changes_settings(changes, variant);
    if variants(changes).iter().any(is_new_behaviour) {
        Intent::Change
    } else if changes.iter().any(changes_code) {
        // Code was only moved, or removed together with its uses.
        Intent::Refactor
    } else if has_tests {
        Intent::Tests
    } else {
        Intent::Other
    }
}

pub(crate) fn changes_code(change: &Change) -> bool {
    kind_of(change) == FileKind::Source && !is_inert(change)
}

fn changes_settings(changes: &ChangeSet, variant: &Variant) -> bool {
    changes.find(&variant.path).map(kind_of) == Some(FileKind::Settings)
}

fn changes_tests(change: &Change) -> bool {
    let after = change.after.as_ref();
    purpose(change) == Purpose::Tests
        && after.is_some_and(|blob| language_of(&change.path).defines_tests(&blob.bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::workspace::Blob;

    fn change(path: &str, before: &str, after: &str) -> Change {
        let file = |text: &str| (!text.is_empty()).then(|| Blob::new(text.to_owned(), 0o644));
        Change {
            path: path.to_owned(),
            before: file(before),
            after: file(after),
        }
    }

    #[test]
    fn the_most_demanding_file_decides() {
        let code = "def a():\n    return 1\n";
        let test = change("test_a.py", "", "def test_a(): pass\n");
        let document = change("README.md", "a\n", "b\n");
        let comment = change("a.py", code, &format!("# One.\n{code}"));
        for (changes, expected) in [
            (
                vec![change("a.py", code, &code.replace('1', "2")), test.clone()],
                Intent::Change,
            ),
            (
                vec![change("a.py", code, ""), change("b.py", "", code)],
                Intent::Refactor,
            ),
            (vec![test, comment.clone(), document.clone()], Intent::Tests),
            (
                vec![comment, document, change("conftest.py", "", "a = 1\n")],
                Intent::Other,
            ),
        ] {
            assert_eq!(intent_of(&changes.into()), expected);
        }
    }
}
