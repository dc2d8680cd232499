//! Any field that names a generated ConfigMap or Secret without its hash. kustomize adds it only where it knows of a
//! reference, and so never in a custom resource or in a chart's values.

use super::needs::{Maker, Need};
use crate::check::inventory::{Inventory, namespace_of};
use crate::check::subject::Subject;
use crate::kube::Identity;
use crate::yaml::Node;

pub fn needs<'a>(subject: &Subject<'a>, inventory: &Inventory) -> Vec<Need<'a>> {
    let (manifest, mut found) = (subject.manifest, Vec::new());
    if inventory.unhashed_names.is_empty() || manifest.id.kind == "CustomResourceDefinition" {
        return Vec::new();
    }
    gather(subject.root, &|text| inventory.unhashed_names.contains(text), &mut found);
    let namespaces = [subject.root.text_at(&["spec", "targetNamespace"]), namespace_of(&manifest.id)];
    let need = |name: &'a Node| {
        let kind = ["ConfigMap", "Secret"].into_iter().find(|kind| is_reference(subject, name, kind))?;
        let targets =
            namespaces.map(|namespace| Identity::new(&subject.unit.unit.target, "", kind, namespace, name.text()));
        if targets.iter().any(|target| inventory.has(target)) {
            return None;
        }
        let target = targets.into_iter().find(|target| inventory.lookalikes().is_hashed(target))?;
        Some(Need { target, name, keys: Vec::new(), maker: Maker::Anyone })
    };
    found.into_iter().filter_map(need).collect()
}

fn gather<'a>(node: &'a Node, is_wanted: &impl Fn(&str) -> bool, found: &mut Vec<&'a Node>) {
    found.extend(node.as_str().is_some_and(is_wanted).then_some(node));
    node.children().for_each(|child| gather(child, is_wanted, found));
}

/// A generated object is often named after its app, as much else is. So the field has to mention the kind, as
/// `existingSecret`, `secretRef.name` and a `name` beside `type: configMap` do.
fn is_reference(subject: &Subject, name: &Node, kind: &str) -> bool {
    let view = &subject.view;
    let mut keys = view.way_up(name).filter_map(|place| place.parent.entries().get(place.index));
    let mentions = |key: &str| {
        let key = key.to_lowercase().replace(['_', '-'], "");
        key.contains(&kind.to_lowercase()) && !key.ends_with("key") && !key.contains("store")
    };
    match keys.next().map(|entry| entry.key.as_str()) {
        Some("name") => {
            let sibling = |key| view.parent_of(name).map_or("", |map| map.text_at(&[key]));
            [sibling("kind"), sibling("type")].iter().any(|own| own.eq_ignore_ascii_case(kind))
                || keys.next().is_some_and(|entry| mentions(&entry.key))
        }
        key => key.is_some_and(mentions),
    }
}
