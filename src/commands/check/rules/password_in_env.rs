//! `password-in-env`

use super::env_placeholder::env_entries;
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Entry;
use crate::engines::secrecy::{has_password_inside, may_be_password};

/// `SECRET` alone is not among them, since such a variable mostly holds the name of a Secret.
const SECRET_ENDINGS: [&str; 9] = [
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "TOKEN",
    "API_KEY",
    "SECRET_KEY",
    "SECRET_ACCESS_KEY",
    "PRIVATE_KEY",
    "CLIENT_SECRET",
];

pub fn check(subject: &Subject) {
    for Entry { key, value, key_span, .. } in env_entries(subject) {
        let has_secret_name = SECRET_ENDINGS.iter().any(|ending| key.to_uppercase().ends_with(ending));
        if has_secret_name && may_be_password(value.text()) || has_password_inside(value.text()) {
            let span = value.span.or(*key_span);
            subject.files.mark_secret_line(span);
            let message = format!("`{key}` seems to hold a password, and `env` goes into a ConfigMap in plain text");
            let help = "keep it in a Secret, and name that under `env_from`; logs and diffs then mask it";
            subject.report(Rule::PasswordInEnv.warning(span, message).with_help(help));
        }
    }
}
