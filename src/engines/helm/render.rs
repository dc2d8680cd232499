//! Renders a release: selects the subcharts, settles the values, runs the templates and sorts their output.

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::MissingDependencies;
use super::capabilities::Capabilities;
use super::chart::{Chart, CrdFiles, TemplateFile};
use super::coalesce::{Nulls, coalesced};
use super::dependencies::{self, Member};
use super::manifests::{self, Document, Manifests};
use super::schema;
use super::trace::Trace;
use super::values::Values;
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic, Files, Result, Span, Str, bail};
use crate::base::go::{path, semver};
use crate::engines::template::functions::{self, Lookup, Table};
use crate::engines::template::marks::{Mark, Marks, Source};
use crate::engines::template::{
    self, Budget, Dependence, Engine, Entropy, Entry, Map, MapType, MissingKey, Options, Read, Release, Run, Value,
    no_value,
};
use crate::files::environment::Environment;
use crate::files::vfs::SourceText;

const LONGEST_RELEASE_NAME: usize = 53;
/// The work of reading one byte of output as YAML.
const OUTPUT_BYTE_WORK: usize = 16;
const DOCUMENT_WORK: usize = 4000;
/// The work of a release that the budget of the run is not charged for, for each byte of its templates and defaults.
const FREE_WORK_PER_BYTE: usize = 2500;
const MOST_FREE_WORK: usize = 1_250_000_000;

/// One release of a chart.
#[derive(Clone)]
pub struct Request<'a> {
    pub release: Release,
    pub operation: Operation,
    pub values: &'a Values,
    pub capabilities: &'a Capabilities,
    pub schema_validation: SchemaValidation,
    pub entropy: Entropy,
    /// Given if the documents are to have marks. The values may then have some too.
    pub marks: Option<&'a ReleaseMarks>,
    /// Where `lookup` gets its objects. With `None` it finds nothing.
    pub lookup: Option<Lookup<'a>>,
    pub account: &'a Account,
}

/// The marks of `.Release.Name` and `.Release.Namespace`.
#[derive(Clone)]
pub struct ReleaseMarks {
    pub name: Marks,
    pub namespace: Marks,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Install,
    Upgrade,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SchemaValidation {
    Enforced,
    Skipped,
}

/// A template file as one member of the release has it.
struct Job<'a> {
    /// `.Template.Name`
    name: Str,
    base_path: Str,
    file: &'a TemplateFile,
    /// The top `.` of its chart.
    root: Map,
}

impl Chart {
    pub fn render(&self, request: &Request, environment: &Environment) -> Result<Manifests, Vec<Diagnostic>> {
        self.render_release(request, environment).map(|(manifests, _)| manifests)
    }

    /// Renders the release, and says what the result depends on besides the chart and its values.
    pub fn render_release(
        &self,
        request: &Request,
        environment: &Environment,
    ) -> Result<(Manifests, Dependence), Vec<Diagnostic>> {
        self.check_installable(request)?;
        let mut run = self.start_run(request);
        let (chart, values) = self.settle(request, run.budget())?;
        if request.schema_validation == SchemaValidation::Enforced {
            schema::validate(&chart, &values, &self.root, environment, run.budget())?;
        }
        match self.manifests(&mut run, &chart, &values, request, None) {
            Ok(manifests) => Ok((manifests, run.dependence())),
            Err(error) if run.budget().is_spent() => Err(error.into()),
            Err(error) => {
                drop(run);
                // The templates are run again with the recorder on. They fail in the same way, and the error then names
                // the values that they read.
                Err(self
                    .record(&Request { account: &Account::default(), ..request.clone() }, environment)
                    .err()
                    .filter(|again| again.code != Code::WorkLimit)
                    .unwrap_or(error)
                    .into())
            }
        }
    }

    /// The documents of `render`, each with its trace. This takes longer, and checks neither the request nor the schema.
    pub fn record(&self, request: &Request, environment: &Environment) -> Result<Manifests> {
        let mut run = self.start_run(request);
        let (chart, values) = self.settle(request, run.budget())?;
        run.record(&environment.files, &values);
        let manifests = self.manifests(&mut run, &chart, &values, request, Some(&environment.files));
        manifests.map_err(|error| run.budget().classify(error))
    }

    fn start_run<'a>(&'a self, request: &Request<'a>) -> Run<'a> {
        let mut run = Run::new(&self.engine, request.entropy);
        run.charge_to(request.account, (self.root.text_bytes() * FREE_WORK_PER_BYTE).min(MOST_FREE_WORK));
        if request.marks.is_some() {
            run.follow_marks();
        }
        if let Some(lookup) = request.lookup {
            run.answer_lookups(lookup);
        }
        run
    }

    fn check_installable(&self, request: &Request) -> Result<()> {
        let (metadata, name) = (&self.root.metadata, &request.release.name);
        if metadata.is_library() {
            bail!(metadata.kind.span, "a library chart cannot be rendered on its own");
        }
        if name.len() > LONGEST_RELEASE_NAME || !crate::data::kube::names::is_dns_subdomain(name) {
            let help = format!("use at most {LONGEST_RELEASE_NAME} small letters, digits, `-` and `.`");
            return Err(Diagnostic::general(format!("`{name}` is not a valid release name")).with_help(help));
        }
        let (wanted, actual) = (&metadata.kube_version, request.capabilities.kube_version.normalized());
        if !wanted.is_empty() && !semver::is_in_range(wanted, &actual) {
            let error = Diagnostic::error(wanted.span, format!("the chart needs Kubernetes `{wanted}`, not {actual}"));
            return Err(error.with_help("name another with --kube-version"));
        }
        Ok(())
    }

    fn settle(&self, request: &Request, budget: &Budget) -> Result<(Member<'_>, Map)> {
        if self.missing_dependencies == MissingDependencies::Refused {
            dependencies::require_all(&self.root)?;
        }
        let chart = Member::resolve(&self.root, &request.values.0, budget)?;
        coalesced(&chart, &request.values.0, Nulls::Remove, budget).map(|values| (chart, values))
    }

    /// `recorded` is given if the run records.
    fn manifests(
        &self,
        run: &mut Run,
        chart: &Member,
        values: &Map,
        request: &Request,
        recorded: Option<&Files>,
    ) -> Result<Manifests> {
        let mut scopes = Scopes::new(request, run.budget());
        scopes.add(chart, &chart.name, values.clone())?;
        let mut jobs = scopes.jobs;
        // Templates share their maps, and the last definition of a name wins, so Helm's order shows in the output.
        jobs.sort_by_cached_key(|job| Reverse((job.name.matches('/').count(), job.name.clone())));
        jobs.dedup_by(|a, b| a.name == b.name);
        for job in &jobs {
            run.define(&job.name, job.file.parsed(&self.engine)?)?;
        }
        let mut documents = Vec::new();
        for job in jobs.iter().filter(|job| !is_partial(&job.name)) {
            let about = Map::of([("BasePath", job.base_path.as_str().into()), ("Name", job.name.as_str().into())]);
            job.root.put(Entry::new(b"Template", Value::Map(about, MapType::Values)));
            let output = run.render(job.file.parsed(&self.engine)?, &Value::Map(job.root.clone(), MapType::Values))?;
            let trace = match recorded {
                Some(_) => Trace::of_output(run.take_recording(), &output),
                None => Trace::None,
            };
            if !job.name.ends_with("NOTES.txt") {
                let separators = memchr::memmem::find_iter(&output, "\n---").count();
                let work = run.budget().spend(output.len() * OUTPUT_BYTE_WORK + separators * DOCUMENT_WORK);
                work.map_err(|message| Diagnostic::error(job.file.start(), message))?;
                let marks = no_value::marks_after_removal(&output, run.take_marks());
                documents.append(&mut job.documents(&no_value::removed(&output), &marks, &trace)?);
            }
        }
        self.root.check_reads()?;
        manifests::sort(&mut documents);
        let mut manifests = Vec::new();
        if self.crd_files == CrdFiles::Included {
            collect_crds(chart, &chart.name, recorded, &mut manifests)?;
        }
        manifests.append(&mut documents);
        Ok(manifests)
    }
}

fn is_partial(name: &str) -> bool {
    path::base(name).starts_with('_')
}

impl Job<'_> {
    /// An error in the output is placed at the template that printed it.
    fn documents(&self, text: &[u8], marks: &Marks, trace: &Trace) -> Result<Vec<Document>> {
        manifests::read(&self.name, text, marks, trace).map_err(|error| {
            let mut error = marks.redact(text, error);
            let origin = |span: Span| trace.origin(span.offset as usize);
            let offset = text.len().min(error.span.offset as usize);
            let line = memchr::memchr_iter(b'\n', &text[..offset]).count() + 1;
            let found = origin(error.span);
            error.message = format!("{}, in line {line} of what `{}` prints", error.message, self.name);
            error.span = found.chain.first().copied().unwrap_or(self.file.start());
            for (span, _) in &mut error.related {
                *span = origin(*span).chain.first().copied().unwrap_or(Span::NONE);
            }
            let includes = found.chain.iter().skip(1);
            Read::blame(&found.reads, includes.fold(error, |error, span| error.with_related(*span, "included here")))
        })
    }
}

/// Builds the top `.` of each chart, and lists the templates that run with it.
struct Scopes<'a, 'b> {
    release: Value,
    capabilities: Value,
    budget: &'b Budget,
    jobs: Vec<Job<'a>>,
}

impl<'a, 'b> Scopes<'a, 'b> {
    fn new(request: &Request, budget: &'b Budget) -> Self {
        let release = request.release.to_value();
        let put = |key: &str, value| release.as_map().map(|map| map.put(Entry::new(key.as_bytes(), value)));
        put("IsInstall", (request.operation == Operation::Install).into());
        put("IsUpgrade", (request.operation == Operation::Upgrade).into());
        if let Some(marks) = request.marks {
            let Release { name, namespace, revision } = &request.release;
            put("Name", Value::from(name.as_str()).with_marks(marks.name.clone()));
            put("Namespace", Value::from(namespace.as_str()).with_marks(marks.namespace.clone()));
            put("Revision", Value::int(*revision).with_mark(&Mark::new(Source::Revision)));
        }
        Self { release, capabilities: request.capabilities.to_value(), budget, jobs: Vec::new() }
    }

    /// `path` is such as `web/charts/db`.
    fn add(&mut self, chart: &Member<'a>, path: &str, values: Map) -> Result<Map> {
        let package = chart.package;
        let crd_bytes: usize = package.files.iter().filter(|(name, _)| is_crd(name)).map(|(_, file)| file.size()).sum();
        let work = self.budget.visit_all(package.files.count() + 8 * package.templates.len() + crd_bytes / 16);
        work.map_err(Diagnostic::general)?;
        let subcharts = Map::default();
        for subchart in &chart.subcharts {
            let own = values.at(subchart.name.split('.')).and_then(|own| own.as_map().cloned()).unwrap_or_default();
            let root = self.add(subchart, &format!("{path}/charts/{}", subchart.name), own)?;
            subcharts.put(Entry::new(subchart.name.as_bytes(), root.into()));
        }
        let about = package.metadata.fields(&chart.name, &chart.dependencies);
        let root = Map::of([
            ("Capabilities", self.capabilities.clone()),
            ("Chart", Value::record(about.chain([("IsRoot", (!path.contains('/')).into())]))),
            ("Files", Value::Map(package.files.clone().into(), MapType::Files)),
            ("Release", self.release.clone()),
            ("Subcharts", subcharts.into()),
            ("Values", Value::Map(values, MapType::Values)),
        ]);
        let base_path = ecow::eco_format!("{path}/templates");
        for file in package.templates.iter().filter(|file| !package.metadata.is_library() || is_partial(&file.name)) {
            let name = [path, &file.name].join("/").into();
            self.jobs.push(Job { name, base_path: base_path.clone(), file, root: root.clone() });
        }
        Ok(root)
    }
}

fn is_crd(name: &str) -> bool {
    name.starts_with("crds/")
        && [".yaml", ".yml", ".json"].iter().any(|known| path::ext(name).eq_ignore_ascii_case(known))
}

fn collect_crds(chart: &Member, path: &str, recorded: Option<&Files>, found: &mut Vec<Document>) -> Result<()> {
    for (name, file) in chart.package.files.iter().filter(|(name, _)| is_crd(name)) {
        let text = file.bytes()?.to_str_lossy().into_owned();
        let start = recorded.map(|files| files.add(&chart.package.path.join(name.as_str()), text.clone().into()));
        found.push(Document::crd(ecow::eco_format!("{path}/{name}"), text, start.map_or(Trace::None, Trace::File)));
    }
    for subchart in &chart.subcharts {
        collect_crds(subchart, &format!("{path}/charts/{}", subchart.name), recorded, found)?;
    }
    Ok(())
}

/// `--name-template`, which has functions and no data.
pub fn release_name_from(source: &SourceText, entropy: Entropy) -> Result<String> {
    let options = Options { missing_key: MissingKey::Refused, work: template::Work::STRING, ..Options::HELM };
    let engine = Engine::new(Table::new(functions::HELM.iter().copied()), options);
    let template = engine.parse(source.text.as_bytes(), source.start)?;
    let name = Run::new(&engine, entropy.for_part(&["name"])).render(&template, &Map::default().into())?;
    Ok(String::from_utf8_lossy(&name).into_owned())
}
