//! What a units file must say of its release before a cluster is reached.

use crate::base::diag::{Diagnostic, Result};
use crate::controllers::units::{Owner, UnitsFile};
use crate::render::Project;

/// The value that the release label would have if `file` gave the release no name.
pub fn unnamed_release(file: &UnitsFile) -> String {
    Owner::new("", &file.release.namespace, UnitsFile::DEFAULT_RELEASE_NAME).release
}

/// Requires a release name. All projects without a name would be one release, and each would take the others' objects
/// for its own.
pub fn check_name(project: &Project) -> Result<()> {
    let Some(file) = project.units_file.as_ref().filter(|file| !file.has_release_name) else { return Ok(()) };
    let span = file.values.get("release").map_or(file.values.span, |release| release.span);
    Err(Diagnostic::error(span, "the release has no name, so its objects cannot be told from another project's")
        .with_help(
            "if this project has been applied before, keep its objects and runs with `release: {name: unitize}`; \
         otherwise give it a name that no other project has",
        ))
}

pub fn check_context(project: &Project, context: &str) -> Result<()> {
    match project.units_file.as_ref().and_then(|file| file.context.as_ref()) {
        Some(bound) if bound.as_str() != context => {
            let message = format!("the release is bound to the context `{bound}`, and this run would use `{context}`");
            Err(Diagnostic::error(bound.span, message).with_help(format!("use --context {bound}")))
        }
        _ => Ok(()),
    }
}
