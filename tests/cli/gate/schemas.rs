//! Where schemas come from, and what they say beyond types. `apiserver_check` holds the verdicts to a real server's.

use serde_json::json;

use super::{assert_finds, assert_quiet, cluster, found, registry, release};
use crate::fixtures::{config_map, job, object};
use crate::sources::servers::{Server, response};
use crate::support::{Scratch, assert_mentions};

pub const CRD: &str = include_str!("../../data/apiserver/crd.yaml");

fn a_box(spec: &str) -> String {
    object("check.example.com/v1", "Box", "a, namespace: apps", &format!("spec: {{size: 1, {spec}}}"))
}

#[test]
fn the_kinds_of_flux_need_no_crd() {
    for (objects, start, part) in [
        (release("web", "valuez: {}"), "error schema", "did you mean `values`?"),
        (release("web", "").replace("HelmRelease", "HelmRelese"), "error schema", "did you mean `HelmRelease`?"),
        (release("web", "").replace("io/v2", "com/v2"), "error schema", "use `helm.toolkit.fluxcd.io/v2`"),
        (release("web", "").replace("v2", "v2beta2"), "warning deprecated-api", "is removed in Flux 2.8"),
        (release("web", "").replace("chartRef", "values"), "error schema", "either chart or chartRef must be set"),
    ] {
        assert_finds(&cluster(&(registry() + &objects)), "", start, part);
    }
}

#[test]
fn the_version_of_kubernetes_decides_kinds_and_fields() {
    let spec = "spec: {priorityLevelConfiguration: {name: a}}";
    let old = cluster(&object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "a", spec));
    assert_finds(&old, "--kube-version 1.31", "warning deprecated-api", "is removed in Kubernetes 1.32");
    assert_finds(&old, "--kube-version 1.32", "error schema", "use `flowcontrol.apiserver.k8s.io/v1`");
    let new = cluster(&job("a, namespace: apps", "securityContext: {appArmorProfile: {type: Unconfined}}"));
    assert_quiet(&new, "--kube-version 1.30");
    assert_finds(&new, "--kube-version 1.29", "error schema", "appArmorProfile");
}

#[test]
fn a_crd_has_more_to_say_than_types() {
    for (spec, part) in [
        ("range: {max: 2}", "`spec.range` breaks a rule of its CRD: min is above 2"),
        ("range: {max: 5, wait: 2h}", "`spec.range.wait` breaks a rule"),
        ("source: {git: a, oci: b}", "must fit exactly one of `git`, `oci`"),
        ("formats: {date: soon}", "must have the format `date`"),
        ("ports: [port: 1, {port: 1, protocol: TCP}]", "has the `port` and `protocol` of an earlier item"),
        ("parts: [null]", "`spec.parts[0]` is null"),
    ] {
        assert_finds(&cluster(&(CRD.to_owned() + &a_box(spec))), "", "error schema", part);
    }
}

#[test]
fn a_pattern_that_go_refuses_is_not_run() {
    let crd = CRD.replace(r"^\p{L}+$", "^((a{1,100}){1,100}){1,10}b$");
    let scratch = cluster(&(crd + &a_box(&format!("word: {}", "a".repeat(2000)))));
    assert_finds(&scratch, "", "error schema", "has a pattern that the server refuses");
}

#[test]
fn a_wide_crd_still_suggests() {
    let fields: String = (0..500).map(|at| format!("              option{at}x: {{type: string}}\n")).collect();
    assert_finds(
        &cluster(&(CRD.to_owned() + &fields + &a_box("colur: red"))),
        "",
        "error schema",
        "did you mean `colour`?",
    );
}

#[test]
fn a_null_that_the_server_accepts_is_a_warning_unless_it_leaves_a_field_out() {
    for (objects, part) in [
        (config_map("a, namespace: apps", "key: null"), "`data.key` is null"),
        (config_map("a, namespace: apps, labels: {team: null}", ""), "`metadata.labels.team` is null"),
        (job("a, namespace: apps", "args: [a, null]"), "args[1]` is null"),
    ] {
        assert_finds(&cluster(&objects), "", "warning schema", part);
    }
    assert_quiet(&cluster(&job("a, namespace: apps, creationTimestamp: null, annotations: null", "args: null")), "");
}

#[test]
fn help_offers_only_what_would_pass() {
    for (container, help) in [
        ("livenessProbe: {}", "tcpSocket, grpc"),
        ("ports: [containerPort: '80']", "remove the quotes"),
        ("ports: [containerPort: '{x}']", "write a whole number"),
        ("ports: [containerPort: '1.5']", "write a whole number"),
        ("tty: 'true'", "remove the quotes"),
        ("tty: '1'", "write a boolean"),
    ] {
        let all = found(&cluster(&job("a, namespace: apps", container)), "").concat();
        assert!(all.contains(help) && !all.contains("sleep"), "{all}");
    }
}

#[test]
fn a_time_zone_must_exist() {
    let in_zone = |zone: &str| {
        let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}";
        let spec =
            format!("spec: {{schedule: '@daily', timeZone: {zone}, jobTemplate: {{spec: {{template: {pod}}}}}}}");
        cluster(&object("batch/v1", "CronJob", "a, namespace: apps", &spec))
    };
    ["Europe/Paris", "US/Eastern", "UTC", "Etc/GMT+1"].iter().for_each(|zone| assert_quiet(&in_zone(zone), ""));
    for (zone, help) in
        [("Europe/Pariss", "`Europe/Paris`?"), ("europe/paris", "`Europe/Paris`?"), ("Local", "tz database")]
    {
        assert_finds(&in_zone(zone), "", "error schema", help);
    }
}

fn json_schema() -> String {
    let size = json!({"oneOf": [{"type": "integer"}, {"type": "string"}]});
    let spec =
        json!({"properties": {"size": size, "inner": {"$ref": "#/definitions/spec"}}, "additionalProperties": false});
    json!({"type": "object", "properties": {"spec": {"$ref": "#/definitions/spec"}}, "definitions": {"spec": spec}})
        .to_string()
}

fn with_boxes() -> Scratch {
    cluster(&(a_box("inner: {size: true}") + &object("check.example.com/v1", "Crate", "a, namespace: apps", "")))
}

#[test]
fn json_schemas_are_found_in_a_folder() {
    for (file, flag) in [
        ("schemas/check.example.com/box_v1.json", "schemas"),
        ("schemas/box-check-v1.json", "schemas"),
        ("schemas/v1/box.json", "schemas/{{.ResourceAPIVersion}}/{{.ResourceKind}}.json"),
    ] {
        let scratch = with_boxes();
        scratch.write(file, json_schema());
        assert_finds(&scratch, &format!("--crds {flag}"), "error schema", "`spec.inner.size` fits 0 of the forms");
        assert_mentions(&scratch.on_flux(&format!("check --crds {flag}")).stderr, &["; 1 object had no schema"]);
    }
}

#[test]
fn json_schemas_are_fetched_by_a_pattern_and_kept() {
    let server = Server::start(|request| match request.target.as_str() {
        "/check.example.com/box_v1.json" => response("200 OK", json_schema()),
        _ => response("404 Not Found", ""),
    });
    let flag =
        format!("--crds http://{}/{}", server.address, "{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json");
    let scratch = with_boxes();
    assert_mentions(&scratch.on_flux(&format!("check {flag}")).findings(), &["spec.inner.size"]);
    assert_eq!(found(&scratch, &flag).len(), 1);
    assert_eq!(server.requests("").len(), 2);
}

#[test]
fn what_cannot_serve_as_a_schema_is_refused() {
    let scratch = with_boxes();
    assert_mentions(&scratch.on_flux("check --crds {{.Kind}}.json").refusal(), &["ResourceKind"]);
    assert_mentions(&scratch.on_flux("check --crds absent/v-{{.Group}}/{{.ResourceKind}}.json").refusal(), &["absent"]);
    scratch.write("box_v1.json", r#"{"properties": {"spec": {"$ref": "other.json"}}}"#);
    assert_mentions(&scratch.on_flux("check --crds box_v1.json").failure(), &["box_v1.json:1:34", "standalone"]);
}

#[test]
fn a_json_schema_has_every_keyword_and_those_of_its_crd() {
    let list = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
    let properties = json!({
        "size": {"minimum": 0, "exclusiveMinimum": true},
        "mode": {"const": "fast"},
        "tags": {"contains": {"const": "web"}},
        "note": {"type": "string", "nullable": true},
        "kept": {"default": 1},
        "ports": list,
    });
    let spec = json!({"properties": properties, "required": ["kept"], "dependentRequired": {"user": ["group"]}});
    let check = |fields: &str| {
        let scratch = cluster(&a_box(fields));
        scratch.write("box_v1.json", json!({"properties": {"spec": spec}, "additionalProperties": false}).to_string());
        scratch
    };
    assert_quiet(&check("mode: fast, tags: [a, web], note: null, user: a, group: b"), "--crds box_v1.json");
    assert_quiet(&check("mode: '**UNKNOWN**'"), "--crds box_v1.json");
    for (fields, expected) in [
        ("mode: slow", "`spec.mode` must be"),
        ("tags: [a]", "`spec.tags` has 0 items"),
        ("user: a", "`spec` must have `group`"),
        ("ports: [{name: a}, {name: a}]", "two items with the same `name`"),
    ] {
        assert_finds(&check(fields), "--crds box_v1.json", "error schema", expected);
    }
}
