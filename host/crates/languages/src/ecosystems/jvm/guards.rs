//! Guards in Java. A test is known by the methods on the stack.

use tree_sitter::Node;

use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guards, Spot, Swap, SwitchSyntax};
use crate::syntax::splice::Splice;
use crate::syntax::steps::is_lone_body;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function: |node| {
        matches!(
            node.kind(),
            "method_declaration" | "constructor_declaration"
        )
    },
    step,
    record: |place| place.with_statement(&format!("GlmCrew{}.reach({});", place.tag, place.part)),
    record_helpers: |root, tag| helper_class(root, tag, RECORD),
    swap: Swap::Switch(SwitchSyntax {
        condition: |number, tag| format!("(\"{number}\".equals(GlmCrew{tag}.SWITCH))"),
        helpers: |root, tag| {
            let field = "static final String SWITCH = System.getenv(\"GLM_CREW_SWITCH\");";
            helper_class(root, tag, field)
        },
    }),
};

/// Reading the stack is slow, so a part that runs very often is put down to any test.
const RECORD: &str = r#"
  static final java.util.Map<Integer, Integer> CALLS = new java.util.HashMap<Integer, Integer>();
  static final java.util.Set<String> SEEN = new java.util.HashSet<String>();

  static synchronized void reach(int part) {
    int calls = CALLS.containsKey(part) ? CALLS.get(part) + 1 : 1;
    if (calls > 50000) return;
    CALLS.put(part, calls);
    String line = part + "\t";
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      if (calls < 50000 && frame.getClassName().contains("Test")) {
        line += "\t" + frame.getClassName() + "::" + frame.getMethodName();
      }
    }
    if (!SEEN.add(line)) return;
    try (java.io.OutputStream file = new java.io.FileOutputStream(System.getenv("GLM_CREW_REACH"), true)) {
      file.write((line + "\n").getBytes("UTF-8"));
    } catch (java.io.IOException error) {
      throw new AssertionError(error);
    }
  }"#;

fn step(place: &NodeInTree) -> Option<Spot> {
    match (place.parent.kind(), place.node.kind()) {
        (_, "switch_label" | "explicit_constructor_invocation") => None,
        ("block" | "constructor_body" | "switch_block_statement_group", _) => Some(Spot::Statement),
        _ => is_lone_body(place).then_some(Spot::Alone),
    }
}

fn helper_class(root: Node, tag: &str, members: &str) -> Vec<Splice> {
    let class = format!("\nfinal class GlmCrew{tag} {{ {members}\n}}\n");
    vec![Splice::insert(root.end_byte(), class)]
}
