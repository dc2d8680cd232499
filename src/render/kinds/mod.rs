//! What each kind of unit does: how an object defines one, and how it renders.

mod application;
mod helm_release;
mod kustomization;
mod resource_set;
mod units_entry;
mod values_sources;
mod variable_sources;

use std::path::PathBuf;
use std::sync::Arc;

pub use application::Shared;

use super::store::Reader;
use super::unit::{Ancestry, Kind, Spec};
use super::{Project, Rendered, Unit, UnitKey};
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic};
use crate::data::kube::Cluster;
use crate::data::yaml::Node;

/// All that a unit may use while it renders.
pub struct Context<'a> {
    pub project: &'a Project,
    pub store: Reader<'a>,
    pub account: &'a Account,
}

/// Why a unit has no output.
pub enum Stop {
    Failed(Vec<Diagnostic>),
    /// Nothing is known to be wrong with the unit, but the run lacks something that the unit needs.
    Lacks(Diagnostic),
}

impl<E: Into<Vec<Diagnostic>>> From<E> for Stop {
    fn from(errors: E) -> Self {
        Self::Failed(errors.into())
    }
}

/// The result of one attempt to render a unit.
pub struct RenderResult {
    pub result: Result<Rendered, Stop>,
    /// The folder that the unit was built from. Its files hold the unit's objects as they are before patches and
    /// variables.
    pub folder: Option<PathBuf>,
}

/// The unit that `object`, which is of this `kind` and in this `cluster`, defines.
pub fn define(project: &Project, kind: Kind, object: &Node, cluster: &Cluster, ancestry: Ancestry) -> Unit {
    let name = object.at(&["metadata", "name"]).unwrap_or(object);
    let key =
        UnitKey { cluster: cluster.clone(), kind, namespace: project.namespace_of(object), name: name.value_text() };
    let spec = match kind {
        Kind::Kustomization => kustomization::read(project, object, &ancestry),
        Kind::HelmRelease => helm_release::read(object, &ancestry, project.features(&cluster.name)),
        Kind::ResourceSet => resource_set::read(object),
        Kind::Application => application::read(project, object, cluster, &ancestry),
        Kind::ApplicationSet => application::set::read(object, &ancestry),
    };
    Unit { ancestry, ..Unit::new(key, name.span, Some(object.clone()), spec) }
}

/// The files and folders of this repository that a unit names by the repository's URL, whether it is rendered or not.
pub fn named_paths(project: &Project, unit: &Unit) -> Vec<PathBuf> {
    unit.application_spec().map(|spec| application::wanted_paths(project, spec)).unwrap_or_default()
}

pub fn render(context: &Context, unit: &Arc<Unit>) -> RenderResult {
    if let Err(stopped) = context.project.request.stop.check().and_then(|()| context.account.check()) {
        return RenderResult { result: Err(stopped.into()), folder: None };
    }
    let mut tried = render_kind(context, unit);
    let diagnostics = match &mut tried.result {
        Ok(rendered) => &mut rendered.findings[..],
        Err(Stop::Failed(errors)) => {
            let is_limit = |error: &&Diagnostic| matches!(error.code, Code::WorkLimit | Code::GrowthLimit);
            errors.iter().filter(is_limit).for_each(|error| context.account.note_cause(error.span));
            errors
        }
        Err(Stop::Lacks(warning)) => std::slice::from_mut(warning),
    };
    if !diagnostics.is_empty() {
        let redactor = unit.ancestry.secrets.redactor();
        diagnostics.iter_mut().for_each(|diagnostic| redactor.diagnostic(diagnostic));
    }
    tried
}

fn render_kind(context: &Context, unit: &Arc<Unit>) -> RenderResult {
    match &unit.spec {
        Err(error) => RenderResult { result: Err(error.clone().into()), folder: None },
        Ok(Spec::Kustomization(spec)) => kustomization::render(context, unit, spec),
        Ok(Spec::UnitsFile(entry)) => units_entry::render(context, unit, entry),
        Ok(Spec::HelmRelease(spec)) => RenderResult { result: helm_release::render(context, unit, spec), folder: None },
        Ok(Spec::Application(spec)) => RenderResult { result: application::render(context, unit, spec), folder: None },
        Ok(Spec::ApplicationSet(spec)) => {
            RenderResult { result: application::set::render(context, unit, spec), folder: None }
        }
        Ok(Spec::ResourceSet(spec)) => RenderResult { result: resource_set::render(context, unit, spec), folder: None },
    }
}
