use proptest::prelude::*;

use super::*;

fn parse(script: &str) -> ShellScript {
    ShellScript::parse(script, "w").unwrap_or_else(|| panic!("cannot read {script}"))
}

#[test]
fn each_command_has_its_words_and_its_folder() {
    for (script, expected) in [
        ("a 'b; c' 2>&1 >log | d # e", "w: a,b; c|w: d"),
        ("(cd x && a); b", "w/x: a|w: b"),
        ("cd x; cd ../y; a; cd -; b", "w/y: a|w/x: b"),
        ("pushd x >/dev/null; a; popd; b", "w/x: a|w: b"),
        ("if cd \"$PWD/x y\"; then a \\\n b; fi", "w/x y: a,b"),
        ("a -n $(nproc) b", "w: a,-n,$(nproc),b"),
        ("(cd x; case $1 in y) a;; esac; b); c", "w/x: a|w/x: b|w: c"),
        ("f() { a; }; for x in y; do X=1 b; done", "w: a|w: X=1,b"),
        (
            "a <<END; b\nit's (\nEND\nc <(cd x; d)",
            "w: a|w: b|w/x: d|w: c",
        ),
    ] {
        let mut found = Vec::new();
        for SimpleCommand { folder, words } in parse(script).commands {
            let texts: Vec<String> = words.into_iter().map(|word| word.text).collect();
            found.push(format!("{folder}: {}", texts.join(",")));
        }
        assert_eq!(found.join("|"), expected, "{script}");
    }
}

#[test]
fn substitutions_and_here_documents_are_kept_as_scripts() {
    for (script, expected) in [
        ("cd x; a `b` \"$(c \"d\")\" '$(e)'", "w/x: b|w/x: c \"d\""),
        ("a ${N:-$(b)} >$(c)", "w: b|w: c"),
        ("for x in $(a); do [[ -n `b` ]]; done", "w: a|w: b"),
        ("sh <<'END'\na\nEND", "w: a\n"),
    ] {
        let embedded = parse(script).embedded.into_iter();
        let found = Vec::from_iter(embedded.map(|each| format!("{}: {}", each.folder, each.text)));
        assert_eq!(found.join("|"), expected, "{script}");
    }
}

#[test]
fn only_commands_in_turn_are_a_sequence() {
    for script in ["", "a && b; c\nd", "cd x; a 2>&1 <in \"$(b)\" '|'"] {
        assert!(parse(script).is_sequence, "{script}");
    }
    for script in [
        "a | b",
        "a || b",
        "a & b",
        "! a",
        "(a)",
        "{ a; }",
        "a $(b)",
        "a `b`",
        "cd $X; a",
        "cd /; a",
        "if a; then b; fi",
        "sh <<END\na\nEND",
    ] {
        assert!(!parse(script).is_sequence, "{script}");
    }
}

#[test]
fn what_would_hang_or_crash_the_parser_is_refused() {
    let mut scripts = vec![
        "a 'unclosed".to_owned(),
        "a 99999999999>log".to_owned(),
        "a ".repeat(9_000),
        format!("[[ a{} ]]", "&&a".repeat(5_000)),
        format!("x \"{}`\"`", "${a[".repeat(60) + &"]}".repeat(60)),
    ];
    #[rustfmt::skip]
    let openers = [
        "(", "$(", "${a:-", "{ ", "if ", "a <(", "case a in a) ", "( ')'; ",
        "case a in a) echo esac; ", "[[ ! ",
    ];
    for opener in openers {
        for count in [8, 16, 64, 600, 4_000] {
            scripts.push(opener.repeat(count));
        }
    }
    for script in scripts {
        assert!(ShellScript::parse(&script, "").is_none(), "{script}");
    }
}

#[test]
fn a_script_at_the_limits_is_read() {
    let blocks = format!("{}a{}", "{ ".repeat(16), "; }".repeat(16));
    for script in [
        format!("{}{blocks}{}", "(a; ".repeat(8), ")".repeat(8)),
        format!("a {}{}", "${a:-".repeat(64), "}".repeat(64)),
        format!("a; [[ a{} ]]", "&&a".repeat(15)),
        "(cd x && a); ".repeat(100),
        "a <<'' ".to_owned(),
        format!("a {}", "a[".repeat(90)),
    ] {
        assert_eq!(parse(&script).commands[0].words[0].text, "a");
    }
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "é", " ", " ", " ", "\n", "\\\n", "\\", "'", "''", "\"", "`", "#", ";", "&&", "|", "(", ")",
    "$(", "${", "$[", "{ ", "}", "[", "]", "<<", "<<-", "<", "2>", "=", "cd ", "if ", "then ", "fi",
];

proptest! {
    #![proptest_config(base::testing::seeded())]

    #[test]
    fn a_quoted_word_is_read_back_whole(
        text in "[ -~é\n]{0,20}",
        gap in " ( |\t|\\\\\n){0,3}",
    ) {
        let quoted = shlex::try_quote(&text).unwrap();
        let script = format!("café{gap}{quoted}");
        let commands = parse(&script).commands;
        prop_assert_eq!(commands.len(), 1);
        prop_assert_eq!(&commands[0].words[1].text, &text);
        prop_assert_eq!(&script[commands[0].words[1].span.clone()], &*quoted);
    }

    #[test]
    fn the_words_of_any_script_lie_in_it_and_apart(
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..12),
    ) {
        let source = fragments.concat();
        let commands = ShellScript::parse(&source, "").into_iter().flat_map(|script| script.commands);
        let mut words: Vec<Word> = commands.flat_map(|command| command.words).collect();
        words.sort_by_key(|word| word.span.start);
        let mut end = 0;
        for word in words {
            prop_assert!(end <= word.span.start && source.get(word.span.clone()).is_some());
            end = word.span.end;
        }
    }
}
