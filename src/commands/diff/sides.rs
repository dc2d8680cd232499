//! Renders the work tree and the base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Base;
use super::revisions::{self, Move, Moves};
use crate::base::budget::RunBudget;
use crate::base::diag::{Code, Diagnostic};
use crate::engines::flux::{sops, unknown};
use crate::files::environment::Environment;
use crate::files::remote::Remotes;
use crate::files::vfs::{Kind, Recorded, Source};
use crate::render::{self, FluxView, Others, Pin, Predecessors, Project, Rendering, Request, Version};

/// One version of the repository, rendered.
pub struct Side {
    /// The environment that the spans of `rendering` point into.
    pub environment: Arc<Environment>,
    pub rendering: Rendering,
    /// Kept so that the caller decides whether freeing it is worth the time.
    project: Option<Project>,
    recorded: Arc<Recorded>,
}

/// The base and the work tree.
pub struct Sides {
    pub old: Side,
    pub new: Side,
    pub(super) changed_files: BTreeSet<PathBuf>,
    /// The clusters that get this repository at another revision than before.
    pub(super) moves: Vec<Move>,
}

impl Sides {
    pub fn render(request: &Request, base: &Base) -> Self {
        let sops = match request.sops {
            sops::Policy::Skip | sops::Policy::Decrypt => request.sops,
            _ => sops::Policy::Compare,
        };
        let mut request = Request { sops, others: Others::Always, ..request.clone() };
        request.variables.unknown = unknown::Policy::Mask;
        let sources = [base.files(), base.work_tree.clone()];
        let is_symlink =
            |path: &&PathBuf| sources.iter().any(|side| side.kind(path).is_ok_and(|kind| kind == Kind::Symlink));
        request.flux_view.changed_symlinks = Arc::new(base.changed_files.iter().filter(is_symlink).cloned().collect());
        let remotes = request.new_remotes();
        let mut sides = Self::render_with_pins(&request, base, &remotes, &Default::default());
        let Moves { moves, pins } =
            revisions::find(&sides.old.rendering, &sides.new.rendering, base.repository.as_deref(), request.network);
        if pins.iter().any(|pins| !pins.is_empty()) {
            request
                .log
                .note(|| "a cluster gets this repository at another revision, so both sides are rendered again".into());
            sides = Self::render_with_pins(&request, base, &remotes, &pins);
        }
        Self { moves, ..sides }
    }

    fn render_with_pins(
        request: &Request,
        base: &Base,
        remotes: &Arc<Remotes>,
        [old_pins, new_pins]: &[Vec<Pin>; 2],
    ) -> Self {
        let budget = RunBudget::default();
        let pinned = |pins: &[Pin]| Request {
            budget: Some(budget.clone()),
            flux_view: FluxView { pins: pins.to_vec(), ..request.flux_view.clone() },
            ..request.clone()
        };
        // The sides are rendered in turn, since they share one budget, and so that the base reuses the charts' output.
        let mut new = Side::render(pinned(new_pins), base.work_tree.clone(), remotes);
        let old_request = pinned(old_pins);
        let mut old = Side::empty(&old_request, base);
        if budget.check().is_ok()
            && let Some((request, source)) = base.adapt(&old_request)
        {
            request.log.note(|| "from here on, the base".into());
            let side = Side::render(request, source, remotes);
            if !matches!(&side.rendering.run_errors[..], [only] if only.code == Code::NothingToRender) {
                old = side;
            }
            // Other faults of the base do not stop a diff, but here the base may fail only for what the work tree took.
            if let Err(refusal) = budget.check() {
                new.rendering.run_errors.push(refusal_with_base(&refusal));
            }
        }
        let predecessors = Predecessors::between(&old.rendering, &new.rendering);
        if !predecessors.is_empty() && budget.check().is_ok() {
            request.log.note(|| "a release has settings for its upgrade, so the work tree is rendered again".into());
            new = Side::render(Request { predecessors, ..pinned(new_pins) }, base.work_tree.clone(), remotes);
        }
        if let (Some(before), Some(after), Ok(())) = (&old.project, &new.project, budget.check()) {
            render::render_upgrades(
                Version { project: before, rendering: &mut old.rendering },
                Version { project: after, rendering: &mut new.rendering },
            );
            new.rendering.run_errors.extend(budget.check().err());
        }
        // A unit that only one side has is a change, not a typo in its name.
        let unmatched_in_base = std::mem::take(&mut old.rendering.unmatched);
        if old.project.is_some() || old.is_lost() {
            new.rendering
                .unmatched
                .retain(|error| unmatched_in_base.iter().any(|other| other.message == error.message));
        }
        Self { old, new, changed_files: base.changed_files.clone(), moves: Vec::new() }
    }
}

/// For a budget that runs out while the base is at work. The places of `refusal` are in the base's files, so they are
/// left out.
pub fn refusal_with_base(refusal: &Diagnostic) -> Diagnostic {
    let mut error = Diagnostic::general(format!("with the base, {}", refusal.message)).with_code(refusal.code);
    error.unit = refusal.unit.clone();
    error.with_optional_help(refusal.help.clone())
}

impl Side {
    fn empty(request: &Request, base: &Base) -> Self {
        Self::blank(request, base.files(), &request.new_remotes())
    }

    fn blank(request: &Request, source: Arc<dyn Source>, remotes: &Arc<Remotes>) -> Self {
        let recorded = Arc::new(Recorded::new(source));
        let environment = request.environment_with(recorded.clone(), remotes.clone());
        Self { environment, rendering: Rendering::default(), project: None, recorded }
    }

    fn render(request: Request, source: Arc<dyn Source>, remotes: &Arc<Remotes>) -> Self {
        let mut side = Self::blank(&request, source, remotes);
        side.rendering = match Project::load(request, side.environment.clone()) {
            Ok(project) => side.project.insert(project).render(),
            Err(errors) => Rendering::failed_with(errors),
        };
        side
    }

    /// `None` if the side has nothing to render, or its inputs cannot be read.
    pub fn project(&self) -> Option<&Project> {
        self.project.as_ref()
    }

    pub fn take_project(&mut self) -> Option<Project> {
        self.project.take()
    }

    /// Whether a unit of this side read the file, or the user named it as an input.
    pub(super) fn has_read(&self, file: &Path) -> bool {
        self.recorded.has_read(file)
    }

    /// The files of this side. A file that is read through this view does not count as examined.
    pub(super) fn files(&self) -> Arc<dyn Source> {
        self.environment.disk_for_scanning()
    }

    /// Whether the side failed before any unit was known.
    pub fn is_lost(&self) -> bool {
        self.rendering.units.is_empty() && !self.rendering.run_errors.is_empty()
    }

    /// For the base, whose failures do not stop a diff.
    pub fn errors_as_warnings(&self) -> Vec<Diagnostic> {
        let soften = |error: Diagnostic| {
            let mut warning = error.into_warning();
            warning.message.insert_str(0, "in the base: ");
            // The help is dropped, since it is advice for files that can be edited, and the base's files cannot.
            warning.help = None;
            warning
        };
        self.rendering.errors().into_iter().map(soften).collect()
    }
}
