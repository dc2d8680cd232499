//! Generators and templates.

use super::{URL, argo_object, checkout, fields, refusal, rendered};
use crate::fixtures::{object, rows};
use crate::support::{Scratch, assert_mentions};

/// A set whose Applications have this `name`, and `note` as an annotation. `more` is fields in flow style.
pub fn set(generator: &str, name: &str, note: &str, more: &str) -> String {
    let source = format!("source: {{repoURL: '{URL}', path: chart}}");
    let spec = format!("project: default, destination: {{name: in-cluster, namespace: site}}, {source}");
    let template = format!("{{metadata: {{name: '{name}', annotations: {{note: '{note}'}}}}, spec: {{{spec}}}}}");
    argo_object("ApplicationSet", "all", &format!("generators: [{generator}], template: {template}, {more}"))
}

pub fn cluster(name: &str, labels: &str) -> String {
    let metadata = format!("{name}, namespace: argocd, labels: {{argocd.argoproj.io/secret-type: cluster, {labels}}}");
    object("v1", "Secret", &metadata, &format!("stringData: {{name: {name}, server: 'https://{name}.example'}}"))
}

fn notes(scratch: &Scratch) -> Vec<String> {
    fields(&rendered(scratch), "Application", "/metadata/annotations/note")
}

#[test]
fn the_default_syntax_looks_up_flat_names_and_leaves_the_others() {
    let generator = format!("{{git: {{repoURL: '{URL}', revision: HEAD, files: [{{path: 'teams/*.json'}}]}}}}");
    let scratch = checkout(&[
        ("apps.yaml", &set(&generator, "{{path[1]}}", "{{ owner.names.0 }} {{size}} {{absent}}", "")),
        ("teams/red/team.json", r#"{"owner": {"names": ["kim"]}, "size": 2000000}"#),
    ]);
    assert_eq!(notes(&scratch), ["kim 2e+06 {{absent}}"]);
}

#[test]
fn a_go_template_prints_a_missing_key_unless_it_is_told_to_fail() {
    let apps =
        set("{list: {elements: [{team: Red_One}]}}", "{{ normalize .team }}", "{{ .no.such }}", "goTemplate: true");
    let scratch = checkout(&[("apps.yaml", &apps)]);
    assert_eq!(fields(&rendered(&scratch), "Application", "/metadata/name"), ["red-one"]);
    assert_eq!(notes(&scratch), ["<no value>"]);
    scratch.edit("apps.yaml", "goTemplate: true", "goTemplate: true, goTemplateOptions: [missingkey=error]");
    assert_mentions(&refusal(&scratch), &["`.no` is not set", "with these parameters"]);
}

#[test]
fn a_matrix_crosses_folders_with_selected_clusters_and_a_merge_overrides() {
    let folders = format!("{{git: {{repoURL: '{URL}', revision: HEAD, directories: [{{path: 'apps/*'}}]}}}}");
    let clusters = "{clusters: {selector: {matchLabels: {env: prod}}, values: {size: small}}}";
    let merge = format!(
        "{{merge: {{mergeKeys: [name], generators: [{clusters}, {{list: {{elements: [{{name: west, values: {{size: large}}}}]}}}}]}}}}"
    );
    let note = r#"{{ .values.size }}{{ index .metadata.labels "absent" }}"#;
    let matrix = format!("{{matrix: {{generators: [{folders}, {merge}]}}}}");
    let clusters = [cluster("east", "env: prod"), cluster("lab", "env: test"), cluster("west", "env: prod")].concat();
    let apps = clusters + &set(&matrix, "{{ .path.basename }}-{{ .name }}", note, "goTemplate: true");
    let scratch = checkout(&[("apps.yaml", &apps), ("apps/blog/x", ""), ("apps/.hidden/x", "")]);
    std::fs::create_dir(scratch.path("apps/emptied")).unwrap();
    assert_eq!(fields(&rendered(&scratch), "Application", "/metadata/name"), ["blog-east", "blog-west"]);
    assert_eq!(notes(&scratch), ["small", "large"]);
}

#[test]
fn a_template_patch_changes_all_but_the_project() {
    let patch =
        r#"goTemplate: true, templatePatch: "spec: {project: other, source: {helm: {releaseName: {{ .n }}-x}}}""#;
    let scratch = checkout(&[("apps.yaml", &set("{list: {elements: [{'n': one}]}}", "a", "", patch))]);
    let objects = rendered(&scratch);
    assert_eq!(fields(&objects, "Application", "/spec/project"), ["default"]);
    assert_eq!(fields(&objects, "ConfigMap", "/metadata/name"), ["one-x"]);
}

#[test]
fn two_rows_with_one_name_are_refused() {
    let scratch = checkout(&[("apps.yaml", &set("{list: {elements: [{a: b}, {a: c}]}}", "same", "", ""))]);
    assert_mentions(&refusal(&scratch), &["two Applications named `same`"]);
}

#[test]
fn a_set_that_needs_unknown_clusters_says_how_to_describe_them() {
    let scratch = checkout(&[("apps.yaml", &set("{clusters: {}}", "{{name}}", "{{metadata.labels.env}}", ""))]);
    let findings = scratch.line("check --offline -o json").json();
    assert_mentions(&rows(&findings, &["rule", "message"]).concat(), &["not-rendered", "destinations:"]);
    scratch.write(".unitize.yaml", "{version: 1, argocd: {destinations: {in-cluster: {labels: {env: prod}}}}}");
    assert_eq!(notes(&scratch), ["prod"]);
}
