//! `explain`

use serde_json::json;

use crate::fixtures::{config_map, object, on_kube_job, one_unit, rows, secret, unit};
use crate::support::{Scratch, assert_golden, assert_mentions};

/// An image that a base, a patch, a transformer and a variable each have a hand in.
fn layered() -> Scratch {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: main\n    image: base:1\n    tty: true\n";
    let spec = "\
namePrefix: prod-
images: [{name: app, newTag: '${TAG}'}]
patches:
- target: {kind: Pod}
  patch: |
    - {op: replace, path: /spec/containers/0/image, value: app:2}
    - {op: remove, path: /spec/containers/0/tty}
postBuild:
  substitute: {TAG: v3, SPARE: x}
  substituteFrom: [{kind: ConfigMap, name: defaults}]";
    let scratch = one_unit(pod, spec);
    scratch.write("flux.yaml", scratch.read("flux.yaml") + &config_map("defaults, namespace: flux", "TAG: v0"));
    scratch
}

#[test]
fn a_unit_shows_what_won_what_lost_and_each_use() {
    assert_golden("explain/variables.txt", &layered().on_flux("explain app --set TAG=v4").success());
    let account = &layered().on_flux("explain app -o json").json()["variables"][1];
    assert_eq!(rows(&json!([account]), &["name", "value", "layer"]), ["TAG v3 unit"]);
    assert_eq!(account["place"], json!({"file": "flux.yaml", "line": 15, "column": 18}));
    assert_eq!(rows(&account["overrides"], &["value", "layer"]), ["v0 substituteFrom ConfigMap/defaults"]);
    assert_eq!(rows(&account["uses"], &["object", "field"]), ["Pod/prod-web spec.containers[0].image"]);
}

#[test]
fn an_object_shows_the_origin_of_each_line() {
    let scratch = layered();
    assert_golden("explain/object.txt", &scratch.on_flux("explain app pod/prod-web").success());
    let lines = rows(&scratch.on_flux("explain app Pod/prod-web -o json").json()["lines"], &["text"]);
    assert_eq!(lines.join("\n") + "\n", scratch.on_flux("render").success());
}

#[test]
fn a_field_shows_each_step_that_changed_it() {
    let scratch = layered();
    assert_golden("explain/field.txt", &scratch.on_flux("explain app Pod/prod-web spec.containers[0].image").success());
    let steps = |field| {
        rows(&scratch.on_flux(&format!("explain app Pod/prod-web {field} -o json")).json()["steps"], &["step", "value"])
    };
    let expected = ["resource base:1", "patch app:2", "images app:${TAG}", "substitution app:v3"];
    assert_eq!(steps("/spec/containers/0/image"), expected);
    assert_eq!(steps("spec.containers[name=main].image"), expected);
    assert_eq!(steps("metadata.name"), ["resource web", "namePrefix prod-web"]);
    assert_eq!(steps("spec.containers.0.tty"), ["resource true", "patch null"]);
}

#[test]
fn an_index_keeps_its_item_when_the_list_shifts() {
    let pod = object("v1", "Pod", "web", "spec: {containers: [{name: a, tty: true}, {name: b, tty: false}]}");
    let patches = ["remove, path: /spec/containers/0/tty", "remove, path: /spec/containers/1/tty"]
        .into_iter()
        .chain(["add, path: /spec/containers/0, value: {name: first}"])
        .map(|operation| format!("\n- {{target: {{kind: Pod}}, patch: '- {{op: {operation}}}'}}"));
    let scratch = one_unit(&pod, &format!("patches:{}", patches.collect::<String>()));
    let steps = |field| {
        rows(&scratch.on_flux(&format!("explain app Pod/web {field} -o json")).json()["steps"], &["step", "value"])
    };
    assert_eq!(steps("spec.containers[1].tty"), ["resource true", "patch null"]);
    assert_eq!(steps("spec.containers[2].tty"), ["resource false", "patch null"]);
    // The new first item never had one, so the index is read as the patch wrote it.
    assert_eq!(steps("spec.containers[0].tty"), ["resource true", "patch null"]);
}

#[test]
fn a_slip_gets_a_suggestion() {
    let scratch = layered();
    assert_mentions(&scratch.on_flux("explain ap").refusal(), &["did you mean `app`?"]);
    assert_mentions(&scratch.on_flux("explain app Pod/prod-wbe").refusal(), &["did you mean `Pod/prod-web`?"]);
    assert_mentions(&scratch.on_flux("explain app Pod/prod-web spec.contaners").refusal(), &["`containers`"]);
}

#[test]
fn a_script_is_traced_to_its_own_file() {
    let scratch = on_kube_job("units:\n  a: {unit_templates: [job], script: a.sh}\n");
    scratch.write("a.sh", "set -e\necho ${HOME}\n");
    let listing = scratch.line("explain a ConfigMap/a-sylva-system-cm").success();
    assert_mentions(listing.lines().find(|line| line.contains("echo ${HOME}")).unwrap(), &["a.sh:2:1"]);
}

#[test]
fn secrets_are_masked() {
    let scratch =
        one_unit(&(config_map("web", "url: 'db://${PASSWORD^^}@host'") + &secret("own", "key: opensesame")), "");
    let source = secret("login, namespace: flux", "PASSWORD: hunter2");
    scratch.write("flux.yaml", unit("app", "postBuild: {substituteFrom: [{kind: Secret, name: login}]}") + &source);
    for subject in ["", "ConfigMap/web", "ConfigMap/web data", "Secret/own", "Secret/own stringData.key"] {
        for format in ["text", "json"] {
            let text = scratch.on_flux(&format!("explain app {subject} -o {format}")).success().to_lowercase();
            assert!(text.contains("***") || text.contains("${password^^}"), "{text}");
            assert!(!text.contains("hunter2") && !text.contains("opensesame"), "{text}");
        }
    }
}

#[test]
fn a_variable_that_goes_only_into_secrets_is_masked() {
    let scratch = one_unit(&secret("'${NAME}'", "url: '${PASSWORD}@${NAME}'"), "postBuild: {substitute: {NAME: web}}");
    for subject in ["", "Secret/web stringData.url"] {
        let text = scratch.on_flux(&format!("explain app {subject} --set PASSWORD=hunter2")).success();
        assert_mentions(&text, &["PASSWORD = ***", "NAME = \"web\""]);
    }
}
