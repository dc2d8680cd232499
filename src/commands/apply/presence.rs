//! Tells whether a run on this machine is still alive, so that the next run need not wait for a dead run's Lease to
//! expire.
//!
//! A run locks a temporary file, and the system unlocks the file however the process ends.

#![allow(clippy::disallowed_methods, reason = "the file is a lock of our own, and no input of the run")]

use std::fs::File;

use tempfile::NamedTempFile;

const PREFIX: &str = "unitize-run-";
const TOKEN_LENGTH: usize = 16;

/// Shows that this run is alive, for as long as the value is not dropped.
pub struct Presence(Option<NamedTempFile>);

impl Presence {
    /// If no temporary file can be made, other runs wait for the Lease to expire, as runs on other machines do.
    pub fn announce() -> Self {
        let file = tempfile::Builder::new().prefix(PREFIX).rand_bytes(TOKEN_LENGTH).tempfile().ok();
        Self(file.filter(|file| file.as_file().try_lock().is_ok()))
    }

    /// The token by which [`has_died`] finds this run.
    pub fn token(&self) -> Option<&str> {
        self.0.as_ref()?.path().file_name()?.to_str()?.strip_prefix(PREFIX)
    }
}

/// Whether the run with this token has died. It is false for a run that this machine does not know. The lock file of a
/// dead run is removed.
pub fn has_died(token: &str) -> bool {
    if token.len() != TOKEN_LENGTH || !token.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return false;
    }
    let path = std::env::temp_dir().join(format!("{PREFIX}{token}"));
    let has_died = File::open(&path).is_ok_and(|file| file.try_lock().is_ok());
    if has_died {
        std::fs::remove_file(path).ok();
    }
    has_died
}
