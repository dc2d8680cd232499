//! Builds generated trees with kustomize and with unitize, and compares the bytes. An even seed gives a tree of
//! bases and overlays, and an odd one a chain of patches and replacements on one object.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `DIFFERENTIAL_TREES` | How many trees | 400 |
//! | `DIFFERENTIAL_SEED` | The first tree's seed | 0 |
//! | `DIFFERENTIAL_KEEP` | A folder that gets each disagreeing tree as `SEED/`; build its `top` | none |
//! | `DIFFERENTIAL_BINARY` | The unitize to test | the one built with the tests |

mod chains;
mod dice;
mod generators;
mod objects;
mod patches;
mod references;
mod scalars;
mod transformers;
mod tree;
mod yaml;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use tree::Tree;

const TIME_LIMIT: Duration = Duration::from_secs(60);

enum Verdict {
    Built,
    Refused,
    /// kustomize's own output changes between runs.
    Unstable,
    Disagreed(String),
}

struct Run {
    /// `None` if it was killed, by a signal or for taking too long.
    status: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

#[test]
#[ignore = "needs kustomize"]
fn generated_trees_build_as_in_kustomize() {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let (first, count) = (number("DIFFERENTIAL_SEED", 0), number("DIFFERENTIAL_TREES", 400));
    let binary = env::var_os("DIFFERENTIAL_BINARY").map_or(env!("CARGO_BIN_EXE_unitize").into(), PathBuf::from);
    let binary = std::path::absolute(binary).unwrap();
    let next = AtomicU64::new(first);
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        seeds.take_while(|seed| *seed < first + count).map(|seed| (seed, judge(seed, &binary))).collect::<Vec<_>>()
    };
    let mut verdicts: Vec<_> = thread::scope(|scope| {
        [scope.spawn(work), scope.spawn(work)].into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    verdicts.sort_by_key(|(seed, _)| *seed);

    let (mut built, mut refused, mut unstable, mut disagreed) = (0, 0, 0, Vec::new());
    for (seed, verdict) in verdicts {
        match verdict {
            Verdict::Built => built += 1,
            Verdict::Refused => refused += 1,
            Verdict::Unstable => unstable += 1,
            Verdict::Disagreed(report) => {
                println!("=== seed {seed}: {report}\n");
                disagreed.push(seed);
            }
        }
    }
    println!("{count} trees: {built} built, {refused} refused by both, {unstable} unstable in kustomize");
    assert!(disagreed.is_empty(), "{} seeds disagree: {disagreed:?}", disagreed.len());
    // A handful of seeds, picked to look at one tree, says nothing about the generator.
    assert!(count < 20 || built * 2 > count, "most trees should build");
}

#[test]
fn a_seed_always_gives_the_same_tree() {
    for seed in 0..20 {
        assert_eq!(Tree::generate(seed).files, Tree::generate(seed).files);
        assert_ne!(Tree::generate(seed).files, Tree::generate(seed + 1).files);
    }
}

fn judge(seed: u64, binary: &Path) -> Verdict {
    let (tree, folder) = (Tree::generate(seed), tempfile::tempdir().unwrap());
    tree.write_to(folder.path());
    let kustomize = || build(Path::new("kustomize"), folder.path());
    let (expected, actual) = (kustomize(), build(binary, folder.path()));
    let report = match (expected.status, actual.status) {
        (Some(0), Some(0)) if expected.stdout == actual.stdout => return Verdict::Built,
        (Some(1..), Some(2)) if actual.stdout.is_empty() => return Verdict::Refused,
        (Some(0), Some(0)) => {
            format!("the output differs\n{}", first_lines(&diff(&expected.stdout, &actual.stdout), 24))
        }
        (theirs, ours) => format!(
            "kustomize exited with {theirs:?}, unitize with {ours:?} and {} bytes of output\n{}\n{}",
            actual.stdout.len(),
            complaint("kustomize", &expected),
            complaint("unitize", &actual),
        ),
    };
    if (0..3).any(|_| kustomize().stdout != expected.stdout) {
        return Verdict::Unstable;
    }
    if let Some(keep) = env::var_os("DIFFERENTIAL_KEEP") {
        let kept = Path::new(&keep).join(seed.to_string());
        tree.write_to(&kept);
        fs::write(kept.join("kustomize.out"), &expected.stdout).unwrap();
        fs::write(kept.join("unitize.out"), &actual.stdout).unwrap();
    }
    Verdict::Disagreed(report)
}

fn build(program: &Path, folder: &Path) -> Run {
    let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
    let mut command = Command::new(program);
    command.args(["build", tree::TOP]).current_dir(folder).stdin(Stdio::null());
    command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if started.elapsed() > TIME_LIMIT {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(2));
    }
    Run {
        status: child.wait().unwrap().code(),
        stdout: fs::read(stdout).unwrap(),
        stderr: String::from_utf8_lossy(&fs::read(stderr).unwrap()).into_owned(),
    }
}

fn diff(expected: &[u8], actual: &[u8]) -> String {
    let (expected, actual) = (String::from_utf8_lossy(expected), String::from_utf8_lossy(actual));
    let diff = similar::TextDiff::from_lines(expected.as_ref(), actual.as_ref());
    diff.unified_diff().context_radius(2).header("kustomize", "unitize").to_string()
}

/// What a failed run said, from its error on, without the warnings before it.
fn complaint(program: &str, run: &Run) -> String {
    let start = ["Error:", "error:", "panic"].iter().filter_map(|word| run.stderr.find(word)).min();
    let text = if run.status == Some(0) { "built it" } else { &run.stderr[start.unwrap_or(0)..] };
    format!("{program}: {}", first_lines(text, 8))
}

/// Long lines keep their end, which is where kustomize puts the cause.
fn first_lines(text: &str, count: usize) -> String {
    let shorten = |line: &str| match line.char_indices().rev().nth(300) {
        Some((start, _)) => format!("{}...{}", line.chars().take(20).collect::<String>(), &line[start..]),
        None => line.to_owned(),
    };
    text.lines().take(count).map(shorten).collect::<Vec<_>>().join("\n")
}
