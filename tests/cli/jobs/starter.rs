//! What a new project renders.

use serde_json::json;

use super::{project, starter};
use crate::shipped::{config_map, name, of_kind, only};
use crate::support::{Scratch, assert_golden, assert_mentions};

const CHAIN: &str = "  first: {JOB, namespace: db}
  settings: {JOB, schedule: '@daily', depends_on: [first]}
  last: {unit_templates: [kube-job], script: scripts/hello.sh, depends_on: [settings]}
";

#[test]
fn each_project_gets_a_release_name_that_a_second_init_keeps() {
    let scratch = Scratch::new(&[]);
    let release_of = |folder: &str, flags: &[&str]| {
        scratch.unitize(&[&["init", folder], flags].concat()).success();
        let rendered = scratch.unitize(&["render", "-f", folder]).objects();
        only(&rendered, "Job")["metadata"]["labels"]["unitize/release"].as_str().unwrap().to_owned()
    };
    let first = release_of("a/Ünï Jobs", &[]);
    assert!(first.starts_with("default.uni-jobs-"), "{first}");
    assert_ne!(release_of("b/Ünï Jobs", &[]), first);
    assert_eq!(release_of("a/Ünï Jobs", &[]), first);
    assert_eq!(release_of("c", &["--name", "007"]), "default.007");
    assert_mentions(&scratch.line("init d --name a:b").refusal(), &["cannot be the name of a release"]);
}

#[test]
fn all_of_a_unit_is_in_its_namespace_and_no_namespace_is_rendered() {
    let rendered = starter("  a: {JOB, namespace: shop}\n").line("render").objects();
    assert!(rendered.iter().all(|object| object["metadata"]["namespace"] == "shop"));
}

/// A change to the init container would make `kubectl apply` refuse the Jobs that users have.
#[test]
fn a_piped_job_waits_for_the_jobs_behind_its_dependencies() {
    assert_golden("units/order-in-pipe.yaml", &starter(CHAIN).line("render last --validate").success());
}

#[test]
fn an_edit_to_a_dependency_changes_only_what_the_waiting_job_reads() {
    let scratch = starter(CHAIN);
    let before = scratch.line("render last").objects();
    scratch.write("a.sh", "uptime\n");
    let after = scratch.line("render last").objects();
    assert_eq!(only(&before, "Job"), only(&after, "Job"));
    let awaited = config_map(&after, "-wait")["data"]["jobs"].as_str().unwrap();
    assert!(awaited.starts_with(name(only(&scratch.line("render first").objects(), "Job"))), "{awaited}");

    let skipping = scratch.line("render last --skip first").objects();
    assert_eq!(
        (only(&skipping, "Job"), &config_map(&skipping, "-wait")["data"]["jobs"]),
        (only(&after, "Job"), &json!(""))
    );
    scratch.edit("units.yaml", "namespace: db", "files: [gone]");
    assert_mentions(&scratch.line("render last").refusal(), &["waits for the Job of `first`", "--skip first"]);
}

#[test]
fn an_account_that_may_mount_no_token_gets_one_for_the_wait_alone() {
    let scratch = starter("  a: {JOB, retries: 0}\n  b: {JOB, service_account: web, depends_on: [a]}\n");
    let rendered = scratch.line("render b --validate --set WAIT_IMAGE=mirror/kubectl:1").objects();
    let pod = &only(&rendered, "Job")["spec"]["template"]["spec"];
    assert_eq!(pod["initContainers"][0]["image"], "mirror/kubectl:1");
    assert!(
        pod["initContainers"].to_string().contains("serviceaccount")
            && !pod["containers"].to_string().contains("serviceaccount")
    );
}

#[test]
fn an_older_file_is_told_of_the_setting_and_renders_as_before() {
    let scratch = project("units:\n  a: {unit_templates: [job]}\n  b: {unit_templates: [job], depends_on: [a]}\n");
    let outcome = scratch.line("render");
    assert_mentions(&outcome.stderr, &["order_in_pipe: true", "units.yaml:6:43"]);
    assert_eq!(scratch.line("export").stderr, "");
    scratch.edit("units.yaml", "version: 2", "version: 2, order_in_pipe: false");
    let silenced = scratch.line("render");
    assert_eq!((silenced.stdout, silenced.stderr), (outcome.stdout, String::new()));
}

#[test]
fn a_manual_job_reaches_kubectl_or_flux_only_on_request() {
    let scratch = starter("  a: {JOB, run: manual}\n  b: {JOB, run: once}\n");
    let outcome = scratch.line("render");
    assert_mentions(&outcome.stderr, &["`run: once` has no effect"]);
    assert!(name(only(&outcome.objects(), "Job")).starts_with("b-"));
    assert_eq!(of_kind(&scratch.line("render a b").objects(), "Job").len(), 2);
    assert_eq!(only(&scratch.line("export a").objects(), "Kustomization")["spec"]["suspend"], true);
}

#[test]
fn each_mistake_about_runs_is_refused() {
    for (units, message) in [
        ("  a: {JOB, run: never}\n", "on-change, once, always or manual"),
        ("  a: {JOB, run: once, schedule: '@daily'}\n", "`run` has nothing to act on"),
        ("  a: {JOB, retries: 0}\n  b: {JOB, renamed_from: a}\n", "still a unit"),
        ("  b: {JOB, renamed_from: a}\n  c: {JOB, renamed_from: a}\n", "two units are renamed from `a`"),
    ] {
        assert_mentions(&starter(units).line("render").refusal(), &[message, "units.yaml:"]);
    }
}

#[test]
fn set_replaces_an_entry_of_env_as_it_is() {
    let outcome =
        starter("  a: {JOB, env: {A: old, B: old}}\n").unitize(&["render", "--validate", "--set", "A=$$1\n2"]);
    assert_eq!(outcome.stderr, "");
    assert_eq!(config_map(&outcome.objects(), "-env")["data"], json!({"A": "$$1\n2", "B": "old"}));
}

#[test]
fn an_encrypted_file_of_values_is_refused() {
    let scratch = starter("  a: {JOB, env: {TOKEN: '{{ .Values.token }}'}}\n");
    scratch.write("private.yaml", "token: ENC[AES256_GCM,data:x]\nsops:\n  mac: ENC[AES256_GCM,data:y]\n");
    assert_mentions(&scratch.line("render -f units.yaml -f private.yaml").refusal(), &["SOPS", "private.yaml:1:1"]);
}

#[test]
fn diff_says_first_which_jobs_will_run_and_folds_their_new_names() {
    let scratch =
        starter(&format!("{CHAIN}  slow: {{unit_templates: [kube-job], script: scripts/hello.sh, timeout: 1h}}\n"));
    scratch.commit_all();
    scratch.write("a.sh", "uptime\n");
    scratch.edit("units.yaml", "timeout: 1h", "timeout: 2h");
    assert_golden("units/diff-of-jobs.txt", &scratch.line("diff").findings());
}

#[test]
fn a_placeholder_or_password_in_env_is_a_finding_that_shows_no_password() {
    let fine =
        "A: '${HOME}/bin', DB_SECRET: db, USE_TOKEN: 'true', URL: 'ssh://git@host:22/a', TLS_PRIVATE_KEY: /tls/key";
    assert_eq!(starter(&format!("  a: {{JOB, env: {{{fine}}}}}\n")).line("check -o json").json(), json!([]));
    for (entry, rule) in [
        ("A: 'in ${JOB_TARGET_NAMESPACE}'", "env-placeholder"),
        ("A: '${UNKNOWN}'", "env-placeholder"),
        ("PGPASSWORD: hunter2", "password-in-env"),
        ("URL: 'postgres://app:hunter2@db/shop'", "password-in-env"),
        ("DSN: 'host=db Password=hunter2'", "password-in-env"),
    ] {
        let report = starter(&format!("  a: {{JOB, env: {{{entry}}}}}\n")).line("check").success();
        assert!(report.contains(rule) && !report.contains("hunter2"), "{report}");
    }
}

#[test]
fn an_edit_of_a_script_that_writes_a_secret_is_other_work() {
    let scratch = starter("  a: {JOB, retries: 0}\n");
    let script = "kubectl apply -f - <<END\nkind: Secret\nstringData:\n  key: $VALUE\nEND\n";
    scratch.write("a.sh", script);
    scratch.commit_all();
    scratch.write("a.sh", format!("{script}date\n"));
    assert_mentions(&scratch.line("diff").findings(), &["will run: a"]);
}
