//! What the title of a section or a list says of the things under it.

use std::sync::LazyLock;

use regex::Regex;

use base::text::pattern;

static DONE: LazyLock<Regex> = pattern!(
    r"(?i)^\W*(done|completed?|finished|shipped|erledigt|terminé|hecho|완료|已?完成|完了)\W*$"
);
static CONTEXT: LazyLock<Regex> = pattern!(
    r"(?ix)^\W*( out\ of\ scope | non-?goals? | won.?t\ (do|fix) | not\ (doing|now|planned) | someday | icebox
      | notes? | context | background | overview | intro(duction)? | summary | goals? | references?
      | (ground\ )?rules | conventions | constraints | guidelines | (open\ )?questions | definition\ of\ done | risks )\W*$"
);
static CATEGORY: LazyLock<Regex> = pattern!(
    r"(?ix)^\W*( bugs? | (bug\ ?)?fixes | (new\ )?features | improvements | enhancements | chores | misc
      | to.?do | tasks | steps | backlog | in\ progress | now | next | later | p[0-4] | (high|medium|low)\ priority
      | back.?end | front.?end )\W*$"
);

pub fn is_done(title: &str) -> bool {
    DONE.is_match(title)
}

/// Whether they are things to know, and not to do.
pub fn is_context(title: &str) -> bool {
    CONTEXT.is_match(title)
}

/// Whether they are each a piece of work, and the title is none.
pub fn is_category(title: &str) -> bool {
    CATEGORY.is_match(title)
}
