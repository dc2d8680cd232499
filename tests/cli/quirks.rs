//! Surprising behaviour of kustomize that generated trees do not reach.

use crate::support::{Outcome, Scratch, assert_golden, objects, run};

const CASES: &str = include_str!("../data/quirks.yaml");

/// Each case's name, and its output or that it fails.
fn transcript(build: impl Fn(&Scratch, &[&str]) -> Outcome) -> String {
    let cases = objects(CASES).remove(0);
    let result = |(name, case): (&String, &serde_json::Value)| {
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        let kustomization = format!("resources: [object.yaml]\n{}", text("settings"));
        let object = format!("apiVersion: v1\nkind: Box\nmetadata:\n  name: box\n{}", text("rest"));
        let scratch =
            Scratch::new(&[("kustomization.yaml", &kustomization), ("object.yaml", &object), ("out/keep", "")]);
        let outcome = build(&scratch, &format!("build {}", text("flags")).split_whitespace().collect::<Vec<_>>());
        let written = std::fs::read_to_string(scratch.path("out/v1_box_box.yaml")).unwrap_or_default();
        format!("== {name}\n{}", if outcome.status == 0 { outcome.stdout + &written } else { "fails\n".into() })
    };
    cases.as_object().unwrap().iter().map(result).collect()
}

#[test]
fn the_quirks_are_kept() {
    assert_golden("quirks.txt", &transcript(Scratch::unitize));
}

#[test]
#[ignore = "needs kustomize"]
fn the_expected_output_is_kustomizes() {
    let expected = transcript(|scratch, arguments| run(scratch.command("kustomize").args(arguments), ""));
    assert_eq!(include_str!("../golden/quirks.txt"), expected);
}
