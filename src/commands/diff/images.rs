//! `diff --images`

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Sides;
use crate::data::kube::images;

/// The images of the selected units that their cluster does not have in the base. Secret parts are masked.
pub fn new_images(Sides { old, new, .. }: &Sides) -> BTreeSet<String> {
    let (mut known, mut found) = (HashSet::default(), BTreeSet::new());
    for unit in old.rendering.rendered() {
        known.extend(unit.manifests.iter().flat_map(images::of).map(|image| (&unit.unit.target, image.text())));
    }
    for unit in new.rendering.selected() {
        for manifest in &unit.manifests {
            let fresh =
                images::of(manifest).into_iter().filter(|image| !known.contains(&(&unit.unit.target, image.text())));
            found.extend(fresh.map(|image| unit.view(manifest).show(image).to_string()));
        }
    }
    found
}
