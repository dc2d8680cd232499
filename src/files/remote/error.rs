//! Why something could not be fetched.

use std::time::Duration;

use super::redact;
use crate::base::diag::{Code, Diagnostic, Rule, Span};

const UNCACHED: &str = "is not in the cache, and --offline is set";
const PENDING: &str = "has not arrived yet, and is fetched in the background";

/// A failure to fetch. Its message holds no credentials.
#[derive(Clone, Debug)]
pub struct RemoteError {
    pub message: String,
    pub help: Option<String>,
    pub(super) cause: Cause,
}

/// The failures that a caller reacts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// The item is not in the cache, and `--offline` forbids fetching it.
    Uncached,
    /// A run in the background is going to fetch it.
    Pending,
    /// The server broke off, or answered in another protocol. Another try may work.
    HangUp,
    /// The server is overloaded or limits its clients. It may have said how long to wait.
    Busy(Option<Duration>),
    /// The server did not answer in time.
    Silence,
    /// The server's certificate was refused.
    Untrusted,
    BadRequest,
    /// The server has no such file.
    Absent,
    Other,
}

impl RemoteError {
    pub(super) fn new(message: impl AsRef<str>) -> Self {
        Self { message: redact(message.as_ref()), help: None, cause: Cause::Other }
    }

    pub(super) fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }

    pub(super) fn with_cause(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// Turns a bare reason into a message that names what was being fetched.
    pub(super) fn while_fetching(self, what: &str) -> Self {
        Self { message: format!("cannot fetch {what}: {}", self.message), ..self }
    }

    pub(super) fn not_cached() -> Self {
        let error = Self::new(format!("it {UNCACHED}")).with_cause(Cause::Uncached);
        error.with_help("run once without --offline to cache it")
    }

    pub(super) fn pending() -> Self {
        Self::new(format!("it {PENDING}")).with_cause(Cause::Pending)
    }

    pub(super) fn too_large(limit: u64) -> Self {
        Self::new(format!("it is larger than the limit of {} MiB", limit >> 20))
    }

    /// Whether nothing is known to be wrong, and the run only may not use the network.
    pub fn is_uncached(&self) -> bool {
        self.lack().is_some()
    }

    /// For an error that [`Self::is_uncached`]: the reason, as the rest of a sentence about what is missing.
    pub fn lack(&self) -> Option<&'static str> {
        match self.cause {
            Cause::Uncached => Some(UNCACHED),
            Cause::Pending => Some(PENDING),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.cause == Cause::Absent
    }

    /// `span` is where the URL is written.
    pub fn at(self, span: Span) -> Diagnostic {
        let code = if self.is_uncached() { Code::Rule(Rule::NotRendered) } else { Code::General };
        Diagnostic::error(span, self.message).with_optional_help(self.help).with_code(code)
    }
}
