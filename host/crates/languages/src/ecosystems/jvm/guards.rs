//! Guards in Java. A test is known by the methods on the stack.

use tree_sitter::Node;

use crate::syntax::guards::{Guards, SwitchSyntax};
use crate::syntax::splice::Splice;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function: |node| node.kind() == "method_declaration",
    record: |block| block.after_brace(format!(" GlmCrew{}.reach({});", block.tag, block.part)),
    record_helpers: |root, tag| helper_class(root, tag, RECORD),
    switch: Some(SwitchSyntax {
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

fn helper_class(root: Node, tag: &str, members: &str) -> Vec<Splice> {
    let class = format!("\nfinal class GlmCrew{tag} {{ {members}\n}}\n");
    vec![Splice::insert(root.end_byte(), class)]
}
