mod blanking;
mod hunks;
mod properties;
mod signatures;
mod swapping;

use base::Change;
use base::workspace::Blob;

fn blob(text: impl AsRef<[u8]>) -> Blob {
    Blob {
        bytes: text.as_ref().to_vec().into(),
        mode: 0o644,
    }
}

/// An empty text stands for a file that is not there.
fn change(path: &str, before: &str, after: &str) -> Change {
    let side = |text: &str| {
        if text.is_empty() {
            None
        } else {
            Some(blob(text))
        }
    };
    Change {
        path: path.to_owned(),
        before: side(before),
        after: side(after),
    }
}

fn text(blob: Option<Blob>) -> String {
    blob.map(|blob| String::from_utf8(blob.bytes.to_vec()).unwrap())
        .unwrap_or_default()
}
