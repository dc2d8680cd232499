//! Opens a project and an output folder that release 0.1.0 wrote. See `tests/data/released/README.md`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/released");
const EVERY_KEY: &str = "-f every-key/units.yaml -f every-key/settings.yaml";

/// A copy of the released project.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let (original, copy) = (Path::new(RELEASED).join("project"), tempfile::tempdir().unwrap());
        // So that a rewrite shows, however coarse the disk's clock is.
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        for (path, (bytes, _)) in files_in(&original) {
            let path = copy.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, bytes).unwrap();
            File::options().write(true).open(&path).unwrap().set_modified(long_ago).unwrap();
        }
        let project = Self(copy);
        assert!(project.command("git").args(["init", "--quiet"]).status().unwrap().success());
        project
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn unitize(&self, line: &str, expected_status: i32) -> String {
        let output = self.command(env!("CARGO_BIN_EXE_unitize")).args(line.split(' ')).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(expected_status), "{line}\n{stdout}{stderr}");
        stdout
    }
}

/// The content and time of each file, by its path below `folder`.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let files = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            let state = (fs::read(file.path()).unwrap(), file.metadata().unwrap().modified().unwrap());
            (file.path().strip_prefix(folder).unwrap().to_owned(), state)
        })
        .collect()
}

#[track_caller]
fn assert_as_released(name: &str, actual: &str) {
    let expected = fs::read_to_string(Path::new(RELEASED).join(name)).unwrap();
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual);
    assert!(expected == actual, "{name} differs:\n{}", diff.unified_diff());
}

#[test]
fn the_starter_renders_the_same_bytes_and_passes_its_checks() {
    let project = Project::new();
    assert_as_released("starter.yaml", &project.unitize("render", 0));
    project.unitize("check --deny warnings", 0);
}

#[test]
fn every_key_gives_the_same_names_and_checksums() {
    assert_as_released("every-key.yaml", &Project::new().unitize(&format!("render {EVERY_KEY}"), 0));
}

#[test]
fn the_output_folder_is_current_and_nothing_is_rewritten() {
    let project = Project::new();
    let before = files_in(project.0.path());
    assert_eq!(project.unitize(&format!("render {EVERY_KEY} --output-dir rendered --check"), 0), "");
    project.unitize(&format!("render {EVERY_KEY} --output-dir rendered"), 0);
    let after = files_in(project.0.path());
    let touched: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(touched.is_empty(), "{touched:?}");
}

#[test]
fn the_old_index_still_says_which_files_may_be_replaced() {
    let project = Project::new();
    let changed = format!("render {EVERY_KEY} --set RUNASUSER=4000 --output-dir rendered");
    project.unitize(&format!("{changed} --check"), 1);
    // The flag stands in for a value of a Secret, so it counts as secret.
    project.unitize(&format!("{changed} --write-plaintext"), 0);
    let files = files_in(&project.0.path().join("rendered"));
    let count = |part: &str| files.values().filter(|(bytes, _)| String::from_utf8_lossy(bytes).contains(part)).count();
    // Two of the three Jobs have a new hash in their name, and their old files are gone.
    assert_eq!((count("runAsUser: "), count("runAsUser: 4000")), (3, 3));
}
