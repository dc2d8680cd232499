//! From what a tool gives to the objects that the Application controller wants in the cluster.

use foldhash::HashMap;

use super::Settings;
use super::settings::Tracking;
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Str, bail};
use crate::data::kube::{Id, Manifest, Step};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Entry, Node};
use crate::engines::flux::unknown;
use crate::engines::kustomize::resources::{Object, string_field};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
const LONGEST_LABEL: usize = 63;

/// The objects of a stream of YAML documents, with each List flattened.
pub fn objects_in(text: &str, start: Span) -> Result<Vec<Node>> {
    let mut objects = Vec::new();
    for document in yaml::parse_all(text, start)? {
        add_object(document, &mut objects)?;
    }
    Ok(objects)
}

/// Kubernetes' `Unstructured` takes any object with a list under `items` for a List, whatever its kind.
pub(super) fn add_object(document: Node, objects: &mut Vec<Node>) -> Result<()> {
    if document.as_map().is_none() {
        return Err(document.expected("a Kubernetes object"));
    }
    if document.text_at(&["kind"]).is_empty() {
        bail!(document.span, "the object has no `kind`");
    }
    match document.get("items") {
        Some(items) if items.as_list().is_some() => objects.extend_from_slice(items.items()),
        Some(items) if items.is_null() && document.get("spec").is_none() && document.get("status").is_none() => {}
        _ => objects.push(document),
    }
    Ok(())
}

/// What the controller does to the objects of one Application, as in `NormalizeTargetObjects`.
pub struct Finishing<'a> {
    /// The name that the objects are tracked by. `None` if somebody applies them by hand.
    pub instance: Option<Text>,
    /// The destination's.
    pub namespace: &'a Text,
    /// The address of the destination, where it is known.
    pub server: &'a str,
    pub settings: &'a Settings,
    pub is_cluster_scoped: &'a dyn Fn(&Id) -> bool,
    pub account: &'a Account,
}

impl Finishing<'_> {
    /// `findings` gets a warning for each object that Argo CD drops.
    pub fn run(&self, objects: Vec<Object>, findings: &mut Vec<Diagnostic>) -> Result<Vec<Manifest>> {
        let mut manifests: Vec<Manifest> = Vec::with_capacity(objects.len());
        let mut places = HashMap::<[Str; 4], usize>::default();
        for object in objects {
            if self.settings.excludes(object.id(), self.server) {
                let message = format!("Argo CD leaves the kind {} alone, so it does not apply this", object.id().kind);
                let help = "see `resource.exclusions` and `resource.inclusions` in argocd-cm";
                findings.push(Rule::DroppedObject.warning(object.span(), message).with_help(help));
                continue;
            }
            let manifest = self.finish(object)?;
            let id = &manifest.id;
            let key = [id.group().into(), id.kind.clone(), id.namespace.clone(), id.name.clone()];
            // Each object with a `generateName` is a new one.
            let earlier = if id.name.is_empty() { None } else { places.get(&key).copied() };
            match earlier {
                Some(at) => {
                    let dropped = std::mem::replace(&mut manifests[at], manifest);
                    let message = "the Application has this object again, and Argo CD applies only the last one";
                    let finding = Rule::DroppedObject.warning(dropped.span(), message);
                    findings.push(finding.with_related(manifests[at].span(), "the last one"));
                }
                None => {
                    places.insert(key, manifests.len());
                    manifests.push(manifest);
                }
            }
        }
        Ok(manifests)
    }

    fn finish(&self, mut object: Object) -> Result<Manifest> {
        let id = object.id().clone();
        if id.kind.is_empty() || id.api_version.is_empty() {
            bail!(object.span(), "the object needs an `apiVersion` and a `kind`");
        }
        let is_cluster_scoped = (self.is_cluster_scoped)(&id);
        let has_own_namespace = !id.namespace.is_empty() && !is_cluster_scoped;
        let namespace = if has_own_namespace { &id.namespace } else { &self.namespace.value };
        object.edit(|node| {
            if is_cluster_scoped {
                node.ensure_map(&["metadata"]).remove("namespace");
            } else if !has_own_namespace && !namespace.is_empty() {
                let field = string_field(namespace.clone(), self.namespace.span);
                node.ensure_map(&["metadata"]).put(Entry::with_string_key("namespace", field));
            }
            self.add_tracking(node, &id, namespace)
        })?;
        if is_cluster_scoped {
            object.mark_cluster_scoped();
        }
        if !object.history.is_empty() {
            let span = self.instance.as_ref().map_or(self.namespace.span, |instance| instance.span);
            object.record(Step { name: "Argo CD", span });
        }
        let mut manifest = Object::print(object, self.account)?;
        unknown::mask(&mut manifest)?;
        Ok(manifest)
    }

    /// As `SetAppInstance`, which spares CRDs.
    fn add_tracking(&self, node: &mut Node, id: &Id, namespace: &str) -> Result<()> {
        let Some(instance) = &self.instance else { return Ok(()) };
        if id.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            return Ok(());
        }
        let Settings { tracking, label_key, installation_id, .. } = self.settings;
        if *tracking != Tracking::Label {
            let tracking_id = format!("{instance}:{}/{}:{namespace}/{}", id.group(), id.kind, id.name);
            put(node, "annotations", TRACKING_ID, &tracking_id, instance.span)?;
            if !installation_id.is_empty() {
                put(node, "annotations", INSTALLATION_ID, installation_id, instance.span)?;
            }
        }
        match tracking {
            Tracking::Annotation => Ok(()),
            Tracking::Label => put(node, "labels", label_key, instance, instance.span),
            Tracking::Both => {
                let shortened: String = instance.chars().take(LONGEST_LABEL).collect();
                let shortened = shortened.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
                put(node, "labels", label_key, shortened, instance.span)
            }
        }
    }
}

/// Sets a label or an annotation. Argo CD reads the whole map as one of strings first.
fn put(object: &mut Node, field: &str, key: &str, value: &str, span: Span) -> Result<()> {
    if let Some(map) = object.at(&["metadata", field]).filter(|map| !map.is_null()) {
        if map.as_map().is_none() {
            return Err(map.expected("a map"));
        }
        if let Some(other) = map.children().find(|value| !is_text(value)) {
            let help = format!("Argo CD cannot add to these {field} otherwise; put the value in quotes");
            return Err(other.expected("a string").with_help(help));
        }
    }
    object.ensure_map(&["metadata", field]).put(Entry::with_string_key(key, string_field(value, span)));
    Ok(())
}

fn is_text(value: &Node) -> bool {
    value.as_scalar().is_some() && yaml::json::to_json(value).is_string()
}
