//! A step of a job's journal as it is stored. `session::journal` gives these their meaning.

/// A step's number has its track above so many bits. Track 0 has the job's own roles, and each
/// later one a round of the examiner or a hearing of the judge. Those run inside a step of theirs, and
/// are replayed by themselves.
pub const TRACK_SHIFT: u32 = 32;

/// It follows from what the judge is asked, so that a resumed job replays the same hearing. These
/// tracks lie above those of all rounds.
pub fn track_of_hearing(task: &str) -> u32 {
    let hash = u32::from_str_radix(&base::text::sha256(task)[..7], 16);
    (1 << 28) | hash.unwrap_or_default()
}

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

impl JournalRow {
    pub fn track(&self) -> u32 {
        (self.step >> TRACK_SHIFT) as u32
    }
}
