//! Password hashes, derived passwords and AES.

use aes::Aes256;
use aes::cipher::block_padding::{NoPadding, Pkcs7};
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rand::RngExt;
use ring::hmac;
use sha2::{Digest, Sha256};

use super::{Call, Function, Outcome, exactly};
use crate::engines::template::value::Value;

/// These hashes are slow on purpose. They are charged less than they take, so that a chart can have dozens of users.
const SLOW_HASH_WORK: usize = 20_000_000;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "bcrypt", |call| bcrypt(call, 0).map(Value::from)),
    exactly(2, "htpasswd", |call| {
        let (user, hash) = (call.string(0)?, bcrypt(call, 1)?);
        Ok(if user.contains(':') { format!("invalid username: {user}") } else { format!("{user}:{hash}") }.into())
    }),
    exactly(5, "derivePassword", derive_password),
    exactly(2, "encryptAES", |call| {
        let (key, text) = (aes_key(call)?, call.text(1)?);
        if text.is_empty() {
            return Ok("".into());
        }
        call.spend(text.len() * 16)?;
        let vector: [u8; 16] = call.generator()?.random();
        let sealed = cbc::Encryptor::<Aes256>::new(&key.into(), &vector.into()).encrypt_padded_vec::<Pkcs7>(text);
        Ok(STANDARD.encode([&vector[..], &sealed].concat()).into())
    }),
    exactly(2, "decryptAES", |call| {
        let (key, text) = (aes_key(call)?, call.string(1)?);
        if text.is_empty() {
            return Ok("".into());
        }
        decrypt(key, &text).map(Value::from).ok_or("the text was not made by `encryptAES` with this password".into())
    }),
];

fn bcrypt(call: &Call, index: usize) -> Result<String, String> {
    const COST: u32 = 10;
    let password = call.text(index)?;
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    call.budget().spend_on_key(SLOW_HASH_WORK)?;
    let salt: [u8; 16] = call.generator()?.random();
    if call.makes_stand_ins() {
        return Ok(format!("$2a${COST}${:.53x}", Sha256::new_with_prefix(salt).chain_update(password).finalize()));
    }
    let hash = bcrypt::hash_with_salt(password, COST, salt).map_err(|error| error.to_string())?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// Sprig takes the password's own bytes for the key.
fn aes_key(call: &Call) -> Result<[u8; 32], String> {
    let password = call.text(0)?;
    call.spend(1000)?;
    Ok(std::array::from_fn(|at| password.get(at).copied().unwrap_or(0)))
}

/// Sprig trusts the last byte to say how much is padding.
fn decrypt(key: [u8; 32], text: &str) -> Option<Vec<u8>> {
    let bytes = STANDARD.decode(text).ok()?;
    let (vector, sealed) = bytes.split_first_chunk::<16>()?;
    let decryptor = cbc::Decryptor::<Aes256>::new(&key.into(), &(*vector).into());
    let mut plain = decryptor.decrypt_padded_vec::<NoPadding>(sealed).ok()?;
    plain.truncate(plain.len().checked_sub((*plain.last()?).into())?);
    Some(plain)
}

/// The Master Password algorithm. Each letter of a shape names a class of characters.
fn derive_password(call: &Call) -> Outcome {
    const SCOPE: &[u8] = b"com.lyndir.masterpassword";
    let counter = u32::try_from(call.int(0)?).map_err(|_| "the counter is out of range")?;
    let (kind, password, user, site) = (call.string(1)?, call.text(2)?, call.text(3)?, call.text(4)?);
    let shapes = match &*kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return Ok(format!("cannot find password template {kind}").into()),
    };
    call.budget().spend_on_key(2 * SLOW_HASH_WORK)?;
    let scoped = |text: &[u8]| [SCOPE, &(text.len() as u32).to_be_bytes(), text].concat();
    let mut key = [0; 64];
    let parameters = scrypt::Params::new(15, 8, 2).map_err(|error| error.to_string())?;
    scrypt::scrypt(password, &scoped(user), &parameters, &mut key).map_err(|error| error.to_string())?;
    let seed =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[&scoped(site), &counter.to_be_bytes()[..]].concat());
    let (seed, shapes) = (seed.as_ref(), shapes.split(' ').collect::<Vec<_>>());
    let letter = |(class, number): (char, &u8)| {
        let letters: &[u8] = match class {
            'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
            'v' => b"aeiou",
            'c' => b"bcdfghjklmnpqrstvwxyz",
            'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
            'n' => b"0123456789",
            'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
            _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        letters[usize::from(*number) % letters.len()]
    };
    Ok(shapes[usize::from(seed[0]) % shapes.len()].chars().zip(&seed[1..]).map(letter).collect::<Vec<_>>().into())
}
