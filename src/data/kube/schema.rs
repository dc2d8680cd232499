//! Which lists a strategic merge merges, and by which keys.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use super::Id;
use crate::base::diag::Str;
use crate::data::yaml::Node;

/// One row of `merge_keys.txt`.
#[derive(Clone, Copy)]
pub struct BuiltinField {
    type_name: &'static str,
    /// For a list that is merged, its merge keys separated by commas, or `-` for a list of scalars.
    merge_keys: Option<&'static str>,
}

/// By `(apiVersion, kind)` and by `(type, field)`.
static BUILTIN: LazyLock<HashMap<(&str, &str), BuiltinField>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut words = line.split(' ').skip(1);
        Some(((words.next()?, words.next()?), BuiltinField { type_name: words.next()?, merge_keys: words.next() }))
    };
    let generator = BuiltinField { type_name: "-", merge_keys: Some("name") };
    // kustomize adds a schema for the kustomization file itself.
    let kustomization = [
        (
            ("kustomize.config.k8s.io/v1beta1", "Kustomization"),
            BuiltinField { type_name: "Kustomization", merge_keys: None },
        ),
        (("Kustomization", "configMapGenerator"), generator),
        (("Kustomization", "secretGenerator"), generator),
    ];
    include_str!("merge_keys.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(row)
        .chain(kustomization)
        .collect()
});

/// The schema that a kustomization's `openapi.path` names.
#[derive(Debug)]
pub struct CustomSchema {
    definitions: HashMap<Str, Node>,
    /// Definition names by apiVersion and kind.
    kinds: HashMap<(String, String), Str>,
    cluster_scoped: Vec<(String, String)>,
}

impl CustomSchema {
    pub fn new(document: &Node) -> Self {
        const GVK: &str = "x-kubernetes-group-version-kind";
        let kind_of = |gvk: &Node| {
            let api_version = [gvk.text_at(&["group"]), gvk.text_at(&["version"])].join("/");
            (api_version.trim_start_matches('/').to_owned(), gvk.text_at(&["kind"]).to_owned())
        };
        let entries = |key| document.get(key).map_or(&[][..], Node::entries);
        let mut kinds = HashMap::default();
        for entry in entries("definitions") {
            kinds.extend(
                entry.value.get(GVK).map_or(&[][..], Node::items).iter().map(|gvk| (kind_of(gvk), entry.key.clone())),
            );
        }
        let mut is_namespaced = HashMap::<_, bool>::default();
        for path in entries("paths") {
            if let Some(gvk) = path.value.at(&["get", GVK]) {
                *is_namespaced.entry(kind_of(gvk)).or_default() |= path.key.contains("namespaces/{namespace}");
            }
        }
        Self {
            definitions: entries("definitions").iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect(),
            kinds,
            cluster_scoped: is_namespaced
                .into_iter()
                .filter(|(_, namespaced)| !namespaced)
                .map(|(kind, _)| kind)
                .collect(),
        }
    }

    pub fn is_cluster_scoped(&self, id: &Id) -> bool {
        self.cluster_scoped
            .iter()
            .any(|(api_version, kind)| id.kind == kind.as_str() && id.api_version == api_version.as_str())
    }
}

/// The schemas in force.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    pub custom: Option<Arc<CustomSchema>>,
    /// The built-in schema stays in force. A custom schema replaces it, unless the built-in schema was loaded first.
    pub keeps_builtin: bool,
    /// A kustomization has set `openapi`. Only the first kustomization that sets it counts.
    pub is_chosen: bool,
}

impl Schemas {
    pub fn of_kind(&self, api_version: &str, kind: &str) -> Option<Schema<'_>> {
        let custom = self.custom.as_deref().and_then(|custom| {
            let name = custom.kinds.get(&(api_version.to_owned(), kind.to_owned()))?;
            Some(Schema::Custom(self, custom.definitions.get(name)?))
        });
        if self.custom.is_some() && !self.keeps_builtin {
            return custom;
        }
        custom.or_else(|| Schema::builtin(api_version, kind))
    }

    /// Follows `$ref`s, which may lead from the custom schema into the built-in one.
    fn resolve<'a>(&'a self, mut node: &'a Node) -> Option<Schema<'a>> {
        let definitions = &self.custom.as_ref()?.definitions;
        // The number of steps is bounded, because references may form a loop.
        for _ in 0..=definitions.len() {
            let Some(reference) = node.get("$ref") else { return Some(Schema::Custom(self, node)) };
            let name = reference.text().strip_prefix("#/definitions/")?;
            let Some(next) = definitions.get(name) else {
                if !self.keeps_builtin {
                    return None;
                }
                let is_named = |(owner, _): &&(&str, &str)| {
                    name.strip_suffix(owner).is_some_and(|rest| rest.starts_with("io.k8s."))
                };
                let (type_name, _) = BUILTIN.keys().find(is_named)?;
                return Some(Schema::Builtin(BuiltinField { type_name, merge_keys: None }));
            };
            node = next;
        }
        None
    }

    /// The schema of a map that has an `apiVersion` and a `kind`, wherever it stands.
    pub fn of_object(&self, node: &Node) -> Option<Schema<'_>> {
        self.of_kind(node.get("apiVersion")?.text(), node.get("kind")?.text())
    }
}

/// The schema of one field.
#[derive(Clone, Copy)]
pub enum Schema<'a> {
    Builtin(BuiltinField),
    Custom(&'a Schemas, &'a Node),
}

impl<'a> Schema<'a> {
    fn builtin(owner: &str, name: &str) -> Option<Self> {
        let table: &HashMap<(&str, &str), BuiltinField> = &BUILTIN;
        table.get(&(owner, name)).map(|field| Self::Builtin(*field))
    }

    pub fn field(self, key: &str) -> Option<Self> {
        match self {
            Self::Builtin(field) => Self::builtin(field.type_name, key),
            Self::Custom(custom, node) => {
                let any_key = || node.get("additionalProperties").filter(|schema| schema.as_map().is_some());
                custom.resolve(node.at(&["properties", key]).or_else(any_key)?)
            }
        }
    }

    pub fn item(self) -> Option<Self> {
        match self {
            Self::Builtin(field) => Some(Self::Builtin(BuiltinField { merge_keys: None, ..field })),
            Self::Custom(custom, node) if node.text_at(&["type"]) == "array" => custom.resolve(node.get("items")?),
            Self::Custom(..) => None,
        }
    }

    /// The keys by which a list is merged. `None` for a list that is replaced whole, and empty for a merged list of
    /// scalars.
    pub fn merge_keys(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Builtin(field) => Some(field.merge_keys?.split(',').filter(|key| *key != "-").collect()),
            Self::Custom(_, node) => {
                node.text_at(&["x-kubernetes-patch-strategy"]).split(',').find(|strategy| *strategy == "merge")?;
                Some(match node.get("x-kubernetes-list-map-keys") {
                    Some(keys) => keys.items().iter().map(Node::text).collect(),
                    None => node.get("x-kubernetes-patch-merge-key").map(Node::text).into_iter().collect(),
                })
            }
        }
    }
}
