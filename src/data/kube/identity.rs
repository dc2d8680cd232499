//! What makes two objects the same object.

use std::fmt;

use super::Id;
use crate::base::diag::Str;

/// A cluster that objects are applied to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cluster {
    /// The name of the cluster where Flux starts. Empty if the run has only one cluster and knows no name for it.
    pub name: Str,
    /// The steps that lead on from there: each `kubeConfig` as `NAMESPACE/NAME`, and each destination by its name. It is
    /// empty for that cluster itself.
    pub kube_config: Str,
}

impl Cluster {
    /// The cluster that a `kubeConfig` stored in this cluster gives access to.
    pub fn behind(&self, namespace: &str, name: &str) -> Self {
        self.leading_to(&format!("{namespace}/{name}"))
    }

    /// Another cluster, which a controller in this one knows as `name`.
    pub fn leading_to(&self, name: &str) -> Self {
        let separator = if self.kube_config.is_empty() { "" } else { " > " };
        Self { name: self.name.clone(), kube_config: format!("{}{separator}{name}", self.kube_config).into() }
    }
}

/// Two objects have the same identity if an API server stores them as one. The API version plays no part.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity {
    pub cluster: Cluster,
    pub group: Str,
    pub kind: Str,
    /// Empty if the kind is cluster-scoped.
    pub namespace: Str,
    pub name: Str,
}

impl Identity {
    pub fn new(cluster: &Cluster, group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(Str::from);
        Self { cluster: cluster.clone(), group, kind, namespace, name }
    }

    /// An object that names no namespace goes to `default`, as with kubectl.
    pub fn of(cluster: &Cluster, id: &Id) -> Self {
        let namespace = match id.namespace.as_str() {
            _ if id.is_cluster_scoped => Str::new(),
            "" => "default".into(),
            _ => id.namespace.clone(),
        };
        let (group, kind, name) = (id.group().into(), id.kind.clone(), id.name.clone());
        Self { cluster: cluster.clone(), group, kind, namespace, name }
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    pub fn named(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }
}

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cluster_counts_and_the_version_does_not() {
        let (home, id) = (Cluster::default(), Id::new("apps/v1", "Deployment", "web", ""));
        let identity = Identity::of(&home, &id);
        assert_eq!(identity, Identity::of(&home, &Id::new("apps/v1beta2", "Deployment", "web", "default")));
        assert_ne!(identity, Identity::of(&home.behind("flux-system", "east"), &id));
        assert_eq!(Identity::of(&home, &Id::new("v1", "Namespace", "a", "stray")).to_string(), "Namespace/a");
    }
}
