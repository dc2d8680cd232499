//! Remote bases from repositories in a scratch folder, and remote files from a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Outcome, Scratch, assert_mentions, objects, run};

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

/// Commits a base with one ConfigMap to the folder `base` of a repository, and returns the commit's id.
fn publish(scratch: &Scratch, repository: &str, name: &str) -> String {
    scratch.write(&format!("{repository}/base/kustomization.yaml"), "resources: [map.yaml]\n");
    scratch.write(&format!("{repository}/base/map.yaml"), config_map(name));
    commit(scratch, repository)
}

fn commit(scratch: &Scratch, repository: &str) -> String {
    scratch.git(&["init", repository]);
    scratch.git(&["-C", repository, "add", "."]);
    scratch.git(&["-C", repository, "commit", "-m", "change"]);
    scratch.git(&["-C", repository, "rev-parse", "HEAD"]).trim().to_owned()
}

fn url(scratch: &Scratch, rest: &str) -> String {
    format!("file://{}{rest}", scratch.path("origin").display())
}

fn use_resource(scratch: &Scratch, url: &str) {
    scratch.write("app/kustomization.yaml", format!("namePrefix: app-\nresources:\n- {url}\n"));
}

fn build_with(scratch: &Scratch, url: &str, environment: &[(&str, &str)]) -> Outcome {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    run(command.args(["build", url]).envs(environment.iter().copied()), "")
}

/// Serves one file and 404 for all else. Returns the address and the number of requests so far.
fn serve(path: &'static str, body: String) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, requests) = (listener.local_addr().unwrap().to_string(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            counter.fetch_add(1, Ordering::SeqCst);
            let found = head.first().is_some_and(|line| line.starts_with(&format!("GET {path} ")));
            let (status, body) = if found { ("200 OK", body.as_str()) } else { ("404 Not Found", "") };
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .ok();
        }
    });
    (address, requests)
}

#[test]
fn a_branch_is_fetched_again_unless_offline() {
    let scratch = Scratch::new(&[]);
    publish(&scratch, "origin", "one");
    use_resource(&scratch, &url(&scratch, "//base?ref=main"));
    assert_mentions(
        &scratch.unitize(&["build", "app", "--offline"]).refusal(),
        &["--offline", "kustomization.yaml:3:3"],
    );
    assert_eq!(scratch.unitize(&["build", "app"]).success(), config_map("app-one"));
    publish(&scratch, "origin", "two");
    assert_eq!(scratch.unitize(&["build", "app", "--offline"]).success(), config_map("app-one"));
    assert_eq!(scratch.unitize(&["build", "app"]).success(), config_map("app-two"));
}

#[test]
fn a_pinned_commit_outlives_its_repository() {
    let scratch = Scratch::new(&[]);
    let pinned = publish(&scratch, "origin", "one");
    publish(&scratch, "origin", "two");
    use_resource(&scratch, &url(&scratch, &format!("//base?ref={pinned}")));
    assert_eq!(scratch.unitize(&["build", "app"]).success(), config_map("app-one"));
    fs::rename(scratch.path("origin"), scratch.path("gone")).unwrap();
    assert_eq!(scratch.unitize(&["build", "app"]).success(), config_map("app-one"));
}

#[test]
fn a_url_is_built_directly_by_several_runs_at_once() {
    let scratch = Scratch::new(&[]);
    publish(&scratch, "origin", "one");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope
                .spawn(|| assert_eq!(build_with(&scratch, &url(&scratch, "//base"), &[]).success(), config_map("one")));
        }
    });
}

#[test]
fn origin_annotations_name_the_repository() {
    let scratch = Scratch::new(&[]);
    publish(&scratch, "origin", "one");
    let base = url(&scratch, "//base?ref=main");
    scratch.write("app/kustomization.yaml", format!("buildMetadata: [originAnnotations]\nresources:\n- {base}\n"));
    let built = objects(&scratch.unitize(&["build", "app"]).success());
    let expected = format!("path: base/map.yaml\nrepo: {}\nref: main\n", url(&scratch, ""));
    assert_eq!(built[0]["metadata"]["annotations"]["config.kubernetes.io/origin"], expected);
}

#[test]
fn bad_refs_and_folders_are_named() {
    let scratch = Scratch::new(&[]);
    publish(&scratch, "origin", "one");
    for (rest, reason) in [
        ("//base?ref=no-such-ref", "couldn't find remote ref no-such-ref"),
        ("//base?ref=--all", "not the name of a branch"),
        ("//no-such-folder", "no-such-folder"),
    ] {
        use_resource(&scratch, &url(&scratch, rest));
        assert_mentions(&scratch.unitize(&["build", "app"]).refusal(), &[reason, "kustomization.yaml:3:3"]);
    }
}

#[cfg(unix)]
#[test]
fn a_remote_base_stays_inside_its_repository() {
    let scratch = Scratch::new(&[("local/kustomization.yaml", "resources: [map.yaml]\n")]);
    scratch.write("local/map.yaml", config_map("private"));
    scratch.write("origin/folder/kustomization.yaml", "resources: [../link]\n");
    scratch.write("origin/file/kustomization.yaml", "resources: [../link/map.yaml]\n");
    std::os::unix::fs::symlink(scratch.path("local"), scratch.path("origin/link")).unwrap();
    publish(&scratch, "origin", "one");
    let build = |folder: &str| {
        use_resource(&scratch, &url(&scratch, folder));
        scratch.unitize(&["build", "app", "--load-restrictor", "LoadRestrictionsNone"])
    };
    assert_eq!(build("//base").success(), config_map("app-one"));
    for folder in ["//link", "//folder", "//file"] {
        assert_mentions(&build(folder).refusal(), &["link"]);
    }
}

#[test]
fn submodules_come_along_unless_declined() {
    let scratch = Scratch::new(&[("origin/kustomization.yaml", "resources: [shared/base]\n")]);
    scratch.git(&["config", "--global", "protocol.file.allow", "always"]);
    publish(&scratch, "library", "shared");
    commit(&scratch, "origin");
    scratch.git(&["-C", "origin", "submodule", "add", "../library", "shared"]);
    commit(&scratch, "origin");
    assert_eq!(build_with(&scratch, &url(&scratch, ""), &[]).success(), config_map("shared"));
    assert_mentions(&build_with(&scratch, &url(&scratch, "?submodules=false"), &[]).refusal(), &["shared/base"]);
}

#[cfg(unix)]
#[test]
fn a_fetched_tree_runs_no_program() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new(&[]);
    let (marker, hook) = (scratch.path("ran"), scratch.path("origin/hooks/post-checkout"));
    scratch.write("origin/hooks/post-checkout", format!("#!/bin/sh\ntouch '{}'\n", marker.display()));
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let first = publish(&scratch, "origin", "one");
    scratch.git(&["config", "--global", "core.hooksPath", "hooks"]);
    scratch.git(&["config", "--global", "protocol.allow", "always"]);
    assert_eq!(build_with(&scratch, &url(&scratch, "//base"), &[]).success(), config_map("one"));

    let program = hook.display();
    for settings in [format!("url = ext::{program}"), format!("url = ../origin\nupdate = !{program}")] {
        scratch.write("origin/.gitmodules", format!("[submodule \"inner\"]\npath = inner\n{settings}\n"));
        scratch.git(&["-C", "origin", "add", ".gitmodules"]);
        scratch.git(&["-C", "origin", "update-index", "--add", "--cacheinfo", &format!("160000,{first},inner")]);
        scratch.git(&["-C", "origin", "commit", "-m", "add a submodule"]);
        for environment in [&[][..], &[("GIT_ALLOW_PROTOCOL", "file:ext")]] {
            assert_mentions(&build_with(&scratch, &url(&scratch, "//base"), environment).refusal(), &["submodule"]);
        }
    }
    assert!(!marker.exists());
}

#[test]
fn the_repository_of_a_calling_hook_is_left_alone() {
    let scratch = Scratch::new(&[]);
    publish(&scratch, "origin", "theirs");
    let head = publish(&scratch, "mine", "mine");
    let [folder, index, tree] =
        ["mine/.git", "mine/.git/index", "mine"].map(|path| scratch.path(path).display().to_string());
    let environment = [("GIT_DIR", folder.as_str()), ("GIT_INDEX_FILE", &index), ("GIT_WORK_TREE", &tree)];
    assert_eq!(build_with(&scratch, &url(&scratch, "//base"), &environment).success(), config_map("theirs"));
    assert_eq!(scratch.git(&["-C", "mine", "rev-parse", "HEAD"]).trim(), head);
    assert_eq!(scratch.git(&["-C", "mine", "status", "--porcelain"]), "");
}

#[test]
fn a_missing_git_is_named() {
    let scratch = Scratch::new(&[]);
    let empty = scratch.path("no-programs").display().to_string();
    assert_mentions(
        &build_with(&scratch, &url(&scratch, "//base"), &[("PATH", &empty)]).refusal(),
        &["cannot run git"],
    );
}

#[test]
fn a_file_is_downloaded_again_unless_offline() {
    let scratch = Scratch::new(&[]);
    let (address, requests) = serve("/releases/v1/map.yaml", config_map("served"));
    use_resource(&scratch, &format!("http://{address}/releases/v1/map.yaml"));
    assert_mentions(&scratch.unitize(&["build", "app", "--offline"]).refusal(), &["--offline"]);
    for (arguments, total) in [(&["build", "app"][..], 1), (&["build", "app", "--offline"], 1), (&["build", "app"], 2)]
    {
        assert_eq!(scratch.unitize(arguments).success(), config_map("app-served"));
        assert_eq!(requests.load(Ordering::SeqCst), total);
    }
}

#[test]
fn a_patch_may_be_remote() {
    let scratch = Scratch::new(&[("map.yaml", &config_map("local"))]);
    let (address, _) = serve("/patch.yaml", config_map("local") + "data:\n  from: server\n");
    scratch
        .write("kustomization.yaml", format!("resources: [map.yaml]\npatches:\n- path: http://{address}/patch.yaml\n"));
    assert_eq!(objects(&scratch.unitize(&["build", "."]).success())[0]["data"]["from"], "server");
}

#[test]
fn errors_show_no_credentials() {
    let scratch = Scratch::new(&[]);
    let (address, _) = serve("/broken.yaml?token=hunter2", "a: [".to_owned());
    for rest in ["missing.yaml?token=hunter2", "broken.yaml?token=hunter2", "team/repo//base?ref=main"] {
        let url = format!("http://me:hunter2@{address}/{rest}");
        use_resource(&scratch, &url);
        let stderr = scratch.unitize(&["build", "app"]).refusal();
        assert!(stderr.contains(&address) && !stderr.contains("hunter2"), "{stderr}");
        let stderr = scratch.unitize(&["build", &url, "--offline"]).refusal();
        assert!(!stderr.contains("hunter2"), "{stderr}");
    }
}
