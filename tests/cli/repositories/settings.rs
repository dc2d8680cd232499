//! `.unitize.yaml`

use super::{fleet, listed, site};
use crate::fixtures::{rows, secret};
use crate::support::{Scratch, assert_mentions, objects, project};

fn with_settings(scratch: Scratch, settings: &str) -> Scratch {
    scratch.write(".unitize.yaml", format!("version: 1\n{settings}\n"));
    scratch
}

#[test]
fn a_cluster_wins_over_the_whole_file_and_a_flag_over_both() {
    let scratch =
        with_settings(fleet("postBuild: {substitute: {A: own}}"), "vars: {A: all}\nclusters: {prod: {vars: {A: 004}}}");
    ["prod", "staging"].iter().for_each(|cluster| scratch.write(&format!("apps/{cluster}/site.yaml"), site("x${A}")));
    let value = |flags: &str| scratch.line(&format!("render apps {flags}")).objects()[0]["data"]["k"].clone();
    assert_eq!(
        [value("--cluster staging"), value("--cluster prod"), value("--cluster prod --set A=flag")],
        ["xall", "x004", "xflag"]
    );
    assert_mentions(
        &scratch.line("explain apps --cluster prod").success(),
        &["from .unitize.yaml at .unitize.yaml:3:"],
    );
}

#[test]
fn skips_and_rules_hold_for_their_cluster() {
    let scratch =
        with_settings(fleet("postBuild: {substitute: {UNUSED: a}}"), "clusters: {prod: {deny: [unused-variable]}}");
    let findings = |flags: &str| {
        let all = rows(&scratch.line(&format!("check -o json {flags}")).json(), &["rule", "cluster", "severity"]);
        all.iter().filter_map(|row| row.strip_prefix("unused-variable ")).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(findings(""), ["prod error", "staging warning"]);
    assert!(findings("--allow unused-variable").is_empty());
    scratch.write(".unitize.yaml", "version: 1\nclusters: {staging: {skip: [apps]}}\n");
    assert_eq!(findings(""), ["prod warning"]);
    assert_eq!(findings("apps"), ["prod warning", "staging warning"]);
}

#[test]
fn a_stand_in_and_a_source_serve_both_sides_of_a_diff() {
    let scratch = fleet("postBuild: {substituteFrom: [{kind: Secret, name: login}]}");
    scratch.write("apps/prod/site.yaml", site("x${A}"));
    scratch.commit_all();
    scratch.write("local/login.yml.txt", secret("login, namespace: flux-system", "A: given"));
    let scratch = with_settings(scratch, "stand_ins: [local/login.yml.txt]");
    assert_eq!(scratch.line("render --cluster prod apps").objects()[0]["data"]["k"], "xgiven");
    assert_eq!(scratch.line("diff -o json").findings(), "[]\n");
}

#[test]
fn a_source_may_be_mapped_for_one_cluster() {
    let scratch = with_settings(
        fleet(""),
        "external: [GitRepository/vendor]\nclusters: {prod: {sources: {GitRepository/vendor: checkout}}}",
    );
    scratch.write("checkout/far/site.yaml", site("far"));
    ["prod", "staging"].iter().for_each(|cluster| {
        scratch.write(&format!("apps/{cluster}/far.yaml"), super::unit_from("vendor", "far", "far", ""))
    });
    let units = listed(&scratch);
    assert!(units.contains(&"prod far apps".into()) && !units.contains(&"staging far apps".into()), "{units:?}");
}

#[test]
fn paths_say_which_clusters_there_are() {
    let scratch = with_settings(fleet(""), "clusters: {live: {path: clusters/prod}, bare: {path: apps/staging}}");
    assert_eq!(listed(&scratch), ["live flux-system null", "bare flux-system null", "live apps flux-system"]);
}

#[test]
fn a_slip_is_an_error_at_its_place() {
    for (text, expected) in [
        ("version: 1\nvar: {}", &["`var`", ".unitize.yaml:2:1", "`vars`"][..]),
        ("version: 1\nclusters: {prod: {mirrors: {}}}", &["`mirrors`", ".unitize.yaml:2:19"]),
        ("version: 1\nclusters: {prd: {skip: []}}", &["no cluster `prd`", ".unitize.yaml:2:12", "`prod`"]),
        ("version: 1\nclusters: {prod: {path: nowhere}}", &["nowhere", ".unitize.yaml:2:25"]),
        ("version: 1\nallow: [schma]", &["no rule `schma`", ".unitize.yaml:2:9"]),
        ("version: 1\nstand_ins: [none.yaml]", &["none.yaml", ".unitize.yaml:2:13"]),
        ("version: 1\nskip: [a]\nskip: [b]", &[".unitize.yaml:3:1"]),
        ("version: 2\nanything: new", &["`version` 2 is unknown"]),
        ("skip: []", &["`version: 1`"]),
    ] {
        let scratch = fleet("");
        scratch.write(".unitize.yaml", text);
        assert_mentions(&scratch.line("render --output-dir out").refusal(), expected);
    }
}

#[test]
fn the_json_schema_agrees_with_the_command() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let schema =
        compiler.compile(project().join("schemas/unitize.schema.json").to_str().unwrap(), &mut schemas).unwrap();
    let scratch = fleet("");
    scratch.write("stand-in.txt", secret("login", "A: a"));
    scratch.copy_from_project("tests/data/apiserver");
    let settings = [
        "sources: {GitRepository/vendor: apps}",
        "vars: {A: 1}",
        "stand_ins: [stand-in.txt]",
        "external: [Secret/login]",
        "skip: [apps]",
        "allow: [schema]",
        "deny: [warnings]",
        "crds: [tests/data/apiserver/crd.yaml]",
        "kube_version: '1.34'",
    ];
    let only_overall = ["mirrors: {'https://git.example/': apps}", "clusters: {prod: {}}"];
    let only_in_cluster = ["path: clusters/prod", "path: clusters/prod, source_root: ."];
    let mut accepted = 0;
    for entry in settings.into_iter().chain(only_overall).chain(only_in_cluster) {
        let key = entry.split(':').next().unwrap();
        for entry in [entry.to_owned(), format!("{key}: [[]]"), format!("x{entry}")] {
            for text in [format!("{{version: 1, {entry}}}"), format!("{{version: 1, clusters: {{prod: {{{entry}}}}}}}")]
            {
                scratch.write(".unitize.yaml", &text);
                let outcome = scratch.line("check --cluster prod");
                let is_valid = schemas.validate(&objects(&text)[0], schema).is_ok();
                assert_eq!(is_valid, outcome.status < 2, "{text}: {}", outcome.stderr);
                accepted += usize::from(is_valid);
            }
        }
    }
    assert_eq!(accepted, 2 * settings.len() + only_overall.len() + only_in_cluster.len());
}

#[test]
fn a_slip_in_the_files_name_or_in_a_skip_is_said() {
    let scratch = fleet("");
    scratch.write(".unitize.yml", "version: 1\n");
    assert_mentions(&scratch.line("list").refusal(), &["must be called .unitize.yaml"]);
    scratch.write(".unitize.yaml", "version: 1\nskip: [aps]\n");
    assert_mentions(&scratch.line("check").stderr, &["skips `aps`, which is no unit", "did you mean `apps`?"]);
}
