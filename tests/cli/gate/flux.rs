//! Mistakes that only Flux would show.

use super::{assert_finds, assert_quiet, child, cluster, found, registry, release};
use crate::fixtures::{config_map, job, object, secret, substituting};
use crate::support::assert_mentions;

#[test]
fn a_cycle_is_named_once() {
    let pair = |first: &str, second: &str| cluster(&(child("one", first) + &child("other", second)));
    assert_quiet(&pair("dependsOn: [name: other]", ""), "");
    assert_finds(
        &pair("dependsOn: [name: other]", "dependsOn: [name: one]"),
        "",
        "error dependency",
        "one -> other -> one",
    );
    assert_finds(&pair("dependsOn: [name: one]", ""), "one", "error dependency", "one -> one");
    let releases = registry() + &release("a", "dependsOn: [name: b]") + &release("b", "dependsOn: [name: a]");
    assert_finds(&cluster(&releases), "", "error dependency", "a -> b -> a");
}

#[test]
fn a_parent_that_waits_cannot_be_waited_for() {
    let scratch = cluster(&child("one", "dependsOn: [name: root]"));
    assert_quiet(&scratch, "");
    scratch.write("flux.yaml", child("root", "wait: true"));
    assert_finds(&scratch, "", "error dependency", "root -> one -> root");
}

#[test]
fn an_unknown_dependency_says_what_was_meant() {
    for (wanted, help) in [
        ("name: otehr", "did you mean `other`?"),
        ("{name: other, namespace: apps}", "there is one in `flux`"),
        ("name: chart", "that is a HelmRelease"),
        ("name: flux/other", "a field `namespace`"),
        ("name: stranger", "--external Kustomization/flux/stranger"),
    ] {
        let objects = child("one", &format!("dependsOn: [{wanted}]")) + &child("other", "");
        assert_finds(&cluster(&(objects + &registry() + &release("chart", ""))), "", "error dependency", help);
    }
}

#[test]
fn a_part_of_a_cluster_may_wait_for_the_rest() {
    let scratch = cluster(&child("one", "dependsOn: [name: stranger]"));
    assert_quiet(&scratch, "--external Kustomization/stranger");
    assert_eq!(scratch.on_flux("check -o json").success(), "[]\n");
    scratch.write("flux.yaml", child("root", "dependsOn: [name: infrastructure]"));
    assert_quiet(&scratch, "");
}

#[test]
fn the_references_of_flux_and_of_common_operators_are_followed() {
    let certificate = |issuer: &str| {
        object("cert-manager.io/v1", "ClusterIssuer", "public", "")
            + &object(
                "cert-manager.io/v1",
                "Certificate",
                "web, namespace: apps",
                &format!("spec: {{issuerRef: {issuer}}}"),
            )
    };
    let values = |source: &str| registry() + &config_map("values, namespace: apps", "a: b") + &release("web", source);
    let checking = |check: &str| {
        job("setup, namespace: apps", "") + &child("one", &format!("healthChecks: [{{{check}, namespace: apps}}]"))
    };
    for (objects, part) in [
        (registry().replace("apps", "flux") + &release("web", ""), "there is one in `flux`"),
        (values("valuesFrom: [{kind: ConfigMap, name: values}]"), "has no key `values.yaml`"),
        (values("valuesFrom: [{kind: Secret, name: values}]"), "there is a ConfigMap of that name"),
        (certificate("{name: public}"), "there is a ClusterIssuer of that name"),
        (certificate("{kind: ClusterIssuer, name: pubilc}"), "there is `public`"),
        (checking("apiVersion: batch/v1, kind: Job, name: setpu"), "there is `setup`"),
        (checking("apiVersion: apps/v1, kind: Job, name: setup"), "use `batch/v1`"),
        (object("v1", "Namespace", "media", "") + &config_map("a, namespace: meida", ""), "there is `media`"),
    ] {
        assert_finds(&cluster(&objects), "", "error dangling-reference", part);
    }
    assert_quiet(&cluster(&values("valuesFrom: [{kind: ConfigMap, name: values, valuesKey: a}]")), "");
    assert_quiet(&cluster(&certificate("{kind: ClusterIssuer, name: public}")), "");
}

#[test]
fn an_absent_source_is_an_error_only_in_a_cluster_that_was_found() {
    let scratch = cluster(&release("web", ""));
    assert_finds(&scratch, "", "warning dangling-reference", "no unit produces the OCIRepository `charts`");
    scratch.write(".unitize.yaml", "{version: 1, clusters: {main: {path: root}}}");
    assert_mentions(&scratch.line("check --offline").findings(), &["error[dangling-reference]", "`charts`"]);
}

#[test]
fn a_chart_that_is_not_rendered_may_make_what_a_pod_needs() {
    let reader = job("web, namespace: apps", "envFrom: [secretRef: {name: login}]");
    assert_finds(&cluster(&reader), "", "warning dangling-reference", "`login`");
    assert_quiet(&cluster(&(reader + &registry() + &release("database", ""))), "");
}

#[test]
fn an_operator_may_make_what_a_health_check_names() {
    let check = child("one", "healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: agent, namespace: apps}]");
    assert_finds(&cluster(&check), "", "warning dangling-reference", "the Deployment `agent`");
    assert_quiet(&cluster(&(check + &object("example.com/v1", "Agent", "a, namespace: apps", ""))), "");
}

#[test]
fn a_field_that_names_a_generated_object_needs_its_hash() {
    let with_values = |values: &str| {
        let scratch = cluster(&(registry() + &release("web", &format!("values: {values}"))));
        let generator = "secretGenerator: [{name: web, namespace: apps, literals: [a=b]}]";
        scratch.write("root/kustomization.yaml", format!("resources: [objects.yaml]\n{generator}"));
        scratch
    };
    for values in [
        "{existingSecret: web}",
        "{envFrom: [secretRef: {name: web}]}",
        "{disk: {type: secret, name: web}}",
        "{basicAuth: {username: {name: web, key: a}}}",
        "{certificateRefs: [name: web]}",
        "{tls: {credentialName: web}}",
        "{annotations: {example.com/auth-tls-secret: apps/web}}",
        "{restic: {repository: web}}",
    ] {
        assert_finds(&with_values(values), "", "error dangling-reference", "kustomize adds the hash only");
    }
    for values in [
        "{name: web, secretKey: web, configMap: web, image: {repository: apps/web}, git: {repository: web}}",
        "{configMapKeyRef: {name: web, key: a}, item: {name: web, key: a, value: b}}",
        "{secret: other/web, secretRef: {name: web, namespace: other}, certificateRefs: [{kind: Vault, name: web}]}",
    ] {
        assert_quiet(&with_values(values), "");
    }
}

#[test]
fn any_field_counts_for_a_generated_secret_that_has_no_other_use() {
    let with_objects = |others: &str| {
        let user = object("example.com/v1", "Any", "a, namespace: apps, labels: {a: login}", "spec: {access: login}");
        let scratch = cluster(&(user + others));
        let generator = "secretGenerator: [{name: login, namespace: apps, literals: [a=b]}]";
        scratch.write("root/kustomization.yaml", format!("resources: [objects.yaml]\n{generator}"));
        scratch
    };
    assert_finds(&with_objects(""), "", "error dangling-reference", "kustomize adds the hash only");
    assert_quiet(&with_objects(&job("a, namespace: apps", "envFrom: [secretRef: {name: login}]")), "");
    assert_quiet(&with_objects(&object("v1", "ServiceAccount", "login, namespace: apps", "")), "");
}

#[test]
fn a_short_name_has_slips_too_but_no_changed_letter() {
    let inside =
        |name| cluster(&(object("v1", "Namespace", "shop", "") + &config_map(&format!("a, namespace: {name}"), "")));
    for name in ["shpo", "shops"] {
        assert_finds(&inside(name), "", "error dangling-reference", "there is `shop`");
    }
    assert_quiet(&inside("ship"), "");
}

#[test]
fn each_entry_of_an_external_secret_may_name_a_store() {
    for field in ["data", "dataFrom"] {
        let spec = format!("spec: {{{field}: [sourceRef: {{storeRef: {{kind: ClusterSecretStore, name: valut}}}}]}}");
        let objects = object("external-secrets.io/v1", "ClusterSecretStore", "vault", "")
            + &object("external-secrets.io/v1", "ExternalSecret", "a, namespace: apps", &spec);
        assert_finds(&cluster(&objects), "", "error dangling-reference", "there is `vault`");
    }
}

#[test]
fn an_optional_source_that_is_absent_is_a_note_and_a_slip_in_it_a_warning() {
    let users = |name: &str| {
        let sources = format!("[{{kind: ConfigMap, name: {name}, optional: true}}]");
        let unit = child("one", &format!("postBuild: {{substituteFrom: {sources}}}"));
        [
            unit + &config_map("settings, namespace: flux", ""),
            registry()
                + &release("web", &format!("valuesFrom: {sources}"))
                + &config_map("settings, namespace: apps", ""),
        ]
        .map(|objects| cluster(&objects))
    };
    for scratch in users("setings") {
        assert_finds(&scratch, "", "warning dangling-reference", "there is `settings`");
    }
    for scratch in users("overrides") {
        assert_quiet(&scratch, "");
        assert_mentions(&scratch.on_flux("check -r --offline -v").stderr, &["optional ConfigMap `overrides`"]);
    }
    users("settings").iter().for_each(|scratch| assert_quiet(scratch, ""));
}

#[test]
fn a_unit_without_a_source_is_told_so() {
    let scratch =
        cluster(&object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "one, namespace: flux", "spec: {}"));
    assert_finds(&scratch, "--allow schema", "warning not-rendered", "it names no source");
}

#[test]
fn flux_applies_some_objects_otherwise_than_kubectl() {
    let repository = |spec| object("source.toolkit.fluxcd.io/v1", "HelmRepository", "a, namespace: apps", spec);
    for (objects, start) in [
        (config_map("a", ""), "error missing-namespace"),
        (object("kustomize.config.k8s.io/v1beta1", "Kustomization", "a", ""), "error dropped-object"),
        (
            job("a, namespace: apps", "").replacen("spec:", "spec:\n  ttlSecondsAfterFinished: 9", 1),
            "warning job-reruns",
        ),
        (job("a, namespace: apps", "env: [name: A, name: A]"), "error schema"),
        (repository("spec: {url: 'oci://registry.example'}"), "error invalid-source"),
        (registry().replace("5m,", "5m, ref: {semver: latest},"), "error invalid-source"),
    ] {
        assert_finds(&cluster(&objects), "", start, "");
    }
    assert_quiet(&cluster(&(object("v1", "Namespace", "a", "") + &object("example.com/v1", "Any", "a", ""))), "");
}

#[test]
fn an_object_whose_name_is_a_number_is_dropped() {
    assert_finds(&cluster(&config_map("4, namespace: apps", "")), "--allow schema", "error dropped-object", "no name");
}

#[test]
fn a_custom_resource_cannot_come_before_its_crd() {
    let resource = object("check.example.com/v1", "Box", "a, namespace: apps", "spec: {size: 1}");
    let scratch = cluster(&(child("one", "") + &resource));
    scratch.write("one/kustomization.yaml", "resources: [crd.yaml]");
    scratch.write("one/crd.yaml", super::schemas::CRD);
    assert_finds(&scratch, "", "warning dependency", "the CRD comes from `one`");
}

#[test]
fn a_manifest_that_no_kustomization_names_is_unlisted() {
    let scratch = cluster(&config_map("listed, namespace: apps", ""));
    scratch.write("root/kustomization.yaml", "resources: [objects.yaml, ./a/ks.yaml]\n# - paused.yaml");
    scratch.write("root/a/ks.yaml", child("one", ""));
    scratch.write("root/values.yaml", "replicas: 1");
    for name in ["paused", "shared"] {
        scratch.write(&format!("root/{name}.yaml"), config_map(name, ""));
    }
    scratch.write("elsewhere/kustomization.yaml", "resources: [../root/shared.yaml]");
    assert_quiet(&scratch, "");
    scratch.write("root/b/ks.yaml", child("other", ""));
    assert_finds(&scratch, "", "warning unlisted-file", "`b/ks.yaml`");
}

#[test]
fn an_indent_joins_two_entries() {
    let scratch = cluster("");
    scratch.write("flux.yaml", child("root/inner", "").replace("name: root/inner", "name: inner"));
    scratch.write("root/inner/kustomization.yaml", "resources:\n- ../../one\n  - ../../other");
    assert_finds(&scratch, "", "error joined-entries", "`../../one` is not applied");
}

#[test]
fn a_placeholder_is_left_over_unless_it_is_a_programs_own() {
    let with_objects = |objects: &str| {
        let scratch = cluster(&(objects.to_owned() + &child("one", &substituting("ZONE: a"))));
        scratch.write("one/kustomization.yaml", "resources: [map.yaml]");
        scratch.write("one/map.yaml", config_map("reader, namespace: apps", "a: '${ZONE}'"));
        scratch
    };
    for objects in [
        config_map("a, namespace: apps", "level: '${LEVEL}'"),
        config_map("a, namespace: apps", "run.sh: 'echo ${ZONE}'"),
        job("a, namespace: apps", "env: [{name: A, value: 'a.${DOMAIN}'}]"),
    ] {
        assert_finds(&with_objects(&objects), "", "warning leftover-placeholder", "has no `postBuild`");
    }
    assert_quiet(&with_objects(&config_map("a, namespace: apps", "run.sh: 'echo ${HOME}'")), "");
}

#[test]
fn two_dollars_in_a_file_without_variables_were_not_an_escape() {
    let scratch = cluster(&secret("a, namespace: apps", "word: pa$$word"));
    scratch.write("root/reader.yaml", config_map("reader, namespace: apps", "a: '${A}', b: pa$$word"));
    scratch.write("flux.yaml", child("root", &substituting("A: a")));
    assert_finds(&scratch, "", "warning script-substituted", "`stringData.word`");
    assert!(!scratch.on_flux("check").stdout.contains("pa$"));
}

#[test]
fn a_variable_from_a_parent_is_unused_only_if_no_child_reads_it() {
    let scratch = cluster(&(child("one", "") + &child("other", "")));
    let patch = "- {op: add, path: /spec/postBuild, value: {substitute: {ZONE: a}}}";
    scratch.write(
        "flux.yaml",
        child("root", &format!("patches: [{{target: {{kind: Kustomization}}, patch: '{patch}'}}]")),
    );
    assert_finds(&scratch, "", "warning unused-variable", "no unit reads it");
    scratch.write("one/kustomization.yaml", "resources: [map.yaml]");
    scratch.write("one/map.yaml", config_map("a, namespace: apps", "a: '${ZONE}'"));
    assert_quiet(&scratch, "");
}

#[test]
fn variables_that_reach_no_unit_say_so() {
    assert_mentions(&cluster("").on_flux("render --set A=a").stderr, &["reach no unit", "postBuild"]);
}

#[test]
fn a_given_unit_may_be_incomplete_but_not_wrong() {
    let scratch = cluster("");
    scratch.write("flux.yaml", crate::fixtures::unit("root", ""));
    assert_quiet(&scratch, "");
    scratch.write("flux.yaml", crate::fixtures::unit("root", "interval: 1d"));
    assert_mentions(&found(&scratch, "").concat(), &["error schema `spec.interval` must match"]);
}
