//! `.unitize.yaml`

use super::{fleet, listed, site};
use crate::fixtures::{rows, secret};
use crate::support::{Scratch, assert_mentions};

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
    scratch.line("diff").success();
}

#[test]
fn a_source_may_be_mapped_for_one_cluster() {
    let scratch = with_settings(fleet(""), "clusters: {prod: {sources: {GitRepository/vendor: checkout}}}");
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
