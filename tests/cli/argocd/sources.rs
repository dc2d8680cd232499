//! Directories, charts and kustomizations, and where their files come from.

use super::{URL, application, argo_object, checkout, fields, refusal, rendered};
use crate::fixtures::{config_map, object, rows};
use crate::support::{Scratch, assert_mentions};

const TRACKING: &str = "/metadata/annotations/argocd.argoproj.io~1tracking-id";

fn settings(data: &str) -> String {
    config_map("argocd-cm, namespace: argocd", data)
}

#[test]
fn a_directory_gives_the_files_that_its_globs_choose_with_namespace_and_tracking() {
    let scratch = checkout(&[
        ("apps.yaml", &application("site", "path: site, directory: {recurse: true, exclude: '{old/*,*.json}'}", "")),
        ("site/a.yaml", &(config_map("a", "") + &object("v1", "Namespace", "b, namespace: stray", ""))),
        ("site/deep/c.yml", &config_map("c, namespace: other", "")),
        ("site/notes.yaml", "todo: [none]\n"),
        ("site/old/deep/d.yaml", &config_map("d", "")),
        ("site/package.json", "{}"),
    ]);
    let objects = rendered(&scratch);
    assert_eq!(fields(&objects, "ConfigMap", TRACKING), ["site:/ConfigMap:site/a", "site:/ConfigMap:other/c"]);
    assert_eq!(fields(&objects, "Namespace", "/metadata/namespace"), ["-"]);
    scratch.edit("apps.yaml", ",*.json", "");
    assert_mentions(&refusal(&scratch), &["site/package.json:1:1", "has no `kind`", "directory.exclude"]);
}

#[test]
fn an_annotation_that_is_no_string_fails_the_application() {
    let scratch = checkout(&[
        ("apps.yaml", &application("site", "path: site", "")),
        ("site/a.yaml", &config_map("a, annotations: {port: 80}", "")),
    ]);
    assert_mentions(&refusal(&scratch), &["site/a.yaml", "expected a string", "in quotes"]);
}

#[test]
fn values_come_from_files_then_the_application_then_parameters() {
    let helm = "valueFiles: ['/env/*.yaml', $ARGOCD_APP_NAME.yaml], valuesObject: {c: inline, d: inline}, \
                parameters: [{name: e, value: '1', forceString: true}, {name: d, value: 'x,z'}, {name: e, value: '2'}]";
    let scratch = checkout(&[
        ("apps.yaml", &application("site", &format!("path: chart, helm: {{{helm}}}"), "")),
        ("env/1.yaml", "{a: one, b: one, tone: null}"),
        ("chart/site.yaml", "{b: two, c: two}"),
    ]);
    let values = r#"{"a":"one","b":"two","c":"inline","d":"x,z","e":"1"}"#;
    assert_eq!(fields(&rendered(&scratch), "ConfigMap", "/data/values"), [values]);
}

#[test]
fn a_published_chart_takes_its_values_from_a_ref() {
    let sources = format!(
        "[{{repoURL: 'https://charts.example', chart: site, targetRevision: 1.0.0, helm: {{valueFiles: [$own/env.yaml]}}}}, \
         {{repoURL: '{URL}', ref: own}}]"
    );
    let spec = format!("destination: {{name: in-cluster, namespace: site}}, sources: {sources}");
    let scratch = checkout(&[("apps.yaml", &argo_object("Application", "site", &spec)), ("env.yaml", "tone: warm")]);
    let uncached = scratch.line("check -f apps.yaml --argocd --offline -o json").json();
    assert_eq!(rows(&uncached, &["rule"]), ["not-rendered"]);
    std::fs::create_dir(scratch.path("published")).unwrap();
    std::fs::rename(scratch.path("chart"), scratch.path("published/site")).unwrap();
    let command = "render -f apps.yaml --argocd --offline --mirror https://charts.example=published";
    assert_eq!(fields(&scratch.line(command).objects(), "ConfigMap", "/data/values"), [r#"{"tone":"warm"}"#]);
    scratch.edit("apps.yaml", "$own", "$onw");
    assert_mentions(&scratch.line(command).refusal(), &["no source has the ref `onw`", "`own`"]);
}

#[test]
fn a_tag_of_this_repository_is_fetched_and_not_taken_from_the_working_tree() {
    let apps = application("site", "path: site, targetRevision: '1.*'", "");
    let scratch = checkout(&[("apps.yaml", &apps), ("site/a.yaml", &config_map("tagged", ""))]);
    scratch.git(&["tag", "v1.2.0"]);
    let server = Scratch::new(&[]);
    server.git(&["clone", "-q", "--bare", scratch.path("").to_str().unwrap(), "fleet.git"]);
    scratch.write("site/a.yaml", config_map("edited", ""));
    let mirror = format!("{URL}=file://{}", server.path("fleet.git").display());
    let objects = scratch.unitize(&["render", "-f", "apps.yaml", "--argocd", "--mirror", &mirror]).objects();
    assert_eq!(fields(&objects, "ConfigMap", "/metadata/name"), ["tagged"]);
}

#[test]
fn the_options_of_kustomize_edit_the_kustomization() {
    let options =
        "namePrefix: new-, images: ['site=*:2'], commonLabels: {app: $ARGOCD_APP_NAME}, labelWithoutSelector: true";
    let scratch = checkout(&[
        ("apps.yaml", &application("site", &format!("path: site, kustomize: {{{options}}}"), "")),
        (
            "site/kustomization.yaml",
            "{resources: [pod.yaml], namePrefix: old-, images: [{name: site, newName: moved}]}",
        ),
        ("site/pod.yaml", &object("v1", "Pod", "a", "spec: {containers: [{name: main, image: 'site:1'}]}")),
        ("site/.argocd-source-site.yaml", "kustomize: {nameSuffix: -x}"),
    ]);
    let objects = rendered(&scratch);
    let field = |pointer| fields(&objects, "Pod", pointer).concat();
    assert_eq!(
        ["/metadata/name", "/spec/containers/0/image", "/metadata/labels/app"].map(field),
        ["new-a-x", "moved:2", "site"]
    );
}

#[test]
fn argocd_cm_turns_on_charts_and_chooses_the_tracking() {
    let apps = application("site", "path: .", "");
    let kustomization = "{helmGlobals: {chartHome: .}, helmCharts: [{name: chart, releaseName: inner}]}";
    let scratch = checkout(&[("apps.yaml", &apps), ("kustomization.yaml", kustomization)]);
    assert_mentions(&refusal(&scratch), &["--enable-helm", "kustomize.buildOptions"]);
    let data = "kustomize.buildOptions: --enable-helm, application.resourceTrackingMethod: label";
    scratch.write("apps.yaml", apps + &settings(data));
    let objects = rendered(&scratch);
    assert_eq!(fields(&objects, "ConfigMap", "/metadata/labels/app.kubernetes.io~1instance"), ["site"]);
    assert_eq!(fields(&objects, "ConfigMap", TRACKING), ["-"]);
}

#[test]
fn plugins_and_jsonnet_are_not_rendered_and_say_so() {
    let apps =
        application("baked", "path: chart, plugin: {name: oven}", "") + &application("computed", "path: site", "");
    let scratch = checkout(&[("apps.yaml", &apps), ("site/main.jsonnet", "{}")]);
    let findings = rows(&scratch.line("check --offline -o json").json(), &["rule", "message"]).join("\n");
    assert_mentions(&findings, &["not-rendered", "the plugin `oven`", "`site/main.jsonnet` is Jsonnet"]);
}

#[test]
fn apply_refuses_them_and_a_named_file_needs_the_flag() {
    let scratch = checkout(&[("apps.yaml", &application("site", "path: chart", ""))]);
    assert_mentions(&scratch.line("render -f apps.yaml").refusal(), &["--argocd"]);
    for command in ["apply -f apps.yaml --argocd --offline", "apply --offline", "delete site --offline"] {
        assert_mentions(&scratch.line(command).refusal(), &["Argo CD"]);
    }
}
