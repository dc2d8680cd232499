//! One line on the terminal that says what is being fetched, and vanishes when nothing is.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use crate::base::diag::inert;

const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased, so the terminal is told to cut it at the edge.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// Whether fetching is shown on stderr.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Hidden,
    Shown,
}

#[derive(Default)]
pub(super) struct StatusLine(Mutex<Fetches>);

#[derive(Default)]
struct Fetches {
    finished: usize,
    /// The fetches in progress, oldest first. The oldest is shown, since it is the likeliest to be holding up the run.
    under_way: Vec<String>,
}

/// A fetch that the status line counts until this is dropped.
pub(super) struct Announcement<'a> {
    line: &'a StatusLine,
    what: String,
}

impl StatusLine {
    pub(super) fn announce(&self, what: String) -> Announcement<'_> {
        self.update(|fetches| fetches.under_way.push(what.clone()));
        Announcement { line: self, what }
    }

    fn update(&self, change: impl FnOnce(&mut Fetches)) {
        let mut fetches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut fetches);
        let text = match fetches.under_way.first() {
            Some(oldest) => {
                let total = fetches.finished + fetches.under_way.len();
                let oldest = inert(oldest);
                format!("{ERASE_LINE}{WRAP_OFF}Fetching [{}/{total}] {oldest}{WRAP_ON}\r", fetches.finished)
            }
            None => ERASE_LINE.to_owned(),
        };
        // A closed stderr is no reason to fail.
        std::io::stderr().write_all(text.as_bytes()).ok();
    }
}

impl Drop for Announcement<'_> {
    fn drop(&mut self) {
        self.line.update(|fetches| {
            if let Some(at) = fetches.under_way.iter().position(|what| *what == self.what) {
                fetches.under_way.remove(at);
            }
            fetches.finished += 1;
        });
    }
}
