//! Reads from a build's errors which names a test uses in vain.

use std::sync::LazyLock;

use regex::Regex;

use super::all::any_pattern;
use base::text::pattern;

static MISSING_NAME: LazyLock<Regex> =
    pattern!(&any_pattern(|ecosystem| ecosystem.missing_name_errors));

pub fn missing_names(errors: &str) -> Vec<String> {
    let mut names = Vec::new();
    for error in MISSING_NAME.captures_iter(errors) {
        if let Some(name) = error.iter().skip(1).flatten().next() {
            names.push(name.as_str().to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_read_from_each_language() {
        for error in [
            "ImportError: cannot import name 'tax' from 'shop' (shop.py)",
            "ModuleNotFoundError: No module named 'shop.tax'",
            "The requested module './shop.js' does not provide an export named 'tax'",
            "Cannot find module '../src/tax.js'",
            "TypeError: (0 , __vite_ssr_import_1__.tax) is not a function",
            "./exam_test.go:6:9: undefined: shop.tax",
            "error[E0425]: cannot find function `tax` in crate `shop`",
            "error[E0432]: unresolved import `shop::tax`",
            "cannot find symbol symbol:   method tax(int)",
        ] {
            assert_eq!(missing_names(error), ["tax"], "{error}");
        }
        assert!(missing_names("SyntaxError: invalid syntax near tax").is_empty());
    }
}
