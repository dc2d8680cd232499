//! The container images that an object names.

use super::Manifest;
use crate::yaml::Node;

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Those of every pod in the object, wherever a custom resource keeps it, and the image that an operator is given.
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
    // What a HelmRelease gives its chart is not yet a pod.
    let fields = node.entries().iter().filter(|entry| entry.key != "values").map(|entry| &entry.value);
    node.items().iter().chain(fields).for_each(|child| add_from_pods(child, found));
}
