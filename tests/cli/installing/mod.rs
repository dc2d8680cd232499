//! The GitHub Action and the container file.

mod comment;

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::fixtures::{config_map, one_unit};
use crate::sources::servers::{Server, response};
use crate::support::{Outcome, Scratch, assert_mentions, objects, project, run};

fn read(relative: &str) -> String {
    std::fs::read_to_string(project().join(relative)).unwrap()
}

/// A job on a runner: a checkout, and the files through which steps talk.
struct Job {
    checkout: Scratch,
    runner: Scratch,
}

impl Job {
    fn new(checkout: Scratch) -> Self {
        Self { checkout, runner: Scratch::new(&["output", "summary", "path", "env"].map(|name| (name, ""))) }
    }

    /// Runs the step with this name as `action.yml` has it. `given` holds all of the step's `env`, and may hold more.
    fn step(&self, name: &str, given: &[(&str, &str)]) -> Outcome {
        let action = objects(&read("action.yml")).remove(0);
        let step = action["runs"]["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap();
        let declared: Vec<_> = step["env"].as_object().unwrap().keys().map(String::as_str).collect();
        let mut own: Vec<_> = given.iter().map(|(name, _)| *name).collect();
        own.retain(|name| !name.starts_with("GITHUB_") && !name.starts_with("RUNNER_"));
        assert!(own.iter().all(|name| declared.contains(name)), "{own:?} are not all among {declared:?}");
        let binaries = Path::new(env!("CARGO_BIN_EXE_unitize")).parent().unwrap();
        let mut command = self.checkout.command("bash");
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command.envs(declared.iter().map(|name| (name, ""))).env("GITHUB_ACTION_PATH", project());
        for (name, file) in [("OUTPUT", "output"), ("STEP_SUMMARY", "summary"), ("PATH", "path"), ("ENV", "env")] {
            command.env(format!("GITHUB_{name}"), self.runner.path(file));
        }
        command.env("RUNNER_TEMP", self.runner.path("")).env("GITHUB_REPOSITORY", "team/fleet").env("no_proxy", "*");
        run(command.envs(given.iter().copied()).args(["-e", "-c", step["run"].as_str().unwrap()]), "")
    }

    fn output(&self, name: &str) -> String {
        let outputs = self.runner.read("output");
        outputs.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default().into()
    }
}

fn pull_request() -> Job {
    let checkout = one_unit(&config_map("web", "a: one"), "");
    checkout.commit_all();
    checkout.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    Job::new(checkout)
}

fn diff(job: &Job, arguments: &str) -> Outcome {
    let run = [("GITHUB_SERVER_URL", "https://forge.example"), ("GITHUB_RUN_ID", "7"), ("GITHUB_BASE_REF", "main")];
    job.step("Diff", &[&run[..], &[("ARGS", arguments)]].concat())
}

#[test]
#[ignore = "needs bash"]
fn the_diff_step_fails_only_if_the_diff_does() {
    let job = pull_request();
    diff(&job, "-f flux.yaml").success();
    assert_eq!(job.output("changed"), "false");
    job.checkout.edit("app/objects.yaml", "one", "two");
    job.checkout.commit_all();
    diff(&job, "-f\n  flux.yaml").success();
    let text = std::fs::read_to_string(job.output("file")).unwrap();
    assert_mentions(&text, &["1 to update", "+     two"]);
    assert!(job.output("changed") == "true" && job.runner.read("summary").ends_with(&text));

    let job = pull_request();
    assert_eq!((diff(&job, "-f absent.yaml").status, job.output("changed")), (1, String::new()));
    assert_mentions(
        &job.runner.read("summary"),
        &["The diff failed", "https://forge.example/team/fleet/actions/runs/7"],
    );
}

#[test]
#[ignore = "needs bash"]
fn the_check_step_fails_on_a_new_error_alone_and_works_from_a_shallow_clone() {
    let origin = one_unit(&config_map("old", "a: one"), "");
    origin.commit_all();
    origin.git(&["branch", "-M", "main"]);
    origin.git(&["checkout", "-q", "-b", "topic"]);
    // More commits than the first fetch brings.
    (0..20).for_each(|_| origin.commit_all());
    let job = Job::new(Scratch::new(&[]));
    job.checkout.git(&["clone", "-q", "--depth=1", &format!("file://{}", origin.path("").display()), "."]);
    let target = ("GITHUB_BASE_REF", "main");
    let check = |more| job.step("Check", &[target, ("ARGS", "-f flux.yaml --ignore data"), ("CHECK_ARGS", more)]);
    assert_eq!(check("").status, 2);
    job.step("Fetch the base", &[target]).success();
    assert_eq!(check("").success(), "");
    job.checkout.write("app/new.yaml", config_map("new", ""));
    assert!(check("").findings().starts_with("::error file=app/new.yaml"));
    check("--allow missing-namespace").success();
}

#[test]
#[ignore = "needs bash"]
fn arguments_stay_text() {
    let job = pull_request();
    let name = "$(touch ran) `touch ran`; *.yaml";
    job.checkout.write(name, job.checkout.read("flux.yaml"));
    diff(&job, &format!("-f '{name}'")).success();
    assert!(!job.checkout.path("ran").exists());
    assert_ne!(diff(&job, "-f 'flux.yaml").status, 0);
}

#[test]
fn no_expression_is_written_into_a_script() {
    let action = objects(&read("action.yml")).remove(0);
    let scripts: Vec<_> =
        action["runs"]["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str()).collect();
    assert!(scripts.len() == 5 && scripts.iter().all(|script| !script.contains("${{")));
}

/// A release as the workflow packs it, whose `SHA256SUMS` is made from `signed` if that is given.
fn release(target: &str, signed: Option<&[u8]>) -> Server {
    let (name, files) = (format!("unitize-v1.2.3-{target}"), Scratch::new(&[]));
    files.write(&format!("{name}/unitize"), target);
    run(files.command("tar").args(["-czf", "archive", &name]), "").success();
    let archive = std::fs::read(files.path("archive")).unwrap();
    let sums = format!("{:x}  {name}.tar.gz\n", Sha256::digest(signed.unwrap_or(&archive)));
    Server::start(move |request| match request.target.strip_prefix("/makers/unitize/releases/download/v1.2.3/") {
        Some("SHA256SUMS") => response("200 OK", &sums),
        Some(file) if file == format!("{name}.tar.gz") => response("200 OK", &archive),
        _ => response("404 Not Found", ""),
    })
}

fn install(server: &Server, version: &str, [os, arch]: [&str; 2]) -> (Job, Outcome) {
    let (job, url) = (Job::new(Scratch::new(&[])), format!("http://{}", server.address));
    let action = [("VERSION", version), ("ACTION_REF", "v1.2.3"), ("ACTION_REPOSITORY", "makers/unitize")];
    let runner = [("GITHUB_SERVER_URL", url.as_str()), ("RUNNER_OS", os), ("RUNNER_ARCH", arch)];
    let outcome = job.step("Install unitize", &[action, runner].concat());
    (job, outcome)
}

#[test]
#[ignore = "needs bash, curl and tar"]
fn each_runner_gets_an_archive_that_the_release_workflow_builds() {
    let workflow = objects(&read(".github/workflows/release.yml")).remove(0);
    let built = workflow["jobs"]["build"]["strategy"]["matrix"]["include"].as_array().unwrap();
    let targets = built.iter().filter_map(|entry: &Value| entry["target"].as_str());
    for (target, runner) in targets.zip([["Linux", "X64"], ["Linux", "ARM64"], ["macOS", "X64"], ["macOS", "ARM64"]]) {
        let (job, outcome) = install(&release(target, None), "", runner);
        outcome.success();
        let binary = Path::new(job.runner.read("path").trim_end()).join("unitize");
        assert_eq!(std::fs::read_to_string(binary).unwrap(), target);
        assert!(job.runner.read("env").starts_with("UNITIZE_CACHE_DIR=/"));
    }
}

#[test]
#[ignore = "needs bash, curl and tar"]
fn a_doubtful_release_is_not_installed() {
    let server = release("x86_64-unknown-linux-musl", Some(b"another archive"));
    for (version, arch, complaint) in [
        ("", "X64", "does not have the checksum"),
        ("v9.9.9", "X64", "cannot download"),
        ("../v1.2.3", "X64", "must be 'source' or a release's tag"),
        ("", "X86", "no release is built"),
    ] {
        let (job, outcome) = install(&server, version, ["Linux", arch]);
        assert_mentions(&outcome.findings(), &["::error::", complaint]);
        assert_eq!(job.runner.read("path"), "");
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_action_has_the_inputs_and_outputs_that_the_manual_lists() {
    let page = read("docs/ci.md");
    let table = page.split("| Input |").nth(1).unwrap().lines().skip(2).take_while(|line| line.starts_with('|'));
    let inputs = table.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2));
    let given: Vec<_> = inputs.map(|input| format!("{input}: a")).collect();
    assert_eq!(given.len(), objects(&read("action.yml"))[0]["inputs"].as_object().unwrap().len());
    let workflow = format!(
        "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n    - {{id: own, uses: ./, with: {{{}}}}}\n    \
         - run: 'true'\n      env: {{A: '${{{{ steps.own.outputs.changed }}}} ${{{{ steps.own.outputs.file }}}}'}}\n",
        given.join(", ")
    );
    let scratch = Scratch::new(&[("action.yml", &read("action.yml")), (".github/workflows/a.yml", &workflow)]);
    scratch.commit_all();
    let outcome = run(&mut scratch.command("actionlint"), "");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, ""));
}

#[test]
fn the_container_holds_what_a_tested_command_installs() {
    let file = read("Dockerfile");
    let (command, root) = file.lines().find_map(|line| line.strip_prefix("RUN ")?.split_once(" --root ")).unwrap();
    assert!(read(".ci/install").contains(command));
    assert!(file.contains(&format!("COPY --from=build {root}/bin/unitize ")));
}
