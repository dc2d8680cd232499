//! Discovery and the settings file leave nothing out in silence, and read nothing that they should not.

use super::{fleet, listed, repository, site, unit, unit_from};
use crate::fixtures::{object, rows};
use crate::support::{Scratch, assert_mentions};

const CHECK: &str = "check --offline";

#[test]
fn a_source_that_no_unit_defines_is_placed_or_refused() {
    let scratch = fleet("");
    scratch.write("clusters/prod/more.yaml", unit_from("pushed", "more", "./more", ""));
    scratch.write("more/site.yaml", site("more").replace("site", "more"));
    assert_eq!(scratch.line("render --cluster prod -o name more").success(), "configmap/more\n");
    scratch.write("clusters/prod/more.yaml", unit_from("pushed", "more", "./elsewhere", ""));
    assert_mentions(&scratch.line(CHECK).failure(), &["GitRepository/pushed", "external: [GitRepository/pushed]"]);
    scratch.write(".unitize.yaml", "version: 1\nexternal: [GitRepository/pushed]");
    assert_mentions(&scratch.line(CHECK).success(), &["not-rendered"]);
}

#[test]
fn what_looks_like_a_cluster_and_is_left_out_is_named() {
    let scratch = fleet("");
    let spec = "spec: {interval: 1h, chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}}";
    scratch.write("clusters/edge/web.yaml", object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec));
    scratch.write("apps/.unitize.yaml", "version: 1");
    scratch.write(".unitize.yaml", "version: 1\nclusters: {prod: {path: clusters/prod}}");
    let expected = [
        "cluster in `clusters/staging` is left out",
        "`clusters/edge` is left out",
        "`apps/.unitize.yaml` is not read",
    ];
    assert_mentions(&scratch.line(CHECK).stderr, &expected);
    assert!(!scratch.line(&format!("{CHECK} --cluster prod")).stderr.contains("left out"));
}

#[test]
fn clusters_beside_a_units_file_are_named() {
    let scratch = fleet("");
    scratch.line("init units").success();
    assert_mentions(&scratch.line(CHECK).stderr, &["these clusters are left out: prod, staging"]);
    assert_eq!(scratch.line("render").stderr, "");
}

#[test]
fn each_setting_that_fits_nothing_is_named() {
    let scratch = fleet("postBuild: {substitute: {USED: a}}");
    scratch.write("apps/prod/site.yaml", site("${USED}"));
    scratch.write(
        ".unitize.yaml",
        "version: 1\nsources: {GitRepository/flux-systm: apps}\nskip: [nobody]\nexternal: [Secret/unheard]\n\
         vars: {USED: b, UNREAD: c}\nmirrors: {'oci://unasked.example': apps}",
    );
    let warnings = scratch.line(CHECK).stderr;
    let expected =
        ["did you mean `GitRepository/flux-system`", "`nobody`", "`Secret/unheard`", "`UNREAD`", "no URL starts with"];
    assert_mentions(&warnings, &expected);
    assert!(!warnings.contains("`USED`"), "{warnings}");
}

#[test]
fn a_folder_that_no_root_loads_is_no_cluster_for_its_broken_path() {
    let scratch = repository(&[
        ("k8s/flux-system/gotk-sync.yaml", &unit("flux-system", "k8s/flux-system", "")),
        ("k8s/retired/sync.yaml", &unit("retired", "k8s/retired/gone", "")),
    ]);
    assert_eq!(listed(&scratch), ["flux-system flux-system null"]);
}

#[test]
fn a_catalogue_of_apps_has_no_cluster() {
    let catalogue = |count: usize, namespace: &str| {
        let scratch = Scratch::new(&[]);
        for app in (0..count).map(|at| format!("app{at}")) {
            let definition = unit(&app, &format!("./apps/{app}/objects"), "");
            scratch.write(&format!("apps/{app}/unit.yaml"), definition.replace("namespace: flux-system", namespace));
            scratch.write(&format!("apps/{app}/kustomization.yaml"), "resources: [unit.yaml]");
            scratch.write(&format!("apps/{app}/objects/site.yaml"), site(&app));
        }
        scratch.line("list --offline")
    };
    for outcome in [catalogue(2, "namespace: '${target}'"), catalogue(6, "namespace: flux-system")] {
        assert_mentions(&outcome.refusal(), &["no cluster here", "catalogue of apps", "-f apps/app0"]);
    }
    assert_mentions(&catalogue(2, "namespace: flux-system").success(), &["cluster app0", "cluster app1"]);
}

#[test]
fn angle_placeholders_stay_text_in_a_found_cluster_unless_asked_for() {
    let scratch = fleet("postBuild: {substitute: {STAGE: live}}");
    scratch.write("apps/prod/site.yaml", site("in-$<STAGE>"));
    let value =
        |flags: &str| scratch.line(&format!("render --cluster prod apps {flags}")).objects()[0]["data"]["k"].clone();
    assert_eq!(value(""), "in-$<STAGE>");
    assert_eq!(value("--syntax both"), "in-live");
    let findings = rows(&scratch.line(&format!("{CHECK} --cluster prod -o json")).json(), &["rule", "file"]);
    assert!(findings.contains(&"leftover-placeholder apps/prod/site.yaml".to_owned()), "{findings:?}");
    scratch.write(".unitize.yaml", "version: 1\nsyntax: both");
    assert_eq!(value(""), "in-live");
    assert_eq!(value("--syntax flux"), "in-$<STAGE>");
}

#[test]
fn list_shows_what_rendered_beside_what_failed() {
    let scratch = fleet("");
    scratch.write("clusters/prod/broken.yaml", unit("broken", "./gone", ""));
    assert_mentions(&scratch.line("list --offline").failure(), &["./apps/prod", "broken", "(failed)"]);
}

#[test]
fn a_scan_passes_over_what_the_repository_ignores_and_not_what_the_user_does() {
    let scratch = fleet("");
    scratch.write(".gitignore", "*.local.yaml");
    scratch.write("apps/prod/site.local.yaml", site("mine"));
    scratch.write("apps/prod/extra.yaml", object("v1", "Namespace", "extra", ""));
    scratch.write("global-ignore", "extra.yaml");
    scratch.git(&["config", "--global", "core.excludesFile", scratch.path("global-ignore").to_str().unwrap()]);
    assert_eq!(scratch.line("render --cluster prod apps -o name").success(), "namespace/extra\nconfigmap/site\n");
}

#[test]
#[cfg(unix)]
fn no_setting_leads_outside_the_root() {
    let outside = Scratch::new(&[("token", "tiger-lily")]);
    let (scratch, far) = (fleet(""), outside.path("").display().to_string());
    std::fs::create_dir(scratch.path("holder")).unwrap();
    std::os::unix::fs::symlink(&far, scratch.path("holder/link")).unwrap();
    for setting in [
        "sources: {Bucket/b: ..}".to_owned(),
        "sources: {Bucket/b: holder/link}".to_owned(),
        "sources: {Bucket/b: .git}".to_owned(),
        format!("clusters: {{prod: {{stand_ins: ['{far}/token']}}}}"),
        format!("crds: ['{far}']"),
        "crds: [holder]".to_owned(),
        "crds: ['holder/{{.Group}}/../../../x.json']".to_owned(),
        "mirrors: {'https://a.example/': holder}".to_owned(),
        format!("mirrors: {{'https://a.example/': 'file://{far}'}}"),
    ] {
        scratch.write(".unitize.yaml", format!("version: 1\n{setting}"));
        assert_mentions(&scratch.line("diff --offline").refusal(), &[".unitize.yaml:2:"]);
    }
    std::fs::remove_file(scratch.path(".unitize.yaml")).unwrap();
    std::os::unix::fs::symlink(outside.path("token"), scratch.path(".unitize.yaml")).unwrap();
    assert_mentions(&scratch.line("diff --offline").refusal(), &["outside the root"]);
}

#[test]
#[cfg(unix)]
fn a_chart_in_a_mapped_source_cannot_be_a_link_out_of_it() {
    let outside = Scratch::new(&[
        ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("templates/a.yaml", &site("tiger-lily")),
    ]);
    let scratch = fleet("");
    let spec = "spec: {interval: 1h, chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}}";
    scratch
        .write("apps/prod/web.yaml", object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web, namespace: web", spec));
    scratch.write(".unitize.yaml", "version: 1\nsources: {HelmRepository/charts: apps}");
    std::os::unix::fs::symlink(outside.path(""), scratch.path("apps/web")).unwrap();
    let refusal = scratch.line("diff --offline").refusal();
    assert!(refusal.contains("outside") && !refusal.contains("tiger-lily"), "{refusal}");
}

#[test]
#[cfg(unix)]
fn a_cluster_reads_no_other_repository_of_this_machine() {
    let outside = repository(&[("kustomization.yaml", "resources: [site.yaml]"), ("site.yaml", &site("tiger-lily"))]);
    let (scratch, url) = (fleet(""), format!("file://{}", outside.path("").display()));
    scratch.write("apps/prod/kustomization.yaml", format!("resources: ['{url}?ref=main']"));
    let source = format!("spec: {{interval: 5m, url: '{url}', ref: {{branch: main}}}}");
    let source = object("source.toolkit.fluxcd.io/v1", "GitRepository", "near, namespace: flux-system", &source);
    scratch.write("clusters/staging/near.yaml", source + &unit_from("near", "near", "./", ""));
    for cluster in ["prod", "staging"] {
        assert_mentions(
            &scratch.line(&format!("diff --cluster {cluster}")).refusal(),
            &["a repository on this machine"],
        );
        assert_mentions(
            &scratch.line(&format!("render --fetch --cluster {cluster} --mirror {url}={url}")).success(),
            &["tiger-lily"],
        );
    }
}

#[test]
fn no_unit_reads_the_files_of_git() {
    let generator = "configMapGenerator: [{name: c, files: [../.git/config]}]";
    let scratch = repository(&[
        ("units.yaml", "units: {app: {kustomization_spec: {path: ./app}}}"),
        ("app/kustomization.yaml", generator),
    ]);
    assert_mentions(&scratch.line("render").refusal(), &["one of git's own files"]);
}
