//! Helpers for putting prompts together.

/// The parts that are not blank, with an empty line between them.
pub fn paragraphs(parts: &[&str]) -> String {
    let parts: Vec<_> = parts
        .iter()
        .map(|part| part.trim_end())
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("\n\n")
}

/// A Markdown section, or nothing if `body` is blank.
pub fn section(heading: &str, body: &str) -> String {
    if body.trim().is_empty() {
        String::new()
    } else {
        format!("## {heading}\n\n{}", body.trim_end())
    }
}

/// A code block that nothing in `content` can close, or nothing if `content` is empty.
pub fn fenced(content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    let longest_run = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let content = content.strip_suffix('\n').unwrap_or(content);
    format!("{fence}\n{content}\n{fence}")
}

/// At most `limit` bytes of `text`, from its start and its end, around a mark that says how much
/// is missing.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    let missing = text.len() - head.len() - tail.len();
    format!("{head}\n[{missing} bytes left out]\n{tail}")
}

/// The start of the first line that is not blank.
pub fn headline(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or("");
    &line[..line.floor_char_boundary(200)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("```sh\nls\n```\n"), "````\n```sh\nls\n```\n````");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn clipping_is_bounded_and_marked(text in "\\PC{0,80}", limit in 0..120usize) {
            let clipped = clip(&text, limit);
            prop_assert!(clipped.len() <= limit + 30);
            prop_assert_eq!(clipped.contains(" bytes left out]"), text.len() > limit);
        }
    }
}
