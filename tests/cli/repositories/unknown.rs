//! Values that only the cluster has.

use super::{repository, site, unit};
use crate::fixtures::{config_map, job, object, rows, secret};
use crate::support::{Scratch, assert_mentions};

const READS_LOGIN: &str = "postBuild: {substituteFrom: [{kind: Secret, name: login}]}";

/// The unit `app` reads the Secret `login`, which `maker` may promise.
fn reading(objects: &str, maker: &str) -> Scratch {
    let units = unit("flux-system", "cluster", "") + &unit("app", "app", READS_LOGIN);
    repository(&[("cluster/units.yaml", &(units + maker)), ("app/objects.yaml", objects)])
}

fn external_secret(spec: &str) -> String {
    object("external-secrets.io/v1", "ExternalSecret", "login, namespace: flux-system", &format!("spec: {{{spec}}}"))
}

fn findings_in_app(scratch: &Scratch, flags: &str) -> Vec<String> {
    let all = rows(&scratch.line(&format!("check -o json {flags}")).json(), &["file", "rule"]);
    all.into_iter().filter(|row| row.starts_with("app/")).collect()
}

#[test]
fn an_operators_value_blocks_only_render_and_causes_no_finding() {
    let objects = job("'${A,,}', namespace: default, labels: {a: '${A}'}", "ports: [{containerPort: '${A}'}]");
    let sealed = object(
        "bitnami.com/v1alpha1",
        "SealedSecret",
        "login, namespace: flux-system",
        "spec: {encryptedData: {A: x}}",
    );
    let item = object("onepassword.com/v1", "OnePasswordItem", "login, namespace: flux-system", "spec: {}");
    for maker in [external_secret("data: [{secretKey: A}]"), external_secret("dataFrom: [{}]"), sealed, item] {
        let scratch = reading(&objects, &maker);
        assert_eq!(findings_in_app(&scratch, ""), [""; 0], "{maker}");
        scratch.line("diff").success();
        assert_mentions(&scratch.line("explain app").success(), &["substituteFrom Secret/login"]);
        assert_mentions(
            &scratch.line("render").refusal(),
            &["`A` has a value that only the cluster knows", "--mask-unknown"],
        );
        assert_eq!(scratch.line("render app --mask-unknown -o name").success(), "job.batch/**UNKNOWN**\n");
        assert_eq!(scratch.line("render app --set A=b -o name").success(), "job.batch/b\n");
    }
}

#[test]
fn a_key_that_the_operator_will_not_make_is_not_set() {
    let scratch = reading(&site("${TUNEL}"), &external_secret("data: [{secretKey: TUNNEL}]"));
    assert_mentions(&scratch.line("check").failure(), &["`TUNEL` is not set", "did you mean `TUNNEL`?"]);
}

#[test]
fn a_source_that_nothing_makes_is_a_warning_unless_it_is_a_slip_or_declared() {
    let scratch = reading(&site("x${A}"), "");
    assert_mentions(&scratch.line("check").success(), &["no Secret `login`", "--external Secret/flux-system/login"]);
    assert!(!scratch.line("check --external Secret/login").success().contains("`login`"));
    // With named inputs the user says what there is.
    assert_mentions(&scratch.line("check -f cluster").failure(), &["no Secret `login`"]);
    let misspelt = reading(&site("x${A}"), &crate::fixtures::secret("logins, namespace: flux-system", "A: a"));
    assert_mentions(&misspelt.line("check").failure(), &["did you mean `logins`?"]);
}

#[test]
fn a_source_that_is_applied_by_hand_has_the_namespace_of_its_kustomization() {
    let scratch = reading(&site("x${A}"), &crate::fixtures::secret("login-id, namespace: flux-system", "A: a"));
    assert_mentions(&scratch.line("check").success(), &["no Secret `login`"]);
    scratch.edit("cluster/units.yaml", "app, namespace: flux-system", "app, namespace: web");
    scratch.edit(
        "cluster/units.yaml",
        "name: flux-system}, postBuild",
        "name: flux-system, namespace: flux-system}, postBuild",
    );
    scratch.write("bootstrap/kustomization.yaml", "namespace: web\nresources: [secrets/login.yaml]");
    scratch.write("bootstrap/secrets/login.yaml", crate::fixtures::secret("login", "A: given"));
    assert_eq!(scratch.line("render app").objects()[0]["data"]["k"], "xgiven");
}

#[test]
fn a_unit_waits_for_the_failed_one_that_would_make_its_source() {
    let scratch = reading(&site("x${A}"), &unit("secrets", "secrets", ""));
    scratch.write("secrets/kustomization.yaml", "secretGenerator: [{name: login, envs: [lost.env]}]");
    let error = scratch.line("render app -f cluster").refusal();
    assert!(error.contains("lost.env") && !error.contains("no Secret"), "{error}");
}

#[test]
fn an_unknown_value_is_handed_down_to_children() {
    let patch = r#"patches: [{target: {name: site}, patch: "- op: add\n  path: /data/p\n  value: ${A}"}]"#;
    let children = unit("child", "child", &format!("postBuild: {{substitute: {{B: '${{A}}.example'}}}}, {patch}"))
        + &unit("lost", "${A}", "");
    let scratch = reading(&children, &external_secret("dataFrom: [{}]"));
    scratch.write("child/site.yaml", site("${B}") + &config_map("'${B}', namespace: default", ""));
    let data = scratch.line("render child --mask-unknown --order source").objects()[0]["data"].clone();
    assert_eq!([&data["k"], &data["p"]], ["**UNKNOWN**.example", "**UNKNOWN**"]);
    assert_mentions(&scratch.line("check").success(), &["`lost` is not rendered: its folder depends on"]);
}

#[test]
fn a_name_that_is_hashed_from_ciphertext_is_no_rename() {
    let env = |text| format!("A=ENC[AES256_GCM,data:{text},type:str]\nsops_mac=ENC[AES256_GCM,data:{text},type:str]\n");
    let scratch = repository(&[
        (
            "cluster/units.yaml",
            &(unit("flux-system", "cluster", "") + &unit("app", "app", "decryption: {provider: sops}")),
        ),
        (
            "app/kustomization.yaml",
            "namespace: default\nresources: [job.yaml]\nsecretGenerator: [{name: login, envs: [a.env]}]\n",
        ),
        ("app/job.yaml", &job("web", "envFrom: [secretRef: {name: login}]")),
        ("app/a.env", &env("old")),
    ]);
    assert_eq!(findings_in_app(&scratch, ""), [""; 0]);
    scratch.write("app/a.env", env("new"));
    let changes = scratch.line("diff -o json").json();
    let secret = changes.as_array().unwrap().iter().find(|change| change["kind"] == "Secret").unwrap();
    assert_eq!([&secret["name"], &secret["effect"]], ["login-**SOPS**", "update"]);
    assert_eq!(rows(&secret["fields"], &["path"]), ["data.A"]);
}

#[test]
fn an_operator_makes_nothing_up_from_an_unknown_value() {
    let scratch = reading(&site("a ${A//-/_} ${#A} ${A:0:3} ${A##*-} ${A^}"), &external_secret("dataFrom: [{}]"));
    let objects = scratch.line("render app --mask-unknown").objects();
    assert_eq!(objects[0]["data"]["k"], format!("a{}", " **UNKNOWN**".repeat(5)));
}

#[test]
fn a_diff_sees_one_unknown_value_swapped_for_another() {
    let with = |text: &str| site(text) + &secret("key, namespace: default", &format!("k: '{text}-hunter2'"));
    for new in ["${TEST_DB}", "${PROD_DB:=other}"] {
        let scratch = reading(&with("${PROD_DB}"), &external_secret("dataFrom: [{}]"));
        scratch.write("app/objects.yaml", with(new));
        let diff = scratch.line("diff").findings();
        assert_mentions(&diff, &["${PROD_DB}", new, "update Secret/default/key"]);
        assert!(!diff.contains("hunter2"), "{diff}");
    }
}

#[test]
fn a_secret_in_a_childs_spec_stays_out_of_its_errors() {
    let login = secret("login, namespace: flux-system", "T: hunter2");
    for (path, spec) in [("x/${T}", ""), ("x/a${T}z", ""), ("other", "components: ['${T}']")] {
        let scratch = reading(&unit("child", path, spec), &login);
        scratch.write("other/site.yaml", site("a"));
        for line in ["check -v", "check -o sarif", "list", "diff"] {
            let outcome = scratch.line(line);
            let printed = outcome.stdout + &outcome.stderr;
            assert!(outcome.status == 2 && !printed.contains("hunter2"), "{line}: {printed}");
        }
    }
}
