//! Large input whose cost must grow linearly.

mod repositories;

use crate::tree::{Tree, map, maps, pod, repeat};

type Case = (&'static str, usize, fn(usize) -> Tree);

const DIFF: &str = "diff --base old";

pub const CASES: &[Case] = &[
    ("100,000 keys, substituted", 100_000, |size| Tree::unit("render", keys(size, "${JOB_NAME}"), "")),
    ("100,000 keys, merged", 100_000, |size| merged(keys(size, "a"), keys(size, "b"))),
    ("100,000 keys, checked", 100_000, |size| Tree::unit("check", keys(size, "1"), "")),
    ("100,000 keys, compared", 100_000, |size| Tree::unit(DIFF, keys(size, "new"), "").with_old("new", "old")),
    ("100,000 keys, explained", 100_000, |size| Tree::unit("explain a ConfigMap/a", keys(size, "${JOB_NAME}"), "")),
    ("100,000 keys, unset", 100_000, |size| Tree::unit("explain a", keys(size, "${UNSET}"), "")),
    ("100,000 labels", 100_000, |size| {
        Tree::build(map("a", ""), &format!("commonLabels:\n{}", repeat(size, |at| format!("  k{at}: v\n"))))
    }),
    ("100,000 literals", 100_000, |size| {
        let literals = repeat(size, |at| format!("  - k{at}=v\n"));
        Tree::build(map("a", ""), &format!("configMapGenerator:\n- name: b\n  literals:\n{literals}"))
    }),
    ("100,000 items, merged", 100_000, |size| merged(pod(size, "a"), pod(size, "b"))),
    ("100,000 items, checked", 100_000, |size| Tree::unit("check", pod(size, "${JOB_NAME} x"), "")),
    ("100,000 items, compared", 100_000, |size| Tree::unit(DIFF, pod(size, "new"), "").with_old("new", "old")),
    ("100,000 variables", 100_000, |size| {
        let (reads, sets) =
            (repeat(size, |at| format!("  k{at}: ${{V{at}}}\n")), repeat(size, |at| format!("      V{at}: v\n")));
        Tree::unit("check", map("a", &format!("data:\n{reads}")), &format!("    vars:\n{sets}"))
    }),
    ("100,000 operations on one map", 100_000, |size| {
        let operations = repeat(size, |at| format!("- {{op: replace, path: /data/k{at}, value: b}}\n"));
        Tree::build(keys(size, "a"), "patches: [{path: p.yaml, target: {name: a}}]\n").file("p.yaml", operations)
    }),
    ("A line of 10 MB, substituted", 10_000_000, |size| Tree::unit("render", line(size), "")),
    ("A line of 10 MB, checked", 10_000_000, |size| Tree::unit("check", line(size), "")),
    ("A line of 10 MB, compared", 10_000_000, |size| Tree::unit(DIFF, line(size), "").with_old("word", "text")),
    ("5,000 patches on one object", 5000, |size| patched(keys(1, "a"), size, |at| json_patch("a", at))),
    ("5,000 merges into one object", 5000, |size| patched(keys(1, "a"), size, |at| merge_patch("a", at))),
    ("5,000 patches on as many objects", 5000, |size| {
        patched(maps(size), size, |at| json_patch(&format!("a{at}"), at))
    }),
    ("5,000 merges into as many objects", 5000, |size| {
        patched(maps(size), size, |at| merge_patch(&format!("a{at}"), at))
    }),
    ("5,000 patches on one object, explained", 5000, |size| {
        patched(keys(1, "a"), size, |at| json_patch("a", at)).into_unit("explain a ConfigMap/a data.p0")
    }),
    ("5,000 patches on as many objects, explained", 5000, |size| {
        patched(maps(size), size, |at| json_patch(&format!("a{at}"), at)).into_unit("explain a ConfigMap/a0 data.p0")
    }),
    ("3,000 patches by label", 3000, |size| on_deployments(size, |at| format!("labelSelector: 'tier=web,app=a{at}'"))),
    ("3,000 patches by namespace", 3000, |size| {
        on_deployments(size, |at| format!("kind: Deployment, namespace: n{at}"))
    }),
    ("3,000 patches by a name with dots", 3000, |size| on_deployments(size, |at| format!("name: web.a{at}.example"))),
    ("3,000 images", 3000, |size| {
        let images = repeat(size, |at| format!("- {{name: registry.example/a{at}, newTag: new}}\n"));
        Tree::build(deployments(size), &format!("images:\n{images}"))
    }),
    ("3,000 replacements by name", 3000, |size| replaced(size, |at| format!("name: web.a{at}.example"))),
    ("3,000 replacements by label", 3000, |size| replaced(size, |at| format!("labelSelector: app=a{at}"))),
    ("20,000 namesakes with references", 20_000, |size| {
        let user = "---\n".to_owned() + &pod(0, "").replace("env:", "envFrom: [configMapRef: {name: a}]");
        let pair = |at| (map("a", "") + &user).replace("  name: a\n", &format!("  name: a\n  namespace: n{at}\n"));
        Tree::build(repeat(size / 2, pair), "namePrefix: p-\n")
    }),
    ("10,000 units, rendered", 10_000, |size| units("render", size)),
    ("10,000 units, checked", 10_000, |size| units("check", size)),
    ("10,000 units, each with a finding", 10_000, |size| {
        units("check", size)
            .file("a/script.yaml", include_str!("../../units/kube-job/script.yaml").replace("-cm", "-mc"))
    }),
    ("1,000 units that each hash all values", 1000, |size| {
        let unit = "{kustomization_spec: {path: ./a}, vars: {JOB_CHECKSUM: '{{ .Values | toJson | sha256sum }}'}}";
        units("render", 0).file("units.yaml", format!("units:\n{}", repeat(size, |at| format!("  u{at}: {unit}\n"))))
    }),
    ("10,000 units, compared", 10_000, |size| units(DIFF, size).with_old("512Mi", "1Gi")),
    ("400 clusters with no bootstrap", 400, repositories::clusters_without_bootstrap),
    ("5,000 misspelt values", 5000, repositories::misspelt_values),
    ("5,000 values of a release, each with a finding", 5000, repositories::faulty_values),
    ("500 releases that take one key each from a Secret", 500, repositories::releases_with_a_key_each),
    // Each chart gets every value, so here ten times the input is a hundred times the job.
    ("500 releases that take as many values from a Secret", 500, repositories::releases_with_all_keys),
    ("2,000 lines of .sourceignore, and as many files", 2000, repositories::ignored_files),
    ("2,000 Applications in as many files", 2000, |size| {
        repositories::applications(size, |at| format!("apps/a{at}.yaml"), |at| format!("a{at}"))
    }),
    ("400 clusters of Argo CD", 400, |size| {
        repositories::applications(size, |at| format!("clusters/c{at}/a.yaml"), |_| "a".into())
    }),
    ("2,000 findings, each allowed by its object", 2000, |size| {
        let object = |at| map(&format!("a{at}"), &format!("# unitize: allow schema ConfigMap/a{at}\ndtaa: {{}}\n"));
        Tree::unit("check", repeat(size, object), "")
    }),
    ("2,000 admission policies for other kinds, and as many objects", 2000, |size| {
        Tree::unit("check --policies p.yaml", maps(size), "").file("p.yaml", repeat(size, policy))
    }),
];

fn keys(count: usize, value: &str) -> String {
    map("a", &format!("data:\n{}", repeat(count, |at| format!("  k{at}: {value}\n"))))
}

fn line(bytes: usize) -> String {
    map("a", &format!("data:\n  a: {}\n", "word word word word word word word word ${JOB_NAME} ".repeat(bytes / 52)))
}

fn merged(object: String, patch: String) -> Tree {
    Tree::build(object, "patches: [path: p.yaml]\n").file("p.yaml", patch)
}

fn patched(objects: String, count: usize, patch: impl Fn(usize) -> String) -> Tree {
    Tree::build(objects, &format!("patches:\n{}", repeat(count, patch)))
}

fn deployments(count: usize) -> String {
    repeat(count, |at| {
        format!(
            "---\napiVersion: apps/v1\nkind: Deployment\n\
             metadata: {{name: web.a{at}.example, namespace: n{at}, labels: {{tier: web, app: a{at}}}}}\n\
             spec: {{template: {{spec: {{containers: [{{name: a, image: 'registry.example/a{at}:old'}}]}}}}}}\n"
        )
    })
}

fn on_deployments(count: usize, target: fn(usize) -> String) -> Tree {
    let patch = "- {op: add, path: /spec/replicas, value: 2}";
    patched(deployments(count), count, |at| format!("- {{target: {{{}}}, patch: '{patch}'}}\n", target(at)))
}

fn replaced(count: usize, select: fn(usize) -> String) -> Tree {
    let replacement = |at| {
        let target = format!("{{select: {{{}}}, fieldPaths: [spec.template.spec.containers.0.image]}}", select(at));
        format!("- {{source: {{kind: ConfigMap, fieldPath: data.k{at}}}, targets: [{target}]}}\n")
    };
    Tree::build(deployments(count) + &keys(count, "new"), &format!("replacements:\n{}", repeat(count, replacement)))
}

fn json_patch(name: &str, key: usize) -> String {
    format!("- {{target: {{name: {name}}}, patch: '- {{op: add, path: /data/p{key}, value: x}}'}}\n")
}

fn merge_patch(name: &str, key: usize) -> String {
    format!("- patch: '{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{p{key}: x}}}}'\n")
}

fn policy(at: usize) -> String {
    let rule = format!("{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [things{at}]}}");
    format!(
        "---\napiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy\nmetadata: {{name: p{at}}}\n\
         spec: {{matchConstraints: {{resourceRules: [{rule}]}}, validations: [expression: has(object.data)]}}\n"
    )
}

/// On the kube-job base, each depending on the one before.
fn units(command: &'static str, count: usize) -> Tree {
    let unit = |at: usize| {
        let dependency = at.checked_sub(1).map(|before| format!("u{before}: true")).unwrap_or_default();
        format!("  u{at}: {{kustomization_spec: {{path: ./a}}, script: a.sh, depends_on: {{{dependency}}}}}\n")
    };
    Tree::new(command)
        .file("units.yaml", format!("units:\n{}", repeat(count, unit)))
        .file("a.sh", "echo ${HOME}\n")
        .file("a/job.yaml", include_str!("../../units/kube-job/job.yaml"))
        .file("a/rbac.yaml", include_str!("../../units/kube-job/rbac.yaml"))
        .file("a/script.yaml", include_str!("../../units/kube-job/script.yaml"))
}
