//! After a miss, shows the model the lines that it most likely meant.

use super::reading::numbered;
use crate::text;

/// Below this share of common letter pairs, two texts have little to do with each other.
const LEAST_LIKENESS: f32 = 0.5;
/// Only so many quoted lines are compared, which bounds the time for a large file.
const COMPARED_LINES: usize = 12;
const WORDS: usize = 16;

/// What to tell the model when `old` is not among the file's `lines`.
pub fn explain_miss(lines: &[&str], old: &str) -> String {
    let quoted: Vec<_> = old.trim_matches('\n').lines().collect();
    let Some(start) = nearest(lines, &quoted) else {
        return "`old` is not in the file, and no lines there are like it. Find the place with grep."
            .into();
    };
    let shown = excerpt(lines, start, quoted.len());
    let oddity = odd_character(&lines[start..], &quoted).unwrap_or_default();
    text::paragraphs(&[
        &format!("`old` is not in the file. The nearest lines are:\n{shown}"),
        &oddity,
    ])
}

/// `count` numbered lines from the index `start`.
pub fn excerpt(lines: &[&str], start: usize, count: usize) -> String {
    let mut shown = String::new();
    for (index, line) in lines.iter().enumerate().skip(start).take(count) {
        shown += &numbered(index + 1, line.trim_end_matches('\n'), 500);
    }
    text::clip(shown.trim_end_matches('\n'), 3_000)
}

/// The index at which the file is most like the quoted lines. Long lines weigh more.
fn nearest(lines: &[&str], quoted: &[&str]) -> Option<usize> {
    let quoted: Vec<_> = quoted.iter().take(COMPARED_LINES).map(pairs).collect();
    let weight: f32 = quoted.iter().map(|line| count(line) as f32).sum();
    let lines: Vec<_> = lines.iter().map(pairs).collect();
    let mut best = None;
    let mut best_score = LEAST_LIKENESS * weight;
    for start in 0..lines.len() {
        let compared = lines[start..].iter().zip(&quoted);
        let score = compared
            .map(|(line, quoted)| likeness(line, quoted) * count(quoted) as f32)
            .sum();
        if score > best_score {
            (best, best_score) = (Some(start), score);
        }
    }
    best
}

/// The set of a line's pairs of neighbouring bytes, hashed into bits.
fn pairs(line: &&str) -> [u64; WORDS] {
    let mut bits = [0; WORDS];
    let mut previous = b' ';
    for byte in line.bytes().filter(|byte| !byte.is_ascii_whitespace()) {
        let bit = (usize::from(previous) * 131 + usize::from(byte)) % (WORDS * 64);
        bits[bit / 64] |= 1 << (bit % 64);
        previous = byte;
    }
    bits
}

fn count(bits: &[u64; WORDS]) -> u32 {
    bits.iter().map(|word| word.count_ones()).sum()
}

/// From 0 to 1. It is high also when the quote is only a part of the line.
fn likeness(line: &[u64; WORDS], quoted: &[u64; WORDS]) -> f32 {
    let common = count(&std::array::from_fn(|index| line[index] & quoted[index])) as f32;
    let size = 0.85 * count(quoted) as f32 + 0.15 * count(line) as f32;
    common / size.max(1.0)
}

/// Names a character that is easily taken for another, if only one side has it.
fn odd_character(lines: &[&str], quoted: &[&str]) -> Option<String> {
    for (line, quoted) in lines.iter().zip(quoted) {
        for (has, lacks, side) in [(line, quoted, "The file"), (quoted, line, "`old`")] {
            let is_odd = |character: &char| {
                !character.is_ascii() && !character.is_alphanumeric() && !lacks.contains(*character)
            };
            if let Some(odd) = has.chars().find(is_odd) {
                return Some(format!("{side} has `{odd}` (U+{:04X}) there.", odd as u32));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &[&str] = &[
        "def greet(name):\n",
        "    return f\"It\u{2019}s good to see you, {name}\"  # Shown at the till.\n",
        "\n",
        "def total(prices):\n",
        "    return sum(prices)\n",
    ];

    #[test]
    fn a_typographic_character_is_shown_and_named() {
        let told = explain_miss(FILE, "It's good to see you");
        assert!(told.contains("2\t    return f\"It\u{2019}s good"), "{told}");
        assert!(told.contains("The file has `\u{2019}` (U+2019)"), "{told}");
    }

    #[test]
    fn a_wrong_first_line_does_not_hide_the_place() {
        let told = explain_miss(FILE, "def sum_up(items):\n    return sum(prices)");
        assert!(told.contains("4\tdef total(prices):\n5\t"), "{told}");
    }

    #[test]
    fn unrelated_lines_are_not_offered() {
        assert!(explain_miss(FILE, "SELECT * FROM orders;").contains("no lines there"));
    }
}
