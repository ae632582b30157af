//! The questions that are put to a change once its commands have passed, one to a file.

pub mod exam;
pub mod failed_exams;
pub mod flips;
pub mod lint;
pub mod mutants;
pub mod old_tests;
pub mod reruns;
pub mod unrun;
pub mod vouching;
