use glm_crew_sdk::{Role, export_role};

struct Frontend;

impl Role for Frontend {
    const NAME: &str = "frontend";
    const DESCRIPTION: &str =
        "Web pages and components. Defaults to React, TypeScript and Next.js.";
    const PROMPT: &str = include_str!("../prompt.md");
    const CHECKLIST: &str = include_str!("../checklist.md");
}

export_role!(Frontend);
