//! Each rule of `check`: what triggers it, and a near miss that does not.

use crate::fixtures::{config_map, job, object, on_kube_job, rows, secret, substituting, unit};
use crate::support::{Scratch, assert_golden, assert_mentions};

/// These tests' objects leave their namespace out, as those for kubectl may.
pub fn one_unit(objects: &str, spec: &str) -> Scratch {
    let scratch = crate::fixtures::one_unit(objects, spec);
    scratch.write(".unitize.yaml", "{version: 1, allow: [missing-namespace]}");
    scratch
}

fn found(scratch: &Scratch, flags: &str) -> Vec<String> {
    rows(&scratch.on_flux(&format!("check -o json {flags}")).json(), &["severity", "rule", "file", "line"])
}

/// The project has exactly one finding, whose text is in the golden file `name`, and none once `fix` is made.
#[track_caller]
fn assert_found_until_fixed(name: &str, scratch: Scratch, expected: &str, [file, old, new]: [&str; 3]) {
    assert_eq!(found(&scratch, ""), [expected]);
    let outcome = scratch.on_flux("check");
    assert_eq!(outcome.status, i32::from(expected.starts_with("error")));
    assert_golden(&format!("check/{name}.txt"), &(outcome.stdout + &outcome.stderr));
    scratch.edit(file, old, new);
    assert_eq!(found(&scratch, ""), [""; 0]);
}

const OBJECTS: &str = "app/objects.yaml";
const READS_SETTINGS: &str = "envFrom: [{configMapRef: {name: settings}}]";

#[test]
fn a_misspelled_reference_is_an_error() {
    let scratch = one_unit(&(job("web", READS_SETTINGS) + &config_map("setings", "")), "");
    let expected = "error dangling-reference app/objects.yaml 10";
    assert_found_until_fixed("dangling-misspelled", scratch, expected, [OBJECTS, "setings", "settings"]);
}

#[test]
fn a_reference_into_another_namespace_is_an_error() {
    let scratch = one_unit(&(job("web, namespace: a", READS_SETTINGS) + &config_map("settings, namespace: b", "")), "");
    let expected = "error dangling-reference app/objects.yaml 10";
    assert_found_until_fixed("dangling-namespace", scratch, expected, [OBJECTS, "namespace: b", "namespace: a"]);
}

#[test]
fn a_reference_to_a_stranger_is_a_warning_unless_optional() {
    let expected = "warning dangling-reference app/objects.yaml 10";
    let fix = [OBJECTS, "name: settings", "name: settings, optional: true"];
    assert_found_until_fixed("dangling-stranger", one_unit(&job("web", READS_SETTINGS), ""), expected, fix);
}

#[test]
fn a_missing_key_dangles() {
    let reader = job("web", "env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: pasword}}}]");
    let scratch = one_unit(&(reader + &secret("login", "password: hunter2")), "");
    let expected = "error dangling-reference app/objects.yaml 10";
    assert_found_until_fixed("dangling-key", scratch, expected, [OBJECTS, "pasword", "password"]);
}

#[test]
fn a_binding_needs_its_role_unless_it_is_built_in() {
    let role = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}";
    let scratch = one_unit(&object("rbac.authorization.k8s.io/v1", "RoleBinding", "web", role), "");
    let expected = "warning dangling-reference app/objects.yaml 5";
    assert_found_until_fixed("dangling-role", scratch, expected, [OBJECTS, "reader", "view"]);
}

#[test]
fn another_unit_may_produce_what_is_referred_to() {
    let scratch = one_unit(&job("web", READS_SETTINGS), "");
    scratch.write("flux.yaml", unit("app", "") + &unit("data", ""));
    scratch.write("data/map.yaml", config_map("settings", ""));
    assert_eq!(found(&scratch, "app"), [""; 0]);
}

#[test]
fn a_derived_name_with_substitution_off_blames_the_annotation() {
    let disabled = "'${STEM}-cm', annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}";
    let objects = job("web", "envFrom: [{configMapRef: {name: '${STEM}-cm'}}]") + &config_map(disabled, "");
    let findings = one_unit(&objects, &substituting("STEM: web")).on_flux("check -o json").json();
    assert_eq!(rows(&findings, &["rule"]), ["dangling-reference", "invalid-name"]);
    for message in rows(&findings, &["message"]) {
        assert_mentions(&message, &["the annotation `kustomize.toolkit.fluxcd.io/substitute: disabled`"]);
    }
}

#[test]
fn a_job_name_has_at_most_63_characters() {
    let scratch = one_unit(&job("'${A}-${B}'", ""), &substituting(&format!("A: {}, B: prod", "a".repeat(59))));
    let expected = "error invalid-name app/objects.yaml 4";
    assert_found_until_fixed("invalid-name-long", scratch, expected, ["flux.yaml", "prod", "dev"]);
}

#[test]
fn an_empty_variable_leaves_a_dash_at_the_end() {
    let scratch = one_unit(&config_map("'web-${B}'", ""), &substituting("B: ''"));
    let expected = "error invalid-name app/objects.yaml 4";
    assert_found_until_fixed("invalid-name-dash", scratch, expected, [OBJECTS, "web-${B}", "web-${B}-cm"]);
}

#[test]
fn an_unknown_field_is_blamed_on_the_patch_that_added_it() {
    let patch =
        "patches:\n- target: {kind: Job}\n  patch: |\n    - op: add\n      path: /spec/backofLimit\n      value: 1";
    let fix = ["flux.yaml", "backofLimit", "backoffLimit"];
    assert_found_until_fixed("schema-unknown", one_unit(&job("web", ""), patch), "error schema flux.yaml 10", fix);
}

#[test]
fn a_number_is_no_string() {
    let (scratch, fix) = (one_unit(&config_map("web", "port: 80"), ""), [OBJECTS, "80", "'80'"]);
    assert_found_until_fixed("schema-type", scratch, "error schema app/objects.yaml 5", fix);
}

#[test]
fn custom_resources_are_checked_once_their_crd_is_known() {
    let schema =
        "{type: object, properties: {spec: {type: object, required: [size], properties: {size: {type: integer}}}}}";
    let version = format!("{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}");
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Box, plural: boxes}}, versions: [{version}]}}"
    );
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "boxes.example.com", &spec);
    let scratch = one_unit(&object("example.com/v1", "Box", "web", "spec: {}"), "");
    assert_eq!(found(&scratch, ""), [""; 0]);
    scratch.write("crds/box.yaml", &crd);
    assert_eq!(found(&scratch, "--crds crds"), ["error schema app/objects.yaml 5"]);
    scratch.write("app/crd.yaml", &crd);
    let fix = [OBJECTS, "spec: {}", "spec: {size: 3}"];
    assert_found_until_fixed("schema-missing", scratch, "error schema app/objects.yaml 5", fix);
}

/// A unit with a custom resource and its CRD.
fn one_box(fields: &str, unit_spec: &str) -> Scratch {
    let spec = format!("spec: {{size: 1, {fields}}}");
    let scratch = one_unit(&object("check.example.com/v1", "Box", "web", &spec), unit_spec);
    scratch.write("app/crd.yaml", include_str!("../data/apiserver/crd.yaml"));
    scratch
}

#[test]
fn a_value_must_match_the_pattern_of_its_crd() {
    let scratch = one_box("interval: '${EVERY}'", &substituting("EVERY: 5min"));
    let fix = ["flux.yaml", "5min", "5m"];
    assert_found_until_fixed("schema-pattern", scratch, "error schema app/objects.yaml 5", fix);
}

#[test]
fn a_value_must_keep_the_bounds_of_its_crd() {
    let messages = |fields| rows(&one_box(fields, "").on_flux("check -o json").json(), &["message"]);
    assert_eq!(messages("count: 9, share: 0.5, code: äöü, word: é, amount: 5, parts: [a, b]"), [""; 0]);
    assert_eq!(messages("code: 'ENC[AES256_GCM,data:abc]'"), [""; 0]);
    for (fields, message) in [
        ("count: 0", "`spec.count` must be at least 1, but is `0`"),
        ("count: 10", "`spec.count` must be at most 9, but is `10`"),
        ("share: 0", "`spec.share` must be above 0, but is `0`"),
        ("share: 1", "`spec.share` must be below 1, but is `1`"),
        ("code: a", "`spec.code` must have at least 2 characters, but is `a`"),
        ("parts: [ab]", "`spec.parts[0]` must have at most 1 character, but is `ab`"),
        ("parts: [a, b, c]", "`spec.parts` must have at most 2 items, but has 3"),
    ] {
        let found = messages(fields);
        assert_eq!(found.iter().flat_map(|own| own.lines().next()).collect::<Vec<_>>(), [message]);
    }
}

#[test]
fn a_secret_that_breaks_a_bound_is_not_shown() {
    let scratch = one_box("code: '${PIN}'", "postBuild: {substituteFrom: [{kind: Secret, name: login}]}");
    scratch.write("flux.yaml", scratch.read("flux.yaml") + &secret("login, namespace: flux", "PIN: hunter2"));
    let text = scratch.on_flux("check").findings();
    assert_mentions(&text, &["at most 3 characters"]);
    assert!(!text.contains("hunter2"), "{text}");
}

#[test]
fn substitution_makes_a_number_where_a_string_is_required() {
    let scratch = one_unit(&config_map("web", "build: '${BUILD}'"), &substituting("BUILD: '004'"));
    let fix = ["flux.yaml", "'004'", "'\"004\"'"];
    assert_found_until_fixed("type-change-string", scratch, "error type-change app/objects.yaml 5", fix);
}

#[test]
fn an_empty_label_becomes_null() {
    let scratch = one_unit(&config_map("web, labels: {tier: '${TIER}'}", ""), &substituting("TIER: ''"));
    let fix = ["flux.yaml", "''", "front"];
    assert_found_until_fixed("type-change-null", scratch, "warning type-change app/objects.yaml 4", fix);
}

#[test]
fn elsewhere_only_a_quoted_placeholder_is_warned_of() {
    let scratch = one_unit(&object("example.com/v1", "Box", "web", "open: '${OPEN}'"), &substituting("OPEN: 'yes'"));
    let fix = [OBJECTS, "'${OPEN}'", "${OPEN}"];
    assert_found_until_fixed("type-change-quoted", scratch, "warning type-change app/objects.yaml 5", fix);
}

#[test]
fn a_value_is_cut_at_a_comment() {
    let scratch = one_unit(&config_map("web", "note: '${NOTE}'"), &substituting("NOTE: 'see #12'"));
    let fix = ["flux.yaml", "see #12", "see#12"];
    assert_found_until_fixed("value-damaged-cut", scratch, "warning value-damaged app/objects.yaml 5", fix);
}

#[test]
fn a_value_loses_its_line_breaks() {
    let scratch = one_unit(&config_map("web", "note: '${NOTE}'"), &substituting(r#"NOTE: "one\ntwo\n""#));
    let fix = ["flux.yaml", r"one\n", ""];
    assert_found_until_fixed("value-damaged-lines", scratch, "warning value-damaged app/objects.yaml 5", fix);
}

const ADD_A_KEY: &str = "  patch: '- {op: add, path: /data/b, value: x}'\n";

#[test]
fn a_target_selects_nothing() {
    let scratch = one_unit(&config_map("web", "a: x"), &format!("patches:\n- target: {{name: wbe}}\n{ADD_A_KEY}"));
    assert_found_until_fixed(
        "patch-no-match",
        scratch,
        "warning patch-no-match flux.yaml 8",
        ["flux.yaml", "wbe", "web"],
    );
}

#[test]
fn a_target_names_a_substituted_name() {
    let spec = format!("patches:\n- target: {{name: web}}\n{ADD_A_KEY}{}", substituting("NAME: web"));
    let (scratch, fix) =
        (one_unit(&config_map("'${NAME}'", "a: x"), &spec), ["flux.yaml", "{name: web}", "{kind: ConfigMap}"]);
    assert_found_until_fixed("patch-no-match-substituted", scratch, "warning patch-no-match flux.yaml 8", fix);
}

#[test]
fn a_mistyped_replace_adds_a_key() {
    let patch = "patches:\n- target: {kind: ConfigMap}\n  patch: |\n    - op: replace\n      path: /data/kube_job.sh\n      value: date";
    let (scratch, fix) =
        (one_unit(&config_map("web", "kube-job.sh: stub"), patch), ["flux.yaml", "kube_job", "kube-job"]);
    assert_found_until_fixed("patch-adds-key", scratch, "warning patch-adds-key flux.yaml 11", fix);
}

#[test]
fn a_misspelled_variable_is_unused() {
    let scratch = one_unit(&config_map("'${TARGET:-web}'", ""), &substituting("TRAGET: api"));
    let fix = ["flux.yaml", "TRAGET", "TARGET"];
    assert_found_until_fixed("unused-variable", scratch, "warning unused-variable flux.yaml 7", fix);
}

#[test]
fn a_shared_variable_is_used_if_any_unit_reads_it() {
    let units = "vars: {COLOUR: red}\nunits:\n  a: {unit_templates: [job]}\n  b: {unit_templates: [job]}\n";
    let scratch = on_kube_job(units);
    assert_eq!(rows(&scratch.line("check -o json").json(), &["rule", "line"]), ["unused-variable 3"]);
    scratch.edit("units.yaml", "b: {", "b: {image: 'app:${COLOUR}', ");
    assert_eq!(scratch.line("check -o json").success(), "[]\n");
}

#[test]
fn an_image_keeps_its_placeholder_without_post_build() {
    let scratch = one_unit(&job("web", "").replace("app:1", "'app:${TAG}'"), "prune: true");
    let fix = ["flux.yaml", "prune: true", &substituting("TAG: '1'")];
    assert_found_until_fixed("leftover-image", scratch, "warning leftover-placeholder app/objects.yaml 10", fix);
}

fn generating(generator: &str) -> Scratch {
    let scratch = one_unit(&config_map("'${NAME}'", ""), &substituting("NAME: web"));
    scratch.write(
        "app/kustomization.yaml",
        format!("resources: [objects.yaml]\n{generator}:\n- name: made\n  literals:\n  - a=${{NAME}}\n"),
    );
    scratch
}

#[test]
fn a_generated_secret_keeps_its_placeholder() {
    let (expected, fix) =
        ("warning leftover-placeholder app/kustomization.yaml 5", ["app/kustomization.yaml", "${NAME}", "web"]);
    assert_found_until_fixed("leftover-secret", generating("secretGenerator"), expected, fix);
}

#[test]
fn a_hash_does_not_see_substituted_data() {
    let fix = ["app/kustomization.yaml", "  literals", "  options: {disableNameSuffixHash: true}\n  literals"];
    assert_found_until_fixed(
        "stale-hash",
        generating("configMapGenerator"),
        "warning stale-hash app/kustomization.yaml 5",
        fix,
    );
}

fn scripted(script: &str) -> Scratch {
    let body: String = script.lines().map(|line| format!("    {line}\n")).collect();
    let objects = object("v1", "ConfigMap", "'${NAME}'", &format!("data:\n  run.sh: |\n{body}"));
    one_unit(&objects, &substituting("NAME: web"))
}

#[test]
fn a_variable_of_the_script_is_replaced() {
    let (expected, fix) = ("warning script-substituted app/objects.yaml 8", [OBJECTS, "echo ${NAME}", "echo $${NAME}"]);
    assert_found_until_fixed("script-variable", scripted("for NAME in a b; do\n  echo ${NAME}\ndone"), expected, fix);
}

#[test]
fn a_variable_of_the_container_is_blanked() {
    let container = "env: [{name: DIR, value: /data}], args: [sh, -c, 'ls ${DIR}']";
    let scratch = one_unit(&job("'${NAME}'", container), &substituting("NAME: web"));
    assert_eq!(found(&scratch, "--lenient"), ["warning script-substituted app/objects.yaml 10"]);
    scratch.edit(OBJECTS, "${DIR}", "$DIR");
    assert_eq!(found(&scratch, ""), [""; 0]);
}

#[test]
fn the_process_id_loses_a_dollar() {
    let (expected, fix) = ("warning script-substituted app/objects.yaml 7", [OBJECTS, "$$", "$$$$"]);
    assert_found_until_fixed("script-process-id", scripted("touch /tmp/lock.$$"), expected, fix);
}

#[test]
fn shortcuts_raise_no_findings() {
    let scratch =
        on_kube_job("units:\n  a: {unit_templates: [job], script: a.sh, env: {N: '004'}, image: 'app:1', rules: []}\n");
    scratch.write("a.sh", "JOB_NAME=x\necho ${JOB_NAME} ${N} $$\n");
    assert_eq!(scratch.line("check -o json").success(), "[]\n");
}

#[test]
fn two_units_differ_on_one_object() {
    let scratch = one_unit(&config_map("web", "a: one"), "");
    scratch.write("flux.yaml", unit("app", "") + &unit("other", ""));
    scratch.write("other/map.yaml", config_map("web", "a: two"));
    let fix = ["other/map.yaml", "two", "one"];
    assert_found_until_fixed("unit-collision", scratch, "error unit-collision other/map.yaml 4", fix);
}

#[test]
fn size_limits_are_exact() {
    let of_size = |bytes| found(&one_unit(&config_map("web", &format!("a: {}", "x".repeat(bytes))), ""), "");
    assert_eq!(of_size(1 << 20), [""; 0]);
    assert_eq!(of_size((1 << 20) + 1), ["error too-large app/objects.yaml 5"]);
    // Only kubectl keeps a copy of the object in an annotation.
    let escaped = one_unit(&config_map("web", &format!("a: 'x{}'", ">".repeat(45_000))), "");
    assert_eq!(found(&escaped, ""), [""; 0]);
    escaped.write("flux.yaml", "units: {app: {kustomization_spec: {path: ./app}}}");
    assert_found_until_fixed("too-large", escaped, "warning too-large app/objects.yaml 5", [OBJECTS, ">", "x"]);
}

#[test]
fn operators_secrets_prose_and_encrypted_objects_raise_no_alarm() {
    let objects = [
        job("'${NAME}'", "envFrom: [secretRef: {name: db-app}]"),
        object("postgresql.cnpg.io/v1", "Cluster", "db", "args: {description: 'a $$ b'}"),
        object("v1", "ConfigMap", "web", "sops: {mac: 'ENC[x]'}"),
    ];
    let spec = format!("decryption: {{provider: sops}}\n{}", substituting("NAME: web"));
    assert_eq!(found(&one_unit(&objects.concat(), &spec), ""), [""; 0]);
}
