//! What `apply` and `delete` refuse before they reach a cluster.

use super::cluster::kubeconfig;
use crate::fixtures::{config_map, object, one_unit, secret};
use crate::support::{Outcome, Scratch, assert_mentions, run};

/// In a release that has a name.
fn with_unit(fields: &str) -> Scratch {
    let scratch = super::with_unit(fields);
    scratch.write("units.yaml", scratch.read("units.yaml") + "release: {name: shop}\n");
    scratch
}

/// With nothing on the PATH, so that a command that gets as far as kubectl says so.
fn without_kubectl(scratch: &Scratch, line: &str) -> Outcome {
    run(scratch.command(env!("CARGO_BIN_EXE_unitize")).env("PATH", scratch.path("none")).args(line.split(' ')), "")
}

#[test]
fn a_missing_kubectl_is_named() {
    for line in ["apply", "apply --dry-run", "delete a"] {
        assert_mentions(&without_kubectl(&with_unit(""), line).refusal(), &["there is no `kubectl` on the PATH"]);
    }
}

#[test]
fn everything_is_rendered_and_checked_first() {
    let outcome = without_kubectl(&with_unit("vars: {JOB_NAME: Not_A_Name}"), "apply");
    assert_mentions(&outcome.stderr, &["invalid-name"]);
    assert_eq!(outcome.findings(), "");
    assert_mentions(&without_kubectl(&with_unit("files: [gone.sql]"), "apply").refusal(), &["gone.sql"]);
    assert_mentions(&without_kubectl(&with_unit(""), "apply b").refusal(), &["there is no unit `b`"]);
    assert_mentions(&without_kubectl(&with_unit(""), "delete").refusal(), &["<UNIT>"]);
}

#[test]
fn a_release_needs_a_name() {
    for line in ["apply", "delete a", "status"] {
        assert_mentions(&without_kubectl(&super::with_unit(""), line).refusal(), &["no name", "name: unitize"]);
    }
}

#[test]
fn a_parameter_that_no_selected_unit_reads_stops_the_run() {
    let scratch = super::starter("  a: {JOB, env: {DRY_RUN: 'false'}}\n  b: {JOB, env: {OTHER: x}}\n");
    assert_mentions(&without_kubectl(&scratch, "apply --set DRYRUN=true").refusal(), &["did you mean `DRY_RUN`?"]);
    assert_mentions(&without_kubectl(&scratch, "apply b --set DRY_RUN=true").refusal(), &["reaches nothing"]);
    assert_mentions(&without_kubectl(&scratch, "apply a --set DRY_RUN=true").refusal(), &["no `kubectl`"]);
}

#[test]
fn what_cannot_be_applied_rightly_is_refused_by_name() {
    let encrypted = secret("keys, namespace: flux", "KEY: 'ENC[AES256_GCM,data:x]'");
    let from_secret = "postBuild: {substituteFrom: [{kind: Secret, name: keys}]}";
    for (spec, line, message) in [
        ("kubeConfig: {secretRef: {name: east}}", "apply", "another cluster through `kubeConfig`"),
        ("kubeConfig: {secretRef: {name: east}}", "delete app", "another cluster through `kubeConfig`"),
        ("suspend: true", "apply", "the unit is suspended"),
        (from_secret, "apply", "`KEY` is encrypted"),
        (from_secret, "apply --sops mask", "cannot be applied"),
        ("", "apply --helm", "--helm cannot be used"),
        ("", "delete app --helm", "--helm cannot be used"),
        ("", "apply --sops skip", "cannot be applied"),
        ("postBuild: {substitute: {KEY: 'a**UNKNOWN**'}}", "apply", "only the cluster knows"),
    ] {
        let scratch = one_unit(&config_map("web, namespace: default", "key: '${KEY}'"), spec);
        scratch.write("keys.yaml", if spec == from_secret { &encrypted } else { "" });
        assert_mentions(&without_kubectl(&scratch, &format!("{line} -f flux.yaml -f keys.yaml")).refusal(), &[message]);
    }
}

#[test]
fn output_that_was_rendered_with_masks_is_refused() {
    for data in ["stringData: {KEY: '**SOPS**'}", "data: {KEY: KipTT1BTKio=}"] {
        let scratch = one_unit(&object("v1", "Secret", "keys, namespace: default", data), "");
        assert_mentions(&without_kubectl(&scratch, "apply -f flux.yaml").refusal(), &["a mask in place of a value"]);
    }
}

#[test]
fn a_stand_in_is_never_applied() {
    let scratch =
        one_unit(&config_map("web", "key: '${KEY}'"), "postBuild: {substituteFrom: [{kind: Secret, name: keys}]}");
    scratch.write("keys.yaml", secret("keys, namespace: flux", "KEY: made-up"));
    scratch.write(".unitize.yaml", "version: 1\nstand_ins: [keys.yaml]\n");
    assert_mentions(&scratch.on_flux("render").success(), &["made-up"]);
    assert_mentions(&without_kubectl(&scratch, "apply -f flux.yaml").refusal(), &["no Secret `keys`"]);
}

#[test]
fn a_unit_that_is_not_rendered_is_refused() {
    let source = |name| format!("sourceRef: {{kind: GitRepository, name: {name}}}");
    let scratch = one_unit(&crate::fixtures::unit("far", &source("elsewhere")), &source("here"));
    let line = "apply -f flux.yaml --recursive --offline --allow schema --external GitRepository/elsewhere";
    let stderr = without_kubectl(&scratch, line).refusal();
    assert_mentions(&stderr, &["the unit cannot be applied", "--skip far"]);
}

#[test]
#[ignore = "needs kubectl"]
fn a_server_that_is_down_and_a_wrong_context_are_named() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (scratch, server) = (with_unit(""), format!("https://127.0.0.1:{port}"));
    scratch.write("kubeconfig", kubeconfig(&server, "none", "default"));
    for command in ["apply", "delete a"] {
        let stderr = scratch.line(&format!("{command} --kubeconfig kubeconfig")).refusal();
        assert_mentions(&stderr, &[&format!("context test, at {server}"), "cannot use the context `test`", "refused"]);
        assert!(stderr.lines().count() < 5, "{stderr}");
    }
    assert_mentions(&scratch.line("apply --kubeconfig kubeconfig --context prod").refusal(), &["no context", "prod"]);

    scratch.edit("units.yaml", "name: shop", "name: shop, context: prod");
    for command in ["apply", "delete a", "status"] {
        let stderr = scratch.line(&format!("{command} --kubeconfig kubeconfig")).refusal();
        assert_mentions(&stderr, &["bound to the context `prod`", "units.yaml:6:32"]);
    }
}
