//! An object as it is sent to a cluster, or as the cluster has it.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::controllers::units::{Owner, RELEASE_LABEL, UNIT_LABEL};
use crate::data::kube::{Cluster, Identity};

/// The API server records this name with each object that we apply. Labels can be copied to other objects, but this
/// record cannot.
pub const FIELD_MANAGER: &str = "unitize";
/// An annotation on an object whose name holds a secret. It gives the name to show, even when no unit renders the
/// object any more.
pub const SHOWN_AS: &str = "unitize/shown-as";
/// Marks a binding that gives a Job's RBAC rules to a ServiceAccount which the unit does not own.
pub const LENT: &str = "unitize/lent";

/// An object's JSON. `identity` agrees with it.
#[derive(Clone, Debug)]
pub struct Object {
    pub identity: Identity,
    pub json: Json,
}

/// The state of a Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// The Job is running or has yet to start.
    Running,
    Complete,
    Failed,
}

/// The string at a JSON pointer; empty if there is none.
pub fn text<'a>(json: &'a Json, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// The list at a JSON pointer; empty if there is none.
pub fn items<'a>(json: &'a Json, pointer: &str) -> &'a [Json] {
    json.pointer(pointer).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// A name for an object that unitize itself creates. `hint` makes the name readable, and a hash of `key` makes it
/// unique.
pub fn own_name(prefix: &str, hint: &str, key: &str) -> String {
    let hint = hint.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{prefix}-{hint}-{}", &format!("{:x}", Sha256::digest(key))[..10])
}

impl Object {
    pub fn new(json: Json) -> Self {
        let group = text(&json, "/apiVersion").split_once('/').map_or("", |(group, _)| group);
        let [kind, namespace, name] = ["/kind", "/metadata/namespace", "/metadata/name"].map(|at| text(&json, at));
        Self { identity: Identity::new(&Cluster::default(), group, kind, namespace, name), json }
    }

    /// Parses kubectl's output, which is nothing, one object, or a list.
    pub fn all_in(printed: &str) -> serde_json::Result<Vec<Self>> {
        if printed.trim().is_empty() {
            return Ok(Vec::new());
        }
        let mut json: Json = serde_json::from_str(printed)?;
        if json["kind"] != "List" {
            return Ok(vec![Self::new(json)]);
        }
        Ok(json["items"].as_array_mut().map(std::mem::take).unwrap_or_default().into_iter().map(Self::new).collect())
    }

    pub fn text(&self, pointer: &str) -> &str {
        text(&self.json, pointer)
    }

    pub fn items(&self, pointer: &str) -> &[Json] {
        items(&self.json, pointer)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.identity.group == group && self.identity.kind == kind
    }

    pub fn is_job(&self) -> bool {
        self.is("batch", "Job")
    }

    pub fn is_cron_job(&self) -> bool {
        self.is("batch", "CronJob")
    }

    pub fn is_workload(&self) -> bool {
        self.is_job() || self.is_cron_job()
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    pub fn created(&self) -> &str {
        self.text("/metadata/creationTimestamp")
    }

    /// When a Job ended.
    pub fn ended(&self) -> Option<String> {
        let failed = self.condition("Failed").map(|condition| text(condition, "/lastTransitionTime"));
        Some(failed.unwrap_or(self.text("/status/completionTime")).to_owned()).filter(|time| !time.is_empty())
    }

    /// The reference to the object that made this one.
    pub fn controller(&self) -> Option<&Json> {
        self.items("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
    }

    pub fn is_controlled(&self) -> bool {
        self.controller().is_some()
    }

    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.items("/metadata/ownerReferences").iter().any(|reference| reference["uid"] == owner.uid())
    }

    pub fn is_lent(&self) -> bool {
        self.metadata("annotations", LENT).is_some()
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether this is the CRD of `other`.
    pub fn defines(&self, other: &Self) -> bool {
        self.is_crd() && other.is(self.text("/spec/group"), self.text("/spec/names/kind"))
    }

    /// `KIND/NAMESPACE/NAME`, with no secret in it.
    pub fn shown(&self) -> String {
        self.metadata("annotations", SHOWN_AS).map_or_else(|| self.identity.to_string(), String::from)
    }

    pub fn metadata(&self, field: &str, key: &str) -> Option<&str> {
        self.json["metadata"][field][key].as_str()
    }

    /// Sets a label or an annotation.
    pub fn set_metadata(&mut self, field: &str, key: &str, value: &str) {
        let Some(metadata) = self.json.get_mut("metadata").and_then(Json::as_object_mut) else { return };
        let map = metadata.entry(field).or_insert(Json::Null);
        if map.is_null() || map.is_object() {
            map[key] = value.into();
        }
    }

    /// Flux's switches, such as `prune: disabled`, may be labels or annotations.
    pub fn has_flux_mark(&self, switch: &str, value: &str) -> bool {
        let key = format!("{}/{switch}", crate::engines::flux::API_GROUP);
        let mut found = ["labels", "annotations"].into_iter().filter_map(|field| self.metadata(field, &key));
        found.any(|found| found.eq_ignore_ascii_case(value))
    }

    /// The unit and release that the object's labels name.
    pub fn owner(&self) -> Option<Owner> {
        let label = |key| self.metadata("labels", key).map(String::from);
        Some(Owner { unit: label(UNIT_LABEL)?, release: label(RELEASE_LABEL)? })
    }

    pub fn managers(&self) -> impl Iterator<Item = &str> {
        self.items("/metadata/managedFields").iter().map(|entry| text(entry, "/manager"))
    }

    pub fn is_applied_by_us(&self) -> bool {
        self.managers().any(|manager| manager == FIELD_MANAGER)
    }

    pub fn is_being_deleted(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// The condition of this type, if it holds.
    pub fn condition(&self, name: &str) -> Option<&Json> {
        self.items("/status/conditions").iter().find(|found| found["type"] == name && found["status"] == "True")
    }

    /// The state of a Job, or `None` for an object of any other kind.
    pub fn job_state(&self) -> Option<JobState> {
        match (self.is_job(), self.condition("Complete"), self.condition("Failed")) {
            (false, ..) => None,
            (_, Some(_), _) => Some(JobState::Complete),
            (_, _, Some(_)) => Some(JobState::Failed),
            _ => Some(JobState::Running),
        }
    }

    /// For a plan: makes this Job, or the CronJob that lists it, look as it will once the Job with `uid` has ended.
    pub fn take_as_ended(&mut self, uid: &str) {
        if self.uid() == uid {
            self.json["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
        } else if let Some(active) = self.json.pointer_mut("/status/active").and_then(Json::as_array_mut) {
            active.retain(|reference| reference["uid"] != uid);
        }
    }

    /// Whether the two differ only in `metadata` and `status`.
    pub fn has_same_body(&self, other: &Self) -> bool {
        let body = |object: &Self| {
            let mut json = object.json.clone();
            (json["metadata"], json["status"]) = (Json::Null, Json::Null);
            json
        };
        body(self) == body(other)
    }

    pub fn has_same_labels_and_annotations(&self, other: &Self) -> bool {
        ["labels", "annotations"].iter().all(|field| self.json["metadata"][field] == other.json["metadata"][field])
    }
}

#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::data::yaml::json::to_json;
    use crate::data::yaml::testing::node;

    pub const COMPLETE: &str = "status: {conditions: [{type: Complete, status: 'True'}]}";
    pub const FAILED: &str = "status: {conditions: [{type: Failed, status: 'True'}]}";

    pub fn owner() -> Owner {
        Owner::new("migrate", "shop", "unitize")
    }

    /// An object as `apply` leaves it for [`owner`]. `rest` holds further fields in flow style.
    pub fn applied(kind: &str, name: &str, rest: &str) -> Object {
        let api_version = if kind.ends_with("Job") { "batch/v1" } else { "v1" };
        let metadata = format!("{{name: {name}, uid: {name}, managedFields: [{{manager: {FIELD_MANAGER}}}]}}");
        let text = format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {metadata}, {rest}}}");
        let mut object = Object::new(to_json(&node(&text)));
        owner().labels().into_iter().for_each(|(key, value)| object.set_metadata("labels", key, value));
        object
    }

    pub fn labelled(mut object: Object, key: &str, value: &str) -> Object {
        object.set_metadata("labels", key, value);
        object
    }
}
