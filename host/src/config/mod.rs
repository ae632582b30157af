//! Settings, resolved once from the command line, the environment, the project's file and the
//! user's.

mod disk;
mod environment;
mod file;
mod home;
mod live;
mod secret;
mod sections;
mod settings;
mod variables;
mod worktree;

pub use disk::{Stamp, read_file, read_file_within, read_settings_file, replace_file};
pub use environment::{
    CODING_PLAN_URL, Environment, INTERNATIONAL_URL, KEY_VARIABLES, MAINLAND_URL, Preset, Toolsets,
};
pub use file::{edit_user_file, parse_toml, set_trust};
pub use home::{Home, PROJECT_FOLDER};
pub use live::LiveSettings;
pub use secret::Secret;
pub use sections::*;
pub use settings::Settings;
pub use variables::variable;
