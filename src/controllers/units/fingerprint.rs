//! A hash of what a Job does, by which a run history tells whether that work has been done.
//!
//! It covers the script, files, image, command, environment, mounts and namespace. It leaves out the unit's name, how
//! the Job is run, and secret values. Clusters store these hashes, so a change to them runs every user's Jobs again.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::UnitEntry;
use super::kube_job::{CHECKSUM_ANNOTATION, DISCRIMINATOR, JOB_CHECKSUM, JOB_NAME};
use super::pipe_order::WAIT_CONTAINER;
use crate::base::subst;
use crate::data::kube::{Manifest, pods};
use crate::data::yaml::Node;
use crate::data::yaml::json::to_json;
use crate::engines::flux::{Secrecy, Substituted};
use crate::engines::secrecy::{Secrets, View};

const LENGTH: usize = 32;
const CONTAINER_FIELDS: [&str; 5] = ["image", "command", "args", "workingDir", "envFrom"];
/// The API server fills these fields in, or they only limit a volume.
const IGNORED_FIELDS: [&str; 5] = ["apiVersion", "defaultMode", "divisor", "sizeLimit", "medium"];

/// Makes the fingerprints of one rendered unit.
pub struct Fingerprints<'a> {
    /// `None` for a Flux Kustomization. Flux runs a Job again for a new name or pod, and not for a new ConfigMap.
    pub entry: Option<&'a UnitEntry>,
    pub manifests: &'a [Manifest],
    pub substituted: &'a Substituted,
    pub secrets: &'a Secrets,
}

/// What replaces each reference to another object in the description of a pod's work.
#[derive(Default)]
struct Referents {
    /// The content of the unit's own ConfigMaps, by name.
    config_maps: BTreeMap<String, Json>,
    /// A stable replacement for each name that would change with the unit's name or with a secret value.
    names: BTreeMap<String, String>,
}

impl Fingerprints<'_> {
    /// `workload` is a Job or CronJob of the unit.
    pub fn of(&self, workload: &Manifest) -> String {
        let mut referents = Referents::default();
        for manifest in self.manifests.iter().filter(|manifest| manifest.id.namespace == workload.id.namespace) {
            let shown_name = self.view(manifest).id().name.to_string();
            if manifest.id.is("", "ConfigMap") && self.entry.is_some() {
                referents.config_maps.insert(shown_name, content_of(&self.masked(manifest)));
            } else if manifest.id.is_secret() || manifest.id.is("", "PersistentVolumeClaim") {
                referents.names.insert(shown_name, self.lasting_name(manifest));
            }
        }
        let job = self.masked(workload);
        let description = json!({
            "namespace": job["metadata"]["namespace"],
            "name": self.lasting_name(workload),
            "triggers": self.triggers(&job, &job),
            "work": describe(&job, &referents),
        });
        // A base may pass the checksum and the suffix to its container. Both change with how the Job is run, so they
        // are removed.
        let mut text = description.to_string();
        for hash in self.derived_checksum().into_iter().chain(self.suffix()) {
            text = text.replace(hash, "");
        }
        format!("{:x}", Sha256::digest(text))[..LENGTH].to_owned()
    }

    /// Whether `live`, a Job in a cluster that carries no fingerprint, does the work of `wanted`. Each comes with the
    /// objects of its unit. Secret values are compared too, so no hash of this may be stored.
    pub fn do_same_work(&self, wanted: (&Json, &[&Json]), live: (&Json, &[&Json])) -> bool {
        let checksum = |job: &Json| pod_template(job)["metadata"]["annotations"][CHECKSUM_ANNOTATION].clone();
        // An equal checksum and name prove the same work, even if a webhook has changed the pod.
        if self.derived_checksum().is_some_and(|derived| checksum(live.0) == derived)
            && name_of(live.0) == name_of(wanted.0)
        {
            return true;
        }
        let work = |(job, objects): (&Json, &[&Json])| {
            let mut referents = Referents::default();
            for object in
                objects.iter().filter(|object| object["metadata"]["namespace"] == job["metadata"]["namespace"])
            {
                if object["kind"] == "ConfigMap" && self.entry.is_some() {
                    referents.config_maps.insert(name_of(object).to_owned(), content_of(object));
                } else if let Some(ending) = name_of(object).strip_prefix(name_of(job)) {
                    referents.names.insert(name_of(object).to_owned(), ending.to_owned());
                }
            }
            (job["metadata"]["namespace"].clone(), self.triggers(wanted.0, job), describe(job, &referents))
        };
        work(wanted) == work(live)
    }

    /// Whether the two names differ in nothing but what `hash_suffix` added.
    pub fn differ_only_in_suffix(&self, wanted: &str, live: &str) -> bool {
        match self.suffix().and_then(|suffix| wanted.rsplit_once(suffix)) {
            Some((start, end)) => live.len() == wanted.len() && live.starts_with(start) && live.ends_with(end),
            None => wanted == live,
        }
    }

    fn view<'v>(&'v self, manifest: &'v Manifest) -> View<'v> {
        View::new(self.secrets, self.substituted, manifest)
    }

    fn masked(&self, manifest: &Manifest) -> Json {
        let view = self.view(manifest);
        let mut json = to_json(&view.masked(&manifest.node));
        self.restore_scripts(&view, &manifest.node, &mut json);
        json
    }

    /// A view masks a whole script if that writes a Secret's manifest, and then no edit of the script would count. So
    /// such a text counts as it is written, with the values of its variables that are no secrets.
    fn restore_scripts(&self, view: &View, node: &Node, masked: &mut Json) {
        if node.as_str().is_some() && view.is_in_secret_field(node) {
            let written = view.change_of(node).map_or(node.text(), |change| change.written.as_str());
            let read = self.substituted.read_by(written).into_iter().filter_map(|(_, variable)| variable);
            let plain = read.filter(|variable| variable.setting.secrecy == Secrecy::Plain);
            let values: Vec<_> = plain.map(|variable| variable.value.as_str()).collect();

            *masked = json!([self.secrets.screen(written).as_str(), values]);
        }
        for (item, masked) in node.items().iter().zip(masked.as_array_mut().into_iter().flatten()) {
            self.restore_scripts(view, item, masked);
        }
        for entry in node.entries() {
            if let Some(masked) = masked.get_mut(entry.key.as_str()) {
                self.restore_scripts(view, &entry.value, masked);
            }
        }
    }

    fn suffix(&self) -> Option<&str> {
        UnitEntry::hash_in_names(&self.substituted.variables)
    }

    fn derived_checksum(&self) -> Option<&str> {
        UnitEntry::derived_checksum(&self.substituted.variables)
    }

    /// The name without the unit's name, hashes and secrets. The rest is part of the fingerprint, since users change
    /// `DISCRIMINATOR` or a version in a name in order to run a Job again.
    fn lasting_name(&self, manifest: &Manifest) -> String {
        let variables = &self.substituted.variables;
        let look_up = |name: &str| {
            let variable = variables.get(name)?;
            let value = variable.value.as_str();
            Some(match name {
                _ if variable.setting.secrecy != Secrecy::Plain => "",
                JOB_NAME if self.entry.is_some() => "",
                DISCRIMINATOR => self.suffix().and_then(|suffix| value.strip_suffix(suffix)).unwrap_or(value),
                _ => value,
            })
        };
        let written = manifest.written_id().name;
        let mut name = match subst::expand(&written, self.substituted.syntax, &look_up) {
            Ok(expansion) => expansion.text.to_string(),
            Err(_) => written.to_string(),
        };
        // A generator ends the name in a hash of the Secret's values.
        if manifest.is_hashed {
            name.truncate(name.rfind('-').unwrap_or(name.len()));
        }
        name
    }

    /// The annotations of `job`'s pod whose purpose is to make the Job run again. `wanted` decides which annotations
    /// those are.
    fn triggers(&self, wanted: &Json, job: &Json) -> BTreeMap<String, Json> {
        let own_checksum = self.substituted.variables.value(JOB_CHECKSUM).filter(|_| self.derived_checksum().is_none());
        let annotations = |job: &Json| pod_template(job)["metadata"]["annotations"].clone();
        let (of_wanted, of_job) = (annotations(wanted), annotations(job));
        let mut triggers = BTreeMap::new();
        for (key, value) in of_wanted.as_object().into_iter().flatten() {
            let has_own_checksum = own_checksum.is_some_and(|checksum| key == CHECKSUM_ANNOTATION || value == checksum);
            if self.entry.is_none() || has_own_checksum {
                triggers.insert(key.clone(), of_job[key].clone());
            }
        }
        triggers
    }
}

/// Whether `manifest` is of a kind that has a fingerprint.
pub fn is_workload(manifest: &Manifest) -> bool {
    manifest.id.group() == "batch" && pods::template(manifest).is_some()
}

fn name_of(object: &Json) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn job_spec(workload: &Json) -> &Json {
    workload.pointer("/spec/jobTemplate/spec").unwrap_or(&workload["spec"])
}

fn pod_template(workload: &Json) -> &Json {
    &job_spec(workload)["template"]
}

fn content_of(config_map: &Json) -> Json {
    let entries = ["data", "binaryData"].into_iter().filter_map(|field| config_map[field].as_object()).flatten();
    Json::Object(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Describes a Job's work. The result is the same for a Job as it is written and as an API server has stored it.
fn describe(workload: &Json, referents: &Referents) -> Json {
    let pod = &pod_template(workload)["spec"];
    let containers = items(&pod["initContainers"]).iter().chain(items(&pod["containers"]));
    let containers: Vec<_> = containers
        .filter(|container| container["name"] != WAIT_CONTAINER)
        .map(|container| referents.resolve(&describe_container(container, pod)))
        .collect();
    json!({"containers": containers, "completions": job_spec(workload)["completions"].as_u64().unwrap_or(1)})
}

fn describe_container(container: &Json, pod: &Json) -> Json {
    let mut description = json!({});
    for field in CONTAINER_FIELDS {
        description[field] = container[field].clone();
    }
    let mut env = items(&container["env"]).to_vec();
    env.sort_by_key(|variable| variable["name"].to_string());
    description["env"] = env.into();

    let mut mounts = Vec::new();
    for mount in items(&container["volumeMounts"]) {
        let volume = items(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
        let mut source = volume.and_then(Json::as_object).cloned().unwrap_or_default();
        source.remove("name");
        mounts.push(json!({"path": mount["mountPath"], "subPath": mount["subPath"], "source": source}));
    }
    mounts.sort_by_key(|mount| mount["path"].to_string());
    description["mounts"] = mounts.into();
    description
}

impl Referents {
    /// A copy in which references to the unit's objects are replaced, and ignored or empty fields are left out.
    fn resolve(&self, json: &Json) -> Json {
        match json {
            Json::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Json::Object(fields) => {
                let mut resolved = serde_json::Map::new();
                for (key, value) in fields.iter().filter(|(key, _)| !IGNORED_FIELDS.contains(&key.as_str())) {
                    let mut value = self.resolve(value);
                    self.replace_name(key, &mut value);
                    if !says_nothing(&value) {
                        resolved.insert(key.clone(), value);
                    }
                }
                resolved.into()
            }
            scalar => scalar.clone(),
        }
    }

    /// `reference` is the value of `field`.
    fn replace_name(&self, field: &str, reference: &mut Json) {
        let name_fields: &[&str] = match field {
            "configMap" | "configMapRef" | "configMapKeyRef" => {
                if let Some(content) = reference["name"].as_str().and_then(|name| self.config_maps.get(name)) {
                    reference["name"] = reference["key"].as_str().map_or(content, |key| &content[key]).clone();
                }
                return;
            }
            "secret" | "secretRef" | "secretKeyRef" => &["name", "secretName"],
            "persistentVolumeClaim" => &["claimName"],
            _ => return,
        };
        for name_field in name_fields {
            if let Some(name) = reference[name_field].as_str().and_then(|name| self.names.get(name)) {
                reference[name_field] = name.as_str().into();
            }
        }
    }
}

/// Whether the value is empty or false. The API server leaves such values out.
fn says_nothing(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        Json::Bool(true) | Json::Number(_) => false,
    }
}
