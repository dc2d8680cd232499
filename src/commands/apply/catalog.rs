//! The kinds that a cluster serves.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::object::Object;
use crate::data::kube::Identity;

/// One kind, in the version that the server prefers.
pub struct Resource {
    pub api_version: String,
    plural: String,
    pub is_namespaced: bool,
}

/// The kinds that the cluster served when the run began, by group and kind.
#[derive(Default)]
pub struct Catalog(BTreeMap<(String, String), Resource>);

impl Catalog {
    /// From `kubectl api-resources --no-headers`. Its second column, the short names, may be empty.
    pub fn parse(table: &str) -> Self {
        let row = |line: &str| {
            let [plural, .., api_version, namespaced, kind] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            let group = api_version.split_once('/').map_or("", |(group, _)| group);
            let resource = Resource {
                api_version: api_version.into(),
                plural: plural.into(),
                is_namespaced: namespaced == "true",
            };
            Some(((group.to_owned(), kind.to_owned()), resource))
        };
        Self(table.lines().filter_map(row).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, identity: &Identity) -> Option<&Resource> {
        self.0.get(&(identity.group.to_string(), identity.kind.to_string()))
    }

    /// The kinds that a unit may have left behind. Events are skipped, since they are many and nobody applies them.
    pub fn searched(&self) -> impl Iterator<Item = &Resource> {
        self.0.iter().filter(|((_, kind), _)| kind != "Event").map(|(_, resource)| resource)
    }

    /// The object as the cluster will store it. A namespaced object that names no namespace gets `default_namespace`,
    /// and a cluster-scoped object loses its namespace.
    pub fn place(&self, object: &Object, default_namespace: &str) -> Object {
        let mut json = object.json.clone();
        let metadata = json.get_mut("metadata").and_then(|metadata| metadata.as_object_mut());
        if let Some((resource, metadata)) = self.get(&object.identity).zip(metadata) {
            if !resource.is_namespaced {
                metadata.remove("namespace");
            } else if object.identity.namespace.is_empty() {
                metadata.insert("namespace".into(), default_namespace.into());
            }
        }
        Object::new(json)
    }
}

impl Resource {
    pub fn is_config_map(&self) -> bool {
        self.api_version == "v1" && self.plural == "configmaps"
    }

    /// The name for `kubectl get`, qualified so that it cannot mean another kind.
    pub fn full_name(&self) -> String {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        format!("{}.{version}.{group}", self.plural)
    }

    pub fn path_of(&self, identity: &Identity) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
        let root = if identity.group.is_empty() { "api" } else { "apis" };
        let within = if self.is_namespaced { format!("/namespaces/{}", identity.namespace) } else { String::new() };
        format!("/{root}/{}{within}/{}/{}", self.api_version, self.plural, utf8_percent_encode(&identity.name, ESCAPED))
    }
}

#[cfg(test)]
mod tests {
    use super::super::object::testing::applied;
    use super::*;

    #[test]
    fn an_object_is_placed_by_the_scope_of_its_kind() {
        let catalog = Catalog::parse("jobs      batch/v1  true  Job\nnodes  no  v1  false  Node\n");
        let path = |object: Object| {
            let placed = catalog.place(&object, "shop").identity;
            catalog.get(&placed).map(|resource| resource.path_of(&placed))
        };
        assert_eq!(path(applied("Job", "a", "")).unwrap(), "/apis/batch/v1/namespaces/shop/jobs/a");
        assert_eq!(path(applied("Node", "a", "")).unwrap(), "/api/v1/nodes/a");
        assert_eq!(path(applied("Widget", "a", "")), None);
    }
}
