//! Which Jobs of a units file the newer side will run.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::pairing::{Object, Pair};
use crate::controllers::units::{Owner, RunPolicy};
use crate::render::{Rendered, Rendering, Role, Unit};

/// Who runs a Job for the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Anyone,
    /// Its work changes and the Job does not, which only a history of runs can tell.
    OnlyApply,
    /// It is a new Job, but `apply` holds that its work is done.
    OnlyKubectlOrFlux,
}

/// The selected units that have such a Job, on a cluster that is as `old` has it.
pub fn find<'a>(old: &Rendering, pairs: &[Pair<'a>]) -> Vec<(&'a Unit, Runner)> {
    let earlier: BTreeMap<&Owner, &Rendered> =
        old.rendered().filter_map(|unit| Some((&unit.unit.entry()?.owner, unit))).collect();
    let is_changed = |pair: &&Pair| !matches!(pair, Pair::Kept(old, new) if old.manifest.text == new.manifest.text);
    let changed: HashSet<_> = pairs.iter().filter(is_changed).map(|pair| &pair.latest().unit().key).collect();
    let mut runs = Vec::new();
    for pair in pairs {
        let [_, Some(job)] = pair.sides() else { continue };
        let Some(entry) = job.unit().entry() else { continue };
        if !job.manifest.id.is("batch", "Job") || job.role != Role::Selected || !changed.contains(&job.unit().key) {
            continue;
        }
        let before = earlier.get(&entry.owner).or_else(|| earlier.get(&entry.renamed_from.as_ref()?.value));
        let fingerprints_before = before.map(|unit| fingerprints_of(unit)).unwrap_or_default();
        let is_due = match entry.run.value {
            RunPolicy::OnChange => !fingerprints_before.contains(&job.rendered.fingerprints().of(job.manifest)),
            RunPolicy::Once => fingerprints_before.is_empty(),
            RunPolicy::Always => true,
            RunPolicy::Manual => false,
        };
        let runner = match (is_due, is_new_job(pair) && entry.run.value != RunPolicy::Manual) {
            (true, true) => Runner::Anyone,
            (true, false) => Runner::OnlyApply,
            (false, true) => Runner::OnlyKubectlOrFlux,
            (false, false) => continue,
        };
        runs.push((job.unit(), runner));
    }
    runs.dedup_by(|one, other| one.0.key == other.0.key && one.1 == other.1);
    runs
}

fn fingerprints_of(unit: &Rendered) -> Vec<String> {
    let jobs = unit.manifests.iter().filter(|manifest| manifest.id.is("batch", "Job"));
    jobs.map(|job| unit.fingerprints().of(job)).collect()
}

/// Whether it has a new name, or a new pod that `force` lets it be made anew for.
fn is_new_job(pair: &Pair) -> bool {
    let pod = |job: &Object| job.manifest.node.at(&["spec", "template"]).cloned();
    match pair {
        Pair::Kept(old, new) => pod(old) != pod(new) && new.unit().flux_spec().is_some_and(|spec| spec.is_forced),
        Pair::Created(_) | Pair::Renamed(..) | Pair::Deleted(_) => true,
    }
}
