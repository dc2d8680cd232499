//! Runs the user's kubectl, so that the user's credentials and plugins work unchanged.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Condvar, Mutex, PoisonError};

use serde_json::Value as Json;

use crate::base::diag::{Diagnostic, Result};
use crate::files::vfs::describe;

/// The most kubectl calls at a time. Any number of units may wait together, but each kubectl takes tens of megabytes.
pub const MOST_PROCESSES: usize = 8;

/// The cluster that the user asks for. A field that is `None` is left to kubectl's defaults.
#[derive(Clone, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

/// kubectl, bound to one context, so that a `use-context` in another terminal cannot turn a run to another cluster.
pub struct Kubectl {
    pub context: String,
    pub server: String,
    /// The namespace for objects that name none.
    pub namespace: String,
    flags: Vec<OsString>,
    running: Mutex<usize>,
    has_room: Condvar,
}

/// What one call printed. It may hold secrets.
pub struct Reply {
    pub is_success: bool,
    pub stdout: String,
    /// The lines of stderr.
    pub messages: Vec<String>,
}

impl Kubectl {
    /// Reads the kubeconfig, and makes no request.
    pub fn new(connection: &Connection) -> Result<Self> {
        let mut flags = Vec::new();
        if let Some(path) = &connection.kubeconfig {
            flags.extend(["--kubeconfig".into(), path.into()]);
        }
        let mut view = program();
        view.args(&flags).args(connection.context.iter().map(|context| format!("--context={context}")));
        let reply = Reply::of(run(view.args(["config", "view", "--minify", "--output=json"]), "").map_err(not_run)?);
        let config: Json = serde_json::from_str(&reply.stdout).unwrap_or_default();
        let text = |pointer| config.pointer(pointer).and_then(Json::as_str).map(String::from);
        let Some((context, server)) = text("/contexts/0/name").zip(text("/clusters/0/cluster/server")) else {
            let error = Diagnostic::general(format!("kubectl has no context to use: {}", reply.messages.join("; ")));
            return Err(error.with_help("name one with --context, or a file that has one with --kubeconfig"));
        };
        flags.extend([format!("--context={context}").into(), "--request-timeout=60s".into()]);
        let namespace = text("/contexts/0/context/namespace").unwrap_or_else(|| "default".into());
        Ok(Self { context, server, namespace, flags, running: Mutex::new(0), has_room: Condvar::new() })
    }

    pub fn call(&self, arguments: &[&str], input: &str) -> Reply {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.has_room.wait_while(running, |running| *running >= MOST_PROCESSES);
        *waited.unwrap_or_else(PoisonError::into_inner) += 1;
        let reply = self.call_at_once(arguments, input);
        *self.running.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        self.has_room.notify_one();
        reply
    }

    /// Calls kubectl without waiting for a free slot, for a request that must not queue behind the calls of many units.
    pub fn call_at_once(&self, arguments: &[&str], input: &str) -> Reply {
        match run(program().args(&self.flags).args(arguments), input) {
            Ok(output) => Reply::of(output),
            Err(error) => {
                Reply { is_success: false, stdout: String::new(), messages: vec![not_run(error).message.clone()] }
            }
        }
    }

    /// Starts a call whose output is read as it comes.
    pub fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = program();
        command.args(&self.flags).args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().map_err(not_run)
    }

    /// Whether the server's URL has a path, as that of a cluster behind Rancher has.
    pub fn is_behind_a_path(&self) -> bool {
        let address = self.server.split_once("://").map_or(self.server.as_str(), |(_, address)| address);
        address.trim_end_matches('/').contains('/')
    }
}

/// A kuberc holds defaults for people, such as `delete --interactive`, which would change what our calls do.
fn program() -> Command {
    let mut command = Command::new("kubectl");
    command.env("KUBERC", "off");
    command
}

impl Reply {
    pub fn of(output: Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !is_log_line(line));
        let mut messages: Vec<_> = lines.map(String::from).collect();
        if messages.is_empty() && !output.status.success() {
            messages.push(format!("kubectl ended with {}", output.status));
        }
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Self { is_success: output.status.success(), stdout, messages }
    }

    /// The messages that are not warnings.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().map(String::as_str).filter(|line| !line.starts_with("Warning:"))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.contains(text))
    }
}

/// client-go logs each retry, as in `E0102 15:04:05.000 ...`, before kubectl says the same in plain words.
fn is_log_line(line: &str) -> bool {
    let date = line.strip_prefix(['I', 'W', 'E']).and_then(|rest| rest.split_once(' '));
    date.is_some_and(|(date, _)| date.len() == 4 && date.bytes().all(|byte| byte.is_ascii_digit()))
}

fn run(command: &mut Command, input: &str) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // If kubectl stops reading, its own message says why.
        std::thread::Builder::new().spawn_scoped(scope, || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())))?;
        child.wait_with_output()
    })
}

fn not_run(error: io::Error) -> Diagnostic {
    if error.kind() == io::ErrorKind::NotFound {
        return Diagnostic::general("there is no `kubectl` on the PATH")
            .with_help("install it: unitize reaches a cluster only through kubectl");
    }
    Diagnostic::general(format!("cannot run `kubectl`: {}", describe(&error)))
}
