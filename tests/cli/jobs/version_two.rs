//! What version 2 of the units file renders.

use serde_json::{Value, json};

use super::{project, with_unit};
use crate::fixtures::{config_map as plain_config_map, on_kube_job, secret};
use crate::shipped::{config_map, exported_objects, name, of_kind, only};
use crate::support::{Scratch, assert_golden, assert_mentions};

const EVERY_SHORTCUT: &str = "namespace: shop, service_account: app, image: 'tools:2', env: {A: b}, timeout: 1h30m, \
    env_from: [secretRef: {name: db}], retries: '{{ add 1 1 }}', resources: {limits: {memory: 1Gi}}, files: [b.sql], \
    rules: [{apiGroups: [''], resources: [pods], verbs: [get]}], hash_suffix: true, mounts: [{secret: tls, path: /tls}, \
    {config_map: extra, path: /extra, optional: true}, {claim: data, path: /data}, {secret: '', path: /none}, \
    {claim: data, path: /old, sub_path: old, read_only: true}]";

fn with_every_shortcut(more: &str) -> Scratch {
    let scratch = with_unit(&format!("{EVERY_SHORTCUT}, {more}"));
    scratch.write("b.sql", "select '${X}', $$a$$;\n");
    scratch
}

/// The golden file pins the hashes too: if they change, every user's Jobs run again.
#[test]
fn every_shortcut_reaches_a_job() {
    assert_golden("units/every-shortcut.yaml", &with_every_shortcut("").line("render --validate").success());
}

#[test]
fn a_schedule_wraps_the_same_job_under_a_name_that_stays() {
    let once = with_every_shortcut("");
    once.edit("units.yaml", "hash_suffix: true", "vars: {JOB_CHECKSUM: same}");
    let scratch = with_every_shortcut("schedule: '0 3 * * *', time_zone: Europe/Paris, vars: {JOB_CHECKSUM: same}");
    let (once, scheduled) = (once.line("render").objects(), scratch.line("render --validate").objects());
    let job = only(&once, "Job");
    let template = json!({"metadata": {"labels": job["metadata"]["labels"]}, "spec": job["spec"]});
    let spec = json!({"schedule": "0 3 * * *", "timeZone": "Europe/Paris", "concurrencyPolicy": "Forbid", "jobTemplate": template});
    assert_eq!(only(&scheduled, "CronJob")["spec"], spec);
    assert!(of_kind(&scheduled, "Job").is_empty());

    let names = scratch.line("render -o name").success();
    scratch.write("a.sh", "uptime\n");
    scratch.edit("units.yaml", "0 3", "0 4");
    assert_eq!(scratch.line("render -o name").success(), names);
}

#[test]
fn shortcuts_act_on_a_cron_job_of_the_base() {
    let scratch =
        project("units:\n  a: {kustomization_spec: {path: base}, schedule: '@daily', env: {A: b}, retries: 1}\n");
    let spec = "{schedule: '@hourly', jobTemplate: {spec: {template: {spec: {containers: [name: main]}}}}}";
    scratch.write("base/cron.yaml", crate::fixtures::object("batch/v1", "CronJob", "tidy", &format!("spec: {spec}")));
    let rendered = scratch.line("render").objects();
    let spec = &only(&rendered, "CronJob")["spec"];
    assert_eq!((&spec["schedule"], &spec["jobTemplate"]["spec"]["backoffLimit"]), (&json!("@daily"), &json!(1)));
    assert_eq!(config_map(&rendered, "tidy-env")["data"], json!({"A": "b"}));
}

#[test]
fn names_and_checksums_follow_what_is_rendered_and_nothing_else() {
    let scratch = with_unit(
        "hash_suffix: true, files: [b.sql], vars: {RUNASUSER: 7}, \
         kustomization_spec: {postBuild: {substituteFrom: [{kind: Secret, name: s}, {kind: ConfigMap, name: c}]}}",
    );
    scratch.write("b.sql", "one");
    scratch.write("in.yaml", secret("s", "JOB_IMAGE: hidden") + &plain_config_map("c", "UNREAD: one"));
    let stamp = |flags: &str| {
        let rendered = scratch.line(&format!("render -f units.yaml -f in.yaml {flags}")).objects();
        let job = only(&rendered, "Job");
        [json!(name(job)), job["spec"]["template"]["metadata"]["annotations"]["kube-job/checksum"].clone()]
    };
    let first = stamp("");
    scratch.write("in.yaml", secret("s", "JOB_IMAGE: rotated") + &plain_config_map("c", "UNREAD: two"));
    scratch.edit("units.yaml", "units:\n", "vars: {OTHER: 1}\nfree: 1\nunits:\n  b: {unit_templates: [job]}\n");
    assert_eq!(stamp("a --set UNUSED=1 --set RUNASGROUP=1000 --release-revision 9"), first);

    let differs = |other: [Value; 2]| other[0] != first[0] && other[1] != first[1];
    assert!(differs(stamp("a --set RUNASUSER=8")));
    scratch.write("b.sql", "two");
    assert!(differs(stamp("a")));
}

#[test]
fn version_one_has_no_labels_and_no_new_keys() {
    let scratch = on_kube_job("units:\n  a: {unit_templates: [job]}\n");
    assert!(!scratch.line("render").success().contains("unitize/"));
    scratch.edit("units.yaml", "[job]", "[job], retries: 1");
    assert_mentions(&scratch.line("render").refusal(), &["`retries` needs version 2", "units.yaml:4:30"]);

    scratch.write("two.yaml", "unitize: {version: 2}\n");
    scratch.write("one.yaml", "unitize: {version: 1}\n");
    scratch.line("render -f units.yaml -f two.yaml").success();
    let stderr = scratch.line("render -f units.yaml -f two.yaml -f one.yaml").refusal();
    assert_mentions(&stderr, &["different versions", "one.yaml:1:20", "two.yaml:1:20"]);
}

#[test]
fn either_version_renders_the_same_on_the_released_base() {
    for scratch in [with_every_shortcut("schedule: '@daily'"), on_kube_job("units: {a: {unit_templates: [job]}}\n")] {
        let on_todays = scratch.line("render").success();
        for file in std::fs::read_dir(crate::support::project().join("tests/data/released/project/kube-job")).unwrap() {
            let file = file.unwrap();
            std::fs::copy(file.path(), scratch.path("kube-job").join(file.file_name())).unwrap();
        }
        assert_eq!(scratch.line("render").success(), on_todays);
    }
}

#[test]
fn a_file_that_is_no_text_arrives_too() {
    let scratch = with_unit("files: [data/a.gz, bom.csv, empty]");
    scratch.write("data/a.gz", [0x1f, 0x8b, 0, 0xff]);
    scratch.write("bom.csv", "\u{feff}a");
    scratch.write("empty", "");
    let rendered = scratch.line("render --validate").objects();
    let folder = config_map(&rendered, "-cm");
    assert_eq!(folder["binaryData"], json!({"a.gz": "H4sA/w==", "bom.csv": "77u/YQ=="}));
    assert_eq!(folder["data"], json!({"empty": "", "kube-job.sh": "date\n"}));
}

#[test]
fn rules_may_apply_elsewhere_than_the_job_runs() {
    let rendered = with_unit("namespace: shop, vars: {JOB_TARGET_NAMESPACE: infra}").line("render").objects();
    let binding = only(&rendered, "RoleBinding");
    assert_eq!([&binding["metadata"]["namespace"], &binding["subjects"][0]["namespace"]], ["infra", "shop"]);
    assert_eq!(only(&rendered, "ServiceAccount")["metadata"]["namespace"], "shop");
}

#[test]
fn each_mistake_is_refused_at_its_place() {
    for (fields, message, column) in [
        ("schedule: '0 25 * * *'", "the hour `25`", 40),
        ("schedule: ''", "found 0", 40),
        ("time_zone: Etc/UTC", "has no `schedule`", 41),
        ("time_zone: '+02:00', schedule: '@daily'", "tz database", 41),
        ("concurrency_policy: forbid, schedule: '@daily'", "Forbid, Replace or Allow", 50),
        ("namespace: Shop", "cannot be the name of a namespace", 41),
        ("namespace: a, kustomization_spec: {targetNamespace: b}", "has no effect", 41),
        ("timeout: 1d", "such as 90s", 39),
        ("retries: -1", "0 or more", 39),
        ("resources: {limit: {}}", "did you mean `limits`?", 42),
        ("files: [gone.sql]", "gone.sql", 38),
        ("files: [a.sh, ./a.sh]", "two files are called `a.sh`", 44),
        ("mounts: [{secret: a, claim: b, path: /a}]", "exactly one of", 39),
        ("mounts: [{secret: a, path: a}]", "starts with `/`", 57),
        ("mounts: [{secret: a, path: /tmp/}]", "something else is mounted", 57),
    ] {
        assert_mentions(&with_unit(fields).line("render").refusal(), &[message, &format!("units.yaml:5:{column}")]);
    }
}

#[test]
fn flux_is_told_to_wait_only_for_a_job_that_others_depend_on() {
    let scratch = project(
        "units:
  first: {unit_templates: [job], timeout: 1h}
  nightly: {unit_templates: [job], schedule: '@daily'}
  told: {unit_templates: [job], kustomization_spec: {wait: false}}
  last: {unit_templates: [job], depends_on: [first, nightly, told]}
",
    );
    let waits = |unit| {
        let spec = &scratch.line(&format!("export {unit}")).objects()[0]["spec"];
        json!([spec["wait"], spec["timeout"]])
    };
    let expected = [json!([true, "3660s"]), json!([null, null]), json!([false, null]), json!([null, null])];
    assert_eq!(["first", "nightly", "told", "last"].map(waits), expected);
}

#[test]
fn flux_renders_an_export_to_the_same_objects() {
    for scratch in [with_every_shortcut(""), with_every_shortcut("schedule: '@daily'"), with_unit("env: {A: b}")] {
        // A name that YAML would take for a number must stay a string in the labels.
        scratch.edit("units.yaml", "  a: ", "  '007': ");
        let exported = scratch.line("export").success();
        let mut through_flux =
            scratch.unitize_with_input(&["render", "-f", "-", "--syntax", "flux"], &exported).objects();
        through_flux.extend(exported_objects(&exported).into_iter().filter(|object| object["kind"] == "ConfigMap"));
        let mut direct = scratch.line("render").objects();
        [&mut through_flux, &mut direct].into_iter().for_each(|objects| objects.sort_by_key(Value::to_string));
        assert_eq!(through_flux, direct);
    }
}

#[test]
fn explain_takes_a_name_without_its_hash() {
    let scratch = with_unit("hash_suffix: true");
    let rendered = scratch.line("render").objects();
    for (short, full) in
        [("Job/a-sylva-system", only(&rendered, "Job")), ("ConfigMap/a-sylva-system-cm", only(&rendered, "ConfigMap"))]
    {
        assert_mentions(&scratch.line(&format!("explain a {short} metadata.name")).success(), &[name(full)]);
    }
}
