//! The units file.

use serde_json::{Value, json};

use crate::fixtures::{config_map, on_kube_job, rows};
use crate::shipped::{name, of_kind, only};
use crate::support::{Scratch, assert_mentions};

fn container(objects: &[Value]) -> &Value {
    &only(objects, "Job")["spec"]["template"]["spec"]["containers"][0]
}

/// One unit `a` on kube-job, with these fields in flow style. It is on line 4.
fn with_unit(fields: &str) -> Scratch {
    on_kube_job(&format!("units:\n  a: {{unit_templates: [job], {fields}}}\n"))
}

#[test]
fn templates_merge_in_order_and_patch_lists_append() {
    let add =
        |key: &str| format!("[{{target: {{kind: ConfigMap}}, patch: '- {{op: add, path: /data/{key}, value: x}}'}}]");
    let units = format!(
        "vars: {{A: file, B: file, C: file, D: file}}
unit_templates:
  first: {{vars: {{B: first, C: first, D: first}}, kustomization_spec: {{path: ./base, _patches: {}}}}}
  second: {{vars: {{C: second, D: second}}, kustomization_spec: {{patches: {}}}}}
units:
  a: {{unit_templates: [first, second], vars: {{D: 1.10}}, kustomization_spec: {{_patches: {}}}, info: {{}}, repo: x}}
  off: {{enabled: '{{{{ eq 1 2 }}}}'}}
",
        add("first"),
        add("second"),
        add("own")
    );
    let scratch =
        Scratch::new(&[("units.yaml", &units), ("base/map.yaml", &config_map("web", "all: '${A} ${B} ${C} ${D}'"))]);
    let expected = json!({"all": "file first second 1.10", "first": "x", "second": "x", "own": "x"});
    assert_eq!(scratch.line("render").objects()[0]["data"], expected);
}

#[test]
fn a_later_file_wins_and_keeps_its_own_folder() {
    let scratch = on_kube_job(
        "tag: one\nunits:\n  a: {unit_templates: [job], image: 'app:{{ .Values.tag }}', script: gone.sh}\n",
    );
    scratch.write("prod/values.yaml", "tag: two\nunits: {a: {script: run.sh}}\n");
    scratch.write("prod/run.sh", "date\n");
    let objects = scratch.line("render -f units.yaml -f prod/values.yaml").objects();
    assert_eq!(container(&objects)["image"], "app:two");
    assert_eq!(only(&objects, "ConfigMap")["data"]["kube-job.sh"], "date\n");
}

#[test]
fn the_long_way_keeps_a_script_literal() {
    let patch = "      - target: {kind: ConfigMap}\n        patch: |\n          - op: replace\n            \
                 path: /data/kube-job.sh\n            value: |\n          {{ .Files.Get \"a.sh\" | literal | indent 4 }}\n";
    let scratch = on_kube_job(&format!(
        "units:\n  a:\n    unit_templates: [job]\n    kustomization_spec:\n      _patches:\n{patch}"
    ));
    let script = "echo ${a[@]} $$ $<JOB_NAME>\ndate";
    scratch.write("a.sh", script);
    let objects = scratch.line("render").objects();
    assert_eq!(only(&objects, "ConfigMap")["data"]["kube-job.sh"].as_str().unwrap().trim_end(), script);
}

#[test]
fn shortcuts_reach_the_job_and_the_role() {
    let scratch = with_unit(
        "env: {A: true, B: 004, C: '', D: '${X} {{ .Values._unit_name_ }}'}, image: 'app:2', rules: [{verbs: [get]}], \
         env_from: [secretRef: {name: db}, secretRef: {name: '{{ .Values.absent | default \"\" }}'}]",
    );
    let objects = scratch.line("render").objects();
    let env = of_kind(&objects, "ConfigMap").into_iter().find(|map| name(map) == "a-sylva-system-env").unwrap();
    assert_eq!(env["data"], json!({"A": "true", "B": "004", "C": "", "D": "${X} a"}));
    let sources = json!([{"secretRef": {"name": "db"}}, {"configMapRef": {"name": "a-sylva-system-env"}}]);
    assert_eq!((&container(&objects)["envFrom"], &container(&objects)["image"]), (&sources, &json!("app:2")));
    assert_eq!(only(&objects, "Role")["rules"], json!([{"verbs": ["get"]}]));
}

#[test]
fn a_changed_script_changes_the_checksum_and_the_hash_suffix() {
    let scratch = with_unit("script: a.sh, hash_suffix: true");
    let job_for = |script| {
        scratch.write("a.sh", script);
        let objects = scratch.line("render").objects();
        let job = only(&objects, "Job");
        (name(job).to_owned(), job["spec"]["template"]["metadata"]["annotations"].clone())
    };
    let (first, second) = (job_for("date\n"), job_for("uptime\n"));
    assert!(first.0 != second.0 && first.1 != second.1);
    assert_eq!(first.0.strip_prefix("a-sylva-system-").unwrap().len(), 8);
    assert_eq!(job_for("date\n"), first);
}

#[test]
fn each_mistake_is_refused_at_its_place() {
    for (fields, parts) in [
        ("scirpt: a.sh", ["did you mean `script`?", "units.yaml:4:30"]),
        ("script: gone.sh", ["gone.sh", "units.yaml:4:38"]),
        ("script: ../outside.sh", ["outside the root", "units.yaml:4:38"]),
        ("depends_on: {b: true}", ["no such unit", "units.yaml:4:43"]),
        ("depends_on: {a: true}", ["cycle: a -> a", "units.yaml:4:43"]),
        ("image: '{{ include \"x\" . }}'", ["helm template | unitize render -f -", "units.yaml:4:"]),
        ("image: '{{ .Files.Get \"gone\" }}'", ["gone", "units.yaml:4:"]),
        ("image: '{{ required \"name it\" .Values.x }}'", ["name it", "units.yaml:4:"]),
        ("script: a.sh, kustomization_spec: {path: ./plain}", ["nothing to act on", "units.yaml:4:38"]),
    ] {
        let scratch = with_unit(fields);
        scratch.write("a.sh", "date\n");
        scratch.write("plain/map.yaml", config_map("web", ""));
        assert_mentions(&scratch.line("render").refusal(), &parts);
    }
}

#[test]
fn a_disabled_dependency_and_an_unknown_version_are_refused() {
    let scratch = on_kube_job("units:\n  a: {unit_templates: [job], depends_on: {b: true}}\n  b: {enabled: false}\n");
    assert_mentions(&scratch.line("render").refusal(), &["`b`, which is disabled"]);
    scratch.edit("units.yaml", "b: true", "b: false");
    assert_eq!(rows(&scratch.line("list -o json").json(), &["name"]), ["a"]);
    assert_mentions(
        &on_kube_job("unitize: {version: 3}\n").line("render").refusal(),
        &["version` 3", "units.yaml:3:20"],
    );
}

#[test]
fn a_repeated_key_is_warned_of() {
    let scratch = on_kube_job("units:\n  a: {unit_templates: [job], image: one}\n  a: {unit_templates: [job]}\n");
    assert_mentions(&scratch.line("render").stderr, &["`a` appears twice", "units.yaml:5:3", "units.yaml:4:3"]);
}

#[test]
fn a_source_without_a_namespace_is_in_the_releases() {
    let scratch = with_unit("kustomization_spec: {postBuild: {substituteFrom: [{kind: ConfigMap, name: own}]}}");
    scratch.write("prod.yaml", "release: {namespace: prod}\n");
    scratch.write("map.yaml", config_map("own", "JOB_IMAGE: app"));
    assert_eq!(container(&scratch.line("render -f units.yaml -f prod.yaml -f map.yaml").objects())["image"], "app");
}
