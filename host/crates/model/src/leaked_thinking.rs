//! Thinking that a server has left in the content of a reply.

/// Parts thinking that leaked into the content from the answer. A tag that the answer itself holds,
/// in code, in quotes, as a word or after an opening tag of its own, stays.
pub(super) fn split_thinking(content: &str) -> (&str, &str) {
    if let Some(opened) = content.trim_start().strip_prefix("<think>") {
        let (thought, answer) = opened.split_once("</think>").unwrap_or((opened, ""));
        return (thought, answer.trim_start());
    }
    match content.split_once("</think>") {
        Some((before, after)) if !is_part_of_answer(before, after) => (before, after.trim_start()),
        _ => ("", content),
    }
}

/// Whether the closing tag between `before` and `after` is something that the answer speaks of.
fn is_part_of_answer(before: &str, after: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let in_code_block = before.matches("```").count() % 2 == 1;
    let in_tool_call =
        before.matches("<tool_call>").count() > before.matches("</tool_call>").count();
    let in_quotes = ['`', '"']
        .iter()
        .any(|&quote| line.matches(quote).count() % 2 == 1 && after.contains(quote));
    let is_a_word = ['\'', ' ']
        .iter()
        .any(|&around| before.ends_with(around) && after.starts_with(around));
    in_code_block || in_tool_call || in_quotes || is_a_word || before.contains("<think>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leaked_thinking_is_taken_out() {
        assert_eq!(split_thinking("adding up</think>12"), ("adding up", "12"));
        assert_eq!(
            split_thinking("<think>try ```x``` </think>\n12"),
            ("try ```x``` ", "12")
        );
        assert_eq!(split_thinking("<think>on and on"), ("on and on", ""));
        for answer in [
            "```python\nEND = x</think>\n```",
            "Strip the `</think>` tag.",
            "text.split(\"</think>\")",
            "text.split('</think>')",
            "It writes <think>this</think> first.",
            "<tool_call>write_file<arg_key>content</arg_key>\
             <arg_value></think></arg_value></tool_call>",
        ] {
            assert_eq!(split_thinking(answer), ("", answer));
        }
    }
}
