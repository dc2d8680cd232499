//! A run has one budget. These cases are charged for work that they never do, or that is cheap here, so they are quick.
//! `benches/limits` has those that take their time.

use crate::fixtures::{config_map, object, one_unit, unit};
use crate::support::{Scratch, assert_mentions};

const PAST_WORK: &str = "the work of the run grows past the limit of 1600 million units";
const OWN_SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system}";

/// `check` and `diff` put a cheap stand-in in the place of each password hash.
fn hashes(count: usize) -> String {
    format!("{{{{ range $i := {count} }}}}# {{{{ bcrypt (print $i) }}}}\n{{{{ end }}}}")
}

/// The releases `r0`, `r1` and so on, of a chart with one template. `fields` are further fields of each `spec`.
fn releases(count: usize, template: &str, fields: &str) -> Scratch {
    let spec = format!("spec: {{chart: {{spec: {{chart: ./web, {OWN_SOURCE}}}}}, {fields}}}");
    let release = |at| object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("r{at}, namespace: a"), &spec);
    Scratch::new(&[
        ("flux.yaml", &((0..count).map(release).collect::<String>() + &config_map("data, namespace: a", "a: b"))),
        ("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("web/templates/a.yaml", template),
    ])
}

#[test]
fn releases_within_their_own_limits_are_refused_together_at_one_place() {
    let scratch = releases(40, &hashes(40), "");
    scratch.commit_all();
    let refusal = scratch.on_flux("diff --helm --offline -j 1").refusal();
    assert_mentions(&refusal, &[PAST_WORK, "flux.yaml:14:", "r2"]);
    for jobs in [2, 8, 8, 8] {
        assert_eq!(scratch.on_flux(&format!("diff --helm --offline -j {jobs}")).refusal(), refusal);
    }
}

#[test]
fn a_few_hashes_in_each_of_many_releases_are_free() {
    let scratch = releases(100, &hashes(5), "");
    scratch.commit_all();
    scratch.on_flux("diff --helm --offline").success();
}

#[test]
fn one_runaway_fails_only_its_unit_and_two_fail_the_run() {
    let alone = releases(1, &hashes(100), "").on_flux("check --helm --offline").failure();
    assert_mentions(&alone, &["too much work", "web/templates/a.yaml:1:"]);
    let together = releases(40, &hashes(100), "").on_flux("check --helm --offline").failure();
    assert_mentions(&together, &[PAST_WORK, "flux.yaml:9:", "web/templates/a.yaml:1:"]);
}

#[test]
fn both_sides_of_a_diff_share_the_budget() {
    let scratch = releases(1, &hashes(60), "values: {a: one}");
    scratch.commit_all();
    scratch.edit("flux.yaml", "one", "two");
    assert!(scratch.on_flux("check --helm --offline").status < 2);
    assert_mentions(&scratch.on_flux("diff --helm --offline").refusal(), &["with the base", PAST_WORK]);
}

#[test]
fn indexes_cannot_make_lists_without_end() {
    let flags: String = (0..2000).map(|at| format!(" --set a{at}[65000]=1")).collect();
    let references: String = (0..2000)
        .map(|at| format!("{{kind: ConfigMap, name: data, valuesKey: a, targetPath: 'a{at}[65000]'}}, "))
        .collect();
    let scratch = releases(1, "", &format!("valuesFrom: [{references}]"));
    assert_mentions(&scratch.line(&format!("template web{flags}")).refusal(), &["indexes", "limit", "<--set>:1:"]);
    assert_mentions(&scratch.on_flux("render --helm --offline").refusal(), &["indexes", "limit", "flux.yaml:5:"]);
}

#[test]
fn a_permute_is_refused_before_it_is_made() {
    let kind = "ResourceSetInputProvider";
    let provider = |at| object("fluxcd.controlplane.io/v1", kind, &format!("p{at}"), "spec: {type: Static}");
    let inputs: String = (0..9000).map(|at| format!("at: {at}, ")).collect();
    let named: String = (0..500).map(|at| format!("{{kind: {kind}, name: p{at}}}, ")).collect();
    let spec = format!("spec: {{inputStrategy: {{name: Permute}}, inputs: [{inputs}], inputsFrom: [{named}]}}");
    let set = object("fluxcd.controlplane.io/v1", "ResourceSet", "set", &spec);
    let scratch = Scratch::new(&[("flux.yaml", &(set + &(0..500).map(provider).collect::<String>()))]);
    assert_mentions(&scratch.on_flux("render").refusal(), &[PAST_WORK, "flux.yaml:4:"]);
}

#[test]
fn artifacts_that_double_are_refused() {
    // Long paths take much memory with few files.
    let folder = "x".repeat(200);
    let generator = |at: usize| {
        let inner =
            if at == 0 { "GitRepository, name: fleet".into() } else { format!("ExternalArtifact, name: s{}", at - 1) };
        let copies: String =
            (0..2).map(|side| format!("{{from: '@a/**', to: '@artifact/{folder}{side}/'}}, ")).collect();
        let spec =
            format!("spec: {{sources: [{{alias: a, kind: {inner}}}], artifacts: [{{name: s{at}, copy: [{copies}]}}]}}");
        object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", &format!("s{at}, namespace: flux"), &spec)
    };
    let units =
        unit("app", "sourceRef: {kind: ExternalArtifact, name: s28}") + &(0..29).map(generator).collect::<String>();
    let scratch = Scratch::new(&[("flux.yaml", &units), ("fleet/a.yaml", "")]);
    let refusal = scratch.on_flux("render --source GitRepository/fleet=fleet").refusal();
    assert_mentions(&refusal, &["grows past the limit", "flux.yaml:"]);
}

#[test]
fn costly_rules_on_many_objects_are_refused() {
    // Comparing a text costs a tenth of its length.
    let rule = |spec: &str| format!("{spec}.list.all(item, {spec}.text == {spec}.text)");
    let spec = format!("spec: {{text: {}, list: [{}]}}", "x".repeat(20_000), "1, ".repeat(400));
    let widgets: String =
        (0..40).map(|at| object("example.com/v1", "Widget", &format!("w{at}, namespace: a"), &spec)).collect();

    let fields = "{text: {type: string}, list: {type: array, items: {type: integer}}}";
    let spec = format!("{{type: object, properties: {fields}, x-kubernetes-validations: [rule: '{}']}}", rule("self"));
    let schema = format!("{{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}");
    let version = format!("{{name: v1, served: true, storage: true, schema: {schema}}}");
    let names = "{kind: Widget, plural: widgets}";
    let spec = format!("spec: {{group: example.com, scope: Namespaced, names: {names}, versions: [{version}]}}");
    let definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", &spec);

    let resources = "{apiGroups: [example.com], apiVersions: ['*'], operations: ['*'], resources: ['*']}";
    let validations = format!("[expression: '{}']", rule("object.spec"));
    let spec = format!("spec: {{matchConstraints: {{resourceRules: [{resources}]}}, validations: {validations}}}");
    let (group, binding) = ("admissionregistration.k8s.io/v1", "spec: {policyName: a, validationActions: [Deny]}");
    let policy = object(group, "ValidatingAdmissionPolicy", "a", &spec)
        + &object(group, "ValidatingAdmissionPolicyBinding", "a", binding);

    for rules in [definition, policy] {
        let scratch = one_unit(&(rules + &widgets), "");
        let findings = scratch.on_flux("check -j 1").failure();
        assert_mentions(&findings, &[PAST_WORK, "app/objects.yaml:5:"]);
        assert_eq!(scratch.on_flux("check -j 4").failure(), findings);
    }
}

#[test]
fn a_cluster_and_its_variables_are_found_in_large_files() {
    let large = config_map("dump", &format!("a: 'fluxcd.io sourceRef {}'", "x".repeat(300_000)));
    let spec = format!("{OWN_SOURCE}\npostBuild: {{substituteFrom: [{{kind: ConfigMap, name: settings}}]}}");
    // So many lines count for more than is parsed whole.
    let padding = "\n".repeat(1_000_000);
    let scratch = Scratch::new(&[
        ("clusters/prod/apps.yaml", &(large.clone() + &padding + &unit("app", &spec))),
        ("by-hand.yaml", &(large + &config_map("settings, namespace: flux", "NAME: web"))),
        ("app/map.yaml", &config_map("'${NAME}'", "")),
    ]);
    scratch.commit_all();
    assert_mentions(&scratch.line("render --offline --cluster prod -o name").success(), &["configmap/web"]);
}
