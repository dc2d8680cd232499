//! `spec.ignore` of a Kustomization: the fields that Flux leaves as the cluster has them.

use serde_json::{Value as Json, json};

use super::policy::Policy;
use crate::kube::{Manifest, Object, Selector, pods};
use crate::render::Kind;
use crate::yaml::Node;
use crate::yaml::decode::{Decode, Rules};
use crate::yaml::json::to_json;

/// The part of a change that the rules keep from the cluster.
#[derive(Default)]
pub struct Unapplied {
    /// JSON pointers, as the rules have them.
    pub paths: Vec<String>,
    /// Nothing else changes.
    pub is_all: bool,
}

/// `old` and `new` are the versions of `manifest`.
pub fn unapplied(policy: Policy, manifest: &Manifest, old: &Node, new: &Node) -> Unapplied {
    let rules = policy.setting(&["ignore"]).map_or(&[][..], Node::items);
    if rules.is_empty() || policy.kind() != Kind::Kustomization {
        return Unapplied::default();
    }
    let mut trees = [old, new].map(to_json);
    let pointers = rules.iter().filter(|rule| selects(rule, manifest)).flat_map(|rule| pods::list(rule, "paths"));
    let differs = |pointer: &&str| trees[0].pointer(pointer) != trees[1].pointer(pointer);
    let paths: Vec<_> = pointers.map(Node::text).filter(differs).map(String::from).collect();
    for tree in &mut trees {
        paths.iter().for_each(|pointer| remove(tree, pointer));
    }
    Unapplied { is_all: !paths.is_empty() && trees[0] == trees[1], paths }
}

/// With a target that cannot be read, Flux applies nothing at all, and `check` reports it.
fn selects(rule: &Node, manifest: &Manifest) -> bool {
    let Some(target) = rule.get("target") else { return true };
    Selector::from_node(target, Rules::EXACT).and_then(|selector| selector.compile()).is_ok_and(|matcher| {
        matcher.matches_id(&manifest.id)
            && matcher.matches_metadata(&Object::new(manifest.node.clone())).unwrap_or(false)
    })
}

/// Also removes each map that this leaves empty, since the other side may lack it.
fn remove(tree: &mut Json, pointer: &str) {
    let Some((parent, _)) = pointer.rsplit_once('/') else { return *tree = Json::Null };
    if let Ok(operation) = serde_json::from_value(json!({"op": "remove", "path": pointer})) {
        // A side may lack the field.
        json_patch::patch(tree, &[operation]).ok();
    }
    if tree.pointer(parent) == Some(&json!({})) {
        remove(tree, parent);
    }
}
