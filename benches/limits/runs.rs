//! Runs whose parts each stay within their own limits, or are each refused, and that are too much as a whole.

use crate::past::Case;
use crate::tree::{Tree, map, maps, repeat};

/// These must be refused.
pub const REFUSED: &[Case] = &[
    ("40 releases of a runaway chart", || releases("render", 40, RUNAWAY, "")),
    ("40 releases of a runaway chart, in `check`", || releases("check", 40, RUNAWAY, "")),
    ("40 releases that keep strings without end", || releases("render", 40, KEPT_STRINGS, "")),
    ("40 releases just under the limit", || releases("render", 40, "{{ range 55000000 }}{{ end }}", "")),
    ("40 releases that run away in an upgrade", || {
        let template = format!("{{{{ if .Release.IsUpgrade }}}}{RUNAWAY}{{{{ end }}}}");
        releases("diff --base old", 40, &template, "values: {a: later}").with_old("later", "earlier")
    }),
    ("3 releases that print 48 MB each, in `diff`", || {
        let data = "data:\n  a: {{ repeat 24000000 .Values.a }}\n";
        let template = map("{{ .Release.Name }}-a", data) + &map("{{ .Release.Name }}-b", data);
        releases("diff --base old", 3, &template, "values: {a: Q}").with_old("Q", "R")
    }),
    ("40 releases of 70 password hashes, in `check`", || {
        releases("check", 40, "{{ range $i := 70 }}# {{ bcrypt (print $i) }}\n{{ end }}", "")
    }),
    ("40 releases of 70 keys, in `check`", || {
        releases("check", 40, "{{ range $i := 70 }}# {{ (genCA (print $i) 1).Key | len }}\n{{ end }}", "")
    }),
    ("40 runaway `helmCharts`", || {
        let charts = repeat(40, |at| format!("- {{name: a, releaseName: r{at}}}\n"));
        Tree::new("build --enable-helm --helm-command builtin")
            .file("kustomization.yaml", format!("helmCharts:\n{charts}"))
            .file("charts/a/Chart.yaml", CHART)
            .file("charts/a/values.yaml", "a: b")
            .file("charts/a/templates/a.yaml", "{{ range 55000000 }}{{ end }}")
    }),
    ("A costly rule of a CRD on 1,000 objects", || {
        let rule = COSTLY_RULE.replace("LIST", "self.list");
        let spec = format!(
            "{{type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [rule: '{rule}'], properties: {{list: {{type: array, items: {{type: integer}}}}}}}}"
        );
        let schema = format!("{{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}");
        let version = format!("{{name: v1, served: true, storage: true, schema: {schema}}}");
        let names = "{kind: Widget, plural: widgets}";
        let definition = format!("group: example.com, scope: Namespaced, names: {names}, versions: [{version}]");
        widgets(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", &definition))
    }),
    ("A costly admission policy on 1,000 objects", || {
        let rule = COSTLY_RULE.replace("LIST", "object.spec.list");
        let resources = "{apiGroups: [example.com], apiVersions: ['*'], operations: ['*'], resources: ['*']}";
        let policy = format!("matchConstraints: {{resourceRules: [{resources}]}}, validations: [expression: '{rule}']");
        let (group, binding) = ("admissionregistration.k8s.io/v1", "policyName: a, validationActions: [Deny]");
        widgets(
            object(group, "ValidatingAdmissionPolicy", "a", &policy)
                + &object(group, "ValidatingAdmissionPolicyBinding", "a", binding),
        )
    }),
    ("Includes that double 28 times", || includes(1, 1)),
    ("Includes that double 3,000 files, for 100 units", || includes(3000, 100)),
    ("ArtifactGenerators that double 28 times", || {
        let generator = |at: usize| {
            let inner = if at == 0 { OWN_SOURCE.into() } else { format!("kind: ExternalArtifact, name: s{}", at - 1) };
            let copies = "[{from: '@a/**', to: '@artifact/a/'}, {from: '@a/**', to: '@artifact/b/'}]";
            let spec = format!("sources: [{{alias: a, {inner}}}], artifacts: [{{name: s{at}, copy: {copies}}}]");
            object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", &format!("s{at}"), &spec)
        };
        let unit = kustomization("a", "path: ./a, sourceRef: {kind: ExternalArtifact, name: s28}");
        Tree::new("render --offline -f f.yaml").file("f.yaml", repeat(29, generator) + &unit).file("a/a.yaml", maps(1))
    }),
    ("A Permute of 9,000 inputs and 3,000 providers", || permutations(1, 9000, 3000)),
    ("40 Permutes of 1,000 inputs and 1,000 providers", || permutations(40, 1000, 1000)),
    ("40 runaway ResourceSets", || {
        let template = RUNAWAY.replace("{{", "<<").replace("}}", ">>");
        let set = |at| resource_set(at, &format!("resourcesTemplate: '{template}'"));
        Tree::new("render -f f.yaml").file("f.yaml", repeat(40, set))
    }),
    ("2,000 of `--set a[65000]=1`", || set_flags(|_| "a[65000]=1".into())),
    ("2,000 long lists by `--set`", || set_flags(|at| format!("a{at}[65000]=1"))),
    ("2,000 long lists by `targetPath`, in 40 releases", || {
        let reference = |at| format!("{{kind: ConfigMap, name: a, valuesKey: a, targetPath: 'a{at}[65000]'}}, ");
        let tree = releases("render -f data.yaml", 40, "", &format!("valuesFrom: [{}]", repeat(2000, reference)));
        tree.file("data.yaml", map("a", "  namespace: a\ndata: {a: b}\n"))
    }),
    ("2,000 long lists by Argo CD's `parameters`, in 40 Applications", || {
        let parameters = repeat(2000, |at| format!("{{name: 'a{at}[65000]', value: b}}, "));
        let source = format!("path: a, helm: {{parameters: [{parameters}]}}");
        argocd(repeat(40, |at| object(ARGOCD, "Application", &format!("a{at}"), &application(&source))))
            .file("a/Chart.yaml", CHART)
    }),
    ("A matrix of matrices", || argocd(application_set(0, &matrix(&matrix(&list(200)))))),
    ("1,000 matrices of 48,400 rows that are filtered out", || {
        let generator = format!("{}, selector: {{matchLabels: {{a: none}}}}", matrix(&list(220)));
        argocd(repeat(1000, |at| application_set(at, &generator)))
    }),
    ("40 runaway ApplicationSets, in the search for clusters", || {
        let set = |at| application_set(at, &list(1)).replace("{{ .a }}", RUNAWAY);
        Tree::new("check --offline").file("sets.yaml", repeat(40, set))
    }),
    ("Applications that each make two", || {
        let child = |side| {
            let name = format!("{{{{ .Release.Name }}}}{side}");
            object(ARGOCD, "Application", &name, &application("path: a"))
        };
        argocd(object(ARGOCD, "Application", "x", &application("path: a")))
            .file("a/Chart.yaml", CHART)
            .file("a/templates/a.yaml", child('a') + &child('b'))
    }),
    ("100 Kustomizations that each grow past the limit", || labelled_units(10_000, "")),
    ("100 Kustomizations that grow, and then print nothing", || {
        labelled_units(900, "commonAnnotations: {config.kubernetes.io/local-config: 'true'}\n")
    }),
    ("1,000 entries of a units file just under the limit", || {
        let units = repeat(1000, |at| format!("  u{at}: {{kustomization_spec: {{path: ./a}}}}\n"));
        let variables = "vars: {A: '{{ range 7000000 }}{{ end }}'}";
        Tree::new("render").file("a/a.yaml", maps(1)).file("units.yaml", format!("{variables}\nunits:\n{units}"))
    }),
    ("40 clusters that each print 100 MB", || {
        let objects = repeat(10, |at| map(&format!("a{at}"), &format!("a: {}\n", "${A}".repeat(1000))));
        let spec =
            format!("path: ./a, sourceRef: {{{OWN_SOURCE}}}, postBuild: {{substitute: {{A: {}}}}}", "x".repeat(10_000));
        let tree = Tree::new("check --offline").file("a/a.yaml", objects);
        (0..40).fold(tree, |tree, at| {
            with_cluster(tree, at).file(format!("clusters/c{at}/a.yaml"), kustomization("a", &spec))
        })
    }),
    ("60 files of 20 MB of Flux's objects", || beside_a_cluster(&kustomization("a", "path: ./a").repeat(180_000))),
];

/// These must finish.
pub const FINISHED: &[Case] = &[
    ("60 unrelated files of 20 MB", || beside_a_cluster(&large_maps("a: b"))),
    ("60 unrelated files of 20 MB that mention Flux and Argo CD", || {
        beside_a_cluster(&large_maps(&format!("a: 'kustomize.toolkit.fluxcd.io/v1 sourceRef url: {ARGOCD} argocd-cm'")))
    }),
    ("60 unrelated files of 20 MB with an object of each", || {
        let source = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "a", "url: 'https://charts.example'");
        beside_a_cluster(&(large_maps("a: b") + &source + &object(ARGOCD, "AppProject", "a", "")))
    }),
];

const RUNAWAY: &str = "{{ range 9000000000 }}{{ end }}";
const KEPT_STRINGS: &str = "{{ $text := repeat 66000 `a` }}{{ $kept := 0 }}{{ range $i := 9000000000 }}{{ $kept = list $kept (print $text $i) }}{{ end }}";
/// On 300 items, this costs most of what the API server allows.
const COSTLY_RULE: &str = "LIST.all(a, LIST.all(b, a + b >= 0))";
const CHART: &str = "{apiVersion: v2, name: a, version: 1.0.0}";
const OWN_SOURCE: &str = "kind: GitRepository, name: flux-system";
const ARGOCD: &str = "argoproj.io/v1alpha1";

/// `spec` has fields in flow style.
fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: '{name}', namespace: a}}\nspec: {{{spec}}}\n"
    )
}

fn kustomization(name: &str, spec: &str) -> String {
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec)
}

/// HelmReleases of a chart with one template. `fields` are further fields of each `spec`.
fn releases(command: &str, count: usize, template: &str, fields: &str) -> Tree {
    let spec = format!("chart: {{spec: {{chart: ./a, sourceRef: {{{OWN_SOURCE}}}}}}}, {fields}");
    let release = |at| object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("r{at}"), &spec);
    Tree::new(format!("{command} --helm --offline -f f.yaml"))
        .file("f.yaml", repeat(count, release))
        .file("a/Chart.yaml", CHART)
        .file("a/templates/a.yaml", template)
}

/// `check` of `rules` and 1,000 objects, each with a list of 300 items.
fn widgets(rules: String) -> Tree {
    let spec = format!("list: [{}]", "1, ".repeat(300));
    Tree::unit("check", rules + &repeat(1000, |at| object("example.com/v1", "Widget", &format!("w{at}"), &spec)), "")
}

/// 28 repositories that each include the one before twice.
fn includes(files: usize, units: usize) -> Tree {
    let repository = |at: usize| {
        let include = |to| format!("{{repository: {{name: s{}}}, toPath: {to}}}", at.saturating_sub(1));
        let includes = if at == 0 { String::new() } else { format!("include: [{}, {}]", include("x"), include("y")) };
        let spec = format!("url: 'https://git.example/a', ref: {{branch: main}}, {includes}");
        object("source.toolkit.fluxcd.io/v1", "GitRepository", &format!("s{at}"), &spec)
    };
    let unit = |at| kustomization(&format!("u{at}"), "path: ./a, sourceRef: {kind: GitRepository, name: s28}");
    let tree = Tree::new("render --offline --fetch --mirror https://git.example/a=repository -f f.yaml");
    let tree = tree.file("f.yaml", repeat(29, repository) + &repeat(units, unit));
    (0..files).fold(tree, |tree, at| tree.file(format!("repository/a/{at}.yaml"), map(&format!("a{at}"), "")))
}

fn resource_set(at: usize, spec: &str) -> String {
    object("fluxcd.controlplane.io/v1", "ResourceSet", &format!("s{at}"), spec)
}

fn permutations(sets: usize, inputs: usize, providers: usize) -> Tree {
    let provider = |at| {
        let spec = "type: Static, defaultValues: {a: b}";
        object("fluxcd.controlplane.io/v1", "ResourceSetInputProvider", &format!("p{at}"), spec)
    };
    let spec = format!(
        "inputStrategy: {{name: Permute}}, inputs: [{}], inputsFrom: [{}], resources: [{}]",
        repeat(inputs, |at| format!("at: {at}, ")),
        repeat(providers, |at| format!("{{kind: ResourceSetInputProvider, name: p{at}}}, ")),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'a<< inputs.id >>'}}"
    );
    Tree::new("render -f f.yaml")
        .file("f.yaml", repeat(sets, |at| resource_set(at, &spec)) + &repeat(providers, provider))
}

fn set_flags(entry: fn(usize) -> String) -> Tree {
    Tree::new(format!("template a{}", repeat(2000, |at| format!(" --set '{}'", entry(at))))).file("a/Chart.yaml", CHART)
}

fn argocd(objects: String) -> Tree {
    Tree::new("render --argocd --offline --mirror https://git.example/a=. -f f.yaml").file("f.yaml", objects)
}

/// The `spec` of an Application, with further fields of its source.
fn application(source: &str) -> String {
    format!(
        "project: default, destination: {{name: in-cluster}}, source: {{repoURL: 'https://git.example/a', {source}}}"
    )
}

fn application_set(at: usize, generator: &str) -> String {
    let template = format!("{{metadata: {{name: 'a{{{{ .a }}}}'}}, spec: {{{}}}}}", application("path: a"));
    let spec = format!("goTemplate: true, generators: [{{{generator}}}], template: {template}");
    object(ARGOCD, "ApplicationSet", &format!("s{at}"), &spec)
}

fn list(rows: usize) -> String {
    format!("list: {{elements: [{}]}}", repeat(rows, |at| format!("a: r{at}, ")))
}

fn matrix(generator: &str) -> String {
    format!("matrix: {{generators: [{{{generator}}}, {{{generator}}}]}}")
}

/// 100 units that each put `labels` labels on 2,000 objects.
fn labelled_units(labels: usize, settings: &str) -> Tree {
    let labels = repeat(labels, |at| format!("  k{at}: v\n"));
    let units = repeat(100, |at| format!("  u{at}: {{kustomization_spec: {{path: .}}}}\n"));
    let tree = Tree::build(maps(2000), &format!("{settings}commonLabels:\n{labels}")).into_unit("render");
    tree.file("units.yaml", format!("units:\n{units}"))
}

fn with_cluster(tree: Tree, at: usize) -> Tree {
    let variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}";
    let unit =
        kustomization("flux-system", &format!("path: ./clusters/c{at}, sourceRef: {{{OWN_SOURCE}}}, {variables}"));
    tree.file(format!("clusters/c{at}/flux-system/gotk-sync.yaml"), unit + &map("settings", "  namespace: a\n"))
}

/// 20 MB of ConfigMaps, each of which has `entry`.
fn large_maps(entry: &str) -> String {
    let padding = repeat(40, |at| format!("  k{at}: {}\n", "x".repeat(40)));
    repeat(10_000, |at| map(&format!("a{at}"), &format!("data:\n  {entry}\n{padding}")))
}

/// One cluster, and 60 files with `text` that it does not load.
fn beside_a_cluster(text: &str) -> Tree {
    with_cluster(Tree::new("check --offline"), 0).copies((0..60).map(|at| format!("dumps/{at}.yaml")), text)
}
