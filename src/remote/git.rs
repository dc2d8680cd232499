//! Runs the `git` program on a repository that is not trusted, within limits of time and size.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::cache::unusable;
use super::{RemoteError, RepoUrl, credentials};

/// Set when we are run from a git hook. They would turn our commands on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 17] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DEFAULT_HASH",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const SETTINGS: [&str; 6] = [
    // A relative hooks path or monitor in the user's settings would name a program in the fetched files.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    // Nothing may go on in the background once the folder is moved.
    "gc.auto=0",
    "maintenance.auto=false",
    "core.longpaths=true",
];

const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);
const OUTPUT_LIMIT: u64 = 4096;

pub(super) struct Git<'a> {
    pub(super) url: &'a RepoUrl,
    pub(super) folder: &'a Path,
    pub(super) size_limit: u64,
}

impl Git<'_> {
    /// The trimmed stdout of a command that succeeded.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<String, RemoteError> {
        // Files rather than pipes: a helper that outlives a killed git would keep a pipe open.
        let capture = || {
            let file = tempfile::tempfile_in(self.folder.parent().unwrap_or(self.folder));
            file.and_then(|file| Ok((file.try_clone()?, file))).map_err(unusable(self.folder))
        };
        let ((stdout, child_stdout), (stderr, child_stderr)) = (capture()?, capture()?);
        let spawned = self.command().args(arguments).stdout(child_stdout).stderr(child_stderr).spawn();
        let mut child = spawned.map_err(|error| {
            RemoteError::new(format!("cannot run git: {error}")).with_help("remote bases need `git` on PATH")
        })?;
        let status = self.wait(&mut child).inspect_err(|_| {
            child.kill().and_then(|()| child.wait()).ok();
        })?;
        if status.success() {
            return read_back(stdout).map_err(unusable(self.folder));
        }
        let output = read_back(stderr).map_err(unusable(self.folder))?;
        Err(self.failure(arguments[0], status, &output))
    }

    pub(super) fn check_size(&self) -> Result<(), RemoteError> {
        if size_of_folder(self.folder) > self.size_limit {
            return Err(RemoteError::new(format!("it is larger than the limit of {} MiB", self.size_limit >> 20)));
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(self.folder).stdin(Stdio::null());
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        // Killing git does not stop its HTTP helper, so that has to give up on a silent server by itself.
        let patience = self.url.timeout().as_secs().min(86_400) + 2;
        command.args(["-c", "http.lowSpeedLimit=1", "-c", &format!("http.lowSpeedTime={patience}")]);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // This list overrides `protocol.ext.allow`.
        if let Ok(allowed) = env::var("GIT_ALLOW_PROTOCOL") {
            let allowed: Vec<_> = allowed.split(':').filter(|protocol| *protocol != "ext").collect();
            command.env("GIT_ALLOW_PROTOCOL", allowed.join(":"));
        }
        // Fetches run side by side and against the clock, which leaves no room for a prompt.
        if env::var_os("GIT_TERMINAL_PROMPT").is_none() {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        self.lend_credentials(&mut command);
        command
    }

    /// Git is given the anonymous URL, which it writes to disk, and a rewrite rule that lives only in its environment.
    fn lend_credentials(&self, command: &mut Command) {
        let Some(userinfo) = self.url.userinfo() else { return };
        let index = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
        let server = self.url.server();
        command.env(format!("GIT_CONFIG_KEY_{index}"), format!("url.{server}.insteadOf"));
        command.env(format!("GIT_CONFIG_VALUE_{index}"), credentials::without_userinfo(server, Some(userinfo)));
        command.env("GIT_CONFIG_COUNT", (u32::from(index) + 1).to_string());
    }

    fn wait(&self, child: &mut Child) -> Result<ExitStatus, RemoteError> {
        let started = Instant::now();
        let mut measured = started;
        loop {
            let status = child.try_wait().map_err(|error| RemoteError::new(format!("cannot wait for git: {error}")))?;
            if let Some(status) = status {
                return Ok(status);
            }
            if started.elapsed() > self.url.timeout() {
                return Err(RemoteError::new(format!("git timed out after {:?}", self.url.timeout()))
                    .with_help("allow more time in the URL's query, such as `timeout=120`"));
            }
            if measured.elapsed() > SIZE_CHECK_INTERVAL {
                self.check_size()?;
                measured = Instant::now();
            }
            thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(20)));
        }
    }

    fn failure(&self, subcommand: &str, status: ExitStatus, output: &str) -> RemoteError {
        // ssh names the account outside any URL, and a server's words may hold terminal escapes.
        let output =
            self.url.userinfo().map_or_else(|| output.to_owned(), |secret| output.replace(&format!("{secret}@"), ""));
        let lines: Vec<_> = output.lines().map(|line| line.trim().replace(char::is_control, " ")).collect();
        let reason = lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
        let reason = if reason.is_empty() { status.to_string() } else { reason };
        let error = RemoteError::new(format!("git {subcommand} failed: {reason}"));
        if reason.contains("couldn't find remote ref") {
            error.with_help("`ref` must be a branch, a tag or a full commit id")
        } else if reason.contains("terminal prompts disabled") {
            error.with_help("check the URL; a private repository needs a git credential helper or an SSH URL")
        } else {
            error
        }
    }
}

fn read_back(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == OUTPUT_LIMIT {
        // Half a URL would not be recognised as holding a password.
        bytes.truncate(bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
    }
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Git is at work in the folder, so entries that vanish are passed over.
fn size_of_folder(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of_folder(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
