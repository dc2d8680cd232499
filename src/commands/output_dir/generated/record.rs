//! What the index notes of generated values, so that a later run can tell whether their arguments have changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::field::Position;
use crate::engines::template::marks::Mark;

/// By the path of a file, and then by the path of a field in its object.
pub type Records = BTreeMap<String, BTreeMap<String, FieldRecord>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldRecord {
    /// The digest of the field's text. The positions are valid only while nobody has edited that text.
    pub text: String,
    pub values: Vec<ValueRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueRecord {
    /// See [`fingerprint`].
    pub recipe: String,
    pub at: Position,
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(bytes))
}

/// A hash of the functions and arguments that made a value. `salt` names the field.
///
/// If a password is among the arguments, a quick hash of it would be easier to crack than the stored value. So the
/// fingerprint then uses bcrypt, at the same cost as `htpasswd`.
pub fn fingerprint(mark: &Mark, salt: &str) -> String {
    const COST: u32 = 10;
    let recipe = mark.recipe().map(|recipe| recipe.digest).unwrap_or_default();
    let takes_password = |function: &str| matches!(function, "bcrypt" | "htpasswd" | "encryptAES");
    if !mark.is_secret() && !mark.draws().any(|(_, function)| takes_password(function)) {
        return digest(recipe);
    }
    let salt = Sha256::digest(salt);
    digest(bcrypt::bcrypt(COST, std::array::from_fn(|at| salt[at]), &recipe))
}
