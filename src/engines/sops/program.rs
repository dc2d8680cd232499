//! How the `sops` program is started. The ciphertext and the plain text go through pipes, so neither reaches the disk.

use std::io::{self, Write};
use std::process::{Output, Stdio};

use super::format::Format;
use super::settings::Settings;
use crate::files::vfs::Network;

/// The exit status that sops calls `CouldNotRetrieveKey`.
const NO_KEY: i32 = 128;

/// One file for `sops` to decrypt.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub bytes: &'a [u8],
    pub from: Format,
    pub to: Format,
}

/// Why `sops` gave no plain text. Its own messages are never kept, since they quote values.
#[derive(Clone)]
pub enum Failure {
    CannotRun(String),
    NoKey,
    Other(std::process::ExitStatus),
}

impl Job<'_> {
    pub fn run(self, settings: &Settings) -> Result<Vec<u8>, Failure> {
        let output = self.output(settings).map_err(|error| Failure::CannotRun(error.to_string()))?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(NO_KEY) => Err(Failure::NoKey),
            _ => Err(Failure::Other(output.status)),
        }
    }

    fn output(self, settings: &Settings) -> io::Result<Output> {
        let mut command = settings.command("sops");
        // Flux reads no `.sops.yaml`, which could change the indentation.
        command.args(["--config", if cfg!(windows) { "NUL" } else { "/dev/null" }]);
        command.args(["decrypt", "--ignore-mac", "--input-type", self.from.name(), "--output-type", self.to.name()]);
        if settings.network == Network::Offline {
            command.env_remove("SOPS_KEYSERVICE");
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        // sops reads all of its input before it prints. If it stops early, its status says so.
        if let Some(mut input) = child.stdin.take() {
            let _ = input.write_all(self.bytes);
        }
        child.wait_with_output()
    }
}
