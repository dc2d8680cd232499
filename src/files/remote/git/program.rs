//! Runs the `git` program on a repository that is not trusted, within limits of time and size.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use walkdir::WalkDir;

use super::RepoUrl;
use crate::files::remote::backoff::Backoff;
use crate::files::remote::cache::unusable;
use crate::files::remote::http::is_busy_status;
use crate::files::remote::{Cause, RemoteError, credentials};
use crate::files::vfs::git_program::{self, Trust};

const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);
const STDOUT_LIMIT: u64 = 64 << 20;
const STDERR_LIMIT: u64 = 4096;

/// Runs git in the folder that one repository is fetched into.
pub(super) struct Git<'a> {
    pub(super) url: &'a RepoUrl,
    pub(super) work_tree: PathBuf,
    /// What every new repository starts with, in place of the user's template and its hooks.
    pub(super) template: PathBuf,
    pub(super) backoff: &'a Backoff,
    pub(super) size_limit: u64,
}

impl Git<'_> {
    /// Like `run`, for a command that may talk to the server. It is tried again while the server is busy.
    pub(super) fn run_remote(&self, arguments: &[&str]) -> Result<String, RemoteError> {
        self.backoff.run(self.url.server(), || self.run(arguments))
    }

    /// The trimmed stdout of a command that succeeded.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<String, RemoteError> {
        // Files rather than pipes: a helper that outlives a killed git would keep a pipe open.
        let capture = || {
            let file = tempfile::tempfile_in(self.work_tree.parent().unwrap_or(&self.work_tree));
            file.and_then(|file| Ok((file.try_clone()?, file))).map_err(unusable(&self.work_tree))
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
            return read_back(stdout, STDOUT_LIMIT).map_err(unusable(&self.work_tree));
        }
        let output = read_back(stderr, STDERR_LIMIT).map_err(unusable(&self.work_tree))?;
        Err(self.failure(arguments[0], status, &output))
    }

    pub(super) fn check_size(&self) -> Result<(), RemoteError> {
        if size_of_folder(&self.work_tree) > self.size_limit {
            return Err(RemoteError::too_large(self.size_limit));
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let mut command = git_program::command(&self.work_tree, Trust::Untrusted);
        // Killing git does not stop its HTTP helper, so that has to give up on a silent server by itself.
        let patience = self.url.timeout().as_secs().min(86_400) + 2;
        command.args(["-c", "http.lowSpeedLimit=1", "-c", &format!("http.lowSpeedTime={patience}")]);
        // The cache takes objects only in packs, so git must keep a pack however few objects it has.
        command.args(["-c", "fetch.unpackLimit=1"]).env("GIT_TEMPLATE_DIR", &self.template);
        self.lend_credentials(&mut command);
        command
    }

    /// Passes the URL's login to git without writing it to disk. Git gets the URL without the login, and a rule in its
    /// environment that puts the login back.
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
        // ssh prints the account outside any URL, where the masking of URLs would miss it.
        let output =
            self.url.userinfo().map_or_else(|| output.to_owned(), |secret| output.replace(&format!("{secret}@"), ""));
        let reason = git_program::complaint(&output);
        let reason = if reason.is_empty() { status.to_string() } else { reason };
        let error = RemoteError::new(format!("git {subcommand} failed: {reason}"));
        if reason.contains("couldn't find remote ref") {
            error.with_help("`ref` must be a branch, a tag or a full commit id")
        } else if reason.contains("terminal prompts disabled") {
            error.with_help("check the URL; a private repository needs a git credential helper or an SSH URL")
        } else if reports_busy_server(&reason) {
            // Git does not tell what `Retry-After` said.
            error.with_cause(Cause::Busy(None))
        } else {
            error
        }
    }
}

fn reports_busy_server(complaint: &str) -> bool {
    let mut statuses = complaint.split("returned error: ").skip(1).filter_map(|rest| rest.get(..3)?.parse().ok());
    statuses.any(is_busy_status)
}

fn read_back(mut file: File, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == limit {
        // The text is cut at white space, since half a URL would not be recognised as holding a password.
        bytes.truncate(bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
    }
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Git is still writing in the folder, so entries that vanish are skipped.
fn size_of_folder(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_repository_is_refused() {
        let (folder, url) = (tempfile::tempdir().unwrap(), RepoUrl::parse("file:///repository").unwrap());
        std::fs::write(folder.path().join("file"), vec![0; 2 << 20]).unwrap();
        let check = |size_limit| {
            let (work_tree, backoff) = (folder.path().to_owned(), &Backoff::default());
            Git { url: &url, work_tree, template: PathBuf::new(), backoff, size_limit }.check_size()
        };
        assert_eq!(check(1 << 20).unwrap_err().message, "it is larger than the limit of 1 MiB");
        check(3 << 20).unwrap();
    }
}
