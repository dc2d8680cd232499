//! The formats of `check`, what silences a finding, and the checks that `render` runs.

use serde_json::json;

use crate::check_rules::one_unit;
use crate::fixtures::{config_map, job, on_kube_job, rows, secret, substituting, unit};
use crate::support::{Scratch, assert_mentions};

/// Has one warning, of `dangling-reference`.
fn needing_a_secret() -> Scratch {
    one_unit(&job("web, namespace: apps", "envFrom: [{secretRef: {name: database}}]"), "")
}

#[test]
fn json_has_the_documented_fields() {
    let mut findings = needing_a_secret().on_flux("check -o json").json();
    assert_mentions(findings[0]["message"].take().as_str().unwrap(), &["Secret `database`", "help: "]);
    let expected = json!([{
        "rule": "dangling-reference", "severity": "warning",
        "cluster": null, "unit_kind": "Kustomization", "unit": "app", "object": "Job/apps/web",
        "file": "app/objects.yaml", "line": 10, "column": 65, "message": null,
    }]);
    assert_eq!(findings, expected);
}

#[test]
fn sarif_points_at_the_source() {
    let report = needing_a_secret().on_flux("check -o sarif").json();
    let result = &report["runs"][0]["results"][0];
    assert_eq!((&report["version"], &result["ruleId"]), (&json!("2.1.0"), &json!("dangling-reference")));
    let place =
        json!({"artifactLocation": {"uri": "app/objects.yaml"}, "region": {"startLine": 10, "startColumn": 65}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn no_text_starts_a_github_command_of_its_own() {
    let scratch = one_unit("", "");
    scratch.write("app/a,b:c.yaml", config_map(r#""x\n::error::100%""#, ""));
    let annotations = scratch.on_flux("check -o github").findings();
    assert_eq!(annotations.lines().count(), 1);
    assert!(
        annotations.starts_with("::error file=app/a%2Cb%3Ac.yaml,line=4,col=18,title=invalid-name::"),
        "{annotations}"
    );
    assert_mentions(&annotations, &["100%25"]);
}

#[test]
fn flags_deny_and_allow() {
    let scratch = needing_a_secret();
    let outcome = |flags| {
        let outcome = scratch.on_flux(&format!("check -o json {flags}"));
        (outcome.status, rows(&outcome.json(), &["severity"]).concat())
    };
    assert_eq!(outcome("--deny schema"), (0, "warning".into()));
    assert_eq!(outcome("--deny dangling-reference"), (1, "error".into()));
    assert_eq!(outcome("--deny warnings"), (1, "error".into()));
    assert_eq!(outcome("--deny warnings --allow dangling-reference"), (0, String::new()));
    assert_eq!(outcome("--external Secret/apps/database"), (0, String::new()));
    assert_eq!(outcome("--external Secret/other/database"), (0, "warning".into()));
    assert_mentions(&scratch.on_flux("check --allow shema").refusal(), &["did you mean `schema`?"]);
}

#[test]
fn annotations_allow_and_declare() {
    for annotation in ["unitize/allow: dangling-reference", "unitize/external: Secret/apps/database"] {
        for (file, namespace) in [("flux.yaml", "namespace: flux"), ("app/objects.yaml", "namespace: apps")] {
            let scratch = needing_a_secret();
            scratch.edit(file, namespace, &format!("{namespace}, annotations: {{{annotation}}}"));
            assert_eq!(scratch.on_flux("check -o json").success(), "[]\n", "{annotation} in {file}");
        }
    }
}

#[test]
fn a_unit_of_a_units_file_allows_and_declares() {
    let with = |key: &str| {
        on_kube_job(&format!("units:\n  a: {{unit_templates: [job], env_from: [secretRef: {{name: db}}], {key}}}\n"))
            .line("check -o json")
    };
    assert_eq!(rows(&with("").json(), &["rule", "file", "line"]), ["dangling-reference units.yaml 4"]);
    assert_eq!(with("allow: [dangling-reference]").success(), "[]\n");
    assert_eq!(with("external: [Secret/kube-job/db]").success(), "[]\n");
    assert_mentions(&with("allow: [dangling]").failure(), &["no rule `dangling`", "render-error", "\"line\": 4"]);
}

#[test]
fn render_warns_cheaply_and_prints_the_same() {
    let scratch = one_unit(&config_map("'${NAME}'", ""), &substituting("NAME: web, SPARE: x"));
    let (loud, quiet) = (scratch.on_flux("render"), scratch.on_flux("render -q"));
    assert_mentions(&loud.stderr, &["warning[unused-variable]", "flux.yaml:7:"]);
    assert_eq!((loud.success(), quiet.stderr.as_str()), (quiet.stdout.clone(), ""));
}

#[test]
fn validate_prints_nothing_on_an_error() {
    let scratch = one_unit(&(config_map("fine", "") + &config_map("Wrong", "")), "");
    let outcome = scratch.on_flux("render --validate");
    assert_mentions(&outcome.stderr, &["error[invalid-name]"]);
    assert_eq!(outcome.findings(), "");
    scratch.edit("app/objects.yaml", "Wrong", "right");
    assert_eq!(scratch.on_flux("render --validate").success(), scratch.on_flux("render").success());
}

#[test]
fn no_finding_shows_a_secret() {
    let container = "envFrom: [{secretRef: {name: '${PASSWORD}'}}], imagePullPolicy: '${PASSWORD}'";
    let objects =
        job("'${PASSWORD}'", container) + &config_map("web", "'${PASSWORD}': '${PIN}'") + &secret("own", "a: 987654");
    let scratch = one_unit(&objects, "");
    let source = secret("login, namespace: flux", "PASSWORD: 'Hunter2 x', PIN: '987654'");
    scratch.write("flux.yaml", unit("app", "postBuild: {substituteFrom: [{kind: Secret, name: login}]}") + &source);
    for format in ["text", "json", "github", "sarif", "gitlab", "junit"] {
        let text = scratch.on_flux(&format!("check -o {format}")).findings();
        assert_mentions(&text, &["{PASSWORD}"]);
        assert!(!text.to_lowercase().contains("hunter2") && !text.contains("987654"), "{text}");
    }
}

#[test]
fn code_hosts_get_paths_in_the_repository() {
    let scratch = needing_a_secret();
    scratch.write("below/keep", "");
    scratch.commit_all();
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.current_dir(scratch.path("below")).args(["check", "-f", "../flux.yaml", "-o", "github"]);
    assert_mentions(&crate::support::run(&mut command, "").success(), &["file=app/objects.yaml,"]);
}
