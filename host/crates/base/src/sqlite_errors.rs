//! Puts SQLite's errors into words. Only the crate that defines [`Error`] may convert to it.

use rusqlite::ffi::{SQLITE_BUSY, SQLITE_FULL, SQLITE_IOERR_SHMSIZE};

use crate::error::{Code, Error};

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|cause| cause.extended_code) {
            Some(SQLITE_FULL | SQLITE_IOERR_SHMSIZE) => {
                Code::DiskFull.error("the store's disk is full. Free some disk space")
            }
            Some(SQLITE_BUSY) => Code::Internal.error(
                "another program keeps the store locked. Close what has crew.db open, such as a \
                 database browser, and try again",
            ),
            _ => Code::Internal.error(format!(
                "the store failed: {error}. Check the free disk space, then run `glm-crew doctor`"
            )),
        }
    }
}
