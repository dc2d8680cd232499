//! What may be removed.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::object::{JobState, Object, text};
use super::ownership;
use super::task::Task;
use crate::data::kube::Id;
use crate::engines::kustomize::resources::KindOrder;

/// What becomes of an object that its unit no longer wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Remove,
    /// The CronJob stays but starts no more Jobs, for the given reason.
    Suspend(&'static str),
    /// The object stays, for the given reason.
    Keep(&'static str),
}

/// Whether deleting the object would lose contents that cannot be rendered again.
pub fn holds_data(object: &Object) -> bool {
    ["Namespace", "PersistentVolumeClaim", "PersistentVolume"].iter().any(|kind| object.is("", kind))
}

/// The object's fate under `delete`, which also ends a running Job.
pub fn fate_on_request(object: &Object) -> Fate {
    if holds_data(object) {
        Fate::Keep("it holds data")
    } else if object.has_flux_mark("prune", "disabled") || object.has_flux_mark("reconcile", "disabled") {
        Fate::Keep("it is marked not to be pruned")
    } else if ownership::other_manager(object, None).is_some() {
        Fate::Keep("another tool manages it")
    } else {
        Fate::Remove
    }
}

/// The fate of each of `earlier` under `apply`. `jobs` are all Jobs with the unit's labels, whoever made them.
pub fn fates(earlier: &[Object], jobs: &[Object]) -> Vec<Fate> {
    let running: Vec<_> = earlier.iter().chain(jobs).filter(|job| job.job_state() == Some(JobState::Running)).collect();
    let is_active = |object: &Object| {
        let made = |job: &&Object| job.is_owned_by(object);
        object.is_cron_job() && (!object.items("/status/active").is_empty() || running.iter().any(made))
    };
    let mut pods: Vec<_> = running.iter().map(|job| &job.json["spec"]["template"]["spec"]).collect();
    for cron_job in earlier.iter().filter(|object| is_active(object)) {
        pods.push(&cron_job.json["spec"]["jobTemplate"]["spec"]["template"]["spec"]);
    }
    let needs = Needs::of(&pods, earlier);
    let fate = |object: &Object| match fate_on_request(object) {
        Fate::Remove if object.job_state() == Some(JobState::Running) => Fate::Keep("it still runs"),
        Fate::Remove if is_active(object) => Fate::Suspend("its Job still runs"),
        Fate::Remove if needs.include(object) => Fate::Keep("a Job that still runs needs it"),
        fate => fate,
    };
    earlier.iter().map(fate).collect()
}

/// Whether the unit lets its earlier objects be removed.
pub fn prunes(task: &Task) -> bool {
    task.unit.flux_spec().and_then(|spec| spec.prunes) != Some(false)
}

/// What `task` has left behind, in the order of removal.
pub fn with_fates(task: &Task, mut earlier: Vec<Object>, jobs: &[Object]) -> Vec<(Object, Fate)> {
    sort(&mut earlier);
    let fates = if prunes(task) {
        fates(&earlier, jobs)
    } else {
        vec![Fate::Keep("the unit has `prune: false`"); earlier.len()]
    };
    earlier.into_iter().zip(fates).collect()
}

/// Whether `object` is a CronJob that is not suspended and that no other tool manages.
pub fn can_be_suspended(object: &Object) -> bool {
    object.is_cron_job() && object.json["spec"]["suspend"] != true && ownership::other_manager(object, None).is_none()
}

/// Whether `object` is one that `apply` made for a unit, and that the unit may have left behind.
pub fn is_removable(object: &Object) -> bool {
    object.is_applied_by_us() && !object.is_being_deleted() && !(object.is_job() && object.is_controlled())
}

/// What running pods may depend on. Any string in a pod's spec is taken for a name, so no kind of reference is missed.
struct Needs<'a> {
    names: HashSet<&'a str>,
    roles: HashSet<&'a str>,
}

impl<'a> Needs<'a> {
    fn of(pods: &[&'a Json], objects: &'a [Object]) -> Self {
        let mut needs = Self { names: HashSet::default(), roles: HashSet::default() };
        let mut unseen = pods.to_vec();
        while let Some(json) = unseen.pop() {
            needs.names.extend(json.as_str());
            unseen.extend(json.as_array().into_iter().flatten());
            unseen.extend(json.as_object().into_iter().flat_map(|map| map.values()));
        }
        let bindings = objects.iter().filter(|object| needs.is_bound_by(object));
        needs.roles = bindings.map(|binding| binding.text("/roleRef/name")).collect();
        needs
    }

    fn is_bound_by(&self, binding: &Object) -> bool {
        binding.items("/subjects").iter().any(|subject| self.names.contains(text(subject, "/name")))
    }

    fn include(&self, object: &Object) -> bool {
        let name = object.identity.name.as_str();
        match object.identity.kind.as_str() {
            "Job" | "CronJob" => false,
            "Role" | "ClusterRole" => self.roles.contains(name),
            _ => self.names.contains(name) || self.is_bound_by(object),
        }
    }
}

/// The reverse of the order of applying, so that nothing outlives what it needs.
pub fn sort(objects: &mut [Object]) {
    objects.sort_by_cached_key(|object| {
        let identity = &object.identity;
        let id = Id::new(object.text("/apiVersion"), &identity.kind, &identity.name, &identity.namespace);
        std::cmp::Reverse(KindOrder::DEFAULT.key(&id))
    });
}

#[cfg(test)]
mod tests {
    use super::super::object::testing::{COMPLETE, FAILED, applied, labelled};
    use super::*;

    fn pod(stem: &str) -> String {
        format!("{{template: {{spec: {{serviceAccountName: {stem}-sa, volumes: [configMap: {{name: {stem}-cm}}]}}}}}}")
    }

    fn around(stem: &str, job: Object) -> Vec<Object> {
        vec![
            job,
            applied("ConfigMap", &format!("{stem}-cm"), ""),
            applied("ServiceAccount", &format!("{stem}-sa"), ""),
            applied("RoleBinding", stem, &format!("subjects: [name: {stem}-sa], roleRef: {{name: {stem}}}")),
            applied("Role", stem, ""),
        ]
    }

    fn with_job(stem: &str, status: &str) -> Vec<Object> {
        around(stem, applied("Job", stem, &format!("spec: {}, {status}", pod(stem))))
    }

    #[test]
    fn a_running_job_keeps_what_it_needs_and_no_more() {
        let fates = fates(&[with_job("a", ""), with_job("b", COMPLETE), with_job("c", FAILED)].concat(), &[]);
        assert!(fates[..5].iter().all(|fate| matches!(fate, Fate::Keep(_))), "{fates:?}");
        assert_eq!(fates[5..], [Fate::Remove; 10]);
    }

    #[test]
    fn a_cron_job_is_suspended_while_its_job_runs() {
        let earlier = around("a", applied("CronJob", "a", &format!("spec: {{jobTemplate: {{spec: {}}}}}", pod("a"))));
        assert_eq!(fates(&earlier, &[]), [Fate::Remove; 5]);
        let mut job = applied("Job", "a-1", "");
        job.json["metadata"]["ownerReferences"] = serde_json::json!([{"uid": "a"}]);
        let fates = fates(&earlier, &[job]);
        assert!(matches!(fates[0], Fate::Suspend(_)));
        assert!(!fates.contains(&Fate::Remove), "{fates:?}");
    }

    #[test]
    fn data_and_what_is_marked_always_stay() {
        let marked = labelled(applied("Secret", "a", ""), "kustomize.toolkit.fluxcd.io/prune", "disabled");
        let objects = [applied("Namespace", "a", ""), applied("PersistentVolumeClaim", "a", ""), marked];
        let mut all = fates(&objects, &[]).into_iter().chain(objects.iter().map(fate_on_request));
        assert!(all.all(|fate| matches!(fate, Fate::Keep(_))));
    }
}
