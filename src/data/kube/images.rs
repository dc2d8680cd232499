//! The container images that an object names, and how a name is read.

use std::sync::LazyLock;

use regex::Regex;

use super::Manifest;
use crate::data::yaml::Node;

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// The images of every pod in the object, wherever a custom resource keeps its pods, and the image that the object's
/// `spec` gives to an operator.
pub fn of(manifest: &Manifest) -> Vec<&Node> {
    let mut found = Vec::new();
    if manifest.id.kind != "CustomResourceDefinition" {
        found.extend(["image", "imageName"].into_iter().filter_map(|key| manifest.node.at(&["spec", key])));
        add_from_pods(&manifest.node, &mut found);
    }
    found.retain(|image| image.as_str().is_some_and(|name| !name.is_empty()));
    found
}

fn add_from_pods<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    let containers = CONTAINER_LISTS.into_iter().filter_map(|key| node.get(key)).flat_map(Node::items);
    found.extend(containers.filter_map(|container| container.get("image")));
    let volumes = node.get("volumes").into_iter().flat_map(Node::items);
    found.extend(volumes.filter_map(|volume| volume.at(&["image", "reference"])));
    // The `values` of a HelmRelease are input to its chart, and hold no pod yet.
    let fields = node.entries().iter().filter(|entry| entry.key != "values").map(|entry| &entry.value);
    node.items().iter().chain(fields).for_each(|child| add_from_pods(child, found));
}

pub fn default_pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

/// Why the grammar of image references refuses `image`, if it does. The reason quotes nothing.
pub fn fault_in(image: &str) -> Option<&'static str> {
    const LONGEST_TAG: usize = 128;
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
        let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
        let registry = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
        Regex::new(&format!("^(?:{registry}/)?{part}(?:/{part})*$")).expect("the pattern is valid")
    });
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    let (name, tag) = match tagged.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (tagged, None),
    };
    let is_tag = |tag: &str| {
        (1..=LONGEST_TAG).contains(&tag.len())
            && !tag.starts_with(['.', '-'])
            && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let is_digest = |digest: &str| {
        let (algorithm, hex) = digest.split_once(':').unwrap_or_default();
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    if !NAME.is_match(name) {
        Some("its name is not valid")
    } else if !tag.is_none_or(is_tag) {
        Some("its tag is not valid")
    } else if !digest.is_none_or(is_digest) {
        Some("its digest is not valid")
    } else {
        None
    }
}
