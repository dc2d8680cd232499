//! The kinds that a run knows: Kubernetes' own, and those of the CRDs it has met. A type is read when first used.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::types::Type;
use crate::check::Policy;
use crate::kube::Id;
use crate::render::{Project, Rendered};
use crate::yaml::Node;

const TABLE: &str = include_str!("builtin.txt");

/// A kind of object, in all its versions.
pub struct Kind<'a> {
    is_cluster_scoped: bool,
    pub versions: Vec<Version<'a>>,
    /// `None` for a built-in kind.
    pub crd: Option<&'a Node>,
}

/// One served version of a kind.
pub struct Version<'a> {
    pub name: &'a str,
    definition: Option<&'a Node>,
    shape: OnceLock<Type<'a>>,
}

impl<'a> Version<'a> {
    pub fn shape(&self) -> &Type<'a> {
        let at = |keys| self.definition.and_then(|definition| definition.at(keys));
        self.shape.get_or_init(|| {
            let shape = Type::from_crd(at(&["schema", "openAPIV3Schema"]));
            if at(&["subresources", "status"]).is_some() { shape.with_any_status() } else { shape }
        })
    }
}

/// All kinds that a run can check.
pub struct Schemas<'a> {
    /// The version of Kubernetes that the table is from.
    pub release: &'static str,
    /// By group and kind.
    kinds: HashMap<[&'a str; 2], Kind<'a>>,
    /// The group, version and kind of each built-in kind, in the table's order.
    pub builtin: Vec<[&'static str; 3]>,
    types: HashMap<&'static str, (&'static str, OnceLock<Type<'a>>)>,
    pub unknown_kind: Type<'a>,
}

impl<'a> Schemas<'a> {
    /// A CRD that a unit produces wins over one of `--crds`, and that over one of the input.
    pub fn new(project: &'a Project, units: &[&'a Rendered], policy: &'a Policy) -> Self {
        let mut schemas = Self::builtin();
        let rendered = units.iter().flat_map(|unit| &unit.manifests).filter(|manifest| manifest.id.kind == CRD);
        let objects = project.objects.iter().chain(&policy.crds).chain(rendered.map(|manifest| &manifest.node));
        objects.filter(|object| is_crd(object)).for_each(|crd| schemas.add(crd));
        schemas
    }

    fn builtin() -> Self {
        let (kinds, builtin, types) = Default::default();
        let mut schemas = Self { release: "", kinds, builtin, types, unknown_kind: Type::any_object() };
        for line in TABLE.lines() {
            let mut words = line.splitn(3, ' ');
            match std::array::from_fn(|_| words.next().unwrap_or_default()) {
                ["version", release, _] => schemas.release = release,
                ["type", name, fields] => drop(schemas.types.insert(name, (fields, OnceLock::new()))),
                ["kind", api_version, rest] => {
                    let mut words = rest.split(' ');
                    let [kind, scope, shape] = std::array::from_fn(|_| words.next().unwrap_or_default());
                    let (group, name) = api_version.split_once('/').unwrap_or(("", api_version));
                    let fresh = Kind { is_cluster_scoped: scope == "cluster", versions: Vec::new(), crd: None };
                    let version = Version { name, definition: None, shape: Type::Named(shape).into() };
                    schemas.kinds.entry([group, kind]).or_insert(fresh).versions.push(version);
                    schemas.builtin.push([group, name, kind]);
                }
                _ => {}
            }
        }
        schemas
    }

    fn add(&mut self, crd: &'a Node) {
        let served = crd.at(&["spec", "versions"]).map_or(&[][..], Node::items).iter();
        let versions = served.filter(|version| version.text_at(&["served"]) == "true").map(|version| Version {
            name: version.text_at(&["name"]),
            definition: Some(version),
            shape: OnceLock::new(),
        });
        let is_cluster_scoped = crd.text_at(&["spec", "scope"]) == "Cluster";
        let kind = Kind { is_cluster_scoped, versions: versions.collect(), crd: Some(crd) };
        // A patch of a CRD looks like one, but defines nothing.
        if !kind.versions.is_empty() {
            self.kinds.insert([crd.text_at(&["spec", "group"]), crd.text_at(&["spec", "names", "kind"])], kind);
        }
    }

    pub fn kind(&self, id: &'a Id) -> Option<&Kind<'a>> {
        self.kinds.get(&[id.group(), id.kind.as_str()])
    }

    pub fn is_cluster_scoped(&self, id: &Id) -> bool {
        let kinds: &HashMap<[&str; 2], Kind<'a>> = &self.kinds;
        kinds.get(&[id.group(), id.kind.as_str()]).map_or(id.is_cluster_scoped, |kind| kind.is_cluster_scoped)
    }

    pub fn named(&self, name: &str) -> &Type<'a> {
        self.types.get(name).map_or(&Type::Any, |(fields, shape)| shape.get_or_init(|| Type::from_table(fields)))
    }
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
            Type::List(inner) | Type::Map(inner) => names_in(inner),
            Type::Record(record) => record.fields.iter().flat_map(|field| names_in(&field.shape)).collect(),
            _ => Vec::new(),
        }
    }

    #[test]
    fn the_table_defines_every_type_that_it_names() {
        let schemas = Schemas::builtin();
        let roots = schemas.kinds.values().flat_map(|kind| &kind.versions).map(Version::shape);
        let shapes = schemas.types.keys().map(|name| schemas.named(name)).chain(roots).chain([&schemas.unknown_kind]);
        let names: Vec<_> = shapes.flat_map(names_in).collect();
        assert!(names.len() > 500);
        for name in names {
            assert!(schemas.types.contains_key(name), "{name}");
        }
    }
}
