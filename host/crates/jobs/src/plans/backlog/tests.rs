use proptest::prelude::*;

use super::Backlog;
use crate::plans::checked;

/// Each step's id with those that it follows, or else the refusal.
fn read(markdown: &str) -> String {
    let orders = Backlog::parse(markdown).and_then(|backlog| checked(backlog.orders));
    let describe = |order: &crate::plans::Order| match order.after.join(",") {
        after if after.is_empty() => order.id.clone(),
        after => format!("{}<{after}", order.id),
    };
    match orders {
        Ok(orders) => orders.iter().map(describe).collect::<Vec<_>>().join(" "),
        Err(error) => error.message,
    }
}

#[test]
fn a_backlog_reads_the_same_however_it_is_typed() {
    for markdown in [
        "- tax: Add it\n- net: Add that\n  after: tax\n",
        "\u{feff}* tax: Add it\r\n\r\n\r\n* net: Add that  \r\n\tAfter : TAX\r\n*\r\n",
        "# Backlog\n\n1. **tax**: Add it\n2) **net:** Add that\n   - **After:** `tax`.",
        "    - [ ] tax: Add it\n    - [ ] net: Add that (after: 1)\n    - [x] old: Done",
        "• tax: Add it\n• net: Add that\n\nafter: tax",
        "- [x] old: Done\n- [tax] Add it\n  after: old\n- net: Add that - depends on: step 2",
        "# Shop\n\nIntro.\n\n## tax\n\nAdd it\n\n## net\n\nafter: tax\n\n- Add that",
        "## 1. tax: Add it\n- a detail\n## 2. net: Add that\n- after: #1",
        "tax\n===\nAdd it\n\nnet\n===\nAdd that\nafter: tax and 1",
        "## Server\n### tax\nAdd it\n## Client\n### net\nAdd that\nafter: tax",
        "## Server\n- tax: Add it\n## Client\n- net: Add that\n  after: tax\n## Done\n- old: Gone",
        "## Bugs\nOld ones.\n- tax: Add it\n## Features\n- net: Add that (depends on 1)\n## Won't do\n- x: No",
        "Rules:\n- Use cents\n\nTasks:\n- Backend:\n  - tax: Add it\n  - ✅ old: Gone\n- net: Add that\n  after: tax",
        "## Overview\n- A till\n## Step 1: tax: Add it\n## Step 2: net: Add that (after 1)\n## Notes\nNone.",
        "1、tax: Add it\n   Before: 1\n   After: 2\n2、net: Add that\n   after: 1\n3、DONE: old",
        "- tax: Add it\n- ~~old: Gone~~ (dropped)\n- net: Add that\n  Blocked by: tax",
        "- [ ] tax: Add it\n- [x] Prices\n  - [x] old: Done\n  - a detail\n  - [ ] net: Add that\n    after: tax",
        "## Tasks\n1. tax: Add it\n2. net: Add that (after 1)\n## Definition of done\n- Green\n## Open questions\n- Why?",
        "<!-- - not: this -->\n1. tax: Add it\n   after: none\n1. net: Add that\n   after: 1",
    ] {
        assert_eq!(read(markdown), "tax net<tax", "{markdown:?}");
    }
}

#[test]
fn a_step_without_a_name_of_its_own_is_known_by_its_words() {
    let markdown = "- Fix: the tax and the fee\n- Fix: the net\n  after: Fix: the tax and the fee\n- 세금 추가";
    assert_eq!(
        read(markdown),
        "fix-the-tax-and fix-the-net<fix-the-tax-and 세금-추가"
    );
}

#[test]
fn a_task_keeps_all_that_is_no_field() {
    let markdown = "Use cents.\n\n- tax: Add it\n  role: Frontend\n  intent: Other\n  files: a.py, `b/*`\n  \
                    - role: string\n\n  ```\n  after: code\n  ```";
    let Backlog { preamble, orders } = Backlog::parse(markdown).unwrap();
    assert_eq!(preamble, "Use cents.");
    assert_eq!(
        orders[0].task,
        "tax: Add it\n- role: string\n\n```\nafter: code\n```"
    );
    assert_eq!(orders[0].files, ["a.py", "b/*"]);
    assert_eq!(orders[0].role.as_deref(), Some("Frontend"));
    assert_eq!(orders[0].intent.unwrap().to_string(), "other");
}

#[test]
fn an_item_keeps_its_heading_and_its_code_and_the_goal_gets_what_is_no_work() {
    let markdown = "## Add search\n- [ ] by title:\n\n```\nq=\n```\n## Add export\n- [ ] as CSV\n## Out of scope\n- PDF";
    let Backlog { preamble, orders } = Backlog::parse(markdown).unwrap();
    assert_eq!(preamble, "## Out of scope\n\n- PDF");
    let expected =
        "by title:\n```\nq=\n```\n\nIn the backlog, this stands under the heading: Add search";
    assert_eq!((orders.len(), &*orders[0].task), (2, expected));
}

#[test]
fn what_is_unclear_is_refused_with_its_cause() {
    for (markdown, expected) in [
        ("", "no list and no headings"),
        ("Add tax.\nAdd net.", "no list and no headings"),
        ("- [x] tax", "ticked off"),
        (
            "## Server\n- Add tax\n## Client\n- Show it",
            "either could be the steps",
        ),
        ("- tax:\n- net: Add", "`tax` is empty"),
        ("- tax: Add\n  after: nett\n- net: Add", "`nett`"),
        ("- Same\n- Same\n- c: Add\n  after: 9", "`9`"),
        (
            "1. a\n2. b\n\nMore:\n\n1. c\n2. d\n   after: 1",
            "several steps",
        ),
        ("- tax: Add\n  intent: fix", "`intent: fix`"),
        (&"- a step\n".repeat(101), "101 steps"),
    ] {
        assert!(
            read(markdown).contains(expected),
            "{markdown:?}: {}",
            read(markdown)
        );
    }
}

proptest! {
    #![proptest_config(base::testing::seeded())]

    #[test]
    fn any_text_is_read_or_refused_and_line_ends_make_no_difference(
        markdown in r"(- |## |1\. |  |\[ \] |after: |a|한|: |\(|\)|```|\n|\n){0,30}",
    ) {
        let saved_on_windows = format!("\u{feff}{}", markdown.replace('\n', "\r\n"));
        prop_assert_eq!(read(&markdown), read(&saved_on_windows));
    }
}
