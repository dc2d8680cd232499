//! GitRepositories from a git server on loopback.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::servers::{LOGIN, Request, Server, Trap, response};
use super::{cluster, maps, render, source, unit_on};
use crate::fixtures::config_map;
use crate::support::{Scratch, assert_mentions};

/// A repository whose folder `deploy` has one ConfigMap, named after the commit.
struct Origin(Scratch);

impl Origin {
    fn new() -> Arc<Self> {
        let origin = Self(Scratch::new(&[]));
        origin.publish("first");
        Arc::new(origin)
    }

    fn publish(&self, name: &str) -> String {
        self.0.write("deploy/map.yaml", config_map(name, ""));
        self.0.commit_all();
        self.0.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    /// Version 2 of git's protocol over HTTP.
    fn answer(&self, request: &Request) -> Vec<u8> {
        let is_greeting = request.target.contains("/info/refs");
        let mut command = self.0.command("git");
        command.args(["upload-pack", "--stateless-rpc"]).args(is_greeting.then_some("--advertise-refs")).arg(".");
        let mut child =
            command.env("GIT_PROTOCOL", "version=2").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        let kind = if is_greeting { "advertisement" } else { "result" };
        response(
            &format!("200 OK\nContent-Type: application/x-git-upload-pack-{kind}"),
            child.wait_with_output().unwrap().stdout,
        )
    }

    /// `answer` may change or replace what git would say.
    fn serve(self: &Arc<Self>, answer: impl Fn(&Request, Vec<u8>) -> Vec<u8> + Send + Sync + 'static) -> Server {
        let origin = self.clone();
        Server::start(move |request| answer(request, origin.answer(request)))
    }
}

fn objects(server: &Server, spec: &str) -> String {
    let spec = format!("url: 'http://{}/team/app.git', {spec}", server.address);
    source("GitRepository", "far", &spec) + &unit_on("app", "GitRepository/far", "deploy")
}

const MAIN: &str = "ref: {branch: main}";

#[test]
fn each_kind_of_ref_is_fetched() {
    let origin = Origin::new();
    origin.0.git(&["branch", "master"]);
    let commit = origin.publish("pinned");
    for tag in ["v1.2.0", "v1.10.0", "v1.11", "v1.12.0-rc.1", "v2.0.0"] {
        origin.publish(tag);
        origin.0.git(&["tag", "-a", "-m", "release", tag]);
    }
    origin.publish("latest");
    let server = origin.serve(|_, answer| answer);
    for (reference, expected) in [
        ("", "first"),
        ("branch: main", "latest"),
        ("tag: v1.2.0, semver: 2.x, branch: main", "v1.2.0"),
        ("semver: 1.x", "v1.10.0"),
        ("name: refs/tags/v2.0.0, tag: v1.2.0", "v2.0.0"),
        (&format!("commit: '{commit}', branch: main"), "pinned"),
    ] {
        let scratch = cluster(&objects(&server, &format!("ref: {{{reference}}}")));
        assert_eq!(maps(render(&scratch, "--fetch")), [expected], "{reference}");
        let asked = server.requests("").len();
        assert_eq!(
            maps(render(&scratch, if expected == "pinned" { "--fetch" } else { "--fetch --offline" })),
            [expected]
        );
        assert_eq!(server.requests("").len(), asked);
    }
    for (reference, reason) in
        [("semver: 3.x", "no tag of"), ("semver: 'x y z'", "not a range"), ("tag: none", "couldn't find")]
    {
        let scratch = cluster(&objects(&server, &format!("ref: {{{reference}}}")));
        assert_mentions(&render(&scratch, "--fetch").refusal(), &[reason, "root/objects.yaml:5:"]);
    }
}

#[test]
fn nothing_is_asked_without_fetch_or_offline() {
    let server = Origin::new().serve(|_, answer| answer);
    let scratch = cluster(&objects(&server, MAIN));
    assert_mentions(&render(&scratch, "").stderr, &["`app` is not rendered", "use --fetch"]);
    let outcome = render(&scratch, "--fetch --offline");
    assert_mentions(&outcome.stderr, &["`app` is not rendered", "not in the cache"]);
    assert!(maps(outcome).is_empty() && server.requests("").is_empty());
}

#[test]
fn both_sides_of_a_diff_and_all_units_share_one_fetch() {
    let server = Origin::new().serve(|_, answer| answer);
    let scratch = cluster(&(objects(&server, MAIN) + &unit_on("again", "GitRepository/far", ".")));
    scratch.commit_all();
    scratch.on_flux("diff -r --fetch").success();
    assert_eq!(server.requests("/info/refs").len(), 1);
}

#[test]
fn a_fetched_file_is_shown_under_its_url() {
    let origin = Origin::new();
    origin.publish("[");
    let server = origin.serve(|_, answer| answer);
    let stderr = render(&cluster(&objects(&server, MAIN)), "--fetch").refusal();
    assert_mentions(&stderr, &[&format!("<http://{}/team/app.git at main (", server.address), ")>/deploy/map.yaml:"]);
}

#[test]
fn a_given_unit_and_its_children_use_a_source_that_is_plainly_another() {
    let origin = Origin::new();
    origin.0.write("deploy/child.yaml", unit_on("child", "GitRepository/far", "more"));
    origin.0.write("more/map.yaml", config_map("inner", ""));
    origin.publish("outer");
    let scratch = Scratch::new(&[("flux.yaml", &objects(&origin.serve(|_, answer| answer), MAIN))]);
    assert_eq!(maps(render(&scratch, "--fetch")), ["inner", "outer"]);
    scratch.write("deploy/map.yaml", config_map("local", ""));
    assert_eq!(maps(render(&scratch, "--fetch")), ["local"]);
}

#[test]
fn the_login_is_that_of_the_users_git_and_stays_with_its_server() {
    let origin = Origin::new();
    let challenge = || response("401 Unauthorized\nWWW-Authenticate: Basic realm=\"test\"", "");
    let guard =
        move |request: &Request, answer| if request.header("authorization") == LOGIN { answer } else { challenge() };
    let (server, elsewhere) = (origin.serve(guard), origin.serve(guard));
    let scratch = cluster(&objects(&server, MAIN));
    assert_mentions(&render(&scratch, "--fetch").refusal(), &["credential helper"]);
    let log_in = |server: &Server| {
        let helper = "!f() { echo username=me; echo password=hunter2; }; f";
        scratch.git(&["config", "--global", &format!("credential.http://{}.helper", server.address), helper]);
    };
    log_in(&server);
    assert_eq!(maps(render(&scratch, "--fetch")), ["first"]);

    let target = elsewhere.address.clone();
    let moved = origin.serve(move |request, _| {
        guard(request, response(&format!("302 Found\nLocation: http://{target}{}", request.target), ""))
    });
    log_in(&moved);
    scratch.write("root/objects.yaml", objects(&moved, MAIN));
    assert!(!render(&scratch, "--fetch").refusal().contains("hunter2"));
    let redirected = elsewhere.requests("");
    assert!(!redirected.is_empty() && redirected.iter().all(|request| request.header("authorization").is_empty()));
}

#[test]
fn a_busy_server_is_asked_again_and_a_silent_one_times_out() {
    let (origin, is_first) = (Origin::new(), AtomicBool::new(true));
    let busy = origin
        .serve(move |_, answer| if is_first.swap(false, Ordering::SeqCst) { response("503 Busy", "") } else { answer });
    assert_eq!(maps(render(&cluster(&objects(&busy, MAIN)), "--fetch")), ["first"]);
    let silent = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(10));
        Vec::new()
    });
    assert_mentions(
        &render(&cluster(&objects(&silent, "timeout: 500ms")), "--fetch").refusal(),
        &["timed out after 500ms"],
    );
}

#[test]
fn a_killed_run_and_runs_at_once_leave_the_cache_sound() {
    let trap = Trap::new();
    let set = trap.clone();
    let has_pack = |answer: &[u8]| answer.windows(8).any(|word| word == b"packfile");
    let server = Origin::new().serve(move |_, answer| if has_pack(&answer) { set.pass(answer) } else { answer });
    let scratch = cluster(&objects(&server, MAIN));
    trap.kill_a_run(&scratch);
    assert_mentions(&render(&scratch, "--fetch --offline").stderr, &["not in the cache"]);
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| assert_eq!(maps(render(&scratch, "--fetch")), ["first"]))))
    });
}

#[test]
fn a_mirror_stands_in_for_sources_bases_and_files() {
    let origin = Origin::new();
    origin.0.write("base/kustomization.yaml", "namePrefix: base-\nresources: [map.yaml]");
    origin.0.write("base/map.yaml", config_map("map", ""));
    origin.0.write("file.yaml", config_map("file", ""));
    origin.publish("second");
    let mirror = origin.serve(|request, answer| {
        if request.target.ends_with(".yaml") { response("200 OK", config_map("file", "")) } else { answer }
    });
    let server = Server::start(|_| response("404 Not Found", ""));
    let scratch = cluster(&(objects(&server, MAIN) + &unit_on("local", "GitRepository/fleet", "local")));
    let url = format!("http://{}/team/app", server.address);
    scratch.write("local/kustomization.yaml", format!("resources:\n- {url}.git//base?ref=main\n- {url}/file.yaml"));
    assert_mentions(
        &render(&scratch, "--offline").stderr,
        &["`local` is not rendered", "local/kustomization.yaml:2:3"],
    );
    let to_server = format!("--fetch --mirror http://{}=http://{}", server.address, mirror.address);
    let to_folder = format!("{to_server} --offline --mirror {url}={}", origin.0.path("").display());
    for flags in [to_folder, to_server] {
        assert_eq!(maps(render(&scratch, &flags)), ["base-map", "file", "second"], "{flags}");
    }
    assert!(server.requests("").is_empty());
}
