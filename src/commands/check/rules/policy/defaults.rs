//! An object as a policy sees it. The server decodes the manifest into a Go value, fills in defaults and writes the
//! value out again, so fields appear, and empty ones vanish.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::diag::Span;
use crate::commands::check::inventory::RBAC;
use crate::commands::check::schema::{Origin, Schemas, Type};
use crate::commands::check::selectors::NAMESPACE_NAME_LABEL;
use crate::commands::check::subject::stands_in;
use crate::data::kube::{Id, crd, images, quantity};
use crate::data::yaml::{self, Dialect, Entry, Node};
use crate::engines::flux::unknown::Unknown;

static DEFAULTS: LazyLock<Node> = LazyLock::new(|| literal(include_str!("defaults.yaml")));

/// The booleans and numbers that are no pointers in Go, so that `false` and `0` equal absence.
const PLAIN_FIELDS: [&str; 19] = [
    "failureThreshold",
    "globalDefault",
    "healthCheckNodePort",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "nodePort",
    "paused",
    "periodSeconds",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "timeoutSeconds",
    "tty",
];
/// The strings that are pointers in Go, so that an empty one differs from absence.
const STRING_POINTERS: [&str; 4] =
    ["ingressClassName", "runtimeClassName", "storageClassName", "volumeAttributesClassName"];

/// Stands for a value that the server chooses.
pub fn unknown() -> Node {
    Node::string(Unknown::MadeInCluster.mask(), Span::NONE)
}

/// A tree from YAML that is part of this program.
pub fn literal(text: &str) -> Node {
    yaml::parse_first(text, Span::NONE, Dialect::Config).expect("the program's own YAML parses")
}

/// Gives `map` each entry of `defaults` that it lacks.
pub fn fill(map: &mut Node, defaults: &Node) {
    for entry in defaults.entries() {
        set_default(map, &entry.key, entry.value.clone());
    }
}

pub fn set_default(map: &mut Node, key: &str, value: Node) {
    map.ensure_map(&[]).get_or_insert(key, || value);
}

fn text(text: &str) -> Node {
    Node::string(text, Span::NONE)
}

pub fn as_stored(object: &Node, schemas: &Schemas) -> Node {
    let version = schemas.version(&Id::of(object));
    let mut stored = match version {
        Some(version) if matches!(version.origin, Origin::Kubernetes(..)) => rewrite(object, version.shape(), schemas),
        _ => {
            let schema = version.and_then(|version| crd::schema_of(version.definition()?));
            let mut custom = schema.map_or_else(|| object.clone(), |schema| crd::with_defaults(object, schema));
            if let Some(metadata) = custom.get_mut("metadata") {
                *metadata = rewrite(metadata, &Type::Named("meta.v1.ObjectMeta"), schemas);
            }
            custom
        }
    };
    for key in ["uid", "creationTimestamp", "managedFields", "generation"] {
        stored.ensure_map(&["metadata"]).get_or_insert(key, unknown);
    }
    stored
}

fn rewrite(node: &Node, shape: &Type, schemas: &Schemas) -> Node {
    match shape {
        Type::List(item, _) if node.as_list().is_some() => {
            Node::list(node.items().iter().map(|own| rewrite(own, item, schemas)), node.span)
        }
        Type::Map(value) if node.as_map().is_some() => {
            let entry = |own: &Entry| Entry { value: rewrite(&own.value, value, schemas), ..own.clone() };
            Node::map(node.entries().iter().map(entry), node.span)
        }
        Type::Named(name) if node.as_map().is_some() => rewrite_struct(node, name, schemas),
        Type::Quantity => {
            Node::string(quantity::canonical(node.text()).unwrap_or_else(|| node.text().into()), node.span)
        }
        Type::String if node.is_null() => text(""),
        _ => node.clone(),
    }
}

fn rewrite_struct(node: &Node, name: &str, schemas: &Schemas) -> Node {
    let Type::Record(record) = schemas.named(name) else { return node.clone() };
    let is_omitted = |entry: &Entry| {
        let (key, value) = (entry.key.as_str(), &entry.value);
        match record.field(key).map(|field| &field.shape) {
            _ if value.is_null() || key == "status" && record.field("kind").is_some() => true,
            _ if record.required.contains(&key) => false,
            Some(Type::List(..) | Type::Map(_)) => value.is_empty(),
            Some(Type::String | Type::OneOf(_)) => value.text().is_empty() && !STRING_POINTERS.contains(&key),
            _ => PLAIN_FIELDS.contains(&key) && matches!(value.text(), "false" | "0"),
        }
    };
    let mut map = Node::map(node.entries().iter().filter(|entry| !is_omitted(entry)).cloned(), node.span);
    if let Some(defaults) = DEFAULTS.get(name) {
        fill(&mut map, defaults);
    }
    add_derived_defaults(&mut map, name);
    let entry = |own: &Entry| match record.field(&own.key) {
        Some(field) => Entry { value: rewrite(&own.value, &field.shape, schemas), ..own.clone() },
        None => own.clone(),
    };
    Node::map(map.entries().iter().map(entry), node.span)
}

/// The defaults that depend on other fields of `map`, whose type is `name`.
fn add_derived_defaults(map: &mut Node, name: &str) {
    match name {
        "core.v1.Container" => {
            let image = map.text_at(&["image"]);
            let policy = if stands_in(image) { unknown() } else { text(images::default_pull_policy(image)) };
            set_default(map, "imagePullPolicy", policy);
        }
        "core.v1.PodSpec" => {
            if let Some(account) = map.get("serviceAccountName").or(map.get("serviceAccount")).cloned() {
                set_default(map, "serviceAccountName", account.clone());
                set_default(map, "serviceAccount", account);
            }
        }
        "core.v1.Volume" if map.entries().len() == 1 => set_default(map, "emptyDir", literal("{}")),
        "core.v1.ServicePort" => {
            if let Some(port) = map.get("port").cloned() {
                set_default(map, "targetPort", port);
            }
        }
        "core.v1.ServiceSpec" => add_service_defaults(map),
        "core.v1.Secret" => encode_string_data(map),
        "core.v1.Namespace" => {
            let name = text(map.text_at(&["metadata", "name"]));
            map.ensure_map(&["metadata", "labels"]).put(Entry::with_string_key(NAMESPACE_NAME_LABEL, name));
        }
        // The cluster's default class, if it has one, is put in by an admission plugin.
        "core.v1.PersistentVolumeClaim" if map.get("kind").is_some() => {
            map.ensure_map(&["spec"]).get_or_insert("storageClassName", unknown);
        }
        "apps.v1.DeploymentStrategy" | "apps.v1.DaemonSetUpdateStrategy"
            if map.text_at(&["type"]) == "RollingUpdate" =>
        {
            set_default(map, "rollingUpdate", literal("{}"));
        }
        "apps.v1.StatefulSetUpdateStrategy" if map.get("type").is_none() => {
            fill(map, &literal("{type: RollingUpdate, rollingUpdate: {}}"));
        }
        "batch.v1.Job" => add_job_defaults(map),
        "networking.v1.NetworkPolicySpec" => {
            let types = if map.get("egress").is_some() { "[Ingress, Egress]" } else { "[Ingress]" };
            set_default(map, "policyTypes", literal(types));
        }
        "rbac.v1.Subject" if matches!(map.text_at(&["kind"]), "User" | "Group") => {
            set_default(map, "apiGroup", text(RBAC));
        }
        _ => {}
    }
}

fn add_service_defaults(spec: &mut Node) {
    let kind = spec.text_at(&["type"]).to_owned();
    if spec.text_at(&["sessionAffinity"]) == "ClientIP" {
        set_default(spec, "sessionAffinityConfig", literal("{clientIP: {timeoutSeconds: 10800}}"));
    }
    if kind == "ExternalName" {
        return;
    }
    set_default(spec, "internalTrafficPolicy", text("Cluster"));
    for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        set_default(spec, key, unknown());
    }
    if kind != "ClusterIP" || spec.get("externalIPs").is_some() {
        set_default(spec, "externalTrafficPolicy", text("Cluster"));
    }
    if kind == "LoadBalancer" {
        set_default(spec, "allocateLoadBalancerNodePorts", literal("true"));
    }
    if kind != "ClusterIP" && spec.text_at(&["allocateLoadBalancerNodePorts"]) != "false" {
        for port in items_mut(spec, "ports") {
            set_default(port, "nodePort", unknown());
        }
    }
}

pub fn items_mut<'a>(map: &'a mut Node, key: &str) -> &'a mut [Node] {
    map.get_mut(key).and_then(Node::as_list_mut).map_or(&mut [], |list| list.items_mut())
}

/// The template of a CronJob gets none of these.
fn add_job_defaults(job: &mut Node) {
    let labels = job.at(&["spec", "template", "metadata", "labels"]).cloned();
    if let Some(labels) = labels {
        job.ensure_map(&["metadata"]).get_or_insert("labels", || labels);
    }
    let name = text(job.text_at(&["metadata", "name"]));
    let Some(spec) = job.get_mut("spec") else { return };
    if spec.get("parallelism").is_none() {
        set_default(spec, "completions", literal("1"));
    }
    if spec.get("backoffLimitPerIndex").is_some() {
        set_default(spec, "backoffLimit", literal("2147483647"));
    }
    if spec.get("podFailurePolicy").is_some() {
        set_default(spec, "podReplacementPolicy", text("Failed"));
    }
    let usual = "{parallelism: 1, backoffLimit: 6, completionMode: NonIndexed, suspend: false, manualSelector: false, \
                 podReplacementPolicy: TerminatingOrFailed}";
    fill(spec, &literal(usual));
    if spec.text_at(&["manualSelector"]) == "false" {
        set_default(spec, "selector", unknown());
        let labels = spec.ensure_map(&["template", "metadata", "labels"]);
        for prefix in ["", "batch.kubernetes.io/"] {
            labels.get_or_insert(&format!("{prefix}job-name"), || name.clone());
            labels.get_or_insert(&format!("{prefix}controller-uid"), unknown);
        }
    }
}

fn encode_string_data(secret: &mut Node) {
    let Some(plain) = secret.ensure_map(&[]).remove("stringData") else { return };
    for entry in plain.entries() {
        let value = entry.value.value_text();
        let encoded = if stands_in(&value) { unknown() } else { text(&BASE64_STANDARD.encode(value.as_bytes())) };
        secret.ensure_map(&["data"]).put(Entry::with_string_key(entry.key.clone(), encoded));
    }
}
