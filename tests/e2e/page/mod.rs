//! The page of `glm-crew ui`.

mod access;
mod browser;
mod jobs;
