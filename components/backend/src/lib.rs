use glm_crew_sdk::{Role, export_role};

struct Backend;

impl Role for Backend {
    const NAME: &str = "backend";
    const DESCRIPTION: &str =
        "APIs, data models and server logic, with tests. Defaults to Python and FastAPI.";
    const PROMPT: &str = include_str!("../prompt.md");
    const CHECKLIST: &str = include_str!("../checklist.md");
}

export_role!(Backend);
