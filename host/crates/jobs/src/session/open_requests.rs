//! Counts a job's requests that are not paid for yet, so that attempts side by side keep to one budget.

use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Default)]
pub struct OpenRequests(AtomicU32);

/// A request counts until this is dropped.
pub struct OpenRequest<'a> {
    all: &'a OpenRequests,
    /// How many were open before it.
    pub others: u32,
}

impl OpenRequests {
    pub fn open(&self) -> OpenRequest<'_> {
        OpenRequest {
            all: self,
            others: self.0.fetch_add(1, Ordering::SeqCst),
        }
    }
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        self.all.0.fetch_sub(1, Ordering::SeqCst);
    }
}
