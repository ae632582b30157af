//! Guards in Go. A test is known by the functions on the stack.

use tree_sitter::Node;

use crate::syntax::guards::{Guards, Spot, Swap, SwitchSyntax};
use crate::syntax::node::child_of_kind;
use crate::syntax::splice::Splice;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function: |node| {
        ["function_declaration", "method_declaration", "func_literal"].contains(&node.kind())
    },
    step: |place| {
        let is_listed = matches!(place.parent.kind(), "statement_list" | "block");
        (is_listed && place.node.kind() != "statement_list").then_some(Spot::Statement)
    },
    record: |place| place.with_statement(&format!("glmCrewReach{}({});", place.tag, place.part)),
    record_helpers: |root, tag| {
        let imports = ["os", "runtime", "strconv", "strings", "sync"];
        helpers(root, &imports, &RECORD.replace("TAG", tag))
    },
    swap: Swap::Switch(SwitchSyntax {
        condition: |number, tag| format!("glmCrewSwitch{tag} == \"{number}\""),
        helpers: |root, tag| {
            let code = format!("var glmCrewSwitch{tag} = glm_crew_os.Getenv(\"GLM_CREW_SWITCH\")");
            helpers(root, &["os"], &code)
        },
    }),
};

/// Reading the stack is slow, so a part that runs very often is put down to any test.
const RECORD: &str = r#"
var glmCrewLockTAG glm_crew_sync.Mutex
var glmCrewCallsTAG = map[int]int{}
var glmCrewSeenTAG = map[string]bool{}

func glmCrewReachTAG(part int) {
	glmCrewLockTAG.Lock()
	defer glmCrewLockTAG.Unlock()
	glmCrewCallsTAG[part]++
	if glmCrewCallsTAG[part] > 100000 {
		return
	}
	line := glm_crew_strconv.Itoa(part) + "\t"
	stack := make([]uintptr, 200)
	frames := glm_crew_runtime.CallersFrames(stack[:glm_crew_runtime.Callers(0, stack)])
	for more := glmCrewCallsTAG[part] < 100000; more; {
		var frame glm_crew_runtime.Frame
		frame, more = frames.Next()
		if glm_crew_strings.HasSuffix(frame.File, "_test.go") {
			line += "\t" + glm_crew_strings.Replace(frame.Function, ".", "\t", -1)
		}
	}
	if glmCrewSeenTAG[line] {
		return
	}
	glmCrewSeenTAG[line] = true
	flags := glm_crew_os.O_APPEND | glm_crew_os.O_CREATE | glm_crew_os.O_WRONLY
	file, err := glm_crew_os.OpenFile(glm_crew_os.Getenv("GLM_CREW_REACH"), flags, 0600)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	file.WriteString(line + "\n")
}"#;

fn helpers(root: Node, packages: &[&str], code: &str) -> Vec<Splice> {
    let mut edits = vec![Splice::insert(root.end_byte(), format!("\n{code}\n"))];
    if let Some(clause) = child_of_kind(root, "package_clause") {
        for package in packages {
            let import = format!("; import glm_crew_{package} \"{package}\"");
            edits.push(Splice::insert(clause.end_byte(), import));
        }
    }
    edits
}
