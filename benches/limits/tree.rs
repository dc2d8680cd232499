//! Generated files, and the command to run on them.

use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Instant;
use std::{fs, io};

pub struct Tree {
    command: String,
    files: Vec<(String, Rc<str>)>,
}

pub fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

pub fn map(name: &str, rest: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{rest}")
}

pub fn maps(count: usize) -> String {
    repeat(count, |at| map(&format!("a{at}"), "data: {a: b}\n"))
}

/// A pod whose container has `variables` entries in `env`.
pub fn pod(variables: usize, value: &str) -> String {
    let env = repeat(variables, |at| format!("    - name: V{at}\n      value: {value}\n"));
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  containers:\n  - name: a\n    image: a\n    env:\n{env}"
    )
}

impl Tree {
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), files: Vec::new() }
    }

    /// `build` on `objects`, with further lines of the kustomization.
    pub fn build(objects: String, settings: &str) -> Self {
        Self::new("build")
            .file("a.yaml", objects)
            .file("kustomization.yaml", format!("resources: [a.yaml]\n{settings}"))
    }

    /// A command on one unit of a units file, with `objects` and further lines of the unit.
    pub fn unit(command: &'static str, objects: String, settings: &str) -> Self {
        let units = format!("units:\n  a:\n    kustomization_spec: {{path: ./a}}\n{settings}");
        Self::new(command).file("a/a.yaml", objects).file("units.yaml", units)
    }

    /// Runs `command` on a tree of [`Self::build`], as the one unit `a`.
    pub fn into_unit(self, command: &'static str) -> Self {
        Self { command: command.into(), ..self }.file("units.yaml", "units: {a: {kustomization_spec: {path: .}}}\n")
    }

    pub fn file(mut self, path: impl Into<String>, text: impl Into<String>) -> Self {
        self.files.push((path.into(), text.into().into()));
        self
    }

    pub fn copies(mut self, paths: impl Iterator<Item = String>, text: &str) -> Self {
        let text = Rc::<str>::from(text);
        self.files.extend(paths.map(|path| (path, text.clone())));
        self
    }

    /// Adds a copy under `old/`, in which some text is replaced.
    pub fn with_old(self, new: &str, old: &str) -> Self {
        let copies = self.files.clone().into_iter();
        copies.fold(self, |tree, (path, text)| tree.file(format!("old/{path}"), text.replace(new, old)))
    }

    /// The seconds, the exit status, and the messages, which `check` prints on stdout and other commands on stderr.
    pub fn run(&self) -> io::Result<(f64, Option<i32>, String)> {
        let folder = tempfile::tempdir()?;
        for (path, text) in &self.files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, text.as_bytes())?;
        }
        let mut command = Command::new("sh");
        let script = format!("ulimit -v 1048576; ulimit -t 60; exec \"$0\" {}", self.command);
        let stdout = if self.command.starts_with("check") { Stdio::piped() } else { Stdio::null() };
        command.args(["-c", &script, env!("CARGO_BIN_EXE_unitize")]).current_dir(&folder).stdout(stdout);
        let started = Instant::now();
        let output = command.output()?;
        Ok((
            started.elapsed().as_secs_f64(),
            output.status.code(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        ))
    }
}
