//! A checkout that `git status` calls clean has no changes, and an edit in it shows as itself.

use crate::fixtures::{config_map, one_unit, rows, unit};
use crate::support::Scratch;

const GENERATOR: &str =
    "generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: conf, files: [a=a.conf]}]\n";

fn with_file(attributes: &str, settings: &[[&str; 2]]) -> Scratch {
    let scratch = Scratch::new(&[
        ("flux.yaml", &unit("app", "")),
        ("app/kustomization.yaml", GENERATOR),
        ("app/a.conf", "one\ntwo\n"),
        (".gitattributes", attributes),
    ]);
    scratch.git(&["init", "-q"]);
    settings.iter().for_each(|[key, value]| drop(scratch.git(&["config", key, value])));
    scratch.commit_all();
    scratch.remove("app/a.conf");
    scratch.git(&["checkout", "-q", "."]);
    scratch
}

#[track_caller]
fn assert_clean(scratch: &Scratch) {
    assert_eq!(scratch.git(&["status", "--porcelain"]), "");
    assert_eq!(scratch.on_flux("diff").success(), "");
}

fn old_text(scratch: &Scratch) -> String {
    rows(&scratch.on_flux("diff -o json").json()[0]["fields"], &["old"]).concat()
}

#[test]
fn line_ends_that_git_converts_are_no_change() {
    for scratch in [with_file("", &[["core.autocrlf", "true"]]), with_file("*.conf text eol=crlf\n", &[])] {
        assert_eq!(scratch.read("app/a.conf"), "one\r\ntwo\r\n");
        assert_clean(&scratch);
        scratch.git(&["mv", "app/a.conf", "app/b.conf"]);
        scratch.edit("app/kustomization.yaml", "a.conf", "b.conf");
        assert_eq!(scratch.on_flux("diff").success(), "");
        scratch.git(&["reset", "-q", "--hard"]);
        for line_end in ["\r\n", "\n"] {
            scratch.write("app/a.conf", format!("one{line_end}three{line_end}"));
            assert_eq!(old_text(&scratch), format!("one{line_end}two{line_end}"));
        }
    }
}

#[test]
fn line_ends_that_git_would_commit_are_a_change() {
    for scratch in [with_file("", &[]), with_file("*.conf -text\n", &[["core.autocrlf", "true"]])] {
        scratch.write("app/a.conf", "one\r\ntwo\r\n");
        assert_eq!(old_text(&scratch), "one\ntwo\n");
    }
}

#[test]
fn the_base_goes_through_the_filters_of_a_checkout() {
    let filter = [["filter.case.clean", "tr a-z A-Z"], ["filter.case.smudge", "tr A-Z a-z"]];
    let scratch = with_file("*.conf filter=case\n", &filter);
    assert_clean(&scratch);
    scratch.write("app/a.conf", "three\n");
    assert_eq!(old_text(&scratch), "one\ntwo\n");
}

#[test]
fn an_ignored_file_is_not_scanned_but_may_be_named() {
    let scratch = one_unit(&config_map("web", ""), "");
    scratch.write(".gitignore", "*.local.yaml\nscratch/\n");
    scratch.commit_all();
    scratch.write("app/copy.local.yaml", config_map("web", "a: decrypted"));
    scratch.write("app/scratch/broken.yaml", "[");
    assert_clean(&scratch);
    scratch.write("app/kustomization.yaml", "resources: [copy.local.yaml]\n");
    scratch.commit_all();
    assert_clean(&scratch);
}

#[test]
fn an_ignored_file_in_an_input_folder_serves_both_sides() {
    let scratch = Scratch::new(&[
        (".gitignore", "local.yaml\n"),
        ("cluster/app.yaml", &unit("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: local}]}")),
        ("cluster/local.yaml", &config_map("local, namespace: flux", "NAME: web")),
        ("app/map.yaml", &config_map("'${NAME}'", "")),
    ]);
    scratch.commit_all();
    assert_eq!(scratch.line("diff -f cluster").success(), "");
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    let scratch = one_unit(&config_map("web", "a: one"), "");
    scratch.write("app/deep/er/map.yaml", config_map("deep", ""));
    scratch.commit_all();
    scratch.git(&["sparse-checkout", "set", "--no-cone", "/*", "!/app/deep/"]);
    assert!(!scratch.path("app/deep").exists());
    assert_clean(&scratch);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(scratch.verdicts(""), ["update web"]);
    scratch.git(&["update-index", "--assume-unchanged", "app/objects.yaml"]);
    assert_clean(&scratch);
}
