//! Long runs under stress, each with an audit.
//!
//! `SOAK_JOBS` and `SOAK_SEED` change the size and the seed. The seed fixes the jobs, each
//! request's fault and the order of the pauses; what a kill then hits depends on the machine.

mod audit;
mod havoc;
mod lead;
mod mixed_jobs;
mod model;
mod plan;
mod plans;
mod scene;
mod user;
