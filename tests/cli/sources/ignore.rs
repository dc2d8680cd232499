//! `.sourceignore` and `spec.ignore`.

use std::fs::File;

use super::{cluster, maps, render, source, unit_on, write_maps};
use crate::fixtures::config_map;
use crate::support::{Scratch, assert_mentions, run};

fn with_rules(files: &[(&str, &str)], ignore: &str) -> Scratch {
    let flux = source("GitRepository", "fleet", &format!("ignore: {ignore:?}"))
        + &unit_on("app", "GitRepository/fleet", "app");
    let scratch = Scratch::new(files);
    scratch.write("flux.yaml", flux);
    write_maps(&scratch, &["app/a.yaml", "app/tests/b.yaml", "app/.github/c.yaml"]);
    scratch
}

#[test]
fn the_last_pattern_that_fits_decides() {
    for (at_root, in_app, in_spec, expected) in [
        ("", "", "", &["a", "b"][..]),
        ("# no pattern\n\n", "", "", &["a", "b"]),
        ("*\n!/app/\n", "", "", &["a", "b", "c"]),
        ("/*\n!*.yaml\ntests/\n", "", "", &["a", "c"]),
        ("*.yaml\r\n", "!/tests\r\n", "", &["b"]),
        ("", "!a.yaml\n", "a.yaml\n", &["b", "c"]),
        ("", "", "app/**/b.yaml\napp/.git**\n[\n", &["a", "c"]),
    ] {
        let scratch = with_rules(&[(".sourceignore", at_root), ("app/.sourceignore", in_app)], in_spec);
        assert_eq!(maps(render(&scratch, "")), expected, "{at_root:?} {in_app:?} {in_spec:?}");
    }
}

#[test]
fn a_folder_with_nothing_left_is_not_in_the_artifact() {
    assert_mentions(&render(&with_rules(&[], "/app/"), "").refusal(), &["`app`: Flux leaves it out", "`ignore`"]);
    assert_eq!(maps(render(&with_rules(&[], "/app/\n!b.yaml"), "")), ["b"]);
}

#[test]
fn a_sparse_checkout_has_only_its_folders() {
    let objects = source("GitRepository", "fleet", "sparseCheckout: [root, ./apps/web/]");
    let scratch = cluster(&(objects + &unit_on("apps", "GitRepository/fleet", "apps")));
    write_maps(&scratch, &["apps/web/a.yaml", "apps/db/b.yaml", "apps/c.yaml"]);
    assert_eq!(maps(render(&scratch, "")), ["a"]);
    scratch.write("apps/web/kustomization.yaml", "resources: [../db/b.yaml]");
    assert_mentions(&render(&scratch, "").refusal(), &["apps/db/b.yaml", "`sparseCheckout` leaves it out"]);
}

fn random_pattern(random: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 16] =
        ["a", "b", "ab", "a", "b", "*", "**", "**", "?", "a*", "*.yaml", "x.yaml", "[ab]", "[^a]*", "a**", "\\a"];
    let parts: Vec<_> = (0..random.usize(1..=3)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
    let mut perhaps = |text| if random.usize(..3) == 0 { text } else { "" };
    format!("{}{}{}{}{}", perhaps("!"), perhaps("/"), parts.join("/"), perhaps("/"), perhaps(" "))
}

#[test]
#[ignore = "needs flux"]
fn generated_rules_agree_with_flux() {
    let mut paths = Vec::new();
    for folder in ["", "a/", "b/", "ab/", "a/a/", "a/b/", "b/a/", "a/a/b/", "a/b/a/", "b/ab/b/"] {
        paths.extend(["x.yaml", "a.yaml"].map(|file| format!("{folder}{file}")));
    }
    let name = |path: &str| path.replace('/', "-");
    let scratch = Scratch::new(&[]);
    paths.iter().for_each(|path| scratch.write(&format!("tree/{path}"), config_map(&name(path), "")));
    let (mut random, mut partial) = (fastrand::Rng::with_seed(1), 0);
    for case in 0..200 {
        let patterns: Vec<_> = (0..random.usize(1..=5)).map(|_| random_pattern(&mut random)).collect();
        let mut flux = scratch.command("flux");
        flux.args(["build", "artifact", "--path", "tree", "--output", "artifact.tgz"]);
        scratch.write("tree/.sourceignore", "");
        run(flux.arg(format!("--ignore-paths={}", patterns.join(","))), "").success();
        let mut packed =
            tar::Archive::new(flate2::read::GzDecoder::new(File::open(scratch.path("artifact.tgz")).unwrap()));
        let packed = packed.entries().unwrap().map(|entry| name(entry.unwrap().path().unwrap().to_str().unwrap()));
        let mut expected: Vec<_> = packed.filter(|name| name.ends_with(".yaml")).collect();
        expected.sort();
        partial += usize::from((1..paths.len()).contains(&expected.len()));

        let (in_file, in_spec) = patterns.split_at(case % (patterns.len() + 1));
        scratch.write("tree/.sourceignore", in_file.join("\n"));
        let objects = source("GitRepository", "fleet", &format!("ignore: {:?}", in_spec.join("\n")));
        scratch.write("flux.yaml", objects + &unit_on("app", "GitRepository/fleet", "."));
        assert_eq!(maps(render(&scratch, "--source GitRepository/fleet=tree")), expected, "{patterns:?}");
    }
    assert!(partial > 100, "only {partial} cases kept some files and not others");
}
