//! Tells a catalogue of apps from a set of clusters that have no bootstrap. Both have units that no other unit
//! produces.

use std::path::PathBuf;

use foldhash::HashSet;

use super::Start;
use super::layout::Layout;
use super::reach::Reach;
use super::scan::{RawUnit, Scan};
use crate::base::diag::{Code, Diagnostic, Files, counted};

/// From this number on, self-contained folders are more likely to be apps than clusters.
const FEWEST_APPS: usize = 5;

/// If most of `starts` are apps and not clusters, removes the apps and returns their folders.
pub fn take_apps(starts: &mut Vec<Start>, scan: &Scan, reach: &Reach) -> Vec<PathBuf> {
    let layout = Layout::new(scan, &[]);
    let (mut templates, mut self_contained) = (HashSet::default(), Vec::new());
    for Start { folder, .. } in starts.iter() {
        let units = reach.units.among(&reach.of(folder));
        let stays_inside = |unit: &&RawUnit| unit.place.as_ref().is_some_and(|place| place.folder.starts_with(folder));
        if units.iter().copied().any(is_template) {
            templates.insert(folder.clone());
        } else if !layout.is_in_clusters(folder) && units.iter().all(stays_inside) {
            self_contained.push(folder.clone());
        }
    }
    let count = templates.len() + self_contained.len();
    if 2 * count <= starts.len() || templates.is_empty() && count < FEWEST_APPS {
        return Vec::new();
    }
    let is_app = |start: &mut Start| templates.contains(&start.folder) || !layout.is_in_clusters(&start.folder);
    starts.extract_if(.., is_app).map(|start| start.folder).collect()
}

/// Whether the unit's name or namespace has a variable. Nothing substitutes variables in the root units of a cluster,
/// so such a unit is a template for another tool to fill in.
fn is_template(unit: &RawUnit) -> bool {
    ["name", "namespace"].iter().any(|key| unit.node.text_at(&["metadata", key]).contains("${"))
}

pub fn has_no_cluster(apps: &[PathBuf], files: &Files) -> Diagnostic {
    let (count, first) = (counted(apps.len(), "folder"), files.display(&apps[0]));
    Diagnostic::general(format!("there is no cluster here: the repository looks like a catalogue of apps, in {count}"))
        .with_code(Code::NothingToRender)
        .with_help(format!("name one, as with `-f {first} -r`, or give each cluster a `path` in .unitize.yaml"))
}
