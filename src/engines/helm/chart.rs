//! A loaded chart: its files, sorted by what they are for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::file::File;
use super::metadata::Metadata;
use super::schema::Schema;
use super::values::read_documents;
use super::{archive, folder};
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
use crate::base::limits::in_mib;
use crate::data::yaml::Node;
use crate::engines::template::functions::{self, Table};
use crate::engines::template::{Engine, FileSet, Options, Template};
use crate::files::environment::Environment;
use crate::files::remote::{self, ChartRequest, FetchedChart};
use crate::files::vfs::{SourceText, Tree};

/// These two are Helm's own limits.
const FILE_BYTES: usize = 5 << 20;
const CHART_BYTES: usize = 100 << 20;
/// The limit for all `values.yaml` and `Chart.yaml` files together, which take much more memory once they are parsed.
const YAML_BYTES: usize = 12 << 20;
/// What each file and folder counts for, beside its content.
const ENTRY_BYTES: usize = 1 << 10;
const DEEPEST_SUBCHART: usize = 32;

/// A chart with its subcharts. It never changes, so threads and releases can share it.
pub struct Chart {
    pub engine: Engine,
    pub root: Package,
    pub missing_dependencies: MissingDependencies,
    pub crd_files: CrdFiles,
}

/// Whether the files of `crds/` are among a release's documents. They are often most of a chart's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CrdFiles {
    Included,
    LeftOut,
}

/// What becomes of a dependency that `Chart.yaml` lists and `charts/` lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingDependencies {
    /// The `helm` program checks for missing dependencies before it renders.
    Refused,
    /// Helm's library does not check for them, and so neither does helm-controller.
    LeftOut,
}

/// The chart itself, or one of its subcharts.
pub struct Package {
    /// The path that messages show.
    pub path: PathBuf,
    pub metadata: Metadata,
    /// The documents of `values.yaml`.
    pub values: Vec<Node>,
    values_file: Option<SourceText>,
    pub schema: Option<Schema>,
    pub templates: Vec<TemplateFile>,
    /// `.Files`, in the order found.
    pub files: Arc<FileSet>,
    pub subcharts: Vec<Package>,
}

pub struct TemplateFile {
    /// Such as `templates/job.yaml`.
    pub name: String,
    source: SourceText,
    /// The real bytes, if `source` had to replace some that are not UTF-8.
    bytes: Option<Vec<u8>>,
    /// Helm does not parse the templates of a subchart that is switched off.
    parsed: OnceLock<Result<Template>>,
}

/// How many more bytes a chart may have, counting all the archives inside it.
pub struct Allowance {
    bytes: usize,
    yaml_bytes: usize,
}

impl Chart {
    /// Loads a folder or an archive. Its symlinks must stay below `root`, a resolved folder, or else inside the chart.
    pub fn load(tree: &Tree, path: &Path, root: Option<&Path>, span: Span, files: &Files) -> Result<Self> {
        let shown = tree.shown(path);
        let found = tree.resolve(path).map_err(|error| error.at(span, &shown, files))?;
        if !found.is_folder {
            return Self::from_archive(
                &tree.read(&found).map_err(|error| error.at(span, &shown, files))?,
                &shown,
                files,
            );
        }
        // This is checked before the folder is read, which may take long in a folder that was named by mistake.
        if tree.resolve(&found.path.join("Chart.yaml")).is_err_and(|error| error.is_absent()) {
            bail!(span, "`{}` is not a chart: it has no `Chart.yaml`", files.display(&shown));
        }
        let mut allowance = Allowance::new();
        let content = folder::read(tree, &found.path, root.unwrap_or(&found.path), files, &mut allowance)?;
        Self::new(content, &shown, files, allowance)
    }

    /// `path` names the archive in messages.
    pub fn from_archive(bytes: &[u8], path: &Path, files: &Files) -> Result<Self> {
        let mut allowance = Allowance::new();
        Self::new(archive::read(bytes, path, files, &mut allowance)?, path, files, allowance)
    }

    pub fn from_fetched(fetched: &FetchedChart, span: Span, files: &Files) -> Result<Self> {
        match fetched {
            FetchedChart::Archive { label, bytes } => Self::from_archive(bytes, Path::new(label), files),
            FetchedChart::Folder(mirror) => {
                let (source, found) = mirror.open().map_err(|error| error.at(span, &mirror.path, files))?;
                Self::load(&Tree::unconfined(source), &found.path, None, span, files)
            }
        }
    }

    /// `span` is where the repository is named.
    pub fn fetch(request: &ChartRequest, span: Span, environment: &Environment) -> Result<Self> {
        let fetched = remote::fetch_chart(request, &environment.remotes, &|url| environment.mirror(url));
        Self::from_fetched(&fetched.map_err(|error| error.at(span))?, span, &environment.files)
    }

    fn new(content: Vec<File>, path: &Path, files: &Files, allowance: Allowance) -> Result<Self> {
        let root = Loader { files, allowance }.package(content, path, 0)?;
        let api_version = &root.metadata.api_version;
        if !matches!(api_version.as_str(), "v1" | "v2") {
            bail!(api_version.span, "a chart's `apiVersion` must be v1 or v2");
        }
        Ok(Self {
            engine: Engine::new(Table::new(functions::HELM.iter().copied()), Options::HELM),
            root,
            missing_dependencies: MissingDependencies::Refused,
            crd_files: CrdFiles::Included,
        })
    }
}

struct Loader<'a> {
    files: &'a Files,
    allowance: Allowance,
}

impl Loader<'_> {
    fn package(&mut self, mut content: Vec<File>, path: &Path, depth: usize) -> Result<Package> {
        let Some(at) = content.iter().position(|file| file.name == "Chart.yaml") else {
            bail!(Span::NONE, "`{}` is not a chart: it has no `Chart.yaml`", self.files.display(path));
        };
        let about = self.yaml(content.remove(at))?;
        let requirements = content.iter().find(|file| file.name == "requirements.yaml");
        let requirements = requirements.map(|file| self.yaml(file.copy()?)).transpose()?;
        let metadata = Metadata::read(&about, requirements.as_ref())?;
        if depth > DEEPEST_SUBCHART {
            bail!(about.start, "subcharts are nested more than {DEEPEST_SUBCHART} levels deep");
        }
        let (values, values_file, schema, templates, files, subcharts) = Default::default();
        let mut package =
            Package { path: path.to_owned(), metadata, values, values_file, schema, templates, files, subcharts };
        let mut by_subchart = BTreeMap::<String, Vec<File>>::new();
        let mut others = Vec::new();
        for file in content {
            match file.name.as_str() {
                "Chart.yaml" | "Chart.lock" => {}
                "requirements.yaml" | "requirements.lock" if package.metadata.api_version.value != "v1" => {}
                "values.yaml" => package.values = read_documents(package.values_file.insert(self.yaml(file)?))?,
                "values.schema.json" => package.schema = Some(Schema::new(self.yaml(file)?)),
                name if name.starts_with("templates/") => package.templates.push(TemplateFile::new(file, self.files)?),
                name if name.starts_with("charts/") && !name.ends_with(".prov") => {
                    let inside = &name["charts/".len()..];
                    let (subchart, name) = inside.split_once('/').unwrap_or((inside, ""));
                    by_subchart.entry(subchart.into()).or_default().push(File { name: name.into(), ..file });
                }
                name => others.push((name.into(), file.for_templates())),
            }
        }
        package.files = Arc::new(others.into_iter().collect());
        for (name, mut content) in by_subchart.into_iter().filter(|(name, _)| !name.starts_with(['_', '.'])) {
            let path = path.join("charts").join(&name);
            if name.ends_with(".tgz") {
                content = archive::read(&content[0].take_bytes()?, &path, self.files, &mut self.allowance)?;
            }
            package.subcharts.push(self.package(content, &path, depth + 1)?);
        }
        Ok(package)
    }

    fn yaml(&mut self, mut file: File) -> Result<SourceText> {
        let bytes = file.take_bytes()?;
        let Some(left) = self.allowance.yaml_bytes.checked_sub(bytes.len()) else {
            bail!(Span::NONE, "the chart's values and schemas are past the limit of {} MiB", in_mib(YAML_BYTES));
        };
        self.allowance.yaml_bytes = left;
        SourceText::decode(self.files, &file.path, bytes)
    }
}

impl Package {
    /// The size of the templates and of `values.yaml`, with those of the subcharts.
    pub(super) fn text_bytes(&self) -> usize {
        let texts = self.templates.iter().map(|file| &file.source).chain(&self.values_file);
        texts.map(|source| source.text.len()).chain(self.subcharts.iter().map(Self::text_bytes)).sum()
    }

    /// `values.yaml`, or one of `.Files`.
    pub fn text_of(&self, name: &str, files: &Files) -> Option<Result<SourceText>> {
        if name == "values.yaml" {
            return self.values_file.clone().map(Ok);
        }
        let (_, content) = self.files.iter().find(|(own, _)| own == name)?;
        Some(content.bytes().and_then(|bytes| SourceText::decode(files, &self.path.join(name), bytes.to_vec())))
    }

    /// Fails if a template has asked for a file of this chart or a subchart that could not be read.
    pub(super) fn check_reads(&self) -> Result<()> {
        self.files.check_reads()?;
        self.subcharts.iter().try_for_each(Self::check_reads)
    }
}

impl TemplateFile {
    pub fn source(&self) -> &SourceText {
        &self.source
    }

    fn new(mut file: File, files: &Files) -> Result<Self> {
        let (text, bytes) = match String::from_utf8(file.take_bytes()?) {
            Ok(text) => (text, None),
            Err(error) => (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(error.into_bytes())),
        };
        let text = Arc::new(text);
        let source = SourceText { start: files.add(&file.path, text.clone()), text };
        Ok(Self { name: file.name, source, bytes, parsed: OnceLock::new() })
    }

    pub fn start(&self) -> Span {
        self.source.start
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn parsed(&self, engine: &Engine) -> Result<&Template> {
        let parse = || engine.parse(self.bytes.as_deref().unwrap_or(self.source.text.as_bytes()), self.source.start);
        self.parsed.get_or_init(parse).as_ref().map_err(Clone::clone)
    }
}

impl Allowance {
    fn new() -> Self {
        Self { bytes: CHART_BYTES, yaml_bytes: YAML_BYTES }
    }

    pub fn bytes_left(&self) -> usize {
        self.bytes
    }

    /// Counts one file or folder against the limits on a chart's size.
    pub fn take(&mut self, bytes: usize, name: &str) -> Result<()> {
        if bytes > FILE_BYTES {
            let message = format!("the chart's file `{name}` is over Helm's limit of {} MiB", in_mib(FILE_BYTES));
            return Err(Diagnostic::general(message).with_help("if no template reads it, list it in `.helmignore`"));
        }
        self.take_overhead(ENTRY_BYTES + name.len() + bytes)
    }

    pub fn take_overhead(&mut self, bytes: usize) -> Result<()> {
        let too_large =
            || Diagnostic::general(format!("the chart is over Helm's limit of {} MiB", in_mib(CHART_BYTES)));
        self.bytes = self.bytes.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}
