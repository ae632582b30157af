//! `role new` and `role test`, as a role's author uses them.

mod cases;
mod scaffolds;

use crate::support::*;

const ROLE: &str = "---\ndescription: Reviews SQL\n---\nYou review SQL.\n";

/// A project without a key, which holds the role `sql.md`.
fn author() -> Project {
    let mut project = Project::new();
    project.unset("ZAI_API_KEY");
    project.write("sql.md", ROLE);
    project
}
