//! A step of a job's journal as it is stored. `session::journal` gives these their meaning.

#[derive(Clone, Debug)]
pub struct JournalRow {
    pub step: i64,
    pub role: String,
    /// The hash of the whole request.
    pub digest: String,
    /// The request as JSON. A chat lacks its first `shared_messages`, which the chat before it had.
    pub request: String,
    pub shared_messages: u32,
    /// The answer as JSON, less the bytes that it shares with the last answer to the same request.
    pub answer: String,
    pub same_start: u32,
    pub same_end: u32,
    /// Whether the step was paid for or changed the copy, so that it must never be taken back.
    pub settled: bool,
}
