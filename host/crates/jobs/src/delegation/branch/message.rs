//! A commit's message, made from a job's task and its evidence.

use crate::Job;
use base::text;

const LONGEST_SUBJECT: usize = 72;
const LONGEST_TASK: usize = 2000;
const MOST_DOUBTS: usize = 10;

/// `tasks` are those whose work is in the commit, the oldest first. `caveats` say how the commit
/// differs from what was verified.
pub fn message(job: &Job, tasks: &[String], caveats: &[String]) -> String {
    let mut paragraphs = of_tasks(tasks);
    let mut facts = Vec::new();
    if let Some(verdict) = job.verdict {
        let mut fact = format!("Verdict: {verdict}");
        if let Some(command) = job.verify.as_ref().and_then(|run| run.command.as_ref()) {
            fact += &format!(", by `{}`", text::head(&text::one_line(command), 200));
        }
        facts.push(fact);
    }
    if let Some(evidence) = &job.evidence {
        facts.push(format!("Evidence: {}", evidence.outline()));
        for doubt in evidence.doubts.iter().take(MOST_DOUBTS) {
            facts.push(format!("Doubt: {}", text::one_line(&doubt.headline())));
        }
    }
    facts.extend(caveats.iter().map(|caveat| format!("Note: {caveat}")));
    let mut maker = format!("Made-by: glm-crew {}, {}", job.id, job.doer);
    if let Some(model) = &job.spending.model {
        maker += &format!(" on {model}");
    }
    facts.push(maker);
    paragraphs.push(facts.join("\n"));
    let is_unprintable = |character: char| character.is_control() && !"\n\t".contains(character);
    paragraphs.join("\n\n").replace(is_unprintable, "") + "\n"
}

/// The subject, and then whatever of the tasks that does not say.
fn of_tasks(tasks: &[String]) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for (index, task) in tasks.iter().enumerate() {
        let mut task = task.trim_start_matches('\u{feff}').trim();
        if index > 0 {
            paragraphs.push(format!("And then: {}", text::head(task, LONGEST_TASK)));
            continue;
        }
        let (line, rest) = task.split_once('\n').unwrap_or((task, ""));
        let line = text::one_line(line.trim_start_matches(['#', ' ']));
        if line.chars().count() <= LONGEST_SUBJECT {
            paragraphs.push(line.trim_end_matches('.').to_owned());
            task = rest.trim();
        } else {
            let start: String = line.chars().take(LONGEST_SUBJECT - 1).collect();
            paragraphs.push(match (start.split_once(". "), start.rsplit_once(' ')) {
                (Some((sentence, _)), _) => sentence.to_owned(),
                (None, Some((words, _))) => format!("{words}…"),
                (None, None) => format!("{start}…"),
            });
        }
        if !task.is_empty() {
            paragraphs.push(text::head(task, LONGEST_TASK));
        }
    }
    paragraphs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_short_and_nothing_of_a_task_is_lost() {
        let long = "word ".repeat(20) + "end";
        let sentences = format!("Add tax. {long}");
        let cut = "word ".repeat(13) + "word…";
        for (tasks, expected) in [
            (vec!["Fix add."], vec!["Fix add"]),
            (vec!["\n# Fix add\r\n\r\nWhy."], vec!["Fix add", "Why."]),
            (vec![&sentences], vec!["Add tax", &sentences]),
            (vec![&long], vec![&cut, &long]),
            (vec!["Fix", "Resolve"], vec!["Fix", "And then: Resolve"]),
        ] {
            let tasks: Vec<String> = tasks.into_iter().map(String::from).collect();
            assert_eq!(of_tasks(&tasks), expected);
        }
    }
}
