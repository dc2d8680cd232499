//! The fields that kustomize 5.8.1 touches unless told more. The gaps in these tables are those of its
//! `api/internal/konfig/builtinpluginconsts`.

use super::tables::{References, Tables};
use crate::data::kube::Gvk;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, IfMissing};

const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

/// `Kind`, or `group/version/Kind` with any part left empty.
fn gvk(text: &str) -> Gvk {
    let (rest, kind) = text.rsplit_once('/').unwrap_or(("", text));
    let (group, version) = rest.rsplit_once('/').unwrap_or(("", rest));
    Gvk::new(group, version, kind)
}

/// Every path for every kind. Both lists are separated by spaces; `*` is any kind.
fn specs(kinds: &str, paths: &str, if_missing: IfMissing, prefix_of: fn(&str) -> &'static str) -> Vec<FieldSpec> {
    let (paths, mut specs, mut whole) = (Vec::from_iter(paths.split_ascii_whitespace()), Vec::new(), String::new());
    for gvk in kinds.split(' ').map(|kind| gvk(kind.trim_matches('*'))) {
        specs.extend(paths.iter().map(|path| {
            whole.clear();
            whole.extend([prefix_of(&gvk.kind), path]);
            FieldSpec::new(gvk.clone(), &whole, if_missing)
        }));
    }
    specs
}

fn created(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    specs(kinds, paths, IfMissing::Create, |_| "")
}

fn existing(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    specs(kinds, paths, IfMissing::Skip, |_| "")
}

/// Paths inside the pod spec of each kind.
fn in_pods(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    specs(kinds, paths, IfMissing::Skip, |kind| match kind {
        "Pod" => "spec/",
        "PodTemplate" => "template/spec/",
        "CronJob" => "spec/jobTemplate/spec/template/spec/",
        _ => "spec/template/spec/",
    })
}

fn in_containers(paths: &str) -> String {
    paths.split(' ').map(|path| format!("containers/{path} initContainers/{path} ")).collect()
}

pub fn tables() -> Tables {
    let name = existing("*", "metadata/name");
    let template_labels = [
        template_metadata("labels", "apps//StatefulSet"),
        created("apps//StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels"),
    ]
    .concat();
    let images = ["spec", "spec/template/spec"]
        .map(|pod| format!("{pod}/containers[]/image {pod}/initContainers[]/image {pod}/volumes[]/image/reference"));
    Tables {
        name_prefix: name.clone(),
        name_suffix: name,
        namespace: [
            created("Namespace", "metadata/name"),
            created("apiregistration.k8s.io//APIService", "spec/service/namespace"),
            existing(
                "apiextensions.k8s.io//CustomResourceDefinition",
                "spec/conversion/webhook/clientConfig/service/namespace",
            ),
        ]
        .concat(),
        common_labels: [selectors(), template_labels.clone()].concat(),
        labels: Vec::new(),
        template_labels,
        common_annotations: template_metadata("annotations", "StatefulSet"),
        var_reference: var_references(),
        images: created("*", &images.join(" ")),
        replicas: created("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas"),
        name_reference: name_references(),
        ..Tables::default()
    }
}

fn template_metadata(field: &str, stateful_set: &str) -> Vec<FieldSpec> {
    let workloads = format!("/v1/ReplicationController Deployment ReplicaSet DaemonSet {stateful_set} batch//Job");
    [
        created("*", &format!("metadata/{field}")),
        created(&workloads, &format!("spec/template/metadata/{field}")),
        created(
            "batch//CronJob",
            &format!("spec/jobTemplate/metadata/{field} spec/jobTemplate/spec/template/metadata/{field}"),
        ),
    ]
    .concat()
}

fn selectors() -> Vec<FieldSpec> {
    let affinities = ["podAffinity", "podAntiAffinity"].map(|kind| {
        format!(
            "affinity/{kind}/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels \
             affinity/{kind}/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels "
        )
    });
    [
        created("/v1/Service /v1/ReplicationController", "spec/selector"),
        created("Deployment ReplicaSet DaemonSet apps//StatefulSet", "spec/selector/matchLabels"),
        in_pods("apps//Deployment apps//StatefulSet", &(affinities.concat() + "topologySpreadConstraints/labelSelector/matchLabels")),
        existing("batch//Job policy//PodDisruptionBudget", "spec/selector/matchLabels"),
        existing("batch//CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
        existing(
            "networking.k8s.io//NetworkPolicy",
            "spec/podSelector/matchLabels spec/ingress/from/podSelector/matchLabels spec/egress/to/podSelector/matchLabels",
        ),
    ]
    .concat()
}

fn var_references() -> Vec<FieldSpec> {
    [
        in_pods(
            "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
            &in_containers("args command env/value volumeMounts/mountPath"),
        ),
        in_pods("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server"),
        existing("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
        existing("Deployment", "spec/template/metadata/annotations"),
        existing("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName"),
        existing("Service", "spec/ports/port spec/ports/targetPort"),
        existing("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
        existing("PersistentVolume", "spec/nfs/server"),
        existing("*", "metadata/labels metadata/annotations"),
    ]
    .concat()
}

fn name_references() -> Vec<References> {
    const MOUNTERS: &str = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
    const RUNNERS: &str = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";
    let to =
        |target: &str, referrers: &[Vec<FieldSpec>]| References { target: gvk(target), referrers: referrers.concat() };
    let rule_names = || existing("Role ClusterRole", "rules/resourceNames");
    let bindings = format!("{RBAC}//RoleBinding {RBAC}//ClusterRoleBinding");
    let webhooks = format!("{ADMISSION}//ValidatingWebhookConfiguration {ADMISSION}//MutatingWebhookConfiguration");
    let scaled = ["Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"]
        .map(|kind| to(kind, &[existing("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")]));
    let others = [
        to(
            "/v1/ConfigMap",
            &[
                in_pods(MOUNTERS, "volumes/configMap/name volumes/projected/sources/configMap/name"),
                in_pods(MOUNTERS, &in_containers("env/valueFrom/configMapKeyRef/name envFrom/configMapRef/name")),
                existing("Node", "spec/configSource/configMap"),
                rule_names(),
                existing("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"),
            ],
        ),
        to(
            "/v1/Secret",
            &[
                in_pods(
                    MOUNTERS,
                    "volumes/secret/secretName volumes/projected/sources/secret/name imagePullSecrets/name",
                ),
                in_pods(MOUNTERS, &in_containers("env/valueFrom/secretKeyRef/name envFrom/secretRef/name")),
                existing(
                    "Ingress",
                    r"spec/tls/secretName metadata/annotations/ingress.kubernetes.io\/auth-secret
                      metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret
                      metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret spec/tls/secretName",
                ),
                existing("ServiceAccount", "imagePullSecrets/name"),
                existing(
                    "StorageClass",
                    "parameters/secretName parameters/adminSecretName parameters/userSecretName parameters/secretRef",
                ),
                rule_names(),
                in_pods("serving.knative.dev/v1/Service", "containers/env/valueFrom/secretKeyRef/name"),
                existing("PersistentVolume", "spec/azureFile/secretName"),
            ],
        ),
        to(
            "/v1/Service",
            &[
                existing("apps//StatefulSet", "spec/serviceName"),
                existing(
                    "Ingress",
                    "spec/rules/http/paths/backend/serviceName spec/backend/serviceName
                     spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name",
                ),
                existing("apiregistration.k8s.io//APIService", "spec/service/name"),
                existing(&webhooks, "webhooks/clientConfig/service"),
            ],
        ),
        to(&format!("{RBAC}//Role"), &[existing(&format!("{RBAC}//RoleBinding"), "roleRef/name")]),
        to(&format!("{RBAC}//ClusterRole"), &[existing(&bindings, "roleRef/name")]),
        to("/v1/ServiceAccount", &[existing(&bindings, "subjects"), in_pods(RUNNERS, "serviceAccountName")]),
        to("/v1/PersistentVolumeClaim", &[in_pods(RUNNERS, "volumes/persistentVolumeClaim/claimName")]),
        to(
            "/v1/PersistentVolume",
            &[existing("PersistentVolumeClaim", "spec/volumeName"), existing("ClusterRole", "rules/resourceNames")],
        ),
        to(
            "storage.k8s.io/v1/StorageClass",
            &[
                existing("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
                existing("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
            ],
        ),
        to("scheduling.k8s.io/v1/PriorityClass", &[in_pods(RUNNERS, "priorityClassName")]),
        // kustomize's table has the version inside the group here, so this entry matches nothing.
        to("networking.k8s.io/v1/v1/IngressClass", &[existing("Ingress", "spec/ingressClassName")]),
        to(
            &format!("{ADMISSION}//ValidatingAdmissionPolicy"),
            &[existing(&format!("{ADMISSION}//ValidatingAdmissionPolicyBinding"), "spec/policyName")],
        ),
    ];
    scaled.into_iter().chain(others).collect()
}
