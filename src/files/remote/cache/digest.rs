//! The digests that content is verified against.

use std::fmt;

use data_encoding::HEXLOWER;
use ring::digest::{SHA256, SHA512};

use crate::files::remote::RemoteError;

/// A well-formed digest, which is therefore safe in a URL and in the name of a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Digest {
    algorithm: Algorithm,
    digits: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Algorithm {
    Sha256,
    Sha512,
}

impl Digest {
    /// Reads `ALGORITHM:DIGITS`.
    pub fn parse(text: &str) -> Result<Self, RemoteError> {
        let (algorithm, digits) = match text.split_once(':') {
            Some(("sha256", digits)) if is_hexadecimal(digits, 64) => (Algorithm::Sha256, digits),
            Some(("sha512", digits)) if is_hexadecimal(digits, 128) => (Algorithm::Sha512, digits),
            _ => return Err(RemoteError::new(format!("`{}` is not a sha256 or sha512 digest", text.escape_debug()))),
        };
        Ok(Self { algorithm, digits: digits.to_owned() })
    }

    pub fn sha256(bytes: &[u8]) -> Self {
        Self::compute(Algorithm::Sha256, bytes)
    }

    fn compute(algorithm: Algorithm, bytes: &[u8]) -> Self {
        let function = match algorithm {
            Algorithm::Sha256 => &SHA256,
            Algorithm::Sha512 => &SHA512,
        };
        Self { algorithm, digits: HEXLOWER.encode(ring::digest::digest(function, bytes).as_ref()) }
    }

    pub fn digits(&self) -> &str {
        &self.digits
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<(), RemoteError> {
        match Self::compute(self.algorithm, bytes) {
            actual if actual == *self => Ok(()),
            actual => Err(RemoteError::new(format!("its digest is {actual}, where it must be {self}"))),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.algorithm {
            Algorithm::Sha256 => write!(f, "sha256:{}", self.digits),
            Algorithm::Sha512 => write!(f, "sha512:{}", self.digits),
        }
    }
}

pub(super) fn is_hexadecimal(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
