//! The base, the units and the examples that ship with the project.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Scratch, assert_golden, assert_mentions, objects, project};

pub const UNITS: &str = "units/units.yaml";
pub const INPUTS: [&str; 8] = [
    UNITS,
    "examples/flux",
    "examples/absent-stays-absent",
    "examples/angle-syntax",
    "examples/env-precedence",
    "examples/installer-env",
    "examples/migration",
    "examples/optional-cluster",
];

pub fn checkout() -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy_from_project("units");
    scratch.copy_from_project("examples");
    scratch
}

pub fn render(scratch: &Scratch, input: &str, more: &[&str]) -> Vec<Value> {
    objects(&scratch.unitize(&[&["render", "-f", input], more].concat()).success())
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

#[track_caller]
pub fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found = of_kind(objects, kind);
    assert_eq!(found.len(), 1, "expected one {kind}");
    found[0]
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

#[track_caller]
pub fn config_map<'a>(objects: &'a [Value], suffix: &str) -> &'a Value {
    of_kind(objects, "ConfigMap").into_iter().find(|object| name(object).ends_with(suffix)).unwrap()
}

/// JSON that reads the same as YAML, which forbids or alters some characters unless they are escaped.
pub fn as_yaml(value: &Value) -> String {
    let escape = |letter: char| if letter < '\x7f' { letter.into() } else { format!("\\U{:08x}", u32::from(letter)) };
    value.to_string().chars().map(escape).collect()
}

fn identity(object: &Value) -> String {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    format!("{}/{namespace}/{}", object["kind"].as_str().unwrap(), name(object))
}

fn identities(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(identity).collect()
}

fn pod(objects: &[Value]) -> &Value {
    &only(objects, "Job")["spec"]["template"]["spec"]
}

fn checksum(objects: &[Value]) -> Value {
    only(objects, "Job")["spec"]["template"]["metadata"]["annotations"]["kube-job/checksum"].clone()
}

fn render_base(variables: Value) -> Vec<Value> {
    let kustomization = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "base", "namespace": "flux-system"},
        "spec": {"path": "./units/kube-job", "postBuild": {"substitute": variables}},
    });
    let scratch = checkout();
    scratch.write("flux.yaml", as_yaml(&kustomization));
    render(&scratch, "flux.yaml", &[])
}

#[test]
fn every_example_is_tested() {
    for entry in std::fs::read_dir(project().join("examples")).unwrap().map(Result::unwrap) {
        let input = format!("examples/{}", entry.file_name().to_str().unwrap());
        // An example that is run from its own folder is tested through the commands of its README.
        let readme = std::fs::read_to_string(entry.path().join("README.md")).unwrap_or_default();
        let has_commands = readme.contains(&format!("$ cd {input}\n$ "));
        assert!(entry.path().is_file() || has_commands || INPUTS.contains(&input.as_str()), "{input} is not in INPUTS");
    }
}

#[test]
fn output_is_golden_and_comes_without_warnings() {
    let scratch = checkout();
    for input in INPUTS {
        let outcome = scratch.unitize(&["render", "-f", input]);
        assert_eq!(outcome.stderr, "", "{input}");
        let stem = input.rsplit('/').next().unwrap().trim_end_matches(".yaml");
        assert_golden(&format!("shipped/{stem}.yaml"), &outcome.success());
    }
}

#[test]
fn check_finds_nothing() {
    let scratch = checkout();
    for input in INPUTS {
        assert_eq!(scratch.unitize(&["check", "-f", input, "-o", "json"]).success().trim(), "[]", "{input}");
    }
}

#[test]
fn the_base_derives_every_name_from_one_stem() {
    let rendered = render_base(json!({"JOB_NAME": "tidy", "JOB_TARGET_NAMESPACE": "team", "DISCRIMINATOR": "-7"}));
    let expected = [
        "Namespace//kube-job",
        "ServiceAccount/kube-job/tidy-team-7-sa",
        "Role/team/tidy-team-7",
        "RoleBinding/team/tidy-team-7",
        "ConfigMap/kube-job/tidy-team-7-cm",
        "Job/kube-job/tidy-team-7",
    ];
    assert_eq!(rendered.iter().map(identity).collect::<Vec<_>>(), expected);
    assert_eq!(pod(&rendered)["serviceAccountName"], "tidy-team-7-sa");
    assert_eq!(pod(&rendered)["volumes"][0]["configMap"]["name"], "tidy-team-7-cm");
    let binding = only(&rendered, "RoleBinding");
    assert_eq!(binding["roleRef"]["name"], "tidy-team-7");
    assert_eq!(
        binding["subjects"],
        json!([{"kind": "ServiceAccount", "name": "tidy-team-7-sa", "namespace": "kube-job"}])
    );
}

#[test]
fn the_base_needs_only_a_name() {
    let rendered = render_base(json!({"JOB_NAME": "tidy"}));
    assert_eq!(name(only(&rendered, "Job")), "tidy-sylva-system");
    assert_eq!(pod(&rendered)["securityContext"]["runAsUser"], 1000);
    assert_eq!(pod(&rendered)["securityContext"]["runAsGroup"], 1000);
    assert_eq!(pod(&rendered)["containers"][0]["image"], "docker.io/alpine/k8s:1.34.1");
    assert_eq!(checksum(&rendered), "");
    assert_eq!(only(&rendered, "Role")["rules"], json!([]));
    let annotations = &only(&rendered, "Namespace")["metadata"]["annotations"];
    assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
}

#[test]
#[cfg(unix)]
fn the_stub_script_fails_loudly() {
    let rendered = render_base(json!({"JOB_NAME": "tidy"}));
    let script = config_map(&rendered, "-cm")["data"]["kube-job.sh"].as_str().unwrap();
    let outcome = crate::support::run(&mut Scratch::new(&[]).command("sh"), script);
    assert_eq!(outcome.status, 1);
    assert_mentions(&outcome.stderr, &["no script"]);
}

#[test]
fn the_checksum_stays_the_string_it_was() {
    for value in ["", "123", "004", "1e3", "true", "null", "a: b", "a #b", "*a", "[a]", "it's \"x\" \\", "- a", "---"] {
        assert_eq!(checksum(&render_base(json!({"JOB_NAME": "tidy", "JOB_CHECKSUM": value}))), value);
    }
}

#[test]
fn config_map_names_follow_the_release() {
    let scratch = checkout();
    for (flags, namespace, revision) in
        [(&[][..], "sylva-system", 1), (&["--release-namespace", "edge", "--release-revision", "12"], "edge", 12)]
    {
        let table = [
            ("keycloak-add-client-scope", "keycloak-add-client-scope-job-keycloak-cm".into()),
            ("keycloak-add-truststore", "keycloak-add-truststore-job-keycloak-cm".into()),
            ("cluster-machines-ready", format!("cluster-machines-ready-{namespace}-{revision}-cm")),
            ("os-images-info", format!("create-image-info-{namespace}-cm")),
            ("root-dependency", format!("root-dependency-check-{namespace}-{revision}-cm")),
            ("cluster-creator-login", "cluster-creator-login-flux-system-cm".into()),
            ("management-cluster-configs", "copy-configs-job-sylva-system-cm".into()),
            ("pivot", "pivot-job-sylva-system-cm".into()),
        ];
        assert_eq!(of_kind(&render(&scratch, UNITS, flags), "Job").len(), table.len());
        for (unit, expected) in table {
            let rendered = render(&scratch, UNITS, &[flags, &[unit]].concat());
            assert_eq!(name(config_map(&rendered, "-cm")), expected);
            assert_eq!(pod(&rendered)["volumes"][0]["configMap"]["name"], expected);
        }
    }
}

#[test]
fn every_script_arrives_byte_for_byte() {
    let scratch = checkout();
    let rendered = render(&scratch, UNITS, &[]);
    let shipped: BTreeSet<&str> = rendered.iter().filter_map(|object| object["data"]["kube-job.sh"].as_str()).collect();
    let files = std::fs::read_dir(scratch.path("units/scripts")).unwrap().map(|entry| entry.unwrap().path());
    let files = files.chain([scratch.path("units/cluster-creator-login/kube-job.sh")]);
    let written: Vec<String> = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert_eq!(shipped, written.iter().map(String::as_str).collect());
}

#[test]
fn the_keycloak_units_set_a_user_and_mount_a_ca() {
    let scratch = checkout();
    assert_eq!(pod(&render(&scratch, UNITS, &["keycloak-add-client-scope"]))["securityContext"]["runAsUser"], 10000);
    let rendered = render(&scratch, UNITS, &["keycloak-add-truststore", "--set", "CERTIFICATE_NAMESPACE=pki"]);
    assert_eq!(pod(&rendered)["volumes"][2], json!({"name": "ca-bundle", "configMap": {"name": "pki-ca-bundle"}}));
    assert_eq!(pod(&rendered)["containers"][0]["volumeMounts"][2]["name"], "ca-bundle");
}

#[test]
fn checksums_cover_all_values_or_one() {
    let scratch = checkout();
    let original = scratch.read(UNITS);
    let checksums = |text: String| {
        scratch.write(UNITS, text);
        ["cluster-machines-ready", "os-images-info"].map(|unit| checksum(&render(&scratch, UNITS, &[unit])))
    };
    let before = checksums(original.clone());
    let changed = |text| checksums(text).iter().zip(&before).map(|(new, old)| new != old).collect::<Vec<_>>();
    assert_eq!(changed(format!("{original}unrelated: 1\n")), [true, false]);
    assert_eq!(changed(original.replace("ubuntu-24.04", "ubuntu-26.04")), [true, true]);
}

#[test]
fn revisions_of_root_dependency_share_only_the_namespace() {
    let scratch = checkout();
    let [old, new] = ["1", "2"]
        .map(|revision| identities(&render(&scratch, UNITS, &["root-dependency", "--release-revision", revision])));
    assert_eq!(old.intersection(&new).collect::<Vec<_>>(), ["Namespace//kube-job"]);
}

#[test]
fn the_overlay_adds_roles_for_the_same_account() {
    let rendered = render(&checkout(), UNITS, &["cluster-creator-login"]);
    let bindings = [of_kind(&rendered, "RoleBinding"), of_kind(&rendered, "ClusterRoleBinding")].concat();
    assert_eq!(bindings.len(), 3);
    for binding in bindings {
        assert_eq!(binding["subjects"][0]["name"], pod(&rendered)["serviceAccountName"]);
    }
}

#[test]
fn pivot_has_a_cluster_role_in_place_of_the_role() {
    let rendered = render(&checkout(), UNITS, &["pivot"]);
    assert!(of_kind(&rendered, "Role").is_empty() && of_kind(&rendered, "RoleBinding").is_empty());
    let role = only(&rendered, "ClusterRole");
    assert_eq!(role["rules"][0]["resources"], json!(["clusters"]));
    assert_eq!(only(&rendered, "ClusterRoleBinding")["roleRef"]["name"], name(role));
}

#[test]
fn angle_syntax_fills_names_and_leaves_the_shell_alone() {
    let rendered = render(&checkout(), "examples/angle-syntax", &[]);
    assert_eq!(name(only(&rendered, "Job")), "disk-report-paris");
    let script = only(&rendered, "ConfigMap");
    assert_eq!(name(script), "disk-report-paris-cm");
    assert_eq!(pod(&rendered)["volumes"][0]["configMap"]["name"], name(script));
    let parts = ["process $$ looks at ${#folders[@]} folders in paris", "${folders[@]}", "${UNIT:-KiB}"];
    assert_mentions(script["data"]["kube-job.sh"].as_str().unwrap(), &parts);
}

#[test]
fn the_installer_gets_strings_first_and_no_namespace() {
    let rendered = render(&checkout(), "examples/installer-env", &[]);
    let env = config_map(&rendered, "-env");
    let expected =
        json!({"CONTAINER_RUNTIME": "docker", "ENABLE_METRICS": "true", "HTTP_PROXY_URL": "", "NODE_GROUP": "004"});
    assert_eq!(env["data"], expected);
    assert_eq!(
        pod(&rendered)["containers"][0]["envFrom"],
        json!([{"configMapRef": {"name": "installer-default-env"}}])
    );
    assert_eq!(name(env), "installer-default-env");
    assert_eq!(rendered.last().unwrap()["kind"], "Job");
    assert!(of_kind(&rendered, "Namespace").is_empty());
}

#[test]
fn the_most_specific_env_config_map_wins() {
    let scratch = checkout();
    for (unit, expected) in
        [("from-deployment", "canary-env"), ("from-node-set", "gpu-nodes-env"), ("from-default", "default-env")]
    {
        let rendered = render(&scratch, "examples/env-precedence", &[unit]);
        assert_eq!(pod(&rendered)["containers"][0]["envFrom"], json!([{"configMapRef": {"name": expected}}]));
    }
}

#[test]
fn the_provider_names_a_cluster_only_when_it_has_one() {
    let scratch = checkout();
    for (unit, account, secrets, variables) in [
        (
            "for-cluster",
            "edge-1-provider",
            &["edge-1-credentials"][..],
            &["HOME", "TARGET_NAMESPACE", "CLUSTER_NAME"][..],
        ),
        ("without-cluster", "global-provider", &[], &["HOME", "TARGET_NAMESPACE"]),
    ] {
        let rendered = render(&scratch, "examples/optional-cluster", &[unit]);
        assert_eq!(pod(&rendered)["serviceAccountName"], account);
        assert_eq!(name(only(&rendered, "ServiceAccount")), account);
        assert_eq!(only(&rendered, "RoleBinding")["subjects"][0]["name"], account);
        let entries = |field: &str| pod(&rendered)["containers"][0][field].as_array().unwrap().iter();
        let references = entries("envFrom").filter_map(|source| source.get("secretRef"));
        assert_eq!(references.map(|secret| secret["name"].as_str().unwrap()).collect::<Vec<_>>(), secrets);
        assert_eq!(entries("env").map(|variable| variable["name"].as_str().unwrap()).collect::<Vec<_>>(), variables);
    }
}

#[test]
fn only_a_fake_cluster_has_a_platform() {
    let scratch = checkout();
    let spec = |unit| render(&scratch, "examples/absent-stays-absent", &[unit])[0]["spec"].clone();
    assert_eq!(spec("load-test"), json!({"domain": "load-test.example.com", "platform": {"none": {}}}));
    assert_eq!(spec("production"), json!({"domain": "production.example.com"}));
}

#[test]
fn exported_units_render_to_the_same_objects() {
    let scratch = checkout();
    let by_identity = |objects: Vec<Value>| objects.into_iter().map(|object| (identity(&object), object));
    for input in INPUTS.into_iter().filter(|input| !matches!(*input, "examples/flux" | "examples/angle-syntax")) {
        let exported = scratch.unitize(&["export", "-f", input, "--root", "."]).success();
        let arguments = ["render", "-f", "-", "--root", ".", "--syntax", "flux"];
        let through_flux = objects(&scratch.unitize_with_input(&arguments, &exported).success());
        let actual: BTreeMap<_, _> =
            by_identity(exported_objects(&exported)).chain(by_identity(through_flux)).collect();
        assert_eq!(actual, by_identity(without_waits(render(&scratch, input, &[]))).collect(), "{input}");
    }
}

/// What `export` prints beside its Kustomizations, without the mark that shields it from a parent's substitution.
pub fn exported_objects(exported: &str) -> Vec<Value> {
    let mut plain = objects(exported);
    plain.retain(|object| object["kind"] != "Kustomization");
    for config_map in plain.iter_mut().filter(|object| object["kind"] == "ConfigMap") {
        let annotations = config_map["metadata"].as_object_mut().unwrap().remove("annotations");
        assert_eq!(annotations, Some(json!({"kustomize.toolkit.fluxcd.io/substitute": "disabled"})));
    }
    plain
}

/// Without what makes a piped Job wait for its dependencies.
fn without_waits(mut objects: Vec<Value>) -> Vec<Value> {
    objects.retain(|object| !name(object).ends_with("-wait"));
    for pod in objects.iter_mut().filter_map(|object| object.pointer_mut("/spec/template/spec")) {
        if pod.as_object_mut().unwrap().remove("initContainers").is_some() {
            pod["volumes"].as_array_mut().unwrap().retain(|volume| volume["name"] != "unitize-wait");
        }
    }
    objects
}

#[test]
fn export_refuses_the_angle_example_with_the_place() {
    let stderr = checkout().unitize(&["export", "-f", "examples/angle-syntax", "--root", "."]).refusal();
    assert_mentions(&stderr, &["disk-report", "$<", ".yaml:"]);
}

#[test]
fn init_writes_what_renders_at_once() {
    let scratch = Scratch::new(&[]);
    scratch.unitize(&["init"]).success();
    let rendered = objects(&scratch.unitize(&["render"]).success());
    let script = config_map(&rendered, "-cm");
    assert_eq!(name(script), format!("{}-cm", name(only(&rendered, "Job"))));
    assert_eq!(script["data"]["kube-job.sh"], scratch.read("scripts/hello.sh"));
    assert_eq!(scratch.unitize(&["check", "-o", "json"]).success().trim(), "[]");

    let starter = scratch.read("units.yaml");
    let schema = starter.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
    assert_eq!(scratch.read(schema), checkout().read("units/units.schema.json"));
}

#[test]
fn init_never_overwrites() {
    for path in ["units.yaml", "units.schema.json", "scripts/hello.sh", "kube-job/job.yaml"] {
        let scratch = Scratch::new(&[(path, "mine\n")]);
        let outcome = scratch.unitize(&["init"]);
        assert_eq!(scratch.read(path), "mine\n");
        assert_mentions(&outcome.stderr, &[path.rsplit('/').next().unwrap()]);
    }
}
