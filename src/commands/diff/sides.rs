//! Renders the work tree and the base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Base;
use super::revisions::{self, Move, Moves};
use crate::base::budget::RunBudget;
use crate::base::diag::{Code, Diagnostic, Log};
use crate::base::threads;
use crate::engines::flux::{sops, unknown};
use crate::files::environment::Environment;
use crate::files::remote::Remotes;
use crate::files::vfs::{Kind, Recorded, Source};
use crate::render::{
    self, CommonUnits, FluxView, Others, Pin, Predecessors, Project, Rendering, Request, Turn, Version,
};

/// One version of the repository, rendered.
pub struct Side {
    /// The environment that the spans of `rendering` point into.
    pub environment: Arc<Environment>,
    pub rendering: Rendering,
    /// Kept so that the caller decides whether freeing it is worth the time.
    project: Option<Project>,
    /// Kept for the same reason.
    common: Option<CommonUnits>,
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

/// What becomes of a unit that has the same definition and reads the same files and objects on both sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unchanged {
    /// The base takes the work tree's result. Its spans may then lead to the work tree's version of a changed file.
    RenderedOnce,
    /// For a caller that reads the base's own lines, as `check` does for the comments that allow a finding.
    RenderedTwice,
}

impl Sides {
    pub fn render(request: &Request, base: &Base, unchanged: Unchanged) -> Self {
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
        let mut sides = Self::render_with_pins(&request, base, &remotes, &Default::default(), unchanged);
        let Moves { moves, pins } =
            revisions::find(&sides.old.rendering, &sides.new.rendering, base.repository.as_deref(), request.network);
        if pins.iter().any(|pins| !pins.is_empty()) {
            request
                .log
                .note(|| "a cluster gets this repository at another revision, so both sides are rendered again".into());
            sides = Self::render_with_pins(&request, base, &remotes, &pins, Unchanged::RenderedTwice);
        }
        Self { moves, ..sides }
    }

    fn render_with_pins(
        request: &Request,
        base: &Base,
        remotes: &Arc<Remotes>,
        [old_pins, new_pins]: &[Vec<Pin>; 2],
        unchanged: Unchanged,
    ) -> Self {
        let budget = RunBudget::default();
        let pinned = |pins: &[Pin]| Request {
            budget: Some(budget.clone()),
            flux_view: FluxView { pins: pins.to_vec(), ..request.flux_view.clone() },
            ..request.clone()
        };
        let mut new = Side::blank(&pinned(new_pins), base.work_tree.clone(), remotes);
        let mut old = Side::empty(&pinned(old_pins), base);
        match base.adapt(&pinned(old_pins)) {
            None => new = new.loaded(pinned(new_pins)).rendered(None),
            Some((old_request, source)) => {
                let blank = match unchanged {
                    Unchanged::RenderedOnce => new.beside(source),
                    Unchanged::RenderedTwice => Side::blank(&old_request, source, remotes),
                };
                let rendered_base;
                (new, rendered_base) = render_in_turn([(new, pinned(new_pins)), (blank, old_request)], unchanged);
                old = rendered_base.unwrap_or(old);
            }
        }
        let predecessors = Predecessors::between(&old.rendering, &new.rendering);
        if !predecessors.is_empty() && budget.check().is_ok() {
            request.log.note(|| "a release has settings for its upgrade, so the work tree is rendered again".into());
            let request = Request { predecessors, ..pinned(new_pins) };
            new = Side::blank(&request, base.work_tree.clone(), remotes).loaded(request).rendered(None);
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

/// Renders the work tree, and then the base. They take turns since they share one budget, and so that the base can reuse
/// units and the output of charts. The base is `None` if it has nothing to render, or the budget is spent before it.
fn render_in_turn(
    [(new, new_request), (old, old_request)]: [(Side, Request); 2],
    unchanged: Unchanged,
) -> (Side, Option<Side>) {
    let (log, budget) = (new_request.log, new.environment.budget.clone());
    let finds_clusters = new_request.input.clusters.is_some();
    // The base logs nothing yet, since its lines would be mixed up with the lines of the work tree.
    let (load_new, load_old) =
        (|| new.loaded(new_request), || old.loaded(Request { log: Log::default(), ..old_request }));
    // The search for clusters takes long and draws on no budget. The templates of a units file do draw on it.
    let (new, mut old) = if finds_clusters { threads::join(load_new, load_old) } else { (load_new(), load_old()) };
    let projects = new.project.as_ref().zip(old.project.as_ref()).filter(|_| unchanged == Unchanged::RenderedOnce);
    let common = projects.and_then(|(first, second)| CommonUnits::between(first, second));
    let mut new = new.rendered(common.as_ref().map(|common| (common, Turn::First)));
    if budget.check().is_err() {
        return (new, None);
    }
    log.note(|| "from here on, the base".into());
    old.project.iter_mut().for_each(|project| project.request.log = log);
    let old = old.rendered(common.as_ref().map(|common| (common, Turn::Second)));
    // Other faults of the base do not stop a diff, but here the base may fail only for what the work tree took.
    new.rendering.run_errors.extend(budget.check().err().as_ref().map(refusal_with_base));
    new.common = common;
    let is_empty = matches!(&old.rendering.run_errors[..], [only] if only.code == Code::NothingToRender);
    (new, (!is_empty).then_some(old))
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
        Self { environment, rendering: Rendering::default(), project: None, common: None, recorded }
    }

    /// A blank side on other files, whose spans are valid on this side too.
    fn beside(&self, source: Arc<dyn Source>) -> Self {
        let recorded = Arc::new(Recorded::new(source));
        let environment = Arc::new(self.environment.sharing_spans(recorded.clone()));
        Self { environment, rendering: Rendering::default(), project: None, common: None, recorded }
    }

    fn loaded(self, request: Request) -> Self {
        match Project::load(request, self.environment.clone()) {
            Ok(project) => Self { project: Some(project), ..self },
            Err(errors) => Self { rendering: Rendering::failed_with(errors), ..self },
        }
    }

    fn rendered(mut self, common: Option<(&CommonUnits, Turn)>) -> Self {
        if let Some(project) = &self.project {
            self.rendering = project.render_sharing(common);
        }
        self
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
