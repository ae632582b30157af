//! The one client for z.ai and other OpenAI-compatible endpoints.

mod body;
pub mod catalog;
mod client;
mod echo;
mod fallback;
mod family;
mod fault;
mod gate;
mod habits;
mod known_endpoints;
mod leaked_thinking;
mod message;
mod places;
mod refusal;
mod retries;
mod route;
mod stream;
mod transport;
mod truncation;
mod turns;
mod wire;

pub use client::{Bill, Client, Exchange};
pub use fallback::Detours;
pub use message::{Effort, Message, Patience, Reply, Request, Tool, ToolCall, Usage};
pub use route::{Route, check_model, check_provider, require_key, require_key_of};
pub use transport::http_client_builder;
