//! `spec.ignore` of a Kustomization: the fields that Flux leaves as the cluster has them.

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::policy::Policy;
use crate::kube::{Manifest, Matcher, Object, Selector, pods};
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

/// The rules of one unit.
pub struct IgnoreRules<'a> {
    /// Those whose target has a plain name.
    by_name: HashMap<String, Vec<Rule<'a>>>,
    others: Vec<Rule<'a>>,
}

struct Rule<'a> {
    target: Matcher,
    pointers: &'a [Node],
}

impl<'a> IgnoreRules<'a> {
    /// `None` if the unit has none.
    pub fn of(policy: Policy<'a>) -> Option<Self> {
        let written = policy.setting(&["ignore"]).filter(|_| policy.kind() == Kind::Kustomization)?;
        let mut rules = Self { by_name: HashMap::default(), others: Vec::new() };
        for rule in written.items() {
            let target =
                rule.get("target").map_or(Ok(Selector::default()), |node| Selector::from_node(node, Rules::EXACT));
            // With a target that it cannot read, Flux applies nothing at all.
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
        let (mut trees, object) = ([old, new].map(to_json), Object::new(manifest.node.clone()));
        let selects = |Rule { target, .. }: &&Rule| {
            target.matches_id(&manifest.id) && target.matches_metadata(&object).unwrap_or(false)
        };
        let rules = self.by_name.get(manifest.id.name.as_str()).into_iter().flatten().chain(&self.others);
        let pointers = rules.filter(selects).flat_map(|rule| rule.pointers).map(Node::text);
        let differs = |pointer: &&str| trees[0].pointer(pointer) != trees[1].pointer(pointer);
        let paths: Vec<_> = pointers.filter(differs).map(String::from).collect();
        for tree in &mut trees {
            paths.iter().for_each(|pointer| remove(tree, pointer));
        }
        Unapplied { is_all: !paths.is_empty() && trees[0] == trees[1], paths }
    }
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
