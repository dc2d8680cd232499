//! What the units of a run consulted, besides the files that the file system saw them read.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use super::plan::Plan;
use super::sources::SOURCE_GROUP;
use super::walk::Attempts;
use super::{Charts, Depth, Kind, Rendered, Rendering, Request, UnitKey};
use crate::base::diag::Str;
use crate::data::kube::{Identity, Manifest};
use crate::data::yaml::Node;
use crate::engines::flux::SourceRef;

/// What a diff needs to tell which changes it has examined.
#[derive(Default)]
pub struct Reads {
    /// The objects of the inputs that some unit read.
    pub given_objects: Vec<Node>,
    /// The folder that each unit is built from, if the run got far enough to know it.
    pub folders: HashMap<UnitKey, PathBuf>,
    /// For each unit without output, the objects that it read before it stopped.
    pub before_stopping: HashMap<UnitKey, Vec<Node>>,
    pub own_sources: Vec<OwnSource>,
    /// The suspended Flux sources that each unit read.
    pub suspended_sources: HashMap<UnitKey, Vec<Identity>>,
}

/// The source through which a cluster gets the repository at hand.
pub struct OwnSource {
    pub cluster: Str,
    pub source: SourceRef,
    /// The source's `spec.ref`.
    pub reference: Option<Node>,
}

impl Reads {
    pub(super) fn of(plan: &Plan, attempts: &Attempts) -> Self {
        let (mut reads, mut seen_objects, mut seen_sources) = (Self::default(), HashSet::default(), HashSet::default());
        for unit in &plan.units {
            let Some(attempt) = attempts.get(&unit.key) else { continue };
            reads.folders.extend(attempt.folder.clone().map(|folder| (unit.key.clone(), folder)));
            let own = unit.ancestry.repository.as_ref().map(|repository| &repository.source);
            for stored in attempt.reads.iter().flat_map(|read| &read.answer) {
                if stored.is_given && attempt.has_output && seen_objects.insert(&stored.identity) {
                    reads.given_objects.push(stored.node.clone());
                }
                if !attempt.has_output {
                    reads.before_stopping.entry(unit.key.clone()).or_default().push(stored.node.clone());
                }
                let (identity, cluster) = (&stored.identity, &unit.key.cluster.name);
                if identity.group == SOURCE_GROUP && stored.node.text_at(&["spec", "suspend"]) == "true" {
                    reads.suspended_sources.entry(unit.key.clone()).or_default().push(identity.clone());
                }
                let is_this = |own: &&SourceRef| {
                    (&own.kind, &own.namespace, &own.name) == (&identity.kind, &identity.namespace, &identity.name)
                };
                if let Some(source) = own.filter(is_this)
                    && seen_sources.insert((cluster, source))
                {
                    let reference = stored.node.at(&["spec", "ref"]).cloned();
                    reads.own_sources.push(OwnSource { cluster: cluster.clone(), source: source.clone(), reference });
                }
            }
        }
        reads
    }
}

/// An object in the output of a selected unit that defines a unit, of a kind that the run does not follow.
pub struct Unfollowed<'a> {
    pub key: UnitKey,
    pub parent: &'a Rendered,
    pub manifest: &'a Manifest,
}

impl Rendering {
    pub fn unfollowed_definitions(&self, request: &Request) -> Vec<Unfollowed<'_>> {
        let is_followed =
            |kind: Kind| request.depth == Depth::Recursive && (!kind.is_chart() || request.charts == Charts::Rendered);
        let known: HashSet<_> = self.units.iter().map(|outcome| &outcome.unit.key).collect();
        let mut found = Vec::new();
        for parent in self.selected() {
            for manifest in &parent.manifests {
                let Some(kind) = Kind::of(&manifest.node).filter(|kind| !is_followed(*kind)) else { continue };
                let (namespace, name) = (manifest.id.effective_namespace().into(), manifest.id.name.clone());
                let key = UnitKey { cluster: parent.unit.target.clone(), kind, namespace, name };
                if !known.contains(&key) {
                    found.push(Unfollowed { key, parent, manifest });
                }
            }
        }
        found
    }
}
