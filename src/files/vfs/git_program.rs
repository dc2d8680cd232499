//! How the `git` program is started, and how its failures are worded. No other file starts it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

/// Git sets these variables when it runs a hook. They may name another repository than the one that we mean.
const LOCATION_VARIABLES: [&str; 3] = ["GIT_COMMON_DIR", "GIT_DIR", "GIT_WORK_TREE"];

/// These variables describe the user's repository. Git may need them to read that repository, but they must not apply
/// to a fetched repository.
const CONTENT_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_CONFIG",
    "GIT_DEFAULT_HASH",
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
];

const UNTRUSTED_SETTINGS: [&str; 6] = [
    // A relative hooks path or monitor in the user's settings would name a program in the fetched files.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    // No background process may still be running when the repository's folder is moved.
    "gc.auto=0",
    "maintenance.auto=false",
    "core.longpaths=true",
];

/// Whose repository git is to work on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The user's own repository, with all of the user's settings.
    Trusted,
    /// A repository that a URL names. Nothing in it may run, and git may not prompt.
    Untrusted,
}

/// `git` in `folder`, ready for its subcommand.
pub fn command(folder: &Path, trust: Trust) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).stdin(Stdio::null());
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    if trust == Trust::Untrusted {
        isolate(&mut command);
    }
    command
}

fn isolate(command: &mut Command) {
    for setting in UNTRUSTED_SETTINGS {
        command.args(["-c", setting]);
    }
    for name in CONTENT_VARIABLES {
        command.env_remove(name);
    }
    // `GIT_ALLOW_PROTOCOL` overrides `protocol.ext.allow`, so `ext` is removed from the variable too.
    if let Ok(allowed) = env::var("GIT_ALLOW_PROTOCOL") {
        let allowed: Vec<_> = allowed.split(':').filter(|protocol| *protocol != "ext").collect();
        command.env("GIT_ALLOW_PROTOCOL", allowed.join(":"));
    }
    // Fetches run in parallel and have a timeout, so git must not wait at a prompt.
    if env::var_os("GIT_TERMINAL_PROMPT").is_none() {
        command.env("GIT_TERMINAL_PROMPT", "0");
    }
}

pub fn cannot_run(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot run git: {error}"))
}

/// Git's stderr on one line. Control characters are replaced, since the text may include a server's terminal escapes.
pub fn complaint(stderr: &str) -> String {
    let lines = stderr.lines().map(|line| line.trim().replace(char::is_control, " "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
}
