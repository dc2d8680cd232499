//! Fields that the API server requires although its schema calls them optional.

use super::report_missing;
use crate::commands::check::inventory::RBAC;
use crate::commands::check::subject::Subject;
use crate::data::kube::pods::list;
use crate::data::yaml::Node;

pub fn check(subject: &Subject) {
    let (id, root) = (&subject.manifest.id, subject.root);
    match (id.group(), id.kind.as_str()) {
        (RBAC, "Role" | "ClusterRole") => {
            for rule in list(root, "rules").iter().filter(|rule| list(rule, "nonResourceURLs").is_empty()) {
                require(subject, rule, &["apiGroups"]);
                require(subject, rule, &["resources"]);
            }
        }
        (RBAC, "ClusterRoleBinding") => {
            let accounts = list(root, "subjects").iter().filter(|own| own.text_at(&["kind"]) == "ServiceAccount");
            accounts.for_each(|account| require(subject, account, &["namespace"]));
        }
        ("", "Secret") if !crate::controllers::resource_set::awaits_copy(root) => check_secret(subject),
        ("", "PersistentVolumeClaim") => {
            require(subject, root, &["spec", "accessModes"]);
            require(subject, root, &["spec", "resources", "requests", "storage"]);
        }
        ("networking.k8s.io", "Ingress") => {
            let Some(spec) = root.get("spec") else { return };
            let paths =
                list(spec, "rules").iter().filter_map(|rule| rule.get("http")).flat_map(|http| list(http, "paths"));
            let backends = paths.filter_map(|path| path.get("backend")).chain(spec.get("defaultBackend"));
            backends.filter_map(|backend| backend.get("service")).for_each(|own| require(subject, own, &["port"]));
        }
        _ => {}
    }
}

/// Reports the first of `keys` that is absent or empty. A misspelled key is reported as unknown instead.
fn require(subject: &Subject, mut holder: &Node, keys: &[&str]) {
    for key in keys {
        let is_misspelled =
            || holder.entries().iter().any(|own| crate::base::diag::closest(&own.key, [*key]).is_some());
        match holder.get(key).filter(|value| !value.is_empty() && value.as_str() != Some("")) {
            Some(value) => holder = value,
            None if holder.as_map().is_none() || is_misspelled() => return,
            None => return report_missing(subject, holder, key),
        }
    }
}

fn check_secret(subject: &Subject) {
    let root = subject.root;
    let keys: &[&str] = match root.text_at(&["type"]) {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        _ => &[],
    };
    let has = |key| subject.manifest.data().any(|entry| entry.key == key);
    match root.text_at(&["type"]) {
        "kubernetes.io/basic-auth" if !has("username") && !has("password") => {
            report_missing(subject, root, "data.username")
        }
        "kubernetes.io/service-account-token" => {
            require(subject, root, &["metadata", "annotations", "kubernetes.io/service-account.name"]);
        }
        _ => {}
    }
    let maps = || ["data", "stringData"].into_iter().filter_map(|field| root.get(field));
    for key in keys.iter().filter(|key| !has(**key)) {
        report_missing(subject, maps().next().unwrap_or(root), key);
    }
}
