//! X.509 certificates, with the fields that Sprig gives them.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};
use yasna::tags::{TAG_GENERALIZEDTIME, TAG_UTCTIME};
use yasna::{DERWriter, Tag};

use super::keys::{self, Key, from_pem, to_pem, write_oid};
use super::{Call, Function, Outcome, exactly, random};
use crate::go::time;
use crate::template::object::Struct;
use crate::template::value::Value;

const TYPE_NAME: &str = "sprig.certificate";
const BITS: usize = 2048;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "genPrivateKey", |call| keys::generate(call, &call.string(0)?).map(Value::from)),
    exactly(2, "genCA", |call| Request::authority(call)?.issue(call, &Key::rsa(call, BITS)?, None)),
    exactly(3, "genCAWithKey", |call| Request::authority(call)?.issue(call, &given_key(call, 2)?, None)),
    exactly(4, "genSelfSignedCert", |call| Request::leaf(call)?.issue(call, &Key::rsa(call, BITS)?, None)),
    exactly(5, "genSelfSignedCertWithKey", |call| Request::leaf(call)?.issue(call, &given_key(call, 4)?, None)),
    exactly(5, "genSignedCert", |call| Request::leaf(call)?.issue(call, &Key::rsa(call, BITS)?, Some(issuer(call)?))),
    exactly(6, "genSignedCertWithKey", |call| {
        Request::leaf(call)?.issue(call, &given_key(call, 5)?, Some(issuer(call)?))
    }),
    exactly(2, "buildCustomCert", |call| {
        let decoded = |index| {
            let bytes = STANDARD.decode(call.string(index)?.replace(['\r', '\n'], ""));
            bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(call.wrong_type(index, "PEM in base64"))
        };
        let (certificate, key) = (decoded(0)?, decoded(1)?);
        Issuer::parse(call, &certificate, &key).map(|_| pair(certificate, key))
    }),
];

fn pair(certificate: String, key: String) -> Value {
    let fields = vec![("Cert", "Cert", certificate.into()), ("Key", "Key", key.into())];
    Value::object(Struct { type_name: TYPE_NAME, fields })
}

fn given_key(call: &Call, index: usize) -> Result<Key, String> {
    Key::parse(call, &call.string(index)?)
}

fn issuer(call: &Call) -> Result<Issuer, String> {
    let given = call.arguments[4].as_object::<Struct>().filter(|given| given.type_name == TYPE_NAME);
    let parts = given.and_then(|given| given.get("Cert")?.as_str().zip(given.get("Key")?.as_str()));
    let (certificate, key) = parts.ok_or_else(|| call.wrong_type(4, "a result of `genCA` or `buildCustomCert`"))?;
    Issuer::parse(call, certificate, key)
}

/// What a certificate takes from the one that signs it.
struct Issuer {
    name: Vec<u8>,
    key_id: Option<Vec<u8>>,
    key: Key,
}

/// The encoded fields of a sequence.
fn fields_of(der: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(der, |reader| reader.collect_sequence_of(|field| field.read_der())).ok()
}

fn content_of(der: &[u8]) -> Option<Vec<u8>> {
    yasna::parse_der(der, |reader| reader.read_tagged_der()).ok().map(|field| field.value().to_vec())
}

impl Issuer {
    fn parse(call: &Call, certificate: &str, key: &str) -> Result<Self, String> {
        const VERSION: u8 = 0xA0;
        const EXTENSIONS: u8 = 0xA3;
        call.spend(certificate.len() * 64)?;
        let signed = from_pem(certificate).and_then(|der| fields_of(fields_of(&der)?.first()?)).unwrap_or_default();
        let subject = signed.iter().filter(|field| field[0] != VERSION).nth(4).ok_or("the certificate is not valid")?;
        let wanted = yasna::construct_der(|writer| write_oid(writer, &[2, 5, 29, Extension::SubjectKeyId as u64]));
        let extensions =
            signed.iter().find(|field| field[0] == EXTENSIONS).and_then(|field| fields_of(&content_of(field)?));
        let extension =
            extensions.iter().flatten().filter_map(|der| fields_of(der)).find(|own| own.first() == Some(&wanted));
        let key_id = extension.and_then(|fields| content_of(&content_of(fields.last()?)?));
        Ok(Self { name: subject.clone(), key_id, key: Key::parse(call, key)? })
    }
}

/// By the last number of its identifier.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    SubjectKeyId = 14,
    KeyUsage = 15,
    AlternativeNames = 17,
    BasicConstraints = 19,
    AuthorityKeyId = 35,
    ExtendedKeyUsage = 37,
}

struct Request {
    common_name: String,
    addresses: Vec<IpAddr>,
    hosts: Vec<String>,
    days: i64,
    is_authority: bool,
}

impl Request {
    fn authority(call: &Call) -> Result<Self, String> {
        let (common_name, days) = (call.string(0)?.into(), call.int(1)?);
        Ok(Self { common_name, addresses: Vec::new(), hosts: Vec::new(), days, is_authority: true })
    }

    fn leaf(call: &Call) -> Result<Self, String> {
        let strings = |index: usize| {
            let items = if call.arguments[index].is_nil() { &[] } else { call.list(index)? };
            let texts = items.iter().map(|item| item.as_str().filter(|text| text.is_ascii() && text.len() < 1024));
            texts.collect::<Option<Vec<_>>>().ok_or_else(|| format!("argument {} must hold ASCII names", index + 1))
        };
        let addresses = strings(1)?.into_iter().map(str::parse).collect::<Result<_, _>>();
        Ok(Self {
            common_name: call.string(0)?.into(),
            addresses: addresses.map_err(|_| "argument 2 must hold IP addresses")?,
            hosts: strings(2)?.into_iter().map(String::from).collect(),
            days: call.int(3)?,
            is_authority: false,
        })
    }

    /// With no issuer, the certificate signs itself.
    fn issue(&self, call: &Call, key: &Key, issuer: Option<Issuer>) -> Outcome {
        call.spend(self.hosts.iter().map(|host| host.len() * 16).sum())?;
        let (serial, public_key, name) = (random::bytes(call, 16)?, key.public_der()?, self.name());
        let signer = issuer.as_ref().map_or(key, |issuer| &issuer.key);
        let start = call.now();
        let end = start.checked_add(SignedDuration::from_hours(self.days.clamp(-1 << 30, 1 << 30) * 24));
        let end = end.map_err(|_| "the number of days is out of range")?;
        let issuer_key_id =
            issuer.as_ref().filter(|issuer| issuer.name != name).and_then(|issuer| issuer.key_id.as_deref());
        let signed = yasna::construct_der(|writer| {
            writer.write_sequence(|fields| {
                fields.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
                fields.next().write_bigint_bytes(&serial, true);
                signer.write_signature_algorithm(fields.next());
                fields.next().write_der(issuer.as_ref().map_or(&name, |issuer| &issuer.name));
                fields
                    .next()
                    .write_sequence(|ends| [start, end].into_iter().for_each(|at| write_time(ends.next(), at)));
                fields.next().write_der(&name);
                fields.next().write_der(&public_key);
                fields
                    .next()
                    .write_tagged(Tag::context(3), |writer| self.write_extensions(writer, &public_key, issuer_key_id));
            });
        });
        let signature = signer.sign(&signed)?;
        let certificate = yasna::construct_der(|writer| {
            writer.write_sequence(|fields| {
                fields.next().write_der(&signed);
                signer.write_signature_algorithm(fields.next());
                fields.next().write_bitvec_bytes(&signature, signature.len() * 8);
            });
        });
        Ok(pair(to_pem("CERTIFICATE", &certificate), key.pem()?))
    }

    fn name(&self) -> Vec<u8> {
        let write_common_name = |writer: DERWriter| {
            writer.write_sequence(|fields| {
                write_oid(fields.next(), &[2, 5, 4, 3]);
                fields.next().write_utf8_string(&self.common_name);
            });
        };
        yasna::construct_der(|writer| {
            writer.write_sequence(|names| {
                if !self.common_name.is_empty() {
                    names.next().write_set(|set| write_common_name(set.next()));
                }
            });
        })
    }

    fn write_extensions(&self, writer: DERWriter, public_key: &[u8], issuer_key_id: Option<&[u8]>) {
        let implicit = |writer: DERWriter, tag, bytes: &[u8]| {
            writer.write_tagged_implicit(Tag::context(tag), |writer| writer.write_bytes(bytes));
        };
        writer.write_sequence(|list| {
            let mut add = |extension: Extension, value: &dyn Fn(DERWriter)| {
                list.next().write_sequence(|fields| {
                    write_oid(fields.next(), &[2, 5, 29, extension as u64]);
                    let names_subject = extension == Extension::AlternativeNames && self.common_name.is_empty();
                    if matches!(extension, Extension::KeyUsage | Extension::BasicConstraints) || names_subject {
                        fields.next().write_bool(true);
                    }
                    fields.next().write_bytes(&yasna::construct_der(value));
                });
            };
            // Signatures and key encipherment, and for an authority the signing of certificates.
            let (usage, bits) = if self.is_authority { (0b1010_0100, 6) } else { (0b1010_0000, 3) };
            add(Extension::KeyUsage, &|writer| writer.write_bitvec_bytes(&[usage], bits));
            // Servers and clients.
            add(Extension::ExtendedKeyUsage, &|writer| {
                writer.write_sequence(|uses| {
                    (1..=2).for_each(|last| write_oid(uses.next(), &[1, 3, 6, 1, 5, 5, 7, 3, last]))
                });
            });
            add(Extension::BasicConstraints, &|writer| {
                writer.write_sequence(|fields| {
                    if self.is_authority {
                        fields.next().write_bool(true);
                    }
                });
            });
            if self.is_authority {
                add(Extension::SubjectKeyId, &|writer| writer.write_bytes(&Sha256::digest(public_key)[..20]));
            }
            if let Some(id) = issuer_key_id {
                add(Extension::AuthorityKeyId, &|writer| {
                    writer.write_sequence(|fields| implicit(fields.next(), 0, id))
                });
            }
            if !self.hosts.is_empty() || !self.addresses.is_empty() {
                add(Extension::AlternativeNames, &|writer| {
                    writer.write_sequence(|names| {
                        self.hosts.iter().for_each(|host| implicit(names.next(), 2, host.as_bytes()));
                        self.addresses.iter().for_each(|address| match address {
                            IpAddr::V4(address) => implicit(names.next(), 7, &address.octets()),
                            IpAddr::V6(address) => implicit(names.next(), 7, &address.octets()),
                        });
                    });
                });
            }
        });
    }
}

fn write_time(writer: DERWriter, at: Timestamp) {
    let at = at.to_zoned_datetime(TimeZone::UTC);
    let (tag, layout) = if (1950..2050).contains(&at.year()) {
        (TAG_UTCTIME, "060102150405")
    } else {
        (TAG_GENERALIZEDTIME, "20060102150405")
    };
    writer.write_tagged_implicit(tag, |writer| writer.write_bytes((time::format(&at, layout) + "Z").as_bytes()));
}
