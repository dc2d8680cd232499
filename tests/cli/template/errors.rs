//! What an error says, and where it points.

use super::CHART_YAML;
use crate::support::{Scratch, assert_golden, assert_mentions};

const HELPERS: &str = r#"{{- define "port" -}}
{{ .number | upper }}
{{- end -}}
{{- define "ports" -}}
- {{ include "port" .Values.port }}
{{- end -}}
{{- define "labels" -}}
app: web
team: {{ .Values.team }}
{{- end -}}
"#;

fn chart(template: &str) -> Scratch {
    Scratch::new(&[
        CHART_YAML,
        ("values.yaml", "port:\n  number: 80\nteam: 'a: b'\ngreeting: |\n  hello\n  {{ .Values.user.name }}\n"),
        ("prod.yaml", "password: s3cret\nport:\n  number: 443\n"),
        ("templates/_helpers.tpl", HELPERS),
        ("templates/a.yaml", template),
    ])
}

#[test]
fn errors_name_the_template_its_includes_and_the_values() {
    let cases = [
        ("kind: A\nports:\n{{ include \"ports\" . }}\n", "-f prod.yaml"),
        ("kind: A\nlabels:\n  {{- include \"labels\" . | nindent 2 }}\n", ""),
        ("kind: A\n{{ .Values.none }}\n---\na: 1\n b: {{ .Values.none }}2\n", ""),
        ("kind: A\nmetadata:\n  annotations:\n    a: {b: {{ .Values.port.number }}}\n", ""),
        ("a: {{ tpl .Values.greeting . }}\n", ""),
        ("a: {{ include \"lables\" . }}\n", ""),
        ("a: {{ required \"set a user\" .Values.user }}\n", ""),
        ("{{ if .Values.team }}\na: 1\n", ""),
        ("a: {{ add 1 .Values.password | trunc .Values.password }}\n", "-f prod.yaml"),
        ("a: {{ range .Values.key }}{{ end }}\n", "--set other=1,key=s3cret"),
        ("a: 1\n", "-s templates/a.yml"),
    ];
    let messages =
        cases.map(|(template, flags)| chart(template).line(&format!("template . {flags}")).refusal()).concat();
    assert!(!messages.contains("s3cret"), "{messages}");
    assert_golden("template/errors.txt", &messages);
}

#[test]
fn the_schema_points_at_each_value_and_at_its_own_line() {
    let scratch = chart("");
    let schema = r#"{"properties": {
  "password": {"type": "integer"},
  "port": {"properties": {"numbers": {}}, "additionalProperties": false}
}}"#;
    scratch.write("values.schema.json", schema);
    let message = scratch.line("template . -f prod.yaml").refusal();
    assert_mentions(
        &message,
        &["prod.yaml:1:11", "values.schema.json:2:24", "prod.yaml:3:11", "did you mean `numbers`?"],
    );
    assert!(!message.contains("s3cret"), "{message}");
}

#[test]
fn flags_that_need_a_cluster_or_a_program_are_refused_by_name() {
    let scratch = chart("a: 1\n");
    for flag in ["--validate", "--dry-run=server", "--enable-dns", "--dependency-update", "--verify"] {
        assert_mentions(&scratch.line(&format!("template . {flag}")).refusal(), &[flag, "is not supported"]);
    }
    assert_mentions(&scratch.line("template . --post-renderer x").refusal(), &["--post-renderer is not supported"]);
    for flag in ["--ca-file", "--key-file", "--registry-config", "--kubeconfig"] {
        assert_mentions(&scratch.line(&format!("template . {flag} x")).refusal(), &[flag, "is not supported"]);
    }
    assert_mentions(&scratch.line("template . --kube-token x").refusal(), &["it needs a cluster"]);
}

#[test]
fn flags_without_effect_in_helm_are_accepted() {
    let scratch = chart("a: 1\n");
    let flags = "--atomic --hide-notes --force --pass-credentials --keyring k --qps 5 --repository-cache c --v=1";
    assert_eq!(scratch.line(&format!("template . {flags}")).success(), scratch.line("template .").success());
}

#[test]
fn a_failure_writes_no_file() {
    let scratch = chart("a: 1\n");
    scratch.write("templates/0.yaml", "{{ fail `late` }}");
    scratch.line("template . --output-dir out").refusal();
    assert!(!scratch.path("out").exists());
}
