//! Finds the schema that a `$ref` names: in the chart if it can, and else through the cache.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::document::{Document, join};
use crate::diag::{Diagnostic, Result, Span, bail};
use crate::environment::Environment;
use crate::helm::chart::Package;
use crate::helm::download;
use crate::remote;
use crate::source::SourceText;
use crate::template::Budget;
use crate::template::functions::Pattern;

const MOST_DOCUMENTS: usize = 200;
/// The work of parsing one byte of a schema.
const BYTE_WORK: usize = 64;

/// The schemas and patterns that one release has needed so far.
pub struct Library<'a> {
    root: &'a Package,
    environment: &'a Environment,
    pub budget: &'a Budget,
    documents: RefCell<HashMap<String, Arc<Document>>>,
    patterns: RefCell<HashMap<String, Rc<Pattern>>>,
}

impl<'a> Library<'a> {
    pub fn new(root: &'a Package, environment: &'a Environment, budget: &'a Budget) -> Self {
        Self { root, environment, budget, documents: RefCell::default(), patterns: RefCell::default() }
    }

    /// `url` has no fragment. Errors have no place.
    pub fn document(&self, url: &str) -> Result<Arc<Document>> {
        if let Some(known) = self.documents.borrow().get(url) {
            return Ok(known.clone());
        }
        if self.documents.borrow().len() >= MOST_DOCUMENTS {
            bail!(Span::NONE, "the schemas refer to more than {MOST_DOCUMENTS} others");
        }
        let document = match self.in_chart(self.root, url)? {
            Some(document) => document,
            // Helm takes a URN for a schema that accepts all. The drafts' own schemas are treated alike here.
            None if url.starts_with("urn:") || url.contains("://json-schema.org/") => {
                self.parse(url, url.as_ref(), b"true")?
            }
            None if remote::is_http(url) => {
                let body = download(url, Span::NONE, self.environment)?;
                self.parse(url, url.as_ref(), &body)?
            }
            None => bail!(Span::NONE, "the chart holds no schema with the `$id` `{url}`, and may read no other file"),
        };
        self.documents.borrow_mut().insert(url.into(), document.clone());
        Ok(document)
    }

    /// Messages call it `path`.
    fn parse(&self, url: &str, path: &Path, bytes: &[u8]) -> Result<Arc<Document>> {
        self.budget.spend(bytes.len() * BYTE_WORK).map_err(Diagnostic::general)?;
        let source = SourceText::decode(&self.environment.files, path, bytes.to_vec())?;
        Document::parse(&source, url).map(Arc::new)
    }

    /// A schema with this `$id`, or the file that stands to a `values.schema.json` as `url` stands to its `$id`.
    fn in_chart(&self, package: &Package, url: &str) -> Result<Option<Arc<Document>>> {
        let top = package.schema.as_ref().and_then(|schema| schema.document().ok());
        if top.as_ref().is_some_and(|top| top.names.contains_key(url)) {
            return Ok(top);
        }
        let top_id = top.as_ref().and_then(|top| top.json["$id"].as_str());
        for (name, bytes) in package.files.iter().filter(|(name, _)| name.ends_with(".json")) {
            self.budget.spend(1000 + bytes.len() / 4).map_err(Diagnostic::general)?;
            let path = package.path.join(name.as_str());
            if top_id.is_some_and(|id| join(id, name) == url) {
                return self.parse(url, &path, bytes).map(Some);
            }
            if memchr::memmem::find(bytes, url.as_bytes()).is_some()
                && let Ok(document) = self.parse(name, &path, bytes)
                && document.names.contains_key(url)
            {
                return Ok(Some(document));
            }
        }
        package.subcharts.iter().find_map(|subchart| self.in_chart(subchart, url).transpose()).transpose()
    }

    pub fn is_match(&self, pattern: &str, text: &[u8]) -> Result<bool, String> {
        let known = self.patterns.borrow().get(pattern).cloned();
        if let Some(compiled) = known {
            return compiled.is_match(text, self.budget);
        }
        let compiled = Pattern::new(pattern).map_err(|reason| format!("invalid regular expression: {reason}"))?;
        self.budget.spend(Pattern::work(pattern, Some(&compiled)))?;
        self.patterns.borrow_mut().entry(pattern.into()).or_insert(Rc::new(compiled)).is_match(text, self.budget)
    }
}
