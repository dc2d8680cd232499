//! Runs the `git` program on a repository that is not trusted, within limits of time and size.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use walkdir::WalkDir;

use super::cache::unusable;
use super::http::PAUSES;
use super::{RemoteError, RepoUrl, credentials};
use crate::source::git_program::{self, Trust};

const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);
const STDOUT_LIMIT: u64 = 64 << 20;
const STDERR_LIMIT: u64 = 4096;

/// Runs git in the folder that one repository is fetched into.
pub(super) struct Git<'a> {
    pub(super) url: &'a RepoUrl,
    pub(super) folder: &'a Path,
    pub(super) size_limit: u64,
}

impl Git<'_> {
    /// The trimmed stdout of a command that succeeded.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<String, RemoteError> {
        for pause in PAUSES {
            match self.run_once(arguments) {
                Err(error) if is_passing_trouble(&error.message) => thread::sleep(pause),
                outcome => return outcome,
            }
        }
        self.run_once(arguments)
    }

    fn run_once(&self, arguments: &[&str]) -> Result<String, RemoteError> {
        // Files rather than pipes: a helper that outlives a killed git would keep a pipe open.
        let capture = || {
            let file = tempfile::tempfile_in(self.folder.parent().unwrap_or(self.folder));
            file.and_then(|file| Ok((file.try_clone()?, file))).map_err(unusable(self.folder))
        };
        let ((stdout, child_stdout), (stderr, child_stderr)) = (capture()?, capture()?);
        let spawned = self.command().args(arguments).stdout(child_stdout).stderr(child_stderr).spawn();
        let mut child = spawned.map_err(|error| {
            RemoteError::new(git_program::cannot_run(error).to_string())
                .with_help("fetching a repository needs `git` on PATH")
        })?;
        let status = self.wait(&mut child).inspect_err(|_| {
            child.kill().and_then(|()| child.wait()).ok();
        })?;
        if status.success() {
            return read_back(stdout, STDOUT_LIMIT).map_err(unusable(self.folder));
        }
        let output = read_back(stderr, STDERR_LIMIT).map_err(unusable(self.folder))?;
        Err(self.failure(arguments[0], status, &output))
    }

    pub(super) fn check_size(&self) -> Result<(), RemoteError> {
        if size_of_folder(self.folder) > self.size_limit {
            return Err(RemoteError::new(format!("it is larger than the limit of {} MiB", self.size_limit >> 20)));
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let mut command = git_program::command(self.folder, Trust::Untrusted);
        // Killing git does not stop its HTTP helper, so that has to give up on a silent server by itself.
        let patience = self.url.timeout().as_secs().min(86_400) + 2;
        command.args(["-c", "http.lowSpeedLimit=1", "-c", &format!("http.lowSpeedTime={patience}")]);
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
                return Err(RemoteError::new(format!("git timed out after {:?}", self.url.timeout())).with_help(
                    "allow more time with a source's `timeout`, or in a base's query, such as `timeout=120`",
                ));
            }
            if measured.elapsed() > SIZE_CHECK_INTERVAL {
                self.check_size()?;
                measured = Instant::now();
            }
            thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(20)));
        }
    }

    fn failure(&self, subcommand: &str, status: ExitStatus, output: &str) -> RemoteError {
        // ssh names the account outside any URL.
        let output =
            self.url.userinfo().map_or_else(|| output.to_owned(), |secret| output.replace(&format!("{secret}@"), ""));
        let reason = git_program::complaint(&output);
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

/// Git does not tell what `Retry-After` said.
fn is_passing_trouble(message: &str) -> bool {
    ["429", "500", "502", "503", "504"].iter().any(|status| message.contains(&format!("returned error: {status}")))
}

fn read_back(mut file: File, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == limit {
        // Half a URL would not be recognised as holding a password.
        bytes.truncate(bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
    }
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Git is at work in the folder, so entries that vanish are passed over.
fn size_of_folder(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}
