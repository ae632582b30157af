//! Reads one rule of a Makefile, if it is plain enough.

pub struct MakeRule {
    pub prerequisites: Vec<String>,
    /// Each line is a shell script of its own.
    pub recipe: Vec<String>,
}

impl MakeRule {
    /// `None` if the target has no rule, several rules, or a condition in its recipe.
    pub fn read(makefile: &str, target: &str) -> Option<Self> {
        let makefile = makefile.replace("\\\n", " ");
        let heading = format!("{target}:");
        let mut lines = makefile
            .lines()
            .skip_while(|line| !line.starts_with(&heading));
        let prerequisites = lines.next()?[heading.len()..].split('#').next()?;
        if lines.clone().any(|line| line.starts_with(&heading)) {
            return None;
        }
        let mut recipe = Vec::new();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with("if") {
                return None;
            }
            let Some(script) = line.strip_prefix('\t') else {
                break;
            };
            recipe.push(expand_variables(script.trim_start_matches('@'), &makefile));
        }
        let prerequisites = prerequisites.split_whitespace();
        Some(Self {
            prerequisites: prerequisites.map(str::to_owned).collect(),
            recipe,
        })
    }
}

/// Fills in the variables that the Makefile sets once, on a line of their own.
fn expand_variables(recipe: &str, makefile: &str) -> String {
    let mut recipe = recipe.replace("$(MAKE)", "make");
    for (name, value) in makefile.lines().filter_map(|line| line.split_once('=')) {
        let name = name.trim_end_matches([' ', ':', '?']);
        if !value.contains('$') {
            recipe = recipe.replace(&format!("$({name})"), value.trim());
        }
    }
    recipe
}
