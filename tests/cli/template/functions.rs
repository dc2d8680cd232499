//! Every function of a chart. Each line of `chart-cases.jsonl` is a template and what helm gives for it, or null if helm
//! refuses it. Where the result is random, the template tests its form.

use serde_json::Value;

use super::{CHART_YAML, Program};
use crate::support::{Scratch, objects};

const CASES: &str = include_str!("../../data/chart-cases.jsonl");

/// `None` if one of them is refused.
fn render(program: Program, cases: &[Value]) -> Option<Vec<Value>> {
    let scratch = Scratch::new(&[CHART_YAML, ("values.yaml", include_str!("../../data/helm-values.json"))]);
    let mut template = String::new();
    for (index, case) in cases.iter().enumerate() {
        scratch.write(&format!("{index}.txt"), case["template"].as_str().unwrap());
        template += &format!("---\noutput: {{{{ tpl (.Files.Get `{index}.txt`) . | toJson }}}}\n");
    }
    scratch.write("templates/cases.yaml", template);
    let outcome = program.template(&scratch, &["."]);
    assert!(outcome.status == 0 || cases.len() == 1, "{}", outcome.stderr);
    (outcome.status == 0).then(|| objects(&outcome.stdout).iter().map(|object| object["output"].clone()).collect())
}

fn assert_recorded_outputs(program: Program) {
    let cases = CASES.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (refused, fine): (Vec<_>, Vec<_>) = cases.partition(|case| case["output"].is_null());
    let outputs = render(program, &fine).unwrap();
    assert_eq!(outputs.len(), fine.len());
    let differing = fine.iter().zip(outputs).filter(|(case, output)| case["output"] != *output);
    let accepted = refused.chunks(1).filter_map(|case| Some((&case[0], render(program, case)?.remove(0))));
    let faults: Vec<_> = differing.chain(accepted).map(|(case, output)| format!("{case} gave {output}")).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn unitize_gives_the_recorded_outputs() {
    assert_recorded_outputs(Program::Unitize);
}

#[test]
#[ignore = "needs helm"]
fn helm_gives_the_recorded_outputs() {
    assert_recorded_outputs(Program::Helm);
}
