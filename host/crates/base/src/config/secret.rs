//! Keys and tokens, which stay out of logs.

use std::fmt;

/// A value that must not be logged, stored or shown.
#[derive(Clone)]
pub struct Secret(pub String);

impl Secret {
    /// Placeholder keys for local servers, such as `x` or `EMPTY`, are ordinary words that must not
    /// be blanked out.
    const SHORTEST_REAL: usize = 8;

    pub fn is_real(&self) -> bool {
        self.0.len() >= Self::SHORTEST_REAL
    }

    pub fn redact(&self, text: &str) -> String {
        if self.is_real() {
            text.replace(&self.0, "[redacted]")
        } else {
            text.to_owned()
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[redacted]")
    }
}
