//! The parts of the library that check, compare and render charts. Each must agree with the command.

use unitize::{Chart, Effect, Renderer, Severity};

use crate::support::Scratch;

fn fleet() -> (Scratch, Renderer) {
    let scratch = Scratch::new(&[]);
    scratch.copy_from_project("examples/fleet");
    scratch.commit_all();
    let renderer = Renderer::new().root(scratch.path("examples/fleet")).cluster("prod").offline(true);
    (scratch, renderer)
}

const TEMPLATE: &str = "examples/fleet/charts/web/templates/deployment.yaml";

#[test]
fn a_cluster_renders_its_charts_when_asked() {
    let (_scratch, renderer) = fleet();
    let has_deployment =
        |renderer: Renderer| renderer.render().unwrap().objects.iter().any(|it| it.kind == "Deployment");
    assert!(!has_deployment(renderer.clone()));
    assert!(has_deployment(renderer.helm(true)));
}

#[test]
fn a_finding_has_its_rule_severity_range_and_help() {
    let (scratch, renderer) = fleet();
    assert!(!renderer.check().unwrap().has_errors());
    scratch.write(TEMPLATE, scratch.read(TEMPLATE).replace("replicas:", "replcias:"));
    let checked = renderer.check().unwrap();
    let finding = checked.findings.iter().find(|finding| finding.rule == Some("schema")).unwrap();
    assert_eq!((finding.severity, finding.cluster.as_deref()), (Severity::Error, Some("prod")));
    assert!(finding.help.as_ref().unwrap().contains("replicas"), "{finding:?}");
    let (start, end) = (finding.location.as_ref().unwrap(), finding.end.as_ref().unwrap());
    let text = scratch.read(TEMPLATE);
    assert_eq!(&text.lines().nth(start.line - 1).unwrap()[start.column - 1..end.column - 1], "replcias");
    assert!(!renderer.allow("schema").check().unwrap().has_errors());
}

#[test]
fn a_diff_is_data_and_the_text_of_the_command() {
    let (scratch, renderer) = fleet();
    assert!(renderer.diff("HEAD").unwrap().is_clean());
    scratch.write(TEMPLATE, scratch.read(TEMPLATE).replacen("\nspec:\n", "\nspec:\n  minReadySeconds: 5\n", 1));
    let diff = renderer.diff("HEAD").unwrap();
    let [change] = &diff.changes[..] else { panic!("{diff:?}") };
    assert_eq!((change.kind.as_str(), change.effect), ("Deployment", Effect::Update));
    assert_eq!((change.fields[0].path.as_str(), change.fields[0].new.as_deref()), ("spec.minReadySeconds", Some("5")));
    assert_eq!(diff.to_text(), scratch.unitize(&["diff", "--root", "examples/fleet", "--offline"]).stdout);
}

#[test]
fn a_chart_gives_the_text_of_the_command() {
    let (scratch, _) = fleet();
    let folder = scratch.path("examples/fleet/charts/web").to_str().unwrap().to_owned();
    let text = Chart::new(&folder).name("shop").namespace("apps").set("replicas=7").template().unwrap();
    assert!(text.contains("replicas: 7"), "{text}");
    assert_eq!(text, scratch.unitize(&["template", "shop", &folder, "-n", "apps", "--set", "replicas=7"]).success());
}
