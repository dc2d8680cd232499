//! `helmCharts`, beside kustomize, on a local chart.

use crate::fixtures::unit;
use crate::support::{Scratch, assert_mentions, run};

const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ .Values | toJson | quote }}
  kube: {{ .Capabilities.KubeVersion.Version }}
  boxes: {{ .Capabilities.APIVersions.Has \"example.com/v1\" | quote }}
";

fn annotated_pod(name: &str, hook: &str) -> String {
    format!("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n  annotations:\n    helm.sh/hook: {hook}\n")
}

#[test]
#[ignore = "needs kustomize and helm"]
fn charts_inflate_as_in_kustomize() {
    let crd =
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: boxes.example.com\n";
    let scratch = Scratch::new(&[
        ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("charts/web/values.yaml", "size: 1\nlist: [a]\ninner: {a: chart, b: chart}\n"),
        ("charts/web/templates/map.yaml", TEMPLATE),
        ("charts/web/templates/hook.yaml", &annotated_pod("hook", "pre-install")),
        ("charts/web/templates/test.yaml", &annotated_pod("test", "test")),
        ("charts/web/crds/box.yaml", crd),
        ("own.yaml", "size: 2\ninner: {a: own}\n"),
        ("more.yaml", "size: 3\n"),
        (
            "typed.yaml",
            "size: ''\ninner: &inner {b: 1}\ncopy: *inner\nmerged:\n  <<: *inner\n  own: >\n    a\n     b\n",
        ),
    ]);
    let inline = "valuesInline: {size: 9, list: [z], inner: {b: inline, c: 0.5}}";
    for (fields, top, flags) in [
        ("", "", ""),
        ("namespace: shop, includeCRDs: true, skipTests: true", "namePrefix: p-", ""),
        ("skipHooks: true", "namespace: outer", ""),
        ("valuesFile: own.yaml, additionalValuesFiles: [more.yaml]", "buildMetadata: [originAnnotations]", ""),
        (inline, "", ""),
        (&format!("{inline}, valuesFile: typed.yaml"), "", ""),
        (&format!("{inline}, valuesFile: typed.yaml, valuesMerge: merge"), "", ""),
        (&format!("{inline}, valuesFile: own.yaml, valuesMerge: merge"), "", ""),
        (&format!("{inline}, valuesFile: own.yaml, valuesMerge: replace"), "", ""),
        ("kubeVersion: '1.30.0', apiVersions: [example.com/v1]", "", ""),
        ("", "", "--helm-kube-version 1.29.0 --helm-api-versions example.com/v1"),
    ] {
        scratch
            .write("kustomization.yaml", format!("helmCharts: [{{name: web, releaseName: one, {fields}}}]\n{top}\n"));
        let line = format!("build --enable-helm {flags}");
        let expected = run(scratch.command("kustomize").args(line.split_whitespace()), "").success();
        assert!(expected.contains("kind: ConfigMap"));
        assert_eq!(scratch.line(&line).success(), expected, "{fields} {top} {flags}");
        let builtin = scratch.line(&format!("{line} --helm-command builtin"));
        assert_eq!(builtin.success(), expected, "builtin: {fields} {top} {flags}");
    }
}

#[test]
fn check_diff_and_explain_inflate_charts_and_render_refuses_as_flux_does() {
    let template = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  labels: {a: x{{ randAlpha 8 }}}\n\
                    spec:\n  ports:\n  - port: {{ .Values.port }}\n";
    let scratch = Scratch::new(&[
        ("flux.yaml", &unit("app", "")),
        ("app/kustomization.yaml", "helmCharts: [{name: web}]\n"),
        ("app/charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("app/charts/web/values.yaml", "port: 80\n"),
        ("app/charts/web/templates/service.yaml", template),
    ]);
    scratch.commit_all();
    assert_mentions(&scratch.on_flux("render").refusal(), &["Helm charts are not enabled"]);
    let unchanged = scratch.on_flux("diff --base HEAD");
    assert_eq!((unchanged.status, unchanged.stdout.as_str()), (0, ""), "{}", unchanged.stderr);
    scratch.write("app/charts/web/values.yaml", "port: http\n");
    assert_mentions(&scratch.on_flux("diff --base HEAD").findings(), &["80", "http"]);
    let checked = scratch.on_flux("check");
    assert_mentions(&checked.stderr, &["Flux cannot inflate"]);
    assert_mentions(&checked.findings(), &["app/charts/web/templates/service.yaml:8:"]);
    assert_mentions(&scratch.on_flux("explain app Service/web").success(), &["templates/service.yaml:8"]);
}
