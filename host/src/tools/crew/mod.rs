//! Toolset `crew`: asking roles, delegating to them and following up on jobs.

mod apply;
mod check;
mod delegate;
mod dispatch;
mod earlier;
mod findings;
mod graders;
mod grading;
mod inbox;
mod job;
mod landing;
mod limits;
mod models;
mod plan;
mod reading;
mod roles;
mod several;
mod text;
mod toolset;

pub use apply::Apply;
#[cfg(test)]
pub use apply::ApplyReply;
pub use check::{Check, Submitted, nothing_to_check};
pub use delegate::Delegate;
pub use dispatch::Dispatch;
pub use findings::review_json;
pub use job::{collect, listed, result_of};
use jobs::attachments::attach;
pub use landing::{Landing, Stop, land};
use limits::{max_wait, unless_cancelled, within};
pub use reading::{Ask, Review};
pub use roles::describe_roles;
pub use several::outlines;
pub use text::RoleTask;
pub(super) use toolset::{role_tool, tools};
