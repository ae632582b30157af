//! `glm_dispatch`: both types of team, their records, and completions that always arrive.

mod dispatch;
mod external;
mod fixture;
mod notices;
