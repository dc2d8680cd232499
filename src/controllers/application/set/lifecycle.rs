//! When the ApplicationSet controller creates, updates and deletes an Application.

use crate::controllers::application::sync::pointers_of;
use crate::controllers::lifecycle::{Definition, Lifecycle, Occasion, Presence, Removal, Syncs};
use crate::data::kube::Id;
use crate::data::yaml::Node;

pub struct SetController;

/// The set's `applicationsSync` as it is written, if that is one of `policies`.
fn policy_among(unit: Definition, policies: &[&str]) -> Option<String> {
    let policy = unit.setting(&["syncPolicy", "applicationsSync"])?.text();
    policies.contains(&policy).then(|| format!("applicationsSync: {policy}"))
}

impl Lifecycle for SetController {
    fn skips(&self, unit: Definition, _: &Node, presence: Presence) -> Option<String> {
        match presence {
            Presence::Absent => None,
            Presence::Present => policy_among(unit, &["create-only", "create-delete"]),
        }
    }

    /// A deleted set takes its Applications along through their `ownerReferences`, whatever its policy. Only with a
    /// finalizer on the set does the controller get to remove those references first.
    fn keeps(&self, unit: Definition, _: &Node, removal: Removal) -> Option<String> {
        let has_finalizer = unit.object?.at(&["metadata", "finalizers"]).is_some_and(|list| !list.is_empty());
        if removal == Removal::WithUnit && !has_finalizer {
            return None;
        }
        policy_among(unit, &["create-only", "create-update"])
    }

    fn forces(&self, _: Definition, _: [&Node; 2]) -> bool {
        false
    }

    fn ignore_rules<'a>(&self, _: Definition<'a>) -> Option<&'a Node> {
        None
    }

    /// The definition holds the template.
    fn reads_same_files(&self, old: Definition, new: Definition) -> bool {
        old.spec == new.spec
    }

    fn syncs(&self) -> Option<&dyn Syncs> {
        Some(self)
    }
}

/// Of all that a sync knows, a set has only `ignoreApplicationDifferences`.
impl Syncs for SetController {
    fn awaits_person(&self, _: Definition) -> Option<String> {
        None
    }

    fn hook_phases(&self, _: &Node, _: Occasion) -> Vec<String> {
        Vec::new()
    }

    fn recreates(&self, _: Definition, _: &Node) -> Option<String> {
        None
    }

    fn keeps_last_objects(&self, _: Definition) -> Option<String> {
        None
    }

    fn ignored_paths(&self, unit: Definition, _: &[Node], id: &Id) -> Vec<String> {
        let rules = unit.setting(&["ignoreApplicationDifferences"]).map_or(&[][..], Node::items).iter();
        rules.filter(|rule| ["", id.name.as_str()].contains(&rule.text_at(&["name"]))).flat_map(pointers_of).collect()
    }

    fn leaves_ignored_paths(&self, _: Definition) -> bool {
        true
    }
}
