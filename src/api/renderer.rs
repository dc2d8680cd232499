//! The units of a project or a repository: rendered, checked or compared.

use std::path::PathBuf;

use super::{Diff, Error, Findings, Message, Object, Output, on_own_threads};
use crate::base::subst::Syntax;
use crate::commands::diff::Ignored;
use crate::data::kube::dotted_path::ListItems;
use crate::engines::flux::Unset;
use crate::files::vfs::{self, Network};
use crate::render::{self, Charts, Depth, ForeignSources, Input, Order};
use crate::session::{RenderOptions, Session, Settings, Verdict};

/// What to render, and how. Each method stands for the flag of the same name of the `unitize` command.
///
/// Relative paths start from the process's current folder.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Renderer {
    settings: Settings,
    order: Order,
}

impl Renderer {
    /// With no [`file`](Self::file), it reads `units.yaml` or `units/units.yaml`, or else the one cluster of the
    /// Flux repository. `.unitize.yaml` applies as it does to the command.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a units file, a file of Flux Kustomizations, or a folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.input.files.push(Input::Path(path.into()));
        self
    }

    /// Sets what `spec.path` is relative to. Nothing outside it is loaded.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.input.root = Some(folder.into());
        self
    }

    /// Selects a unit, as `NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`. With none, all are rendered.
    pub fn unit(mut self, name: impl Into<String>) -> Self {
        self.settings.selection.names.push(name.into());
        self
    }

    /// Sets a variable, over any other setting of it.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.variables.set.push((name.into(), value.into()));
        self
    }

    /// Reads an unset variable as empty, instead of failing.
    pub fn lenient(mut self, is_lenient: bool) -> Self {
        self.settings.variables.unset = if is_lenient { Unset::Empty } else { Unset::Refused };
        self
    }

    /// Chooses which spellings of a variable are expanded.
    pub fn syntax(mut self, syntax: Syntax) -> Self {
        self.settings.variables.syntax = Some(syntax);
        self
    }

    /// Also renders the Flux Kustomizations that units produce.
    pub fn recursive(mut self, is_recursive: bool) -> Self {
        self.settings.depth = if is_recursive { Depth::Recursive } else { Depth::Given };
        self
    }

    /// Refuses remote bases that are not cached.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.settings.network = if is_offline { Network::Offline } else { Network::Online };
        self
    }

    /// Chooses the order of the objects.
    pub fn order(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Takes this cluster of the repository. With none, all are taken, and [`render`](Self::render) needs there to be
    /// only one.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.settings.input.clusters.get_or_insert_default().push(name.into());
        self
    }

    /// Chooses whether the charts of HelmReleases are rendered. By default `check` and `diff` render them where
    /// clusters are found, and `render` does not.
    pub fn helm(mut self, renders_charts: bool) -> Self {
        self.settings.charts = Some(if renders_charts { Charts::Rendered } else { Charts::LeftOut });
        self
    }

    /// Also fetches the Git and OCI sources that are not this repository.
    pub fn fetch(mut self, fetches: bool) -> Self {
        self.settings.input.foreign_sources = if fetches { ForeignSources::Fetched } else { ForeignSources::LeftOut };
        self
    }

    /// Leaves out the findings of a rule.
    pub fn allow(mut self, rule: impl Into<String>) -> Self {
        self.settings.rules.allow.push(rule.into());
        self
    }

    /// Makes [`check`](Self::check) count the warnings of a rule, or all `warnings`, as errors.
    pub fn deny(mut self, rule: impl Into<String>) -> Self {
        self.settings.rules.deny.push(rule.into());
        self
    }

    /// Renders the units.
    ///
    /// # Errors
    /// If any selected unit fails. The error holds every failure.
    pub fn render(&self) -> Result<Output, Error> {
        let mut settings = self.settings.clone();
        // One `Renderer` may both check and render, and only a check can deny.
        settings.rules.deny.clear();
        in_session(settings, |session| {
            let output = session.render(RenderOptions::default()).map_err(Error::of)?;
            let files = output.project.files();
            if output.verdict != Verdict::Fine {
                return Err(Error::new(&output.errors, files));
            }
            let arranged =
                render::arrange(&output.rendering, self.order).map_err(|cycle| Error::new(&[cycle], files))?;
            let objects =
                arranged.into_iter().map(|(rendered, manifest)| Object::new(manifest, Some(&rendered.unit.key.name)));
            Ok(Output { objects: objects.collect(), warnings: Message::all(&output.warnings, files) })
        })
    }

    /// Runs the rules of `unitize check`.
    ///
    /// # Errors
    /// If the inputs or the settings cannot be read. A unit that fails is a finding, and no error.
    pub fn check(&self) -> Result<Findings, Error> {
        in_session(self.settings.clone(), |session| {
            let checked = session.check().map_err(Error::of)?;
            let messages = |diagnostics| Message::all(diagnostics, checked.project.files());
            Ok(Findings { findings: messages(&checked.findings), warnings: messages(&checked.warnings) })
        })
    }

    /// Compares the files with `base`: a git revision such as `HEAD`, `BRANCH...` for the merge base, or a folder.
    ///
    /// # Errors
    /// If the base cannot be opened, or a selected unit of the work tree fails.
    pub fn diff(&self, base: &str) -> Result<Diff, Error> {
        in_session(self.settings.clone(), |session| {
            let base = session.open_base(Some(base)).map_err(Error::of)?;
            let compared = session.diff(&base, &Ignored { patterns: &[], items: ListItems::Removed });
            let (old, new) = (&compared.sides.old, &compared.sides.new);
            let of_work_tree = [new.rendering.warnings.clone(), new.rendering.gaps()].concat();
            let mut warnings = Message::all(&of_work_tree, &new.environment.files);
            warnings.extend(Message::all(&old.errors_as_warnings(), &old.environment.files));
            Ok(Diff::new(&compared.report.map_err(Error::of)?, warnings))
        })
    }
}

fn in_session<T: Send>(settings: Settings, work: impl FnOnce(&Session) -> Result<T, Error> + Send) -> Result<T, Error> {
    on_own_threads(|| {
        let current_folder = vfs::current_folder().map_err(Error::of)?;
        work(&Session::on_disk(Settings { current_folder, ..settings }).map_err(Error::of)?)
    })
}
