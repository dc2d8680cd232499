//! Whole repositories: `--recursive`, `--source`, `.sourceignore` and SOPS.

use crate::fixtures::{config_map, object, one_unit, rows, unit};
use crate::support::{Scratch, assert_mentions};

const OWN_SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system}\n";

/// `cluster` defines itself and `apps`, which takes a variable from the output of `settings`, which comes later.
fn repository() -> Scratch {
    let reads = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}";
    let adds_prefix = "patches:\n- target: {name: apps}\n  patch: '- {op: add, path: /spec/namePrefix, value: prod-}'";
    Scratch::new(&[
        ("cluster/self.yaml", &unit("cluster", &format!("{OWN_SOURCE}{adds_prefix}"))),
        ("cluster/units.yml", &(unit("apps", &format!("{OWN_SOURCE}{reads}")) + &unit("settings", OWN_SOURCE))),
        ("settings/map.yaml", &config_map("settings, namespace: flux", "COLOUR: red")),
        ("apps/map.yaml", &config_map("'${COLOUR}'", "")),
    ])
}

fn config_maps(scratch: &Scratch, flags: &str) -> Vec<String> {
    let names = scratch.line(&format!("render -f cluster -r -o name {flags}")).success();
    names.lines().filter_map(|line| line.strip_prefix("configmap/")).map(String::from).collect()
}

#[test]
fn the_output_wins_over_the_given_file_and_supplies_variables() {
    let scratch = repository();
    assert_eq!(config_maps(&scratch, ""), ["prod-red", "settings"]);
    assert_eq!(config_maps(&scratch, "apps"), ["prod-red"]);
    let listed = scratch.line("list -f cluster/self.yaml -r -o json").json();
    assert_eq!(rows(&listed, &["name", "parent"]), ["cluster null", "apps cluster", "settings cluster"]);
    assert_eq!(rows(&scratch.line("list -f cluster/self.yaml -o json").json(), &["name"]), ["cluster"]);
}

#[test]
fn a_selected_unit_fails_with_its_parent_but_not_with_a_stranger() {
    let scratch = repository();
    scratch.write("apps/broken.yaml", "[");
    assert_eq!(config_maps(&scratch, "settings"), ["settings"]);
    scratch.edit("cluster/self.yaml", "op: add", "op: test");
    assert_mentions(&scratch.line("render -f cluster -r settings").refusal(), &["unit: cluster"]);
}

#[test]
fn a_child_of_another_source_needs_a_folder() {
    let scratch = repository();
    scratch.write("settings/far.yaml", unit("far", "sourceRef: {kind: OCIRepository, name: vendor}"));
    scratch.write("checkouts/vendor/far/map.yaml", config_map("far", ""));
    let outcome = scratch.line("render -f cluster -r -o name");
    assert_mentions(&outcome.stderr, &["`far` is not rendered", "--source OCIRepository/vendor=DIR"]);
    assert!(!outcome.success().contains("configmap/far"));
    assert_mentions(&scratch.line("render -f cluster -r far").refusal(), &["--source OCIRepository/vendor=DIR"]);
    assert_eq!(
        config_maps(&scratch, "--source OCIRepository/vendor=checkouts/vendor"),
        ["prod-red", "settings", "far"]
    );
}

#[test]
fn sourceignore_hides_files_from_flux() {
    let scratch = repository();
    scratch.write("apps/draft.yaml", config_map("draft", ""));
    scratch.write("apps/.sops.yaml", "creation_rules: []\n");
    assert_eq!(config_maps(&scratch, "apps"), ["prod-draft", "prod-red"]);
    scratch.write(".sourceignore", "draft.*\n.sops.yaml\n");
    assert_eq!(config_maps(&scratch, "apps"), ["prod-red"]);
    scratch.write("apps/kustomization.yaml", "resources: [draft.yaml]\n");
    assert_mentions(
        &scratch.line("render -f cluster -r").refusal(),
        &[".sourceignore", "apps/kustomization.yaml:1:13"],
    );
}

#[test]
fn units_that_produce_units_for_ever_are_stopped() {
    let child = unit("app", "postBuild: {substitute: {NAME: '${NAME}x'}}").replace("name: app", "name: '${NAME}'");
    let scratch = one_unit(&child, "postBuild: {substitute: {NAME: x}}");
    assert_mentions(&scratch.on_flux("render -r").refusal(), &["past the limit of 32 levels"]);
}

fn encrypted(ciphertext: &str) -> String {
    let rest = format!(
        "stringData: {{PASSWORD: 'ENC[AES256_GCM,data:{ciphertext},type:str]'}}\nsops: {{mac: 'ENC[{ciphertext}]'}}"
    );
    object("v1", "Secret", "login, namespace: flux", &rest)
}

#[test]
fn an_encrypted_secret_is_printed_only_as_asked() {
    let scratch = one_unit(&encrypted("abc"), "");
    assert_mentions(&scratch.on_flux("render").refusal(), &["SOPS", "--sops mask", "app/objects.yaml:4:"]);
    let masked = scratch.on_flux("render --sops mask").objects().remove(0);
    assert_eq!((masked["stringData"]["PASSWORD"].as_str(), masked.get("sops")), (Some("**SOPS**"), None));
    assert_mentions(&scratch.on_flux("render --sops keep").success(), &["data:abc", "sops:"]);
    assert_eq!(scratch.on_flux("render --sops skip").success(), "");
    assert_eq!(rows(&scratch.on_flux("check -o json").json(), &["rule", "severity"]), ["encrypted error"]);
    assert_eq!(one_unit(&encrypted("abc"), "decryption: {provider: sops}").on_flux("check -o json").success(), "[]\n");
}

#[test]
fn an_encrypted_variable_is_set_or_masked() {
    let scratch =
        one_unit(&config_map("web", "a: '${PASSWORD}'"), "postBuild: {substituteFrom: [{kind: Secret, name: login}]}");
    scratch.write("login.yaml", encrypted("abc"));
    let render = |flags| scratch.on_flux(&format!("render -f login.yaml {flags}"));
    assert_mentions(&render("--sops keep").refusal(), &["--set PASSWORD=VALUE"]);
    assert_eq!(render("--set PASSWORD=plain").objects()[0]["data"]["a"], "plain");
    assert_eq!(render("--sops mask").objects()[0]["data"]["a"], "**SOPS**");
}

#[test]
fn diff_sees_that_ciphertext_changed() {
    let scratch = one_unit(&encrypted("abc"), "");
    scratch.commit_all();
    scratch.write("app/objects.yaml", encrypted("xyz"));
    let text = scratch.on_flux("diff").findings();
    assert_mentions(&text, &["update Secret/flux/login", "stringData.PASSWORD"]);
    assert!(!text.contains("xyz"), "{text}");
}

#[test]
fn diff_follows_a_variable_into_another_unit() {
    let scratch = repository();
    scratch.commit_all();
    scratch.edit("settings/map.yaml", "red", "blue");
    let changes = rows(&scratch.line("diff -f cluster -r -o json").json(), &["unit", "effect", "name"]);
    assert_eq!(changes, ["apps create prod-blue", "apps delete prod-red", "settings update settings"]);
}

#[test]
fn an_encrypted_secret_that_is_not_printed_stops_nothing() {
    let scratch = repository();
    scratch.write("settings/login.yaml", encrypted("abc"));
    assert_eq!(config_maps(&scratch, "apps"), ["prod-red"]);
}

#[test]
fn names_from_encrypted_variables_are_not_judged() {
    let objects = config_map("'${A,,}-tls'", "") + &config_map("'${B}-tls', labels: {a: '${A}'}", "");
    let scratch = one_unit(&objects, "postBuild: {substituteFrom: [{kind: Secret, name: login}]}");
    scratch.write("login.yaml", encrypted("abc").replace("PASSWORD", "A: 'ENC[AES256_GCM,data:x]', B"));
    assert_eq!(scratch.on_flux("check -f login.yaml -o json").success(), "[]\n");
    assert_eq!(
        scratch.on_flux("render -f login.yaml --sops mask -o name").success(),
        "configmap/**SOPS**-tls\n".repeat(2)
    );
}

#[test]
fn a_unit_may_make_its_own_source() {
    let scratch = repository();
    std::fs::rename(scratch.path("settings/map.yaml"), scratch.path("cluster/settings.yaml")).unwrap();
    scratch.write("cluster/own.yaml", config_map("'own-${COLOUR}'", ""));
    scratch.edit(
        "cluster/self.yaml",
        "  patches:",
        "  postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}\n  patches:",
    );
    assert_mentions(&scratch.line("render -f cluster/self.yaml -o name").success(), &["configmap/own-red"]);
}

#[test]
fn list_does_without_a_source_and_render_points_at_a_near_one() {
    let scratch = one_unit(&config_map("web", ""), "postBuild: {substituteFrom: [{kind: ConfigMap, name: own}]}");
    scratch.write("own.yaml", config_map("own", ""));
    assert_eq!(scratch.on_flux("list -o name").success(), "app\n");
    assert_mentions(&scratch.on_flux("render -f own.yaml").refusal(), &["this one is in `default`", "own.yaml:2:1"]);
}

#[test]
fn a_child_that_its_parent_moves_is_rendered_once() {
    let scratch = one_unit(&unit("child", "").replace(", namespace: flux", ""), "targetNamespace: flux");
    scratch.write("child/map.yaml", config_map("web", ""));
    assert_eq!(rows(&scratch.line("list -f . -r -o json").json(), &["namespace", "name"]), ["flux app", "flux child"]);
}

#[test]
fn a_cluster_may_be_only_an_overlay_or_hold_patches_of_its_units() {
    let scratch = Scratch::new(&[
        ("cluster/kustomization.yaml", "resources: [../base]\nnamespace: flux-system\n"),
        ("base/kustomization.yaml", "resources: [unit.yaml]\n"),
        ("base/unit.yaml", &unit("app", OWN_SOURCE)),
        ("app/map.yaml", &config_map("web", "")),
    ]);
    assert_eq!(config_maps(&scratch, ""), ["web"]);
    scratch.write("base/patch.yaml", unit("app", "prune: true"));
    assert_eq!(scratch.line("list -f base -o name").success(), "app\n");
}

#[test]
fn a_patch_for_all_children_need_not_match_in_each() {
    let scratch = repository();
    let handed_down = "path: /spec/patches, value: [{target: {name: settings}, patch: \"[]\"}]";
    scratch.edit("cluster/self.yaml", "{name: apps}", "{name: apps|settings}");
    let handed_down = handed_down.replace("[]", "- {op: add, path: /data/a, value: b}");
    scratch.edit("cluster/self.yaml", "path: /spec/namePrefix, value: prod-", &handed_down);
    let unmatched = || {
        scratch
            .line("check -f cluster -r -o json --allow schema,missing-namespace")
            .success()
            .matches("patch-no-match")
            .count()
    };
    assert_eq!(unmatched(), 0);
    scratch.edit("cluster/self.yaml", "{name: settings}", "{name: nothing}");
    assert_eq!(unmatched(), 2);
}
