//! Generated repositories of Flux and Argo CD, for the cases below the limits.

use crate::tree::{Tree, map, repeat};

const SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system}";
const CHECK: &str = "check --offline";

fn kustomization(name: &str, path: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1m, prune: true, path: {path}, {SOURCE}}}\n"
    )
}

/// `rest` is further lines of the spec.
fn release(name: &str, rest: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
         metadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  interval: 1m\n  chart: {{spec: {{chart: ./chart, {SOURCE}}}}}\n{rest}"
    )
}

fn with_files(tree: Tree, count: usize, file: impl Fn(usize) -> (String, String)) -> Tree {
    (0..count).map(file).fold(tree, |tree, (path, text)| tree.file(path, text))
}

fn cluster(objects: String) -> Tree {
    Tree::new(CHECK)
        .file("clusters/a/flux-system/gotk-sync.yaml", kustomization("flux-system", "./clusters/a"))
        .file("clusters/a/a.yaml", objects)
}

/// A cluster with a chart that has these `defaults`, and prints a ConfigMap with this `data`.
fn with_chart(objects: String, defaults: String, data: &str) -> Tree {
    cluster(objects)
        .file("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}\n")
        .file("chart/values.yaml", defaults)
        .file("chart/templates/a.yaml", map("{{ .Release.Name }}", &format!("data:\n{data}\n")))
}

pub fn clusters_without_bootstrap(count: usize) -> Tree {
    let units = |at| (format!("clusters/c{at}/apps.yaml"), kustomization("apps", &format!("./apps/c{at}")));
    let objects = |at| (format!("apps/c{at}/a.yaml"), map("a", "  namespace: default\n"));
    with_files(with_files(Tree::new(CHECK), count, units), count, objects)
}

pub fn misspelt_values(count: usize) -> Tree {
    let values = format!("  values:\n{}", repeat(count, |at| format!("    settign{at}: a\n")));
    with_chart(release("a", &values), repeat(count, |at| format!("setting{at}: a\n")), "  a: {{ .Values.setting0 }}")
}

/// Each value is a number where the ConfigMap needs a string.
pub fn faulty_values(count: usize) -> Tree {
    let values = format!("  values:\n    a:\n{}", repeat(count, |at| format!("      k{at}: {at}\n")));
    with_chart(release("a", &values), "a: {}\n".into(), "{{ toYaml .Values.a | indent 2 }}")
}

fn sharing_a_secret(count: usize, data: String, key: impl Fn(usize) -> String) -> Tree {
    let secret = map("a", &format!("  namespace: flux-system\nstringData:\n{data}")).replace("ConfigMap", "Secret");
    let reference = |at| format!("  valuesFrom: [{{kind: Secret, name: a, valuesKey: {}}}]\n", key(at));
    let releases = repeat(count, |at| release(&format!("r{at}"), &reference(at)));
    with_chart(secret + &releases, String::new(), "  a: {{ .Values.k0 | quote }}")
}

pub fn releases_with_a_key_each(count: usize) -> Tree {
    sharing_a_secret(count, repeat(count, |at| format!("  k{at}: 'k0: secret{at}'\n")), |at| format!("k{at}"))
}

pub fn releases_with_all_keys(count: usize) -> Tree {
    let data = format!("  all: |\n{}", repeat(count, |at| format!("    k{at}: secret{at}\n")));
    sharing_a_secret(count, data, |_| "all".into())
}

pub fn ignored_files(count: usize) -> Tree {
    let line = |at: usize| {
        ["g#.yaml\n", "*.x#.yaml\n", "/b/g#*\n", "**/d#/*.yaml\n", "*g#*\n"][at % 5].replace('#', &at.to_string())
    };
    let tree = cluster(kustomization("b", "./b")).file(".sourceignore", repeat(count, line));
    with_files(tree, count, |at| (format!("b/f{at}.yaml"), map(&format!("a{at}"), "  namespace: default\n")))
}

/// A file for each Application, at the `path` and with the `name` that its number gives.
pub fn applications(count: usize, path: fn(usize) -> String, name: fn(usize) -> String) -> Tree {
    let application = |name: String| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\n\
             spec: {{project: default, destination: {{name: in-cluster, namespace: {name}}}, \
             source: {{repoURL: ., path: web}}}}\n"
        )
    };
    with_files(Tree::new(CHECK).file("web/a.yaml", map("a", "")), count, |at| (path(at), application(name(at))))
}
