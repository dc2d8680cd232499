//! A scratch folder, and programs run inside it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

/// The checkout, for tests of the files that ship with it.
pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Scratch {
    folder: tempfile::TempDir,
    cache: tempfile::TempDir,
}

impl Scratch {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Self { folder: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() };
        for (path, text) in files {
            scratch.write(path, text);
        }
        scratch
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn cache(&self) -> &Path {
        self.cache.path()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Copies a folder of the checkout to the same place here.
    pub fn copy_from_project(&self, relative: &str) {
        for entry in fs::read_dir(project().join(relative)).unwrap() {
            let entry = entry.unwrap();
            let inner = format!("{relative}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.copy_from_project(&inner);
            } else {
                self.write(&inner, fs::read(entry.path()).unwrap());
            }
        }
    }

    /// A program that starts here, with its own cache folder and none of the user's git or Helm settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("UNITIZE_CACHE_DIR", self.cache.path());
        command.env("GIT_CONFIG_GLOBAL", self.cache.path().join("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HELM_NAMESPACE", "default").env("HELM_REPOSITORY_CONFIG", self.path("repositories.yaml"));
        command
    }

    pub fn unitize(&self, arguments: &[&str]) -> Outcome {
        self.unitize_with_input(arguments, "")
    }

    pub fn unitize_with_input(&self, arguments: &[&str], input: &str) -> Outcome {
        run(self.command(env!("CARGO_BIN_EXE_unitize")).args(arguments), input)
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"];
        run(self.command("git").args(identity).args(arguments), "").success()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The stdout of a run that must have exited with 0.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    /// The stderr of a run that must have exited with 2 and printed no data.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        self.stderr
    }
}

pub fn run(command: &mut Command, input: &str) -> Outcome {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The program may exit without reading its input.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Reads a YAML stream with a parser that is not ours.
pub fn objects(stream: &str) -> Vec<serde_json::Value> {
    let documents = yaml_serde::Deserializer::from_str(stream);
    documents
        .map(|document| serde_json::Value::deserialize(document).unwrap())
        .filter(|value| !value.is_null())
        .collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// Compares with a file in `tests/golden`. `UPDATE_GOLDEN=1` rewrites the file instead.
#[track_caller]
pub fn assert_golden(name: &str, actual: &str) {
    let path = project().join("tests/golden").join(name);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual);
    assert!(expected == actual, "{name} differs:\n{}", diff.unified_diff());
}

/// Runs kubectl, but only against a server on loopback, so that no real cluster is ever written to.
pub fn kubectl(arguments: &[&str], input: &str) -> Outcome {
    let config = std::env::var("KUBECONFIG").expect("KUBECONFIG must name a throw-away API server");
    let config = objects(&fs::read_to_string(config).unwrap()).remove(0);
    for cluster in config["clusters"].as_array().unwrap() {
        let server = cluster["cluster"]["server"].as_str().unwrap();
        assert!(server.starts_with("https://127.0.0.1:"), "{server} is not a throw-away API server");
    }
    run(Command::new("kubectl").args(arguments), input)
}
