//! Where a job is in its life, and the one function that moves it on.

use crate::words::Status;

pub const MOST_REMINDERS: u32 = 5;
/// With pauses that double from one second, the last try comes some 17 minutes after the first.
pub const MOST_NOTICE_FAILURES: u32 = 11;

#[derive(Clone, Debug, PartialEq)]
pub enum JobState {
    /// A text job runs in the process that holds the lock named `holder`. It is `detached` once its
    /// caller has stopped waiting, and its end then goes to the inbox.
    InProcess {
        holder: String,
        detached: bool,
    },
    /// The job waits for its worker, or the worker for a free place.
    Queued(Launches),
    Running(Launches),
    /// An external team was given the task at this time, and its report is due.
    Dispatched(Launches, i64),
    /// A job that waits for an answer is here too, so that its question travels as a completion does.
    Ended(Ended),
}

/// What is known of the workers that were started for a job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Launches {
    /// When a worker was started that has not taken the job's lock yet.
    pub starting_since: Option<i64>,
    /// How many workers were started in place of a dead one.
    pub relaunches: u32,
    /// Whether the job has ended before, and was started again.
    pub resumed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ended {
    pub status: Status,
    pub at: i64,
    /// A worker is still needed while there is a notice to send.
    pub launches: Launches,
    /// A text job whose caller was still waiting has none.
    pub completion: Option<Completion>,
}

/// The news of a job's end, which is kept until it is acknowledged.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// Whether the job's files are written, so that the inbox may show it.
    pub published: bool,
    pub report_path: Option<String>,
    pub attention: Attention,
    pub notice: Notice,
}

/// How far the agent who started a job has got with its completion.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Attention {
    /// The job has ended again, and the agent has not been shown that. An acknowledgement that
    /// comes now was meant for the completion before.
    UnheardRepeat,
    Open,
    /// The agent has been told how the job ended, so other replies need not announce it.
    Seen,
    Acknowledged,
}

/// The `[notify]` command's progress.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Notice {
    pub due: Option<i64>,
    /// How many tries in a row have failed.
    pub failures: u32,
    pub sent: u32,
}

/// Something that happens to a job.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A text job's caller has stopped waiting.
    Detach,
    /// A worker is started in place of a dead one.
    Relaunch {
        at: i64,
    },
    /// A worker has taken the job's lock.
    Claim,
    /// The worker has got a place, and begins the work.
    Start,
    Dispatch {
        at: i64,
    },
    End {
        status: Status,
        at: i64,
        wants_notice: bool,
    },
    /// An attempt or a step ends. Only the end of its job or its plan is news.
    EndPart {
        status: Status,
        at: i64,
    },
    Resume {
        at: i64,
    },
    Completion(CompletionEvent),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CompletionEvent {
    Publish {
        report_path: Option<String>,
    },
    /// The inbox has shown the completion.
    List,
    See,
    Acknowledge,
    NoticeSent {
        remind_at: Option<i64>,
    },
    NoticeFailed {
        at: i64,
    },
}

impl JobState {
    /// The state after `event`, or `None` if that event means nothing in this state.
    pub fn after(&self, event: Event) -> Option<Self> {
        use JobState::{Dispatched, InProcess, Queued, Running};

        let next = match (self, event) {
            (InProcess { holder, .. }, Event::Detach) => InProcess {
                holder: holder.clone(),
                detached: true,
            },
            (Queued(launches), Event::Start) => Running(*launches),
            (Queued(launches) | Running(launches), Event::Dispatch { at }) => {
                Dispatched(*launches, at)
            }
            (_, Event::Relaunch { at }) => self.with_launches(Launches {
                starting_since: Some(at),
                relaunches: self.launches().relaunches + 1,
                ..self.launches()
            }),
            (_, Event::Claim) => self.with_launches(Launches {
                starting_since: None,
                ..self.launches()
            }),
            (Self::Ended(ended), Event::Resume { at }) if ended.status != Status::Done => {
                Queued(Launches {
                    starting_since: Some(at),
                    relaunches: 0,
                    resumed: true,
                })
            }
            (Self::Ended(ended), Event::Completion(event)) => {
                let completion = ended.completion.clone()?.after(event);
                Self::Ended(Ended {
                    completion: Some(completion),
                    ..ended.clone()
                })
            }
            // A job ends once, but one that waits can still be cancelled.
            (Self::Ended(ended), event) if !ended.gives_way_to(&event) => return None,
            (
                _,
                Event::End {
                    status,
                    at,
                    wants_notice,
                },
            ) => self.ended(status, at, wants_notice),
            (_, Event::EndPart { status, at }) => Self::Ended(Ended {
                status,
                at,
                launches: self.launches(),
                completion: None,
            }),
            _ => return None,
        };
        (next != *self).then_some(next)
    }

    fn ended(&self, status: Status, at: i64, wants_notice: bool) -> Self {
        let launches = self.launches();
        let completion = Completion {
            published: false,
            report_path: None,
            attention: if launches.resumed {
                Attention::UnheardRepeat
            } else {
                Attention::Open
            },
            notice: Notice {
                due: wants_notice.then_some(at),
                ..Notice::default()
            },
        };
        let completion = if self.is_attended() {
            None
        } else {
            Some(completion)
        };
        Self::Ended(Ended {
            status,
            at,
            launches,
            completion,
        })
    }

    fn with_launches(&self, launches: Launches) -> Self {
        match self {
            Self::InProcess { .. } => self.clone(),
            Self::Queued(_) => Self::Queued(launches),
            Self::Running(_) => Self::Running(launches),
            Self::Dispatched(_, at) => Self::Dispatched(launches, *at),
            Self::Ended(ended) => Self::Ended(Ended {
                launches,
                ..ended.clone()
            }),
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Queued(_) => Status::Queued,
            Self::InProcess { .. } | Self::Running(_) | Self::Dispatched(..) => Status::Running,
            Self::Ended(ended) => ended.status,
        }
    }

    /// Whether a caller is waiting for the job, so that its end needs no completion.
    pub fn is_attended(&self) -> bool {
        matches!(
            self,
            Self::InProcess {
                detached: false,
                ..
            }
        )
    }

    pub fn launches(&self) -> Launches {
        match self {
            Self::InProcess { .. } => Launches::default(),
            Self::Queued(launches) | Self::Running(launches) | Self::Dispatched(launches, _) => {
                *launches
            }
            Self::Ended(ended) => ended.launches,
        }
    }

    pub fn dispatched_at(&self) -> Option<i64> {
        match self {
            Self::Dispatched(_, at) => Some(*at),
            _ => None,
        }
    }

    pub fn finished_at(&self) -> Option<i64> {
        match self {
            Self::Ended(ended) => Some(ended.at),
            _ => None,
        }
    }

    /// Whether the job has ended, and not only paused for an answer.
    pub fn is_over(&self) -> bool {
        self.finished_at().is_some() && self.status() != Status::Waiting
    }

    pub fn completion(&self) -> Option<&Completion> {
        match self {
            Self::Ended(ended) => ended.completion.as_ref(),
            _ => None,
        }
    }

    pub fn is_unpublished(&self) -> bool {
        self.completion()
            .is_some_and(|completion| !completion.published)
    }

    pub fn notice_due(&self) -> Option<i64> {
        self.completion()?.notice.due
    }
}

impl Ended {
    fn gives_way_to(&self, event: &Event) -> bool {
        let (Event::End { status, .. } | Event::EndPart { status, .. }) = event else {
            return false;
        };
        self.status == Status::Waiting && *status == Status::Cancelled
    }
}

impl Completion {
    fn after(mut self, event: CompletionEvent) -> Self {
        let is_acknowledged = self.attention == Attention::Acknowledged;
        let notice = &mut self.notice;
        match event {
            CompletionEvent::Publish { report_path } => {
                self.published = true;
                self.report_path = report_path;
            }
            CompletionEvent::List if self.attention < Attention::Open => {
                self.attention = Attention::Open
            }
            CompletionEvent::See if self.attention < Attention::Seen => {
                self.attention = Attention::Seen
            }
            CompletionEvent::List | CompletionEvent::See => {}
            CompletionEvent::Acknowledge => {
                if self.attention != Attention::UnheardRepeat || notice.sent > 0 {
                    self.attention = Attention::Acknowledged;
                }
                // Only reminders stop. A first notice still goes out.
                if notice.sent > 0 {
                    notice.due = None;
                }
            }
            CompletionEvent::NoticeSent { remind_at } => {
                let is_last = is_acknowledged || notice.sent >= MOST_REMINDERS;
                notice.due = if is_last { None } else { remind_at };
                notice.sent += 1;
                notice.failures = 0;
            }
            CompletionEvent::NoticeFailed { at } => {
                let is_last = is_acknowledged || notice.failures + 1 >= MOST_NOTICE_FAILURES;
                notice.due = if is_last {
                    None
                } else {
                    Some(at + (1000 << notice.failures))
                };
                notice.failures += 1;
            }
        }
        self
    }
}

#[cfg(test)]
mod tests;
