//! A scripted z.ai on loopback.

mod reply;
mod request;
mod server;

pub use reply::*;
pub use request::Request;
pub use server::Mock;
