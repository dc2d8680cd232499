//! One encrypted value: `ENC[AES256_GCM,data:...,iv:...,tag:...,type:...]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, Nonce};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::tree::{Item, Value};

/// The key of one file's values. sops uses nonces of 32 bytes, not the usual 12.
#[derive(Clone)]
pub struct DataKey(AesGcm<Aes256, U32>);

/// Why a value cannot be decrypted.
#[derive(Clone, Copy)]
pub enum Fault {
    NotEncrypted,
    Damaged,
    NotAuthentic,
    WrongType,
}

impl Fault {
    pub fn message(self, path: &[String]) -> String {
        let problem = match self {
            Self::NotEncrypted => "is not encrypted, though the rules in `sops` say that it is",
            Self::Damaged => "holds damaged cipher text",
            Self::NotAuthentic => "cannot be decrypted: it was changed, or encrypted for another field or file",
            Self::WrongType => "does not decrypt to a string, number, boolean or time, as its `type` must say",
        };
        format!("`{}` {problem}", crate::base::diag::inert(&path.join(".")))
    }
}

/// The parts of an encrypted value, still in base64.
pub struct CipherText<'a> {
    data: &'a str,
    nonce: &'a str,
    tag: &'a str,
    kind: &'a str,
}

impl<'a> CipherText<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Fault> {
        let rest = text.strip_prefix("ENC[AES256_GCM,data:").ok_or(Fault::NotEncrypted)?;
        let (data, rest) = rest.split_once(",iv:").ok_or(Fault::Damaged)?;
        let (nonce, rest) = rest.split_once(",tag:").ok_or(Fault::Damaged)?;
        let (tag, rest) = rest.split_once(",type:").ok_or(Fault::Damaged)?;
        // sops' pattern is not anchored at its end, so what follows is dropped.
        let (kind, _) = rest.split_once(']').ok_or(Fault::Damaged)?;
        Ok(Self { data, nonce, tag, kind })
    }

    pub fn is_comment(&self) -> bool {
        self.kind == "comment"
    }
}

impl DataKey {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        AesGcm::new_from_slice(bytes).ok().map(Self)
    }

    /// `path` is the keys that lead to the value, without list indexes. The cipher text is bound to them.
    pub fn decrypt(&self, text: &CipherText, path: &[String]) -> Result<Item<Value>, Fault> {
        let decode = |part| BASE64_STANDARD.decode(part).map_err(|_| Fault::Damaged);
        let nonce = Nonce::<U32>::try_from(decode(text.nonce)?.as_slice()).map_err(|_| Fault::Damaged)?;
        let sealed = [decode(text.data)?, decode(text.tag)?].concat();
        let bound_to = path.join(":") + ":";
        let plain = self.0.decrypt(&nonce, Payload { msg: &sealed, aad: bound_to.as_bytes() });
        typed(plain.map_err(|_| Fault::NotAuthentic)?, text.kind).ok_or(Fault::WrongType)
    }
}

fn typed(plain: Vec<u8>, kind: &str) -> Option<Item<Value>> {
    if kind == "str" {
        return Some(Item::Member(Value::Text(plain)));
    }
    let text = String::from_utf8(plain).ok()?;
    Some(Item::Member(match (kind, text.as_str()) {
        ("comment", _) => return Some(Item::comment(&text)),
        ("int", _) => Value::Int(text.parse().ok()?),
        ("float", _) => Value::Float(text.parse().ok()?),
        ("bool", "True" | "true") => Value::Bool(true),
        ("bool", "False" | "false") => Value::Bool(false),
        ("time", _) if crate::data::yaml::Value::of(&text) == crate::data::yaml::Value::Timestamp => Value::Time(text),
        _ => return None,
    }))
}
