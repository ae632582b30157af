//! Reads from a build's errors which names a test uses in vain.

use super::all::{language_of, languages};
use super::language::Language;

/// The names that the tests in `files` miss, going only by the errors of their own languages. A
/// test in no known language, such as a shell script, may run code in any.
pub fn missing_names_for<'a>(
    files: impl IntoIterator<Item = &'a str>,
    errors: &str,
) -> Vec<String> {
    let own: Vec<&Language> = files.into_iter().map(language_of).collect();
    if !own.iter().any(|language| language.is_known()) {
        return missing_names(errors);
    }
    names_in(
        errors,
        languages().filter(|language| own.contains(language)),
    )
}

/// The names that tests in any language miss.
fn missing_names(errors: &str) -> Vec<String> {
    names_in(errors, languages())
}

fn names_in(errors: &str, languages: impl Iterator<Item = &'static Language>) -> Vec<String> {
    let mut names = Vec::new();
    for language in languages {
        for error in language.missing_name_errors.captures_iter(errors) {
            names.extend(error.iter().skip(1).flatten().next());
        }
    }
    names.sort_by_key(|name| name.start());
    names.iter().map(|name| name.as_str().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_error_names_something_only_to_its_own_language() {
        let errors = [
            (
                "py",
                "ImportError: cannot import name 'tax' from 'shop' (shop.py)",
            ),
            ("py", "ModuleNotFoundError: No module named 'shop.tax'"),
            (
                "ts",
                "The requested module './shop.js' does not provide an export named 'tax'",
            ),
            ("ts", "Cannot find module '../src/tax.js'"),
            (
                "ts",
                "TypeError: (0 , __vite_ssr_import_1__.tax) is not a function",
            ),
            ("go", "./exam_test.go:6:9: undefined: shop.tax"),
            (
                "rs",
                "error[E0425]: cannot find function `tax` in crate `shop`",
            ),
            ("rs", "error[E0432]: unresolved import `shop::tax`"),
            ("java", "cannot find symbol symbol:   method tax(int)"),
            ("kt", "e: Unresolved reference: tax"),
            ("rb", "undefined method `tax' for Shop"),
        ];
        for (own, error) in errors {
            assert_eq!(missing_names_for(["test.sh"], error), ["tax"], "{error}");
            for (extension, _) in errors {
                let file = format!("exam.{extension}");
                let names = missing_names_for([&*file, "data.json"], error);
                let expected: &[&str] = if extension == own { &["tax"] } else { &[] };
                assert_eq!(names, expected, "{file}: {error}");
            }
        }
        assert!(missing_names("SyntaxError: invalid syntax near tax").is_empty());
    }
}
