//! Asks git about a repository. Objects come through one `git cat-file --batch`.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::git_program::{self, Trust, cannot_run, complaint};
use super::{Listing, Network, read_limited};

/// The user's repository, with a running `git cat-file --batch` that reads its objects.
pub struct Repository {
    pub work_tree: PathBuf,
    pub network: Network,
    batch: Mutex<Dialogue>,
}

/// A blob, tree, commit or tag.
pub struct GitObject {
    /// In hexadecimal.
    pub id: String,
    pub content: Vec<u8>,
}

/// A running git process that answers one request at a time.
pub struct Dialogue {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// Git's stderr, once it has exited.
    failure: Option<String>,
}

impl Repository {
    pub fn open(work_tree: &Path, network: Network) -> io::Result<Self> {
        let batch = Mutex::new(Dialogue::start(git(work_tree, network).args(["cat-file", "--batch"]))?);
        Ok(Self { work_tree: work_tree.to_owned(), network, batch })
    }

    pub(super) fn git(&self) -> Command {
        git(&self.work_tree, self.network)
    }

    /// The stdout of git with these arguments, and then `path`.
    pub(super) fn run(&self, arguments: &[&str], path: Option<&Path>) -> io::Result<Vec<u8>> {
        let output = self.git().args(arguments).args(path).output().map_err(cannot_run)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&String::from_utf8_lossy(&output.stderr))) }
    }

    /// Reads the object called `name`. The name goes to git's stdin, where it cannot be taken for an option.
    pub fn find(&self, name: &str) -> io::Result<Option<GitObject>> {
        if name.contains(char::is_control) {
            return Ok(None);
        }
        self.batch.lock().unwrap_or_else(PoisonError::into_inner).object(name)
    }

    /// The id of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> io::Result<Option<String>> {
        // This takes two steps, since in a revision like `:/text` git would read the suffix `^{commit}` as part of the
        // text.
        let Some(object) = self.find(revision)? else { return Ok(None) };
        Ok(self.find(&format!("{}^{{commit}}", object.id))?.map(|commit| commit.id))
    }

    /// What `ls-tree` prints for all files and folders of the commit with this id.
    pub fn list(&self, id: &str) -> io::Result<Vec<u8>> {
        self.run(&[&Listing::ARGUMENTS[..], &[id]].concat(), None)
    }

    pub(super) fn blob(&self, id: &str) -> io::Result<Vec<u8>> {
        Ok(self.find(id)?.ok_or_else(|| io::Error::other(format!("git lacks the object {id}; fetch it")))?.content)
    }

    pub fn ignored_paths(&self) -> io::Result<Vec<PathBuf>> {
        let listed =
            self.run(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"], None)?;
        let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| self.work_tree.join(os_string(name))).collect())
    }

    /// The files that git never compares with the disk: those outside a sparse checkout, and `assume-unchanged` ones.
    pub fn assumed_paths(&self) -> io::Result<Vec<PathBuf>> {
        let listed = self.run(&["ls-files", "-z", "-v"], None)?;
        let names = listed.split(|byte| *byte == 0).filter_map(|record| match record {
            [b'S' | b'a'..=b'z', b' ', name @ ..] => Some(name),
            _ => None,
        });
        Ok(names.map(|name| self.work_tree.join(os_string(name))).collect())
    }

    /// The merge base of two commits, which are given by their ids.
    pub fn merge_base(&self, one: &str, other: &str) -> io::Result<Option<String>> {
        let output = self.git().args(["merge-base", one, other]).output().map_err(cannot_run)?;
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
        // Offline, a partial clone must not fetch the objects that it lacks, and neither must the filter of Git LFS.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_LFS_SKIP_SMUDGE", "1");
    }
    command
}

fn failure(stderr: &str) -> io::Error {
    io::Error::other(format!("git failed: {}", complaint(stderr).trim_start_matches("fatal: ")))
}

impl Dialogue {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.env("GIT_FLUSH", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_run)?;
        let answers = BufReader::with_capacity(1 << 16, child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, answers, failure: None })
    }

    /// Sends a request, and returns once the answer has begun. The caller must read the whole answer.
    pub fn ask(&mut self, question: &[u8]) -> io::Result<&mut impl BufRead> {
        let is_sent = self.child.stdin.as_mut().is_some_and(|stdin| stdin.write_all(question).is_ok());
        if !is_sent || self.answers.fill_buf()?.is_empty() {
            return Err(self.exit_error());
        }
        Ok(&mut self.answers)
    }

    /// Asks a `cat-file --batch` process for one object.
    pub fn object(&mut self, name: &str) -> io::Result<Option<GitObject>> {
        let mut header = String::new();
        self.ask(format!("{name}\n").as_bytes())?.read_line(&mut header)?;
        // The header is `ID TYPE SIZE`, or the name followed by `missing` or `ambiguous`.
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

impl Drop for Dialogue {
    fn drop(&mut self) {
        // `wait` closes git's stdin, which makes git exit.
        self.child.wait().ok();
    }
}

#[cfg(unix)]
pub fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

#[cfg(not(unix))]
pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}
