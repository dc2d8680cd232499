//! What a keyring may use to find keys.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use crate::files::vfs::Network;

/// Not `Debug`, since a variable may hold a key.
#[derive(Clone)]
pub struct Settings {
    /// The whole environment. Keys are looked up through it, and it is the only environment that `sops` and key
    /// commands get.
    pub variables: BTreeMap<OsString, OsString>,
    /// Whether a key service, such as a KMS or Vault, may be asked.
    pub network: Network,
}

impl Settings {
    pub fn from_environment(network: Network) -> Self {
        Self { variables: std::env::vars_os().collect(), network }
    }

    /// `None` also if it is empty.
    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(super) fn home(&self) -> Option<PathBuf> {
        self.variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
    }

    /// Go's `os.UserConfigDir`, except that sops honours `XDG_CONFIG_HOME` on macOS too.
    pub(super) fn config_folder(&self) -> Option<PathBuf> {
        if cfg!(windows) {
            return self.variable("APPDATA").map(PathBuf::from);
        }
        let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        self.variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(self.home()?.join(in_home)))
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }
}
