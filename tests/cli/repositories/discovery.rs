//! How clusters are found.

use super::{fleet, listed, repository, site, unit, unit_from};
use crate::fixtures::{config_map, object, rows};
use crate::support::assert_mentions;

#[test]
fn each_unit_that_produces_itself_is_a_cluster() {
    let scratch = fleet("");
    assert_eq!(
        listed(&scratch),
        ["prod flux-system null", "staging flux-system null", "prod apps flux-system", "staging apps flux-system"]
    );
    assert_mentions(&scratch.line("list").success(), &["cluster prod\n", "cluster staging\n", "flux-system    apps"]);
    assert_mentions(
        &scratch.line("check -v").stderr,
        &["cluster prod: clusters/prod, whose unit produces itself", "in 4 units"],
    );
    assert!(!scratch.line("check").stdout.contains("unit-collision"));
}

#[test]
fn a_stream_holds_one_cluster_and_a_folder_any_number() {
    let scratch = fleet("");
    assert_mentions(&scratch.line("render").refusal(), &["prod, staging", "--cluster prod"]);
    assert_mentions(&scratch.line("explain apps").refusal(), &["--cluster"]);
    assert_eq!(scratch.line("render --cluster staging apps").objects()[0]["data"]["k"], "staging");
    assert_mentions(&scratch.line("render --cluster stagign").refusal(), &["did you mean `staging`?"]);
    scratch.line("render --output-dir all").success();
    scratch.line("render --output-dir one --cluster prod").success();
    assert_eq!(
        scratch.read("all/prod/apps/configmap_default_site.yaml"),
        scratch.read("one/apps/configmap_default_site.yaml")
    );
    assert_mentions(&scratch.read("all/staging/apps/configmap_default_site.yaml"), &["k: staging"]);
    // What was rendered into the repository is no further cluster, and changes none.
    scratch.line("render --output-dir all --check").success();
}

#[test]
fn clusters_are_compared_apart_and_may_come_and_go() {
    let scratch = fleet("");
    let changes =
        |flags: &str| rows(&scratch.line(&format!("diff -o json {flags}")).json(), &["cluster", "effect", "name"]);
    scratch.write("apps/staging/site.yaml", site("new"));
    assert_eq!(changes(""), ["staging update site"]);
    assert_mentions(&scratch.line("diff").findings(), &["staging: apps\n"]);
    assert!(changes("--cluster prod").is_empty());
    scratch.write("clusters/edge/sync.yaml", unit("flux-system", "clusters/edge", ""));
    assert_eq!(changes("--cluster edge"), ["edge create flux-system"]);
}

#[test]
fn the_source_may_have_any_name_and_be_a_subfolder() {
    let scratch = repository(&[
        ("k8s/clusters/home/kustomization.yaml", "resources: [../../base/sync.yaml]\n"),
        (
            "k8s/base/sync.yaml",
            &(unit_from("fleet", "root", "clusters/home", "") + &unit_from("fleet", "apps", "apps", "")),
        ),
        ("k8s/apps/site.yaml", &site("home")),
        // Its path is in every repository, this one included.
        ("k8s/apps/vendor.yaml", &unit_from("vendor", "vendor", "./", "")),
        (".unitize.yaml", "version: 1\nexternal: [GitRepository/vendor]"),
    ]);
    assert_eq!(listed(&scratch), ["home root null", "home apps root"]);
    assert_mentions(&scratch.line("check --offline").stdout, &["`vendor` is not rendered"]);
}

#[test]
fn an_instance_is_found_as_an_object_and_as_values_with_its_patches() {
    let spec = "sync: {kind: GitRepository, name: fleet, url: 'https://git.example/a', ref: refs/heads/main, path: clusters/prod}, \
        kustomize: {patches: [{target: {kind: Kustomization}, patch: '- {op: add, path: /spec/postBuild, value: {substitute: {A: set}}}'}, \
        {target: {kind: Deployment}, patch: '[{op: remove, path: /nothing}]'}]}";
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "flux",
        &format!("spec: {{values: {{instance: {{{spec}}}}}}}"),
    );
    let instance = object("fluxcd.controlplane.io/v1", "FluxInstance", "flux", &format!("spec: {{{spec}}}"));
    for text in [instance, release, format!("instance: {{{spec}}}\n")] {
        let scratch = repository(&[("boot/flux.yaml", &text), ("clusters/prod/site.yaml", &site("${A}"))]);
        assert_eq!(listed(&scratch), ["prod fleet null"]);
        assert_eq!(scratch.line("render").objects()[0]["data"]["k"], "set");
    }
}

#[test]
fn without_a_bootstrap_the_units_that_nothing_produces_are_the_start() {
    let scratch = repository(&[
        ("clusters/a/apps/apps.yaml", &unit_from("fleet", "apps", "apps", "")),
        ("clusters/a/infra/site.yaml", &site("a")),
        ("clusters/b/kustomization.yaml", "resources: [../../base]\n"),
        ("base/kustomization.yaml", "resources: [apps.yaml]\n"),
        ("base/apps.yaml", &unit_from("fleet", "apps", "apps", "")),
        ("apps/kustomization.yaml", "resources: [map.yaml]\n"),
        ("apps/map.yaml", &config_map("web", "")),
        ("apps/switched-off.yaml", &unit_from("fleet", "off", "clusters/a/infra", "")),
    ]);
    assert_eq!(
        listed(&scratch),
        ["a flux-system null", "b flux-system null", "a apps flux-system", "b apps flux-system"]
    );
}

#[test]
fn another_branch_of_this_repository_is_another_source() {
    let source = "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\n\
                  metadata: {name: team, namespace: flux-system}\nspec: {url: 'https://git.example/fleet', ref: {branch: team}}\n";
    let scratch = fleet("");
    scratch.git(&["remote", "add", "origin", "https://git.example/fleet"]);
    scratch.write("apps/prod/team.yaml", unit_from("team", "team", "elsewhere", "") + source);
    assert_mentions(&scratch.line("list --offline").stderr, &["`team` is not rendered"]);
}

#[test]
fn a_variable_in_the_path_of_a_start_stands_for_each_folder() {
    let instance = "spec: {sync: {kind: GitRepository, url: 'https://git.example/a', path: 'sites/k8s-${NAME}/flux'}}";
    let scratch = repository(&[
        (
            "instance.yaml",
            &object("fluxcd.controlplane.io/v1", "FluxInstance", "flux, namespace: flux-system", instance),
        ),
        ("sites/k8s-a/flux/site.yaml", &site("a")),
        ("sites/k8s-b/flux/site.yaml", &site("b")),
        ("sites/other/flux/site.yaml", &site("c")),
    ]);
    assert_eq!(listed(&scratch), ["k8s-a-flux flux-system null", "k8s-b-flux flux-system null"]);

    let scratch = repository(&[
        ("clusters/base/kustomization.yaml", "resources: [units.yaml]"),
        ("clusters/base/units.yaml", &(unit("root", "clusters/${STAGE}", "") + &unit("apps", "apps/${STAGE}", ""))),
    ]);
    for stage in ["dev", "prod"] {
        let patch = format!("- {{op: add, path: /spec/postBuild, value: {{substitute: {{STAGE: {stage}}}}}}}");
        let overlay = format!("resources: [../base]\npatches: [{{target: {{name: root}}, patch: '{patch}'}}]");
        scratch.write(&format!("clusters/{stage}/kustomization.yaml"), overlay);
        scratch.write(&format!("apps/{stage}/site.yaml"), site(stage));
    }
    assert_eq!(listed(&scratch), ["dev root null", "prod root null", "dev apps root", "prod apps root"]);
    assert_eq!(scratch.line("render --cluster prod apps").objects()[0]["data"]["k"], "prod");
}

#[test]
fn an_older_flux_takes_a_variable_that_is_not_set_for_empty() {
    let (old, gate) = ("ghcr.io/fluxcd/kustomize-controller:v1.8.4", "--feature-gates=StrictPostBuildSubstitutions");
    for (text, rule) in [
        (old.to_owned(), "unset-variable"),
        (format!("{gate}=false"), "unset-variable"),
        (format!("{old} {gate}=true"), "render-error"),
        (old.replace("1.8", "1.10"), "render-error"),
    ] {
        let scratch = fleet("postBuild: {substitute: {A: a}}");
        scratch.write("clusters/prod/flux-system/flux.yaml", site(&text).replace("site", "flux"));
        ["prod", "staging"]
            .iter()
            .for_each(|cluster| scratch.write(&format!("apps/{cluster}/site.yaml"), site("x${B}")));
        let stdout = scratch.line("check -o json").stdout;
        let mut errors = rows(&serde_json::from_str(&stdout).unwrap(), &["severity", "cluster", "rule"]);
        errors.retain(|row| row.starts_with("error"));
        errors.sort();
        assert_eq!(errors, [format!("error prod {rule}"), "error staging render-error".into()], "{text}");
        assert_eq!(scratch.line("diff --cluster prod").status, if rule == "render-error" { 2 } else { 1 });
        assert_mentions(&scratch.line("render --cluster prod").refusal(), &["`B` is not set", "--lenient"]);
        if rule == "unset-variable" {
            let optional = "substituteFrom: [{kind: Secret, name: by-hand, optional: true}], substitute:";
            scratch.edit("clusters/prod/apps.yaml", "substitute:", optional);
            assert_mentions(&scratch.line("check --cluster prod").success(), &["warning[unset-variable]"]);
        }
    }
}

#[test]
fn a_spoke_of_a_hub_is_no_cluster_of_its_own() {
    let scratch = repository(&[
        (
            "hub/sync.yaml",
            &(unit("flux-system", "hub", "") + &unit("spoke", "spoke", "kubeConfig: {secretRef: {name: spoke}}")),
        ),
        ("spoke/sync.yaml", &unit("flux-system", "spoke", "")),
    ]);
    assert_eq!(listed(&scratch), ["hub flux-system null", "hub spoke flux-system", "hub flux-system spoke"]);
}

#[test]
fn what_cannot_be_told_is_said_with_the_flag_that_settles_it() {
    assert_mentions(&repository(&[]).line("render").refusal(), &["no cluster of Flux", "unitize init"]);
    let scratch = repository(&[("flux/apps.yaml", &unit_from("fleet", "apps", "elsewhere", ""))]);
    assert_mentions(&scratch.line("render").refusal(), &["flux/apps.yaml", "with -f", "--root"]);
}

#[test]
fn a_slip_in_one_cluster_does_not_hide_it() {
    let instance = |path: &str| {
        let spec = format!("spec: {{sync: {{url: 'https://git.example/a', path: {path}}}}}");
        object("fluxcd.controlplane.io/v1", "FluxInstance", "flux, namespace: flux-system", &spec)
    };
    let broken = |text: String| text + " indented: too far\n";
    for (file, text, message) in [
        ("clusters/edge/apps.yaml", broken(unit("apps", "apps/prod", "")), "invalid YAML"),
        ("clusters/edge/flux/sync.yaml", broken(unit("flux-system", "clusters/edge", "")), "invalid YAML"),
        ("clusters/edge/apps.yaml", unit("apps", "apps/prdo", ""), "`apps/prdo`"),
        ("boot/edge.yaml", instance("clusters/egde"), "`clusters/egde`"),
        ("boot/edge.yaml", broken(instance("clusters/edge")), "a cluster may start in this file"),
    ] {
        let scratch = fleet("");
        scratch.write(file, text);
        assert_mentions(&scratch.line("check").failure(), &[file, message]);
        scratch.line("check --cluster prod").success();
    }
}

#[test]
fn templates_and_units_far_from_any_cluster_start_none() {
    let scratch = fleet("");
    scratch.write("clusters/template/apps.yaml", unit("apps", "apps", "") + "{{ if .more }}\n");
    scratch.write("attic/old/apps.yaml", unit("gone", "gone", "") + &unit("off", "apps/prod", ""));
    assert_eq!(listed(&scratch), listed(&fleet("")));
    assert_mentions(&scratch.line("list -v").stderr, &["attic/old/apps.yaml is no cluster's start"]);
}

#[test]
fn a_folder_in_clusters_may_hold_several() {
    let apps = unit("apps", "apps", "");
    let scratch = repository(&[
        ("clusters/prod/eu/apps.yaml", &apps),
        ("clusters/prod/us/apps.yaml", &apps),
        ("clusters/staging/eu/apps.yaml", &apps),
        ("apps/site.yaml", &site("a")),
    ]);
    let roots = |scratch| listed(scratch).into_iter().filter(|row| row.ends_with("null")).collect::<Vec<_>>();
    let expected = ["eu flux-system null", "us flux-system null", "staging flux-system null"];
    assert_eq!(roots(&scratch), expected);
    scratch.write("clusters/prod/eu/sync.yaml", unit("flux-system", "clusters/prod/eu", ""));
    assert_eq!(roots(&scratch), expected);
}

#[test]
fn clusters_may_share_a_root_unit_and_patch_its_path() {
    for written in ["clusters/dev", "clusters/CHANGEME"] {
        let scratch = repository(&[
            ("clusters/base/kustomization.yaml", "resources: [sync.yaml]"),
            ("clusters/base/sync.yaml", &unit("flux-system", written, "")),
        ]);
        for stage in ["dev", "prod"] {
            let patch = format!("- {{op: replace, path: /spec/path, value: clusters/{stage}}}");
            let overlay =
                format!("resources: [../base]\npatches: [{{target: {{name: flux-system}}, patch: '{patch}'}}]");
            scratch.write(&format!("clusters/{stage}/kustomization.yaml"), overlay);
        }
        assert_eq!(listed(&scratch), ["dev flux-system null", "prod flux-system null"], "{written}");
    }
}

#[test]
fn a_cluster_that_builds_anothers_folder_leaves_it_its_units() {
    let scratch = fleet("");
    scratch.edit("clusters/staging/flux-system/gotk-sync.yaml", "clusters/staging", "clusters/prod");
    assert!(listed(&scratch).contains(&"prod apps flux-system".to_owned()));
}

#[test]
fn a_start_may_share_its_file_with_crds_or_be_a_resource_set() {
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a", "spec: {openAPIV3Schema: {}}");
    let scratch = repository(&[("home/all.yaml", &(crd + &unit("flux-system", "home", "")))]);
    assert_eq!(listed(&scratch), ["home flux-system null"]);

    let spec = "spec: {resources: [{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, \
                metadata: {name: a, namespace: a}, spec: {url: 'https://charts.example'}}]}";
    let set = object("fluxcd.controlplane.io/v1", "ResourceSet", "teams, namespace: flux-system", spec);
    let scratch = repository(&[("clusters/prod/set.yaml", &set)]);
    assert_eq!(listed(&scratch), ["prod flux-system null", "prod teams flux-system"]);
}

#[test]
fn the_tree_shows_units_that_are_not_rendered() {
    let scratch = fleet("");
    scratch.write("apps/prod/vendor.yaml", unit_from("vendor", "vendor", "./", ""));
    let tree = scratch.line("list --offline --external GitRepository/vendor").success();
    assert!(tree.lines().any(|line| line.contains("    vendor ") && line.ends_with("(not rendered)")), "{tree}");
}
