//! Asks git about a repository. Objects come through one `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::git_program::{self, Trust, cannot_run, complaint};
use super::{Network, read_limited};

/// The user's repository, with a running git that answers for it.
pub struct Repository {
    pub work_tree: PathBuf,
    pub network: Network,
    batch: Mutex<Batch>,
}

/// A blob, tree, commit or tag.
pub struct GitObject {
    /// In hexadecimal.
    pub id: String,
    pub content: Vec<u8>,
}

struct Batch {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// Git's stderr, once it has exited.
    failure: Option<String>,
}

impl Repository {
    pub fn open(work_tree: &Path, network: Network) -> io::Result<Self> {
        let mut command = git(work_tree, network);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_run)?;
        let answers = BufReader::with_capacity(1 << 16, child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let batch = Mutex::new(Batch { child, answers, failure: None });
        Ok(Self { work_tree: work_tree.to_owned(), network, batch })
    }

    /// `name` goes to git's stdin, where it cannot be taken for an option.
    pub fn find(&self, name: &str) -> io::Result<Option<GitObject>> {
        if name.contains(char::is_control) {
            return Ok(None);
        }
        self.batch.lock().unwrap_or_else(PoisonError::into_inner).ask(name)
    }

    /// The id of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> io::Result<Option<String>> {
        // In two steps, since `:/text` would take a suffix for part of its text.
        let Some(object) = self.find(revision)? else { return Ok(None) };
        Ok(self.find(&format!("{}^{{commit}}", object.id))?.map(|commit| commit.id))
    }

    /// What `ls-tree` prints for all files and folders of the commit with this id.
    pub fn list(&self, id: &str) -> io::Result<Vec<u8>> {
        let mut command = git(&self.work_tree, self.network);
        let output = command.args(["ls-tree", "-r", "-t", "-z", "--full-tree", id]).output().map_err(cannot_run)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&String::from_utf8_lossy(&output.stderr))) }
    }

    /// Both are ids.
    pub fn merge_base(&self, one: &str, other: &str) -> io::Result<Option<String>> {
        let mut command = git(&self.work_tree, self.network);
        let output = command.args(["merge-base", one, other]).output().map_err(cannot_run)?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
    }
}

pub fn is_ignored_by_git(path: &Path) -> bool {
    let mut command = git(path.parent().unwrap_or(path), Network::Offline);
    command.args(["check-ignore", "--quiet", "--"]).arg(path).output().is_ok_and(|output| output.status.success())
}

fn git(work_tree: &Path, network: Network) -> Command {
    let mut command = git_program::command(work_tree, Trust::Trusted);
    if network == Network::Offline {
        // A partial clone would fetch what it lacks.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    }
    command
}

fn failure(stderr: &str) -> io::Error {
    io::Error::other(format!("git failed: {}", complaint(stderr).trim_start_matches("fatal: ")))
}

impl Batch {
    fn ask(&mut self, name: &str) -> io::Result<Option<GitObject>> {
        let mut header = String::new();
        let request = format!("{name}\n");
        let is_sent = self.child.stdin.as_mut().is_some_and(|stdin| stdin.write_all(request.as_bytes()).is_ok());
        if !is_sent || self.answers.read_line(&mut header)? == 0 {
            return Err(self.exit_error());
        }
        // `ID TYPE SIZE`, or the name and then `missing` or `ambiguous`.
        let words: Vec<_> = header.trim_end().split(' ').collect();
        let (&[id, _, _], Some(Ok(size))) = (&words[..], words.last().map(|size| size.parse::<u64>())) else {
            return Ok(None);
        };
        let mut body = (&mut self.answers).take(size);
        let content = read_limited(&mut body, size);
        io::copy(&mut body, &mut io::sink())?;
        if self.answers.read_exact(&mut [0]).is_err() {
            return Err(self.exit_error());
        }
        Ok(Some(GitObject { id: id.to_owned(), content: content? }))
    }

    fn exit_error(&mut self) -> io::Error {
        self.child.stdin = None;
        failure(self.failure.get_or_insert_with(|| {
            let mut text = String::new();
            self.child.stderr.as_mut().map(|stderr| stderr.read_to_string(&mut text));
            text
        }))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // This closes git's stdin, on which it exits.
        self.child.wait().ok();
    }
}
