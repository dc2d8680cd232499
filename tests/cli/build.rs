//! The flags of `build`, and what it refuses.

use crate::fixtures::{config_map, object};
use crate::support::{Scratch, assert_mentions};

fn base() -> Scratch {
    let objects = config_map("web, namespace: shop", "a: '${A:-x}'") + &object("v1", "Namespace", "shop", "");
    Scratch::new(&[("base/kustomization.yaml", "resources: [objects.yaml]\n"), ("base/objects.yaml", &objects)])
}

#[test]
fn objects_are_sorted_unless_told_otherwise() {
    assert_eq!(base().line("build base").objects()[0]["kind"], "Namespace");
    assert_eq!(base().line("build base --reorder none").objects()[0]["kind"], "ConfigMap");
}

#[test]
fn variables_add_substitution() {
    assert_eq!(base().line("build base").objects()[1]["data"]["a"], "${A:-x}");
    assert_eq!(base().line("build base --set A=set").objects()[1]["data"]["a"], "set");
}

#[test]
fn the_managed_by_label_is_kustomizes() {
    let labels = base().line("build base --enable-managedby-label").objects()[0]["metadata"]["labels"].clone();
    assert!(labels["app.kubernetes.io/managed-by"].as_str().unwrap().starts_with("kustomize-"), "{labels}");
}

#[test]
fn output_goes_to_a_file_or_a_folder() {
    let scratch = base();
    let expected = scratch.line("build base").success();
    assert_eq!(scratch.line("build base -o all.yaml").success(), "");
    assert_eq!(scratch.read("all.yaml"), expected);
    scratch.write("out/keep", "");
    scratch.line("build base -o out").success();
    assert_eq!(
        [scratch.read("out/v1_namespace_shop.yaml"), scratch.read("out/v1_configmap_web.yaml")].join("---\n"),
        expected
    );
    scratch.write("base/objects.yaml", "[");
    scratch.line("build base -o all.yaml").refusal();
    assert_eq!(scratch.read("all.yaml"), expected);
}

#[test]
fn a_file_outside_the_folder_needs_the_flag() {
    let scratch = base();
    scratch.write("overlay/kustomization.yaml", "resources: [../base/objects.yaml]\n");
    assert_mentions(
        &scratch.line("build overlay").refusal(),
        &["overlay/kustomization.yaml:1:13", "LoadRestrictionsNone"],
    );
    assert_eq!(scratch.line("build overlay --load-restrictor LoadRestrictionsNone").objects().len(), 2);
}

#[test]
fn a_deprecation_is_reported_once() {
    let scratch = base();
    scratch.write("base/kustomization.yaml", "resources: [objects.yaml]\ncommonLabels: {a: b}\n");
    scratch.write("kustomization.yaml", "resources: [base]\ncommonLabels: {c: d}\n");
    assert_eq!(scratch.line("build").stderr.matches("is deprecated").count(), 1);
}

#[test]
fn plugins_and_charts_run_nothing_and_are_named() {
    let scratch = base();
    for function in ["exec: {path: ./run.sh}", "container: {image: tool}"] {
        let metadata = format!("tool, annotations: {{config.kubernetes.io/function: '{function}'}}");
        scratch.write("tool.yaml", object("example.com/v1", "Tool", &metadata, ""));
        scratch.write("kustomization.yaml", "resources: [base]\ntransformers: [tool.yaml]\n");
        assert_mentions(
            &scratch.line("build --enable-alpha-plugins --enable-exec").refusal(),
            &["Tool", "plugin", "tool.yaml:"],
        );
    }
    scratch.write("kustomization.yaml", "helmCharts: [{name: web}]\n");
    assert_mentions(&scratch.line("build").refusal(), &["--enable-helm", "kustomization.yaml:1:"]);
}

#[test]
fn a_replacement_never_drops_the_tags_of_embedded_yaml() {
    let scratch = base();
    scratch.write("base/objects.yaml", config_map("web", r#"file: "a: old\nb: !Ref c\n""#));
    let replacement = "replacements: [{sourceValue: new, targets: [{select: {name: web}, fieldPaths: [data.file.a]}]}]";
    scratch.write("kustomization.yaml", format!("resources: [base]\n{replacement}"));
    assert_mentions(&scratch.line("build").refusal(), &["custom tags", "kustomization.yaml:2:"]);
}
