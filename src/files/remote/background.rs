//! Lets runs that must not wait leave all fetching to a run in the background.
//!
//! The background run is online and fills the cache. The other runs are offline and read the cache. What the cache
//! cannot hold goes through [`Background`]: that something is wanted, and why it could not be fetched.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::RemoteError;
use crate::files::vfs::Network;

/// What the offline runs and the background run tell each other.
#[derive(Default)]
pub struct Background(Mutex<State>);

#[derive(Default)]
struct State {
    has_misses: bool,
    has_news: bool,
    /// By what was to be fetched.
    failures: HashMap<String, RemoteError>,
    /// The failures of the previous background run, which hold until this one has tried again.
    earlier_failures: HashMap<String, RemoteError>,
}

impl Background {
    pub fn begin_run(&self) {
        let mut state = self.state();
        state.earlier_failures = std::mem::take(&mut state.failures);
    }

    /// Whether an offline run has wanted something that no background run has tried to fetch.
    pub fn has_misses(&self) -> bool {
        self.state().has_misses
    }

    pub fn has_failures(&self) -> bool {
        !self.state().failures.is_empty()
    }

    /// Whether a fetch has ended since the last call. If so, the misses may have been filled, and are forgotten.
    pub fn take_news(&self) -> bool {
        let mut state = self.state();
        let has_news = std::mem::take(&mut state.has_news);
        if has_news {
            state.has_misses = false;
        }
        has_news
    }

    /// Notes the outcome of a request for `what`, and returns the outcome that the run is to see.
    pub(super) fn note<T>(
        &self,
        network: Network,
        what: &str,
        outcome: Result<T, RemoteError>,
    ) -> Result<T, RemoteError> {
        let mut state = self.state();
        if network == Network::Online {
            state.has_news = true;
            if let Err(error) = &outcome {
                state.failures.insert(what.to_owned(), error.clone());
            }
            return outcome;
        }
        if !outcome.as_ref().is_err_and(RemoteError::is_uncached) {
            return outcome;
        }
        if let Some(failure) = state.failures.get(what).or(state.earlier_failures.get(what)) {
            return Err(failure.clone());
        }
        state.has_misses = true;
        Err(RemoteError::pending())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
