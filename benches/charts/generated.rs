//! Charts in the shapes that are common.

use super::Files;

const HELPERS: &str = r#"{{- define "name" -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}
{{- define "labels" -}}
app.kubernetes.io/name: {{ include "name" . }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- with .Values.labels }}{{ tpl (toYaml .) $ | nindent 0 }}{{ end }}
{{- end }}
"#;

const WORKLOAD: &str = r#"apiVersion: {{ semverCompare ">=1.9-0" .Capabilities.KubeVersion.Version | ternary "apps/v1" "apps/v1beta2" }}
kind: Deployment
metadata:
  name: {{ include "name" . }}-{{ base .Template.Name | trimSuffix ".yaml" }}
  labels: {{- include "labels" . | nindent 4 }}
  annotations:
    checksum: {{ toJson .Values.settings | sha256sum }}
spec:
  template:
    spec:
      containers:
      - image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.Version }}
        env:
        {{- range $name, $value := .Values.settings }}
        - {name: {{ upper $name }}, value: {{ quote $value }}}
        {{- end }}
        resources: {{- toYaml .Values.resources | nindent 10 }}
"#;

/// Walks the values, runs each string in them as a template, and returns data as JSON.
const INTERPRETER: &str = r#"{{- define "expand" }}
{{- $top := index . 0 }}{{ $value := index . 1 }}{{ $result := $value }}
{{- if kindIs "map" $value }}
  {{- $result = dict }}
  {{- range $key, $inner := $value }}
    {{- $_ := set $result $key (include "expand" (list $top $inner) | fromJson).value }}
  {{- end }}
{{- else if and (kindIs "string" $value) (regexMatch "{{.*}}" $value) }}
  {{- $result = tpl $value $top }}
{{- end }}
{{- dict "value" $result | toJson }}
{{- end }}
{{- range $name, $unit := .Values.units }}
---
kind: ConfigMap
metadata: {name: {{ $name }}}
data: {{- (include "expand" (list $ $unit) | fromJson).value | toYaml | nindent 2 }}
{{- end }}
"#;

pub fn charts() -> [(&'static str, Files); 3] {
    let parts = (0..10).flat_map(|part| {
        let inside = move |(path, text)| (format!("charts/part{part}/{path}"), text);
        application(&format!("part{part}"), 20).into_iter().map(inside)
    });
    let fields: String =
        (0..100).map(|at| format!("      f{at}: {{a: 1, b: text, c: '{{{{ .Release.Name }}}}-{at}'}}\n")).collect();
    let units: String = (0..150).map(|unit| format!("  u{unit}:\n    spec:\n{fields}")).collect();
    [
        ("An application of 10 templates", application("web", 10)),
        ("10 subcharts of 20 templates", application("web", 1).into_iter().chain(parts).collect()),
        ("Templates in 45,000 values", chart("web", &format!("units:\n{units}"), INTERPRETER)),
    ]
}

/// With one template.
pub fn chart(name: &str, values: &str, template: &str) -> Files {
    let about = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    [("Chart.yaml", about.as_str()), ("values.yaml", values), ("templates/all.yaml", template)]
        .map(|(path, text)| (path.to_owned(), text.to_owned()))
        .into()
}

fn application(name: &str, templates: usize) -> Files {
    let settings: String = (0..20).map(|at| format!("  # What setting {at} does.\n  s{at}: {at}\n")).collect();
    let values = format!(
        "image: {{repository: registry.example/web}}\nlabels: {{team: '{{{{ .Release.Namespace }}}}'}}\n\
         resources: {{limits: {{cpu: 1, memory: 1Gi}}}}\nsettings:\n{settings}"
    );
    let workloads = (0..templates).map(|at| (format!("templates/w{at}.yaml"), WORKLOAD.to_owned()));
    chart(name, &values, HELPERS).into_iter().chain(workloads).collect()
}
