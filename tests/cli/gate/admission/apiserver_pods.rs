//! Generated pods, in namespaces of every level and version: `pod-security` and the server must refuse the same ones.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::fixtures::{one_unit, rows};
use crate::support::kubectl;

const PODS: usize = 600;
/// Each version that changed a control, the one before it, and one that the server does not have yet.
const VERSIONS: [&str; 19] = [
    "v1.7", "v1.8", "v1.18", "v1.19", "v1.21", "v1.22", "v1.23", "v1.24", "v1.25", "v1.26", "v1.27", "v1.29", "v1.30",
    "v1.31", "v1.32", "v1.33", "v1.34", "v1.99", "latest",
];

/// Merge patches on a pod. What is under `container` goes to one of its containers.
fn edits() -> Vec<Value> {
    let pod = |fields: Value| json!({"spec": fields});
    let of_pod = |fields: Value| pod(json!({"securityContext": fields}));
    let own = |fields: Value| json!({"container": {"securityContext": fields}});
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let mut edits = vec![
        pod(json!({"hostPID": true})),
        pod(json!({"hostIPC": true})),
        pod(json!({"hostNetwork": true})),
        pod(json!({"hostNetwork": false, "hostPID": false})),
        own(json!({"privileged": true, "allowPrivilegeEscalation": null})),
        own(json!({"privileged": false})),
        own(json!({"allowPrivilegeEscalation": true})),
        own(json!({"allowPrivilegeEscalation": null})),
        own(json!({"capabilities": null})),
        own(json!({"capabilities": {"drop": ["all"]}})),
        own(json!({"procMount": "Default"})),
        json!({"spec": {"hostUsers": false}, "container": {"securityContext": {"procMount": "Unmasked"}}}),
        json!({"container": {"ports": [{"containerPort": 80, "hostPort": 80}]}}),
        json!({"container": {"ports": [{"containerPort": 80, "hostPort": 0}]}}),
        json!({"container": {"livenessProbe": {"httpGet": {"host": "a", "port": 80}}}}),
        json!({"container": {"startupProbe": {"tcpSocket": {"host": "", "port": 80}}}}),
        json!({"container": {"lifecycle": {"preStop": {"httpGet": {"host": "a", "port": 80}}}}}),
        annotated("container.apparmor.security.beta.kubernetes.io/main", "unconfined"),
        annotated("container.apparmor.security.beta.kubernetes.io/main", "localhost/a"),
        annotated("container.seccomp.security.alpha.kubernetes.io/main", "unconfined"),
        json!({"spec": {"os": {"name": "windows"}, "securityContext": {"seccompProfile": null}, "initContainers": null,
               "containers": [{"name": "main", "image": "a:1"}]}}),
    ];
    for context in [
        json!({"runAsUser": 0}),
        json!({"runAsUser": 7}),
        json!({"runAsNonRoot": false}),
        json!({"runAsNonRoot": true}),
        json!({"runAsNonRoot": null}),
        json!({"seccompProfile": null}),
        json!({"seccompProfile": {"type": "Unconfined"}}),
        json!({"seccompProfile": {"type": "Localhost", "localhostProfile": "a"}}),
        json!({"appArmorProfile": {"type": "Unconfined"}}),
        json!({"appArmorProfile": {"type": "RuntimeDefault"}}),
        json!({"seLinuxOptions": {"type": "container_engine_t"}}),
        json!({"seLinuxOptions": {"type": "spc_t"}}),
        json!({"seLinuxOptions": {"level": "s0", "type": "container_t"}}),
        json!({"seLinuxOptions": {"user": "root"}}),
    ] {
        edits.extend([of_pod(context.clone()), own(context)]);
    }
    edits.extend(["NET_BIND_SERVICE", "CHOWN", "NET_RAW"].map(|name| own(json!({"capabilities": {"add": [name]}}))));
    let sysctls = ["tcp_syncookies", "ip_local_reserved_ports", "tcp_keepalive_time", "tcp_rmem", "ip_forward"];
    edits.extend(sysctls.map(|name| of_pod(json!({"sysctls": [{"name": format!("net.ipv4.{name}"), "value": "1"}]}))));
    let volumes = [
        json!({"name": "v"}),
        json!({"name": "v", "hostPath": {"path": "/"}}),
        json!({"name": "v", "nfs": {"server": "a", "path": "/"}}),
        json!({"name": "v", "csi": {"driver": "a.example"}}),
    ];
    edits.extend(volumes.map(|volume| pod(json!({"volumes": [volume]}))));
    edits
}

fn generate(name: &str, namespace: &str, edits: &[Value], dice: &mut fastrand::Rng) -> Value {
    let container = |name| {
        let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        json!({"name": name, "image": "a:1", "securityContext": context})
    };
    let mut pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "initContainers": [container("first")], "containers": [container("main")],
        },
    });
    for _ in 0..dice.usize(1..=2) {
        let mut edit = edits[dice.usize(..edits.len())].clone();
        if let Some(fields) = edit.as_object_mut().unwrap().remove("container") {
            let fits_init = fields.get("securityContext").is_some() && pod["spec"].get("initContainers").is_some();
            let list = if fits_init && dice.bool() { "initContainers" } else { "containers" };
            json_patch::merge(&mut pod["spec"][list][0], &fields);
        }
        json_patch::merge(&mut pod, &edit);
    }
    pod
}

#[test]
#[ignore = "needs an API server"]
fn pod_security_refuses_the_pods_that_the_server_does() {
    let (mut namespaces, mut setup) = (Vec::new(), String::new());
    for level in ["baseline", "restricted"] {
        for version in VERSIONS {
            let name = format!("{level}-{}", version.replace('.', "-"));
            let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
            let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}});
            setup += &format!("---\n{namespace}\n---\n{account}\n");
            namespaces.push(name);
        }
    }
    kubectl(&["apply", "--server-side", "-f", "-"], &setup).success();
    let (edits, mut dice) = (edits(), fastrand::Rng::with_seed(1));
    let pods: Vec<_> = (0..PODS)
        .map(|at| generate(&format!("pod{at}"), &namespaces[at % namespaces.len()], &edits, &mut dice))
        .collect();
    let stream: String = pods.iter().map(|pod| format!("---\n{pod}\n")).collect();

    let findings = one_unit(&(setup + &stream), "").on_flux("check -o json --kube-version 1.34").json();
    let findings = rows(&findings, &["rule", "object"]);
    let ours: HashSet<_> =
        findings.iter().filter_map(|row| row.strip_prefix("pod-security ")?.rsplit('/').next()).collect();
    let server = kubectl(&["create", "--dry-run=server", "--validate=false", "-o", "name", "-f", "-"], &stream);

    let (mut accepted, mut refused, mut disagreements) = (0, 0, Vec::new());
    for (at, pod) in pods.iter().enumerate() {
        let name = format!("pod{at}");
        let is_accepted = server.stdout.contains(&format!("pod/{name}\n"));
        let is_refused = server.stderr.contains(&format!("\"{name}\" is forbidden: violates PodSecurity"));
        accepted += usize::from(is_accepted);
        refused += usize::from(is_refused);
        // A pod that is neither is invalid, and never meets admission.
        if (is_accepted || is_refused) && ours.contains(name.as_str()) != is_refused {
            disagreements.push(format!("the server {}: {pod}", if is_refused { "refuses" } else { "accepts" }));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!("{accepted} pods accepted and {refused} refused by both");
    assert!(accepted >= 200 && refused >= 200);
}
