//! One run's connection to its cluster.

use std::time::{Duration, Instant};

use super::catalog::Catalog;
use super::client::Client;
use super::kubectl::{Kubectl, Reply};
use super::lease::Leases;
use super::mask::Mask;
use super::object::Object;
use super::task::Task;
use super::{Options, Reporter, release};
use crate::base::diag::{Diagnostic, Result};
use crate::render::{Project, Rendering};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A cluster that has answered, and what all units of the run share. Errors from here hold no secret.
pub struct Session<'a> {
    pub kubectl: Kubectl,
    pub catalog: Catalog,
    pub mask: Mask,
    pub leases: Leases,
    pub options: &'a Options,
    pub reporter: &'a dyn Reporter,
}

impl<'a> Session<'a> {
    /// Connects to the cluster. It prints the context before the first request, and gives the tasks' objects the
    /// namespaces that the cluster will give them.
    pub fn open(
        project: &Project,
        rendering: &Rendering,
        tasks: &mut [Task],
        options: &'a Options,
        reporter: &'a dyn Reporter,
    ) -> Result<Self> {
        release::check_name(project)?;
        let kubectl = Kubectl::new(&options.connection)?;
        release::check_context(project, &kubectl.context)?;
        reporter.note(&format!("context {}, at {}", kubectl.context, kubectl.server));
        let reply = kubectl.call(&["api-resources", "--no-headers", "--verbs=list,delete"], "");
        let (catalog, mask) = (Catalog::parse(&reply.stdout), Mask::of(project, rendering));
        let session = Self { kubectl, catalog, mask, leases: Leases::default(), options, reporter };
        if session.catalog.is_empty() {
            return Err(session.error(&format!("use the context `{}`", session.kubectl.context), &reply));
        }
        // One broken extension of the API need not stop the rest.
        session.pass_on_warnings(&reply);
        for wanted in tasks.iter_mut().flat_map(|task| &mut task.objects) {
            wanted.object = session.catalog.place(&wanted.object, &session.kubectl.namespace);
        }
        Ok(session)
    }

    /// With the user's own rights, as for histories, Leases, pods and logs.
    pub fn as_user(&self) -> Client<'_> {
        Client { session: self, account: None }
    }

    /// For a unit's own objects.
    pub fn acting_for<'t>(&'t self, task: &'t Task) -> Client<'t> {
        Client { session: self, account: task.account.as_deref() }
    }

    /// What kubectl said, on one line.
    pub fn said(&self, reply: &Reply) -> String {
        const LONGEST: usize = 1000;
        let masked: Vec<_> = reply.messages.iter().map(|line| self.mask.line(line)).collect();
        let text = masked.join("; ");
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    /// `attempt` names the action for the error message, where it follows the word "cannot".
    pub fn error(&self, attempt: &str, reply: &Reply) -> Diagnostic {
        Diagnostic::general(format!("cannot {attempt}: {}", self.said(reply)))
    }

    pub fn pass_on_warnings(&self, reply: &Reply) {
        reply.messages.iter().for_each(|line| self.reporter.note(&format!("kubectl: {}", self.mask.line(line))));
    }

    pub fn objects_in(&self, reply: &Reply, attempt: &str) -> Result<Vec<Object>> {
        if !reply.is_success {
            return Err(self.error(attempt, reply));
        }
        Object::all_in(&reply.stdout)
            .map_err(|_| Diagnostic::general(format!("cannot {attempt}: kubectl gave no JSON")))
    }

    /// A wait that starts now, for `object`.
    pub fn wait_for(&self, object: &Object) -> Wait {
        /// The time allowed for the pod to be stopped and the Job to be marked as failed.
        const GRACE: Duration = Duration::from_secs(60);
        let deadline = object.json["spec"]["activeDeadlineSeconds"].as_u64().map(Duration::from_secs);
        let default = deadline.map_or(DEFAULT_TIMEOUT, |deadline| DEFAULT_TIMEOUT.max(deadline.saturating_add(GRACE)));
        Wait::new(self.options.timeout.unwrap_or(default))
    }
}

/// The clock of a loop that polls.
pub struct Wait {
    start: Instant,
    pub limit: Duration,
}

impl Wait {
    pub fn new(limit: Duration) -> Self {
        Self { start: Instant::now(), limit }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn is_over(&self) -> bool {
        self.elapsed() >= self.limit
    }

    /// The pause is short at first, so that a short Job is not held up, and grows as the wait goes on.
    pub fn next_pause(&self) -> Duration {
        let pause = (self.elapsed() / 5).clamp(Duration::from_millis(500), Duration::from_secs(5));
        pause.min(self.limit.saturating_sub(self.elapsed()))
    }

    pub fn pause(&self) {
        std::thread::sleep(self.next_pause());
    }
}
