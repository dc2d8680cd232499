//! The chart repositories that `helm repo add` has saved.

use std::path::PathBuf;
use std::{fs, io};

use super::http::{Identity, Origin, TlsSettings, Trust, basic_authorization};
use super::logins::{helm_home, variable};
use super::{RemoteError, Remotes};
use crate::base::diag::{Span, Str};
use crate::data::yaml::decode::{Decode, Rules, record};
use crate::data::yaml::{self, Dialect};

record! {
    struct RepositoriesFile {
        "repositories" repositories: Vec<SavedRepository>,
    }

    /// An entry of `repositories.yaml`.
    pub struct SavedRepository {
        "name" name: Str,
        "url" url: Str,
        "username" username: Str,
        "password" password: Str,
        "pass_credentials_all" passes_login_to_all: bool,
        "caFile" authority_file: Str,
        "certFile" certificate_file: Str,
        "keyFile" key_file: Str,
        "insecure_skip_tls_verify" skips_verification: bool,
    }
}

/// `chosen` takes the place of the file that Helm would read.
fn read(chosen: Option<PathBuf>) -> Result<Vec<SavedRepository>, RemoteError> {
    let path =
        chosen.or_else(|| variable("HELM_REPOSITORY_CONFIG")).or_else(|| Some(helm_home()?.join("repositories.yaml")));
    let Some(path) = path else { return Ok(Vec::new()) };
    let unreadable = |reason: &str| RemoteError::new(format!("cannot read {}: {reason}", path.display()));
    let text = match fs::read_to_string(&path) {
        Ok(text) => text,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => String::new(),
        Err(error) => return Err(unreadable(&error.to_string())),
    };
    let file = yaml::parse_first(&text, Span::NONE, Dialect::Config)
        .and_then(|node| RepositoriesFile::from_node(&node, Rules::LENIENT));
    // The parser's own message is not shown, since it may quote a password.
    Ok(file.map_err(|_| unreadable("it is not a list of Helm's repositories"))?.repositories)
}

impl Remotes {
    /// For Helm's `--repository-config`.
    pub fn with_repositories_file(self, repositories_file: Option<PathBuf>) -> Self {
        Self { repositories_file, ..self }
    }

    /// The URL of the repository that `helm repo add` saved under this name.
    pub fn saved_repository_url(&self, name: &str) -> Result<Option<String>, RemoteError> {
        Ok(self.saved_repositories()?.iter().find(|saved| saved.name == name).map(|saved| saved.url.to_string()))
    }

    /// The saved repository that `url`, the URL of an index or archive, lies in. The innermost wins.
    pub(super) fn saved_repository_around(&self, url: &str) -> Result<Option<&SavedRepository>, RemoteError> {
        let base = |saved: &SavedRepository| format!("{}/", saved.url.trim_end_matches('/'));
        let around = self.saved_repositories()?.iter().filter(|saved| url.starts_with(&base(saved)));
        // A URL may have been saved under two names, once without its login.
        Ok(around.max_by_key(|saved| (base(saved).len(), !saved.username.is_empty())))
    }

    fn saved_repositories(&self) -> Result<&[SavedRepository], RemoteError> {
        self.saved_repositories.get_or_init(|| read(self.repositories_file.clone())).as_deref().map_err(Clone::clone)
    }
}

impl SavedRepository {
    /// The login goes only to the repository's own origin, unless it was saved with `--pass-credentials`.
    pub(super) fn authorization_for(&self, url: &str) -> Option<String> {
        let may_go_there = self.passes_login_to_all || Origin::of(url).ok()? == Origin::of(&self.url).ok()?;
        let has_login = !self.username.is_empty();
        (has_login && may_go_there).then(|| basic_authorization(format!("{}:{}", self.username, self.password)))
    }

    pub(super) fn tls(&self) -> TlsSettings {
        let path = |text: &Str| (!text.is_empty()).then(|| PathBuf::from(text.as_str()));
        let trust = if self.skips_verification {
            Trust::Anyone
        } else {
            path(&self.authority_file).map_or(Trust::System, Trust::File)
        };
        let identity = path(&self.certificate_file).zip(path(&self.key_file));
        TlsSettings { trust, identity: identity.map(|(certificate, key)| Identity { certificate, key }) }
    }
}
