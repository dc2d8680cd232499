//! Renders the work tree and the base.

use std::sync::Arc;

use super::Base;
use crate::diag::{Diagnostic, Log};
use crate::environment::Environment;
use crate::flux::{sops, unknown};
use crate::remote::Remotes;
use crate::render::{Charts, NO_CLUSTERS, NO_UNITS, Others, Project, Rendering, Request};
use crate::source::Source;

/// One version of the repository, rendered.
pub struct Side {
    /// The spans of `rendering` belong to this.
    pub environment: Arc<Environment>,
    pub rendering: Rendering,
    /// Kept so that the caller decides whether freeing it is worth the time.
    project: Option<Project>,
}

/// The base and the work tree.
pub struct Sides {
    pub old: Side,
    pub new: Side,
}

impl Sides {
    pub fn render(request: &Request, base: &Base) -> Self {
        let sops = match request.sops {
            sops::Policy::Skip | sops::Policy::Decrypt => request.sops,
            _ => sops::Policy::Compare,
        };
        let mut request = Request { sops, others: Others::Always, ..request.clone() };
        request.variables.unknown = unknown::Policy::Mask;
        let remotes = request.new_remotes();
        let new = || Side::render(request.clone(), base.work_tree.clone(), &remotes);
        let old = |log| {
            let request = Request { log, ..request.clone() };
            let side = base.adapt(&request).map(|(request, source)| Side::render(request, source, &remotes));
            let is_empty = |side: &Side| matches!(&side.rendering.run_errors[..], [only] if [NO_UNITS, NO_CLUSTERS].contains(&only.message.as_str()));
            side.filter(|side| !is_empty(side)).unwrap_or_else(|| Side::empty(&request))
        };
        let (mut new, mut old) = match request.charts {
            // The decisions of the base would be mixed up with those of the work tree.
            Charts::LeftOut => crate::threads::join(new, || old(Log::default())),
            // In turn, so that the base finds what the charts have printed, and runs only those that differ.
            Charts::Rendered => {
                let new = new();
                request.log.note(|| "from here on, the base".into());
                (new, old(request.log))
            }
        };
        // A unit that only one side has is a change, not a slip in its name.
        let unmatched_in_base = std::mem::take(&mut old.rendering.unmatched);
        if old.project.is_some() || old.is_lost() {
            new.rendering
                .unmatched
                .retain(|error| unmatched_in_base.iter().any(|other| other.message == error.message));
        }
        Self { old, new }
    }
}

impl Side {
    fn empty(request: &Request) -> Self {
        Self { environment: request.new_environment(), rendering: Rendering::default(), project: None }
    }

    fn render(request: Request, source: Arc<dyn Source>, remotes: &Arc<Remotes>) -> Self {
        let environment = request.environment_with(remotes.clone());
        let mut side = Self { environment, rendering: Rendering::default(), project: None };
        side.rendering = match Project::load(request, source, side.environment.clone()) {
            Ok(project) => side.project.insert(project).render(),
            Err(errors) => Rendering::failed_with(errors),
        };
        side
    }

    /// It failed before any unit was known.
    pub fn is_lost(&self) -> bool {
        self.rendering.units.is_empty() && !self.rendering.run_errors.is_empty()
    }

    /// For the base, whose failures do not stop a diff.
    pub fn errors_as_warnings(&self) -> Vec<Diagnostic> {
        let soften = |error: Diagnostic| {
            let mut warning = error.into_warning();
            warning.message.insert_str(0, "in the base: ");
            // The advice is for files that can be edited.
            warning.help = None;
            warning
        };
        self.rendering.errors().into_iter().map(soften).collect()
    }
}
