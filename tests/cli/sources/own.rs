//! Which sources are this repository, and what they include.

use super::{cluster, maps, render, source, unit_on, write_maps};
use crate::support::{Scratch, assert_mentions};

const FLEET: &str = "url: 'ssh://git@Git.Example:22/team/fleet.git', ref: {branch: main}";

fn with_second(spec: &str) -> Scratch {
    let sources = source("GitRepository", "fleet", FLEET) + &source("GitRepository", "second", spec);
    let scratch = cluster(&(sources + &unit_on("app", "GitRepository/second", "app")));
    write_maps(&scratch, &["app/a.yaml", "app/b.yaml"]);
    scratch
}

#[test]
fn another_source_with_the_same_url_and_branch_is_this_repository() {
    let url = "url: 'https://git.example/team/fleet'";
    for reference in ["{branch: main}", "{name: refs/heads/main}", "{}"] {
        assert_eq!(maps(render(&with_second(&format!("{url}, ref: {reference}, ignore: b.yaml")), "")), ["a"]);
    }
    for reference in ["{branch: next}", "{branch: main, tag: v1}", "{semver: 1.x}", "{commit: abc}"] {
        let outcome = render(&with_second(&format!("{url}, ref: {reference}")), "");
        assert_mentions(&outcome.stderr, &["`app` is not rendered", "--fetch"]);
    }
}

#[test]
fn a_remote_of_the_work_tree_names_this_repository() {
    let scratch = with_second("url: 'https://other.example/copy'");
    scratch.commit_all();
    assert_mentions(&render(&scratch, "").stderr, &["`app` is not rendered"]);
    scratch.git(&["remote", "add", "backup", "git@other.example:copy.git"]);
    let outcome = render(&scratch, "-v");
    assert_mentions(&outcome.stderr, &["source GitRepository/second in flux: ."]);
    assert_eq!(maps(outcome), ["a", "b"]);
}

fn including(include: &str) -> Scratch {
    let fleet = source("GitRepository", "fleet", &format!("{FLEET}, ignore: late.yaml, include: [{include}]"));
    let library = source("GitRepository", "library", "url: 'https://git.example/library', ignore: early.yaml");
    let units = unit_on("app", "GitRepository/fleet", "app") + &unit_on("other", "GitRepository/fleet", "other");
    let scratch = cluster(&(fleet + &library + &units));
    write_maps(
        &scratch,
        &["app/a.yaml", "other/o.yaml", "clone/base/b.yaml", "clone/base/early.yaml", "clone/base/late.yaml"],
    );
    scratch
}

const SHARED: &str = "{repository: {name: library}, fromPath: base, toPath: app/shared}";
const CLONE: &str = "--mirror https://git.example/library=clone";

#[test]
fn included_files_pass_the_rules_of_both_sources_and_keep_their_place() {
    let scratch = including(SHARED);
    assert_eq!(maps(render(&scratch, CLONE)), ["a", "b", "o"]);
    scratch.write("clone/base/b.yaml", "a: [");
    assert_mentions(&render(&scratch, CLONE).refusal(), &["clone/base/b.yaml:"]);
}

#[test]
fn an_include_that_is_not_at_hand_stops_only_the_units_that_read_it() {
    let outcome = render(&including(SHARED), "");
    assert_mentions(&outcome.stderr, &["`app` is not rendered", "included from GitRepository/library", "--fetch"]);
    assert_eq!(maps(outcome), ["o"]);
}

#[test]
fn a_wrong_include_is_an_error_at_its_entry() {
    for (include, reason) in [
        ("{repository: {name: library}, toPath: app}", "`app` exists already"),
        ("{repository: {name: library}, fromPath: none}", "clone/none"),
        ("{repository: {name: fleet}}", "a cycle"),
    ] {
        assert_mentions(&render(&including(include), CLONE).refusal(), &[reason, "root/objects.yaml:5:"]);
    }
}

#[test]
fn a_bucket_is_never_fetched() {
    let scratch = cluster(&(source("Bucket", "store", "bucketName: a") + &unit_on("app", "Bucket/store", ".")));
    assert_mentions(&render(&scratch, "--fetch").stderr, &["`app` is not rendered", "--source Bucket/store=DIR"]);
}
