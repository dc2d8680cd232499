//! What an Application and an ApplicationSet are to the layers above.

use super::set::SetController;
use super::sync::ApplicationController;
use super::{API_GROUP, API_VERSION, PROJECT_KIND, Spec};
use crate::base::diag::Str;
use crate::controllers::{Applier, Description, Links, Material, Naming};

pub const APPLICATION: Description = Description {
    group: API_GROUP,
    kind: "Application",
    applier: Applier::ArgoCd,
    material: Material::Sources,
    naming: Naming::WithKind,
    lifecycle: &ApplicationController,
};

pub const APPLICATION_SET: Description = Description {
    kind: "ApplicationSet",
    material: Material::InlineTemplates,
    lifecycle: &SetController,
    ..APPLICATION
};

/// What the CRDs of Argo CD serve, as a chart sees it.
pub fn own_apis() -> impl Iterator<Item = Str> {
    let kinds =
        [APPLICATION.kind, APPLICATION_SET.kind, PROJECT_KIND].map(|kind| format!("{API_VERSION}/{kind}").into());
    std::iter::once(API_VERSION.into()).chain(kinds)
}

impl Spec {
    /// An Application waits for no other. Waves only order the objects of one sync.
    pub fn links(&self) -> Links<'_> {
        Links { destination: self.destination.other_cluster(), ..Links::default() }
    }
}
