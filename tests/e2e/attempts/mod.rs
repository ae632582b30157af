//! Ladders of models and candidates: several attempts under one job.

mod candidates;
mod choice;
mod ladder;
mod lasting;
mod scene;
