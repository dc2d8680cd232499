//! The cache is never believed blindly, and does not grow for ever.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Barrier};
use std::time::{Duration, SystemTime};

use super::checkouts::{Origin, bytes_in_cache};
use super::{plain_repository, registry, releases, render, with_release};
use crate::fixtures::{config_map, unit};
use crate::sources::servers::{Server, response};
use crate::support::{Scratch, assert_mentions, objects};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A project that fills the cache with each kind of entry: an index and its archive, a tag's manifest and its layer, a
/// file, and git as a branch, a range of tags, a pinned commit and a remote base.
fn with_every_kind_of_entry() -> Scratch {
    let server = Server::start(|request| match request.target.as_str() {
        "/file.yaml" => response("200 OK", config_map("file", "")),
        target if target.starts_with("/v2/") => registry(request, "one"),
        _ => plain_repository(request),
    });
    let scratch = Scratch::new(&[("origin/base/kustomization.yaml", "namePrefix: base-\nresources: [map.yaml]")]);
    let (origin, address) = (Origin(&scratch), &server.address);
    for path in ["base/map", "deploy/a", "deploy/b"] {
        scratch.write(&format!("origin/{path}.yaml"), config_map(&path.replace('/', "-"), ""));
    }
    let pinned = origin.commit();
    scratch.git(&["-C", "origin", "tag", "v1.0.0"]);
    scratch.write("origin/deploy/c.yaml", config_map("deploy-c", ""));
    origin.commit();
    scratch.write(
        "local/kustomization.yaml",
        format!("resources:\n- {}//base\n- http://{address}/file.yaml", origin.url()),
    );
    let units = [
        unit("local", "sourceRef: {kind: GitRepository, name: flux-system}"),
        origin.unit("branch", "ref: {branch: main}"),
        origin.unit("range", "ref: {semver: 1.x}"),
        origin.unit("pinned", &format!("ref: {{commit: '{pinned}'}}")),
        releases(&format!("http://{address}"), ["web"], "1.0.0"),
        releases(&format!("oci://{address}/team"), ["db"], "1.0.0"),
    ];
    scratch.write("flux.yaml", units.concat());
    scratch
}

fn cached_files(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(scratch.cache()).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// Returns what was done. `other` is another file of the cache.
fn damage(file: &Path, other: &Path, random: &mut fastrand::Rng) -> &'static str {
    let (mut bytes, other_bytes) = (fs::read(file).unwrap(), fs::read(other).unwrap_or_default());
    // Git makes its packs read-only.
    fs::remove_file(file).unwrap();
    let at = random.usize(..bytes.len().max(1));
    let (what, content) = match random.u8(..7) {
        0 => return "removed",
        1 => return fs::create_dir(file).map(|()| "made a folder").unwrap(),
        2 => ("emptied", Vec::new()),
        3 => ("cut short", bytes[..at].to_vec()),
        4 => ("swapped", other_bytes),
        5 if !bytes.is_empty() => {
            bytes[at] ^= 1 << random.u8(..8);
            ("with a bit flipped", bytes)
        }
        _ => ("appended to", [&bytes[..], b"\n# more"].concat()),
    };
    fs::write(file, content).unwrap();
    what
}

/// `CACHE_DAMAGE_ROUNDS` sets how often each file is damaged.
#[test]
fn any_damage_gives_the_right_output_or_a_unit_that_is_not_rendered() {
    let scratch = with_every_kind_of_entry();
    let right = render(&scratch, "--fetch").success();
    assert_mentions(&right, &["base-base-map", "name: file", "branch-deploy-c", "range-deploy-b", "pinned-deploy-a"]);
    assert_mentions(&right, &["web-one", "db-one"]);
    let right_objects = objects(&right);
    let (mut random, mut refusals) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..std::env::var("CACHE_DAMAGE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap()) {
        let files = cached_files(&scratch);
        for file in files.iter().filter(|file| file.is_file()) {
            let what = damage(file, &files[random.usize(..files.len())], &mut random);
            let offline = render(&scratch, "--fetch --offline");
            let context = format!("{} {what}: {}", file.display(), offline.stderr);
            if offline.stdout != right {
                refusals += 1;
                assert!(offline.stderr.contains("is not rendered"), "{context}");
                let printed = objects(&offline.stdout);
                assert!(printed.iter().all(|object| right_objects.contains(object)), "{context}");
                // No unit comes out in part.
                for prefix in ["branch-", "range-", "pinned-"] {
                    let count = |text: &str| text.matches(&format!("name: {prefix}deploy")).count();
                    assert!([0, count(&right)].contains(&count(&offline.stdout)), "{context}");
                }
            }
            assert_eq!(render(&scratch, "--fetch").success(), right, "{context}");
        }
    }
    assert_eq!(render(&scratch, "--fetch --offline").success(), right);
    assert!(refusals >= 8, "only {refusals} damaged files were noticed");
}

fn age(files: &[PathBuf], by: Duration) {
    for file in files {
        File::open(file).unwrap().set_modified(SystemTime::now() - by).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn pruning_drops_what_was_not_used_and_only_what_is_ours() {
    let scratch = with_every_kind_of_entry();
    render(&scratch, "--fetch").success();
    let foreign = ["git/project/notes", "http/notes", "notes"].map(|name| scratch.cache().join(name));
    fs::create_dir_all(foreign[0].parent().unwrap()).unwrap();
    foreign.iter().for_each(|file| fs::write(file, "").unwrap());
    age(&cached_files(&scratch), 10 * DAY);
    let all = scratch.read("flux.yaml");
    let is_unused = |document: &str| ["{name: branch,", "{name: db,"].iter().any(|name| document.contains(name));
    scratch
        .write("flux.yaml", Vec::from_iter(all.split("---\n").filter(|document| !is_unused(document))).join("---\n"));
    let used = render(&scratch, "--fetch --offline").success();
    let usage = scratch.line("cache").success();
    assert_eq!(Path::new(usage.lines().next().unwrap()), dunce::canonicalize(scratch.cache()).unwrap());
    assert_mentions(&usage, &["KiB  git repositories", "in all"]);
    assert_mentions(&scratch.line("cache --prune 2w").stderr, &["freed 0 B"]);
    scratch.line("cache --prune 7d").success();
    scratch.write("flux.yaml", all);
    let pruned = render(&scratch, "--fetch --offline");
    assert_eq!(pruned.stdout, used);
    assert_mentions(&pruned.stderr, &["is not rendered", "units: branch, db"]);
    assert_mentions(&scratch.line("cache --clear").success(), &["0 B  in all"]);
    assert_eq!(bytes_in_cache(&scratch), 0);
    assert!(foreign.iter().all(|file| file.exists()));
    assert_mentions(&scratch.line("cache --prune soon").refusal(), &["such as 7d"]);
}

#[cfg(unix)]
#[test]
fn a_run_drops_what_went_unused_for_a_month_of_work_but_not_during_a_break() {
    let server = Server::start(|request| registry(request, "one"));
    let scratch = with_release(&format!("oci://{}/team", server.address));
    render(&scratch, "").success();
    let is_cached = || {
        let blobs = scratch.cache().join("blobs");
        cached_files(&scratch).iter().any(|file| file.starts_with(&blobs))
    };
    scratch.write("other/kustomization.yaml", format!("resources: ['http://{}/a/b/c.yaml']", server.address));
    age(&cached_files(&scratch), 90 * DAY);
    scratch.line("build other");
    assert!(is_cached());
    age(&[scratch.cache().join("pruned")], 2 * DAY);
    scratch.line("build other --offline");
    assert!(is_cached());
    scratch.line("build other");
    assert!(!is_cached());
}

#[test]
fn a_repository_is_not_cleared_under_a_run() {
    let meeting = Arc::new(Barrier::new(2));
    let at_server = meeting.clone();
    let server = Server::start(move |_| {
        at_server.wait();
        at_server.wait();
        response("200 OK", "{apiVersion: v1, kind: ConfigMap, metadata: {name: late}}")
    });
    // The patch is read from the repository only after the file has come.
    let kustomization = format!("resources: ['http://{}/late.yaml']\npatches: [{{path: patch.yaml}}]", server.address);
    let scratch = Scratch::new(&[
        ("origin/kustomization.yaml", &kustomization),
        ("origin/patch.yaml", &config_map("late", "is: patched")),
    ]);
    let origin = Origin(&scratch);
    origin.commit();
    std::thread::scope(|scope| {
        let build = scope.spawn(|| scratch.line(&format!("build {}", origin.url())));
        meeting.wait();
        let clearing = scratch.line("cache --clear");
        meeting.wait();
        assert_mentions(&clearing.stderr, &["kept 1 git source"]);
        assert_mentions(&build.join().unwrap().success(), &["patched"]);
    });
}
