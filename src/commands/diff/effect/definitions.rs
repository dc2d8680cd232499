//! The CRDs that a cluster has after a change, which are not always those of the work tree.

use foldhash::HashMap;

use super::kinds::is_definition;
use crate::commands::diff::pairing::Object;
use crate::data::kube::{Cluster, crd};
use crate::data::yaml::Node;
use crate::engines::secrecy::token;

/// By cluster, group and kind.
#[derive(Default)]
pub struct Definitions<'a>(HashMap<(&'a Cluster, &'a str, &'a str), Definition<'a>>);

struct Definition<'a> {
    /// As the work tree has it.
    wanted: &'a Node,
    held_back: Option<HeldBack<'a>>,
}

/// Why a CRD of the work tree does not reach the cluster.
pub struct HeldBack<'a> {
    pub cause: String,
    /// The CRD that the cluster goes on having, if it has one.
    pub in_force: Option<&'a Node>,
}

/// What a custom resource needs of a CRD that is held back.
pub struct Lack {
    pub paths: Vec<String>,
    pub note: String,
}

impl<'a> Definitions<'a> {
    /// Several units may have one CRD, and then it is enough that one of them applies it.
    pub fn add(&mut self, object: Object<'a>, held_back: impl FnOnce() -> Option<HeldBack<'a>>) {
        if !is_definition(&object.manifest.id) {
            return;
        }
        let wanted = &object.manifest.node;
        let key =
            (&object.unit().target, wanted.text_at(&["spec", "group"]), wanted.text_at(&["spec", "names", "kind"]));
        let held_back = held_back();
        if held_back.is_none() || !self.0.contains_key(&key) {
            self.0.insert(key, Definition { wanted, held_back });
        }
    }

    /// The CRD that the server holds `resource` against.
    pub fn in_force_for(&self, resource: Object<'a>) -> Option<&'a Node> {
        let definition = self.find(resource)?;
        definition.held_back.as_ref().map_or(Some(definition.wanted), |held| held.in_force)
    }

    /// `node` is the resource with tokens for its secret values.
    pub fn lack(&self, resource: Object<'a>, node: &Node) -> Option<Lack> {
        let Definition { wanted, held_back } = self.find(resource)?;
        let HeldBack { cause, in_force } = held_back.as_ref()?;
        let name = resource.manifest.id.api_version.rsplit('/').next()?;
        let version_in =
            |definition| crd::served_versions(definition).find(|version| version.text_at(&["name"]) == name);
        let wanted = version_in(wanted)?;
        let mut paths = Vec::new();
        match in_force.and_then(version_in) {
            Some(old) => {
                let schemas = Schemas { old: crd::schema_of(old)?, new: crd::schema_of(wanted)? };
                let is_own = |key: &str| !matches!(key, "apiVersion" | "kind" | "metadata" | "status");
                for entry in node.entries().iter().filter(|entry| is_own(&entry.key)) {
                    schemas.find_new_under(&entry.key, &entry.value, entry.key.to_string(), &mut paths);
                }
            }
            None => paths.push("apiVersion".into()),
        }
        let paths = Vec::from_iter(paths.iter().map(|path| token::masked(path)));
        (!paths.is_empty())
            .then(|| Lack { paths, note: format!("it needs a change to its CRD that is not made: {cause}") })
    }

    fn find(&self, resource: Object<'a>) -> Option<&Definition<'a>> {
        let id = &resource.manifest.id;
        self.0.get(&(&resource.unit().target, id.group(), id.kind.as_str()))
    }
}

/// The two schemas of one place in a resource.
#[derive(Clone, Copy)]
struct Schemas<'a> {
    old: &'a Node,
    new: &'a Node,
}

impl Schemas<'_> {
    /// Adds the paths of the fields, and of the enumerated values, that only the new schema allows.
    fn find_new(self, node: &Node, path: String, found: &mut Vec<String>) {
        let allows = |schema: &Node| {
            schema.get("enum").is_none_or(|all| all.items().iter().any(|one| one.text() == node.text()))
        };
        if allows(self.new) && !allows(self.old) {
            return found.push(path);
        }
        for entry in node.entries() {
            self.find_new_under(&entry.key, &entry.value, format!("{path}.{}", entry.key), found);
        }
        if let Some((old, new)) = self.old.get("items").zip(self.new.get("items")) {
            for (index, item) in node.items().iter().enumerate() {
                Schemas { old, new }.find_new(item, format!("{path}[{index}]"), found);
            }
        }
    }

    fn find_new_under(self, key: &str, value: &Node, path: String, found: &mut Vec<String>) {
        let takes_any_key = crd::is_set(self.old, "x-kubernetes-preserve-unknown-fields")
            || crd::is_set(self.old, "additionalProperties");
        match (crd::schema_under(self.old, key), crd::schema_under(self.new, key)) {
            (Some(old), Some(new)) => Schemas { old, new }.find_new(value, path, found),
            (None, Some(_)) if !takes_any_key => found.push(path),
            _ => {}
        }
    }
}
