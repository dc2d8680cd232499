//! What each kind of unit does: how an object defines one, and how it renders.

mod helm_release;
mod kustomization;
mod resource_set;
mod values_sources;
mod variable_sources;

use std::path::PathBuf;
use std::sync::Arc;

use super::store::Reader;
use super::unit::{Ancestry, Kind, Spec};
use super::{Project, Rendered, Unit, UnitKey};
use crate::diag::Diagnostic;
use crate::kube::{Cluster, OutputBudget};
use crate::yaml::Node;

/// All that a unit may use while it renders.
pub struct Context<'a> {
    pub project: &'a Project,
    pub store: Reader<'a>,
    pub budget: &'a OutputBudget,
}

/// Why a unit has no output.
pub enum Stop {
    Failed(Vec<Diagnostic>),
    /// Nothing is known to be wrong with it, but the run lacks something that it needs.
    Lacks(Diagnostic),
}

impl<E: Into<Vec<Diagnostic>>> From<E> for Stop {
    fn from(errors: E) -> Self {
        Self::Failed(errors.into())
    }
}

/// One try at a unit.
pub struct Try {
    pub result: Result<Rendered, Stop>,
    /// The folder that it was built from, whose files are the raw forms of its objects.
    pub folder: Option<PathBuf>,
}

/// The unit that `object`, which is of this `kind` and in this `cluster`, defines.
pub fn define(project: &Project, kind: Kind, object: &Node, cluster: &Cluster, ancestry: Ancestry) -> Unit {
    let name = object.at(&["metadata", "name"]).unwrap_or(object);
    let key =
        UnitKey { cluster: cluster.clone(), kind, namespace: project.namespace_of(object), name: name.value_text() };
    let spec = match kind {
        Kind::Kustomization => kustomization::read(project, object, &ancestry),
        Kind::HelmRelease => helm_release::read(object, &ancestry),
        Kind::ResourceSet => resource_set::read(object),
    };
    Unit { ancestry, ..Unit::new(key, name.span, Some(object.clone()), spec) }
}

pub fn render(context: &Context, unit: &Arc<Unit>) -> Try {
    let mut tried = render_kind(context, unit);
    let diagnostics = match &mut tried.result {
        Ok(rendered) => &mut rendered.findings[..],
        Err(Stop::Failed(errors)) => errors,
        Err(Stop::Lacks(warning)) => std::slice::from_mut(warning),
    };
    diagnostics.iter_mut().for_each(|diagnostic| unit.ancestry.secrets.hide_in(diagnostic));
    tried
}

fn render_kind(context: &Context, unit: &Arc<Unit>) -> Try {
    match &unit.spec {
        Err(error) => Try { result: Err(error.clone().into()), folder: None },
        Ok(Spec::Kustomization(spec)) => kustomization::render(context, unit, spec),
        Ok(Spec::UnitsFile(entry)) => kustomization::render(context, unit, &entry.kustomization),
        Ok(Spec::HelmRelease(spec)) => Try { result: helm_release::render(context, unit, spec), folder: None },
        Ok(Spec::ResourceSet(spec)) => Try { result: resource_set::render(context, unit, spec), folder: None },
    }
}
