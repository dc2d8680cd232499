//! What identifies an object.

use std::fmt;

use crate::base::diag::Str;
use crate::data::yaml::Node;
use crate::data::yaml::decode::record;

record! {
    /// A group, version and kind to select by. An empty part selects any.
    #[derive(PartialEq, Eq)]
    pub struct Gvk {
        "group" group: Str,
        "version" version: Str,
        "kind" kind: Str,
    }
}

impl Gvk {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn selects(&self, id: &Id) -> bool {
        let fits = |wanted: &Str, actual: &str| wanted.is_empty() || wanted == actual;
        fits(&self.kind, &id.kind) && fits(&self.version, id.version()) && fits(&self.group, id.group())
    }

    /// Whether this selector selects every kind that `other` selects.
    pub fn covers(&self, other: &Gvk) -> bool {
        let fits = |wanted: &Str, actual: &Str| wanted.is_empty() || wanted == actual;
        fits(&self.kind, &other.kind) && fits(&self.version, &other.version) && fits(&self.group, &other.group)
    }
}

/// The API version, kind and name that an object declares. [`super::Identity`] is how a cluster tells objects apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id {
    pub api_version: Str,
    pub kind: Str,
    pub name: Str,
    /// As written: empty if there is none.
    pub namespace: Str,
    /// This follows kustomize's fixed list of cluster-scoped kinds, which has no custom resource.
    pub is_cluster_scoped: bool,
}

impl Id {
    /// The effective namespace of a cluster-scoped object, as kustomize spells it.
    pub const NO_NAMESPACE: &str = "_non_namespaceable_";
    pub fn of(node: &Node) -> Self {
        let text = |keys| node.at(keys).map(Node::value_text).unwrap_or_default();
        let (api_version, kind) = (text(&["apiVersion"]), text(&["kind"]));
        let is_cluster_scoped = is_cluster_scoped(&api_version, &kind);
        Self {
            api_version,
            kind,
            name: text(&["metadata", "name"]),
            namespace: text(&["metadata", "namespace"]),
            is_cluster_scoped,
        }
    }

    pub fn new(api_version: &str, kind: &str, name: &str, namespace: &str) -> Self {
        let is_cluster_scoped = is_cluster_scoped(api_version, kind);
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            name: name.into(),
            namespace: namespace.into(),
            is_cluster_scoped,
        }
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version.split_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    /// The namespace that counts for identity.
    pub fn effective_namespace(&self) -> &str {
        match self.namespace.as_str() {
            _ if self.is_cluster_scoped => Self::NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    /// A key that is equal for two ids if kustomize treats them as the same object.
    pub fn key(&self) -> [&str; 4] {
        [&self.name, &self.kind, self.effective_namespace(), &self.api_version]
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    /// Whether this is a custom resource for which an operator may make workloads and Services.
    pub fn may_be_operated(&self) -> bool {
        const MAKE_NO_WORKLOAD: [&str; 4] = [".k8s.io", ".fluxcd.io", "cert-manager.io", "external-secrets.io"];
        self.group().contains('.') && !MAKE_NO_WORKLOAD.iter().any(|group| self.group().ends_with(group))
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }
}

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

/// The cluster-scoped kinds of Kubernetes v1.21, in the versions it had.
fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    const BOTH: &[&str] = &["v1", "v1beta1"];
    let (group, versions) = match kind {
        "Namespace" | "Node" | "NodeProxyOptions" | "PersistentVolume" | "ComponentStatus" => {
            return api_version == "v1";
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => ("admissionregistration.k8s.io", BOTH),
        "CustomResourceDefinition" => ("apiextensions.k8s.io", BOTH),
        "APIService" => ("apiregistration.k8s.io", BOTH),
        "CertificateSigningRequest" => ("certificates.k8s.io", BOTH),
        "FlowSchema" | "PriorityLevelConfiguration" => ("flowcontrol.apiserver.k8s.io", &BOTH[1..]),
        "IngressClass" => ("networking.k8s.io", BOTH),
        "RuntimeClass" => ("node.k8s.io", BOTH),
        "PodSecurityPolicy" => ("policy", &BOTH[1..]),
        "ClusterRole" | "ClusterRoleBinding" => ("rbac.authorization.k8s.io", BOTH),
        "PriorityClass" => ("scheduling.k8s.io", BOTH),
        "CSIDriver" | "CSINode" | "StorageClass" | "VolumeAttachment" => ("storage.k8s.io", BOTH),
        _ => return false,
    };
    api_version.split_once('/').is_some_and(|(own, version)| own == group && versions.contains(&version))
}
