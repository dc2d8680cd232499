//! What `diff` compares the working tree with.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::fixtures::{config_map, one_unit, rows, unit};
use crate::support::{Scratch, assert_mentions};

fn set(scratch: &Scratch, value: &str) {
    scratch.write("app/objects.yaml", config_map("web", &format!("a: {value}")));
}

fn committed(value: &str) -> Scratch {
    let scratch = one_unit("", "");
    set(&scratch, value);
    scratch.commit_all();
    scratch
}

fn old_value(scratch: &Scratch, flags: &str) -> String {
    rows(&scratch.on_flux(&format!("diff -o json {flags}")).json()[0]["fields"], &["old"]).concat()
}

#[test]
fn equal_sides_exit_with_0() {
    let scratch = committed("one");
    scratch.write("app/objects.yaml", "# a comment\n".to_owned() + &config_map("'web'", "a: \"one\""));
    assert_eq!(scratch.on_flux("diff").success(), "");
    assert_eq!(scratch.on_flux("diff -o json").success(), "[]\n");
}

#[test]
fn the_base_is_a_revision_a_merge_base_or_a_folder() {
    let scratch = committed("fork");
    scratch.git(&["branch", "topic"]);
    set(&scratch, "main");
    scratch.commit_all();
    scratch.git(&["checkout", "-q", "topic"]);
    set(&scratch, "head");
    scratch.commit_all();
    set(&scratch, "staged");
    scratch.git(&["add", "-A"]);
    set(&scratch, "edited");
    let state = || (std::fs::read(scratch.path(".git/index")).unwrap(), scratch.read("app/objects.yaml"));
    let before = state();
    for (flags, expected) in
        [("", "head"), ("--base main", "main"), ("--base main...", "fork"), ("--base HEAD~", "fork")]
    {
        assert_eq!(old_value(&scratch, flags), expected, "{flags}");
    }
    assert_eq!(state(), before);
    let copy = committed("copy");
    assert_eq!(old_value(&scratch, &format!("--base {}", copy.path("").display())), "copy");
    assert_mentions(&scratch.on_flux("diff --base=--output=x").refusal(), &["neither a folder nor a commit"]);
    assert_mentions(&one_unit("", "").on_flux("diff").refusal(), &["not in a git work tree", "--base DIR"]);
}

#[test]
fn a_unit_that_only_one_side_has_is_created_or_deleted() {
    let scratch = committed("one");
    scratch.write("flux.yaml", unit("new", ""));
    scratch.write("new/map.yaml", config_map("fresh", ""));
    let changes = |flags| rows(&scratch.on_flux(&format!("diff -o json {flags}")).json(), &["unit", "effect", "name"]);
    assert_eq!(changes(""), ["new create fresh", "app delete web"]);
    assert_eq!(changes("app"), ["app delete web"]);
    assert_mentions(&scratch.on_flux("diff neither").refusal(), &["no unit `neither`"]);
}

#[test]
fn a_broken_base_is_reported_and_the_rest_still_shown() {
    let scratch = committed("one");
    scratch.write("flux.yaml", unit("app", "") + &unit("other", ""));
    scratch.write("other/map.yaml", "[");
    scratch.commit_all();
    assert_mentions(&scratch.on_flux("diff").refusal(), &["other/map.yaml:"]);
    scratch.write("other/map.yaml", config_map("other", ""));
    set(&scratch, "two");
    let outcome = scratch.on_flux("diff");
    assert_mentions(&outcome.stderr, &["in the base", "unit: other"]);
    assert_mentions(&outcome.findings(), &["update ConfigMap/web", "Not compared, since only one side renders: other"]);
}

#[test]
fn watch_draws_again_on_save() {
    let scratch = committed("one");
    set(&scratch, "two");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.args(["diff", "-f", "flux.yaml", "--watch"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let shows = |value: &str| {
        std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_secs(60)).ok())
            .any(|line| line.ends_with(value))
    };
    let first = shows("two");
    set(&scratch, "three");
    let second = shows("three");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(first && second);
}

#[test]
fn an_input_that_git_ignores_serves_both_sides() {
    let scratch =
        one_unit(&config_map("'${NAME}'", ""), "postBuild: {substituteFrom: [{kind: ConfigMap, name: local}]}");
    scratch.write(".gitignore", "local.yaml\n");
    scratch.write("local.yaml", config_map("local, namespace: flux", "NAME: web"));
    scratch.commit_all();
    assert_eq!(scratch.line("diff -f flux.yaml -f local.yaml").success(), "");
}

#[test]
fn a_submodule_is_read_at_the_commit_that_the_base_names() {
    let inner = Scratch::new(&[("deep/er/map.yaml", &config_map("web", "a: one"))]);
    inner.commit_all();
    let scratch = Scratch::new(&[("flux.yaml", &unit("app", ""))]);
    scratch.commit_all();
    scratch.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        inner.path("").to_str().unwrap(),
        "app",
    ]);
    scratch.commit_all();
    assert_eq!(scratch.on_flux("diff").success(), "");
    scratch.edit("app/deep/er/map.yaml", "one", "two");
    scratch.git(&["-C", "app", "commit", "-q", "-a", "-m", "next"]);
    assert_eq!(old_value(&scratch, ""), "one");
}

#[test]
fn a_repository_may_use_sha256() {
    let scratch = one_unit(&config_map("web", "a: one"), "");
    scratch.git(&["init", "-q", "--object-format=sha256"]);
    scratch.commit_all();
    set(&scratch, "two");
    assert_eq!(old_value(&scratch, ""), "one");
}
