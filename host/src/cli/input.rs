//! Text that a command reads from standard input or a file.

use std::io::{self, Read};

use crate::error::{Code, Context, Result};
use crate::text;

const LARGEST_INPUT: u64 = 16 << 20;

/// The text as it is given or, for `-`, from standard input.
pub(super) fn or_standard_input(given: &str) -> Result<String> {
    if given != "-" {
        return Ok(given.to_owned());
    }
    read_text(io::stdin()).context("cannot read standard input")
}

pub(super) fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_INPUT {
        return Err(Code::InvalidArgument.error("it is over the limit of 16 MiB"));
    }
    Ok(text::decode(&bytes))
}
