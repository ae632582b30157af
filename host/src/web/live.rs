//! Tells open pages when the store has changed, so that neither they nor the server poll.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::response::sse::{Event, Sse};
use futures::{Stream, stream};
use tokio::sync::watch;

use base::error::Result;
use jobs::app::App;
use roles::FolderWatch;

/// A busy job writes many times a second, and a page need not follow each write.
const SHORTEST_PAUSE: Duration = Duration::from_millis(400);

/// Fires after writes to the store. Processes signal only the ends of jobs, so its folder is
/// watched for the rest.
pub(super) fn watch_store(app: &Arc<App>) -> Result<watch::Sender<()>> {
    let mut signals = app.signal.listen()?;
    let folder = Vec::from_iter(app.db.path().parent().map(ToOwned::to_owned));
    let changes = watch::Sender::default();
    let sender = changes.clone();
    tokio::spawn(async move {
        let mut watch = FolderWatch::start();
        loop {
            watch.aim(&folder);
            tokio::select! {
                () = watch.stirred() => {}
                Ok(()) = signals.changed() => {}
            }
            sender.send_replace(());
            tokio::time::sleep(SHORTEST_PAUSE).await;
        }
    });
    Ok(changes)
}

/// The first event comes at once, for what has changed while the page was not listening.
pub(super) async fn events(
    Extension(changes): Extension<watch::Sender<()>>,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let mut changes = changes.subscribe();
    changes.mark_changed();
    Sse::new(stream::unfold(changes, async |mut changes| {
        changes.changed().await.ok()?;
        Some((Ok(Event::default().data("changed")), changes))
    }))
}
