//! One version of a unit, as the questions about effects see it.

use crate::controllers::{Presence, Removal, Syncs};
use crate::data::yaml::Node;
use crate::render::Unit;

/// The settings of one version of a unit. Each method asks the `Lifecycle` of the unit's controller.
#[derive(Clone, Copy)]
pub struct Policy<'a>(pub &'a Unit);

impl<'a> Policy<'a> {
    pub fn skips(self, object: &Node, presence: Presence) -> Option<String> {
        self.0.description().lifecycle.skips(self.0.definition(), object, presence)
    }

    pub fn keeps(self, object: &Node, removal: Removal) -> Option<String> {
        self.0.description().lifecycle.keeps(self.0.definition(), object, removal)
    }

    pub fn forces(self, versions: [&Node; 2]) -> bool {
        self.0.description().lifecycle.forces(self.0.definition(), versions)
    }

    pub fn ignore_rules(self) -> Option<&'a Node> {
        self.0.description().lifecycle.ignore_rules(self.0.definition())
    }

    pub fn syncs(self) -> Option<&'static dyn Syncs> {
        self.0.description().lifecycle.syncs()
    }

    pub fn awaits_person(self) -> Option<String> {
        self.syncs()?.awaits_person(self.0.definition())
    }

    pub fn reads_same_files_as(self, new: &Unit) -> bool {
        self.0.description().lifecycle.reads_same_files(self.0.definition(), new.definition())
    }
}
