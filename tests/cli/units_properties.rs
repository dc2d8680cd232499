//! What a units file hands over must arrive as it was.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::shipped::{as_yaml, config_map, of_kind, only};
use crate::support::{Outcome, Scratch, assert_mentions, objects};

/// Each syntax, with its spelling of `JOB_NAME`.
const SYNTAXES: [(&str, &str); 3] = [("both", "${JOB_NAME}"), ("flux", "${JOB_NAME}"), ("angle", "$<JOB_NAME>")];

/// What means something to a shell, to substitution, to templates or to YAML.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "$", "$$", "$$$", "${", "$<", "$$<", "}", ">", "<", "${a[@]}", "${JOB_NAME}", "$<JOB_NAME>", "${X:-y}", "$<X:-y>",
    "$(date)", "$1", "{{ .Values }}", "{{", "\\", "\\n", "\"", "'", "`", "\n", "\n", "\n  ", " ", " ", ": ", " #", "---",
    "...", "- ", "|", "&a", "*a", "!", "%", "true", "no", "null", "~", "004", "1e3", "2024-01-01", "echo", "é", "日本", "🚀",
    "a line that is long enough to be folded by a printer that folds at column eighty",
];
/// What kustomize may be unable to carry.
const AWKWARD: &[&str] =
    &["\t", "\r", "\r\n", "\0", "\x1b", "\x7f", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}"];

fn arbitrary_text(random: &mut Rng) -> String {
    let awkward = random.u8(..3) == 0;
    let length = if random.u8(..4) == 0 { random.usize(..3) } else { random.usize(..30) };
    let mut piece = || {
        let pieces = if awkward && random.u8(..6) == 0 { AWKWARD } else { ORDINARY };
        pieces[random.usize(..pieces.len())]
    };
    (0..length).map(|_| piece()).collect()
}

fn with_base(resources: &[Value]) -> Scratch {
    let documents: Vec<String> = resources.iter().map(|object| yaml_serde::to_string(object).unwrap()).collect();
    Scratch::new(&[("base/kustomization.yaml", "resources: [all.yaml]\n"), ("base/all.yaml", &documents.join("---\n"))])
}

fn job_and_script(name: &str) -> Vec<Value> {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox:1"}]});
    let metadata = |name: String| json!({"name": name, "namespace": "jobs"});
    vec![
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata(name.into()), "spec": {"template": {"spec": pod}}}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(format!("{name}-cm")), "data": {"kube-job.sh": "exit 1"}}),
    ]
}

fn render(scratch: &Scratch, syntax: &str, given: &str, mut unit: Value) -> Outcome {
    unit["kustomization_spec"]["path"] = "base".into();
    let file = json!({"unitize": {"syntax": syntax}, "given": given, "units": {"probe": unit}});
    scratch.write("units.yaml", as_yaml(&file));
    scratch.unitize(&["render"])
}

/// The objects, unless the text was refused, which only an awkward text may be, and only with a position.
fn unless_refused(outcome: Outcome, text: &str) -> Option<Vec<Value>> {
    if outcome.status == 0 {
        return Some(objects(&outcome.stdout));
    }
    let stderr = outcome.refusal();
    assert!(AWKWARD.iter().any(|piece| text.contains(piece)), "{text:?} was refused:\n{stderr}");
    assert_mentions(&stderr, &[if stderr.contains("probe.sh:") { "probe.sh:" } else { "units.yaml:1:" }]);
    None
}

#[test]
fn scripts_arrive_unchanged_or_are_refused() {
    let mut random = Rng::with_seed(1);
    for (syntax, name) in SYNTAXES {
        let scratch = with_base(&job_and_script(name));
        for _ in 0..100 {
            let text = arbitrary_text(&mut random);
            scratch.write("probe.sh", &text);
            if let Some(rendered) = unless_refused(render(&scratch, syntax, "", json!({"script": "probe.sh"})), &text) {
                assert_eq!(config_map(&rendered, "probe-cm")["data"]["kube-job.sh"], text, "{syntax}");
            }
        }
    }
}

#[test]
fn env_values_arrive_unchanged_or_are_refused() {
    let mut random = Rng::with_seed(2);
    for (syntax, name) in SYNTAXES {
        let scratch = with_base(&job_and_script(name));
        for _ in 0..100 {
            let text = arbitrary_text(&mut random);
            let unit =
                json!({"env": {"WRITTEN": text.replace("{{", "{{ `{{` }}"), "TEMPLATED": "{{ .Values.given }}"}});
            if let Some(rendered) = unless_refused(render(&scratch, syntax, &text, unit), &text) {
                assert_eq!(
                    config_map(&rendered, "-env")["data"],
                    json!({"WRITTEN": text, "TEMPLATED": text}),
                    "{syntax}"
                );
            }
        }
    }
}

fn arbitrary_section(random: &mut Rng, depth: usize) -> Value {
    let size = if depth == 0 { 0 } else { random.usize(..4) };
    match random.u8(..6) {
        0 => json!([null, "", "text", 0, false])[random.usize(..5)].clone(),
        1 | 2 => (0..size).map(|_| arbitrary_section(random, depth - 1)).collect(),
        _ => {
            let keys = ["platform", "annotations", "labels", "metadata", "status", "env"];
            (0..size).map(|_| (keys[random.usize(..keys.len())], arbitrary_section(random, depth - 1))).collect()
        }
    }
}

#[test]
fn empty_sections_are_neither_added_nor_pruned() {
    let mut random = Rng::with_seed(3);
    for (syntax, name) in SYNTAXES {
        for _ in 0..30 {
            let mut resources = job_and_script(name);
            let pod = &mut resources[0]["spec"]["template"]["spec"];
            for key in ["affinity", "nodeSelector", "securityContext"].into_iter().filter(|_| random.bool()) {
                pod[key] = json!({});
            }
            for key in ["resources", "securityContext"].into_iter().filter(|_| random.bool()) {
                pod["containers"][0][key] = json!({});
            }
            let mut expected_job = resources[0].clone();
            expected_job["metadata"]["name"] = "probe".into();
            expected_job["spec"]["template"]["spec"]["containers"][0]["image"] = "busybox:2".into();

            let (mut spec, added) =
                (json!({"kept": arbitrary_section(&mut random, 4)}), arbitrary_section(&mut random, 3));
            resources.push(
                json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": name}, "spec": spec}),
            );
            let mut patch = String::new();
            if random.bool() {
                patch = format!("- op: add\n  path: /spec/added\n  value: {added}\n");
                spec["added"] = added;
            }
            let scratch = with_base(&resources);
            scratch.write("probe.sh", "true\n");
            let unit = json!({
                "script": "probe.sh",
                "image": "busybox:2",
                "env_from": [{"secretRef": {"name": ""}}],
                "kustomization_spec": {"_patches": [{"target": {"kind": "Site"}, "patch": "{{ .Values.given }}"}]},
            });
            let rendered = objects(&render(&scratch, syntax, &patch, unit).success());
            let site =
                json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": "probe"}, "spec": spec});
            assert_eq!(only(&rendered, "Site"), &site, "{syntax}");
            assert_eq!(only(&rendered, "Job"), &expected_job, "{syntax}");
            assert_eq!(of_kind(&rendered, "ConfigMap").len(), 1);
        }
    }
}
