//! Findings and explanations that lead through a chart to the user's values.

use super::{about, printing, with_chart};
use crate::fixtures::{config_map, object, rows};
use crate::support::{Scratch, assert_mentions};

/// `FILE LINE` of each finding of a rule.
fn places(scratch: &Scratch, rule: &str) -> Vec<String> {
    let mut findings = scratch.on_flux("check --helm -o json").json();
    findings.as_array_mut().unwrap().retain(|finding| finding["rule"] == rule);
    rows(&findings, &["file", "line"])
}

/// `container` starts at line 9.
fn pod(container: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: main\n    image: app:1\n    {container}\n"
    )
}

#[test]
fn a_finding_is_at_the_value_that_causes_it_and_else_at_the_template() {
    const VALUES: &str =
        "values:\n  policy: Sometimes\n  ports:\n  - containerPort: 80\n    protocl: TCP\n  fine: {limits: {cpu: 1}}";
    for (container, expected) in [
        ("imagePullPolicy: {{ .Values.policy }}", "app/objects.yaml 8"),
        ("imagePullPolicy: \"{{ .Values.policy | lower }}\"", "app/objects.yaml 8"),
        ("{{ $p := .Values.policy }}imagePullPolicy: {{ $p }}", "app/objects.yaml 8"),
        ("ports: {{ toYaml .Values.ports | nindent 4 }}", "app/objects.yaml 11"),
        ("{{ $all := toYaml .Values | fromYaml }}ports: {{ toYaml $all.ports | nindent 4 }}", "app/objects.yaml 11"),
        ("resourcez: {{ toJson .Values.fine }}", "chart/templates/all.yaml 9"),
        ("imagePullPolicy: {{ .Values.default }}", "chart/templates/all.yaml 9"),
    ] {
        let scratch = with_chart(VALUES, &pod(container));
        scratch.write("chart/values.yaml", "default: Sometimes");
        assert_eq!(places(&scratch, "schema"), [expected], "{container}");
    }
}

#[test]
fn a_finding_reaches_into_a_generated_config_map() {
    let scratch =
        with_chart("valuesFrom: [{kind: ConfigMap, name: more}]", &pod("imagePullPolicy: {{ .Values.policy }}"));
    let generator = "{name: more, namespace: shop, files: [values.yaml], options: {disableNameSuffixHash: true}}";
    scratch.write("app/kustomization.yaml", format!("resources: [objects.yaml]\nconfigMapGenerator: [{generator}]"));
    scratch.write("app/values.yaml", "# Ours.\npolicy: Sometimes\npolicyy: Never\n");
    assert_eq!(
        [places(&scratch, "schema"), places(&scratch, "unused-value")],
        [["app/values.yaml 2"], ["app/values.yaml 3"]]
    );
}

/// The paths in the messages of `unused-value`.
fn unused(scratch: &Scratch) -> Vec<String> {
    let findings = scratch.on_flux("check --helm -o json").json();
    let found = findings.as_array().unwrap().iter().filter(|finding| finding["rule"] == "unused-value");
    found.map(|finding| finding["message"].as_str().unwrap().split('`').nth(1).unwrap().to_owned()).collect()
}

#[test]
fn a_value_is_unused_only_if_no_branch_could_read_it() {
    for (actions, values, expected) in [
        ("{{ if .Values.up }}{{ .Values.a.b }}{{ end }}", "a: {b: 1, c: 2}, d: {e: 1}", &["a.c", "d"][..]),
        ("{{ if .Values.up }}{{ toYaml .Values.a }}{{ end }}", "a: {b: {c: 1}}", &[]),
        ("{{ with .Values.a }}{{ .b }}{{ $.Values.c }}{{ end }}", "a: {b: 1, c: 2}, b: 1, c: 1", &["a.c", "b"]),
        ("{{ range $k, $v := .Values.a }}{{ $v.b }}{{ end }}", "a: {any: {b: 1, c: 2}}", &["a.any.c"]),
        ("{{ range .Values.a }}{{ .b }}{{ end }}", "a: [{b: 1}, {c: 2}]", &["a[1].c"]),
        ("{{ include \"part\" (dict \"it\" .Values.a) }}", "a: {b: 1, c: 2}", &["a.c"]),
        ("{{ include (print \"pa\" \"rt\") (dict \"it\" .Values.a) }}", "a: {b: 1}", &[]),
        ("{{ $x := dict }}{{ if .Values.up }}{{ $x = .Values.a }}{{ end }}{{ $x.b }}", "a: {b: 1, c: 2}", &["a.c"]),
        ("{{ dig \"b\" 0 .Values.a }}{{ index .Values \"d-e\" }}", "a: {b: 1, c: 2}, d-e: 1", &["a.c"]),
        ("{{ index .Values.a .Release.Name }}", "a: {web: 1, other: 2}", &[]),
        ("{{ (merge (dict) .Values.a .Values.d).b }}", "a: {b: 1}, d: {b: 1, c: 2}", &["d.c"]),
        ("{{ $_ := set .Values \"x\" .Values.a }}{{ .Values.x.b }}", "a: {b: 1}", &[]),
        ("{{ tpl .Values.a . }}", "a: '{{ .Values.b }}', b: 1, c: 2", &["c"]),
        ("{{ toJson .Values | sha1sum }}", "any: 1", &[]),
        ("{{ if .Values.a }}{{ end }}", "a: {any: 1}", &[]),
        ("{{ .Values.a.b }}", "shared: &s {b: 1}, a: *s", &[]),
    ] {
        let scratch = with_chart(&format!("values: {{{values}}}"), &format!("# {actions}"));
        scratch.write("chart/templates/_part.tpl", "{{ define \"part\" }}{{ .it.b }}{{ end }}");
        assert_eq!(unused(&scratch), expected, "{actions}");
    }
}

#[test]
fn a_path_or_a_file_name_that_a_helper_is_given_is_followed() {
    let helpers = r#"
{{- define "walk" }}{{ $at := .top.Values }}{{ range split "." .key }}{{ $at = index $at . | default dict }}{{ end }}{{ $at.e }}{{ end }}
{{- define "pick" }}{{ $key := first . }}{{ range . }}{{ $key = . }}{{ end }}{{ printf "%s" $key }}{{ end }}
{{- define "longer" }}a.{{ printf "%s" . }}{{ end }}
{{- define "file" }}{{ include (print .top.Template.BasePath .path) .top }}{{ end }}
{{- define "never" }}{{ toYaml . }}{{ end }}"#;
    for (key, expected) in [
        (r#""a.b.c.d""#, &["z"][..]),
        (r#"(include "pick" (list "z" "a.b.c.d"))"#, &[]),
        (r#"(include "pick" (list "a.b.c.d"))"#, &["z"]),
        (r#"(include "longer" "b")"#, &[]),
    ] {
        let file = r#"{{ include "file" (dict "top" . "path" "/other.yaml") }}"#;
        let walk = format!(r#"# {{{{ include "walk" (dict "top" . "key" {key}) }}}}{file}"#);
        let scratch = with_chart("values: {a: {b: {c: {d: {e: 1}}}}, z: {}}", &walk);
        scratch.write("chart/templates/_helpers.tpl", helpers);
        scratch.write("chart/templates/other.yaml", "");
        assert_eq!(unused(&scratch), expected, "{key}");
    }
}

#[test]
fn a_values_file_of_the_user_declares_nothing() {
    let scratch = with_chart("", "# {{ .Values.size }}");
    scratch.edit("app/objects.yaml", "./chart,", "./chart, valuesFiles: [./chart/values.yaml, ./prod.yaml],");
    scratch.write("chart/values.yaml", "declared: 0\nspare: 0");
    scratch.write("prod.yaml", "size: 1\ndeclared: 1\nsise: 2");
    assert_eq!(places(&scratch, "unused-value"), ["prod.yaml 3"]);
}

#[test]
fn subcharts_use_values_also_when_they_are_switched_off() {
    let values =
        "values: {cache: {enabled: false, size: 1, sise: 2}, db: {size: 1}, global: {zone: a, zome: b}, declared: 1}";
    let scratch = with_chart(values, "");
    let dependency = "dependencies: [{name: db, version: 1.0.0, alias: cache, condition: cache.enabled}]";
    scratch.write("chart/Chart.yaml", about("web", "1.0.0") + dependency);
    scratch.write("chart/values.yaml", "declared: 0");
    scratch.write("chart/charts/db/Chart.yaml", about("db", "1.0.0"));
    scratch.write("chart/charts/db/templates/a.yaml", "# {{ .Values.size }} {{ .Values.global.zone }}");
    assert_eq!(unused(&scratch), ["cache.sise", "db", "global.zome"]);
    assert_mentions(&scratch.on_flux("check --helm").stdout, &["did you mean `size`?", "did you mean `zone`?"]);
}

#[test]
fn what_only_the_cluster_has_is_a_finding_in_every_format() {
    let scratch = with_chart(
        "valuesFrom: [{kind: Secret, name: login}]",
        &printing("a: '{{ lookup \"v1\" \"Pod\" \"a\" \"b\" }}'"),
    );
    let login = object("external-secrets.io/v1", "ExternalSecret", "login, namespace: shop", "spec: {dataFrom: [{}]}");
    scratch.write("app/login.yaml", login);
    scratch.commit_all();
    assert_eq!(places(&scratch, "partly-known"), ["app/objects.yaml 6", "app/objects.yaml 7"]);
    assert_mentions(&scratch.on_flux("check --helm web").stderr, &["2 warnings"]);
    let diff = scratch.on_flux("diff --helm -o markdown");
    for text in [&diff.stdout, &diff.stderr, &scratch.on_flux("explain --helm web ConfigMap/out").stderr] {
        assert_mentions(text, &["finds nothing here", "without the values of"]);
    }
}

#[test]
fn explain_goes_from_the_variable_through_the_template_to_the_post_renderer() {
    let patch = "postRenderers: [{kustomize: {patches: [{target: {name: out}, patch: '- {op: replace, path: /data/a, value: last}'}]}}]";
    let spec = format!("values: {{a: 'x-${{A}}'}}\nvaluesFrom: [{{kind: ConfigMap, name: more}}]\n{patch}");
    let scratch = with_chart(&spec, &printing("a: {{ .Values.a }}, b: '{{ .Values.b }}', c: {{ .Values.c }}"));
    scratch.write("chart/values.yaml", "c: default");
    scratch.write("app/more.yaml", config_map("more, namespace: shop", r#"values.yaml: "z: ${A}\nb: ${B}""#));
    scratch.write("flux.yaml", scratch.read("flux.yaml") + "  postBuild: {substitute: {A: one, B: two}}\n");
    let steps = |field: &str| {
        let history = scratch.on_flux(&format!("explain --helm app ConfigMap/out data.{field} -o json")).json();
        let step = |step: &serde_json::Value| {
            let variables = rows(&step["variables"], &["name"]).concat();
            format!(
                "{} {} {} {variables}",
                step["step"],
                rows(&[step["place"].clone()].into(), &["file", "line"])[0],
                step["value"]
            )
            .replace('"', "")
        };
        history["steps"].as_array().unwrap().iter().map(step).collect::<Vec<_>>()
    };
    assert_eq!(
        steps("a"),
        [
            "values app/objects.yaml 7 x-one A",
            "template chart/templates/all.yaml 5 x-one ",
            "patch app/objects.yaml 9 last "
        ]
    );
    assert_eq!(steps("b")[0], "valuesFrom app/more.yaml 5 two B");
    assert_mentions(
        &scratch.on_flux("explain --helm web ConfigMap/out data.c").success(),
        &[".Values.c at chart/values.yaml:1:"],
    );
}
