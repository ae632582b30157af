//! Where a doubt lies.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use base::text;
use languages::ecosystems::TestId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    File(String),
    /// They count from 1, in the file as the change leaves it.
    Lines {
        path: String,
        first: usize,
        last: usize,
    },
    Test {
        id: TestId,
        /// Not every runner tells it.
        file: Option<String>,
    },
}

impl Place {
    pub fn lines(path: &str, lines: &RangeInclusive<usize>) -> Self {
        Self::Lines {
            path: path.to_owned(),
            first: *lines.start(),
            last: *lines.end(),
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::File(path) | Self::Lines { path, .. } => Some(path),
            Self::Test { file, .. } => file.as_deref(),
        }
    }

    pub fn range(&self) -> Option<RangeInclusive<usize>> {
        match self {
            Self::Lines { first, last, .. } => Some(*first..=*last),
            _ => None,
        }
    }

    pub fn test(&self) -> Option<&TestId> {
        match self {
            Self::Test { id, .. } => Some(id),
            _ => None,
        }
    }

    /// A test is the same whether or not its file is known.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other || (self.test().is_some() && self.test() == other.test())
    }
}

/// On one short line, whatever a file or a test is called.
impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name: &str = match self {
            Self::File(path) | Self::Lines { path, .. } => path,
            Self::Test { id, .. } => id,
        };
        formatter.write_str(&text::head(&text::one_line(name), 300))?;
        match self {
            Self::Lines { first, last, .. } if first == last => write!(formatter, ":{first}"),
            Self::Lines { first, last, .. } => write!(formatter, ":{first}-{last}"),
            _ => Ok(()),
        }
    }
}
