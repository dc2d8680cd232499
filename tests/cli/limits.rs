//! Nothing is read from outside the root, and runaway input is refused. `benches/limits` has the large cases.

#![cfg(unix)]

use std::os::unix::fs::symlink;

use crate::fixtures::{config_map, object, on_kube_job, one_unit, substituting, unit};
use crate::support::{Scratch, assert_mentions, run};

#[test]
fn no_link_or_dots_lead_outside_the_root() {
    let outside =
        Scratch::new(&[("map.yaml", &config_map("hunter2", "")), ("kustomization.yaml", "resources: [map.yaml]")]);
    let climbing = format!("../../{}/map.yaml", outside.path("").file_name().unwrap().display());
    for entry in ["file.yaml", "folder", "folder/map.yaml", &climbing, outside.path("map.yaml").to_str().unwrap()] {
        let scratch = one_unit("", "");
        symlink(outside.path("map.yaml"), scratch.path("app/file.yaml")).unwrap();
        symlink(outside.path(""), scratch.path("app/folder")).unwrap();
        scratch.write("app/kustomization.yaml", format!("resources: [{entry}]\n"));
        assert_mentions(&scratch.on_flux("render").refusal(), &["outside the root", "app/kustomization.yaml:1:13"]);

        scratch.commit_all();
        scratch.write("app/kustomization.yaml", "resources: [objects.yaml]\n");
        let outcome = scratch.on_flux("diff");
        assert_mentions(&outcome.stderr, &["in the base", "outside the root"]);
        assert!(!outcome.findings().contains("hunter2"));
    }
}

#[test]
fn scripts_and_templates_stay_inside_too() {
    let outside = Scratch::new(&[("a.sh", "date\n")]);
    for field in ["script: a.sh", "image: '{{ .Files.Get \"a.sh\" }}'"] {
        let scratch = on_kube_job(&format!("units:\n  a: {{unit_templates: [job], {field}}}\n"));
        symlink(outside.path("a.sh"), scratch.path("a.sh")).unwrap();
        assert_mentions(&scratch.line("render").refusal(), &["outside the root", "units.yaml:4:"]);
    }
}

#[test]
fn a_link_inside_the_root_is_followed_on_disk_and_in_git() {
    let scratch = Scratch::new(&[("flux.yaml", &unit("app", "")), ("real/map.yaml", &config_map("web", "a: one"))]);
    symlink("real", scratch.path("app")).unwrap();
    scratch.commit_all();
    scratch.edit("real/map.yaml", "one", "two");
    assert_mentions(&scratch.on_flux("diff").findings(), &["-     one\n+     two"]);
    symlink("loop.yaml", scratch.path("real/loop.yaml")).unwrap();
    assert_mentions(&scratch.on_flux("render").refusal(), &["loop"]);
}

#[test]
fn a_fifo_or_device_is_read_only_as_an_argument() {
    let scratch = one_unit(&config_map("'${NAME}'", ""), &substituting(""));
    let piped = r#""$0" render -o name -f <(cat flux.yaml) --vars <(echo NAME=web)"#;
    let outcome = run(scratch.command("bash").args(["-c", piped, env!("CARGO_BIN_EXE_unitize")]), "");
    assert_eq!(outcome.success(), "configmap/web\n");
    run(scratch.command("mkfifo").arg("app/pipe.yaml"), "").success();
    assert_mentions(&scratch.on_flux("render").refusal(), &["app/pipe.yaml", "FIFO"]);
    scratch.write("kustomization.yaml", "resources: [/dev/zero]\n");
    assert_mentions(&scratch.line("build --load-restrictor LoadRestrictionsNone").refusal(), &["device"]);
    assert_mentions(&scratch.line("render -f /dev/zero").refusal(), &["limit of 32 MiB"]);
}

#[test]
fn runaway_text_is_refused_at_its_place() {
    let aliases: String =
        (0..12).map(|at| format!(", k{0}: &a{0} [{1}]", at + 1, format!("*a{at}, ").repeat(10))).collect();
    for data in [
        format!("a: {}{}", "[".repeat(300), "]".repeat(300)),
        format!("a: &a0 x{aliases}"),
        format!("a: '{}{}'", "${A:-".repeat(100), "}".repeat(100)),
        format!("a: '{}${{A}}{}'", "${A//x/".repeat(9), "}".repeat(9)),
    ] {
        let scratch = one_unit(&config_map("web", &data), &substituting(&format!("A: {}", "x".repeat(100))));
        assert_mentions(&scratch.on_flux("render").refusal(), &["limit", "app/objects.yaml:5:"]);
    }
}

#[test]
fn settings_times_objects_is_refused_at_the_setting() {
    let objects: String = (0..200).map(|at| config_map(&format!("a{at}"), "")).collect();
    let long = "x".repeat(1 << 20);
    let patch = format!("{{kind: ConfigMap, metadata: {{name: any}}, data: {{a: {long}}}}}");
    let target = "{select: {kind: ConfigMap}, fieldPaths: [data.a], options: {create: true}}";
    for setting in [
        format!("commonAnnotations: {{a: {long}}}"),
        format!("namespace: {long}"),
        format!("patches: [{{target: {{kind: ConfigMap}}, patch: '{patch}'}}]"),
        format!("replacements: [{{sourceValue: {long}, targets: [{target}]}}]"),
        format!("labels: [{{pairs: {{a: b}}, fields: [{{path: {}a, create: true}}]}}]", "a/".repeat(30_000)),
    ] {
        let scratch = Scratch::new(&[("a.yaml", &objects)]);
        scratch.write("kustomization.yaml", format!("resources: [a.yaml]\n{setting}\n"));
        assert_mentions(&scratch.line("build").refusal(), &["past the limit", "kustomization.yaml:2:"]);
    }
}

#[test]
fn what_a_release_or_a_resource_set_adds_to_each_object_is_bounded() {
    let long = "x".repeat(1 << 20);
    let common = format!("commonMetadata: {{annotations: {{a: {long}}}}}");
    let chart = "chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: flux-system}}}";
    let release =
        object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a, namespace: a", &format!("spec: {{{chart}, {common}}}"));
    let set = |annotation: &str, fields: &str| {
        let inputs: String = (0..200).map(|at| format!("at: {at}, ")).collect();
        let metadata = format!("{{name: 'a<< inputs.at >>', annotations: {{{annotation}}}}}");
        let resources = format!("[{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}]");
        let spec = format!("spec: {{inputs: [{inputs}], resources: {resources}, {fields}}}");
        object("fluxcd.controlplane.io/v1", "ResourceSet", "a, namespace: a", &spec)
    };
    let copies =
        set("fluxcd.controlplane.io/copyFrom: a/large", "") + &config_map("large, namespace: a", &format!("a: {long}"));
    for (unit, place) in [(release, "commonMetadata"), (set("", &common), "commonMetadata"), (copies, "annotation")] {
        let scratch = Scratch::new(&[
            ("flux.yaml", &unit),
            ("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
            ("web/templates/a.yaml", &(0..200).map(|at| config_map(&format!("a{at}"), "")).collect::<String>()),
        ]);
        assert_mentions(&scratch.on_flux("render --helm --offline").refusal(), &["adds to its files", place]);
    }
}

#[test]
fn the_deepest_input_that_is_allowed_fits_the_stack() {
    let deep = |leaf: &str| config_map("web", &format!("a: {}'{leaf}'{}", "{a: ".repeat(250), "}".repeat(250)));
    let scratch = one_unit("", &substituting("A: a"));
    scratch.write("app/kustomization.yaml", "resources: [../b1]");
    (1..62).for_each(|at| scratch.write(&format!("b{at}/kustomization.yaml"), format!("resources: [../b{}]", at + 1)));
    scratch.write("b62/kustomization.yaml", "resources: [map.yaml]\npatches: [path: patch.yaml]");
    scratch.write("b62/map.yaml", deep("x"));
    scratch.write("b62/patch.yaml", deep(&("${B:-".repeat(60) + "${A}" + &"}".repeat(60))));
    scratch.commit_all();
    scratch.edit("flux.yaml", "A: a", "A: b");
    for command in ["render -o json", "check", "diff", "explain app ConfigMap/web"] {
        assert!(matches!(scratch.on_flux(command).status, 0 | 1), "{command}");
    }
}

#[test]
fn any_number_of_jobs_gives_the_same_output_also_under_a_memory_cap() {
    let scratch = Scratch::new(&[]);
    scratch.copy_from_project("units");
    let expected = scratch.line("render -j 1").success();
    assert_eq!(scratch.line("render -j 100000").success(), expected);
    if cfg!(target_os = "linux") {
        for jobs in ["16", "64"] {
            let capped = ["-c", r#"ulimit -v 1048576; exec "$0" render -j "$1""#, env!("CARGO_BIN_EXE_unitize"), jobs];
            assert_eq!(run(scratch.command("sh").args(capped), "").success(), expected);
        }
    }
}

#[test]
fn envsubst_passes_any_bytes_and_a_nul_ends_only_its_line() {
    let scratch = Scratch::new(&[]);
    scratch.write("in", b"caf\xE9 ${A}\0 lost\n${UNSET_:-\xFF}\n");
    let script = r#"A=$(printf '\351') "$0" envsubst < in > out"#;
    run(scratch.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_unitize")]), "").success();
    assert_eq!(std::fs::read(scratch.path("out")).unwrap(), b"caf\xE9 \xE9\n\xFF\n");
}

#[test]
fn a_cycle_of_bases_is_refused() {
    let scratch =
        Scratch::new(&[("a/kustomization.yaml", "resources: [../b]"), ("b/kustomization.yaml", "resources: [../a]")]);
    assert_mentions(&scratch.line("build a").refusal(), &["cycle", "b/kustomization.yaml:1:13"]);
}
