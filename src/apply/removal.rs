//! What may be removed.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::object::{JobState, Object, text};
use crate::kube::{Id, KindOrder};

/// What becomes of an object that its unit no longer wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Remove,
    /// A CronJob whose Job still runs. Deleting it would end that, and leaving it would start more.
    Suspend,
    /// With the reason.
    Keep(&'static str),
}

/// What was in it cannot be rendered again.
pub fn holds_data(object: &Object) -> bool {
    ["Namespace", "PersistentVolumeClaim", "PersistentVolume"].iter().any(|kind| object.is("", kind))
}

/// Under `delete`, which also ends a Job that runs.
pub fn fate_on_request(object: &Object) -> Fate {
    if holds_data(object) {
        Fate::Keep("it holds data")
    } else if object.has_flux_mark("prune", "disabled") || object.has_flux_mark("reconcile", "disabled") {
        Fate::Keep("it is marked not to be pruned")
    } else {
        Fate::Remove
    }
}

/// Under `apply`, one for each of `earlier`. `jobs` are all that have the unit's labels, whoever made them.
pub fn fates(earlier: &[Object], jobs: &[Object]) -> Vec<Fate> {
    let running: Vec<_> = earlier.iter().chain(jobs).filter(|job| job.job_state() == Some(JobState::Running)).collect();
    let is_active = |object: &Object| {
        let made = |job: &&Object| {
            job.items("/metadata/ownerReferences").iter().any(|owner| owner["uid"] == object.text("/metadata/uid"))
        };
        object.is("batch", "CronJob") && (!object.items("/status/active").is_empty() || running.iter().any(made))
    };
    let mut pods: Vec<_> = running.iter().map(|job| &job.json["spec"]["template"]["spec"]).collect();
    for cron_job in earlier.iter().filter(|object| is_active(object)) {
        pods.push(&cron_job.json["spec"]["jobTemplate"]["spec"]["template"]["spec"]);
    }
    let needs = Needs::of(&pods, earlier);
    let fate = |object: &Object| match fate_on_request(object) {
        Fate::Remove if object.job_state() == Some(JobState::Running) => Fate::Keep("it still runs"),
        Fate::Remove if is_active(object) => Fate::Suspend,
        Fate::Remove if needs.include(object) => Fate::Keep("a Job that still runs needs it"),
        fate => fate,
    };
    earlier.iter().map(fate).collect()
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
        assert_eq!(fates[0], Fate::Suspend);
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
