use glm_crew_sdk::{Brief, Failure, Kind, Outcome, Role, Task, export_role};

struct Prompt;

impl Role for Prompt {
    const NAME: &str = "prompt";
    const DESCRIPTION: &str = "Runs the roles that are only a Markdown file.";
    const PROMPT: &str = "";
    const KIND: Kind = Kind::Template;

    fn run(task: Task) -> Result<Outcome, Failure> {
        // The file's author decides what an answer looks like, since it may be a review or a table
        // rather than code.
        let brief = Brief {
            prompt: &task.prompt,
            checklist: Self::CHECKLIST,
            format: "",
        };
        brief.work_on(&task)
    }
}

export_role!(Prompt);
