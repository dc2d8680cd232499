//! Symlinks are followed, and reported.

use std::os::unix::fs::symlink;

use super::generated::copying;
use super::{maps, render, unit_on, write_maps};
use crate::support::{Scratch, assert_mentions};

fn is_reported(scratch: &Scratch, unit: &str) -> bool {
    let outcome = scratch.on_flux(&format!("check {unit}"));
    (outcome.stdout + &outcome.stderr).contains("is a symlink")
}

#[test]
fn a_link_in_a_listed_folder_is_reported_at_the_link() {
    let scratch = Scratch::new(&[("flux.yaml", &unit_on("app", "GitRepository/fleet", "app"))]);
    write_maps(&scratch, &["app/a.yaml", "common/b.yaml"]);
    symlink("../common/b.yaml", scratch.path("app/b.yaml")).unwrap();
    symlink("../common", scratch.path("app/more")).unwrap();
    let outcome = render(&scratch, "");
    assert_mentions(&outcome.stderr, &["`app/b.yaml` is a symlink", "app/b.yaml:1:1", "`app/more` is a symlink"]);
    assert_eq!(maps(outcome), ["a", "b"]);
}

#[test]
fn every_unit_on_a_shared_base_is_told_and_no_other() {
    let units = ["one", "two", "clean"].map(|name| unit_on(name, "GitRepository/fleet", name)).concat();
    let with_component =
        unit_on("extra", "GitRepository/fleet", "clean").replace("spec: {", "spec: {components: [../linked], ");
    let scratch = Scratch::new(&[
        ("flux.yaml", &(with_component + &units)),
        ("one/kustomization.yaml", "resources: [../base]"),
        ("two/kustomization.yaml", "namePrefix: two-\nresources: [../base]"),
        ("base/kustomization.yaml", "resources: [link/b.yaml]"),
        (
            "component/kustomization.yaml",
            "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\nnamePrefix: x-",
        ),
    ]);
    write_maps(&scratch, &["clean/a.yaml", "common/b.yaml"]);
    symlink("../common", scratch.path("base/link")).unwrap();
    symlink("component", scratch.path("linked")).unwrap();
    assert_eq!(["one", "two", "extra", "clean"].map(|unit| is_reported(&scratch, unit)), [true, true, true, false]);
    assert_mentions(&render(&scratch, "two").stderr, &["`base/link` is a symlink", "base/kustomization.yaml:1:13"]);
}

#[test]
fn a_link_is_followed_into_a_generated_artifact() {
    let scratch = copying("{from: '@git/apps/web/**', to: '@artifact/'}", ".");
    symlink("../../db/c.yaml", scratch.path("apps/web/deep/c.yaml")).unwrap();
    symlink("..", scratch.path("apps/web/deep/loop")).unwrap();
    let outcome = render(&scratch, "");
    assert_mentions(&outcome.stderr, &["`apps/web/deep/c.yaml` is a symlink"]);
    assert_eq!(maps(outcome), ["a", "b", "c"]);
}

#[test]
fn a_listed_link_that_leads_nowhere_is_left_out_and_a_failure_names_the_others() {
    let scratch = Scratch::new(&[("flux.yaml", &unit_on("app", "GitRepository/fleet", "app"))]);
    write_maps(&scratch, &["app/a.yaml"]);
    symlink("gone.yaml", scratch.path("app/b.yaml")).unwrap();
    assert!(is_reported(&scratch, "app"));
    assert_eq!(maps(render(&scratch, "")), ["a"]);
    symlink("a.yaml", scratch.path("app/c.yaml")).unwrap();
    assert_mentions(&render(&scratch, "").refusal(), &["two objects", "`app/c.yaml` is a symlink"]);
}
