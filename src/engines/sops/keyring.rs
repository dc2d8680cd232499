//! Finds the data key of a file, or decides that the `sops` program must decrypt the file.

use std::sync::{Arc, OnceLock};

use super::cipher::DataKey;
use super::format::Format;
use super::identities::{Identities, PLACES};
use super::metadata::{KeyKind, MasterKey, Metadata};
use super::program::{self, Failure};
use super::settings::Settings;
use crate::base::cache::Memo;
use crate::base::diag::{Diagnostic, Result, Span, listed};
use crate::files::vfs::Network;

/// The keys of one run. Nothing is read or started until something is decrypted, and nothing is done twice.
pub struct Keyring {
    settings: Settings,
    stored: OnceLock<Identities>,
    /// The identities that the key commands gave, by recipient.
    from_commands: Memo<String, Arc<Identities>>,
    /// The decrypted data keys, by their encrypted form.
    data_keys: Memo<String, Option<DataKey>>,
    /// The answers of the `sops` program, by all that it was given.
    handed_over: Memo<Request, Result<Vec<u8>, Failure>>,
}

type Request = (Vec<u8>, Format, Format);

/// How to get at a file's values.
pub(super) enum Access {
    Key(Box<DataKey>),
    /// Through `sops`. The text says what it is needed for.
    Program(String),
}

impl Keyring {
    pub fn new(settings: Settings) -> Self {
        let (stored, from_commands, data_keys, handed_over) = Default::default();
        Self { settings, stored, from_commands, data_keys, handed_over }
    }

    pub(super) fn access(&self, metadata: &Metadata, span: Span) -> Result<Access> {
        if metadata.groups > 1 {
            return Ok(Access::Program("several key groups".into()));
        }
        let (age, others): (Vec<_>, Vec<_>) = metadata.keys.iter().partition(|key| key.kind == KeyKind::Age);
        if let Some(key) = self.unwrap(&age) {
            return Ok(Access::Key(Box::new(key)));
        }
        let asked: Vec<_> = age.iter().map(|key| self.ask_commands(key)).collect();
        let searched = || std::iter::once(self.stored()).chain(asked.iter().map(Arc::as_ref));
        if age.iter().any(|key| searched().any(|identities| identities.may_fit_in_sops(key))) {
            return Ok(Access::Program("a key that has a passphrase or belongs to a plugin".into()));
        }
        if !others.is_empty() {
            return Ok(Access::Program(listed(others)));
        }
        let mut help = vec![PLACES];
        for problem in searched().flat_map(|identities| &identities.problems) {
            if !help.contains(&problem.as_str()) {
                help.push(problem);
            }
        }
        Err(Diagnostic::error(span, no_key_fits(metadata)).with_help(help.join("; ")))
    }

    /// Stored keys come first, since a command may be slow or ask the user.
    fn unwrap(&self, keys: &[&MasterKey]) -> Option<DataKey> {
        let id = keys.iter().map(|key| key.wrapped.as_str()).collect();
        self.data_keys.get(id, || {
            let stored = keys.iter().find_map(|key| self.stored().unwrap(key));
            stored.or_else(|| keys.iter().find_map(|key| self.ask_commands(key).unwrap(key)))
        })
    }

    fn stored(&self) -> &Identities {
        self.stored.get_or_init(|| Identities::stored(&self.settings))
    }

    fn ask_commands(&self, key: &MasterKey) -> Arc<Identities> {
        self.from_commands.get(key.name.clone(), || Arc::new(Identities::from_commands(&self.settings, &key.name)))
    }

    /// Has `sops` decrypt a whole file. `need` says what for.
    pub(super) fn hand_over(&self, job: program::Job, metadata: &Metadata, need: &str, span: Span) -> Result<Vec<u8>> {
        let services: Vec<_> = metadata.keys.iter().filter(|key| matches!(key.kind, KeyKind::Service(_))).collect();
        if self.settings.network == Network::Offline && !services.is_empty() {
            let message = format!("cannot decrypt under --offline: `sops` would ask for {}", listed(services));
            return Err(Diagnostic::error(span, message).with_help("leave out --offline"));
        }
        let result = self.handed_over.get((job.bytes.to_vec(), job.from, job.to), || job.run(&self.settings));
        result.map_err(|failure| {
            let message = match &failure {
                Failure::CannotRun(why) => format!("cannot run `sops`, which is needed for {need}: {why}"),
                Failure::NoKey => no_key_fits(metadata),
                Failure::Other(status) => format!("`sops`, which is needed for {need}, failed ({status})"),
            };
            let ask_sops = "run `sops decrypt` on the file to see why";
            Diagnostic::error(span, message).with_help(match failure {
                Failure::CannotRun(_) => "install sops 3.10 or later, and put it on PATH".into(),
                Failure::NoKey => format!("{ask_sops}; age {PLACES}"),
                Failure::Other(_) => ask_sops.to_owned(),
            })
        })
    }
}

fn no_key_fits(metadata: &Metadata) -> String {
    format!("cannot decrypt: no key fits; it is encrypted for {}", listed(&metadata.keys))
}
