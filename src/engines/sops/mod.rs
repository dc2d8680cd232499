//! Decrypts what SOPS encrypted, as kustomize-controller does: the MAC is never checked.
//!
//! A file is read into a [`tree`], its [`metadata`] leads the [`Keyring`] to the data key, and the decrypted tree is
//! printed as `sops` prints it. A file that needs a key other than an age key, or that cannot be printed exactly, goes
//! to the [`program`].

mod cipher;
mod file;
mod format;
#[allow(clippy::disallowed_methods, reason = "The user's keys are no files of the project.")]
mod identities;
mod keyring;
mod metadata;
mod object;
mod program;
mod settings;
mod stores;
#[cfg(test)]
mod tests;
mod tree;

pub use format::Format;
pub use keyring::Keyring;
pub use settings::Settings;

/// What each encrypted value starts with.
pub const VALUE_START: &str = "ENC[AES256_GCM,";
