//! Private keys, in the PEM forms that Sprig writes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p256::ecdsa::signature::Signer;
use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePrivateKey, EncodePublicKey};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use ring::signature::{Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use yasna::DERWriter;
use yasna::models::ObjectIdentifier;

use super::{Call, primes};

/// The work of generating a 2048-bit RSA key. It is set below the real cost, so that a chart can have dozens of
/// certificates.
const RSA_2048_WORK: usize = 20_000_000;
pub const PARSING_WORK: usize = RSA_2048_WORK / 4;
/// The prefix of the encoding of a fake key.
const STAND_IN: &[u8] = b"not a real key: ";
const ED25519: &[u64] = &[1, 3, 101, 112];

pub enum Key {
    Rsa(Box<rsa::PrivateKey>),
    Ecdsa(p256::SecretKey),
    /// The seed.
    Ed25519([u8; 32]),
    /// Random bytes that pass for a key in a run whose output is never applied.
    StandIn([u8; 32]),
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// The content of the first block.
pub fn from_pem(text: &str) -> Option<Vec<u8>> {
    let body = text.split_once("-----BEGIN ")?.1.split_once('\n')?.1.split_once("-----END ")?.0;
    STANDARD.decode(body.split_ascii_whitespace().collect::<String>()).ok()
}

pub fn write_oid(writer: DERWriter, numbers: &[u64]) {
    writer.write_oid(&ObjectIdentifier::from_slice(numbers));
}

/// `genPrivateKey`
pub fn generate(call: &Call, kind: &str) -> Result<String, String> {
    call.spend(RSA_2048_WORK / 100)?;
    match kind {
        "" | "rsa" => Key::rsa(call, 4096)?()?.pem(),
        "ecdsa" | "ed25519" | "dsa" if call.makes_stand_ins() => Key::StandIn(call.generator()?.random()).pem(),
        "ecdsa" => Key::Ecdsa(p256::SecretKey::generate_from_rng(&mut *call.generator()?)).pem(),
        "ed25519" => Key::Ed25519(call.generator()?.random()).pem(),
        "dsa" => dsa_pem(call),
        _ => Ok(format!("Unknown type {kind}")),
    }
}

/// A DSA key. No certificate can be signed with such a key, in Go either.
fn dsa_pem(call: &Call) -> Result<String, String> {
    call.budget().spend_on_key(8 * RSA_2048_WORK)?;
    let generator = &mut *call.generator()?;
    let Ok(group) = dsa::Components::try_generate_from_rng_with_key_size(generator, dsa::KeySize::DSA_2048_256);
    let Ok(key) = dsa::SigningKey::try_generate_from_rng_with_components(generator, group.clone());
    let public = key.verifying_key().y().to_be_bytes();
    let numbers =
        [group.p().to_be_bytes(), group.q().to_be_bytes(), group.g().to_be_bytes(), public, key.x().to_be_bytes()];
    let der = yasna::construct_der(|writer| {
        writer.write_sequence(|fields| {
            fields.next().write_u8(0);
            numbers.iter().for_each(|number| fields.next().write_bigint_bytes(number, true));
        });
    });
    Ok(to_pem("DSA PRIVATE KEY", &der))
}

fn failure(error: impl std::fmt::Display) -> String {
    format!("the key cannot be used: {error}")
}

impl Key {
    /// Charges for a key of 2048 or 4096 bits, and draws its seed. The returned closure does the slow search for primes.
    pub fn rsa(call: &Call, bits: u32) -> Result<impl FnOnce() -> Result<Self, String> + use<>, String> {
        call.budget().spend_on_key(RSA_2048_WORK * (bits as usize / 2048).pow(3))?;
        let (mut generator, is_stand_in) = (StdRng::from_rng(&mut *call.generator()?), call.makes_stand_ins());
        Ok(move || {
            if is_stand_in {
                return Ok(Self::StandIn(generator.random()));
            }
            primes::rsa_key(&mut generator, bits).map(|key| Self::Rsa(Box::new(key))).map_err(failure)
        })
    }

    /// The caller charges `PARSING_WORK` to the budget.
    pub fn parse(pem: &str) -> Result<Self, String> {
        const LONGEST: usize = 8 << 10;
        let der = from_pem(pem).filter(|der| der.len() < LONGEST).ok_or("the key is not PEM")?;
        if let Some(Ok(bytes)) = der.strip_prefix(STAND_IN).map(<[u8; 32]>::try_from) {
            return Ok(Self::StandIn(bytes));
        }
        let rsa = rsa::PrivateKey::from_pkcs1_der(&der).ok().or_else(|| rsa::PrivateKey::from_pkcs8_der(&der).ok());
        let ecdsa = || p256::SecretKey::from_der(&der).ok().map(Self::Ecdsa);
        let ed25519 = || der.last_chunk().map(|seed| Self::Ed25519(*seed)).filter(|key| key.der().as_ref() == Ok(&der));
        let key = rsa.map(|key| Self::Rsa(Box::new(key))).or_else(ecdsa).or_else(ed25519);
        key.ok_or_else(|| "the key is not an RSA, P-256 or Ed25519 private key".into())
    }

    fn der(&self) -> Result<Vec<u8>, String> {
        Ok(match self {
            Self::Rsa(key) => key.to_pkcs1_der().map_err(failure)?.as_bytes().to_vec(),
            Self::StandIn(bytes) => [STAND_IN, bytes].concat(),
            Self::Ecdsa(key) => key.to_sec1_der().map_err(failure)?.to_vec(),
            Self::Ed25519(seed) => yasna::construct_der(|writer| {
                writer.write_sequence(|fields| {
                    fields.next().write_u8(0);
                    self.write_signature_algorithm(fields.next());
                    fields.next().write_bytes(&yasna::construct_der(|inner| inner.write_bytes(seed)));
                });
            }),
        })
    }

    pub fn pem(&self) -> Result<String, String> {
        let label = match self {
            Self::Rsa(_) => "RSA PRIVATE KEY",
            Self::Ecdsa(_) => "EC PRIVATE KEY",
            Self::Ed25519(_) | Self::StandIn(_) => "PRIVATE KEY",
        };
        Ok(to_pem(label, &self.der()?))
    }

    /// A certificate's `SubjectPublicKeyInfo`.
    pub fn public_der(&self) -> Result<Vec<u8>, String> {
        Ok(match self {
            Self::Rsa(key) => key.to_public_key().to_public_key_der().map_err(failure)?.into_vec(),
            Self::StandIn(bytes) => yasna::construct_der(|writer| writer.write_bytes(bytes)),
            Self::Ecdsa(key) => key.public_key().to_public_key_der().map_err(failure)?.into_vec(),
            Self::Ed25519(seed) => {
                let pair = Ed25519KeyPair::from_seed_unchecked(seed).map_err(failure)?;
                yasna::construct_der(|writer| {
                    writer.write_sequence(|fields| {
                        self.write_signature_algorithm(fields.next());
                        fields.next().write_bitvec_bytes(pair.public_key().as_ref(), 256);
                    });
                })
            }
        })
    }

    /// Writes the identifier of this key's signature algorithm. The hash is SHA-256 where there is a choice.
    pub fn write_signature_algorithm(&self, writer: DERWriter) {
        writer.write_sequence(|fields| match self {
            Self::Rsa(_) => {
                write_oid(fields.next(), &[1, 2, 840, 113_549, 1, 1, 11]);
                fields.next().write_null();
            }
            Self::Ecdsa(_) => write_oid(fields.next(), &[1, 2, 840, 10_045, 4, 3, 2]),
            Self::Ed25519(_) | Self::StandIn(_) => write_oid(fields.next(), ED25519),
        });
    }

    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>, String> {
        Ok(match self {
            Self::Rsa(_) => {
                let pair = RsaKeyPair::from_der(&self.der()?).map_err(failure)?;
                let mut signature = vec![0; pair.public().modulus_len()];
                // PKCS #1 padding is deterministic, so the generator is never used.
                pair.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message, &mut signature)
                    .map_err(failure)?;
                signature
            }
            Self::StandIn(bytes) => bytes.to_vec(),
            Self::Ecdsa(key) => {
                let signature: p256::ecdsa::DerSignature = p256::ecdsa::SigningKey::from(key).sign(message);
                signature.as_bytes().to_vec()
            }
            Self::Ed25519(seed) => {
                Ed25519KeyPair::from_seed_unchecked(seed).map_err(failure)?.sign(message).as_ref().to_vec()
            }
        })
    }
}
