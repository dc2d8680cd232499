//! The clusters that Argo CD knows. Each is a Secret in its namespace.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;

use super::{Destination, IN_CLUSTER_SERVER};
use crate::base::diag::Str;
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;

pub(super) const TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";
pub(super) const IN_CLUSTER_NAME: &str = "in-cluster";

/// What a cluster's Secret says, besides how to log in.
#[derive(Clone)]
pub struct KnownCluster {
    pub name: Text,
    pub server: Text,
    pub project: Text,
    pub labels: Option<Node>,
    pub annotations: Option<Node>,
}

impl KnownCluster {
    /// `None` unless `object` is the Secret of a cluster.
    pub fn of(object: &Node) -> Option<Self> {
        if object.text_at(&["kind"]) != "Secret" || object.text_at(&["metadata", "labels", TYPE_LABEL]) != "cluster" {
            return None;
        }
        let metadata = |field| object.at(&["metadata", field]).filter(|map| !map.is_empty()).cloned();
        Some(Self {
            name: field_of(object, "name"),
            server: field_of(object, "server"),
            project: field_of(object, "project"),
            labels: metadata("labels"),
            annotations: metadata("annotations"),
        })
    }

    /// A cluster that the user describes in place of its Secret.
    pub fn described(name: &Text, server: Text, labels: Option<&Node>, annotations: Option<&Node>) -> Self {
        let as_texts = |map: Option<&Node>| {
            let entries = map.map_or(&[][..], Node::entries).iter();
            Node::record(
                entries.map(|it| (it.key.as_str(), Node::string(it.value.value_text(), it.value.span))),
                name.span,
            )
        };
        let (mut labels, annotations) = (as_texts(labels), Some(as_texts(annotations)).filter(|map| !map.is_empty()));
        labels.ensure_map(&[]).get_or_insert(TYPE_LABEL, || Node::string("cluster", name.span));
        Self { name: name.clone(), server, project: Text::default(), labels: Some(labels), annotations }
    }
}

/// A value that is not base64, such as an encrypted one, is left as it is.
fn field_of(secret: &Node, key: &str) -> Text {
    if let Some(plain) = secret.at(&["stringData", key]) {
        return Text::new(plain.value_text(), plain.span);
    }
    let Some(encoded) = secret.at(&["data", key]) else { return Text::default() };
    let decoded = BASE64_STANDARD.decode(encoded.text().trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Text::new(decoded.map_or_else(|| encoded.value_text(), Str::from), encoded.span)
}

/// Tells that a destination which is given by its name and one which is given by its server are the same cluster.
#[derive(Default)]
pub struct Destinations {
    servers_by_name: HashMap<Str, Str>,
    names_by_server: HashMap<Str, Str>,
}

impl FromIterator<KnownCluster> for Destinations {
    fn from_iter<T: IntoIterator<Item = KnownCluster>>(clusters: T) -> Self {
        let mut all = Self::default();
        for KnownCluster { name, server, .. } in clusters {
            let server = Str::from(server.trim_end_matches('/'));
            all.servers_by_name.insert(name.value.clone(), server.clone());
            all.names_by_server.insert(server, name.value);
        }
        all
    }
}

impl Destinations {
    /// `destination`, with both its name and its server where they are known.
    pub fn complete(&self, destination: &Destination) -> Destination {
        let mut whole = destination.clone();
        if whole.server.is_empty() {
            let built_in = (whole.name.value == IN_CLUSTER_NAME).then(|| IN_CLUSTER_SERVER.into());
            whole.server.value = self.servers_by_name.get(&whole.name.value).cloned().or(built_in).unwrap_or_default();
        } else {
            whole.server.value = whole.server.trim_end_matches('/').into();
            let built_in = (whole.server.value == IN_CLUSTER_SERVER).then(|| IN_CLUSTER_NAME.into());
            whole.name.value = self.names_by_server.get(&whole.server.value).cloned().or(built_in).unwrap_or_default();
        }
        whole
    }
}

impl Destination {
    /// What to call the cluster, unless it is the one that Argo CD runs in.
    pub(super) fn other_cluster(&self) -> Option<&str> {
        match (self.server.as_str(), self.name.as_str()) {
            (IN_CLUSTER_SERVER, _) => None,
            (server, "") => Some(server.split_once("://").map_or(server, |(_, address)| address)),
            (_, name) => Some(name),
        }
    }
}
