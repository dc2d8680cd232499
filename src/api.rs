//! The public API. Everything else in the crate is private.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diag::{Diagnostic, Files};
use crate::environment::Environment;
use crate::flux::Unset;
use crate::kube::Manifest;
use crate::render::{self, BuildRequest, Depth, Input, Order, Project, Purpose, Request};
use crate::secrecy::Screen;
use crate::source::{Disk, Network};
use crate::subst::Syntax;
use crate::template::Entropy;
use crate::{kustomize, report};

/// What to render, and how. Each method stands for the flag of the same name of `unitize render`.
///
/// Relative paths start from the process's current folder.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Renderer {
    request: Request,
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
        self.request.input.files.push(Input::Path(path.into()));
        self
    }

    /// Sets what `spec.path` is relative to. Nothing outside it is loaded.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.request.input.root = Some(folder.into());
        self
    }

    /// Selects a unit, as `NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`. With none, all are rendered.
    pub fn unit(mut self, name: impl Into<String>) -> Self {
        self.request.selection.names.push(name.into());
        self
    }

    /// Sets a variable, over any other setting of it.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.request.variables.set.push((name.into(), value.into()));
        self
    }

    /// Reads an unset variable as empty, instead of failing.
    pub fn lenient(mut self, is_lenient: bool) -> Self {
        self.request.variables.unset = if is_lenient { Unset::Empty } else { Unset::Refused };
        self
    }

    /// Chooses which spellings of a variable are expanded.
    pub fn syntax(mut self, syntax: Syntax) -> Self {
        self.request.variables.syntax = Some(syntax);
        self
    }

    /// Also renders the Flux Kustomizations that units produce.
    pub fn recursive(mut self, is_recursive: bool) -> Self {
        self.request.depth = if is_recursive { Depth::Recursive } else { Depth::Given };
        self
    }

    /// Refuses remote bases that are not cached.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.request.network = if is_offline { Network::Offline } else { Network::Online };
        self
    }

    /// Chooses the order of the objects.
    pub fn order(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Renders the units.
    ///
    /// # Errors
    /// If any selected unit fails. The error holds every failure.
    pub fn render(&self) -> Result<Output, Error> {
        let request = in_current_folder(&self.request)?;
        let files = Files::new(request.current_folder.clone());
        run(request.with_defaults(&files).map_err(|error| Error::new(&[error], &files))?, |request, environment| {
            let project = Project::load(request, Arc::new(Disk), environment)?;
            project.require_one_cluster()?;
            let rendering = project.render();
            let errors = rendering.errors();
            if !errors.is_empty() {
                return Err(errors);
            }
            let arranged = render::arrange(&rendering, self.order)?.into_iter();
            let objects =
                arranged.map(|(rendered, manifest)| Object::new(manifest, Some(&rendered.unit.key.name))).collect();
            Ok((objects, [rendering.warnings.clone(), rendering.gaps()].concat()))
        })
    }
}

/// Builds the kustomization in a folder, as `kustomize build` does without flags.
///
/// # Errors
/// If kustomize would fail, or the tree needs a plugin or Helm.
pub fn build(folder: impl AsRef<Path>) -> Result<Output, Error> {
    let target = folder.as_ref().to_string_lossy().into_owned();
    run(in_current_folder(&Request::default())?, |common, environment| {
        let options = kustomize::Options { restricts_loading: true, sorts: true, ..Default::default() };
        let manifests = render::build(&BuildRequest { target, options, is_for_folder: false, common }, &environment)?;
        Ok((manifests.iter().map(|manifest| Object::new(manifest, None)).collect(), environment.take_warnings()))
    })
}

/// Objects and warnings, or errors.
type Work = Result<(Vec<Object>, Vec<Diagnostic>), Vec<Diagnostic>>;

fn placeless(error: Diagnostic) -> Error {
    Error::new(&[error], &Files::new(PathBuf::new()))
}

fn in_current_folder(request: &Request) -> Result<Request, Error> {
    let current_folder = Request::in_current_folder().map_err(placeless)?.current_folder;
    // A caller may apply the output, so a template's random values must be real.
    Ok(Request { current_folder, purpose: Purpose::Applied(Entropy::real()), ..request.clone() })
}

fn run(request: Request, work: impl FnOnce(Request, Arc<Environment>) -> Work + Send) -> Result<Output, Error> {
    let environment = request.new_environment();
    let files = &environment.files;
    let screen = Screen::new(files);
    let outcome = crate::threads::with_pool(None, || work(request, environment.clone())).map_err(placeless)?;
    let (objects, warnings) = outcome.map_err(|errors| Error::new(&errors, files))?;
    Ok(Output { objects, warnings: warnings.iter().map(|warning| Message::new(warning, &screen)).collect() })
}

/// The result of rendering or building.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// In the order they are printed.
    pub objects: Vec<Object>,
    /// What did not stop the work, such as a deprecated field.
    pub warnings: Vec<Message>,
}

impl Output {
    /// The YAML stream that the command prints.
    pub fn to_yaml(&self) -> String {
        self.objects.iter().map(|object| object.yaml.as_str()).collect::<Vec<_>>().join("---\n")
    }
}

/// One finished Kubernetes object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// The unit that produced it; `None` from [`build`].
    pub unit: Option<String>,
    /// Such as `batch/v1`.
    pub api_version: String,
    /// Such as `Job`.
    pub kind: String,
    /// `None` if the object has none.
    pub namespace: Option<String>,
    /// The final name.
    pub name: String,
    /// The YAML document, ending in a newline.
    pub yaml: String,
}

impl Object {
    fn new(Manifest { id, text, .. }: &Manifest, unit: Option<&str>) -> Self {
        Self {
            unit: unit.map(Into::into),
            api_version: id.api_version.to_string(),
            kind: id.kind.to_string(),
            namespace: Some(id.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            name: id.name.to_string(),
            yaml: text.clone(),
        }
    }
}

/// One error or warning.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// What is wrong.
    pub text: String,
    /// The unit that it is about, if any.
    pub unit: Option<String>,
    /// The place to edit, if there is one.
    pub location: Option<Location>,
}

impl Message {
    fn new(diagnostic: &Diagnostic, screen: &Screen) -> Self {
        Self {
            text: screen.diagnostic(diagnostic).message.clone(),
            unit: diagnostic.unit.as_ref().map(ToString::to_string),
            location: Screen::locate(diagnostic.span, screen.files).map(|at| Location {
                file: at.file,
                line: at.line,
                column: at.column,
            }),
        }
    }
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Relative to the current folder if it lies below it.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

/// All that went wrong. It displays as the command's report, with source snippets.
#[derive(Clone, Debug)]
pub struct Error {
    messages: Vec<Message>,
    report: String,
}

impl Error {
    fn new(errors: &[Diagnostic], files: &Files) -> Self {
        let screen = Screen::new(files);
        Self {
            messages: errors.iter().map(|error| Message::new(error, &screen)).collect(),
            report: report::format_all(errors, files, report::Color::Plain),
        }
    }

    /// Each failure, as data.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report.trim_end())
    }
}

impl std::error::Error for Error {}
