use super::CompletionEvent::{Acknowledge, List, NoticeFailed, NoticeSent, Publish, See};
use super::JobState::{Dispatched, Queued, Running};
use super::*;

const IDLE: Launches = Launches {
    starting_since: None,
    relaunches: 0,
    resumed: false,
};
const STARTING: Launches = Launches {
    starting_since: Some(5),
    ..IDLE
};
const RESUMED: Launches = Launches {
    resumed: true,
    ..IDLE
};

fn text_job(detached: bool) -> JobState {
    JobState::InProcess {
        holder: "server".into(),
        detached,
    }
}

fn end(status: Status) -> Event {
    Event::End {
        status,
        at: 9,
        wants_notice: false,
    }
}

fn ended(status: Status, launches: Launches, attention: Option<Attention>) -> JobState {
    let completion = attention.map(|attention| completion(attention, None, 0, 0));
    JobState::Ended(Ended {
        status,
        at: 9,
        launches,
        completion,
    })
}

fn completion(attention: Attention, due: Option<i64>, failures: u32, sent: u32) -> Completion {
    Completion {
        published: false,
        report_path: None,
        attention,
        notice: Notice {
            due,
            failures,
            sent,
        },
    }
}

#[test]
fn each_event_leads_to_its_state() {
    let open = Some(Attention::Open);
    let relaunched = Launches {
        relaunches: 1,
        ..STARTING
    };
    let transitions = [
        (text_job(false), Event::Detach, text_job(true)),
        (
            text_job(false),
            end(Status::Done),
            ended(Status::Done, IDLE, None),
        ),
        (
            text_job(true),
            end(Status::Done),
            ended(Status::Done, IDLE, open),
        ),
        (Queued(STARTING), Event::Claim, Queued(IDLE)),
        (Queued(IDLE), Event::Start, Running(IDLE)),
        (
            Running(IDLE),
            Event::EndPart {
                status: Status::Done,
                at: 9,
            },
            ended(Status::Done, IDLE, None),
        ),
        (
            Queued(IDLE),
            end(Status::Cancelled),
            ended(Status::Cancelled, IDLE, open),
        ),
        (
            Running(IDLE),
            Event::Relaunch { at: 5 },
            Running(relaunched),
        ),
        (
            Running(IDLE),
            Event::Dispatch { at: 7 },
            Dispatched(IDLE, 7),
        ),
        (
            Dispatched(IDLE, 7),
            Event::Relaunch { at: 5 },
            Dispatched(relaunched, 7),
        ),
        (
            Dispatched(IDLE, 7),
            end(Status::Failed),
            ended(Status::Failed, IDLE, open),
        ),
        (
            ended(Status::Done, IDLE, open),
            Event::Relaunch { at: 5 },
            ended(Status::Done, relaunched, open),
        ),
        (
            ended(Status::Interrupted, relaunched, open),
            Event::Resume { at: 5 },
            Queued(Launches {
                resumed: true,
                ..STARTING
            }),
        ),
        (
            Running(RESUMED),
            end(Status::Done),
            ended(Status::Done, RESUMED, Some(Attention::UnheardRepeat)),
        ),
    ];
    for (state, event, expected) in transitions {
        assert_eq!(
            state.after(event.clone()),
            Some(expected),
            "{event:?} in {state:?}"
        );
    }
}

#[test]
fn an_event_that_comes_too_early_or_too_late_changes_nothing() {
    let cancelled = ended(Status::Cancelled, IDLE, Some(Attention::Open));
    let ignored = [
        (cancelled.clone(), end(Status::Done)),
        (cancelled.clone(), Event::Start),
        (cancelled, Event::Dispatch { at: 7 }),
        (ended(Status::Done, IDLE, None), Event::Detach),
        (ended(Status::Done, IDLE, None), Event::Completion(See)),
        (
            ended(Status::Done, IDLE, Some(Attention::Open)),
            Event::Resume { at: 5 },
        ),
        (Running(IDLE), Event::Resume { at: 5 }),
        (Running(IDLE), Event::Start),
        (Running(IDLE), Event::Completion(Acknowledge)),
        (text_job(false), Event::Relaunch { at: 5 }),
    ];
    for (state, event) in ignored {
        assert_eq!(state.after(event.clone()), None, "{event:?} in {state:?}");
    }
}

#[test]
fn a_notice_is_due_at_the_end_if_one_is_wanted() {
    let event = Event::End {
        status: Status::Done,
        at: 9,
        wants_notice: true,
    };
    let state = Running(IDLE).after(event).unwrap();
    assert_eq!(state.notice_due(), Some(9));
    assert!(state.is_unpublished());
    let published = state
        .after(Event::Completion(Publish { report_path: None }))
        .unwrap();
    assert!(!published.is_unpublished());
}

#[test]
fn a_completion_is_kept_until_it_is_heard_and_acknowledged() {
    use Attention::{Acknowledged, Open, Seen, UnheardRepeat};

    let due = Some(3);
    let remind = NoticeSent {
        remind_at: Some(60),
    };
    let transitions = [
        (
            completion(UnheardRepeat, due, 0, 0),
            Acknowledge,
            completion(UnheardRepeat, due, 0, 0),
        ),
        (
            completion(UnheardRepeat, due, 0, 1),
            Acknowledge,
            completion(Acknowledged, None, 0, 1),
        ),
        (
            completion(UnheardRepeat, None, 0, 0),
            List,
            completion(Open, None, 0, 0),
        ),
        (
            completion(Seen, None, 0, 0),
            List,
            completion(Seen, None, 0, 0),
        ),
        (
            completion(Open, None, 0, 0),
            See,
            completion(Seen, None, 0, 0),
        ),
        (
            completion(Acknowledged, None, 0, 0),
            See,
            completion(Acknowledged, None, 0, 0),
        ),
        (
            completion(Open, due, 0, 0),
            Acknowledge,
            completion(Acknowledged, due, 0, 0),
        ),
        (
            completion(Open, due, 2, 0),
            remind.clone(),
            completion(Open, Some(60), 0, 1),
        ),
        (
            completion(Open, due, 0, 5),
            remind.clone(),
            completion(Open, None, 0, 6),
        ),
        (
            completion(Acknowledged, due, 0, 0),
            remind,
            completion(Acknowledged, None, 0, 1),
        ),
        (
            completion(Open, due, 2, 0),
            NoticeFailed { at: 10 },
            completion(Open, Some(4010), 3, 0),
        ),
        (
            completion(Open, due, 10, 0),
            NoticeFailed { at: 10 },
            completion(Open, None, 11, 0),
        ),
    ];
    for (before, event, expected) in transitions {
        assert_eq!(
            before.clone().after(event.clone()),
            expected,
            "{event:?} on {before:?}"
        );
    }
}
