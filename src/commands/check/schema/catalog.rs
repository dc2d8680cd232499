//! The kinds that a run knows: the built-in kinds, Flux's kinds, and the kinds of the CRDs that the run has met. A type
//! is read when it is first used.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::json_schemas::JsonSchema;
use super::types::Type;
use crate::commands::check::Policy;
use crate::controllers::application;
use crate::data::cel::{self, Validator};
use crate::data::kube::{FluxKind, Id, KubeVersion, ServedKind, argocd_crds, crd, flux_kinds};
use crate::data::yaml::Node;
use crate::render::{Project, Rendered};

const TABLE: &str = include_str!("builtin.txt");

/// A kind of object, in all its versions.
pub struct Kind<'a> {
    /// `None` if only a JSON Schema describes the kind.
    is_cluster_scoped: Option<bool>,
    pub versions: Vec<Version<'a>>,
}

/// One served version of a kind.
pub struct Version<'a> {
    pub name: &'a str,
    pub origin: Origin<'a>,
    shape: OnceLock<Type<'a>>,
    has_rules: OnceLock<bool>,
}

/// Where the schema of a version is from.
pub enum Origin<'a> {
    /// A built-in kind, with the name of its type in the table.
    Kubernetes(ServedKind, &'static str),
    Flux(&'static FluxKind),
    Crd {
        crd: &'a Node,
        version: &'a Node,
    },
    JsonSchema(&'a JsonSchema),
}

impl<'a> Version<'a> {
    fn new(name: &'a str, origin: Origin<'a>) -> Self {
        Self { name, origin, shape: OnceLock::new(), has_rules: OnceLock::new() }
    }

    /// As an item of a CRD's `versions`.
    pub fn definition(&self) -> Option<&'a Node> {
        match self.origin {
            Origin::Kubernetes(..) => None,
            Origin::Flux(kind) => Some(kind.definition()),
            Origin::Crd { version, .. } => Some(version),
            Origin::JsonSchema(schema) => Some(&schema.definition),
        }
    }

    pub fn definition_with_rules(&self) -> Option<&'a Node> {
        let definition = self.definition()?;
        self.has_rules.get_or_init(|| cel::has_rules(definition)).then_some(definition)
    }

    pub fn shape(&self) -> &Type<'a> {
        self.shape.get_or_init(|| {
            let schema = self.definition().and_then(crd::schema_of);
            let shape = match (&self.origin, schema) {
                (Origin::Kubernetes(_, name), _) => Type::Named(name),
                (Origin::JsonSchema(_), _) | (_, None) => Type::any_object(),
                (_, Some(schema)) => Type::of_resource(schema),
            };
            if self.definition().is_some_and(crd::has_status_subresource) { shape.with_any_status() } else { shape }
        })
    }
}

/// All kinds that a run can check.
pub struct Schemas<'a> {
    pub kube_version: KubeVersion,
    /// By group, then by kind.
    groups: HashMap<&'a str, HashMap<&'a str, Kind<'a>>>,
    types: HashMap<&'static str, (&'static str, OnceLock<Type<'a>>)>,
    pub unknown_kind: Type<'a>,
    pub validator: Validator,
}

pub fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl<'a> Schemas<'a> {
    /// The sources of CRDs, strongest first, are the units' output, `--crds`, the input, and the built-in table.
    pub fn new(project: &'a Project, units: &[&'a Rendered], policy: &'a Policy) -> Self {
        let mut schemas = Self::builtin(policy.kube_version);
        let mut kinds = units.iter().flat_map(|unit| &unit.manifests).map(|manifest| manifest.id.group());
        let mut appliers = units.iter().map(|unit| unit.unit.description().group);
        // Reading these takes a millisecond, which a repository without Argo CD need not pay.
        if appliers.any(|group| group == application::API_GROUP) || kinds.any(|group| group == application::API_GROUP) {
            argocd_crds().iter().for_each(|crd| schemas.add_crd(crd));
        }
        let rendered = units.iter().flat_map(|unit| &unit.manifests).filter(|manifest| manifest.id.kind == CRD);
        let objects = project.objects.iter().chain(&policy.schemas.crds).chain(rendered.map(|manifest| &manifest.node));
        objects.filter(|object| is_crd(object)).for_each(|crd| schemas.add_crd(crd));
        schemas
    }

    fn builtin(kube_version: KubeVersion) -> Self {
        let (groups, types, validator) = Default::default();
        let mut schemas = Self { kube_version, groups, types, unknown_kind: Type::any_object(), validator };
        let mut roots = HashMap::default();
        for line in TABLE.lines() {
            let mut words = line.splitn(3, ' ');
            match std::array::from_fn(|_| words.next().unwrap_or_default()) {
                ["type", name, fields] => drop(schemas.types.insert(name, (fields, OnceLock::new()))),
                ["kind", api_version, rest] => {
                    roots.extend(rest.split_once(' ').map(|(kind, name)| ([api_version, kind], name)));
                }
                _ => {}
            }
        }
        for served in ServedKind::all().filter(|served| served.releases.contains(&kube_version)) {
            let ServedKind { api_version, kind, is_cluster_scoped, .. } = served;
            let origin = Origin::Kubernetes(served, roots.get(&[api_version, kind]).copied().unwrap_or_default());
            schemas.add(api_version, kind, Some(is_cluster_scoped), origin);
        }
        for own in flux_kinds() {
            schemas.add(own.api_version, own.kind, Some(own.is_cluster_scoped), Origin::Flux(own));
        }
        schemas
    }

    fn add(&mut self, api_version: &'a str, kind: &'a str, is_cluster_scoped: Option<bool>, origin: Origin<'a>) {
        let (group, name) = split(api_version);
        let known = self.groups.entry(group).or_default().entry(kind);
        known.or_insert(Kind { is_cluster_scoped, versions: Vec::new() }).versions.push(Version::new(name, origin));
    }

    fn add_crd(&mut self, crd: &'a Node) {
        let read = |version: &'a Node| Version::new(version.text_at(&["name"]), Origin::Crd { crd, version });
        let is_cluster_scoped = Some(crd.text_at(&["spec", "scope"]) == "Cluster");
        let kind = Kind { is_cluster_scoped, versions: crd::served_versions(crd).map(read).collect() };
        // A patch of a CRD looks like a CRD, but defines no version.
        if !kind.versions.is_empty() {
            let group = self.groups.entry(crd.text_at(&["spec", "group"])).or_default();
            group.insert(crd.text_at(&["spec", "names", "kind"]), kind);
        }
    }

    pub fn add_json_schema(&mut self, schema: &'a JsonSchema) {
        self.add(&schema.api_version, &schema.kind, None, Origin::JsonSchema(schema));
    }

    pub fn kind(&self, group: &str, kind: &str) -> Option<&Kind<'a>> {
        self.groups.get(group)?.get(kind)
    }

    pub fn kinds_in(&self, group: &str) -> impl Iterator<Item = (&'a str, &Kind<'a>)> {
        self.groups.get(group).into_iter().flatten().map(|(name, kind)| (*name, kind))
    }

    pub fn version(&self, id: &Id) -> Option<&Version<'a>> {
        self.kind(id.group(), &id.kind)?.versions.iter().find(|version| version.name == id.version())
    }

    pub fn crd_name(&self, id: &Id) -> Option<&'a str> {
        let Origin::Crd { crd, .. } = self.version(id)?.origin else { return None };
        Some(crd.text_at(&["metadata", "name"]))
    }

    /// The name of the kind in the API's paths, such as `ingresses`. Without a CRD, it is the kind's English plural.
    pub fn resource(&self, id: &Id) -> String {
        if let Some(Origin::Crd { crd, .. }) = self.version(id).map(|version| &version.origin) {
            return crd.text_at(&["spec", "names", "plural"]).to_owned();
        }
        let name = id.kind.as_str().to_lowercase();
        match name.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if name == "endpoints" => name,
            _ if name.ends_with(['s', 'x']) || name.ends_with("ch") => name + "es",
            _ => name + "s",
        }
    }

    /// The scope of a kind, or `None` if it is not known.
    pub fn scope(&self, group: &str, kind: &str) -> Option<Scope> {
        let is_cluster_scoped = self.kind(group, kind).and_then(|kind| kind.is_cluster_scoped);
        let by_name = || kind.starts_with("Cluster") && kind != "Cluster" || kind.ends_with("Class");
        let is_cluster_scoped = is_cluster_scoped.or_else(|| is_well_known(group).then(by_name));
        Some(if is_cluster_scoped? { Scope::Cluster } else { Scope::Namespace })
    }

    pub fn is_cluster_scoped(&self, id: &Id) -> bool {
        self.scope(id.group(), &id.kind).map_or(id.is_cluster_scoped, |scope| scope == Scope::Cluster)
    }

    pub fn named(&self, name: &str) -> &Type<'a> {
        let known = self.types.get(name);
        known.map_or(&Type::Any, |(fields, shape)| shape.get_or_init(|| Type::from_table(fields, self.kube_version)))
    }
}

/// Where the objects of a kind live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespace,
}

/// Whether this is a commonly referenced group in which exactly the kinds that start with `Cluster` are cluster-scoped.
fn is_well_known(group: &str) -> bool {
    const GROUPS: [&str; 14] = [
        "barmancloud.cnpg.io",
        "bitnami.com",
        "ceph.rook.io",
        "cert-manager.io",
        "external-secrets.io",
        "gateway.envoyproxy.io",
        "gateway.networking.k8s.io",
        "grafana.integreatly.org",
        "karpenter.k8s.aws",
        "keda.sh",
        "monitoring.coreos.com",
        "postgresql.cnpg.io",
        "traefik.io",
        "volsync.backube",
    ];
    GROUPS.contains(&group)
}

const CRD: &str = "CustomResourceDefinition";

pub fn is_crd(object: &Node) -> bool {
    object.text_at(&["kind"]) == CRD && object.text_at(&["apiVersion"]) == "apiextensions.k8s.io/v1"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names_in<'a>(shape: &Type<'a>) -> Vec<&'a str> {
        match shape {
            Type::Named(name) => vec![name],
            Type::List(inner, _) | Type::Map(inner) => names_in(inner),
            Type::Record(record) => record.fields.iter().flat_map(|field| names_in(&field.shape)).collect(),
            _ => Vec::new(),
        }
    }

    #[test]
    fn the_table_defines_every_type_that_it_names() {
        for version in std::iter::successors(Some(KubeVersion::OLDEST), |version| version.next()) {
            let schemas = Schemas::builtin(version);
            let kinds = schemas.groups.values().flat_map(|group| group.values());
            let roots = kinds.flat_map(|kind| &kind.versions).map(Version::shape);
            let names: Vec<_> =
                schemas.types.keys().map(|name| schemas.named(name)).chain(roots).flat_map(names_in).collect();
            assert!(names.len() > 500);
            for name in names {
                assert!(schemas.types.contains_key(name), "{name}");
            }
        }
    }
}
