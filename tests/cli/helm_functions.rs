//! Template functions, against the real Helm.
//!
//! Each line of `helm-cases.jsonl` is a template and what Helm gives for it, or null if Helm refuses it.

use serde_json::{Value, json};

use crate::shipped::{as_yaml, config_map};
use crate::support::{Scratch, objects, run};

const VALUES: &str = include_str!("../data/helm-values.json");
const CASES: &str = include_str!("../data/helm-cases.jsonl");
const NOTE: &str = "a note\n";

fn differences(render: impl Fn(&str) -> Value) -> Vec<String> {
    let cases = CASES.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let differing = cases.filter_map(|case| {
        let actual = render(case["template"].as_str().unwrap());
        (actual != case["output"]).then(|| format!("{case} gave {actual}"))
    });
    differing.collect()
}

#[test]
#[ignore = "needs helm"]
fn helm_gives_the_recorded_outputs() {
    let chart = Scratch::new(&[
        ("Chart.yaml", "apiVersion: v2\nname: cases\nversion: 1.0.0\n"),
        ("values.yaml", VALUES),
        ("note.txt", NOTE),
        ("templates/case.yaml", "kind: Case\noutput: {{ tpl (.Files.Get \"case.txt\") . | toJson }}\n"),
    ]);
    let differences = differences(|template| {
        chart.write("case.txt", template);
        let mut helm = chart.command("helm");
        let outcome =
            run(helm.args(["template", "--namespace", "team", "."]).env("KUBECONFIG", chart.path("none")), "");
        if outcome.status == 0 { objects(&outcome.stdout)[0]["output"].clone() } else { Value::Null }
    });
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn unitize_gives_the_recorded_outputs() {
    let scratch = Scratch::new(&[("note.txt", NOTE)]);
    scratch.copy_from_project("units/kube-job");
    let differences = differences(|template| {
        let mut file: Value = serde_json::from_str(VALUES).unwrap();
        file["release"] = json!({"namespace": "team", "revision": 1});
        file["units"] =
            json!({"case": {"kustomization_spec": {"path": "units/kube-job"}, "env": {"OUTPUT": template}}});
        scratch.write("units.yaml", as_yaml(&file));
        let outcome = scratch.unitize(&["render"]);
        if outcome.status == 0 {
            return config_map(&objects(&outcome.stdout), "-env")["data"]["OUTPUT"].clone();
        }
        assert!(outcome.refusal().contains("units.yaml:1:"), "{template}");
        Value::Null
    });
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
