//! A review's result, as the lead gets it.

use serde_json::{Value, json};

use base::text;
use jobs::Reader;
use jobs::review::ReviewReport;
use jobs::{Job, Usage};
use tooling::page::list_page;

const FINDINGS_ON_A_PAGE: usize = 30;
const FILES_ON_A_PAGE: usize = 30;

/// The page that starts at the finding `offset`. Long lists of files are cut, and counted.
pub fn review_page(job: &Job, report: &ReviewReport, offset: usize) -> Value {
    let findings = report.findings.iter().map(|finding| json!(finding));
    let page = list_page(findings, offset, FINDINGS_ON_A_PAGE);
    let mut result = review_json(job, report);
    result["findings"] = page.items.into();
    for (name, files) in [
        ("skipped", &report.skipped),
        ("unfinished", &report.unfinished),
    ] {
        if files.len() > FILES_ON_A_PAGE {
            let shown = files[..FILES_ON_A_PAGE]
                .iter()
                .map(|file| text::ends(file, 200));
            result[name] = shown.collect();
            result[format!("more_{name}")] = (files.len() - FILES_ON_A_PAGE).into();
        }
    }
    if let Some(next) = page.next_offset {
        result["next_offset"] = next.into();
    }
    result
}

/// The whole result, without the fields that are empty.
pub fn review_json(job: &Job, report: &ReviewReport) -> Value {
    let mut result = json!({
        "job_id": job.id,
        "reviewed": report.reviewed,
        "findings": report.findings,
    });
    for (name, list) in [
        ("skipped", &report.skipped),
        ("unfinished", &report.unfinished),
        ("warnings", &job.warnings_for(Reader::Agent)),
    ] {
        if !list.is_empty() {
            result[name] = json!(list);
        }
    }
    if !report.remarks.is_empty() {
        result["remarks"] = report.remarks.as_str().into();
    }
    result["usage"] = json!(Usage::of(&job.spending));
    result
}
