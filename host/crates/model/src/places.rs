//! Bounds the requests to one model that background jobs have in flight, over all processes.
//!
//! Each request holds a lock. A refusal writes down how many others were in flight, and that bound
//! grows back as the note ages, so nothing is left to clean up after a crash.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use base::Lock;
use base::config::{Home, Settings};
use base::error::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(25);
const SHORTEST_WIDENING: Duration = Duration::from_secs(2);

pub(super) struct Places<'a> {
    home: &'a Home,
    /// Names the model and its server.
    id: &'a str,
    /// The time after which there is one more place.
    widening: Duration,
}

impl<'a> Places<'a> {
    pub fn of(settings: &'a Settings, id: &'a str) -> Self {
        Self {
            home: &settings.home,
            id,
            widening: (settings.model.retry_delay.0 * 2).max(SHORTEST_WIDENING),
        }
    }

    /// Waits for a place, and calls `on_wait` first if there is none.
    pub async fn take(&self, on_wait: impl FnOnce()) -> Result<Lock> {
        let mut on_wait = Some(on_wait);
        // Without a line, the job that has just had a place would always be the first to see it free.
        let mut first_in_line = None;
        loop {
            if first_in_line.is_none() {
                first_in_line = Lock::try_take(self.home, &format!("line-{}", self.id))?;
            }
            if self.is_full()? {
                if let Some(tell) = on_wait.take() {
                    tell();
                }
            } else if first_in_line.is_some() {
                break;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let name = format!("request-{}-{}", self.id, uuid::Uuid::new_v4());
        Lock::wait(self.home, &name)
    }

    /// Leaves places only for the requests that the server has let in. The refused one must have
    /// given up its own.
    pub fn narrow(&self) -> Result<()> {
        let width = self.in_flight()?.min(self.width().unwrap_or(u64::MAX));
        self.home.data_folder("limits")?;
        Ok(fs::write(self.note(), width.max(1).to_string())?)
    }

    fn is_full(&self) -> Result<bool> {
        match self.width() {
            Some(width) => Ok(self.in_flight()? >= width),
            None => Ok(false),
        }
    }

    fn note(&self) -> PathBuf {
        self.home.data.join("limits").join(self.id)
    }

    /// `None` while there is no bound.
    fn width(&self) -> Option<u64> {
        let note = self.note();
        let narrowed_to: u64 = fs::read_to_string(&note).ok()?.parse().ok()?;
        let age = note.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        Some(narrowed_to.saturating_add(age.div_duration_f64(self.widening) as u64))
    }

    fn in_flight(&self) -> Result<u64> {
        Lock::count_held(self.home, &format!("request-{}-", self.id))
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_refusal_leaves_the_places_in_use_and_time_adds_more() {
        let folder = tempfile::tempdir().unwrap();
        let places = Places {
            home: &Home::within(folder.path(), folder.path().into()),
            id: "model",
            widening: Duration::from_secs(3600),
        };
        let take = || places.take(|| {}).now_or_never().map(Result::unwrap);
        let [first, _second, refused] = [(); 3].map(|()| take().unwrap());
        drop(refused);
        places.narrow().unwrap();
        assert!(take().is_none());
        drop(first);
        let _third = take().unwrap();

        let note = fs::File::options().write(true).open(places.note()).unwrap();
        note.set_modified(SystemTime::now() - Duration::from_secs(4000))
            .unwrap();
        let more = [take(), take()];
        assert_eq!(more.map(|place| place.is_some()), [true, false]);
    }
}
