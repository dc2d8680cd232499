//! `diff` accounts for every changed file: a compared unit read it, or it is named.

use super::{fleet, repository, site, unit, unit_from};
use crate::fixtures::{object, rows};
use crate::support::{Scratch, assert_mentions};

const DIFF: &str = "diff --offline";
const REMOTE_BASE: &str = "'https://files.example/all.yaml'";

fn release(spec: &str) -> String {
    let chart = "{chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system}}";
    let spec = format!("spec: {{interval: 1h, chart: {{spec: {chart}}}, {spec}}}");
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web, namespace: flux-system", &spec)
}

fn fleet_with_chart(template: &str) -> Scratch {
    let scratch = fleet("");
    scratch.write("apps/prod/web.yaml", release(""));
    scratch.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    scratch.write("chart/templates/all.yaml", template);
    scratch.commit_all();
    scratch
}

#[test]
fn the_files_of_a_unit_that_is_not_rendered_are_named_with_it() {
    let scratch = fleet("");
    let generator = "configMapGenerator: [{name: c, files: [key=../data.txt]}]";
    scratch.write("apps/prod/kustomization.yaml", format!("resources: [../base, {REMOTE_BASE}]\n{generator}"));
    scratch.write("apps/base/kustomization.yaml", "resources: [child.yaml]");
    scratch.write("apps/base/child.yaml", unit("child", "./deeper", ""));
    for file in ["deeper/site.yaml", "apps/data.txt", "apps/prod/README.md"] {
        scratch.write(file, site("one"));
    }
    scratch.commit_all();
    scratch.line(DIFF).success();
    scratch.write("apps/prod/README.md", "More words");
    scratch.line(DIFF).success();
    scratch.write("apps/data.txt", "two");
    std::fs::remove_file(scratch.path("deeper/site.yaml")).unwrap();
    let line = "Changed, but not examined: apps/data.txt, deeper/site.yaml, for apps in prod";
    assert_mentions(&scratch.line(DIFF).findings(), &[line]);
    assert_mentions(&scratch.line(&format!("{DIFF} -o markdown")).findings(), &[line]);
    let json = scratch.line(&format!("{DIFF} -o json"));
    assert_mentions(&json.stderr, &[line]);
    assert_eq!(json.findings(), "[]\n");
}

#[test]
fn a_chart_that_another_object_names_counts_for_the_release_that_is_not_rendered() {
    let scratch = fleet_with_chart(&site("one"));
    let dependency = "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example'}]";
    scratch.write("chart/Chart.yaml", format!("{{apiVersion: v2, name: web, version: 1.0.0, {dependency}}}"));
    let source = "spec: {interval: 1h, chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}";
    let release = "spec: {interval: 1h, chartRef: {kind: HelmChart, name: web}}";
    let objects = object("source.toolkit.fluxcd.io/v1", "HelmChart", "web, namespace: flux-system", source)
        + &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web, namespace: flux-system", release);
    scratch.write("apps/prod/web.yaml", objects);
    scratch.commit_all();
    scratch.write("chart/templates/all.yaml", site("two"));
    assert_mentions(&scratch.line(DIFF).findings(), &["not examined: chart/templates/all.yaml, for web in prod"]);
}

#[test]
fn a_skipped_unit_is_named_only_if_its_files_change() {
    let scratch = fleet("");
    scratch.write(".unitize.yaml", "version: 1\nclusters: {prod: {skip: [apps]}}");
    scratch.commit_all();
    scratch.line(DIFF).success();
    scratch.write("apps/prod/new.yaml", object("v1", "Namespace", "shop", ""));
    assert_mentions(&scratch.line(DIFF).findings(), &["not examined: apps/prod/new.yaml, for apps in prod"]);
}

#[test]
fn a_manifest_that_no_unit_reads_fails_only_a_diff_of_everything() {
    let scratch = fleet("");
    scratch.write("src/main.go", "package main");
    scratch.write(".github/workflows/ci.yaml", "on: push");
    assert_eq!(scratch.line(DIFF).stderr, "No changes\n");
    scratch.write("apps/forgotten/site.yaml", site("new"));
    assert_mentions(&scratch.line(DIFF).findings(), &["Changed, but no unit reads: apps/forgotten/site.yaml\n"]);
    let narrowed = scratch.line(&format!("{DIFF} --cluster prod"));
    assert_mentions(&narrowed.stderr, &["none of the chosen units reads: apps/forgotten/site.yaml"]);
    narrowed.success();
}

#[test]
fn units_that_the_run_does_not_follow_count_as_not_rendered() {
    let scratch = fleet_with_chart(&site("one"));
    scratch.write("chart/templates/all.yaml", site("two"));
    for flags in ["--no-helm", "-f clusters/prod", "-f clusters/prod -r"] {
        let report = scratch.line(&format!("{DIFF} {flags}")).findings();
        assert_mentions(&report, &["not examined: chart/templates/all.yaml, for web"]);
    }
}

#[test]
fn a_chart_that_changes_no_object_gets_a_line_and_its_readme_none() {
    let guarded = |text: &str| format!("{{{{ if .Values.on }}}}\n{}{{{{ end }}}}", site(text));
    let scratch = fleet_with_chart(&guarded("one"));
    scratch.write("chart/README.md", "Words");
    assert_eq!(scratch.line(DIFF).stderr, "No changes\n");
    scratch.write("chart/templates/all.yaml", guarded("two"));
    assert_mentions(&scratch.line(DIFF).stderr, &["The chart changes, but no object does here: web in prod"]);
}

#[test]
fn a_change_to_the_settings_comes_first_and_shows_no_variable() {
    let scratch = fleet("postBuild: {substitute: {A: b}}");
    scratch.write("apps/staging/site.yaml", site("edited"));
    scratch.write("apps/prod/site.yaml", site("hidden"));
    scratch.write(".unitize.yaml", "version: 1\nvars: {A: tiger-lily}\nclusters: {prod: {skip: [apps]}}");
    let report = scratch.line(DIFF).findings();
    assert!(report.starts_with(".unitize.yaml sets clusters.prod.skip to [\"apps\"]\n"), "{report}");
    assert_mentions(&report, &["sets vars.A to ***", "edited", "apps/prod/site.yaml, for apps in prod"]);
    assert!(!report.contains("tiger-lily"), "{report}");
}

#[test]
fn a_changed_stand_in_is_named() {
    let scratch = fleet("");
    scratch.write(".unitize.yaml", "version: 1\nstand_ins: [ci/objects.yaml]");
    scratch.write("ci/objects.yaml", site("one"));
    scratch.commit_all();
    scratch.write("ci/objects.yaml", site("two"));
    assert_mentions(&scratch.line(DIFF).findings(), &["stand-ins change", "ci/objects.yaml"]);
}

#[test]
fn any_unread_change_may_be_behind_stdin() {
    let scratch = repository(&[("app/site.yaml", &site("one")), ("values.txt", "one")]);
    let diff = || scratch.unitize_with_input(&["diff", "-f", "-"], &unit("app", "./app", ""));
    scratch.write("README.md", "Words");
    diff().success();
    scratch.write("values.txt", "two");
    assert_mentions(&diff().findings(), &["perhaps behind stdin, which both sides get alike: values.txt\n"]);
}

#[test]
fn a_chart_on_the_command_line_takes_a_values_edit_to_its_units() {
    let template = unit("app", "./app", "postBuild: {substitute: {LEVEL: '{{ .Values.level }}'}}");
    let scratch = repository(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: units, version: 1.0.0}"),
        ("chart/values.schema.json", r#"{"required": ["absent"]}"#),
        ("chart/templates/unit.yaml", &template),
        ("prod.yaml", "level: low"),
        ("app/site.yaml", &site("${LEVEL}")),
    ]);
    scratch.write("prod.yaml", "level: high");
    let line = "diff -f chart --values prod.yaml -o json";
    assert_mentions(&scratch.line(line).refusal(), &["absent"]);
    let changes = scratch.line(&format!("{line} --skip-schema-validation")).json();
    assert_eq!(rows(&changes, &["unit", "kind", "effect"]), ["chart Kustomization update", "app ConfigMap update"]);
}

#[test]
#[cfg(unix)]
fn a_file_that_becomes_a_symlink_is_gone_for_flux() {
    let scratch = fleet("");
    std::fs::rename(scratch.path("apps/prod/site.yaml"), scratch.path("apps/site.yaml")).unwrap();
    std::os::unix::fs::symlink("../site.yaml", scratch.path("apps/prod/site.yaml")).unwrap();
    assert_eq!(rows(&scratch.line(&format!("{DIFF} -o json")).json(), &["name", "effect"]), ["site delete"]);
    scratch.write("apps/prod/kustomization.yaml", "resources: [site.yaml]");
    assert_mentions(&scratch.line(DIFF).refusal(), &["it is a symlink, which Flux leaves out"]);
}

#[test]
fn a_new_ref_of_the_own_source_is_compared_at_the_two_revisions() {
    let scratch = fleet("");
    let pin = |reference: &str| {
        let spec = format!("spec: {{interval: 5m, url: 'https://git.example/fleet', ref: {{{reference}}}}}");
        let source =
            object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system, namespace: flux-system", &spec);
        scratch.write("clusters/prod/flux-system/source.yaml", source);
    };
    pin("tag: v1");
    for version in ["v1", "v2", "v3"] {
        scratch.write("apps/prod/site.yaml", site(version));
        scratch.commit_all();
        scratch.git(&["tag", version]);
    }
    pin("tag: v2");
    let changes = scratch.line(&format!("{DIFF} -o json apps")).json();
    assert_eq!(rows(&changes[0]["fields"], &["path", "old", "new"]), ["data.k v1 v2"]);
    pin("branch: main");
    let changes = scratch.line(&format!("{DIFF} -o json apps")).json();
    assert_eq!(rows(&changes[0]["fields"], &["path", "old", "new"]), ["data.k v1 v3"]);
    pin("tag: v9");
    assert_mentions(
        &scratch.line(&format!("{DIFF} apps")).findings(),
        &["moves from tag v1 to tag v9", "not compared"],
    );
}

#[test]
fn a_suspended_source_is_named_where_its_units_change() {
    let scratch = fleet("");
    let spec = "spec: {interval: 5m, url: 'https://git.example/fleet', suspend: true}";
    let source = object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system, namespace: flux-system", spec);
    scratch.write("clusters/prod/flux-system/source.yaml", source);
    scratch.commit_all();
    scratch.write("apps/staging/site.yaml", site("two"));
    assert!(!scratch.line(DIFF).findings().contains("Suspended"));
    let line = "Suspended, so Flux fetches no change until it is resumed: GitRepository/flux-system in prod";
    scratch.write("apps/prod/site.yaml", site("two"));
    assert_mentions(&scratch.line(DIFF).findings(), &[line]);
    scratch.edit("clusters/prod/flux-system/source.yaml", ", suspend: true", "");
    assert_mentions(&scratch.line(&format!("{DIFF} -o markdown")).findings(), &[line]);
}

#[test]
fn denying_not_rendered_holds_for_a_diff() {
    let scratch = fleet("");
    scratch.write("apps/prod/kustomization.yaml", format!("resources: [{REMOTE_BASE}]"));
    scratch.write(".unitize.yaml", "version: 1\ndeny: [not-rendered]");
    scratch.commit_all();
    assert_mentions(&scratch.line(DIFF).findings(), &["Not rendered, which the settings deny: apps in prod"]);
}

#[test]
fn a_base_in_a_folder_is_accounted_for_too() {
    let (old, new) = (fleet(""), fleet(""));
    let line = format!("{DIFF} --base {}", old.path("").display());
    new.line(&line).success();
    new.write("apps/forgotten/site.yaml", site("new"));
    assert_mentions(&new.line(&line).findings(), &["no unit reads: apps/forgotten/site.yaml"]);
}

/// One random edit of a repository whose units are rendered, skipped, not rendered and made by a chart.
fn edit_at_random(scratch: &Scratch, dice: &mut fastrand::Rng) -> String {
    let folder =
        dice.choice(["apps/prod", "apps/staging", "apps/base", "far", "skipped", "nowhere", "vendor/app"]).unwrap();
    let (file, word) = (format!("{folder}/site.yaml"), format!("word{}", dice.u32(..)));
    let (path, text) = match dice.u8(..9) {
        0 | 1 => (file, site(&word)),
        2 => (format!("{folder}/{word}.yaml"), object("v1", "Namespace", &word, "")),
        3 => {
            std::fs::remove_file(scratch.path(&file)).unwrap();
            return format!("removed {file}");
        }
        #[cfg(unix)]
        4 => {
            std::fs::remove_file(scratch.path(&file)).unwrap();
            std::os::unix::fs::symlink(scratch.path("apps/base/site.yaml"), scratch.path(&file)).unwrap();
            return format!("linked {file}");
        }
        5 => {
            let setting =
                dice.choice(["skip: [apps]", "vars: {A: b}", "clusters: {staging: {path: clusters/staging}}"]);
            (".unitize.yaml".into(), format!("version: 1\n{}", setting.unwrap()))
        }
        6 => ("chart/values.yaml".into(), format!("word: {word}")),
        7 => ("chart/templates/more.yaml".into(), object("v1", "Namespace", &word, "")),
        _ => ("clusters/prod/vendor.yaml".into(), unit_from("vendor", "vendor", "./", "")),
    };
    scratch.write(&path, text);
    format!("wrote {path}")
}

#[test]
fn no_edit_of_an_input_gives_status_zero() {
    let scratch = fleet_with_chart(&site("{{ .Values.word }}").replace("site", "from-chart"));
    scratch.write("chart/values.yaml", "word: first");
    scratch.write(".unitize.yaml", "version: 1\nskip: [skipped]\nsources: {GitRepository/vendor: vendor}");
    scratch.write("clusters/prod/vendor.yaml", unit_from("vendor", "vendor", "./app", "targetNamespace: vendor"));
    scratch
        .write("clusters/prod/others.yaml", unit("far", "./far", "") + &unit("skipped", "./skipped", "namePrefix: s-"));
    scratch.write("far/kustomization.yaml", format!("resources: [site.yaml, ../apps/base, {REMOTE_BASE}]"));
    for folder in ["apps/base", "far", "skipped", "nowhere", "vendor/app"] {
        scratch.write(&format!("{folder}/site.yaml"), object("v1", "Namespace", &folder.replace('/', "-"), ""));
    }
    scratch.write("apps/base/kustomization.yaml", "resources: [site.yaml]");
    scratch.commit_all();
    let mut dice = fastrand::Rng::with_seed(23);
    for _ in 0..40 {
        let edit = edit_at_random(&scratch, &mut dice);
        scratch.write("README.md", dice.u32(..).to_string());
        let outcome = scratch.line(DIFF);
        assert_ne!(outcome.status, 0, "{edit}: {outcome:?}");
        scratch.git(&["checkout", "-q", "."]);
        scratch.git(&["clean", "-qfd", "-e", "README.md"]);
    }
    scratch.line(DIFF).success();
}

#[test]
fn only_a_unit_that_reads_something_changed_is_rendered_twice() {
    let scratch = fleet("");
    let variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}";
    let units = [("listed", ""), ("based", ""), ("varied", variables), ("settings", ""), ("idle", "")];
    scratch.write("apps/prod/units.yaml", units.map(|(name, more)| unit(name, &format!("./{name}"), more)).concat());
    let config_map = |name: &str, value: &str| {
        object("v1", "ConfigMap", &format!("{name}, namespace: flux-system"), &format!("data: {{KEY: '{value}'}}"))
    };
    for (folder, value) in [("listed", "one"), ("base", "one"), ("varied", "${KEY}"), ("idle", "one")] {
        scratch.write(&format!("{folder}/map.yaml"), config_map(folder, value));
    }
    scratch.write("settings/map.yaml", config_map("variables", "one"));
    scratch.write("base/kustomization.yaml", "resources: [map.yaml]");
    scratch.write("based/kustomization.yaml", "resources: [../base]");
    for (file, text, changed, objects) in [
        ("listed/more.yaml", config_map("more", "two"), &["listed"][..], &["ConfigMap/flux-system/more"][..]),
        ("base/map.yaml", config_map("base", "two"), &["based"], &["ConfigMap/flux-system/base"]),
        ("settings/map.yaml", config_map("variables", "two"), &["settings", "varied"], &["/variables", "/varied"]),
        ("listed/.sourceignore", "more.yaml".into(), &["listed"], &["ConfigMap/flux-system/more"]),
    ] {
        scratch.commit_all();
        scratch.write(file, text);
        let diff = scratch.line(&format!("{DIFF} --verbose"));
        for (name, _) in units {
            let is_reused = diff.stderr.contains(&format!("`{name}` is the same on both sides"));
            assert_eq!(is_reused, !changed.contains(&name), "{file}, {name}:\n{}", diff.stderr);
        }
        assert_mentions(&diff.findings(), objects);
    }
}
