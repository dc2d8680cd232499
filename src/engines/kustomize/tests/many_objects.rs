//! Builds with enough objects and searches that the indexes are used. The indexes must see what earlier steps changed.

use super::transform;
use crate::data::yaml::Node;

fn transform_pods(fields: &str) -> Vec<Node> {
    let pod = |at| {
        let metadata = format!("{{name: p.{at:02}, namespace: ns, labels: {{app: a{at}}}}}");
        format!("apiVersion: v1\nkind: Pod\nmetadata: {metadata}\nspec: {{containers: [image: 'r.io/a{at}:old']}}")
    };
    let pods: Vec<_> = (0..20).map(pod).collect();
    transform(&pods.iter().map(String::as_str).collect::<Vec<_>>(), fields)
}

#[test]
fn a_patch_selects_by_the_labels_and_names_that_earlier_ones_gave() {
    let patch = |target: &str, path: &str, value: &str| {
        format!("- {{target: {{{target}}}, patch: '- {{op: add, path: {path}, value: {value}}}'}}\n")
    };
    let mut patches: String = (0..6).map(|at| patch(&format!("labelSelector: app=a{at}"), "/spec/a", "b")).collect();
    patches += &patch("name: ..07", "/metadata/labels/app", "moved");
    patches += &patch("labelSelector: app=a7", "/spec/found", "stale");
    patches += &patch("labelSelector: 'app in (moved, a8)'", "/spec/found", "label");
    patches += &patch("name: p.09", "/metadata/name", "q.09");
    patches += &patch("name: q.09, namespace: ns", "/spec/found", "name");
    let pods = transform_pods(&format!("patches:\n{patches}"));
    let found =
        pods.iter().filter_map(|pod| Some((pod.text_at(&["metadata", "name"]), pod.at(&["spec", "found"])?.text())));
    assert_eq!(found.collect::<Vec<_>>(), [("p.07", "label"), ("p.08", "label"), ("q.09", "name")]);
}

#[test]
fn an_entry_of_images_sees_the_names_that_earlier_ones_gave() {
    let pods = transform_pods(
        "images:
- {name: r.io/a0, newTag: first}
- {name: r.io/a1, newName: r-io/b}
- {name: r.io/b, newTag: renamed}
- {name: r.io/a1, newTag: stale}
- {name: 'r.io/a[23]', newTag: pattern}",
    );
    let image = |at: usize| pods[at].at(&["spec", "containers"]).unwrap().items()[0].text_at(&["image"]);
    let expected = ["r.io/a0:first", "r-io/b:renamed", "r.io/a2:pattern", "r.io/a3:pattern", "r.io/a10:old"];
    assert_eq!([0, 1, 2, 3, 10].map(image), expected);
}
