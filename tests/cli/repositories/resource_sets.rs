//! ResourceSets as units.

use serde_json::{Value, json};

use super::{repository, site, unit};
use crate::fixtures::{config_map, object, rows, secret};
use crate::support::{Scratch, assert_mentions};

/// `spec` is lines, which start at line 6 of the file.
fn resource_set(spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("\n  {line}")).collect();
    object("fluxcd.controlplane.io/v1", "ResourceSet", "teams, namespace: flux-system", &format!("spec:{spec}"))
}

fn provider(metadata: &str, spec: &str) -> String {
    let (kind, metadata) = ("ResourceSetInputProvider", format!("{metadata}, namespace: flux-system"));
    object("fluxcd.controlplane.io/v1", kind, &metadata, &format!("spec: {{{spec}}}"))
}

fn cluster(spec: &str, others: &str) -> Scratch {
    let root = unit("flux-system", "cluster", "") + others;
    repository(&[
        ("cluster/root.yaml", &root),
        ("cluster/set.yaml", &resource_set(spec)),
        ("app/site.yaml", &site("v")),
    ])
}

/// An item of `resources`.
fn item(kind: &str, metadata: &str, rest: &str) -> String {
    format!("- {{apiVersion: v1, kind: {kind}, metadata: {{namespace: default, name: {metadata}}}, {rest}}}\n")
}

fn rendered(scratch: &Scratch) -> Vec<Value> {
    scratch.line("render teams --order source").objects()
}

fn names(scratch: &Scratch) -> Vec<String> {
    rendered(scratch).iter().map(|object| object["metadata"]["name"].as_str().unwrap().into()).collect()
}

#[test]
fn each_resource_runs_over_all_inputs_and_the_first_of_a_name_wins() {
    let disabled = "'off-<< inputs.team >>', annotations: {fluxcd.controlplane.io/reconcile: disabled}";
    let spec = format!(
        "inputs: [{{team: red}}, {{team: blue}}]\ncommonMetadata: {{labels: {{tier: web}}}}\nresources:\n{}{}{}\
         resourcesTemplate: |\n  apiVersion: v1\n  kind: Namespace\n  metadata:\n    name: << inputs.team >>\n  ---\n  \
         {{apiVersion: v1, kind: Nameless}}",
        item("ConfigMap", "'a-<< inputs.team >>'", ""),
        item("ConfigMap", "shared", "data: {by: '<< inputs.team >>'}"),
        item("ConfigMap", disabled, ""),
    );
    let scratch = cluster(&spec, "");
    assert_eq!(names(&scratch), ["a-red", "a-blue", "shared", "red", "blue"]);
    let shared = &rendered(&scratch)[2];
    assert_eq!(shared["data"]["by"], "red");
    let owner = "resourceset.fluxcd.controlplane.io";
    let labels = json!({"tier": "web", format!("{owner}/name"): "teams", format!("{owner}/namespace"): "flux-system"});
    assert_eq!(shared["metadata"]["labels"], labels);
}

#[test]
fn quotes_are_gone_before_the_template_runs_and_a_finding_is_at_its_line() {
    let data =
        "data: {k: '<< inputs.count >>', quoted: '<< inputs.count | quote >>', slug: '<< slugify inputs.branch >>'}";
    let spec = format!("inputs: [{{count: 3, branch: Feat/X}}]\nresources:\n{}", item("ConfigMap", "c", data));
    let scratch = cluster(&spec, "");
    assert_eq!(rendered(&scratch)[0]["data"], json!({"k": 3, "quoted": "3", "slug": "feat-x"}));
    let findings = rows(&scratch.line("check -o json").json(), &["severity", "file", "line", "column"]);
    assert!(findings.contains(&"error cluster/set.yaml 8 90".into()), "{findings:?}");
}

#[test]
fn static_providers_are_flattened_or_permuted() {
    let providers = provider("eu-west, labels: {kind: region}", "type: Static, defaultValues: {team: west}")
        + &provider("a, labels: {kind: region}", "type: Static, defaultValues: {team: first}")
        + &provider("other", "type: GitHubBranch");
    let inputs =
        "inputs: [{team: red}, {team: blue}]\ninputsFrom: [{selector: {matchLabels: {kind: region}}}, {name: a}]";
    let flat =
        format!("{inputs}\nresources:\n{}", item("ConfigMap", "'<< inputs.provider.name >>-<< inputs.team >>'", ""));
    assert_eq!(names(&cluster(&flat, &providers)), ["teams-red", "teams-blue", "a-first", "eu-west-west"]);
    let name = "'<< inputs.teams.team >>-<< inputs.eu_west.team >>-<< inputs.id >>'";
    let permuted = format!("{inputs}\ninputStrategy: {{name: Permute}}\nresources:\n{}", item("ConfigMap", name, ""));
    // The Adler-32 of `teams=0/a=0/eu_west=0`, and of the same with `teams=1`.
    assert_eq!(names(&cluster(&permuted, &providers)), ["red-west-1329661725", "blue-west-1330644766"]);
}

#[test]
fn inputs_that_only_the_cluster_has_are_not_rendered() {
    let spec = |name| format!("inputsFrom: [{{name: p}}]\nresources:\n{}", item("ConfigMap", name, ""));
    for (others, reason) in
        [(provider("p", "type: GitHubPullRequest"), "only the cluster has"), (String::new(), "no unit makes")]
    {
        let scratch = cluster(&spec("c"), &others);
        assert_mentions(&scratch.line("check --deny not-rendered").findings(), &["`teams` is not rendered", reason]);
    }
    let scratch = cluster(&spec("'c-<< inputs.id >>'"), &provider("p", "type: Static"));
    assert_mentions(&scratch.line("render teams").stderr, &["not rendered", "--mask-unknown"]);
    assert_eq!(scratch.line("render teams --mask-unknown -o name").success(), "configmap/c-**UNKNOWN**\n");
}

#[test]
fn annotations_copy_data_and_sum_it_up() {
    let annotated = |name, key, value| format!("{name}, annotations: {{fluxcd.controlplane.io/{key}: '{value}'}}");
    let spec = format!(
        "resources:\n{}{}",
        item("Secret", &annotated("copy", "copyFrom", "flux-system/login"), ""),
        item("Service", &annotated("web", "checksumFrom", "Secret/default/copy, ConfigMap/flux-system/c"), ""),
    );
    let sources = secret("login, namespace: flux-system", "A: a") + &config_map("c, namespace: flux-system", "B: b");
    let objects = rendered(&cluster(&spec, &sources));
    assert_eq!([&objects[0]["stringData"], &objects[0]["type"]], [&json!({"A": "a"}), &json!("Opaque")]);
    // Of `Secret/default/copy`, `A`, `a`, `ConfigMap/flux-system/c`, `B` and `b`, each with a NUL after it.
    let checksum = "sha256:71a2ae3ff5428a17578ed6c42d68bba7f0d67fc83ca48549dfa88e780bf4d4a7";
    assert_eq!(objects[1]["metadata"]["annotations"]["fluxcd.controlplane.io/checksum"], checksum);
}

#[test]
fn a_copy_of_what_only_the_cluster_has_gives_unknown_variables() {
    let copy = "- {apiVersion: v1, kind: Secret, metadata: {name: copy, namespace: flux-system, \
                annotations: {fluxcd.controlplane.io/copyFrom: far/login}}}";
    let app = unit("app", "app", "postBuild: {substituteFrom: [{kind: Secret, name: copy}]}");
    let scratch = cluster(&format!("resources:\n{copy}"), &app);
    scratch.write("app/site.yaml", site("x${A}"));
    assert_eq!(scratch.line("render app --mask-unknown").objects()[0]["data"]["k"], "x**UNKNOWN**");
}

#[test]
fn its_kustomizations_are_units_of_this_repository() {
    let child = "- {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, \
                 metadata: {name: 'app-<< inputs.team >>', namespace: flux-system}, spec: {path: app, interval: 5m, \
                 prune: true, targetNamespace: '<< inputs.team >>', sourceRef: {kind: GitRepository, name: flux-system}}}";
    let scratch = cluster(&format!("inputs: [{{team: red}}, {{team: blue}}]\nresources:\n{child}"), "");
    scratch.write("app/site.yaml", site("new"));
    assert_eq!(rows(&scratch.line("diff -o json").json(), &["unit", "namespace"]), ["app-red red", "app-blue blue"]);
}

#[test]
fn a_slip_is_an_error_at_its_place() {
    let one = item("ConfigMap", "c", "");
    let many = format!("inputs: [{}]", vec!["{}"; 10_001].join(","));
    for (spec, expected) in [
        (
            format!("inputs: [{{team: a}}]\nresources:\n{}", item("ConfigMap", "'<< inputs.taem >>'", "")),
            &["set.yaml:8:", "`.taem`", "`team`"][..],
        ),
        ("resourcesTemplate: |\n  a: 1\n  b: << now >>".into(), &["set.yaml:8:", "`now`"]),
        (
            "resourcesTemplate: |\n  kind: A\n  b: << `[` >>\n  c: ]]".into(),
            &["set.yaml:9:", "in what the template prints"],
        ),
        (
            "resourcesTemplate: '<< range until 100000 >><< range until 100000 >>x<< end >><< end >>'".into(),
            &["set.yaml:6:"],
        ),
        (
            format!("steps:\n- name: a\n  resources:\n  {one}- name: b\n  resources:\n  {one}"),
            &["set.yaml:12:", "an earlier step"],
        ),
        (format!("{many}\ninputStrategy: {{name: Permute}}"), &["set.yaml:7:", "10000 permutations"]),
        ("input: []".into(), &["set.yaml:6:3", "`inputs`"]),
    ] {
        assert_mentions(&cluster(&spec, "").line("render").refusal(), expected);
    }
}

#[test]
fn numbers_json_and_missing_values_are_the_operators_and_not_helms() {
    let with = |action: &str| {
        let inputs = r#"inputs: [{long: 9007199254740993, two: 2.0, half: 0.5, list: '["a", 7]', broken: '{'}]"#;
        let template =
            format!("  {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{is: '{action}'}}}}");
        cluster(&format!("{inputs}\nresourcesTemplate: |\n{template}"), "")
    };
    for (action, expected) in [
        ("<< inputs.long >> << inputs.half >> << typeOf inputs.two >>", "9007199254740993 0.5 int64"),
        ("<< gt inputs.two 1 >> << eq inputs.two 2 >> << range inputs.two >>x<< end >>", "true true xx"),
        (
            "<< range fromJson inputs.list >><< typeOf . >> << end >><< fromJson inputs.broken | empty >>",
            "string float64 true",
        ),
        ("<< index inputs `owner` >>", "<no value>"),
    ] {
        assert_eq!(rendered(&with(action))[0]["data"]["is"], expected);
    }
    assert_mentions(&with("<< until inputs.two >>").line("render teams").refusal(), &["not a sized integer"]);
}
