//! Objects of many kinds that refer to each other by name.

use serde_json::{Value, json};

use super::dice::Dice;
use super::scalars::{annotations, anything, labels, map, scalar, short, text};
use super::yaml::verbatim;

pub const IMAGES: &[&str] = &["nginx", "busybox", "registry.example:5000/team/app", "team/app"];
pub const CONTAINERS: &[&str] = &["app", "sidecar", "app-init"];
pub const VARIABLES: &[&str] = &["FIRST", "SECOND", "THIRD"];

/// Kind, apiVersion and how often it comes up.
const KINDS: &[(&str, &str, usize)] = &[
    ("Deployment", "apps/v1", 9),
    ("StatefulSet", "apps/v1", 3),
    ("DaemonSet", "apps/v1", 1),
    ("ReplicaSet", "apps/v1", 1),
    ("Job", "batch/v1", 2),
    ("CronJob", "batch/v1", 2),
    ("Pod", "v1", 2),
    ("Service", "v1", 6),
    ("ConfigMap", "v1", 5),
    ("Secret", "v1", 3),
    ("ServiceAccount", "v1", 4),
    ("PersistentVolumeClaim", "v1", 1),
    ("PersistentVolume", "v1", 1),
    ("Namespace", "v1", 1),
    ("StorageClass", "storage.k8s.io/v1", 1),
    ("PriorityClass", "scheduling.k8s.io/v1", 1),
    ("Role", "rbac.authorization.k8s.io/v1", 2),
    ("ClusterRole", "rbac.authorization.k8s.io/v1", 1),
    ("RoleBinding", "rbac.authorization.k8s.io/v1", 3),
    ("ClusterRoleBinding", "rbac.authorization.k8s.io/v1", 2),
    ("Ingress", "networking.k8s.io/v1", 2),
    ("NetworkPolicy", "networking.k8s.io/v1", 1),
    ("HorizontalPodAutoscaler", "autoscaling/v2", 1),
    ("PodDisruptionBudget", "policy/v1", 1),
    ("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", 1),
    ("MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", 1),
    ("APIService", "apiregistration.k8s.io/v1", 1),
    ("CustomResourceDefinition", "apiextensions.k8s.io/v1", 1),
    ("Widget", "example.com/v1", 7),
];

/// An object as its file has it, before any layer changed it.
#[derive(Clone)]
pub struct Object {
    pub kind: &'static str,
    pub name: String,
    pub body: Value,
    /// It is in the build more than once, so its name does not single it out.
    pub repeated: bool,
    /// A patch may have removed parts of `body`.
    pub patched: bool,
}

impl Object {
    pub fn new(api_version: &str, kind: &'static str, name: String, namespace: Option<&str>) -> Self {
        let mut body = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        let is_cluster_wide = ["Cluster", "Webhook", "Class", "API", "Custom"].iter().any(|part| kind.contains(part));
        if let Some(namespace) =
            namespace.filter(|_| !is_cluster_wide && !["Namespace", "PersistentVolume"].contains(&kind))
        {
            body["metadata"]["namespace"] = namespace.into();
        }
        Self { kind, name, body, repeated: false, patched: false }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.body["metadata"]["namespace"].as_str()
    }

    /// The JSON pointer of the pod's spec.
    pub fn pod_path(&self) -> Option<&'static str> {
        let paths = ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
        paths.into_iter().find(|path| self.body.pointer(&format!("{path}/containers")).is_some())
    }
}

/// New objects, which refer to each other and to `known`.
pub fn generate(dice: &Dice, count: u32, namespace: Option<&str>, known: &[Object]) -> Vec<Object> {
    let kinds: Vec<_> = KINDS.iter().flat_map(|&(kind, version, weight)| vec![(kind, version); weight]).collect();
    let mut objects: Vec<Object> = Vec::new();
    for _ in 0..count {
        let (kind, api_version) = dice.pick(&kinds);
        // Objects of different kinds often share a name.
        let shared = dice
            .choose(&objects)
            .map(|other| other.name.clone())
            .filter(|name| dice.chance(25) && !objects.iter().any(|other| other.kind == kind && other.name == *name));
        let name = shared.unwrap_or_else(|| dice.unique(dice.pick(&["web", "db-", "api.v", "x"])));
        objects.push(Object::new(api_version, kind, name, namespace));
    }
    let everything = [known, &objects].concat();
    let bodies = Bodies { dice, known: &everything, namespace };
    objects.into_iter().map(|object| bodies.fill(object)).collect()
}

pub struct Bodies<'a> {
    pub dice: &'a Dice,
    pub known: &'a [Object],
    pub namespace: Option<&'a str>,
}

impl Bodies<'_> {
    fn fill(&self, mut object: Object) -> Object {
        let (dice, selector) = (self.dice, labels(self.dice));
        let mut metadata = object.body["metadata"].take();
        metadata = dice.extend(metadata, 45, json!({"labels": selector, "annotations": annotations(dice)}));
        metadata = dice.extend(metadata, 6, json!({"finalizers": ["a/b", "c/d"], "creationTimestamp": null}));
        metadata = dice.extend(metadata, 3, json!({"labels": {}, "annotations": map(dice, || scalar(dice))}));
        if dice.chance(2) {
            metadata["annotations"]["config.kubernetes.io/local-config"] = dice.pick(&["true", "false"]).into();
        }
        object.body["metadata"] = metadata;
        object.body = dice.extend(object.body, 100, self.content(object.kind, &selector));
        object
    }

    /// The name of an object of this kind, or of one that is not in the build.
    pub fn name(&self, kind: &str) -> &str {
        let names: Vec<_> = self.known.iter().filter(|object| object.kind == kind).collect();
        self.dice.choose(&names).filter(|_| self.dice.chance(92)).map_or("external", |object| &object.name)
    }

    fn namespaced(&self, kind: &str) -> Value {
        let namespace = if self.dice.chance(85) { self.namespace.unwrap_or("default") } else { "elsewhere" };
        self.dice.extend(json!({"name": self.name(kind)}), 80, json!({"namespace": namespace}))
    }

    fn content(&self, kind: &str, selector: &Value) -> Value {
        let dice = self.dice;
        let template = || json!({"metadata": {"labels": selector}, "spec": self.pod()});
        let workload = || json!({"selector": {"matchLabels": selector}, "template": template()});
        let replicas = || json!({"replicas": dice.between(0..=5)});
        let claim =
            || json!({"storageClassName": self.name("StorageClass"), "volumeName": self.name("PersistentVolume")});
        let spec = match kind {
            "Deployment" | "ReplicaSet" => dice.extend(workload(), 70, replicas()),
            "DaemonSet" => workload(),
            "StatefulSet" => dice.extend(
                workload(),
                70,
                json!({
                    "replicas": 2,
                    "serviceName": self.name("Service"),
                    "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim()}],
                }),
            ),
            "Job" => json!({"template": template()}),
            "CronJob" => json!({"schedule": "*/5 * * * *", "jobTemplate": {"spec": {"template": template()}}}),
            "Pod" => self.pod(),
            "Service" => dice.extend(json!({"ports": self.ports("port")}), 80, json!({"selector": selector})),
            "PersistentVolumeClaim" => claim(),
            "PersistentVolume" => {
                let claim = self.namespaced("PersistentVolumeClaim");
                json!({"storageClassName": self.name("StorageClass"), "claimRef": claim})
            }
            "Ingress" => json!({
                "tls": [{"secretName": self.name("Secret"), "hosts": ["$(FIRST).example"]}],
                "rules": [{"http": {"paths": [{"path": "/", "backend": {"service": {"name": self.name("Service")}}}]}}],
            }),
            "NetworkPolicy" => json!({
                "podSelector": dice.extend(json!({}), 60, json!({"matchLabels": selector})),
                "ingress": [{"from": [{"podSelector": {"matchLabels": labels(dice)}}]}],
            }),
            "HorizontalPodAutoscaler" => {
                let kind = dice.pick(&["Deployment", "StatefulSet"]);
                let target = json!({"apiVersion": "apps/v1", "kind": kind, "name": self.name(kind)});
                json!({"maxReplicas": 3, "scaleTargetRef": target})
            }
            "PodDisruptionBudget" => json!({"minAvailable": "50%", "selector": {"matchLabels": selector}}),
            "APIService" => json!({"service": self.namespaced("Service")}),
            "CustomResourceDefinition" => dice.extend(
                json!({"group": "example.com", "scope": "Cluster"}),
                70,
                json!({
                    "conversion": {"webhook": {"clientConfig": {"service": self.namespaced("Service")}}},
                    "versions": [{"name": "v1", "schema": {"description": text(dice), "default": anything(dice, 2)}}],
                }),
            ),
            "Widget" => dice.extend(
                json!({"values": map(dice, || anything(dice, 3)), "size": scalar(dice)}),
                50,
                json!({
                    "secretRef": {"name": self.name("Secret")},
                    "settings": self.name("ConfigMap"),
                    "selector": selector,
                    "image": self.image(),
                    "address": "$(FIRST):$(SECOND)",
                    "containers": [self.container("app")],
                }),
            ),
            _ => return self.content_without_spec(kind),
        };
        json!({"spec": spec})
    }

    fn content_without_spec(&self, kind: &str) -> Value {
        let dice = self.dice;
        match kind {
            "ConfigMap" => json!({"data": dice.extend(map(dice, || text(dice).into()), 25, json!({
                "config.json": "{\"server\": {\"host\": \"old\", \"port\": 80}}",
                "config.yaml": "server:\n  host: old\n  port: 80\n",
            }))}),
            "Secret" => dice.extend(
                json!({"data": {"a": "YQ=="}}),
                50,
                json!({"type": "Opaque", "stringData": map(dice, || text(dice).into())}),
            ),
            "ServiceAccount" => {
                dice.extend(json!({}), 40, json!({"imagePullSecrets": [{"name": self.name("Secret")}]}))
            }
            "StorageClass" => {
                json!({"provisioner": "example.com/disk", "parameters": {"secretName": self.name("Secret")}})
            }
            "PriorityClass" => json!({"value": 1_000_000}),
            "Role" | "ClusterRole" => json!({"rules": [{
                "apiGroups": [""],
                "resources": dice.several(1..=2, &["secrets", "configmaps"]),
                "resourceNames": [self.name("Secret"), self.name("ConfigMap")],
                "verbs": ["get", "*"],
            }]}),
            "RoleBinding" | "ClusterRoleBinding" => {
                let role = if kind == "RoleBinding" && dice.chance(70) { "Role" } else { "ClusterRole" };
                let subject = || match dice.between(0..=5) {
                    0 => json!({"kind": dice.pick(&["User", "ServiceAccount"]), "name": "default"}),
                    _ => dice.extend(self.namespaced("ServiceAccount"), 100, json!({"kind": "ServiceAccount"})),
                };
                json!({
                    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": self.name(role)},
                    "subjects": dice.repeat(1..=3, subject),
                })
            }
            "Namespace" => json!({}),
            _ => {
                let service = self.namespaced("Service");
                json!({"webhooks": [{"name": "hook.example.com", "clientConfig": {"service": service}}]})
            }
        }
    }

    fn pod(&self) -> Value {
        let dice = self.dice;
        let containers: Vec<_> = dice.several(1..=2, CONTAINERS).into_iter().map(|name| self.container(name)).collect();
        let pod = dice.extend(
            json!({"containers": containers}),
            50,
            json!({
                "serviceAccountName": self.name("ServiceAccount"),
                "volumes": self.volumes(),
            }),
        );
        dice.extend(
            pod,
            15,
            json!({
                "initContainers": [self.container("app-init")],
                "imagePullSecrets": [{"name": self.name("Secret")}],
                "priorityClassName": self.name("PriorityClass"),
                "nodeSelector": labels(dice),
                "securityContext": dice.pick(&[json!({}), Value::Null, json!({"runAsUser": 1000})]),
                "tolerations": [{"key": "a", "operator": "Exists"}],
                "topologySpreadConstraints": [{
                    "topologyKey": "zone",
                    "whenUnsatisfiable": "DoNotSchedule",
                    "labelSelector": {"matchLabels": labels(dice)},
                }],
            }),
        )
    }

    pub fn volumes(&self) -> Value {
        let volumes = [
            json!({"name": "config", "configMap": {"name": self.name("ConfigMap"), "defaultMode": verbatim("0755")}}),
            json!({"name": "keys", "secret": {"secretName": self.name("Secret")}}),
            json!({"name": "data", "persistentVolumeClaim": {"claimName": self.name("PersistentVolumeClaim")}}),
            json!({"name": "all", "projected": {"sources": [{"configMap": {"name": self.name("ConfigMap")}}]}}),
            json!({"name": "scratch", "emptyDir": {}}),
        ];
        self.dice.several(1..=3, &volumes).into()
    }

    pub fn container(&self, name: &str) -> Value {
        let dice = self.dice;
        let argument = || match dice.between(0..=5) {
            0 => format!("$({})", dice.pick(VARIABLES)),
            1 => format!("--at=$({}):$$(FIRST)", dice.pick(VARIABLES)),
            _ => text(dice),
        };
        dice.extend(
            json!({"name": name, "image": self.image()}),
            35,
            json!({
                "args": dice.repeat(0..=3, argument),
                "env": self.environment(),
                "envFrom": [
                    {"configMapRef": {"name": self.name("ConfigMap")}},
                    {"secretRef": {"name": self.name("Secret")}},
                ],
                "ports": self.ports("containerPort"),
                "resources": {"limits": {"cpu": verbatim(dice.pick(&["1", "0.5", "1.0", "100m", "\"2\""]))}},
                "volumeMounts": [{"name": "config", "mountPath": dice.pick(&["/etc/app", "/data"])}],
            }),
        )
    }

    pub fn environment(&self) -> Value {
        let dice = self.dice;
        let variable = |name| match dice.between(0..=6) {
            0 => json!({"name": name, "valueFrom": {"configMapKeyRef": {"name": self.name("ConfigMap"), "key": "a"}}}),
            1 => json!({"name": name, "valueFrom": {"secretKeyRef": {"name": self.name("Secret"), "key": "a"}}}),
            2 => json!({"name": name, "value": scalar(dice)}),
            3 => json!({"name": name, "value": format!("$({})", dice.pick(VARIABLES))}),
            _ => json!({"name": name, "value": short(dice)}),
        };
        // `A` is there twice, because a merge collapses duplicates.
        dice.several(1..=3, &["A", "A", "B", "C", "D", "E", "F"]).into_iter().map(variable).collect()
    }

    pub fn ports(&self, key: &str) -> Value {
        let dice = self.dice;
        let optional = || json!({"protocol": dice.pick(&["TCP", "TCP", "UDP"]), "name": dice.pick(&["http", "dns"])});
        dice.several(1..=3, &[53, 53, 80, 443])
            .into_iter()
            .map(|port| dice.extend(json!({key: port}), 50, optional()))
            .collect()
    }

    fn image(&self) -> String {
        self.dice.pick(IMAGES).to_owned() + self.dice.pick(&["", ":1.25", ":v2-rc.1", "@sha256:0a1b", ":1@sha256:0a1b"])
    }
}
