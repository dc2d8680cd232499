//! `password-in-env`

use super::env_placeholder::env_entries;
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Entry;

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

/// Not a switch, a path or a placeholder.
fn may_be_password(text: &str) -> bool {
    !["", "true", "false", "yes", "no", "0", "1"].contains(&text.to_lowercase().as_str())
        && !text.starts_with(['/', '$'])
}

/// As in `postgres://app:PASSWORD@db`, or `host=db password=PASSWORD`.
fn has_password_inside(text: &str) -> bool {
    let in_url = |after_scheme: &str| {
        let authority = after_scheme.split(['/', ' ', '?']).next()?;
        Some(may_be_password(authority.rsplit_once('@')?.0.split_once(':')?.1))
    };
    let in_setting = |after_key: &str| after_key.split([' ', ';', '&']).next().is_some_and(may_be_password);
    text.split("://").skip(1).any(|rest| in_url(rest) == Some(true))
        || text.to_lowercase().split("password=").skip(1).any(in_setting)
}
