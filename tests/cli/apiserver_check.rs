//! `check` beside a real API server: both must refuse the same objects.

use serde_json::Value;

use crate::fixtures::one_unit;
use crate::support::{kubectl, objects};

const CASES: &str = include_str!("../data/apiserver/objects.yaml");
const CRD: &str = include_str!("../data/apiserver/crd.yaml");

/// `@N` stands for N letters.
fn spelled_out(text: &str) -> String {
    let mut parts = text.split('@');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        text + &"a".repeat(part[..part.len() - rest.len()].parse().unwrap()) + rest
    })
}

/// A base of the data file, with a JSON merge patch on it.
pub fn variant(bases: &Value, base: &Value, change: &Value) -> String {
    let mut object = bases[base.as_str().unwrap()].clone();
    json_patch::merge(&mut object, change);
    spelled_out(&object.to_string())
}

#[test]
#[ignore = "needs an API server"]
fn check_and_the_server_refuse_the_same_objects() {
    kubectl(&["apply", "--server-side", "-f", "-"], CRD).success();
    kubectl(&["wait", "--for=condition=Established", "-f", "-"], CRD).success();
    let data = objects(CASES).remove(0);
    let (mut disagreements, mut verdicts) = (Vec::new(), Vec::new());
    for case in data["cases"].as_array().unwrap() {
        let scratch = one_unit(&variant(&data["bases"], &case[0], &case[1]), "");
        scratch.write("crd.yaml", CRD);
        let checked = scratch.on_flux("check --crds crd.yaml");
        assert!(checked.status < 2, "{case}: {}", checked.stderr);
        let stream = scratch.on_flux("render").success();
        let applied = kubectl(&["apply", "--server-side", "--dry-run=server", "-f", "-"], &stream);
        if (checked.status == 0) != (applied.status == 0) {
            disagreements.push(format!("{case}\n{}{:.600}", checked.stdout, applied.stderr));
        }
        verdicts.push(applied.status == 0);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let accepted = verdicts.iter().filter(|is_accepted| **is_accepted).count();
    println!("{accepted} accepted and {} refused by both", verdicts.len() - accepted);
    assert!(accepted >= 30 && verdicts.len() - accepted >= 30);
}
