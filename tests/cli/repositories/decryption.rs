//! `--sops decrypt`

use std::fs;

use super::{repository, site, unit};
use crate::support::{Outcome, Scratch, assert_mentions, project, run};

const DECRYPTS: &str = "decryption: {provider: sops}";
/// What each encrypted sample holds, and that in base64.
const PLAIN: [&str; 2] = ["hunter2", "aHVudGVyMg=="];

fn sample(name: &str) -> String {
    fs::read_to_string(project().join("tests/data/sops").join(name)).unwrap()
}

/// The unit `app`, with `files` in its folder.
fn app(spec: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch =
        repository(&[("cluster/units.yaml", &(unit("flux-system", "cluster", "") + &unit("app", "app", spec)))]);
    files.iter().for_each(|(name, text)| scratch.write(&format!("app/{name}"), text));
    scratch
}

fn with_key(scratch: &Scratch, key: &str, line: &str) -> Outcome {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.env("HOME", scratch.path("home")).env("XDG_CONFIG_HOME", scratch.path("home")).env("SOPS_AGE_KEY", key);
    run(command.args(line.split(' ')).args(["--sops", "decrypt"]), "")
}

fn decrypting(scratch: &Scratch, line: &str) -> Outcome {
    with_key(scratch, &sample("key.txt"), line)
}

#[test]
fn a_generator_is_decrypted_before_its_name_is_hashed() {
    let generator = "secretGenerator: [{name: login, envs: [app.env], files: [c.json=config]}]";
    let with = |state: &str| {
        let (env, json) = (sample(&format!("{state}-app.env")), sample(&format!("{state}-config.json")));
        app(DECRYPTS, &[("kustomization.yaml", generator), ("app.env", &env), ("config", &json)])
    };
    let decrypted = decrypting(&with("encrypted"), "render app").success();
    assert_eq!(decrypted, with("plain").line("render app").success());
    assert_mentions(&decrypted, &[PLAIN[1]]);
}

#[test]
fn a_config_map_gets_plain_text_only_in_a_build_that_decrypts_its_file_for_a_secret() {
    let units = ["app", "open"].map(|name| unit(name, name, DECRYPTS)).concat();
    let scratch = app(
        DECRYPTS,
        &[("kustomization.yaml", "resources: [../base]\nsecretGenerator: [{name: s, envs: [../base/app.env]}]")],
    );
    scratch.write("cluster/units.yaml", unit("flux-system", "cluster", "") + &units);
    scratch.write("open/kustomization.yaml", "namePrefix: open-\nresources: [../base]");
    scratch.write("base/kustomization.yaml", "configMapGenerator: [{name: site, envs: [app.env]}]");
    scratch.write("base/app.env", sample("encrypted-app.env"));
    let objects = decrypting(&scratch, "render app open").objects();
    let data = |prefix| {
        let is_it = |object: &&serde_json::Value| object["metadata"]["name"].as_str().unwrap().starts_with(prefix);
        objects.iter().find(is_it).unwrap()["data"].to_string()
    };
    assert!(data("site").contains(PLAIN[0]) && !data("site").contains("sops_mac"), "{}", data("site"));
    assert!(data("open-site").contains("sops_mac"));
    for line in ["diff", "diff -o json", "check"] {
        let Outcome { stdout, stderr, .. } = decrypting(&scratch, line);
        assert!(!(stdout + &stderr).contains(PLAIN[0]), "{line}");
    }
}

#[test]
fn a_file_in_a_secrets_data_is_decrypted_after_the_build() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let data = |name| BASE64_STANDARD.encode(sample(name));
    let secret = format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, data: {{a.env: {}}}}}",
        data("encrypted-app.env")
    );
    let objects = decrypting(&app(DECRYPTS, &[("s.yaml", &secret)]), "render app").objects();
    assert_eq!(objects[0]["data"]["a.env"], data("plain-app.env"));
}

#[test]
fn plain_text_is_only_in_what_render_prints() {
    let (config_map, secret) = (sample("encrypted-config-map.yaml"), sample("encrypted-secret.yaml"));
    let patched = "resources: [site.yaml]\npatches: [{path: patch.yaml}]";
    let reads = format!("{DECRYPTS}, postBuild: {{substituteFrom: [{{kind: Secret, name: login}}]}}");
    let patch =
        app(DECRYPTS, &[("kustomization.yaml", patched), ("site.yaml", &site("v")), ("patch.yaml", &config_map)]);
    let variable = app(&reads, &[("secret.yaml", &secret), ("site.yaml", &site("${PASSWORD}"))]);
    for scratch in [app(DECRYPTS, &[("site.yaml", &config_map)]), patch, variable] {
        let objects = decrypting(&scratch, "render app").objects();
        let site = objects.iter().find(|object| object["kind"] == "ConfigMap").unwrap();
        assert!(site["data"].to_string().contains(PLAIN[0]) && site.get("sops").is_none(), "{site}");
        for line in [
            "check",
            "diff",
            "diff -o json",
            "diff -o unified",
            "explain app",
            "explain app ConfigMap/site data",
            "list",
        ] {
            let Outcome { stdout, stderr, status } = decrypting(&scratch, line);
            assert!(
                status < 2 && !PLAIN.iter().any(|plain| stdout.contains(plain) || stderr.contains(plain)),
                "{line}: {stdout}{stderr}"
            );
        }
        assert_mentions(&decrypting(&scratch, "render app --output-dir out").refusal(), &["--write-plaintext"]);
        assert!(!scratch.path("out").exists());
        decrypting(&scratch, "render app --output-dir out --write-plaintext").success();
        assert_mentions(&scratch.read("out/cluster/app/configmap_default_site.yaml"), &[PLAIN[0]]);
    }
}

#[test]
fn a_given_source_or_file_of_variables_is_decrypted() {
    let scratch = app(
        "postBuild: {substituteFrom: [{kind: Secret, name: login, optional: true}]}",
        &[("site.yaml", &site("${PASSWORD}"))],
    );
    scratch.write("login.yaml", sample("encrypted-secret.yaml"));
    scratch.write("login.env", sample("encrypted-app.env"));
    for flag in ["-f login.yaml", "--vars login.env"] {
        let objects = decrypting(&scratch, &format!("render app -f cluster {flag}")).objects();
        assert_eq!(objects[0]["data"]["k"], PLAIN[0]);
    }
    let unset = scratch.line("render app -f cluster --set OTHER=x").refusal();
    assert_mentions(&unset, &["`PASSWORD` is not set", "this optional source is not there"]);
}

#[test]
fn what_stays_encrypted_is_refused_unless_that_is_asked_for() {
    let secret = sample("encrypted-secret.yaml");
    assert_mentions(
        &decrypting(&app("", &[("s.yaml", &secret)]), "render").refusal(),
        &["app/s.yaml:4:", "`decryption"],
    );
    assert_mentions(
        &with_key(&app(DECRYPTS, &[("s.yaml", &secret)]), "", "render").refusal(),
        &["app/s.yaml:", "no key fits"],
    );
    let disabled =
        secret.replace("metadata:", "metadata:\n    annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}");
    assert_mentions(&decrypting(&app(DECRYPTS, &[("s.yaml", &disabled)]), "render").success(), &["ENC[AES256_GCM"]);
}

#[test]
fn what_is_wholly_encrypted_is_neither_passed_nor_a_false_error() {
    let word = "'ENC[AES256_GCM,data:eA==,type:str]'";
    let whole = format!("apiVersion: {word}\nkind: {word}\nmetadata: {{name: {word}}}\nsops: {{mac: {word}}}\n");
    assert_mentions(&app("", &[("a.yaml", &whole)]).line("check").findings(), &["error[encrypted]"]);
    let map = site("a") + &format!("sops: {{mac: {word}}}\n");
    assert_mentions(&app("", &[("a.yaml", &map)]).line("check").success(), &["warning[encrypted]"]);

    let top = "resources: [a.yaml]\npatches: [{path: p.yaml}]";
    let files = [("kustomization.yaml", top), ("a.yaml", &site("a")), ("p.yaml", &whole)];
    assert_mentions(&app(DECRYPTS, &files).line("check").success(), &["warning[not-rendered]", "--sops decrypt"]);
    assert_mentions(&app("", &files).line("check").failure(), &["error[render-error]"]);
}
