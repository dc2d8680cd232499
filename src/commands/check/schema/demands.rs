//! What the API server demands of a built-in type, wherever it stands, beyond its schema.

use std::net::IpAddr;

use super::bounds::number;
use super::fields::Fields;
use super::workloads::check_range;
use super::{finding_on, report, report_missing};
use crate::base::diag::Suggestion;
use crate::commands::check::inventory::RBAC;
use crate::commands::check::subject::Subject;
use crate::controllers::units::check_schedule;
use crate::data::kube::pods::list;
use crate::data::kube::{formats, names, quantity};
use crate::data::yaml::Node;

/// The names of time zones are built in, since a machine may have no tz database, or one that lacks the older names.
const TIME_ZONES: &str = include_str!("time_zones.txt");
const POD_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

/// `node` is a map that has only known fields.
pub fn check(subject: &Subject, type_name: &str, node: &Node) {
    let map = Fields { subject, node };
    match type_name.rsplit('.').next().unwrap_or_default() {
        "Container" => map.container(),
        "ContainerPort" => check_range(subject, node.get("hostPort"), 0..=65535, "use a port number"),
        "ResourceRequirements" => map.resources(),
        "Probe" => map.exactly_one(&["exec", "httpGet", "tcpSocket", "grpc"]),
        "LifecycleHandler" => map.exactly_one(&["exec", "httpGet", "tcpSocket", "sleep"]),
        "HTTPGetAction" | "TCPSocketAction" | "GRPCAction" | "NetworkPolicyPort" => map.port("port"),
        "EnvFromSource" => map.exactly_one(&["configMapRef", "secretRef"]),
        "EnvVarSource" => {
            map.exactly_one(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"])
        }
        "EnvVar" => {
            let path = node.at(&["valueFrom", "fieldRef", "fieldPath"]);
            let is_other = |path: &&Node| {
                !path.text().contains('[') && !["spec.host", "spec.serviceAccount"].contains(&path.text())
            };
            path.filter(is_other).into_iter().for_each(|path| map.value_among(path, &POD_FIELDS));
        }
        "ConfigMapEnvSource" | "SecretEnvSource" | "ConfigMapVolumeSource" => map.needs("name"),
        "SecretVolumeSource" => map.needs("secretName"),
        "Volume" => {
            let mut sources = node.entries().iter().filter(|entry| entry.value.as_map().is_some());
            if let Some((first, second)) = sources.next().zip(sources.next()) {
                map.forbid(&second.key, &format!("together with `{}`", first.key));
            }
        }
        "KeyToPath" => map.relative("path"),
        "VolumeMount" => map.relative("subPath"),
        "NFSVolumeSource" => map.text("path", |path| path.starts_with('/'), "an absolute path"),
        "SecurityContext" if map.is("privileged", "true") && map.is("allowPrivilegeEscalation", "false") => {
            map.forbid("privileged", "while `allowPrivilegeEscalation` is false");
        }
        "SeccompProfile" | "AppArmorProfile" if map.is("type", "Localhost") => map.needs("localhostProfile"),
        "Toleration" => map.toleration(),
        "PodSpec" if map.is("dnsPolicy", "None") => map.needs("dnsConfig"),
        "HostAlias" => map.text("ip", is_address, "an IP address"),
        "TopologySpreadConstraint" => map.at_least("maxSkew", 1),
        "WeightedPodAffinityTerm" | "PreferredSchedulingTerm" => {
            check_range(subject, node.get("weight"), 1..=100, "use such a weight")
        }
        "NodeSelector" => map.not_empty("nodeSelectorTerms"),
        "LabelSelectorRequirement" => {
            map.among("operator", &["In", "NotIn", "Exists", "DoesNotExist"]);
            map.selector_values();
        }
        "NodeSelectorRequirement" => map.selector_values(),
        "DeploymentSpec" | "StatefulSetSpec" | "DaemonSetSpec" | "ReplicaSetSpec" => {
            map.at_least("replicas", 0);
            if let Some(selector) =
                node.get("selector").filter(|own| own.as_map().is_some() && own.children().all(Node::is_empty))
            {
                report(subject, selector, "is empty", "select the labels of the pod template");
            }
        }
        "DeploymentStrategy" if map.is("type", "Recreate") => map.forbid("rollingUpdate", "with the type Recreate"),
        "StatefulSetUpdateStrategy" if map.is("type", "OnDelete") => {
            map.forbid("rollingUpdate", "with the type OnDelete")
        }
        "RollingUpdateDeployment" => {
            map.amounts(["maxSurge", "maxUnavailable"]);
            if ["maxSurge", "maxUnavailable"].iter().all(|key| matches!(node.text_at(&[key]), "0" | "0%")) {
                report(subject, node, "allows neither a pod more nor a pod less", "raise one of the two");
            }
        }
        "JobSpec" => {
            ["backoffLimit", "parallelism", "completions", "ttlSecondsAfterFinished"]
                .iter()
                .for_each(|key| map.at_least(key, 0));
            if map.is("completionMode", "Indexed") && map.get("parallelism").is_some() {
                map.needs("completions");
            }
        }
        "CronJobSpec" => {
            let is_schedule = |text: &str| check_schedule(text).is_ok();
            map.text("schedule", is_schedule, "five fields, as in `0 3 * * *`, and any zone under `timeZone`");
            map.time_zone();
        }
        "ServiceSpec" => map.service(),
        "ServicePort" if !map.is("targetPort", "0") => map.port("targetPort"),
        "IngressSpec" if list(node, "rules").is_empty() && map.get("defaultBackend").is_none() => {
            report_missing(subject, node, "rules")
        }
        "IngressRule" => map.text("host", |host| is_host(host) && !is_address(host), "a host name in lower case"),
        "IngressTLS" => map.texts("hosts", is_host, "a host name in lower case"),
        "HTTPIngressPath" => map.text("path", |path| path.starts_with('/'), "an absolute path"),
        "ServiceBackendPort" => map.exactly_one(&["name", "number"]),
        "IPBlock" => {
            map.text("cidr", is_cidr, "a CIDR, such as 192.0.2.0/24");
            map.texts("except", is_cidr, "a CIDR, such as 192.0.2.0/24");
        }
        "NetworkPolicyPeer" if map.get("podSelector").or(map.get("namespaceSelector")).is_some() => {
            map.forbid("ipBlock", "together with a selector");
        }
        "HorizontalPodAutoscalerSpec" => {
            map.at_least("maxReplicas", node.get("minReplicas").and_then(number).unwrap_or(1.0) as i64)
        }
        "MetricSpec" => map.exactly_one(&["containerResource", "external", "object", "pods", "resource"]),
        "PodDisruptionBudgetSpec" => {
            map.amounts(["minAvailable", "maxUnavailable"]);
            map.get("minAvailable")
                .into_iter()
                .for_each(|_| map.forbid("maxUnavailable", "together with `minAvailable`"));
        }
        "PolicyRule" => map.not_empty("verbs"),
        "RoleRef" => {
            let is_local = subject.manifest.id.kind == "RoleBinding";
            map.among("kind", if is_local { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
            map.among("apiGroup", &[RBAC]);
        }
        "Subject" if type_name.starts_with("rbac.") => {
            map.among("kind", &["ServiceAccount", "User", "Group"]);
            if map.is("kind", "ServiceAccount") {
                map.forbid("apiGroup", "for a ServiceAccount")
            } else {
                map.among("apiGroup", &[RBAC])
            }
        }
        "ConfigMap" => {
            let plain: foldhash::HashSet<_> =
                node.get("data").into_iter().flat_map(Node::entries).map(|entry| &entry.key).collect();
            let binary = node.get("binaryData").into_iter().flat_map(Node::entries);
            binary
                .filter(|entry| plain.contains(&entry.key))
                .for_each(|entry| report(subject, &entry.value, "is in `data` too", "remove one"));
        }
        _ => {}
    }
}

fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok() || formats::fits("ipv4", text)
}

fn is_cidr(text: &str) -> bool {
    formats::fits("cidr", text.trim())
}

fn is_host(text: &str) -> bool {
    names::is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text))
}

impl Fields<'_, '_> {
    fn container(&self) {
        for key in ["livenessProbe", "startupProbe"] {
            check_range(self.subject, self.node.at(&[key, "successThreshold"]), 0..=1, "remove it");
        }
        super::workloads::check_unique(self.subject, list(self.node, "ports").iter());
    }

    fn resources(&self) {
        const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
        let entries = |key| self.node.get(key).map_or(&[][..], Node::entries);
        for entry in entries("limits").iter().chain(entries("requests")) {
            if !(STANDARD.contains(&entry.key.as_str())
                || entry.key.contains('/')
                || entry.key.starts_with("hugepages-"))
            {
                let finding = finding_on(self.subject, &entry.value, "is no resource of a container", "remove it");
                self.subject
                    .report_on(&entry.value, finding.with_suggestion(Suggestion::closest(&entry.key, STANDARD)));
            } else if entry.value.text().starts_with('-') {
                report(self.subject, &entry.value, "is negative", "remove the sign");
            }
        }
        for key in STANDARD {
            let amount = |field| quantity::thousandths(self.node.text_at(&[field, key]));
            if let Some(request) = self.node.at(&["requests", key])
                && amount("requests").zip(amount("limits")).is_some_and(|(request, limit)| request > limit)
            {
                report(self.subject, request, "is above the limit", "lower the request, or raise the limit");
            }
        }
    }

    fn time_zone(&self) {
        let zones = || TIME_ZONES.lines().filter(|line| !line.starts_with('#'));
        let is_unknown = |zone: &&Node| zone.as_str().is_some_and(|name| zones().all(|known| known != name));
        if let Some(zone) = self.node.get("timeZone").filter(is_unknown) {
            let near = if self.subject.view.is_secret(zone) { None } else { Suggestion::closest(zone.text(), zones()) };
            let fault = format!("is {}, which is no time zone", self.subject.quote(zone));
            let finding =
                finding_on(self.subject, zone, &fault, "write a name from the tz database, such as Europe/Paris");
            self.subject.report_on(zone, finding.with_suggestion(near));
        }
    }

    fn toleration(&self) {
        if self.is("operator", "Exists") {
            self.forbid("value", "with the operator Exists");
        } else if self.get("key").is_none() {
            report(self.subject, self.node, "has no `key`", "add one, or `operator: Exists` to tolerate everything");
        }
        if !self.is("effect", "NoExecute") {
            self.forbid("tolerationSeconds", "without the effect NoExecute");
        }
    }

    fn selector_values(&self) {
        match (self.node.text_at(&["operator"]), list(self.node, "values")) {
            ("In" | "NotIn", []) => report_missing(self.subject, self.node, "values"),
            ("Exists" | "DoesNotExist", [_, ..]) => self.forbid("values", "with this operator"),
            _ => {}
        }
    }

    fn service(&self) {
        self.texts("externalIPs", is_address, "an IP address");
        self.texts("loadBalancerSourceRanges", is_cidr, "a CIDR, such as 192.0.2.0/24");
        match self.node.text_at(&["type"]) {
            "ExternalName" => self.needs("externalName"),
            "NodePort" | "LoadBalancer" if self.is("clusterIP", "None") => {
                self.forbid("clusterIP", "to None for this type")
            }
            "" | "ClusterIP" => {
                if list(self.node, "externalIPs").is_empty() {
                    self.forbid("externalTrafficPolicy", "for the type ClusterIP");
                }
                self.forbid("loadBalancerClass", "for the type ClusterIP");
                let ports = list(self.node, "ports").iter().map(|node| Self { subject: self.subject, node });
                ports
                    .filter(|port| !port.is("nodePort", "0"))
                    .for_each(|port| port.forbid("nodePort", "for the type ClusterIP"));
            }
            _ => {}
        }
    }
}
