//! Fills the cache on a thread of its own, so that no check and no question waits for the network.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Runs;
use crate::base::diag::Log;
use crate::base::threads;
use crate::files::remote::{Background, Progress, Remotes};
use crate::files::vfs::{Disk, Network};
use crate::session::Settings;

/// A URL or a version that is half typed is not worth a request.
const PAUSE_IN_TYPING: Duration = Duration::from_secs(1);
/// A chart may fail because its server was down, or because its version is newer than the cached index.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);
/// The remotes remember every request, also those for names that were typed and replaced.
const RUNS_PER_REMOTES: usize = 50;

/// Decides when to fetch, and hands the other runs what has been fetched.
pub struct Fetcher {
    /// `None` under `--offline`.
    background: Option<Arc<Background>>,
    threads: Option<usize>,
    log: Log,
    /// Shared by the offline runs, so that an index is read once and not at each edit.
    remotes: Option<Arc<Remotes>>,
    runs_with_remotes: usize,
    thread: Option<JoinHandle<()>>,
    last_start: Option<Instant>,
    /// The time of the last change, unless a fetch has started since.
    unfetched_change: Option<Instant>,
}

impl Fetcher {
    pub fn new(settings: &Settings, threads: Option<usize>) -> Self {
        Self {
            background: (settings.network == Network::Online).then(Arc::default),
            threads,
            log: settings.log,
            remotes: None,
            runs_with_remotes: 0,
            thread: None,
            last_start: None,
            unfetched_change: None,
        }
    }

    fn new_remotes(&self, network: Network) -> Arc<Remotes> {
        Arc::new(Remotes::new(network, Progress::Hidden).with_log(self.log).with_background(self.background.clone()))
    }

    /// The remotes for one more run, which reads only the cache.
    pub fn offline_remotes(&mut self) -> Arc<Remotes> {
        self.runs_with_remotes += 1;
        match &self.remotes {
            Some(remotes) if self.runs_with_remotes <= RUNS_PER_REMOTES => remotes.clone(),
            _ => {
                self.runs_with_remotes = 1;
                self.remotes.insert(self.new_remotes(Network::Offline)).clone()
            }
        }
    }

    pub fn note_change(&mut self) {
        self.unfetched_change = Some(Instant::now());
    }

    /// Whether a fetch has ended since the last call, so that a run may now give another result.
    pub fn take_news(&mut self) -> bool {
        let has_news = self.background.as_ref().is_some_and(|background| background.take_news());
        if has_news {
            self.remotes = None;
        }
        has_news
    }

    /// The first fetch is always due, since a branch or an index may have moved since it was cached.
    pub fn start_if_due(&mut self, runs: &Runs, has_failed_chart: bool) {
        let Some(background) = &self.background else { return };
        if self.thread.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return;
        }
        if let Some(last_start) = self.last_start {
            let has_paused = self.unfetched_change.is_some_and(|change| change.elapsed() >= PAUSE_IN_TYPING);
            let may_retry = (has_failed_chart || background.has_failures()) && last_start.elapsed() >= RETRY_INTERVAL;
            if !has_paused || !(background.has_misses() || may_retry) {
                return;
            }
        }
        background.begin_run();
        let (runs, remotes, threads) = (runs.clone(), self.new_remotes(Network::Online), self.threads);
        // Only a whole check asks for everything: sources, charts, remote bases and schemas. Its result is not used.
        let check = move || drop(runs.session(Arc::new(Disk), remotes).and_then(|session| session.check()));
        self.thread = thread::Builder::new().spawn(move || drop(threads::with_pool(threads, check))).ok();
        (self.last_start, self.unfetched_change) = (Some(Instant::now()), None);
    }
}
