//! `.Capabilities`: the cluster that a chart believes it is rendered for.

use crate::base::diag::{Diagnostic, Result};
use crate::engines::template::{ListType, Struct, Value};

const HELM_VERSION: &str = "v4.2.0";
const KUBE_VERSION: &str = "v1.36.0";

/// The API versions that Helm's client library knows, in that library's order. Some were removed from Kubernetes long
/// ago.
const API_VERSIONS: &str = "\
    admissionregistration.k8s.io:v1,v1alpha1,v1beta1 internal.apiserver.k8s.io:v1alpha1 apps:v1,v1beta1,v1beta2 \
    authentication.k8s.io:v1,v1alpha1,v1beta1 authorization.k8s.io:v1,v1beta1 autoscaling:v1,v2 batch:v1,v1beta1 \
    certificates.k8s.io:v1,v1beta1,v1alpha1 coordination.k8s.io:v1alpha2,v1beta1,v1 discovery.k8s.io:v1,v1beta1 \
    events.k8s.io:v1,v1beta1 extensions:v1beta1 flowcontrol.apiserver.k8s.io:v1,v1beta1,v1beta2,v1beta3 \
    networking.k8s.io:v1,v1beta1 node.k8s.io:v1,v1alpha1,v1beta1 policy:v1,v1beta1 \
    rbac.authorization.k8s.io:v1,v1beta1,v1alpha1 resource.k8s.io:v1,v1beta2,v1beta1,v1alpha3 \
    scheduling.k8s.io:v1alpha2,v1beta1,v1 storage.k8s.io:v1beta1,v1,v1alpha1 storagemigration.k8s.io:v1beta1 \
    apiextensions.k8s.io:v1beta1,v1";

pub struct Capabilities {
    pub kube_version: KubeVersion,
    /// Such as `apps/v1`. A real cluster also has `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
    pub helm_version: &'static str,
}

/// The two entries of `api_versions` that a cluster has for a kind.
pub fn apis_of(api_version: &str, kind: &str) -> [String; 2] {
    [api_version.to_owned(), [api_version, kind].join("/")]
}

#[derive(Clone)]
pub struct KubeVersion {
    /// The whole version, with a leading `v` and any suffix that was given.
    full: String,
    numbers: Vec<u64>,
}

impl KubeVersion {
    /// At least two numbers, and then anything, as in `1.30.2-gke.1`.
    pub fn parse(text: &str) -> Result<Self> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let digits = bare.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        let numbers: Vec<u64> = digits.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers.len() < 2 {
            return Err(
                Diagnostic::general(format!("`{text}` is not a Kubernetes version")).with_help("write it as 1.34")
            );
        }
        Ok(Self { full: format!("v{bare}"), numbers })
    }

    /// The version without its suffix.
    pub(super) fn normalized(&self) -> String {
        format!("v{}", self.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }
}

impl Capabilities {
    /// The capabilities that `helm template` assumes, given its --kube-version and --api-versions.
    pub fn without_cluster(
        kube_version: Option<&str>,
        more_api_versions: impl IntoIterator<Item = String>,
    ) -> Result<Self> {
        let groups = API_VERSIONS.split(' ').filter_map(|group| group.split_once(':'));
        let known = groups.flat_map(|(group, versions)| versions.split(',').map(move |one| [group, one].join("/")));
        Ok(Self {
            kube_version: KubeVersion::parse(kube_version.unwrap_or(KUBE_VERSION))?,
            api_versions: std::iter::once("v1".into()).chain(known).chain(more_api_versions).collect(),
            helm_version: HELM_VERSION,
        })
    }

    pub(super) fn to_value(&self) -> Value {
        let object = |type_name, fields| Value::object(Struct { type_name, fields });
        let KubeVersion { full, numbers } = &self.kube_version;
        let kube = vec![
            ("Version", "Version", full.as_str().into()),
            ("Major", "Major", numbers[0].to_string().into()),
            ("Minor", "Minor", numbers[1].to_string().into()),
            ("GitVersion", "", full.as_str().into()),
            ("String", "", self.kube_version.normalized().into()),
        ];
        // Charts tell Helm 3 and later from Helm 2 by the shape of `HelmVersion`.
        let helm = vec![
            ("Version", "version", self.helm_version.into()),
            ("GitCommit", "git_commit", "".into()),
            ("GitTreeState", "git_tree_state", "clean".into()),
            ("GoVersion", "go_version", "go1.26.3".into()),
            ("KubeClientVersion", "kube_client_version", KUBE_VERSION.trim_end_matches(".0").into()),
        ];
        let api_versions = Value::list_of(ListType::VersionSet, self.api_versions.iter().map(String::as_str));
        let fields = vec![
            ("KubeVersion", "KubeVersion", object("common.KubeVersion", kube)),
            ("APIVersions", "APIVersions", api_versions),
            ("HelmVersion", "HelmVersion", object("version.BuildInfo", helm)),
        ];
        object("*common.Capabilities", fields)
    }
}
