//! The user's private age and SSH keys, from the places where sops looks for them.

use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use age::armor::ArmoredReader;

use super::cipher::DataKey;
use super::metadata::MasterKey;
use super::settings::Settings;

/// How a place writes its keys.
#[derive(Clone, Copy)]
enum Syntax {
    Age,
    Ssh,
}

const KEY: &str = "SOPS_AGE_KEY";
const FILES: [(&str, Syntax); 2] = [("SOPS_AGE_KEY_FILE", Syntax::Age), ("SOPS_AGE_SSH_PRIVATE_KEY_FILE", Syntax::Ssh)];
const COMMANDS: [(&str, Syntax); 2] =
    [("SOPS_AGE_KEY_CMD", Syntax::Age), ("SOPS_AGE_SSH_PRIVATE_KEY_CMD", Syntax::Ssh)];

pub const PLACES: &str = "keys are looked for in SOPS_AGE_KEY, SOPS_AGE_KEY_FILE, SOPS_AGE_KEY_CMD, \
    sops/age/keys.txt in your configuration folder, SOPS_AGE_SSH_PRIVATE_KEY_FILE, SOPS_AGE_SSH_PRIVATE_KEY_CMD, \
    ~/.ssh/id_ed25519 and ~/.ssh/id_rsa";

/// The keys found in some places. An unreadable place is not an error as long as another place has the key.
#[derive(Default)]
pub struct Identities {
    usable: Vec<Box<dyn age::Identity + Send + Sync>>,
    /// There is an age key that only the `sops` program can use: a plugin's key, or a key behind a passphrase.
    has_age_key_for_sops: bool,
    /// There is an SSH key that only the `sops` program can use: it has a passphrase, or an encoding that `age` lacks.
    has_ssh_key_for_sops: bool,
    /// What was wrong with a place, without its content.
    pub problems: Vec<String>,
}

impl Identities {
    /// The identities in environment variables and key files.
    pub fn stored(settings: &Settings) -> Self {
        let mut found = Self::default();
        if let Some(keys) = settings.variable(KEY) {
            found.add(KEY, Syntax::Age, Ok(keys.as_encoded_bytes().to_vec()));
        }
        for (variable, syntax) in FILES {
            if let Some(path) = settings.variable(variable) {
                found.add(variable, syntax, std::fs::read(path));
            }
        }
        if let Some(folder) = settings.config_folder() {
            found.add_if_present(&folder.join("sops/age/keys.txt"), Syntax::Age);
        }
        if let Some(home) = settings.home() {
            found.add_if_present(&home.join(".ssh/id_ed25519"), Syntax::Ssh);
            found.add_if_present(&home.join(".ssh/id_rsa"), Syntax::Ssh);
        }
        found
    }

    /// The identities that the key commands print when asked for the key of `recipient`.
    pub fn from_commands(settings: &Settings, recipient: &str) -> Self {
        let mut found = Self::default();
        for (variable, syntax) in COMMANDS {
            if let Some(line) = settings.variable(variable) {
                found.add(variable, syntax, run(settings, &line.to_string_lossy(), recipient));
            }
        }
        found
    }

    pub fn unwrap(&self, key: &MasterKey) -> Option<DataKey> {
        let decryptor = age::Decryptor::new_buffered(ArmoredReader::new(key.wrapped.as_bytes())).ok()?;
        let identities = self.usable.iter().map(|identity| identity.as_ref() as &dyn age::Identity);
        let mut bytes = Vec::new();
        decryptor.decrypt(identities).ok()?.read_to_end(&mut bytes).ok()?;
        DataKey::new(&bytes)
    }

    /// Whether a key that only `sops` can use may fit.
    pub fn may_fit_in_sops(&self, key: &MasterKey) -> bool {
        if key.name.starts_with("ssh-") { self.has_ssh_key_for_sops } else { self.has_age_key_for_sops }
    }

    fn add_if_present(&mut self, path: &Path, syntax: Syntax) {
        if path.exists() {
            self.add(&path.display().to_string(), syntax, std::fs::read(path));
        }
    }

    fn add(&mut self, place: &str, syntax: Syntax, content: io::Result<Vec<u8>>) {
        match (content, syntax) {
            (Err(error), _) => self.problems.push(format!("{place}: {error}")),
            (Ok(bytes), Syntax::Age) => self.add_age_keys(place, &String::from_utf8_lossy(&bytes)),
            (Ok(bytes), Syntax::Ssh) => match age::ssh::Identity::from_buffer(bytes.as_slice(), None) {
                Ok(identity @ age::ssh::Identity::Unencrypted(_)) => self.usable.push(Box::new(identity)),
                _ => self.has_ssh_key_for_sops = true,
            },
        }
    }

    fn add_age_keys(&mut self, place: &str, text: &str) {
        if text.starts_with("age-encryption.org/") || text.starts_with("-----BEGIN AGE ENCRYPTED FILE") {
            self.has_age_key_for_sops = true;
            return;
        }
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.starts_with('#')) {
            for word in line.split_whitespace() {
                if let Ok(identity) = word.parse::<age::x25519::Identity>() {
                    self.usable.push(Box::new(identity));
                } else if let Ok(identity) = word.parse::<age::pq::Identity>() {
                    self.usable.push(Box::new(identity));
                } else if word.starts_with("AGE-PLUGIN-") {
                    self.has_age_key_for_sops = true;
                } else {
                    return self.problems.push(format!("{place}: line {} is not an age key", index + 1));
                }
            }
        }
    }
}

/// As in sops, the line is split into words and no shell sees it.
fn run(settings: &Settings, line: &str, recipient: &str) -> io::Result<Vec<u8>> {
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("this is not a command"))?;
    let mut command = settings.command(program);
    let output = command.args(arguments).env("SOPS_AGE_RECIPIENT", recipient).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("the command failed ({})", output.status)));
    }
    Ok(output.stdout)
}
