//! Remembers, over all processes, which addresses have ever answered a request.
//!
//! An outage and a mistyped URL look alike on the wire. Only the first is worth waiting for.

use std::fs;
use std::path::PathBuf;

use base::config::{Endpoint, Home};
use base::error::Result;
use base::text;

const FOLDER: &str = "endpoints";

pub(super) fn has_answered(home: &Home, endpoint: &Endpoint) -> bool {
    note(home, endpoint).exists()
}

pub(super) fn record_answer(home: &Home, endpoint: &Endpoint) -> Result<()> {
    if !has_answered(home, endpoint) {
        home.data_folder(FOLDER)?;
        fs::write(note(home, endpoint), "")?;
    }
    Ok(())
}

fn note(home: &Home, endpoint: &Endpoint) -> PathBuf {
    let name = text::sha256(endpoint.address());
    home.data.join(FOLDER).join(name)
}
