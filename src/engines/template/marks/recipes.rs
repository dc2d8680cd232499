//! Judges by its text whether a stored value was generated from the arguments that a fresh one has.

use super::{Form, Recipe};
use crate::engines::template::functions::certificate_terms;

/// The length of a bcrypt hash.
const BCRYPT_BYTES: usize = 60;

impl Recipe {
    /// Whether this recipe, which gave `fresh`, may have given `stored` in an earlier run. If the text reveals nothing
    /// of the arguments, as with a hash, the answer is yes.
    pub fn may_have_given(&self, stored: &str, fresh: &str) -> bool {
        match &self.form {
            Form::FixedLength => stored.len() == fresh.len(),
            Form::Bcrypt(password) => match (split_hash(stored), split_hash(fresh)) {
                (Some((user, hash)), Some((fresh_user, _))) => {
                    user == fresh_user && bcrypt::verify(password, hash).unwrap_or(false)
                }
                _ => false,
            },
            Form::Opaque | Form::Base64(..) => {
                pem_label(stored) == pem_label(fresh) && certificate_terms(stored) == certificate_terms(fresh)
            }
        }
    }
}

/// The `USER:` of a line of htpasswd, and its hash.
fn split_hash(line: &str) -> Option<(&str, &str)> {
    line.split_at_checked(line.len().checked_sub(BCRYPT_BYTES)?)
}

/// The label tells the kind of a key.
fn pem_label(text: &str) -> Option<&str> {
    Some(text.split_once("-----BEGIN ")?.1.split_once('-')?.0)
}
