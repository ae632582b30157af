//! The kinds of list in which ecosystems state their facts.

use std::sync::LazyLock;

use regex::Regex;

/// Plain words, or paths.
pub type Words = &'static [&'static str];
/// Names of files or folders, for [`is_listed`].
pub type Names = &'static [&'static str];
pub type Pairs = &'static [(&'static str, &'static str)];
/// A regular expression that [`patterns!`] has made of several.
pub type Patterns = LazyLock<Regex>;

/// Matches what any of these regular expressions does. It is compiled when it is first used.
macro_rules! patterns {
    ($($source:expr),* $(,)?) => {
        base::text::pattern!(&$crate::ecosystems::lists::any_of(&[$($source),*]))
    };
}
pub(super) use patterns;

pub fn any_of(patterns: &[&str]) -> String {
    // No character is in both sets.
    const NOTHING: &str = "[a&&b]";
    if patterns.is_empty() {
        return NOTHING.to_owned();
    }
    format!("(?:{})", patterns.join(")|(?:"))
}

/// Whether `name` is among `names`, where a `*` at the start or the end stands for any text.
pub fn is_listed(name: &str, names: Names) -> bool {
    names.iter().any(|listed| {
        if let Some(ending) = listed.strip_prefix('*') {
            name.ends_with(ending)
        } else if let Some(start) = listed.strip_suffix('*') {
            name.starts_with(start)
        } else {
            name == *listed
        }
    })
}
