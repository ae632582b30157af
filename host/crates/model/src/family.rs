//! Reads a GLM's version and variant out of the many names that servers give it.

use std::sync::LazyLock;

use regex::Regex;

use base::text::pattern;

/// As in `glm-5.3-flash`, `zai-glm-5-3`, `glm-5p3` and `glm4.7`.
static GLM: LazyLock<Regex> = pattern!(
    r"(?x) (?: ^ | [^a-z] ) glm -? (?<major> [0-9] ) (?: [.p-] (?<minor> [0-9] ) )?
      (?<rest> $ | v.* | [-_].* )"
);
/// A date, or a word for the release or the weights' format, none of which changes the price.
static LABEL: LazyLock<Regex> = pattern!(r"^(?:[0-9]+|latest|preview|fp[0-9]+|awq|gguf|maas)$");

#[derive(Debug, PartialEq)]
pub(super) struct Family {
    pub version: (u8, u8),
    /// Such as `flash`, or empty for the main model.
    pub variant: String,
}

impl Family {
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        // A vendor comes before a slash, and a tag after a colon, an `@` or a bracket.
        let own_part = name.rsplit('/').next()?.split([':', '@', '[']).next()?;
        let found = GLM.captures(own_part)?;
        let minor = found.name("minor").map_or("0", |digit| digit.as_str());
        let words = found["rest"].split(['-', '_']);
        let words: Vec<&str> = words
            .filter(|word| !word.is_empty() && !LABEL.is_match(word))
            .collect();
        Some(Self {
            version: (found["major"].parse().ok()?, minor.parse().ok()?),
            variant: words.join("-"),
        })
    }

    /// The name under which z.ai lists it.
    pub fn plain_name(&self) -> String {
        let mut name = match self.version {
            (major, 0) => format!("glm-{major}"),
            (major, minor) => format!("glm-{major}.{minor}"),
        };
        if !self.variant.is_empty() {
            name = format!("{name}-{}", self.variant);
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_model_is_known_under_each_servers_name_for_it() {
        for (name, version, variant) in [
            ("glm-5", (5, 0), ""),
            ("glm-5-20260211", (5, 0), ""),
            ("glm-5-turbo", (5, 0), "turbo"),
            ("z-ai/glm-5.3", (5, 3), ""),
            ("z-ai/glm-5.3-flash:nitro", (5, 3), "flash"),
            ("glm-5.3-flashx", (5, 3), "flashx"),
            ("zai-org/GLM-4.5-Air-FP8", (4, 5), "air"),
            ("accounts/fireworks/models/glm-5p2", (5, 2), ""),
            ("zai-glm-5-2", (5, 2), ""),
            ("glm-4.6v", (4, 6), "v"),
            ("glm-4-9b", (4, 0), "9b"),
        ] {
            let variant = variant.to_owned();
            assert_eq!(
                Family::of(name),
                Some(Family { version, variant }),
                "{name}"
            );
        }
        for name in ["chatglm3", "glm-130b", "glm-5/qwen", "gpt-5.3", ""] {
            assert_eq!(Family::of(name), None, "{name}");
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_vendor_a_tag_and_letter_case_change_nothing(
            name in "glm-[0-9](\\.[0-9])?(-[a-z]{1,6})?",
            vendor in "\\PC{0,12}",
            tag in "[a-z0-9]{0,8}",
        ) {
            let dressed = format!("{vendor}/{}:{tag}", name.to_uppercase());
            prop_assert!(Family::of(&name).is_some());
            prop_assert_eq!(Family::of(&dressed), Family::of(&name));
        }
    }
}
