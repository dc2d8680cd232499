//! `check` beside a real API server: both must refuse the same objects.

use std::collections::HashSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{rows, unit};
use crate::support::{Scratch, kubectl, objects, run};

const CASES: &str = include_str!("../data/apiserver/objects.yaml");
const CRD: &str = include_str!("../data/apiserver/crd.yaml");
const TRUE_RULES: &str = include_str!("../data/apiserver/true-rules.txt");

/// `@N` stands for N letters.
fn spelled_out(text: &str) -> String {
    let mut parts = text.split('@');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        text + &part[..part.len() - rest.len()].parse().map_or("@".into(), |count| "a".repeat(count)) + rest
    })
}

/// A base of the data file, with a JSON merge patch on it.
fn variant(bases: &Value, base: &Value, change: &Value, name: &str) -> String {
    let mut object = bases[base.as_str().unwrap()].clone();
    json_patch::merge(&mut object, &json!({"metadata": {"name": name, "namespace": "default"}}));
    json_patch::merge(&mut object, change);
    spelled_out(&object.to_string())
}

fn install(crds: &str) {
    kubectl(&["apply", "--server-side", "-f", "-"], crds).success();
    kubectl(&["wait", "--for=condition=Established", "-f", "-"], crds).success();
}

#[test]
#[ignore = "needs an API server and flux"]
fn check_and_the_server_refuse_the_same_objects() {
    let flux = objects(&run(Command::new("flux").args(["install", "--export"]), "").success());
    let crds = flux.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
    install(&(crds.map(|crd| format!("{crd}\n---\n")).collect::<String>() + CRD).replacen('{', "---\n{", 1));
    let (data, scratch) = (objects(CASES).remove(0), Scratch::new(&[("crd.yaml", CRD)]));
    let cases = data["cases"].as_array().unwrap();
    for (at, case) in cases.iter().enumerate() {
        let name = format!("case{at}");
        scratch.write(&format!("{name}/object.yaml"), variant(&data["bases"], &case[0], &case[1], &name));
    }
    scratch.write("flux.yaml", (0..cases.len()).map(|at| unit(&format!("case{at}"), "")).collect::<String>());
    // These rules are about other objects, or about what the server accepts and no kubelet can run.
    let flags =
        "--crds crd.yaml --kube-version 1.34 --allow unit-collision,dangling-reference,invalid-image,missing-port";
    let findings = rows(&scratch.on_flux(&format!("check -o json {flags}")).json(), &["severity", "unit"]);
    let errors: HashSet<_> = findings.iter().filter_map(|row| row.strip_prefix("error ")).collect();
    // kubectl goes on past a refusal, and names what was accepted. Only a case with a name of its own needs a run of its own.
    let apply = |path: &str| {
        let path = scratch.path(path);
        kubectl(&["apply", "--server-side", "--dry-run=server", "-o", "name", "-R", "-f", path.to_str().unwrap()], "")
    };
    let names = apply(".").stdout;
    let names: HashSet<_> = names.lines().filter_map(|line| Some(line.split_once('/')?.1)).collect();
    let (mut disagreements, mut accepted) = (Vec::new(), 0);
    for (at, case) in cases.iter().enumerate() {
        let name = format!("case{at}");
        let has_own_name = !case[1]["metadata"]["name"].is_null();
        let is_accepted = if has_own_name { apply(&name).status == 0 } else { names.contains(name.as_str()) };
        if errors.contains(name.as_str()) == is_accepted {
            disagreements.push(format!("{case}\n{:.600}", apply(&name).stderr));
        }
        accepted += usize::from(is_accepted);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!("{accepted} accepted and {} refused by both", cases.len() - accepted);
    assert!(accepted >= 60 && cases.len() - accepted >= 60);
}

/// The unit tests of `cel` hold our evaluator to the same lines.
#[test]
#[ignore = "needs an API server"]
fn the_server_finds_the_true_rules_true() {
    let rules: Vec<_> = TRUE_RULES.lines().map(|rule| json!({"rule": rule})).collect();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-validations": rules}});
    let mut crd = objects(&CRD.replace("boxes", "proofs").replace("Box", "Proof")).remove(0);
    crd["spec"]["versions"][0]["schema"] = schema;
    install(&crd.to_string());
    let proof = json!({"apiVersion": "check.example.com/v1", "kind": "Proof", "metadata": {"name": "all"}});
    kubectl(&["apply", "--server-side", "--dry-run=server", "-f", "-"], &proof.to_string()).success();
}
