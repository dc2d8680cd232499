//! A unit: one thing that Flux turns into objects.

use std::path::PathBuf;

use super::store::is_same_data;
use crate::diag::{Result, Span, Str, UnitLabel};
use crate::flux::{self, Dependency, Setting, SourceRef};
use crate::helm_release;
use crate::kube::{Cluster, Id};
use crate::resource_set;
use crate::secrecy::Inherited;
use crate::units::{self, UnitEntry};
use crate::yaml::Node;
use crate::yaml::decode::Text;

/// The kinds of unit. Each has a module in `kinds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Kustomization,
    ResourceSet,
    HelmRelease,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Kustomization, Self::ResourceSet, Self::HelmRelease];

    pub fn name(self) -> &'static str {
        match self {
            Self::Kustomization => "Kustomization",
            Self::ResourceSet => "ResourceSet",
            Self::HelmRelease => "HelmRelease",
        }
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Kustomization => flux::API_GROUP,
            Self::ResourceSet => resource_set::API_GROUP,
            Self::HelmRelease => helm_release::API_GROUP,
        }
    }

    /// The kind of unit that `object` defines, if any.
    pub fn of(object: &Node) -> Option<Self> {
        Self::of_type(object.text_at(&["apiVersion"]), object.text_at(&["kind"]))
    }

    fn of_type(api_version: &str, name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name && api_version.split('/').next() == Some(kind.group()))
    }
}

/// No two units of a run have the same key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnitKey {
    /// Where the unit itself is. Its objects go to [`Unit::target`].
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

/// What a unit asks for, by where it is written.
pub enum Spec {
    Kustomization(Box<flux::Kustomization>),
    UnitsFile(Box<UnitEntry>),
    ResourceSet(Box<resource_set::Spec>),
    HelmRelease(Box<helm_release::Spec>),
}

/// A Flux source whose files are those of the repository at hand.
#[derive(Clone, PartialEq)]
pub struct Repository {
    /// With its namespace.
    pub source: SourceRef,
    /// The folder that the source holds, relative to the root. Empty for the root itself.
    pub folder: PathBuf,
}

/// What a unit has from whatever defines it, besides its own text.
#[derive(Clone, Default, PartialEq)]
pub struct Ancestry {
    /// The unit whose output defines it.
    pub parent: Option<UnitKey>,
    /// The source that is known to be this repository. `None` for a given unit, whose own source is taken to be.
    pub repository: Option<Repository>,
    pub secrets: Inherited,
    /// Its object holds masks for values that only the cluster has.
    pub has_unknown_values: bool,
}

/// A unit as an input or another unit's output defines it.
pub struct Unit {
    pub key: UnitKey,
    /// For messages, since a secret may have been substituted into the key.
    pub label: UnitLabel,
    /// Where the name is written.
    pub span: Span,
    /// `None` for an entry of a units file.
    pub object: Option<Node>,
    /// A unit whose spec cannot be read still has a name, and fails when it is rendered.
    pub spec: Result<Spec>,
    pub ancestry: Ancestry,
    /// The cluster that its objects are applied to.
    pub target: Cluster,
    /// Check rules that do not apply to it.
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
        let of_release = || unit.helm_spec()?.kube_config.0.as_ref()?.children().find_map(|it| it.get("name"));
        if let Some(name) = unit.flux_spec().and_then(flux::Spec::kube_config_name).or(of_release().map(Node::text)) {
            unit.target = unit.key.cluster.behind(&unit.key.namespace, name);
        }
        unit
    }

    /// `shown` is the id of its object, with no secret in it.
    pub fn shown_as(mut self, shown: Id) -> Self {
        self.label.name = shown.name;
        if !shown.namespace.is_empty() {
            self.label.namespace = shown.namespace;
        }
        self
    }

    /// That of a Flux Kustomization, or the one that an entry of a units file stands for.
    pub fn kustomization(&self) -> Option<&flux::Kustomization> {
        match self.spec.as_ref().ok()? {
            Spec::Kustomization(kustomization) => Some(kustomization),
            Spec::UnitsFile(entry) => Some(&entry.kustomization),
            Spec::ResourceSet(_) | Spec::HelmRelease(_) => None,
        }
    }

    pub fn flux_spec(&self) -> Option<&flux::Spec> {
        self.kustomization().map(|kustomization| &kustomization.spec)
    }

    pub fn helm_spec(&self) -> Option<&helm_release::Spec> {
        if let Ok(Spec::HelmRelease(spec)) = &self.spec { Some(spec) } else { None }
    }

    pub fn entry(&self) -> Option<&UnitEntry> {
        if let Ok(Spec::UnitsFile(entry)) = &self.spec { Some(entry) } else { None }
    }

    /// Its own variables, weakest first.
    pub fn settings(&self) -> &[Setting] {
        self.kustomization().map_or(&[], |kustomization| &kustomization.settings)
    }

    /// With its namespace.
    pub fn source(&self) -> Option<SourceRef> {
        Some(self.flux_spec()?.source.seen_from(&self.key.namespace))
    }

    /// Each unit that this one waits for, and where that is written.
    pub fn dependencies(&self) -> impl Iterator<Item = (UnitKey, Span)> {
        let key_of = |kind, namespace: &Str, name: &Text| {
            let namespace = if namespace.is_empty() { &self.key.namespace } else { namespace }.clone();
            (UnitKey { cluster: self.key.cluster.clone(), kind, namespace, name: name.value.clone() }, name.span)
        };
        let all: Vec<_> = match &self.spec {
            // A ResourceSet can wait for any object. These two kinds are units in every run.
            Ok(Spec::ResourceSet(spec)) => {
                let on_unit = |on: &resource_set::Dependency| match Kind::of_type(&on.api_version, &on.kind) {
                    Some(kind) if matches!(kind, Kind::Kustomization | Kind::ResourceSet) => {
                        Some(key_of(kind, &on.namespace, &on.name))
                    }
                    _ => None,
                };
                spec.depends_on.iter().filter_map(on_unit).collect()
            }
            _ => {
                let written = self.flux_spec().into_iter().flat_map(|spec| &spec.depends_on);
                let written = written.chain(self.helm_spec().into_iter().flat_map(|spec| &spec.depends_on));
                written.map(|Dependency { name, namespace }| key_of(self.key.kind, namespace, name)).collect()
            }
        };
        all.into_iter()
    }

    /// What `-l` selects by. An entry of a units file has those of its `commonMetadata`.
    pub fn labels(&self) -> Option<&Node> {
        match self.entry() {
            Some(entry) => entry.spec_node.at(&["commonMetadata", "labels"]),
            None => self.object.as_ref()?.at(&["metadata", "labels"]),
        }
    }

    /// Whether the two are written alike, wherever that is.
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
    use crate::subst::Syntax;
    use crate::yaml::testing::node;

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
