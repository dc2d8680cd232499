//! `render --output-dir`

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use crate::fixtures::{config_map, object, one_unit, unit};
use crate::support::{Scratch, assert_golden, assert_mentions};

const RENDER: &str = "render --output-dir out";

/// Every file below `out`, with its content.
fn written(scratch: &Scratch) -> BTreeMap<String, String> {
    fn add(top: &Path, folder: &Path, files: &mut BTreeMap<String, String>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                add(top, &path, files);
            } else {
                let name = path.strip_prefix(top).unwrap().to_str().unwrap().replace('\\', "/");
                files.insert(name, fs::read_to_string(path).unwrap());
            }
        }
    }
    let mut files = BTreeMap::new();
    add(&scratch.path("out"), &scratch.path("out"), &mut files);
    files
}

fn two_units() -> Scratch {
    let namespace = object("v1", "Namespace", "shop", "");
    let scratch = one_unit(&(config_map("web, namespace: shop", "a: one") + &namespace), "");
    scratch.write("flux.yaml", unit("app", "") + &unit("data", ""));
    scratch.write("data/objects.yaml", object("example.com/v1", "Box", "store", "") + &namespace);
    scratch
}

/// The golden file is a stored format: later versions must take over a folder that has these files.
#[test]
fn the_layout_is_golden_and_the_top_folder_builds() {
    let scratch = two_units();
    assert_eq!(scratch.on_flux(RENDER).success(), "");
    let listing: String = written(&scratch).iter().map(|(path, text)| format!("== {path}\n{text}")).collect();
    assert_golden("output_dir/version-1.txt", &listing);
    let sorted = |stream: String| stream.split("---\n").map(String::from).collect::<BTreeSet<_>>();
    assert_eq!(sorted(scratch.line("build out").success()), sorted(scratch.on_flux("render").success()));
}

#[test]
fn only_stale_files_of_its_own_are_touched() {
    let scratch = two_units();
    scratch.on_flux(RENDER).success();
    scratch.write("out/data/notes.yaml", "mine");
    let kept = scratch.path("out/app/kustomization.yaml");
    fs::File::options().write(true).open(&kept).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    scratch.write("flux.yaml", unit("app", ""));
    scratch.write("app/objects.yaml", config_map("web, namespace: shop", "a: two"));

    let before = written(&scratch);
    assert_golden("output_dir/check.txt", &scratch.on_flux(&format!("{RENDER} --check")).findings());
    assert_eq!(written(&scratch), before);

    scratch.on_flux(RENDER).success();
    let left = [
        ".unitize-index.json",
        "app/configmap_shop_web.yaml",
        "app/kustomization.yaml",
        "data/notes.yaml",
        "kustomization.yaml",
    ];
    assert_eq!(written(&scratch).into_keys().collect::<Vec<_>>(), left);
    assert_eq!(kept.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
    assert_eq!(scratch.on_flux(&format!("{RENDER} --check")).success(), "");
}

#[test]
fn a_failure_changes_nothing() {
    let scratch = two_units();
    scratch.on_flux(RENDER).success();
    scratch.edit("app/objects.yaml", "one", "two");
    for (path, text, reason) in [
        ("app/more.yaml", "[".to_owned(), "app/more.yaml:"),
        ("app/more.yaml", config_map("mine", ""), "`out/app/configmap_mine.yaml` is in the way"),
        ("out/.unitize-index.json", r#"{"version": 1, "files": ["../flux.yaml"]}"#.into(), "damaged"),
        ("out/.unitize-index.json", r#"{"version": 3}"#.into(), "version 3"),
    ] {
        scratch.write("out/app/configmap_mine.yaml", "mine");
        scratch.write(path, text);
        let before = written(&scratch);
        assert_mentions(&scratch.on_flux(RENDER).refusal(), &[reason]);
        assert_eq!(written(&scratch), before);
    }
}

#[test]
fn no_name_escapes_or_clashes() {
    let names = ["../../escape", "/escape", "a\\b", "Web", "web", "WEB", "a:b", "a-b", "é", &"x".repeat(400)];
    let objects: String =
        names.iter().map(|name| object("rbac.authorization.k8s.io/v1", "Role", &format!("'{name}'"), "")).collect();
    let scratch = one_unit(&objects, "");
    scratch.edit("flux.yaml", "name: app", "name: ../_shared");
    scratch.on_flux(RENDER).success();
    let folded: BTreeSet<_> = written(&scratch).keys().map(|path| path.to_lowercase()).collect();
    assert_eq!(folded.len(), names.len() + 3, "{folded:?}");
    assert_eq!(scratch.line("build out").objects().len(), names.len());
}

#[test]
fn a_kill_at_any_moment_tears_and_loses_nothing() {
    const KILLS: usize = 100;
    let version = |number: usize| -> String {
        let data = format!("a: {}", format!("v{number}").repeat(200));
        (0..40).map(|at| config_map(&format!("map-{}", at + 20 * number), &data)).collect()
    };
    let scratch = one_unit("", "");
    scratch.write("out/app/foreign.yaml", "mine");
    let mut longest = Duration::ZERO;
    let whole = [0, 1].map(|number| {
        scratch.write("app/objects.yaml", version(number));
        let started = Instant::now();
        scratch.on_flux(RENDER).success();
        longest = longest.max(started.elapsed());
        written(&scratch)
    });
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..KILLS {
        scratch.write("app/objects.yaml", version(round % 2));
        let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
        let mut child = command.args(RENDER.split(' ')).args(["-q", "-f", "flux.yaml"]).spawn().unwrap();
        std::thread::sleep(longest.mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        let files = written(&scratch);
        assert_eq!(files["app/foreign.yaml"], "mine");
        for (path, text) in files.iter().filter(|(path, _)| !path.starts_with(".unitize-")) {
            assert!(whole.iter().any(|files| files.get(path) == Some(text)), "{path} is torn");
        }
        // Some kills follow one another, with no run between them to mend the folder.
        if random.bool() {
            scratch.on_flux(RENDER).success();
            assert_eq!(written(&scratch), whole[round % 2]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_changes_nothing() {
    let scratch = two_units();
    scratch.on_flux(RENDER).success();
    let before = written(&scratch);
    scratch.edit("app/objects.yaml", "one", &"x".repeat(100_000));
    // A limit on file sizes makes a write fail as a full disk does.
    let limited = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" {RENDER} -f flux.yaml");
    let outcome = crate::support::run(scratch.command("sh").args(["-c", &limited, env!("CARGO_BIN_EXE_unitize")]), "");
    assert_mentions(&outcome.refusal(), &["cannot write"]);
    assert_eq!(written(&scratch), before);
}

#[test]
fn naming_a_unit_never_removes_another() {
    let scratch = two_units();
    scratch.on_flux(&format!("{RENDER} app")).success();
    scratch.on_flux(RENDER).success();
    let before = written(&scratch);
    assert_mentions(&scratch.on_flux(&format!("{RENDER} app")).refusal(), &["the unit `data`"]);
    assert_eq!(written(&scratch), before);
}
