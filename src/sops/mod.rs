//! Decrypts what SOPS encrypted, as kustomize-controller does: the MAC is never checked.
//!
//! A file is read into a [`tree`], its [`metadata`] leads the [`Keyring`] to the data key, and the decrypted tree is
//! printed as `sops` prints it. Other keys than age's, and what cannot be printed exactly, go to the [`program`].

mod cipher;
mod file;
mod format;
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
