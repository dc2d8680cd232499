//! An object as it is sent to a cluster, or as the cluster has it.

use serde_json::{Value as Json, json};

use crate::kube::{Cluster, Identity};
use crate::units::{Owner, RELEASE_LABEL, UNIT_LABEL};

/// The API server records this name with each object that we apply. Labels can be copied; this cannot.
pub const FIELD_MANAGER: &str = "unitize";
/// On an object with a secret in its name: what to call it, even when no unit renders it any more.
pub const SHOWN_AS: &str = "unitize/shown-as";

/// An object's JSON. `identity` agrees with it.
#[derive(Clone, Debug)]
pub struct Object {
    pub identity: Identity,
    pub json: Json,
}

/// How far a Job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// Or yet to start.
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

impl Object {
    pub fn new(json: Json) -> Self {
        let group = text(&json, "/apiVersion").split_once('/').map_or("", |(group, _)| group);
        let [kind, namespace, name] = ["/kind", "/metadata/namespace", "/metadata/name"].map(|at| text(&json, at));
        Self { identity: Identity::new(&Cluster::default(), group, kind, namespace, name), json }
    }

    /// kubectl prints nothing, one object, or a list.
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

    fn metadata(&self, field: &str, key: &str) -> Option<&str> {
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
        let key = format!("{}/{switch}", crate::flux::API_GROUP);
        let mut found = ["labels", "annotations"].into_iter().filter_map(|field| self.metadata(field, &key));
        found.any(|found| found.eq_ignore_ascii_case(value))
    }

    /// By its labels.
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

    /// `None` for any other kind.
    pub fn job_state(&self) -> Option<JobState> {
        match (self.is_job(), self.condition("Complete"), self.condition("Failed")) {
            (false, ..) => None,
            (_, Some(_), _) => Some(JobState::Complete),
            (_, _, Some(_)) => Some(JobState::Failed),
            _ => Some(JobState::Running),
        }
    }

    /// Whether the two differ only in what the server keeps for itself.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let content = |object: &Self| {
            let mut json = object.json.clone();
            json["status"] = Json::Null;
            json["metadata"] = json!([json["metadata"]["labels"], json["metadata"]["annotations"]]);
            json
        };
        content(self) == content(other)
    }
}

#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::yaml::json::to_json;
    use crate::yaml::testing::node;

    pub const COMPLETE: &str = "status: {conditions: [{type: Complete, status: 'True'}]}";
    pub const FAILED: &str = "status: {conditions: [{type: Failed, status: 'True'}]}";

    pub fn owner() -> Owner {
        Owner::new("migrate", "shop", "unitize")
    }

    /// As `apply` leaves it for [`owner`]. `rest` is further fields in flow style.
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
