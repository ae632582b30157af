//! The page on which a person watches jobs and reviews their work. It reads what the other fronts
//! read, and acts through the same tools.

mod access;
mod actions;
mod assets;
mod changes;
mod job;
mod list;
mod live;
mod request;
mod server;
mod shapes;

pub use server::Page;
