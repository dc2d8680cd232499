//! What a unit's settings, and the marks on an object, tell the unit's controller.

use crate::data::kube::Id;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Rules};
use crate::engines::helm::Role;

/// One version of a unit, as it is written.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    /// `None` for an entry of a units file.
    pub object: Option<&'a Node>,
    pub spec: Option<&'a Node>,
}

impl<'a> Definition<'a> {
    /// A field of the spec.
    pub fn setting(self, keys: &[&str]) -> Option<&'a Node> {
        self.spec?.at(keys)
    }

    /// A field of the spec that is true or false.
    pub fn switch(self, keys: &[&str]) -> Option<bool> {
        bool::decode(self.setting(keys).filter(|node| !node.is_null())?, Rules::EXACT).ok()
    }
}

/// Whether the cluster has the object before the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Present,
}

/// Why an object would be deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// Its unit no longer produces it.
    Pruned,
    /// Its unit is deleted.
    WithUnit,
}

/// When a controller applies, keeps and deletes objects. Where a setting stops the controller, the answer is that
/// setting as it is written, such as `prune: false`.
pub trait Lifecycle: Sync {
    /// Why the unit does not create or update `object`.
    fn skips(&self, unit: Definition, object: &Node, presence: Presence) -> Option<String>;

    /// Why the unit does not delete `object`.
    fn keeps(&self, unit: Definition, object: &Node, removal: Removal) -> Option<String>;

    /// Whether the unit deletes an object that it cannot update. `versions` are the old and the new object.
    fn forces(&self, unit: Definition, versions: [&Node; 2]) -> bool;

    /// The rules for fields that the unit leaves as the cluster has them, each with `paths` and perhaps a `target`.
    fn ignore_rules<'a>(&self, unit: Definition<'a>) -> Option<&'a Node>;

    /// Whether a unit that keeps its `old` definition still applies the objects that the `new` one gives.
    fn reads_same_files(&self, old: Definition, new: Definition) -> bool;

    /// What one of the unit's finished objects is to the controller. Most controllers know only plain resources.
    fn role_of(&self, _object: &Node) -> Role {
        Role::Resource
    }

    /// The namespace that the controller creates for the unit's objects, although none of them is that Namespace.
    fn created_namespace<'a>(&self, _unit: Definition<'a>) -> Option<&'a str> {
        None
    }

    /// Whether the controller applies `object` client-side, which keeps a copy of it in an annotation.
    fn applies_client_side(&self, _unit: Definition, _object: &Node) -> bool {
        false
    }

    /// `None` unless the controller works in syncs.
    fn syncs(&self) -> Option<&dyn Syncs> {
        None
    }
}

/// When hooks run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Sync,
    /// Their unit is deleted.
    Deletion,
}

/// A controller that compares first. It applies a unit, all of it and with its hooks, only when some object differs.
pub trait Syncs {
    /// Why the unit is not synced until a person asks for that.
    fn awaits_person(&self, unit: Definition) -> Option<String>;

    /// The phases in which `object` runs as a hook.
    fn hook_phases(&self, object: &Node, occasion: Occasion) -> Vec<String>;

    /// Why every sync deletes `object` and creates it again.
    fn recreates(&self, unit: Definition, object: &Node) -> Option<String>;

    /// Why the unit does not prune when that would leave it with no object.
    fn keeps_last_objects(&self, unit: Definition) -> Option<String>;

    /// The fields of an object whose differences start no sync, as JSON pointers in which `*` is any item of a list.
    /// `shared_rules` are those of the controller's own settings.
    fn ignored_paths(&self, unit: Definition, shared_rules: &[Node], id: &Id) -> Vec<String>;

    /// Whether a sync leaves those fields as the cluster has them.
    fn leaves_ignored_paths(&self, unit: Definition) -> bool;
}

/// An annotation or label, and the value that makes it count.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub key: &'static str,
    pub value: &'static str,
}

impl Mark {
    /// The first of `marks` that `object` has as an annotation or a label. Flux ignores the case of the value.
    pub fn first_on(object: &Node, marks: &[Self]) -> Option<String> {
        let has = |mark: &&Self| {
            let is_in = |map: &&str| object.text_at(&["metadata", map, mark.key]).eq_ignore_ascii_case(mark.value);
            ["annotations", "labels"].iter().any(is_in)
        };
        marks.iter().find(has).map(ToString::to_string)
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.key, self.value)
    }
}

/// Most of Flux's controllers do nothing for a unit with `suspend: true`.
pub(super) fn suspension(unit: Definition) -> Option<String> {
    unit.switch(&["suspend"])?.then(|| "suspend: true".into())
}
