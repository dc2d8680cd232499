//! The other schemas and the patterns that a validation needs.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Document;
use crate::base::diag::{Result, Span, bail};
use crate::engines::template::Budget;
use crate::engines::template::functions::Pattern;

const MOST_DOCUMENTS: usize = 200;

/// Finds the schema that a `$ref` names by a URL without a fragment. Its errors need no place.
pub type Loader<'a> = &'a dyn Fn(&str, &Library) -> Result<Arc<Document>>;

/// What one or more validations have loaded so far, and what they may still spend.
pub struct Library<'a> {
    pub budget: &'a Budget,
    loader: Loader<'a>,
    documents: RefCell<HashMap<String, Arc<Document>>>,
    paid_patterns: RefCell<HashSet<String>>,
}

impl<'a> Library<'a> {
    pub fn new(loader: Loader<'a>, budget: &'a Budget) -> Self {
        Self { budget, loader, documents: RefCell::default(), paid_patterns: RefCell::default() }
    }

    pub(super) fn document(&self, url: &str) -> Result<Arc<Document>> {
        if let Some(known) = self.documents.borrow().get(url) {
            return Ok(known.clone());
        }
        if self.documents.borrow().len() >= MOST_DOCUMENTS {
            bail!(Span::NONE, "the schemas refer to more than {MOST_DOCUMENTS} others");
        }
        let document = (self.loader)(url, self)?;
        self.documents.borrow_mut().insert(url.into(), document.clone());
        Ok(document)
    }

    /// `pattern` is written in `document`. It is paid for even if another thread has compiled it, so that the outcome
    /// does not depend on threads.
    pub(super) fn is_match(&self, document: &Document, pattern: &str, text: &[u8]) -> Result<bool, String> {
        let compiled = document.patterns.get_or_try(pattern.into(), || Pattern::new(pattern).map(Arc::new));
        let compiled = compiled.map_err(|reason| format!("invalid regular expression: {reason}"))?;
        if !self.paid_patterns.borrow().contains(pattern) {
            self.paid_patterns.borrow_mut().insert(pattern.into());
            self.budget.spend(Pattern::work(pattern, Some(&compiled)))?;
        }
        compiled.is_match(text, self.budget)
    }
}
