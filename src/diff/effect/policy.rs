//! What a unit's settings, and the marks on an object, tell the unit's controller.
//!
//! A setting that stops the controller is returned as it is written, such as `prune: false`.

use crate::render::{Kind, Unit};
use crate::yaml::Node;
use crate::yaml::decode::{Decode, Rules};

/// An annotation or label, and the value that makes it count.
type Mark = (&'static str, &'static str);

const IGNORE: Mark = ("kustomize.toolkit.fluxcd.io/ssa", "Ignore");
const IF_NOT_PRESENT: Mark = ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
const NO_RECONCILE: Mark = ("kustomize.toolkit.fluxcd.io/reconcile", "disabled");
const NO_PRUNE: Mark = ("kustomize.toolkit.fluxcd.io/prune", "disabled");
const FORCE: Mark = ("kustomize.toolkit.fluxcd.io/force", "enabled");
const HELM_KEEP: Mark = ("helm.sh/resource-policy", "keep");
const OPERATOR_NO_RECONCILE: Mark = ("fluxcd.controlplane.io/reconcile", "disabled");
const OPERATOR_NO_PRUNE: Mark = ("fluxcd.controlplane.io/prune", "disabled");
const OPERATOR_FORCE: Mark = ("fluxcd.controlplane.io/force", "enabled");

/// Whether the cluster has the object before the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Present,
}

/// The settings of one version of a unit.
#[derive(Clone, Copy)]
pub struct Policy<'a>(pub &'a Unit);

impl<'a> Policy<'a> {
    pub fn kind(self) -> Kind {
        self.0.key.kind
    }

    pub fn setting(self, keys: &[&str]) -> Option<&'a Node> {
        let spec = self.0.entry().map(|entry| &entry.spec_node).or_else(|| self.0.object.as_ref()?.get("spec"));
        spec?.at(keys)
    }

    pub fn suspension(self) -> Option<String> {
        match self.kind() {
            Kind::ResourceSet => first_mark(self.0.object.as_ref()?, &[OPERATOR_NO_RECONCILE]),
            _ => bool::decode(self.setting(&["suspend"])?, Rules::EXACT).ok()?.then(|| "suspend: true".into()),
        }
    }

    /// Why the unit does not create or update `object`.
    pub fn skips(self, object: &Node, presence: Presence) -> Option<String> {
        let marks: &[_] = match (self.kind(), presence) {
            (Kind::Kustomization, Presence::Absent) => &[IGNORE, NO_RECONCILE],
            (Kind::Kustomization, Presence::Present) => &[IGNORE, NO_RECONCILE, IF_NOT_PRESENT],
            _ => &[],
        };
        self.suspension().or_else(|| first_mark(object, marks))
    }

    /// Why the unit leaves the objects that it no longer produces.
    pub fn keeps_stale_objects(self) -> Option<String> {
        self.suspension().or_else(|| self.no_pruning())
    }

    /// Why the unit leaves its objects when it is deleted itself.
    pub fn orphans_objects(self) -> Option<String> {
        self.suspension().or_else(|| match self.setting(&["deletionPolicy"]).map_or("", Node::text) {
            "" | "MirrorPrune" => self.no_pruning(),
            "Delete" | "WaitForTermination" => None,
            _ => Some("deletionPolicy: Orphan".into()),
        })
    }

    fn no_pruning(self) -> Option<String> {
        (self.0.flux_spec()?.prunes == Some(false)).then(|| "prune: false".into())
    }

    /// Why the unit never deletes `object`.
    pub fn spares(self, object: &Node) -> Option<String> {
        match self.kind() {
            Kind::Kustomization => first_mark(object, &[NO_PRUNE, NO_RECONCILE, IGNORE]),
            Kind::ResourceSet => first_mark(object, &[OPERATOR_NO_PRUNE]),
            // Helm reads no label.
            Kind::HelmRelease => {
                let value = object.text_at(&["metadata", "annotations", HELM_KEEP.0]);
                value.trim().eq_ignore_ascii_case(HELM_KEEP.1).then(|| written(HELM_KEEP))
            }
        }
    }

    /// Whether the unit deletes an object that it cannot update. The mark counts on the cluster's version too.
    pub fn forces(self, versions: [&Node; 2]) -> bool {
        match self.kind() {
            Kind::Kustomization => {
                self.0.flux_spec().is_some_and(|spec| spec.is_forced)
                    || versions.iter().any(|object| first_mark(object, &[FORCE]).is_some())
            }
            Kind::ResourceSet => {
                versions.into_iter().chain(&self.0.object).any(|object| first_mark(object, &[OPERATOR_FORCE]).is_some())
            }
            // `upgrade.force` replaces with a PUT, which the server refuses as well.
            Kind::HelmRelease => false,
        }
    }
}

fn first_mark(object: &Node, marks: &[Mark]) -> Option<String> {
    let has = |(key, value): &Mark| {
        ["annotations", "labels"].iter().any(|map| object.text_at(&["metadata", map, key]).eq_ignore_ascii_case(value))
    };
    marks.iter().copied().find(has).map(written)
}

fn written((key, value): Mark) -> String {
    format!("{key}: {value}")
}
