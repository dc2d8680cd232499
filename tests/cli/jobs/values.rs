//! The values that templates read, and their functions.

use serde_json::{Value, json};

use super::{project, with_unit};
use crate::fixtures::rows;
use crate::shipped::config_map;
use crate::support::{Scratch, assert_mentions};

const WITH_PROD: &str = "-f units.yaml -f prod.yaml";

fn env(scratch: &Scratch, flags: &str) -> Value {
    config_map(&scratch.line(&format!("render {flags}")).objects(), "-env")["data"].clone()
}

#[test]
fn a_value_that_is_not_there_cannot_be_printed_in_version_two() {
    for action in [".Values.greeting", ".Values.greeting | quote", "printf \"%s\" .Values.greeting"] {
        let scratch = with_unit(&format!("env: {{A: '{{{{ {action} }}}}'}}"));
        scratch.write("prod.yaml", "greting: hi\n");
        let stderr = scratch.line(&format!("render {WITH_PROD}")).refusal();
        assert_mentions(&stderr, &["`.Values.greeting` is not set", "did you mean `greting`?", "units.yaml:5:"]);
    }
    let scratch =
        with_unit("env: {A: '{{ .Values.a | default 1 }}{{ if .Values.a }}2{{ end }}{{ (.Values.a).b | default 3 }}'}");
    assert_eq!(env(&scratch, ""), json!({"A": "13"}));
}

#[test]
fn version_one_prints_nothing_for_it() {
    let scratch = with_unit("env: {A: 'a{{ .Values.greeting }}'}");
    scratch.edit("units.yaml", "version: 2", "version: 1");
    assert_eq!(env(&scratch, ""), json!({"A": "a"}));
}

#[test]
fn a_misspelt_override_is_warned_of() {
    let scratch = project("greeting: hello\nunits: {a: {unit_templates: [job], env: {A: '{{ .Values.greeting }}'}}}\n");
    scratch.write("prod.yaml", "notes: none\ngreting: hi\n");
    let outcome = scratch.line(&format!("render {WITH_PROD}"));
    assert_mentions(&outcome.stderr, &["nothing reads `greting`; did you mean `greeting`?", "prod.yaml:2:1"]);
    assert!(!outcome.stderr.contains("`notes`"));
    outcome.success();
}

#[test]
fn every_function_of_helm_is_there_and_a_change_stays_in_its_string() {
    let scratch = with_unit(
        r#"env: {A: '{{ $_ := set .Values "x" 1 }}{{ .Values.x }}', B: '{{ .Values.x | default "unset" }}',
        C: '{{ range until 2000 }}{{ $_ := set $.Values (toString .) . }}{{ end }}{{ index .Values "1999" }}',
        D: '{{ trunc 1 "é" | b64enc }} {{ b64dec "/w==" | b64enc }}',
        E: '{{ semverCompare "^1" "1.2.0" }} {{ snakecase "FirstName" }} {{ dict "a" "b" | toToml | trim }}'}"#,
    );
    let expected = json!({"A": "1", "B": "unset", "C": "1999", "D": "ww== /w==", "E": "true first_name a = \"b\""});
    assert_eq!(env(&scratch, ""), expected);
}

#[test]
fn chance_is_real_in_output_and_the_same_on_both_sides_of_a_diff() {
    let scratch = with_unit("env: {A: '{{ randAlpha 20 }}', B: '{{ randAlpha 20 }}'}");
    let (first, second) = (env(&scratch, ""), env(&scratch, ""));
    assert!(first["A"] != first["B"] && first["A"] != second["A"]);
    assert_ne!(scratch.line("export").success(), scratch.line("export").success());
    scratch.commit_all();
    scratch.edit("units.yaml", "units:\n", "# The strings move.\nunits:\n");
    scratch.line("diff").success();
}

#[test]
fn explain_follows_each_kind_of_template_to_the_file_that_set_the_value() {
    let scratch = project(
        "app: {tag: '1', user: 7, note: a, limit: 1Gi}
units:
  a:
    unit_templates: [job]
    namespace: '{{ .Release.Namespace }}'
    vars: {RUNASUSER: '{{ .Values.app.user }}', JOB_IMAGE: tools}
    env: {TAG: 'v{{ .Values.app.tag }}'}
    kustomization_spec:
      patches:
      - target: {kind: Job}
        patch: |
          - op: add
            path: /metadata/annotations
            value:
              note: x{{ .Values.app.note }}
              limit: {{ .Values.app.limit }}
",
    );
    scratch.write("prod.yaml", "release: {namespace: shop}\napp:\n  tag: '2'\n  user: 8\n  limit: 2Gi\n");
    let explain = |subject: &str| scratch.line(&format!("explain {WITH_PROD} a {subject}")).success();
    for (subject, expected) in [
        ("ConfigMap/a-shop-env data.TAG", "reading .Values.app.tag at prod.yaml:3:8"),
        ("ConfigMap/a-shop-env", "(.Values.app.tag at prod.yaml:3:8)"),
        ("", "reading .Values.app.user at prod.yaml:4:9"),
        ("Job/a-shop spec.template.spec.securityContext.runAsUser", "reading .Values.app.user at prod.yaml:4:9"),
        ("Job/a-shop metadata.namespace", "reading .Release.Namespace at prod.yaml:1:22"),
    ] {
        assert_mentions(&explain(subject), &[expected]);
    }
    let history: Value = serde_json::from_str(&explain("Job/a-shop metadata.annotations.limit -o json")).unwrap();
    let values = &history["steps"][0]["values"];
    assert_eq!(rows(values, &["path"]), [".Values.app.limit"]);
    assert_eq!(values[0]["place"], json!({"file": "prod.yaml", "line": 5, "column": 10}));
}

#[test]
fn explain_follows_an_entry_of_images() {
    let scratch = with_unit("kustomization_spec: {images: [{name: '.*', newName: app, newTag: '{{ .Values.tag }}'}]}");
    scratch.edit("kube-job/job.yaml", "${JOB_IMAGE:-docker.io/alpine/k8s:1.34.1}", "tools");
    scratch.write("prod.yaml", "tag: v2\n");
    let line = format!("explain {WITH_PROD} a Job/a-sylva-system spec.template.spec.containers[0].image");
    assert_mentions(&scratch.line(&line).success(), &["\"app:v2\"\n  reading .Values.tag at prod.yaml:1:6"]);
}
