//! Input that must be refused.

use crate::tree::{Tree, map, maps, pod, repeat};

pub type Case = (&'static str, fn() -> Tree);

pub const CASES: &[Case] = &[
    ("A file of 40 MB", || Tree::build(map("a", &format!("a: {}", "x".repeat(40_000_000))), "")),
    ("Flow nesting", || Tree::build(map("a", &format!("a: {}", "[".repeat(1_000_000))), "")),
    ("Block nesting", || Tree::build(map("a", &format!("a:\n{}x", "- ".repeat(1_000_000))), "")),
    ("Millions of items", || Tree::build(map("a", &format!("a:\n{}", "- 1\n".repeat(7_000_000))), "")),
    ("Millions of documents", || Tree::build("---\na: 1\n".repeat(3_000_000), "")),
    ("Aliases of aliases", || Tree::build(map("a", &aliases("x", 12)), "")),
    ("Aliases of a long text", || Tree::build(map("a", &aliases(&"x".repeat(100_000), 5)), "")),
    ("Aliases of deep lines", || Tree::build(map("a", &aliases(&deep_lines(), 4)), "")),
    ("Aliases in many objects", || Tree::build(repeat(200, |at| map(&format!("a{at}"), &aliases("x", 6))), "")),
    ("Doubling by `copy`", || {
        let copies = repeat(60, |at| format!("    - {{op: copy, from: /data, path: /data/k{at}}}\n"));
        Tree::build(map("a", "data: {a: b}\n"), &format!("patches:\n- target: {{name: a}}\n  patch: |\n{copies}"))
    }),
    ("A chain of bases", || levels(200, |next| format!("resources: [../{next}]\n"), map("a", ""))),
    ("Diamonds of bases", || diamonds(map("a", ""))),
    ("Diamonds of a large base", || diamonds(map("a", &format!("data:\n{}", pairs(2000))))),
    ("Diamonds of components", || {
        let tree = levels(40, |next| format!("kind: Component\ncomponents: [../{next}, ../{next}]\n"), map("a", ""));
        let last = "kind: Component\nnamespace: a\n";
        tree.file("40/kustomization.yaml", last).file("kustomization.yaml", "components: [./0]\n")
    }),
    ("A large file in 1,000 overlays", || {
        let overlays = (0..1000).map(|at| {
            (format!("a/{at}/kustomization.yaml"), format!("resources: [../../p.yaml]\nnamePrefix: p{at}\n"))
        });
        let listed = repeat(1000, |at| format!("- ./{at}\n"));
        let tree =
            Tree::unit("render", String::new(), "").file("a/kustomization.yaml", format!("resources:\n{listed}"));
        overlays.fold(tree.file("p.yaml", pod(100_000, "a")), |tree, (path, text)| tree.file(path, text))
    }),
    ("10,000 labels on 10,000 objects", || Tree::build(maps(10_000), &format!("commonLabels:\n{}", pairs(10_000)))),
    ("10,000 labels on 10,000 generators", || {
        let generators = repeat(10_000, |at| format!("- name: g{at}\n"));
        let labels = pairs(10_000).replace("  k", "    k");
        Tree::build(String::new(), &format!("configMapGenerator:\n{generators}generatorOptions:\n  labels:\n{labels}"))
    }),
    ("10,000 labels of a unit on 10,000 objects", || {
        let labels = repeat(10_000, |at| format!("k{at}: v, "));
        Tree::unit("render", maps(10_000), "").file(
            "units.yaml",
            format!("units: {{a: {{kustomization_spec: {{path: ./a, commonMetadata: {{labels: {{{labels}}}}}}}}}}}"),
        )
    }),
    ("10,000 labels of a release on 10,000 objects", || release(maps(10_000), &common_labels(10_000))),
    ("100 post-renderers that each add 100 MB", || {
        let renderer = |at| {
            let patch = format!("- {{op: add, path: /data/k{at}, value: {}}}", "x".repeat(100_000));
            format!("{{kustomize: {{patches: [{{target: {{kind: ConfigMap}}, patch: '{patch}'}}]}}}}, ")
        };
        release(maps(1000), &format!("postRenderers: [{}]", repeat(100, renderer)))
    }),
    ("10,000 labels of a ResourceSet on 10,000 objects", || resource_set("", &common_labels(10_000))),
    ("10,000 copies of 1 MB in a ResourceSet", || resource_set("fluxcd.controlplane.io/copyFrom: a/large", "")),
    ("10,000 checksums of 1 MB in a ResourceSet", || {
        resource_set("fluxcd.controlplane.io/checksumFrom: ConfigMap/a/large", "")
    }),
    ("A merge of 100,000 items into 5,000 objects", || {
        on_every_map(map("a", &format!("list:\n{}", "- a\n".repeat(100_000))))
    }),
    ("100,000 operations on 5,000 objects", || {
        on_every_map(repeat(100_000, |at| format!("- {{op: add, path: /data/k{at}, value: b}}\n")))
    }),
    ("Doubling by `copy` in 5,000 objects", || {
        on_every_map(repeat(18, |at| format!("- {{op: copy, from: /data, path: /data/k{at}}}\n")))
    }),
    ("A replacement of 100,000 keys into 5,000 objects", || {
        let target = "{select: {kind: ConfigMap}, fieldPaths: [copy], options: {create: true}}";
        Tree::build(
            maps(5000) + &map("source", &format!("data:\n{}", pairs(100_000))),
            &format!("replacements: [{{source: {{name: source, fieldPath: data}}, targets: [{target}]}}]\n"),
        )
    }),
    ("A prefix of 1 MB on 10,000 objects", || {
        Tree::build(maps(10_000), &format!("namePrefix: {}\n", "x".repeat(1_000_000)))
    }),
    ("An image of 1 MB in 10,000 containers", || {
        let containers = format!("spec:\n  containers:\n{}", "  - image: a\n".repeat(10_000));
        Tree::build(map("a", &containers), &format!("images: [{{name: a, newName: {}}}]\n", "x".repeat(1_000_000)))
    }),
    ("500 generators of one 20 MB file", || {
        let generators = repeat(500, |at| format!("- {{name: g{at}, files: [big]}}\n"));
        Tree::build(String::new(), &format!("configMapGenerator:\n{generators}"))
            .file("big", "word\n".repeat(4_000_000))
    }),
    ("A field spec of 30,000 segments", || {
        let path = "a/".repeat(30_000) + "a";
        Tree::build(map("a", ""), &format!("labels: [{{pairs: {{a: b}}, fields: [{{path: {path}, create: true}}]}}]\n"))
    }),
    ("A field path of 30,000 segments", || {
        let target =
            format!("{{select: {{name: a}}, fieldPaths: [{}a], options: {{create: true}}}}", "a.".repeat(30_000));
        Tree::build(map("a", ""), &format!("replacements: [{{sourceValue: a, targets: [{target}]}}]\n"))
    }),
    ("Growth by substitution", || {
        Tree::unit("render", map("a", &format!("a: {}", "${A}".repeat(100_000))), &variable(&"x".repeat(100_000)))
    }),
    ("Growth by nested replacement", || {
        let nested = "${A//x/".repeat(20) + "${A}" + &"}".repeat(20);
        Tree::unit("render", map("a", &format!("a: {nested}")), &variable(&"x".repeat(100)))
    }),
    ("Substitution in many objects", || {
        let objects = repeat(2000, |at| map(&format!("a{at}"), &format!("a: {}\n", "${A}".repeat(10))));
        Tree::unit("render", objects, &variable(&"x".repeat(1_000_000)))
    }),
    ("Nested defaults", || Tree::unit("render", map("a", &format!("a: {}", "${A:-".repeat(100_000))), "")),
    ("A template's result", || templated(1, "{{ repeat 1000000000 \"x\" }}")),
    ("A runaway template", || templated(1, RUNAWAY)),
    ("A runaway template in 1,000 units", || templated(1000, RUNAWAY)),
    ("Large templates in 1,000 units", || templated(1000, "{{ repeat 10000000 \"x\" }}")),
    ("Substitution in 1,000 units", || {
        let template = format!("{{{{ repeat {} \"x\" }}}}", 10_000);
        templated(1000, &template).file("a/a.yaml", map("${JOB_NAME}", &format!("a: {}\n", "${A}".repeat(1000))))
    }),
    ("Units that each produce two units", || {
        let unit = |name: &str| {
            format!(
                "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: '{name}'}}\n\
                 spec: {{path: ./a, postBuild: {{substitute: {{ID: '{name}'}}}}}}\n"
            )
        };
        Tree::new("render -r -f f.yaml").file("f.yaml", unit("x")).file("a/a.yaml", unit("${ID}a") + &unit("${ID}b"))
    }),
];

const RUNAWAY: &str =
    "{{ range until 10000 }}{{ range until 10000 }}{{ range until 10000 }}{{ end }}{{ end }}{{ end }}";

fn pairs(count: usize) -> String {
    repeat(count, |at| format!("  k{at}: v\n"))
}

fn common_labels(count: usize) -> String {
    format!("commonMetadata: {{labels: {{{}}}}}", repeat(count, |at| format!("k{at}: v, ")))
}

/// A HelmRelease whose chart prints `objects`, with further fields of its `spec`.
fn release(objects: String, fields: &str) -> Tree {
    let release = format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: a, namespace: a}}\n\
         spec: {{chart: {{spec: {{chart: ./a, sourceRef: {{kind: GitRepository, name: flux-system}}}}}}, {fields}}}\n"
    );
    Tree::new("render --helm --offline -f f.yaml")
        .file("f.yaml", release)
        .file("a/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
        .file("a/templates/a.yaml", objects)
}

/// A ResourceSet of 10,000 ConfigMaps with an annotation, beside one of 1 MB, with further fields of its `spec`.
fn resource_set(annotation: &str, fields: &str) -> Tree {
    let metadata = format!("{{name: 'a<< inputs.at >>', namespace: a, annotations: {{{annotation}}}}}");
    let inputs = repeat(10_000, |at| format!("at: {at}, "));
    let set = format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: a, namespace: a}}\n\
         spec: {{inputs: [{inputs}], resources: [{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}], {fields}}}\n"
    );
    let large = map("large", &format!("  namespace: a\ndata: {{a: {}}}\n", "x".repeat(1_000_000)));
    Tree::new("render -f f.yaml").file("f.yaml", set + &large)
}

fn on_every_map(patch: String) -> Tree {
    Tree::build(maps(5000), "patches: [{path: p.yaml, target: {kind: ConfigMap}}]\n").file("p.yaml", patch)
}

/// Each level has ten aliases of the one before.
fn aliases(first: &str, levels: usize) -> String {
    let level = |at| format!("k{0}: &a{0} [{1}]\n", at + 1, vec![format!("*a{at}"); 10].join(", "));
    format!("k0: &a0 {first}\n{}", repeat(levels, level))
}

/// Small, but printed with a wide indentation on each of many lines.
fn deep_lines() -> String {
    format!("{}\"{}\"{}", "{a: ".repeat(200), "x\\n".repeat(500), "}".repeat(200))
}

/// Folders `0` to `count`, where `kustomization` names the next one and the last has `objects`.
fn levels(count: usize, kustomization: impl Fn(usize) -> String, objects: String) -> Tree {
    let tree = Tree::new("build").file("kustomization.yaml", "resources: [./0]\n");
    let tree = (0..count).fold(tree, |tree, at| tree.file(format!("{at}/kustomization.yaml"), kustomization(at + 1)));
    tree.file(format!("{count}/kustomization.yaml"), "resources: [a.yaml]\n").file(format!("{count}/a.yaml"), objects)
}

fn diamonds(objects: String) -> Tree {
    let tree = levels(28, |next| format!("resources: [../{next}a, ../{next}b]\n"), objects);
    (1..=28).flat_map(|at| [(at, 'a'), (at, 'b')]).fold(tree, |tree, (at, side)| {
        tree.file(format!("{at}{side}/kustomization.yaml"), format!("resources: [../{at}]\nnamePrefix: {side}\n"))
    })
}

fn variable(value: &str) -> String {
    format!("    vars: {{A: {value}}}\n")
}

fn templated(units: usize, template: &str) -> Tree {
    let units = repeat(units, |at| format!("  u{at}: {{kustomization_spec: {{path: ./a}}}}\n"));
    Tree::new("render")
        .file("a/a.yaml", map("a", ""))
        .file("units.yaml", format!("vars: {{A: '{template}'}}\nunits:\n{units}"))
}
