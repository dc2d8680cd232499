//! What `diff` finds, and what it says applying will do.

use serde_json::{Value, json};

use crate::fixtures::{config_map, job, object, on_kube_job, one_unit, rows, unit};
use crate::support::Scratch;

/// The JSON diff between two versions of one unit's objects.
pub fn between(old: &str, new: &str, spec: &str, flags: &str) -> Value {
    let (base, scratch) = (one_unit(old, spec), one_unit(new, spec));
    scratch.on_flux(&format!("diff -o json --base {} {flags}", base.path("").display())).json()
}

fn effects(changes: &Value) -> Vec<String> {
    rows(changes, &["effect", "kind"])
}

#[test]
fn list_items_pair_by_their_merge_key() {
    let [old, new] =
        ["{name: A, value: a}, {name: B, value: b}", "{name: NEW}, {name: A, value: a}, {name: B, value: c}"]
            .map(|env| job("web", &format!("env: [{env}]")));
    let list = "spec.template.spec.containers[name=main].env";
    let expected = json!([
        {"path": format!("{list}[name=B].value"), "old": "b", "new": "c"},
        {"path": format!("{list}[name=NEW]"), "new": {"name": "NEW"}},
    ]);
    assert_eq!(between(&old, &new, "", "")[0]["fields"], expected);
}

#[test]
fn absent_differs_from_every_kind_of_empty() {
    let [old, new] = ["gone: null, kept: {}", "a: {}, b: null, c: '', kept: []"]
        .map(|spec| object("example.com/v1", "Box", "web, namespace: shop", &format!("spec: {{{spec}}}")));
    let fields = json!([
        {"path": "spec.a", "new": {}}, {"path": "spec.b", "new": null}, {"path": "spec.c", "new": ""},
        {"path": "spec.gone", "old": null}, {"path": "spec.kept", "old": {}, "new": []},
    ]);
    let expected = json!([{
        "cluster": null, "unit_kind": "Kustomization", "unit": "app",
        "kind": "Box", "namespace": "shop", "name": "web", "effect": "update", "fields": fields,
    }]);
    assert_eq!(between(&old, &new, "", ""), expected);
}

#[test]
fn an_immutable_field_is_refused_unless_forced_and_is_never_ignored() {
    let (old, new) = (job("web", "args: [a]"), job("web", "args: [b]"));
    let refused = between(&old, &new, "", "");
    assert_eq!(
        rows(&refused, &["effect", "causes"]),
        [r#"refused ["spec.template.spec.containers[name=main].args[0]"]"#]
    );
    assert_eq!(effects(&between(&old, &new, "force: true", "")), ["recreate Job"]);
    assert_eq!(rows(&between(&old, &new, "", "--ignore spec.template"), &["effect", "fields"]), ["refused []"]);
}

#[test]
fn ignoring_every_field_of_an_update_hides_it() {
    let [old, new] =
        ["one", "two"].map(|value| config_map(&format!("web, labels: {{example.com/build: {value}}}"), ""));
    assert_eq!(effects(&between(&old, &new, "", "")), ["update ConfigMap"]);
    assert_eq!(between(&old, &new, "", "--ignore /metadata/labels/example.com~1build"), json!([]));
}

#[test]
fn a_job_is_not_rerun_for_its_config_map() {
    let objects = |used: &str, other: &str| {
        [job("web", "envFrom: [configMapRef: {name: used}]"), config_map("used", used), config_map("other", other)]
            .concat()
    };
    assert_eq!(
        effects(&between(&objects("", ""), &objects("a: b", ""), "", "")),
        ["not-rerun Job", "update ConfigMap"]
    );
    assert_eq!(effects(&between(&objects("", ""), &objects("", "a: b"), "", "")), ["update ConfigMap"]);
}

#[test]
fn a_new_hash_is_a_rename() {
    let scratch = one_unit("", "");
    scratch.write("app/kustomization.yaml", "configMapGenerator: [{name: made, literals: [a=one]}]\n");
    scratch.commit_all();
    let old_name = scratch.on_flux("render").objects()[0]["metadata"]["name"].clone();
    scratch.edit("app/kustomization.yaml", "one", "two");
    let changes = scratch.on_flux("diff -o json").json();
    assert_eq!((effects(&changes), &changes[0]["old_name"]), (vec!["create ConfigMap".into()], &old_name));
    assert_eq!(rows(&changes[0]["fields"], &["path"]), ["data.a", "metadata.name"]);
}

#[test]
fn a_new_discriminator_renames_every_object_of_the_unit() {
    let scratch: Scratch = on_kube_job("units:\n  a: {unit_templates: [job], hash_suffix: true, env: {A: one}}\n");
    scratch.commit_all();
    scratch.edit("units.yaml", "one", "two");
    let changes = scratch.line("diff -o json").json();
    assert_eq!(changes.as_array().unwrap().len(), 6);
    assert!(changes.as_array().unwrap().iter().all(|change| change["old_name"].is_string()), "{changes:#}");
}

#[test]
fn naming_a_unit_does_not_change_its_effects() {
    let namespace = object("v1", "Namespace", "shared", "");
    let scratch = one_unit(&(job("web", "envFrom: [configMapRef: {name: used}]") + &namespace), "");
    scratch.write("flux.yaml", ["app", "data", "gone", "broken"].map(|name| unit(name, "")).concat());
    scratch.write("data/map.yaml", config_map("used", "a: one"));
    scratch.write("gone/objects.yaml", job("moves", "args: [a]") + &namespace);
    scratch.commit_all();
    scratch.edit("flux.yaml", &unit("gone", ""), "");
    scratch.edit("data/map.yaml", "one", "two");
    scratch.write("app/moved.yaml", job("moves", "args: [b]"));
    let changes = |name| rows(&scratch.on_flux(&format!("diff {name} -o json")).json(), &["effect", "name"]);
    assert_eq!(changes("app"), ["refused moves", "not-rerun web"]);
    assert_eq!(changes("gone"), ["refused moves"]);
}

#[test]
fn a_deletion_says_if_flux_will_not_prune() {
    let marked = config_map("web, labels: {kustomize.toolkit.fluxcd.io/prune: disabled}", "");
    let causes = |old: &str, spec| rows(&between(old, "", spec, ""), &["effect", "causes"]).concat();
    assert_eq!(causes(&config_map("web", ""), "prune: true"), "delete null");
    assert_eq!(causes(&config_map("web", ""), "prune: false"), r#"delete ["prune: false"]"#);
    assert_eq!(causes(&marked, "prune: true"), r#"delete ["kustomize.toolkit.fluxcd.io/prune: disabled"]"#);
}

#[test]
fn what_flux_never_updates_is_not_refused() {
    let marked = |args| job("web, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", args);
    let changes = between(&marked("args: [a]"), &marked("args: [b]"), "", "");
    assert_eq!(rows(&changes, &["effect", "causes"]), [r#"update ["kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"]"#]);
}
