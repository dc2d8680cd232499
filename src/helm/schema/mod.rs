//! `values.schema.json`.
//!
//! The validator is ours because it must read Go's regular expressions, stop at the budget, and name the line of each
//! value. It works straight off the schema's JSON, as compiling one takes longer than a whole render.

mod document;
mod formats;
mod library;
mod validator;

use std::sync::{Arc, OnceLock};

use document::Document;
use library::Library;

use super::chart::Package;
use super::dependencies::Member;
use crate::diag::{Diagnostic, Result};
use crate::environment::Environment;
use crate::source::SourceText;
use crate::template::{Budget, Map};

const MOST_FAULTS: usize = 20;

/// A chart's schema, which is parsed when it is first used.
pub struct Schema {
    source: SourceText,
    parsed: OnceLock<Result<Arc<Document>>>,
}

impl Schema {
    pub fn new(source: SourceText) -> Self {
        Self { source, parsed: OnceLock::new() }
    }

    fn document(&self) -> Result<Arc<Document>> {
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
    check(chart, values, "", &Library::new(root, environment, budget), &mut faults)?;
    faults.truncate(MOST_FAULTS);
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

fn check(chart: &Member, values: &Map, path: &str, library: &Library, faults: &mut Vec<Diagnostic>) -> Result<()> {
    if let Some(schema) = &chart.package.schema {
        faults.append(&mut validator::faults(&schema.document()?, values, path, library)?);
    }
    for subchart in &chart.subcharts {
        if let Some(own) = values.get(&*subchart.name).as_ref().and_then(|own| own.as_map()) {
            check(subchart, own, &format!("{path}.{}", subchart.name), library, faults)?;
        }
    }
    Ok(())
}
