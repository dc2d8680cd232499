//! The files in `tests/data/sops` were encrypted by sops 3.13, and each `plain-` file is what it decrypts them to.

mod against_sops;
mod files;
mod generate;
#[cfg(unix)]
mod hand_over;
mod keys;
mod objects;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Format, Keyring, Settings};
use crate::base::diag::{Diagnostic, Result, Span};
use crate::files::vfs::Network;

const FILES: [&str; 5] = ["values.yaml", "config.json", "app.env", "app.ini", "blob.bin"];
/// Every test file holds this password.
const PASSWORD: &str = "hunter2";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/sops").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

fn text(name: &str) -> String {
    String::from_utf8(bytes(name)).unwrap()
}

fn recipient() -> String {
    text("key.txt").split_whitespace().find(|word| word.starts_with("age1")).unwrap().into()
}

/// Unless `variables` set one, `PATH` leads to no `sops`.
fn settings(variables: &[(&str, &dyn AsRef<OsStr>)]) -> Settings {
    let mut settings = Settings { variables: [("PATH".into(), path("").into())].into(), network: Network::Online };
    settings.variables.extend(variables.iter().map(|(name, value)| (name.into(), value.as_ref().into())));
    settings
}

fn keyring() -> Keyring {
    Keyring::new(settings(&[("SOPS_AGE_KEY_FILE", &path("key.txt"))]))
}

fn decrypt(keyring: &Keyring, text: &str, format: Format) -> Result<String> {
    keyring.decrypt_file(text.as_bytes(), format, format, Span::NONE).map(|plain| String::from_utf8(plain).unwrap())
}

/// The message and the help, which must hold no secret.
fn wording(error: &Diagnostic) -> String {
    let wording = format!("{}\n{}", error.message, error.help.as_deref().unwrap_or_default());
    assert!(!wording.contains(PASSWORD) && !wording.contains("AGE-SECRET"), "{wording}");
    wording
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let wording = wording(&result.unwrap_err());
    assert!(wording.contains(expected), "{wording}");
}

/// A folder with a shell script called `name`.
#[cfg(unix)]
fn folder_with_script(name: &str, body: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    // A child process writes the script. A file that this process has open for writing while another test forks cannot
    // be run.
    let mut write = std::process::Command::new("sh");
    write.args(["-c", r#"printf '#!/bin/sh\nPATH=/usr/bin:/bin\ncd "${0%%/*}"\n%s\n' "$1" >"$0" && chmod +x "$0""#]);
    assert!(write.arg(folder.path().join(name)).arg(body).status().unwrap().success());
    folder
}
