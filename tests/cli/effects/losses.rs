//! Changes that lose data.

use super::claim;
use crate::diff_effects::between;
use crate::fixtures::{config_map, object, one_unit, rows, unit};
use crate::support::assert_mentions;

#[test]
fn a_loss_comes_first_in_every_format() {
    let scratch = one_unit(&config_map("web", "a: one"), "");
    scratch.write("flux.yaml", unit("app", "") + &unit("store", ""));
    scratch.write("store/objects.yaml", config_map("gone", "") + &claim("disk", "fast"));
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "one", "two");
    scratch.write("store/objects.yaml", "");
    assert_eq!(
        rows(&scratch.on_flux("diff -o json").json(), &["name", "data_loss"]),
        ["disk true", "web null", "gone null"]
    );
    for format in ["text", "markdown", "unified", "patch"] {
        let text = scratch.on_flux(&format!("diff -o {format}")).findings();
        let first = text.lines().find(|line| line.contains("ConfigMap") || line.contains("disk")).unwrap();
        assert_mentions(first, &["delete", "disk", "data loss"]);
    }
}

#[test]
fn only_what_flux_will_delete_or_recreate_is_a_loss() {
    let loses = |old: &str, new: &str, spec| between(old, new, spec, "")[0]["data_loss"] == true;
    let volume =
        |policy| object("v1", "PersistentVolume", "a", &format!("spec: {{persistentVolumeReclaimPolicy: {policy}}}"));
    let definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "boxes.example.com", "");
    for holder in [claim("disk", "fast"), object("v1", "Namespace", "shop", ""), definition, volume("Delete")] {
        assert!(loses(&holder, "", "prune: true") && !loses(&holder, "", "prune: false"), "{holder}");
    }
    assert!(!loses(&volume("Retain"), "", "prune: true"));
    assert!(loses(&claim("disk", "fast"), &claim("disk", "slow"), "force: true"));
    assert!(!loses(&claim("disk", "fast"), &claim("disk", "slow"), ""));
}

#[test]
fn a_renamed_unit_may_take_its_claims_with_it() {
    for (spec, expected) in [("prune: true", &["update disk true"][..]), ("prune: false", &[])] {
        let scratch = one_unit(&(config_map("web", "") + &claim("disk", "fast")), spec);
        scratch.commit_all();
        scratch.edit("flux.yaml", "name: app", "name: renamed");
        assert_eq!(rows(&scratch.on_flux("diff -o json").json(), &["effect", "name", "data_loss"]), expected);
    }
}

#[test]
fn nothing_outlasts_its_namespace() {
    let spared = claim("disk, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/prune: disabled}", "fast");
    let (namespace, staying) = (object("v1", "Namespace", "shop", ""), config_map("web, namespace: shop", ""));
    let old = [namespace.as_str(), &spared, &staying].concat();
    let changes = rows(&between(&old, &staying, "", ""), &["name", "data_loss", "causes", "notes"]);
    assert_mentions(&changes[0], &["shop true null", "1 object that the work tree still has"]);
    assert_mentions(&changes[1], &["disk true null", "goes with its Namespace"]);

    let scratch = one_unit(&old, "");
    scratch.commit_all();
    scratch.write("app/objects.yaml", namespace + &staying);
    assert_mentions(&scratch.on_flux("diff").findings(), &["1 to delete; 1 that Flux will not apply\n"]);
}
