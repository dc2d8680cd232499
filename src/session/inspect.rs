//! Renders units for the commands that describe them.

use super::{Failure, Session};
use crate::base::diag::Diagnostic;
use crate::data::kube::dotted_path::PathPattern;
use crate::engines::flux::Unset;
use crate::render::{History, MissingSource, Project, Rendering, Request};

/// A rendering that is only read. All spans belong to the environment of `project`.
pub struct Inspected {
    pub project: Project,
    pub rendering: Rendering,
}

impl Inspected {
    pub(super) fn of(project: Project) -> Self {
        Self { rendering: project.render(), project }
    }

    /// Those of the run, and one for each unit that is not rendered, or only in part.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        [self.rendering.warnings.clone(), self.rendering.gaps()].concat()
    }
}

impl Session {
    /// A missing variable is for `render` and `check` to report, so the units are listed all the same.
    pub fn list(&self) -> Result<Inspected, Failure> {
        let mut request = self.request_for_reading();
        request.variables.unset = Unset::Empty;
        request.variables.missing_source = MissingSource::Ignored;
        Ok(Inspected::of(self.load(request)?))
    }

    /// A variable that is not set is one of the things to explain, so it is no error here.
    /// With a `field`, each object keeps the history of that field.
    pub fn explain(&self, field: Option<&str>) -> Result<Inspected, Failure> {
        let history = if field.is_some() { History::Kept } else { History::Dropped };
        // A malformed path is reported once the unit and the object have been found.
        let explained_field = field.and_then(|field| PathPattern::parse(field).ok());
        let mut request = Request { history, explained_field, ..self.request_for_reading() };
        request.variables.unset = Unset::Empty;
        Ok(Inspected::of(self.load_one_cluster(request)?))
    }
}
