use crate::Failure;

/// Whoever changes the files when asked to.
pub trait Editor {
    fn edit(&mut self, request: &str) -> Result<Ending, Failure>;

    /// The id of the last of the caller's notes that the editor has been given.
    fn heard(&self) -> u64 {
        0
    }

    /// Whether a request that has changed nothing would now go to someone who has not heard it.
    fn has_another_to_ask(&self, _request: &str) -> bool {
        false
    }
}

/// How an edit ended.
#[derive(Clone)]
pub enum Ending {
    /// With this summary.
    Done(String),
    /// Early, for this reason. Asking again would not help.
    Stopped(String),
}
