//! Waiting for a completion.

use std::time::Duration;

use super::recovery;
use crate::app::App;
use crate::error::Result;
use crate::jobs::inbox::{Event, open};

/// The open events as soon as there is one, or none when `max_wait` runs out.
pub async fn wait(app: &App, max_wait: Option<Duration>) -> Result<Vec<Event>> {
    let mut signals = app.signal.listen()?;
    let started = tokio::time::Instant::now();
    loop {
        let next_look = recovery::recover_all(app)?;
        let events = open(app)?;
        let left = max_wait
            .unwrap_or(Duration::MAX)
            .saturating_sub(started.elapsed());
        if !events.is_empty() {
            let heard = "UPDATE events SET unheard_repeat = 0 WHERE job = ? AND unheard_repeat";
            app.db.write(|transaction| {
                events.iter().try_for_each(|event| {
                    Ok(transaction
                        .prepare_cached(heard)?
                        .execute([event.job_id])
                        .map(drop)?)
                })
            })?;
        }
        if !events.is_empty() || left.is_zero() {
            return Ok(events);
        }
        let _ = tokio::time::timeout(left.min(next_look), signals.changed()).await;
    }
}
