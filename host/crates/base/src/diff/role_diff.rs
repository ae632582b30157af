//! The diff that a role reads.
//!
//! Released roles parse it and journals hash what they make of it, so its form never changes: no
//! name is quoted, and each text is in UTF-8 whatever its encoding.

use std::borrow::Cow;

use super::lines::{CONTEXT, bytes, deadline, is_binary, unified};
use super::patch::mode_lines;
use crate::Change;
use crate::workspace::{Blob, Charset};

pub fn role_diff(changes: &[Change]) -> String {
    let deadline = deadline();
    let mut text = String::new();
    for Change {
        path,
        before,
        after,
    } in changes
    {
        text += &format!("diff --git a/{path} b/{path}\n");
        text += &mode_lines(before.as_ref(), after.as_ref());
        let old_name = name(before, 'a', path);
        let new_name = name(after, 'b', path);
        let old = decoded(bytes(before));
        let new = decoded(bytes(after));
        if is_binary(&old) || is_binary(&new) {
            text += &format!("Binary files {old_name} and {new_name} differ\n");
        } else if old != new {
            text += &format!("--- {old_name}\n+++ {new_name}\n");
            text += &unified(&old, &new, CONTEXT, deadline);
        }
    }
    text
}

fn name(side: &Option<Blob>, prefix: char, path: &str) -> String {
    match side {
        Some(_) => format!("{prefix}/{path}"),
        None => "/dev/null".to_owned(),
    }
}

fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Charset::of(bytes) {
        Ok(charset) => charset.decode(bytes).into_bytes().into(),
        Err(_) => bytes.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_unquoted_and_binary_files_unprinted() {
        let changes = [Change::of("a\"b", "x", "y"), Change::of("logo", "\0", "-")];
        let expected = "diff --git a/a\"b b/a\"b\n--- a/a\"b\n+++ b/a\"b\n@@ -1 +1 @@\n-x\n+y\n\
                        diff --git a/logo b/logo\ndeleted file mode 100644\n\
                        Binary files a/logo and /dev/null differ\n";
        assert_eq!(role_diff(&changes), expected);
    }
}
