//! Conveniences on the records that a role takes and returns.

use crate::{Attachment, Failure, Outcome, Task, text};

impl Task {
    /// The task's text and its attachments, as the model is given them.
    pub fn with_attachments(&self) -> String {
        let mut whole = self.text.clone();
        for file in &self.files {
            whole += &format!("\n\n`{}`\n{}", file.path, text::fenced(&file.content));
        }
        whole
    }

    /// The same with the number of each attached line, for a model that must cite them.
    pub fn with_numbered_attachments(&self) -> String {
        let mut task = self.clone();
        for file in &mut task.files {
            let lines = file.content.lines().zip(file.place().1..);
            file.content = lines
                .map(|(line, number)| format!("{number}\t{line}\n"))
                .collect();
        }
        task.with_attachments()
    }

    /// The value of one of the task's `extras`.
    pub fn extra(&self, name: &str) -> Option<&str> {
        find_extra(&self.extras, name)
    }
}

impl Attachment {
    /// The file's path, and the number of the first line that is attached.
    pub fn place(&self) -> (&str, u64) {
        if let Some((path, range)) = self.path.rsplit_once(':')
            && let Some(Ok(first)) = range.split('-').next().map(str::parse::<u32>)
        {
            return (path, first.into());
        }
        (&self.path, 1)
    }
}

impl Outcome {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            state: None,
            extras: Vec::new(),
        }
    }

    /// The value of one of the outcome's `extras`.
    pub fn extra(&self, name: &str) -> Option<&str> {
        find_extra(&self.extras, name)
    }
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
        }
    }

    /// True when the job cannot go on, whatever the role or the model tries next.
    pub fn is_fatal(&self) -> bool {
        matches!(
            self.code.as_str(),
            "BUDGET_EXCEEDED" | "SANDBOX_UNAVAILABLE" | "VERIFY_UNAVAILABLE" | "CANCELLED"
        )
    }

    /// The code and the message, on one line.
    pub fn explain(&self) -> String {
        format!("{}: {}", self.code, self.message)
    }
}

/// Turns a failure that the job can survive into `None`.
pub(crate) fn unless_fatal<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(failure) if failure.is_fatal() => Err(failure),
        Err(_) => Ok(None),
    }
}

fn find_extra<'a>(extras: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = extras.iter().find(|(key, _)| key == name)?;
    Some(value)
}
