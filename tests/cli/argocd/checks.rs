//! What `check` and `explain` say of Applications.

use super::sets::{cluster, set};
use super::{application, argo_object, checkout};
use crate::fixtures::{config_map, object, rows};
use crate::support::{Scratch, assert_mentions};

fn findings(scratch: &Scratch, columns: &[&str]) -> Vec<String> {
    rows(&scratch.line("check --offline -o json").json(), columns)
}

#[test]
fn a_project_limits_namespaces_and_kinds() {
    let project = "sourceRepos: ['https://git.example/team/*'], destinations: [{server: '*', namespace: '!kube-*'}]";
    let objects =
        config_map("a", "") + &config_map("b, namespace: kube-system", "") + &object("v1", "Namespace", "c", "");
    let apps = argo_object("AppProject", "default", project) + &application("site", "path: site", "");
    let scratch = checkout(&[("apps.yaml", &apps), ("site/all.yaml", &objects)]);
    let expected = [
        "the project `default` does not allow the namespace `kube-system`",
        "the project `default` does not allow the cluster-wide kind Namespace",
    ];
    let messages = findings(&scratch, &["message"]);
    assert_eq!(Vec::from_iter(messages.iter().filter_map(|message| message.lines().next())), expected);
    scratch.edit("apps.yaml", "team/*", "*");
    assert_mentions(&findings(&scratch, &["message"]).concat(), &["does not allow the repository"]);
}

#[test]
fn a_cluster_is_the_same_by_its_name_and_by_its_server() {
    let on = |name, destination| application(name, "path: site", "").replace("name: in-cluster", destination);
    let apps = cluster("east", "") + &on("one", "name: east") + &on("two", "name: in-cluster");
    let scratch = checkout(&[("apps.yaml", &apps), ("site/a.yaml", &config_map("a", ""))]);
    assert!(!findings(&scratch, &["rule"]).contains(&"unit-collision".into()));
    scratch.edit("apps.yaml", "name: in-cluster", "server: 'https://east.example'");
    assert!(findings(&scratch, &["rule"]).contains(&"unit-collision".into()));
}

#[test]
fn a_misspelt_field_of_an_application_is_found() {
    let scratch = checkout(&[("apps.yaml", &application("site", "path: chart, helm: {valuesFiles: [a.yaml]}", ""))]);
    assert_mentions(&findings(&scratch, &["rule", "message"]).concat(), &["schema", "valuesFiles"]);
}

#[test]
fn a_finding_reaches_the_value_file_and_the_generator() {
    let apps = application("site", "path: chart, helm: {valueFiles: [/env.yaml]}", "");
    let pod = object(
        "v1",
        "Pod",
        "a",
        "spec:\n  restartPolicy: {{ .Values.restart }}\n  containers: [{name: a, image: 'a:1'}]",
    );
    let scratch =
        checkout(&[("apps.yaml", &apps), ("env.yaml", "\nrestart: Sometimes\n"), ("chart/templates/pod.yaml", &pod)]);
    assert_eq!(findings(&scratch, &["rule", "file", "line"]), ["schema env.yaml 2"]);
    let explained = scratch.line("explain site Pod/a spec.restartPolicy --offline").success();
    assert_mentions(&explained, &["env.yaml:2"]);

    let scratch = checkout(&[("apps.yaml", &set("{list: {elements: [\n  {team: Red_One}]}}", "x-{{team}}", "", ""))]);
    let line = scratch.read("apps.yaml").lines().position(|line| line.contains("Red_One")).unwrap() + 1;
    assert_mentions(
        &scratch.line("check --offline").failure(),
        &["error[invalid-name]", &format!("apps.yaml:{line}:")],
    );
}
