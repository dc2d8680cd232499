//! Checks a release's values against the `values.schema.json` of its chart and of each subchart.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::chart::Package;
use super::dependencies::Member;
use super::download;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::engines::json_schema::{self, Document, Fault, Library, MOST_FAULTS, Step, join};
use crate::engines::template::{Budget, Map};
use crate::files::environment::Environment;
use crate::files::remote;
use crate::files::vfs::SourceText;

/// The work of parsing one byte of a schema.
const BYTE_WORK: usize = 64;

/// A chart's schema, which is parsed when it is first used.
pub struct Schema {
    source: SourceText,
    parsed: OnceLock<Result<Arc<Document>>>,
}

impl Schema {
    pub fn new(source: SourceText) -> Self {
        Self { source, parsed: OnceLock::new() }
    }

    pub fn document(&self) -> Result<Arc<Document>> {
        self.parsed.get_or_init(|| Document::parse(&self.source, "file:///values.schema.json").map(Arc::new)).clone()
    }
}

/// Checks the values of `chart` and of each subchart. `root` holds the files that references may lead to.
pub fn validate(
    chart: &Member,
    values: &Map,
    root: &Package,
    environment: &Environment,
    budget: &Budget,
) -> Result<(), Vec<Diagnostic>> {
    let mut faults = Vec::new();
    let references = References { root, environment };
    let load = |url: &str, library: &Library| references.load(url, library);
    check(chart, values, ".Values", &Library::new(&load, budget), &mut faults)?;
    faults.truncate(MOST_FAULTS);
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

fn check(chart: &Member, values: &Map, path: &str, library: &Library, faults: &mut Vec<Diagnostic>) -> Result<()> {
    if let Some(schema) = &chart.package.schema {
        let found = json_schema::faults(&schema.document()?, &values.clone().into(), library, |_| false)?;
        faults.extend(found.into_iter().map(|fault| error_for(fault, path)));
    }
    for subchart in &chart.subcharts {
        if let Some(own) = values.get(&*subchart.name).as_ref().and_then(|own| own.as_map()) {
            check(subchart, own, &format!("{path}.{}", subchart.name), library, faults)?;
        }
    }
    Ok(())
}

/// `top` is the path of the values that were checked, such as `.Values.db`.
fn error_for(fault: Fault, top: &str) -> Diagnostic {
    let mut path = top.to_owned();
    for step in &fault.path {
        match step {
            Step::Key(key) => path += &format!(".{key}"),
            Step::Index(index) => path += &format!("[{index}]"),
        }
    }
    Diagnostic::error(fault.span, format!("`{path}` {}", fault.complaint))
        .with_related(fault.schema_span, "the schema says so here")
        .with_suggestion(fault.suggestion)
}

/// Finds the schema that a `$ref` names: in the chart if it can, and else through the cache.
struct References<'a> {
    root: &'a Package,
    environment: &'a Environment,
}

impl References<'_> {
    fn load(&self, url: &str, library: &Library) -> Result<Arc<Document>> {
        match self.in_chart(self.root, url, library)? {
            Some(document) => Ok(document),
            // Helm takes a URN for a schema that accepts all. The drafts' own schemas are treated alike here.
            None if url.starts_with("urn:") || url.contains("://json-schema.org/") => {
                self.parse(url, url.as_ref(), b"true", library)
            }
            None if remote::is_http(url) => {
                self.parse(url, url.as_ref(), &download(url, Span::NONE, self.environment)?, library)
            }
            None => bail!(Span::NONE, "the chart holds no schema with the `$id` `{url}`, and may read no other file"),
        }
    }

    /// `path` is what messages call the schema.
    fn parse(&self, url: &str, path: &Path, bytes: &[u8], library: &Library) -> Result<Arc<Document>> {
        library.budget.spend(bytes.len() * BYTE_WORK).map_err(Diagnostic::general)?;
        let source = SourceText::decode(&self.environment.files, path, bytes.to_vec())?;
        Document::parse(&source, url).map(Arc::new)
    }

    /// A schema whose `$id` is `url`, or the file that `url` names if the chart's own `$id` stands for its folder.
    fn in_chart(&self, package: &Package, url: &str, library: &Library) -> Result<Option<Arc<Document>>> {
        let top = package.schema.as_ref().and_then(|schema| schema.document().ok());
        if top.as_ref().is_some_and(|top| top.names.contains_key(url)) {
            return Ok(top);
        }
        let top_id = top.as_ref().and_then(|top| top.json["$id"].as_str());
        for (name, file) in package.files.iter().filter(|(name, _)| name.ends_with(".json")) {
            library.budget.spend(1000 + file.size() / 4).map_err(Diagnostic::general)?;
            let bytes = file.bytes()?;
            let path = package.path.join(name.as_str());
            if top_id.is_some_and(|id| join(id, name) == url) {
                return self.parse(url, &path, bytes, library).map(Some);
            }
            if memchr::memmem::find(bytes, url.as_bytes()).is_some()
                && let Ok(document) = self.parse(name, &path, bytes, library)
                && document.names.contains_key(url)
            {
                return Ok(Some(document));
            }
        }
        package.subcharts.iter().find_map(|subchart| self.in_chart(subchart, url, library).transpose()).transpose()
    }
}
