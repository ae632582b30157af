//! How much longer several candidates take than one.

use crate::contender::Contender;
use crate::figures::{Figure, Target, interleaved, milliseconds};
use crate::support::calc::{self, VERIFY};
use crate::support::*;

const SECONDS_FOR_A_REPLY: f64 = 2.0;

/// The examiner writes no test, so no candidate gets the best grade possible and all run to their end.
pub fn four_beside_one() {
    let project = Project::new();
    project.write("calc.py", calc::buggy());
    project.write("test_calc.py", calc::TEST);
    project.commit_all();
    project.configure("[roles.examiner]\nmodel = 'glm-5.2'");
    let mut server = Contender::Crew.start(&project);
    let mut delegate = |candidates: usize| {
        project.mock.script(|request| {
            let reply = match request.model() {
                _ if !request.offers_tools() => say("APPROVED"),
                "glm-5.2" => say("There is nothing to add."),
                _ if request.tool_results().is_empty() => calc::fix(),
                _ => say("Done."),
            };
            reply.delayed(SECONDS_FOR_A_REPLY)
        });
        let arguments = json!({"task": "Fix add", "verify": VERIFY, "candidates": candidates});
        let mut receipt = Value::Null;
        let time = milliseconds(|| receipt = server.call_for_json("glm_delegate", arguments));
        assert_eq!(receipt["evidence"]["grade"], "fair", "{receipt}");
        // Each makes its edit, says that it is done and has a review. All share one exam.
        assert_eq!(project.mock.count(), 3 * candidates + 1);
        time
    };
    // This compiles the roles.
    delegate(1);
    let [one, four] = interleaved(3, &mut [1, 4], |candidates| delegate(*candidates));
    Figure::new("Four candidates, with 2 s for each reply", "ms", four)
        .beside("one", one)
        .print(Target::Times(1.5));
}
