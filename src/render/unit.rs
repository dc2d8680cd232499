//! A unit: one thing that a controller turns into objects.

use std::path::PathBuf;

use super::store::is_same_data;
use crate::base::diag::{Result, Span, Str, UnitLabel};
use crate::controllers::application;
use crate::controllers::helm_release;
use crate::controllers::resource_set;
use crate::controllers::units::{self, UnitEntry};
use crate::controllers::{Applier, Awaited, Definition, Description, Links, Material, kustomization};
use crate::data::kube::{Cluster, Id};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::{self, Setting, SourceRef};
use crate::engines::secrecy::Inherited;

/// The kinds of unit. Each has a module in `kinds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Kustomization,
    ResourceSet,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Kustomization, Self::ResourceSet, Self::HelmRelease, Self::Application, Self::ApplicationSet];

    pub fn description(self) -> &'static Description {
        match self {
            Self::Kustomization => &kustomization::DESCRIPTION,
            Self::ResourceSet => &resource_set::DESCRIPTION,
            Self::HelmRelease => &helm_release::DESCRIPTION,
            Self::Application => &application::APPLICATION,
            Self::ApplicationSet => &application::APPLICATION_SET,
        }
    }

    pub fn name(self) -> &'static str {
        self.description().kind
    }

    pub fn group(self) -> &'static str {
        self.description().group
    }

    /// Whether such units are rendered last, and only in a run that renders charts.
    pub fn is_chart(self) -> bool {
        self.description().material == Material::Chart
    }

    /// The kind of unit that `object` defines, if any.
    pub fn of(object: &Node) -> Option<Self> {
        let group = object.text_at(&["apiVersion"]).split('/').next().unwrap_or_default();
        Self::of_type(group, object.text_at(&["kind"]))
    }

    pub fn of_type(group: &str, name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name && kind.group() == group)
    }
}

/// An entry of a units file is a Kustomization that the user applies.
const UNITS_FILE_ENTRY: Description = Description { applier: Applier::Kubectl, ..kustomization::DESCRIPTION };

/// No two units of a run have the same key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnitKey {
    /// The cluster that holds the unit's own object. The objects that the unit renders go to [`Unit::target`].
    pub cluster: Cluster,
    pub kind: Kind,
    pub namespace: Str,
    pub name: Str,
}

impl UnitKey {
    /// `wanted` is `NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`.
    pub fn is_named(&self, wanted: &str) -> bool {
        match wanted.split('/').collect::<Vec<_>>()[..] {
            _ if self.name == wanted => true,
            [namespace, name] => self.namespace == namespace && self.name == name,
            [kind, namespace, name] => {
                kind.eq_ignore_ascii_case(self.kind.name()) && self.namespace == namespace && self.name == name
            }
            _ => false,
        }
    }
}

/// What a unit asks for. There is a variant for each way to define a unit.
pub enum Spec {
    Kustomization(Box<flux::Kustomization>),
    UnitsFile(Box<UnitEntry>),
    ResourceSet(Box<resource_set::Spec>),
    HelmRelease(Box<helm_release::Spec>),
    Application(Box<application::Spec>),
    ApplicationSet(Box<application::set::Spec>),
}

/// A Flux source whose files are those of the repository at hand.
#[derive(Clone, PartialEq)]
pub struct Repository {
    /// The reference always has its namespace filled in.
    pub source: SourceRef,
    /// The folder that the source holds, relative to the root. Empty for the root itself.
    pub folder: PathBuf,
}

/// What a unit inherits from whatever defines it, besides its own text.
#[derive(Clone, Default, PartialEq)]
pub struct Ancestry {
    /// The unit whose output defines this unit.
    pub parent: Option<UnitKey>,
    /// The source that is known to be this repository. It is `None` for a given unit, whose own source is assumed to be
    /// this repository.
    pub repository: Option<Repository>,
    pub secrets: Inherited,
    /// The unit's object holds masks for values that only the cluster has.
    pub has_unknown_values: bool,
}

/// A unit as an input or another unit's output defines it.
pub struct Unit {
    pub key: UnitKey,
    /// The name for messages. The key cannot be shown, since a secret may have been substituted into it.
    pub label: UnitLabel,
    /// Where the name is written.
    pub span: Span,
    /// `None` for an entry of a units file.
    pub object: Option<Node>,
    /// A unit whose spec cannot be read still has a name, and fails when it is rendered.
    pub spec: Result<Spec>,
    pub ancestry: Ancestry,
    /// The cluster that the unit's objects are applied to.
    pub target: Cluster,
    /// The rules of `check` that do not apply to the unit.
    pub allow: Vec<Text>,
    /// Objects that are made elsewhere, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub external: Vec<Text>,
}

impl Unit {
    pub fn new(key: UnitKey, span: Span, object: Option<Node>, spec: Result<Spec>) -> Self {
        let UnitKey { cluster, kind, namespace, name } = key.clone();
        let label = UnitLabel { cluster: cluster.name.clone(), kind: kind.name(), namespace, name };
        let listed = |annotation| object.iter().flat_map(|object| units::listed_in(object, annotation)).collect();
        let (allow, external) = match &spec {
            Ok(Spec::UnitsFile(entry)) => (entry.allow.clone(), entry.external.clone()),
            _ => (listed(units::ALLOW_ANNOTATION), listed(units::EXTERNAL_ANNOTATION)),
        };
        let mut unit =
            Self { key, label, span, object, spec, ancestry: Ancestry::default(), target: cluster, allow, external };
        let (Links { kube_config, destination, .. }, own) = (unit.links(), &unit.key.cluster);
        let other = kube_config.map(|name| own.behind(&unit.key.namespace, name));
        if let Some(other) = other.or_else(|| Some(own.leading_to(destination?))) {
            unit.target = other;
        }
        unit
    }

    /// Sets the label from `shown`, which is the id of the unit's object with secrets masked.
    pub fn shown_as(mut self, shown: Id) -> Self {
        self.label.name = shown.name;
        if !shown.namespace.is_empty() {
            self.label.namespace = shown.namespace;
        }
        self
    }

    pub fn description(&self) -> &'static Description {
        if self.object.is_none() { &UNITS_FILE_ENTRY } else { self.key.kind.description() }
    }

    /// What the unit refers to. The result is empty if the unit's spec cannot be read.
    pub fn links(&self) -> Links<'_> {
        match &self.spec {
            Ok(Spec::Kustomization(own)) => kustomization::links(&own.spec),
            Ok(Spec::UnitsFile(entry)) => kustomization::links(&entry.kustomization.spec),
            Ok(Spec::ResourceSet(spec)) => resource_set::links(spec),
            Ok(Spec::HelmRelease(spec)) => helm_release::links(spec),
            Ok(Spec::Application(spec)) => spec.links(),
            Ok(Spec::ApplicationSet(_)) | Err(_) => Links::default(),
        }
    }

    /// The unit as it is written, for the questions of its controller's lifecycle.
    pub fn definition(&self) -> Definition<'_> {
        let object = self.object.as_ref();
        Definition { object, spec: self.entry().map(|entry| &entry.spec_node).or_else(|| object?.get("spec")) }
    }

    /// The Flux Kustomization that the unit is, or that its entry in a units file stands for.
    pub fn kustomization(&self) -> Option<&flux::Kustomization> {
        match self.spec.as_ref().ok()? {
            Spec::Kustomization(kustomization) => Some(kustomization),
            Spec::UnitsFile(entry) => Some(&entry.kustomization),
            Spec::ResourceSet(_) | Spec::HelmRelease(_) | Spec::Application(_) | Spec::ApplicationSet(_) => None,
        }
    }

    pub fn flux_spec(&self) -> Option<&flux::Spec> {
        self.kustomization().map(|kustomization| &kustomization.spec)
    }

    pub fn helm_spec(&self) -> Option<&helm_release::Spec> {
        if let Ok(Spec::HelmRelease(spec)) = &self.spec { Some(spec) } else { None }
    }

    /// Whether the unit stands for a folder that somebody applies to start Argo CD. It owns none of its objects.
    pub fn is_applied_by_hand(&self) -> bool {
        self.span.is_none() && self.description().material == Material::Sources
    }

    pub fn application_spec(&self) -> Option<&application::Spec> {
        if let Ok(Spec::Application(spec)) = &self.spec { Some(spec) } else { None }
    }

    pub fn entry(&self) -> Option<&UnitEntry> {
        if let Ok(Spec::UnitsFile(entry)) = &self.spec { Some(entry) } else { None }
    }

    /// The unit's own variables, weakest first.
    pub fn settings(&self) -> &[Setting] {
        self.kustomization().map_or(&[], |kustomization| &kustomization.settings)
    }

    /// The unit's source, with its namespace filled in.
    pub fn source(&self) -> Option<SourceRef> {
        Some(self.links().source?.seen_from(&self.key.namespace))
    }

    /// Each unit that this one waits for, and where that is written.
    pub fn dependencies(&self) -> impl Iterator<Item = (UnitKey, Span)> {
        self.links().awaited.into_iter().filter_map(|Awaited { group, kind, namespace, name }| {
            // A chart is a unit only in some runs, so a unit of another kind does not wait for it here.
            let kind = Kind::of_type(group, kind).filter(|kind| *kind == self.key.kind || !kind.is_chart())?;
            let namespace = if namespace.is_empty() { &self.key.namespace } else { namespace }.clone();
            Some((UnitKey { cluster: self.key.cluster.clone(), kind, namespace, name: name.value.clone() }, name.span))
        })
    }

    /// The labels that `-l` selects by. An entry of a units file has the labels of its `commonMetadata`.
    pub fn labels(&self) -> Option<&Node> {
        match self.entry() {
            Some(entry) => entry.spec_node.at(&["commonMetadata", "labels"]),
            None => self.object.as_ref()?.at(&["metadata", "labels"]),
        }
    }

    /// Whether the two units' objects hold the same data, wherever they are written.
    pub fn has_same_object(&self, other: &Self) -> bool {
        let objects = self.object.as_ref().zip(other.object.as_ref());
        objects.is_some_and(|(one, other)| is_same_data(one, other))
    }

    /// The source that is known to be this repository.
    pub fn repository(&self) -> Option<Repository> {
        self.ancestry.repository.clone().or_else(|| Some(Repository { source: self.source()?, folder: PathBuf::new() }))
    }

    /// Whether the two give the same result from the same store.
    pub fn renders_like(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.has_same_object(other)
                && self.repository() == other.repository()
                && self.ancestry.secrets == other.ancestry.secrets
    }
}

#[cfg(test)]
pub mod testing {
    use std::sync::Arc;

    use super::*;
    use crate::base::subst::Syntax;
    use crate::data::yaml::testing::node;

    pub fn key(name: &str) -> UnitKey {
        UnitKey { cluster: Cluster::default(), kind: Kind::Kustomization, namespace: "flux".into(), name: name.into() }
    }

    /// `parent` may be empty.
    pub fn unit(name: &str, parent: &str, labels: &str, depends_on: &[&str]) -> Arc<Unit> {
        let dependencies: Vec<_> = depends_on.iter().map(|name| format!("{{name: {name}}}")).collect();
        let spec = flux::Spec::read(&node(&format!("dependsOn: [{}]", dependencies.join(", ")))).unwrap();
        let spec = Spec::Kustomization(Box::new(flux::Kustomization::new(spec, Syntax::Both)));
        let mut unit =
            Unit::new(key(name), Span::NONE, Some(node(&format!("metadata: {{labels: {labels}}}"))), Ok(spec));
        unit.ancestry.parent = (!parent.is_empty()).then(|| key(parent));
        Arc::new(unit)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_unit_is_named_in_three_ways() {
        let key = super::testing::key("apps");
        for name in ["apps", "flux/apps", "kustomization/flux/apps"] {
            assert!(key.is_named(name), "{name}");
        }
        for name in ["app", "other/apps", "Kustomization/apps", "HelmRelease/flux/apps"] {
            assert!(!key.is_named(name), "{name}");
        }
    }
}
