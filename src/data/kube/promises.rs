//! The Secrets and ConfigMaps that well-known operators make in the cluster, for an object that asks them to.

use super::Identity;
use crate::base::diag::{Span, Spanned, Str};
use crate::data::yaml::Node;

pub const EVERY_NAMESPACE: &str = "*";

/// An object that an operator will create in the cluster, although nothing renders it.
pub struct Promise {
    /// Its namespace may be [`EVERY_NAMESPACE`].
    pub identity: Identity,
    /// The keys of the object's data. `None` if only the operator knows them.
    pub keys: Option<Vec<Spanned<Str>>>,
}

/// What operators make for the object `node`, whose identity is `object`.
pub fn of(object: &Identity, node: &Node) -> Vec<Promise> {
    let named = |keys: &[&str]| Some(node.text_at(keys)).filter(|name| !name.is_empty());
    let or_own_name = |keys: &[&str]| named(keys).unwrap_or(&object.name);
    let promise = |kind: &str, namespace: &str, name: &str, keys| Promise {
        identity: Identity::new(&object.cluster, "", kind, namespace, name),
        keys,
    };
    let secret = |name: &str, keys| promise("Secret", &object.namespace, name, keys);
    let spec = node.get("spec").unwrap_or(node);
    match (object.group.as_str(), object.kind.as_str()) {
        ("cert-manager.io", "Certificate") => vec![secret(spec.text_at(&["secretName"]), None)],
        ("external-secrets.io", "ExternalSecret") => {
            vec![secret(or_own_name(&["spec", "target", "name"]), external_secret_keys(spec))]
        }
        ("external-secrets.io", "ClusterExternalSecret") => {
            let target = named(&["spec", "externalSecretSpec", "target", "name"]);
            let keys = spec.get("externalSecretSpec").and_then(external_secret_keys);
            vec![promise(
                "Secret",
                EVERY_NAMESPACE,
                target.unwrap_or(or_own_name(&["spec", "externalSecretName"])),
                keys,
            )]
        }
        ("bitnami.com", "SealedSecret") => {
            let keys = [spec.get("encryptedData"), spec.at(&["template", "data"])].into_iter().flat_map(keys_of);
            vec![secret(&object.name, Some(keys.collect()))]
        }
        ("onepassword.com", "OnePasswordItem") | ("secretgenerator.mittwald.de", _) => vec![secret(&object.name, None)],
        ("k8s.bitwarden.com", "BitwardenSecret") => vec![secret(spec.text_at(&["secretName"]), None)],
        ("secrets.doppler.com", "DopplerSecret") => {
            let namespace = named(&["spec", "managedSecret", "namespace"]).unwrap_or(&object.namespace);
            vec![promise("Secret", namespace, spec.text_at(&["managedSecret", "name"]), None)]
        }
        ("secrets.infisical.com", "InfisicalSecret") => {
            let several = spec.get("managedKubeSecretReferences").map_or(&[][..], Node::items);
            let managed =
                |it: &Node| promise("Secret", it.text_at(&["secretNamespace"]), it.text_at(&["secretName"]), None);
            several.iter().chain(spec.get("managedSecretReference")).map(managed).collect()
        }
        ("isindir.github.com", "SopsSecret") => {
            let templates = spec.get("secretTemplates").map_or(&[][..], Node::items);
            templates.iter().map(|template| secret(template.text_at(&["name"]), None)).collect()
        }
        ("postgresql.cnpg.io", "Cluster") => ["app", "superuser", "ca", "server", "replication"]
            .map(|role| secret(&format!("{}-{role}", object.name), None))
            .into(),
        ("secrets.hashicorp.com", _) => vec![secret(spec.text_at(&["destination", "name"]), None)],
        ("secrets-store.csi.x-k8s.io", "SecretProviderClass") => {
            let synced = spec.get("secretObjects").map_or(&[][..], Node::items);
            synced.iter().map(|object| secret(object.text_at(&["secretName"]), None)).collect()
        }
        ("trust.cert-manager.io", "Bundle") => [("ConfigMap", "configMap"), ("Secret", "secret")]
            .into_iter()
            .filter(|(_, key)| spec.at(&["target", key]).is_some())
            .map(|(kind, _)| promise(kind, EVERY_NAMESPACE, &object.name, None))
            .collect(),
        ("", "Service") => named(&["metadata", "annotations", "service.beta.openshift.io/serving-cert-secret-name"])
            .map(|name| secret(name, None))
            .into_iter()
            .collect(),
        _ => Vec::new(),
    }
}

fn keys_of(map: Option<&Node>) -> impl Iterator<Item = Spanned<Str>> {
    map.into_iter().flat_map(Node::entries).map(|entry| Spanned::new(entry.key.clone(), entry.key_span))
}

/// A template's `data` replaces the fetched keys, unless its `mergePolicy` is `Merge`.
fn external_secret_keys(spec: &Node) -> Option<Vec<Spanned<Str>>> {
    let none = Node::null(Span::NONE);
    let template = spec.at(&["target", "template"]).unwrap_or(&none);
    let is_set = |node: Option<&Node>| node.is_some_and(|node| !node.is_empty());
    // With either of these settings, the Secret has keys that the ExternalSecret does not list.
    if is_set(template.get("templateFrom")) || spec.text_at(&["target", "creationPolicy"]) == "Merge" {
        return None;
    }
    let mut keys: Vec<_> = keys_of(template.get("data")).collect();
    if keys.is_empty() || template.text_at(&["mergePolicy"]) == "Merge" {
        if is_set(spec.get("dataFrom")) {
            return None;
        }
        let fetched = spec.get("data").into_iter().flat_map(Node::items).filter_map(|item| item.get("secretKey"));
        keys.extend(fetched.map(|key| Spanned::new(key.value_text(), key.span)));
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    fn keys(spec: &str) -> Option<String> {
        external_secret_keys(&node(spec)).map(|keys| keys.iter().map(|key| key.as_str()).collect())
    }

    #[test]
    fn an_external_secret_has_the_keys_that_it_lists_unless_it_fetches_in_bulk() {
        assert_eq!(keys("{data: [{secretKey: A}, {secretKey: B}]}").unwrap(), "AB");
        assert_eq!(keys("{dataFrom: [{}], target: {template: {data: {T: x}}}}").unwrap(), "T");
        assert_eq!(
            keys("{data: [{secretKey: A}], target: {template: {mergePolicy: Merge, data: {T: x}}}}").unwrap(),
            "TA"
        );
        assert_eq!(keys("{data: [{secretKey: A}], dataFrom: [{}]}"), None);
    }
}
