//! The regular expressions of schemas and rules. CRDs repeat the same few, so each is compiled once.

use std::convert::Infallible;
use std::sync::Arc;

use crate::base::cache::Cache;
use crate::base::diag::Str;
use crate::base::go::regex::{self, Regex};

/// The size limit of a compiled pattern. At worst, matching takes the automaton's size times the text's length.
const AUTOMATON_BYTES: usize = 2 << 20;

/// Why a pattern cannot be used.
#[derive(Clone, Debug)]
pub enum BadPattern {
    /// Go refuses the pattern too, for the given reason.
    Invalid(String),
    TooLarge,
}

#[derive(Default)]
pub struct Patterns(Cache<Str, Result<Arc<Regex>, BadPattern>>);

impl Patterns {
    pub fn get(&self, pattern: Str) -> Result<Arc<Regex>, BadPattern> {
        let compile = || match regex::compile_within(&pattern, AUTOMATON_BYTES) {
            Ok(regex) => regex.map(Arc::new).ok_or(BadPattern::TooLarge),
            Err(reason) => Err(BadPattern::Invalid(reason)),
        };
        let Ok(compiled) = self.0.get_or_try(pattern.clone(), || Ok::<_, Infallible>(compile()));
        compiled
    }
}
