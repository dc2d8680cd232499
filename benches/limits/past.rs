//! Input that must be refused.

use crate::tree::{Tree, map, repeat};

type Case = (&'static str, fn() -> Tree);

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
    ("Diamonds of a large base", || {
        diamonds(map("a", &format!("data:\n{}", repeat(2000, |at| format!("  k{at}: v\n")))))
    }),
    ("Diamonds of components", || {
        let tree = levels(40, |next| format!("kind: Component\ncomponents: [../{next}, ../{next}]\n"), map("a", ""));
        let last = "kind: Component\nnamespace: a\n";
        tree.file("40/kustomization.yaml", last).file("kustomization.yaml", "components: [./0]\n")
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
