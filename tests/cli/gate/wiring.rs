//! Faults that the server accepts, and that leave something unconnected.

use super::{assert_finds, assert_quiet, child, cluster, found, registry, release};
use crate::fixtures::{config_map, job, object};
use crate::support::{Scratch, assert_mentions};

const WEB: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: apps, labels: {app: web}}
spec:
  containers: [{name: main, image: 'web:1', ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {port: http}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: apps, labels: {app: web}}
spec: {selector: {app: web}, ports: [{name: public, port: 80, targetPort: http}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: apps}
spec: {listeners: [{name: https, port: 443}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: apps}
spec: {parentRefs: [{name: edge, sectionName: https}], rules: [backendRefs: [{name: web, port: 80}]]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: apps}
spec: {defaultBackend: {service: {name: web, port: {name: public}}}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web, namespace: apps}
spec: {selector: {matchLabels: {app: web}}, endpoints: [port: public]}
";

#[test]
fn each_port_and_selector_must_lead_somewhere() {
    assert_quiet(&cluster(WEB), "");
    for (old, new, start, part) in [
        ("web, port: 80", "web, port: 8080", "error missing-port", "`Service/apps/web` has no port `8080`"),
        ("sectionName: https", "sectionName: http", "error missing-port", "no listener `http`"),
        ("{name: public}}", "{name: http}}", "warning missing-port", "it has `public`"),
        ("{name: public}}", "{number: 81}}", "error missing-port", "it has `80`"),
        ("{port: http}", "{port: health}", "error missing-port", "for its `readinessProbe`"),
        ("targetPort: http", "targetPort: web", "warning missing-port", "`Pod/apps/web` has no port `web`"),
        ("[port: public]", "[port: http]", "warning missing-port", "has no port `http`"),
        ("selector: {app: web}", "selector: {app: wbe}", "warning selector-no-match", "`app: wbe`"),
        (
            "{matchLabels: {app: web}}",
            "{matchLabels: {app.kubernetes.io/name: web}}",
            "warning selector-no-match",
            "no Service",
        ),
    ] {
        assert_finds(&cluster(&WEB.replace(old, new)), "", start, part);
    }
    // A controller may add this label to the pod.
    assert_quiet(&cluster(&WEB.replace("selector: {app: web}", "selector: {app: web, role: primary}")), "");
}

#[test]
fn an_address_is_reported_only_if_its_service_is_elsewhere() {
    let with = |url: &str, others: &str| {
        cluster(&(WEB.to_owned() + &config_map("client, namespace: apps", &format!("url: '{url}'")) + others))
    };
    assert_finds(
        &with("http://web.legacy.svc:80", ""),
        "",
        "warning dangling-reference",
        "the Service `web` is in `apps`",
    );
    for url in ["web.apps.svc.cluster.local", "other.legacy.svc", "web.legacy.svc.clusterset.local"] {
        assert_quiet(&with(url, ""), "");
    }
    assert_quiet(&with("web.legacy.svc", &object("db.example/v1", "Database", "web, namespace: legacy", "")), "");
}

#[test]
fn a_health_check_needs_a_namespace_and_a_kind_that_is_there() {
    let with = |check: &str| {
        let site = object("tunnel.example/v1", "Site", "home, namespace: apps", "");
        cluster(&(site + &child("one", &format!("targetNamespace: apps\nhealthChecks: [{{name: home, {check}}}]"))))
    };
    assert_quiet(&with("apiVersion: tunnel.example/v1, kind: Site, namespace: apps"), "");
    let all = found(&with("apiVersion: tunnel.example/v1, kind: Sites, namespace: apps"), "");
    assert!(all.len() == 1 && all[0].contains("did you mean `Site`?"), "{all:?}");
    assert_finds(
        &with("apiVersion: ceph.rook.io/v1, kind: CephCluster"),
        "",
        "error dangling-reference",
        "no `namespace`",
    );
}

#[test]
fn a_backup_that_misses_the_secret_beside_it_is_found_next_to_an_unseen_chart() {
    let with = |name: &str| {
        let secret = object(
            "external-secrets.io/v1",
            "ExternalSecret",
            "web, namespace: apps",
            "spec: {target: {name: web-restic-secret}}",
        );
        let spec = format!("spec: {{restic: {{repository: {name}}}}}");
        cluster(
            &(registry()
                + &release("web", "")
                + &secret
                + &object("volsync.backube/v1alpha1", "ReplicationSource", "web, namespace: apps", &spec)),
        )
    };
    assert_quiet(&with("web-restic-secret"), "");
    assert_finds(&with("web-secret"), "", "warning dangling-reference", "makes `web-restic-secret`");
}

#[test]
fn the_clusters_source_without_its_namespace_is_found_although_the_unit_renders() {
    let in_namespace = |name: &str, namespace: &str| {
        child(name, "").replace(": flux}", &format!(": {namespace}}}")).replace("repo", "flux-system")
    };
    let scratch = Scratch::new(&[
        (
            "cluster/flux-system/gotk-sync.yaml",
            &in_namespace("flux-system", "flux-system").replace("./flux-system", "./cluster"),
        ),
        ("cluster/web.yaml", &in_namespace("web", "apps")),
        ("web/a.yaml", &config_map("a, namespace: apps", "")),
    ]);
    scratch.commit_all();
    assert_mentions(
        &scratch.line("check --offline").findings(),
        &["the GitRepository `flux-system` in the namespace `apps`"],
    );
    scratch.edit("cluster/web.yaml", "name: flux-system}", "name: flux-system, namespace: flux-system}");
    assert_eq!(scratch.line("check --offline").success(), "");
}

#[test]
fn an_oci_url_needs_a_registry() {
    assert_finds(
        &cluster(&registry().replace("registry.example", "team/mirror")),
        "",
        "error invalid-source",
        "names no registry",
    );
    assert_quiet(&cluster(&registry().replace("registry.example", "team")), "");
}

#[test]
fn an_image_is_read_as_the_kubelet_reads_it() {
    let with = |image: &str| cluster(&job("a, namespace: apps", "").replace("app:1", &format!("'{image}'")));
    for image in
        ["a", "localhost:5000/a/b__c:V1.0-x_y", "Registry.example/a", &format!("a:1@sha256:{}", "0".repeat(64))]
    {
        assert_quiet(&with(image), "");
    }
    for (image, part) in [
        ("a:", "tag"),
        ("a:1+2", "tag"),
        ("a/B", "name"),
        ("https://a/b", "name"),
        ("a:1:2", "name"),
        ("a@sha256:12", "digest"),
    ] {
        assert_finds(&with(image), "", "error invalid-image", &format!("its {part} is not valid"));
    }
}

#[test]
fn a_marker_needs_its_image_policy() {
    let images = |kind, spec| object("image.toolkit.fluxcd.io/v1", kind, "web, namespace: apps", spec);
    let policy = images("ImageRepository", "spec: {interval: 5m, image: a}")
        + &images("ImagePolicy", "spec: {imageRepositoryRef: {name: web}, policy: {semver: {range: '1'}}}");
    let with = |line: &str| cluster(&format!("{policy}{}", object("v1", "ConfigMap", "a, namespace: apps", line)));
    assert_quiet(&with(r#"data: {tag: v1} # {"$imagepolicy": "apps:web:tag"}"#), "");
    assert_quiet(&with(r#"# data: {tag: v1} # {"$imagepolicy": "apps:gone"}"#), "");
    assert_finds(
        &with(r#"data: {tag: v1} # {"$imagepolicy": "apps:wbe:tag"}"#),
        "",
        "warning dangling-reference",
        "`apps:web`?",
    );
}

#[test]
fn a_name_that_a_replacement_copies_before_it_is_hashed_is_found_in_any_field() {
    let scratch =
        cluster(&object("db.example/v1", "Database", "a, namespace: apps", "spec: {tuning: none, app: settings}"));
    let generator = "resources: [objects.yaml]\nconfigMapGenerator: [{name: settings, namespace: apps}]\n";
    scratch.write("root/kustomization.yaml", generator);
    assert_quiet(&scratch, "");
    let replacement =
        "replacements: [{source: {kind: ConfigMap}, targets: [{select: {kind: Database}, fieldPaths: [spec.tuning]}]}]";
    scratch.write("root/kustomization.yaml", generator.to_owned() + replacement);
    assert_finds(&scratch, "", "error dangling-reference", "but there is `settings-");
}

#[test]
fn a_value_for_a_target_path_is_cut_only_at_a_bare_comma() {
    let with = |value: &str, more: &str| {
        let source = format!("valuesFrom: [{{kind: ConfigMap, name: a, valuesKey: k, targetPath: peers, {more}}}]");
        cluster(&(registry() + &release("web", &source) + &config_map("a, namespace: apps", &format!("k: '{value}'"))))
    };
    assert_finds(&with("a=1,b=2", ""), "", "warning value-damaged", "cut at a comma");
    for (value, more) in [("a=1,b=2", "literal: true"), (r"a=1\,b=2", ""), ("\"a=1,b=2\"", ""), ("{a,b}", "")] {
        assert_quiet(&with(value, more), "");
    }
}

#[test]
fn a_variable_that_an_absent_optional_source_may_set_gives_no_error() {
    for variables in ["", "substitute: {USED: a}"] {
        let unit = child(
            "other",
            &format!("postBuild: {{substituteFrom: [{{kind: Secret, name: site, optional: true}}], {variables}}}"),
        );
        let scratch = cluster(&unit);
        scratch.write("other/kustomization.yaml", "resources: [a.yaml]");
        scratch
            .write("other/a.yaml", config_map("a, namespace: apps, labels: {zone: 'in-${ZONE}'}", "k: '${USED:-a}'"));
        let all = found(&scratch, "");
        assert!(
            !all.is_empty()
                && all.iter().all(|row| row.starts_with("warning") && row.contains("--external Secret/flux/site")),
            "{all:#?}"
        );
        assert_quiet(&scratch, "--external Secret/flux/site");
    }
}

#[test]
fn a_resource_set_without_inputs_excuses_only_what_it_could_make() {
    let template =
        "resourcesTemplate: |\n    kind: Kustomization\n    metadata:\n      name: preview-<< inputs.id >>\n";
    let spec = format!("spec:\n  inputsFrom: [{{kind: ResourceSetInputProvider, name: pulls}}]\n  {template}");
    let set = object("fluxcd.controlplane.io/v1", "ResourceSet", "previews, namespace: flux", &spec);
    let with = |name: &str| cluster(&(set.clone() + &child("one", &format!("dependsOn: [name: {name}]"))));
    assert_finds(&with("database"), "--allow not-rendered", "error dependency", "`database`");
    assert_quiet(&with("preview-7"), "--allow not-rendered");
}
