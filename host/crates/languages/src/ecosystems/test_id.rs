//! The name by which a test is known from one run to the next.

use std::borrow::Borrow;
use std::fmt::{self, Display};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// `FILE::NAME`, or `PACKAGE::NAME` for Go and `CLASS::NAME` for JUnit XML. A name that repeats ends
/// in ` #2`, ` #3` and so on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(String);

impl TestId {
    /// The file, package or class.
    pub fn unit(&self) -> &str {
        self.0.split("::").next().unwrap_or_default()
    }

    /// The unit and the name within it, if the id has both.
    pub fn parts(&self) -> Option<(&str, &str)> {
        self.0.split_once("::")
    }

    /// The id of the test's function: less its parameters, its Go subtest and its number as a repeat.
    ///
    /// A title in JavaScript or RSpec is free text, so values that were formatted into it stay.
    pub fn function(&self) -> Self {
        let id = match self.0.rsplit_once(" #") {
            Some((start, number)) if number.parse::<u32>().is_ok() => start,
            _ => &self.0,
        };
        let Some((unit, name)) = id.split_once("::") else {
            return id.into();
        };
        let is_name = |character: char| character.is_alphanumeric() || "_:$".contains(character);
        let rest = name.trim_start_matches(is_name);
        let extension = unit.rsplit('.').next().unwrap_or_default();
        let has_titles = ["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "rb"];
        if rest.starts_with(['[', '(', '/', '{'])
            && rest != name
            && !has_titles.contains(&extension)
        {
            return id[..id.len() - rest.len()].into();
        }
        id.into()
    }
}

impl From<&str> for TestId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl From<String> for TestId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl Deref for TestId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TestId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0, formatter)
    }
}

impl fmt::Debug for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_dropped() {
        for (id, expected) in [
            ("t/a[1].py::C::test_x[a::b/c] #2", "t/a[1].py::C::test_x"),
            ("shop/cart::TestX/sub/deep", "shop/cart::TestX"),
            ("shop.CartTest::adds(int)[2]", "shop.CartTest::adds"),
            (
                "a.test.ts::add() > takes [1] #3",
                "a.test.ts::add() > takes [1]",
            ),
            ("src/lib.rs::add (doctest) #2", "src/lib.rs::add (doctest)"),
            ("plain", "plain"),
        ] {
            assert_eq!(&*TestId::from(id).function(), expected);
        }
    }
}
