//! What the two HTTP fronts share: accepting connections, and the user's token.

pub mod connections;
pub mod token;

pub const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
