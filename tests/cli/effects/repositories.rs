//! `diff` with no flags, in a Flux repository.

use crate::fixtures::{config_map, object, one_unit, rows};
use crate::support::{Scratch, assert_mentions};

fn kustomization(name: &str, path: &str, rest: &str) -> String {
    let spec =
        format!("spec: {{path: {path}, prune: true, sourceRef: {{kind: GitRepository, name: flux-system}}, {rest}}}");
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("{name}, namespace: flux-system"), &spec)
}

/// Each cluster has the unit `app`, built from `apps/CLUSTER`.
fn clusters(names: &[&str], app: &str) -> Scratch {
    let scratch = Scratch::new(&[]);
    for name in names {
        let root = kustomization("flux-system", &format!("./clusters/{name}"), "");
        scratch.write(&format!("clusters/{name}/flux-system/gotk-sync.yaml"), root);
        scratch.write(&format!("clusters/{name}/app.yaml"), kustomization("app", &format!("./apps/{name}"), app));
        scratch.write(&format!("apps/{name}/map.yaml"), config_map(name, ""));
    }
    scratch
}

#[test]
fn an_object_that_moves_between_clusters_is_deleted_and_created() {
    let scratch = clusters(&["prod", "staging"], "");
    scratch.write("apps/staging/web.yaml", config_map("web", ""));
    scratch.commit_all();
    assert_eq!(scratch.line("diff --offline").success(), "");
    scratch.git(&["mv", "apps/staging/web.yaml", "apps/prod"]);
    assert_eq!(
        rows(&scratch.line("diff --offline -o json").json(), &["cluster", "unit_kind", "unit", "effect", "name"]),
        ["prod Kustomization app create web", "staging Kustomization app delete web"]
    );
}

#[test]
fn unknown_values_and_names_hashed_from_them_are_no_change() {
    let scratch = clusters(&["prod"], "postBuild: {substituteFrom: [{kind: Secret, name: made}]}");
    let maker = object("external-secrets.io/v1", "ExternalSecret", "made, namespace: flux-system", "spec: {}");
    scratch.write("clusters/prod/secret.yaml", maker);
    scratch.write("apps/prod/map.yaml", config_map("'web-${SUFFIX}'", "host: '${HOST}', size: small"));
    scratch.write(
        "apps/prod/kustomization.yaml",
        "resources: [map.yaml]\nconfigMapGenerator: [{name: hashed, literals: ['host=${HOST}']}]\n",
    );
    scratch.commit_all();
    assert_eq!(scratch.line("diff --offline").success(), "");
    scratch.edit("apps/prod/map.yaml", "small", "large");
    let changes = scratch.line("diff --offline -o json").json();
    assert_eq!(
        (rows(&changes, &["effect"]), rows(&changes[0]["fields"], &["path"])),
        (vec!["update".into()], vec!["data.size".into()])
    );
}

#[test]
fn a_kustomization_keeps_its_short_name_beside_a_unit_of_another_kind() {
    let resources = "spec: {resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: one}}]}";
    let scratch = one_unit(&object("fluxcd.controlplane.io/v1", "ResourceSet", "app, namespace: shop", resources), "");
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(
        rows(&scratch.on_flux("diff -r -o json").json(), &["unit_kind", "unit"]),
        ["Kustomization app", "ResourceSet ResourceSet/shop/app"]
    );
}

#[test]
fn units_that_cannot_be_rendered_do_not_bury_the_diff() {
    let scratch = clusters(&["prod"], "");
    let elsewhere = |name: &str| kustomization(name, "./app", "").replace("GitRepository", "Bucket");
    let bucket = object("source.toolkit.fluxcd.io/v1", "Bucket", "flux-system, namespace: flux-system", "spec: {}");
    scratch.write("clusters/prod/far.yaml", ["a", "b", "c", "d", "e"].map(elsewhere).concat() + &bucket);
    scratch.commit_all();
    scratch.edit("clusters/prod/far.yaml", &elsewhere("e"), &elsewhere("e").replace("./app", "./moved"));
    let outcome = scratch.line("diff --offline");
    assert_eq!(outcome.stderr.matches("is not rendered").count(), 3);
    assert_mentions(&outcome.stderr, &["2 more units"]);
    assert_mentions(
        &outcome.findings(),
        &["Changed, but not compared, since neither side renders: e in prod", "skipped: a, b, c, d in prod"],
    );
}

#[test]
fn a_cluster_that_leaves_the_repository_keeps_its_objects() {
    let scratch = clusters(&["prod", "staging"], "");
    scratch.commit_all();
    scratch.git(&["rm", "-q", "-r", "clusters/staging"]);
    let changes = rows(&scratch.line("diff --offline -o json").json(), &["cluster", "effect", "causes"]);
    assert_eq!(changes, [r#"staging delete ["the cluster is no longer in the repository"]"#; 3]);
}
