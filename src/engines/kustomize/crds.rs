//! The `crds` field: field tables from `x-kubernetes-*` marks in OpenAPI definitions.

use super::tables::{References, Tables};
use crate::base::diag::{Result, bail};
use crate::data::kube::Gvk;
use crate::data::yaml::Node;
use crate::data::yaml::decode::Rules;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, IfMissing};

const MOST_PROPERTIES: usize = 100_000;

pub fn tables_from(definitions: &Node) -> Result<Tables> {
    if let Some(other) = std::iter::once(definitions)
        .chain(definitions.children())
        .find(|node| node.as_map().is_none() && !node.is_null())
    {
        return Err(other
            .expected("a map")
            .with_help("`crds` takes OpenAPI definitions; list a CustomResourceDefinition under `resources`"));
    }
    let mut walk = Walk { definitions, tables: Tables::default(), path: Vec::new(), visited: 0 };
    for definition in definitions.entries() {
        let has = |key: &&str| properties(&definition.value).is_some_and(|properties| properties.get(key).is_some());
        if ["kind", "apiVersion", "metadata"].iter().all(has) {
            walk.visit(&Gvk::new("", "", definition.key.rsplit('.').next().unwrap_or_default()), &definition.value)?;
        }
    }
    Ok(walk.tables)
}

fn properties(definition: &Node) -> Option<&Node> {
    definition.entries().iter().find(|entry| entry.is_field("schema", Rules::ANY_CASE))?.value.get("properties")
}

struct Walk<'a> {
    definitions: &'a Node,
    tables: Tables,
    path: Vec<&'a str>,
    visited: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, kind: &Gvk, definition: &'a Node) -> Result<()> {
        for property in properties(definition).map_or(&[][..], Node::entries) {
            self.visited += 1;
            if self.path.len() > crate::base::limits::NESTING || self.visited > MOST_PROPERTIES {
                bail!(property.key_span, "the definitions refer to each other without end");
            }
            self.path.push(&property.key);
            let mark = |name: &str| property.value.get(&format!("x-kubernetes-{name}")).and_then(Node::as_str);
            let spec = |suffix: &str| FieldSpec::new(kind.clone(), &(self.path.join("/") + suffix), IfMissing::Skip);
            self.tables.common_annotations.extend(mark("annotation").map(|_| spec("")));
            self.tables.common_labels.extend(mark("label-selector").map(|_| spec("")));
            self.tables.name_prefix.extend(mark("identity").map(|_| spec("")));
            if let (Some(version), Some(kind)) = (mark("object-ref-api-version"), mark("object-ref-kind")) {
                let referrers = vec![spec(&format!("/{}", mark("object-ref-name-key").unwrap_or("name")))];
                self.tables.name_reference.push(References { target: Gvk::new("", version, kind), referrers });
            }
            if let Some(inner) = property.value.get("$ref").and_then(|name| self.definitions.get(name.text())) {
                self.visit(kind, inner)?;
            }
            self.path.pop();
        }
        Ok(())
    }
}
