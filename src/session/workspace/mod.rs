//! A project that is open in an editor: its unsaved buffers, and what is kept from one run to the next.
//!
//! Every run starts afresh from the files. Only what charts have printed and what was fetched is kept, so no answer can
//! be out of date, and memory does not grow with the edits.

mod fetcher;
mod questions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Checked, Failure, Inspected, Session, Settings};
use crate::base::diag::{Diagnostic, Result};
use crate::base::stop::StopFlag;
use crate::commands::editor::{Buffer, Findings};
use crate::controllers::helm_release::Renders;
use crate::engines::flux::sops;
use crate::files::remote::{Progress, Remotes};
use crate::files::vfs::{Buffers, Disk, Network, Source, Tree, Watched};
use crate::render::{Outcome, Unit};
use fetcher::Fetcher;

/// Polling works on every disk and with every editor. In a huge tree it slows down, so as to stay in the background.
const SHORTEST_POLL_INTERVAL: Duration = Duration::from_millis(400);
const POLL_INTERVAL_PER_POLL_TIME: u32 = 100;

/// The state of a project between edits.
pub struct Workspace {
    runs: Runs,
    fetcher: Fetcher,
    /// What the last check has read of the disk.
    watched: Arc<Watched>,
    next_poll: Instant,
    is_stale: bool,
    /// `None` if the inputs could not be read.
    checked: Option<Checked>,
    /// A rendering that reads unset variables as empty. It is made for the first question after a check with failures.
    lenient: Option<Inspected>,
    findings: Findings,
}

/// All that a run starts from.
#[derive(Clone)]
struct Runs {
    settings: Settings,
    texts: BTreeMap<PathBuf, Arc<String>>,
    renders: Renders,
}

impl Runs {
    fn session(&self, disk: Arc<dyn Source>, remotes: Arc<Remotes>) -> Result<Session, Failure> {
        let network = if remotes.is_offline() { Network::Offline } else { Network::Online };
        let buffers = Buffers { texts: self.texts.clone(), below: disk };
        let mut session = Session::open(Settings { network, ..self.settings.clone() }, Arc::new(buffers))?;
        session.request.renders = self.renders.clone();
        session.request.remotes = Some(remotes);
        Ok(session)
    }
}

impl Workspace {
    /// Refuses the settings that an editor must not run with.
    pub fn accepts(settings: &Settings) -> Result<()> {
        if settings.sops == Some(sops::Policy::Decrypt) {
            let error = Diagnostic::general("--sops decrypt cannot be used here: the server never decrypts");
            return Err(error.with_help("leave it out; encrypted values are masked"));
        }
        Ok(())
    }

    /// `threads` bounds those of a run in the background.
    pub fn new(settings: Settings, threads: Option<usize>) -> Self {
        let settings = Settings { progress: Progress::Hidden, ..settings };
        Self {
            fetcher: Fetcher::new(&settings, threads),
            runs: Runs { settings, texts: BTreeMap::new(), renders: Renders::default() },
            watched: Arc::default(),
            next_poll: Instant::now(),
            is_stale: true,
            checked: None,
            lenient: None,
            findings: Findings::default(),
        }
    }

    /// `path` without symlinks, which is how runs and places name it. It need not exist.
    pub fn real_path(path: &Path) -> PathBuf {
        let disk = Tree::unconfined(Arc::new(Disk));
        let through = |start: &Path| {
            let (real, rest) = (disk.resolve(start).ok()?.path, path.strip_prefix(start).ok()?);
            Some(real.components().chain(rest.components()).collect())
        };
        path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
    }

    pub fn set_buffer(&mut self, buffer: Buffer) {
        self.runs.texts.insert(buffer.path, buffer.text);
        self.note_change();
    }

    pub fn close_buffer(&mut self, path: &Path) {
        self.runs.texts.remove(path);
        self.note_change();
    }

    /// For a change on disk that the editor knows of before the next poll does.
    pub fn note_change(&mut self) {
        self.is_stale = true;
        self.fetcher.note_change();
    }

    /// Whether the findings are from before a change.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Looks for changes on disk and for fetches that have ended, and starts a fetch that is due. It never waits.
    pub fn poll(&mut self) {
        let started = Instant::now();
        if self.is_stale || started < self.next_poll {
            return;
        }
        if self.watched.has_changed() {
            self.note_change();
        } else if self.fetcher.take_news() {
            self.is_stale = true;
        } else {
            let has_failed_chart = self.failed_units().any(|unit| unit.key.kind.is_chart());
            self.fetcher.start_if_due(&self.runs, has_failed_chart);
        }
        self.next_poll = started + SHORTEST_POLL_INTERVAL.max(started.elapsed() * POLL_INTERVAL_PER_POLL_TIME);
    }

    fn failed_units(&self) -> impl Iterator<Item = &Unit> {
        let units = self.checked.iter().flat_map(|checked| &checked.rendering.units);
        units.filter(|unit| matches!(unit.outcome, Outcome::Failed(_))).map(|outcome| outcome.unit.as_ref())
    }

    /// Runs every rule. If `stop` is raised meanwhile, the workspace stays stale and keeps its findings.
    pub fn check(&mut self, stop: &StopFlag) {
        // Cleared first, so that a run that panics is not tried again until something changes.
        self.is_stale = false;
        let watched = Arc::new(Watched::default());
        let result = self.runs.session(watched.clone(), self.fetcher.offline_remotes()).and_then(|mut session| {
            session.request.stop = stop.clone();
            session.check_project(session.load(session.request_for_checking())?)
        });
        self.runs.renders.trim();
        if stop.is_raised() {
            self.is_stale = true;
            return;
        }
        self.findings = match &result {
            Ok(Checked { project, rendering, findings, warnings, .. }) => {
                Findings::new(&[&findings[..], warnings].concat(), rendering, &project.environment, &self.findings)
            }
            Err(Failure { errors, environment }) => Findings::of_failure(errors, environment, &self.findings),
        };
        (self.watched, self.checked, self.lenient) = (watched, result.ok(), None);
    }
}
