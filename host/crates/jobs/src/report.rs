//! The Markdown report of a dispatch that has ended.

use crate::view::JobView;
use crate::warning::Reader;
use evidence::Verdict;
use evidence::assessment::Grade;

pub(super) fn report(view: &JobView) -> String {
    let job = &view.job;
    let mut lines = vec![
        format!("# {}: {}\n", job.id, job.subject),
        format!("- Team: {}", job.doer),
        format!("- Status: {}", job.status()),
        format!("- Verdict: {}", job.verdict.unwrap_or(Verdict::Unverified)),
        format!("- Cost: {}", job.spending),
    ];
    if let Some(error) = &job.error {
        lines.push(format!("- Error: {error}"));
    }
    if let Some(question) = &job.question {
        lines.push(format!("- Question: {question}"));
    }
    for warning in job.warnings_for(Reader::Agent) {
        lines.push(format!("- Warning: {warning}"));
    }
    if !view.files.is_empty() {
        let state = if view.applied {
            "applied"
        } else {
            "not yet applied"
        };
        lines.push(format!("\n## Files ({state})\n"));
        for file in &view.files {
            lines.push(format!("- {} +{} -{}", file.path, file.added, file.removed));
        }
        match job.grade() {
            _ if view.applied => {}
            Some(Grade::Strong) => {}
            Some(Grade::Weak) => lines.push("\nRead the evidence before you apply this.".into()),
            Some(Grade::Fair) if job.has_accounts() => {
                lines.push("\nRead the unproven lines before you apply this.".into());
            }
            Some(Grade::Fair) | None => lines.push("\nRead the diff before you apply this.".into()),
        }
    }
    if let Some(evidence) = &job.evidence {
        lines.push(format!(
            "\n## Evidence\n\n{}",
            evidence.explain().trim_end()
        ));
    }
    if let Some((command, verify)) = view.verification() {
        lines.push("\n## Verification\n".into());
        for line in format!("$ {command}\n{}", verify.tail).lines() {
            lines.push(format!("    {line}"));
        }
    }
    if let Some(account) = &view.account {
        let heading = if view.steps.is_empty() {
            "The team's account"
        } else {
            "Summary"
        };
        lines.push(format!("\n## {heading}\n\n{}", account.trim()));
    }
    lines.join("\n") + "\n"
}
