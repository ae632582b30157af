use glm_crew_sdk::{Role, export_role};

struct Tester;

impl Role for Tester {
    const NAME: &str = "tester";
    const DESCRIPTION: &str =
        "Tests, edge cases and coverage for existing code. Defaults to pytest.";
    const PROMPT: &str = include_str!("../prompt.md");
    const CHECKLIST: &str = include_str!("../checklist.md");
}

export_role!(Tester);
