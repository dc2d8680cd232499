//! When kustomize-controller applies, keeps and deletes an object.

use crate::controllers::lifecycle::{Definition, Lifecycle, Mark, Presence, Removal, suspension};
use crate::data::yaml::Node;

const IGNORE: Mark = Mark { key: "kustomize.toolkit.fluxcd.io/ssa", value: "Ignore" };
const IF_NOT_PRESENT: Mark = Mark { key: "kustomize.toolkit.fluxcd.io/ssa", value: "IfNotPresent" };
const NO_RECONCILE: Mark = Mark { key: "kustomize.toolkit.fluxcd.io/reconcile", value: "disabled" };
const NO_PRUNE: Mark = Mark { key: "kustomize.toolkit.fluxcd.io/prune", value: "disabled" };
const FORCE: Mark = Mark { key: "kustomize.toolkit.fluxcd.io/force", value: "enabled" };

/// The settings that decide which objects a Kustomization has.
const CHOICE_OF_OBJECTS: [&str; 7] =
    ["path", "sourceRef", "components", "targetNamespace", "namePrefix", "nameSuffix", "kubeConfig"];

pub struct KustomizeController;

impl Lifecycle for KustomizeController {
    fn skips(&self, unit: Definition, object: &Node, presence: Presence) -> Option<String> {
        let marks: &[_] = match presence {
            Presence::Absent => &[IGNORE, NO_RECONCILE],
            Presence::Present => &[IGNORE, NO_RECONCILE, IF_NOT_PRESENT],
        };
        suspension(unit).or_else(|| Mark::first_on(object, marks))
    }

    fn keeps(&self, unit: Definition, object: &Node, removal: Removal) -> Option<String> {
        let no_pruning = (unit.switch(&["prune"]) == Some(false)).then(|| "prune: false".into());
        let by_setting = match (removal, unit.setting(&["deletionPolicy"]).map_or("", Node::text)) {
            (Removal::Pruned, _) | (Removal::WithUnit, "" | "MirrorPrune") => no_pruning,
            (Removal::WithUnit, "Delete" | "WaitForTermination") => None,
            (Removal::WithUnit, _) => Some("deletionPolicy: Orphan".into()),
        };
        suspension(unit).or(by_setting).or_else(|| Mark::first_on(object, &[NO_PRUNE, NO_RECONCILE, IGNORE]))
    }

    /// The mark counts on the cluster's version of the object too.
    fn forces(&self, unit: Definition, versions: [&Node; 2]) -> bool {
        unit.switch(&["force"]) == Some(true)
            || versions.iter().any(|object| Mark::first_on(object, &[FORCE]).is_some())
    }

    fn ignore_rules<'a>(&self, unit: Definition<'a>) -> Option<&'a Node> {
        unit.setting(&["ignore"])
    }

    fn reads_same_files(&self, old: Definition, new: Definition) -> bool {
        CHOICE_OF_OBJECTS.iter().all(|key| old.setting(&[key]) == new.setting(&[key]))
    }
}
