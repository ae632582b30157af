//! Tokens of a file that has no grammar here, going by its comment marks.

use super::tokens::{BYTE_ORDER_MARK, Token, hash};

pub struct CommentMarks {
    line: &'static [&'static str],
    block: Option<(&'static str, &'static str)>,
    /// How the lines that import start.
    imports: &'static [&'static str],
    /// Whether indentation, line ends and the spaces around punctuation are free.
    is_free_form: bool,
}

impl CommentMarks {
    pub fn like_c(imports: &'static [&'static str]) -> Self {
        Self::free_form(&["//"], Some(("/*", "*/")), imports)
    }

    pub fn free_form(
        line: &'static [&'static str],
        block: Option<(&'static str, &'static str)>,
        imports: &'static [&'static str],
    ) -> Self {
        Self {
            line,
            block,
            imports,
            is_free_form: true,
        }
    }

    pub fn by_line(line: &'static [&'static str], imports: &'static [&'static str]) -> Self {
        Self {
            line,
            block: None,
            imports,
            is_free_form: false,
        }
    }
}

pub fn tokens(marks: &CommentMarks, source: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut in_block = false;
    let text = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
    let mut offset = source.len() - text.len();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let code = line.trim_ascii_start();
        let indent = line.len() - code.len();
        let is_import = !in_block && starts_with_any(code, marks.imports);
        let mut position = if is_import { line.len() } else { indent };
        while position < line.len() {
            let follows_space = position == 0 || line[position - 1].is_ascii_whitespace();
            let rest = &line[position..];
            let is_shebang = offset == 0 && rest.starts_with(b"#!");
            if let Some(length) = block_comment(rest, marks, &mut in_block) {
                position += length;
            } else if rest[0].is_ascii_whitespace() {
                position += 1;
            } else if follows_space && !is_shebang && starts_with_any(rest, marks.line) {
                break;
            } else {
                let length = token_length(rest, marks.is_free_form);
                tokens.push(Token {
                    start: offset + position,
                    text: hash(rest[..length].trim_ascii_end()),
                    // Where layout matters, a token's place tells whether it starts its line.
                    depth: if !marks.is_free_form && position == indent {
                        indent + 1
                    } else {
                        0
                    },
                    is_incidental: false,
                });
                position += length;
            }
        }
        offset += line.len();
    }
    tokens
}

pub fn imports(marks: &CommentMarks, source: &[u8]) -> Vec<Token> {
    let mut lines = Token::by_line(source, 0..source.len(), false);
    lines.retain(|line| starts_with_any(&source[line.start..], marks.imports));
    lines
}

/// How many bytes to skip, if `rest` starts in a block comment or with one.
fn block_comment(rest: &[u8], marks: &CommentMarks, in_block: &mut bool) -> Option<usize> {
    let (open, close) = marks.block?;
    let mark = if *in_block { close } else { open };
    if rest.starts_with(mark.as_bytes()) {
        *in_block = !*in_block;
        return Some(mark.len());
    }
    if *in_block { Some(1) } else { None }
}

fn token_length(rest: &[u8], is_free_form: bool) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    if is_free_form && !is_word(rest[0]) && !b"\"'`".contains(&rest[0]) {
        return 1;
    }
    let mut quote = None;
    let mut length = 0;
    while let Some(&byte) = rest.get(length) {
        match quote {
            Some(_) if byte == b'\\' => length += 1,
            Some(open) if byte == open => quote = None,
            Some(_) => {}
            None if b"\"'`".contains(&byte) => quote = Some(byte),
            None if byte.is_ascii_whitespace() || is_free_form && !is_word(byte) => break,
            None => {}
        }
        length += 1;
    }
    length.min(rest.len())
}

fn starts_with_any(text: &[u8], starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| text.starts_with(start.as_bytes()))
}
