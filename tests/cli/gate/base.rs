//! `check --base`, and the ways to silence one finding.

use super::{child, cluster, found, registry, release};
use crate::fixtures::{config_map, job, object, rows};
use crate::support::{Scratch, assert_mentions};

const OBJECTS: &str = "root/objects.yaml";

fn committed(objects: &str) -> Scratch {
    let scratch = cluster(&(config_map("stays, namespace: apps", "") + objects));
    scratch.commit_all();
    scratch
}

/// The severity, rule and first line of each finding against `HEAD`.
fn new_findings(scratch: &Scratch) -> Vec<String> {
    found(scratch, "--base HEAD").iter().map(|row| row.lines().next().unwrap().to_owned()).collect()
}

fn claim(name: &str) -> String {
    let spec = "spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    object("v1", "PersistentVolumeClaim", &format!("{name}, namespace: apps"), spec)
}

fn faulty_job(name: &str) -> String {
    job(&format!("{name}, namespace: apps"), "imagePullPolicy: Sometimes")
        .replace("}\nspec", ", annotations: {kustomize.toolkit.fluxcd.io/force: enabled}}\nspec")
}

#[test]
fn a_finding_that_moves_is_not_new_and_one_beside_it_is() {
    let scratch = committed(&faulty_job("old"));
    scratch.edit(OBJECTS, "      containers:\n", "      containers:\n      - {name: first, image: app:1}\n");
    scratch.write("root/moved.yaml", scratch.read(OBJECTS));
    scratch.write(OBJECTS, "");
    let outcome = scratch.on_flux("check -r --offline --base HEAD");
    assert_mentions(&outcome.stderr, &["0 errors", "the base has 1 other finding too"]);
    outcome.success();

    scratch.edit("root/moved.yaml", "name: first,", "name: first, imagePullPolicy: Sometimes,");
    let all = new_findings(&scratch);
    assert!(all.len() == 1 && all[0].contains("containers[0].imagePullPolicy"), "{all:?}");
}

#[test]
fn a_warning_that_becomes_an_error_is_new() {
    let namespace = object("v1", "Namespace", "apps, labels: {pod-security.kubernetes.io/warn: restricted}", "");
    let scratch = committed(&(namespace + &job("a, namespace: apps", "")));
    assert_eq!(new_findings(&scratch), [""; 0]);
    scratch.edit(OBJECTS, "/warn", "/enforce");
    assert!(new_findings(&scratch)[0].starts_with("error pod-security"));
}

#[test]
fn a_unit_that_fails_on_both_sides_fails_the_check_only_if_it_changes() {
    let scratch = committed(&child("other", ""));
    scratch.write("other/kustomization.yaml", "resources: [absent.yaml]");
    assert_eq!(scratch.on_flux("check -r --base HEAD").status, 2);
    scratch.commit_all();
    let outcome = scratch.on_flux("check -r --base HEAD");
    assert_mentions(&outcome.stderr, &["1 more failed"]);
    outcome.success();
    scratch.write("other/kustomization.yaml", "resources: [absent.yaml]\nnamespace: moved");
    assert_eq!(scratch.on_flux("check -r --base HEAD").status, 2);
}

#[test]
fn a_refusal_is_at_its_field_and_a_comment_there_allows_it() {
    let scratch = committed(&claim("data"));
    scratch.edit(OBJECTS, "slow", "fast");
    let text = scratch.on_flux("check -r --base HEAD").findings();
    assert_mentions(&text, &["error[refused]", "`spec.storageClassName`", "objects.yaml:10:26"]);
    scratch.edit(OBJECTS, "spec: {storage", "# unitize: allow refused\nspec: {storage");
    assert_eq!(new_findings(&scratch), [""; 0]);
    assert_eq!(found(&scratch, ""), [""; 0]);
}

#[test]
fn a_deletion_is_allowed_for_one_change_only() {
    for (file, exemption) in [
        (OBJECTS, "# unitize: allow data-loss PersistentVolumeClaim/data REASON\n"),
        (
            ".unitize.yaml",
            "version: 1\nallow: [{rule: data-loss, object: PersistentVolumeClaim/apps/data, reason: REASON}]",
        ),
    ] {
        let scratch = committed("");
        let rest = if file == OBJECTS { scratch.read(OBJECTS) } else { String::new() };
        let add_and_delete = || {
            scratch.write("root/claim.yaml", claim("data"));
            scratch.commit_all();
            scratch.git(&["rm", "-q", "root/claim.yaml"]);
        };
        add_and_delete();
        assert_mentions(
            &scratch.on_flux("check -r --base HEAD").findings(),
            &["error[data-loss]", "root/claim.yaml:4:"],
        );
        scratch.write(file, rest + exemption);
        assert_eq!(new_findings(&scratch), [""; 0]);
        add_and_delete();
        assert_mentions(&scratch.on_flux("check -r --base HEAD").findings(), &["this allowed an earlier change"]);
        scratch.edit(file, "REASON", "again");
        assert_eq!(new_findings(&scratch), [""; 0]);
    }
}

#[test]
fn risky_changes_are_warnings_and_their_opposites_are_not() {
    let rbac = |kind: &str, rest: &str| object("rbac.authorization.k8s.io/v1", kind, "a", rest);
    let role = rbac("ClusterRole", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]");
    let binding =
        rbac("ClusterRoleBinding", "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: a}]");
    let template = "template: {metadata: {labels: {a: b}}, spec: {hostPID: false, containers: [{name: a, image: a}]}}";
    let spec = format!("spec: {{replicas: 2, selector: {{matchLabels: {{a: b}}}}, {template}}}");
    let workload = object("apps/v1", "Deployment", "a, namespace: apps", &spec);
    let policy = object("networking.k8s.io/v1", "NetworkPolicy", "a, namespace: apps", "spec: {podSelector: {}}");
    let chart = release("web", "") + &registry().replace("5m,", "5m, ref: {tag: 1.9.0},");
    for (objects, old, new, warning) in [
        (&role, "[get]", "[get, delete]", "now allows `delete pods`"),
        (&binding, "name: a}]", "name: a}, {kind: Group, name: all}]", "gives the role `view` to `all`"),
        (&workload, "hostPID: false", "hostPID: true", "privileged: `hostPID: true`"),
        (&workload, "replicas: 2", "replicas: 0", "zero replicas"),
        (&policy, &policy, "\n", "removes the NetworkPolicy `a`"),
    ] {
        let scratch = committed(objects);
        let before = scratch.read(OBJECTS);
        scratch.edit(OBJECTS, old, new);
        let all = new_findings(&scratch);
        assert!(all.len() == 1 && all[0].starts_with("warning risky-change") && all[0].contains(warning), "{all:?}");
        scratch.commit_all();
        scratch.write(OBJECTS, before);
        assert_eq!(new_findings(&scratch), [""; 0], "{warning}");
    }
    let scratch = committed(&chart);
    scratch.edit(OBJECTS, "1.9.0", "1.10.0");
    assert_eq!(new_findings(&scratch), [""; 0]);
    scratch.edit(OBJECTS, "1.10.0", "2.0.0");
    assert_mentions(&new_findings(&scratch).concat(), &["from `1.9.0` to `2.0.0`"]);
}

#[test]
fn a_comment_silences_its_line_or_the_next_and_is_reported_if_it_silences_nothing() {
    let line = "      - {name: main, image: app:1, imagePullPolicy: Sometimes}";
    let with = |new: &str| found(&cluster(&faulty_job("a").replace(line, &new.replace("LINE", line))), "");
    for silenced in [
        "LINE # unitize: allow schema",
        "# unitize: allow schema since it is so\n  # and more\nLINE",
        "LINE #unitize: allow schema\r",
    ] {
        assert_eq!(with(silenced), [""; 0], "{silenced}");
    }
    assert_mentions(&with("# unitize: allow schema\n\nLINE").concat(), &["error schema", "warning unused-allow"]);
    assert_mentions(
        &with("LINE # unitize: allow schema, too-large").concat(),
        &["allows `too-large`, and there is no such"],
    );
    assert_mentions(&with("LINE # unitize: allow shcema").concat(), &["error schema", "did you mean `schema`?"]);
}

#[test]
fn the_settings_silence_by_path_or_object() {
    let scratch = Scratch::new(&[
        (
            "cluster/flux-system/gotk-sync.yaml",
            &child("flux-system", "")
                .replace("./flux-system", "./cluster")
                .replace(": flux}", ": flux-system}")
                .replace("repo", "flux-system"),
        ),
        ("cluster/legacy/a.yaml", &faulty_job("a")),
        ("cluster/b.yaml", &faulty_job("b")),
    ]);
    scratch.commit_all();
    let with = |entry: &str| {
        scratch.write(".unitize.yaml", format!("version: 1\nallow: [{entry}]"));
        scratch.line("check --offline -o json")
    };
    for entry in [
        "{rule: schema, path: cluster/legacy}",
        "{rule: schema, path: '**/a.yaml'}",
        "{rule: schema, object: Job/a}",
        "{rule: schema, object: 'Job/*/a'}",
    ] {
        assert_eq!(rows(&with(entry).json(), &["object"]), ["Job/apps/b"], "{entry}");
    }
    let unused = with("{rule: schema, path: cluster/legacy, object: Job/b}").json();
    assert_eq!(rows(&unused, &["rule", "file"]).last().unwrap(), "unused-allow .unitize.yaml");
    assert_mentions(&with("{rule: schema, paht: a}").refusal(), &[".unitize.yaml:2:", "did you mean `path`?"]);
    assert_mentions(&with("{rule: render-error, path: a}").refusal(), &["cannot be allowed"]);
}
