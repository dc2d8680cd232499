//! `spec.ignore` of a Kustomization: the fields that Flux leaves as the cluster has them.

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::policy::Policy;
use crate::data::kube::{Manifest, pods};
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Rules};
use crate::data::yaml::json::to_json;
use crate::engines::kustomize::resources::{Matcher, Object, Selector};

/// The part of a change that the rules keep from the cluster.
#[derive(Default)]
pub struct Unapplied {
    /// JSON pointers, as the rules have them.
    pub paths: Vec<String>,
    /// Nothing but the ignored fields changes.
    pub is_all: bool,
}

/// The rules of one unit.
pub struct IgnoreRules<'a> {
    /// The rules whose target has a literal name, by that name.
    by_name: HashMap<String, Vec<Rule<'a>>>,
    others: Vec<Rule<'a>>,
}

struct Rule<'a> {
    target: Matcher,
    pointers: &'a [Node],
}

impl<'a> IgnoreRules<'a> {
    /// `None` if the unit has no ignore rules.
    pub fn of(policy: Policy<'a>) -> Option<Self> {
        let written = policy.ignore_rules()?;
        let mut rules = Self { by_name: HashMap::default(), others: Vec::new() };
        for rule in written.items() {
            let target =
                rule.get("target").map_or(Ok(Selector::default()), |node| Selector::from_node(node, Rules::EXACT));
            // If Flux cannot read a rule's target, it applies nothing at all.
            let Ok(target) = target.and_then(|selector| selector.compile()) else { continue };
            let list = match target.literal_name() {
                Some(name) => rules.by_name.entry(name.to_owned()).or_default(),
                None => &mut rules.others,
            };
            list.push(Rule { target, pointers: pods::list(rule, "paths") });
        }
        Some(rules)
    }

    /// `old` and `new` are the versions of `manifest`.
    pub fn unapplied(&self, manifest: &Manifest, old: &Node, new: &Node) -> Unapplied {
        let object = Object::new(manifest.node.clone());
        let selects = |Rule { target, .. }: &&Rule| {
            target.matches_id(&manifest.id) && target.matches_metadata(&object).unwrap_or(false)
        };
        let rules = self.by_name.get(manifest.id.name.as_str()).into_iter().flatten().chain(&self.others);
        Unapplied::of(rules.filter(selects).flat_map(|rule| rule.pointers).map(Node::text), old, new)
    }
}

impl Unapplied {
    /// What `pointers` hide of the change from `old` to `new`. A step `*` stands for each item of a list.
    pub fn of<'p>(pointers: impl Iterator<Item = &'p str>, old: &Node, new: &Node) -> Self {
        let mut pointers = pointers.peekable();
        if pointers.peek().is_none() {
            return Self::default();
        }
        let mut trees = [old, new].map(to_json);
        let mut paths: Vec<_> = pointers.flat_map(|pointer| with_indexes(pointer, &trees[1])).collect();
        paths.retain(|pointer| trees[0].pointer(pointer) != trees[1].pointer(pointer));
        for tree in &mut trees {
            paths.iter().for_each(|pointer| remove(tree, pointer));
        }
        Self { is_all: !paths.is_empty() && trees[0] == trees[1], paths }
    }
}

fn with_indexes(pointer: &str, tree: &Json) -> Vec<String> {
    let Some((list, rest)) = pointer.split_once("/*") else { return vec![pointer.to_owned()] };
    let length = tree.pointer(list).and_then(Json::as_array).map_or(0, Vec::len);
    (0..length).rev().flat_map(|index| with_indexes(&format!("{list}/{index}{rest}"), tree)).collect()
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
