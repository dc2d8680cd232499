//! What helm-controller does around the chart.

use serde_json::json;

use super::{LOCAL_CHART, VALUES, about, crd, data, installed, names, printing, release, values, with_chart};
use crate::fixtures::{config_map, job, object, secret, unit};
use crate::support::assert_mentions;

fn hook(name: &str, events: &str) -> String {
    config_map(&format!("{name}, annotations: {{helm.sh/hook: '{events}'}}"), "")
}

#[test]
fn a_release_is_a_unit_only_when_asked_for() {
    let scratch = with_chart("", &printing(""));
    assert_eq!(scratch.on_flux("render -r -o name").success(), "helmrelease.helm.toolkit.fluxcd.io/web\n");
    assert_mentions(&scratch.on_flux("list --helm").success(), &["HelmRelease/web", " chart"]);
    assert_mentions(&scratch.line("render -f app/objects.yaml").refusal(), &["use --helm"]);
    assert_mentions(&scratch.line("render -f app/objects.yaml --helm -o name").success(), &["configmap/out"]);
    assert!(installed(&scratch, "--skip web").is_empty());
}

#[test]
fn objects_get_the_namespace_and_the_marks_of_their_release() {
    let kinds = [
        ("Namespace", "v1"),
        ("Gadget", "example.com/v1"),
        ("Widget", "example.com/v1"),
        ("ClusterThing", "far.io/v1"),
    ];
    let objects: String = kinds.iter().map(|(kind, version)| object(version, kind, "a", "")).collect();
    let template =
        printing("release: {{ .Release.Namespace }}/{{ .Release.Name }}") + &objects + &hook("h", "pre-install");
    let scratch = with_chart("targetNamespace: far\ncommonMetadata: {labels: {team: a}}", &template);
    scratch.write(
        "chart/crds/both.yaml",
        crd("Gadget", "Cluster") + &crd("Widget", "Namespaced") + &config_map("dropped", ""),
    );
    let objects = installed(&scratch, "");
    let place =
        |object: &serde_json::Value| format!("{} {}", object["kind"], object["metadata"]["namespace"]).replace('"', "");
    assert_eq!(
        objects.iter().map(place).collect::<Vec<_>>()[2..],
        ["Namespace null", "ConfigMap far", "ClusterThing null", "Gadget null", "Widget far", "ConfigMap far"]
    );
    let origin = json!({"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "shop"});
    assert_eq!(objects[0]["metadata"], json!({"name": "gadgets.example.com", "labels": origin}));
    assert_eq!(objects[3]["data"]["release"], "far/far-web");
    assert_eq!(
        objects[3]["metadata"]["annotations"],
        json!({"meta.helm.sh/release-name": "far-web", "meta.helm.sh/release-namespace": "far"})
    );
    let labels =
        |at: usize| ["team", "app.kubernetes.io/managed-by"].map(|key| objects[at]["metadata"]["labels"][key].as_str());
    assert_eq!([labels(3), labels(7)], [[Some("a"), Some("Helm")], [Some("a"), None]]);
}

#[test]
fn hooks_tests_and_crds_are_there_if_they_are_ever_applied() {
    let template = hook("install", "pre-install")
        + &hook("both", "post-install,post-upgrade")
        + &hook("t1", "test")
        + &hook("t2", "test");
    for (spec, expected) in [
        ("", &["widgets.example.com", "install", "both"][..]),
        ("install: {crds: Skip, disableHooks: true}", &["widgets.example.com", "both"]),
        ("install: {crds: Skip}\nupgrade: {crds: Skip}\ntest: {enable: true}", &["install", "both", "t1", "t2"]),
        (
            "test: {enable: true, filters: [{name: t1, exclude: true}]}",
            &["widgets.example.com", "install", "both", "t2"],
        ),
        ("postRenderStrategy: nohooks", &["widgets.example.com"]),
    ] {
        let scratch = with_chart(spec, &template);
        scratch.write("chart/crds/widget.yaml", crd("Widget", "Namespaced"));
        assert_eq!(names(&installed(&scratch, "")), expected, "{spec}");
    }
}

#[test]
fn post_renderers_run_in_turn_and_before_the_labels() {
    let rename = "- kustomize: {images: [{name: app, newName: mirror/app}]}";
    let retag = "- kustomize: {images: [{name: mirror/app, newTag: '2'}], patches: [{target: {labelSelector: team=a}, patch: '- {op: remove, path: /spec}'}]}";
    let scratch = with_chart(
        &format!("commonMetadata: {{labels: {{team: a}}}}\npostRenderers:\n{rename}\n{retag}"),
        &job("run", ""),
    );
    assert_eq!(scratch.on_flux("list --helm --images").success(), "mirror/app:2\n");
}

#[test]
fn a_hook_may_repeat_an_object_only_if_it_is_post_rendered_apart() {
    let template = config_map("twice", "") + &hook("twice", "pre-install");
    assert_mentions(
        &with_chart("", &template).on_flux("render --helm").refusal(),
        &["twice", "chart/templates/all.yaml:"],
    );
    assert_eq!(installed(&with_chart("postRenderStrategy: separate", &template), "").len(), 2);
}

#[test]
fn values_merge_as_the_controller_merges_them() {
    let file = "{kind: ConfigMap, name: maps}";
    let set = |key: &str, rest: &str| format!("{{kind: Secret, name: keys, valuesKey: {key}, targetPath: {rest}}}");
    for (from, inline, expected) in [
        (file.to_owned(), "{a: {y: null, z: 3}}", json!({"a": {"x": 1, "y": null, "z": 3}})),
        (set("number", "a.n"), "{a: {n: 1}}", json!({"a": {"n": 12}})),
        // `values` wins at the top, and in a map that an earlier entry has made.
        (set("number", "top"), "{top: 1}", json!({"top": 1})),
        (format!("{file}, {}", set("number", "a.x")), "{a: {x: 5}}", json!({"a": {"x": 5, "y": 2}})),
        (set("number", "'list[1]'"), "{list: [a, b]}", json!({"list": ["a", 12]})),
        (set("quoted", "q"), "{}", json!({"q": "12"})),
        (set("commas", "c"), "{}", json!({"c": "a", "b": "c"})),
        (set("commas", "c, literal: true"), "{}", json!({"c": "a,b=c"})),
        (set("absent", "c, optional: true") + ", {kind: Secret, name: none, optional: true}", "{}", json!({})),
    ] {
        let quote_keys = |text: &str| text.replace("y:", "'y':").replace("{n:", "{'n':");
        let scratch = with_chart(&format!("valuesFrom: [{from}]\nvalues: {}", quote_keys(inline)), VALUES);
        let maps = config_map("maps, namespace: shop", r#"values.yaml: 'a: {x: 1, "y": 2}'"#);
        scratch.write(
            "app/from.yaml",
            maps + &secret("keys, namespace: shop", r#"number: '12', quoted: '"12"', commas: 'a,b=c'"#),
        );
        assert_eq!(values(&scratch, ""), expected, "{from} {inline}");
    }
}

#[test]
fn what_the_controller_refuses_is_an_error_at_its_line() {
    for (spec, expected) in [
        ("chartRef: {kind: OCIRepository, name: a}", "not both"),
        ("values: [a]", "a map of values"),
        ("install: {crds: Replace}", "Create, Skip, CreateReplace"),
        ("valuesFrom: [{kind: Pod, name: a}]", "ConfigMap or Secret"),
        ("valuesFrom: [{kind: ConfigMap, name: mapz}]", "did you mean `maps`?"),
        ("valuesFrom: [{kind: ConfigMap, name: other}]", "--external ConfigMap/shop/other"),
        ("valuesFrom: [{kind: ConfigMap, name: maps}]", "it has text"),
        ("valuesFrom: [{kind: ConfigMap, name: maps, valuesKey: text}]", "give `targetPath`"),
        ("valuesFrom: [{kind: ConfigMap, name: maps, valuesKey: text, targetPath: a}]", "`literal: true`"),
        ("postRenderers: [{kustomize: {patchesJson6902: [{}]}}]", "move it to `patches`"),
    ] {
        let scratch = with_chart(spec, VALUES);
        scratch.write("app/from.yaml", config_map("maps, namespace: shop", "text: 'a,b'"));
        assert_mentions(&scratch.on_flux("render --helm").refusal(), &[expected, "app/objects.yaml:7:"]);
    }
}

#[test]
fn capabilities_follow_the_version_and_the_crds_of_other_charts() {
    let has = |api: &str| format!("'{{{{ .Capabilities.APIVersions.Has \"{api}\" }}}}'");
    let (widget, old) = (has("example.com/v1/Widget"), has("flowcontrol.apiserver.k8s.io/v1beta3"));
    let scratch =
        with_chart("", &printing(&format!("widget: {widget}, old: {old}, kube: {{{{ .Capabilities.KubeVersion }}}}")));
    assert_eq!(data(&scratch, "--kube-version 1.30"), json!({"widget": "false", "old": "true", "kube": "v1.30.0"}));
    // A chart that makes a CRD only where it is missing must not take it back.
    scratch.write("app/operator.yaml", release("operator", &LOCAL_CHART.replace("./chart", "./operator")));
    scratch.write("operator/Chart.yaml", about("operator", "1.0.0"));
    let unless_there = "{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}\n";
    scratch.write("operator/templates/crd.yaml", [unless_there, &crd("Widget", "Namespaced"), "{{ end }}"].concat());
    scratch.write(".unitize.yaml", "version: 1\nkube_version: 1.32");
    assert_eq!(data(&scratch, "web"), json!({"widget": "true", "old": "false", "kube": "v1.32.0"}));
    assert!(names(&installed(&scratch, "")).contains(&"widgets.example.com"));
}

#[test]
fn the_units_of_a_chart_are_rendered_with_its_secrets() {
    let inner = unit(
        "inner",
        "sourceRef: {kind: GitRepository, name: fleet}\npostBuild: {substituteFrom: [{kind: Secret, name: made}]}",
    );
    let scratch =
        with_chart("values: {who: world}", &(inner + &secret("made, namespace: flux", "WHO: '{{ .Values.who }}'")));
    scratch.write("inner/map.yaml", config_map("greeting", "text: 'hello ${WHO}'"));
    assert_mentions(&scratch.on_flux("render --helm inner").success(), &["text: hello world"]);
    scratch.edit("chart/templates/all.yaml", "path: ./inner", "path: ./{{ .Values.who }}");
    assert_mentions(&scratch.on_flux("render --helm").refusal(), &["cannot read `world`", "--> app/objects.yaml:7:"]);
}

#[test]
fn a_block_at_the_end_of_a_document_keeps_its_line_break() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:\n  text: |\n    line";
    assert_eq!(data(&with_chart("", template), "")["text"], "line\n");
}

#[test]
fn a_chart_that_looks_something_up_says_so() {
    let outcome =
        with_chart("", &printing("old: '{{ lookup \"v1\" \"Secret\" \"a\" \"b\" }}'")).on_flux("render --helm");
    assert_mentions(&outcome.stderr, &["calls `lookup` for Secret", "app/objects.yaml:6:"]);
    assert_eq!(outcome.status, 0);
}

#[test]
fn the_templates_run_once_for_the_same_inputs() {
    let scratch = with_chart("values: {a: 1}", VALUES);
    scratch.write("app/other.yaml", release("other", &format!("{LOCAL_CHART}\ntargetNamespace: far")));
    scratch.commit_all();
    let runs = |line: &str| scratch.on_flux(line).stderr.matches("running the templates").count();
    assert_eq!([runs("diff --helm -v"), runs("render --helm -v web")], [2, 1]);
    scratch.edit("app/objects.yaml", "a: 1", "a: 2");
    assert_eq!(runs("diff --helm -v"), 3);
}
