//! The page of `glm-crew ui`, with a long history, a large diff and nothing to do.

use std::thread::sleep;
use std::time::Duration;

use crate::figures::{Figure, Target, median_of, milliseconds, processor_milliseconds};
use crate::jobs::repeat_first_job;
use crate::support::calc::{Calc, fix, run};
use crate::support::*;

const FILES: usize = 5000;

/// Each stored job is a graded change that waits for a review, which is the list's worst case.
pub fn list() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    repeat_first_job(&calc.project, &["changes"]);
    let page = Page::start(&calc.project);
    for (what, query) in [
        ("the list", ""),
        ("the list of all projects", "projects=all"),
        ("a filter that all match", "filter=fair"),
        ("a filter that none matches", "filter=failed"),
        ("a search that none matches", "search=zebra"),
    ] {
        let time = median_of(11, || {
            milliseconds(|| drop(page.get(&format!("jobs?{query}"))))
        });
        Figure::new(format!("The page, 100,000 stored jobs: {what}"), "ms", time)
            .print(Target::AtMost(100.0));
    }
}

/// From the address changing to the first file's lines being drawn.
pub fn large_diff() {
    let calc = Calc::new();
    let make = format!("mkdir many; for n in $(seq {FILES}); do seq 20 >many/$n.txt; done");
    let arguments = json!({"intent": "other", "review_cycles": 0, "max_attempts": 1});
    let arguments = merged(arguments, &json!({"verify": "true"}));
    calc.delegate([run(&make)], arguments).json();
    let page = Page::start(&calc.project);
    let mut browser = Browser::open(&page);
    let time = median_of(5, || {
        browser.click("Spending");
        browser.sees("By model");
        milliseconds(|| {
            browser.does(&["evaluate", "location.hash = '#/jobs/task-1'"]);
            browser.does(&["draws", ".line"]);
        })
    });
    browser.sees("5,000 files");
    Figure::new("The page opens a diff of 5,000 files", "ms", time).print(Target::AtMost(1000.0));
}

pub fn idle() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    let page = Page::start(&calc.project);
    let mut browser = Browser::open(&page);
    browser.click("Fix add");
    browser.sees("Tests fixed");
    sleep(Duration::from_secs(12));
    let mut used = || {
        let in_browser = browser.does(&["busyMilliseconds"]).as_f64().unwrap();
        [processor_milliseconds(page.process.id()), in_browser]
    };
    let before = used();
    sleep(Duration::from_secs(10));
    for ((after, before), name) in used().into_iter().zip(before).zip(["server", "tab"]) {
        let measure = format!("An open page, 10 idle seconds: CPU time of its {name}");
        Figure::new(measure, "ms", (after - before).max(0.0)).print(Target::AtMost(1.0));
    }
}
