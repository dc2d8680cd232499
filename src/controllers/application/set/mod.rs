//! An ApplicationSet: a template, expanded once for each row of parameters that its generators give.
//!
//! `generators` gives the rows, with `git` and `clusters` for the two that look around. `templates` expands texts in
//! either syntax, and `applications` makes the finished objects.

mod applications;
mod clusters;
mod functions;
mod generators;
mod git;
mod lifecycle;
mod parameters;
mod spec;
mod templates;

use std::sync::Arc;

pub use applications::generate;
pub(super) use lifecycle::SetController;
pub use spec::Spec;

use super::{KnownCluster, Repository};
use crate::base::diag::{Diagnostic, Result, Span};
use crate::data::yaml::decode::Text;

/// What generators ask of the world outside the set.
pub trait Surroundings {
    fn repository(&self, url: &Text, revision: &Text) -> Result<Arc<Repository>>;

    /// The clusters that have a Secret. `span` is that of the generator that asks.
    fn clusters(&self, span: Span) -> Result<Vec<KnownCluster>>;

    /// Tells that a generator may give more rows in the cluster than it does here.
    fn warn(&self, warning: Diagnostic);
}
