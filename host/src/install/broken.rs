//! Why a file's text cannot be edited.

#[derive(Debug)]
pub struct Broken {
    pub line: Option<usize>,
    pub cause: String,
}

impl Broken {
    pub fn at(source: &str, offset: usize, cause: impl ToString) -> Self {
        let before = source.bytes().take(offset);
        Self {
            line: Some(before.filter(|byte| *byte == b'\n').count() + 1),
            cause: cause.to_string(),
        }
    }

    pub fn shape(what: &str, expected: &str) -> Self {
        Self {
            line: None,
            cause: format!("{what} is not {expected}"),
        }
    }
}
