//! X.509 certificates, with the fields that Sprig gives them.

use std::cell::LazyCell;
use std::net::IpAddr;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};
use yasna::tags::{TAG_GENERALIZEDTIME, TAG_UTCTIME};
use yasna::{DERWriter, Tag};

use super::keys::{self, Key, from_pem, to_pem, write_oid};
use super::{Call, Function, Outcome, exactly, random};
use crate::base::go::time;
use crate::engines::template::object::Object;
use crate::engines::template::value::Value;

const BITS: u32 = 2048;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "genPrivateKey", |call| keys::generate(call, &call.string(0)?).map(Value::from)),
    exactly(2, "genCA", |call| Ok(Request::authority(call)?.order(Key::rsa(call, BITS)?, None))),
    exactly(3, "genCAWithKey", |call| Ok(Request::authority(call)?.order(given_key(call, 2)?, None))),
    exactly(4, "genSelfSignedCert", |call| Ok(Request::leaf(call)?.order(Key::rsa(call, BITS)?, None))),
    exactly(5, "genSelfSignedCertWithKey", |call| Ok(Request::leaf(call)?.order(given_key(call, 4)?, None))),
    exactly(5, "genSignedCert", |call| Ok(Request::leaf(call)?.order(Key::rsa(call, BITS)?, Some(issuer(call)?)))),
    exactly(6, "genSignedCertWithKey", |call| Ok(Request::leaf(call)?.order(given_key(call, 5)?, Some(issuer(call)?)))),
    exactly(2, "buildCustomCert", |call| {
        let decoded = |index| {
            let bytes = STANDARD.decode(call.string(index)?.replace(['\r', '\n'], ""));
            bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(call.wrong_type(index, "PEM in base64"))
        };
        let pair = Pair { certificate: decoded(0)?, key: decoded(1)? };
        call.spend(keys::PARSING_WORK + pair.certificate.len() * 64)?;
        Issuer::parse(&pair).map(|_| Value::object(Certificate::new(|| Ok(pair))))
    }),
];

/// A certificate and its private key, both in PEM.
struct Pair {
    certificate: String,
    key: String,
}

type Made = Result<Pair, String>;

/// A certificate that is generated only when it is first read. Many charts request certificates that their values then
/// leave unused.
#[derive(Clone)]
struct Certificate(Rc<LazyCell<Made, Box<dyn FnOnce() -> Made>>>);

impl Certificate {
    fn new(make: impl FnOnce() -> Made + 'static) -> Self {
        Self(Rc::new(LazyCell::new(Box::new(make))))
    }

    fn pair(&self) -> Result<&Pair, String> {
        LazyCell::force(&self.0).as_ref().map_err(Clone::clone)
    }
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn member(&self, name: &str, call: &Call) -> Option<Outcome> {
        let part: fn(&Pair) -> &str = match name {
            "Cert" => |pair| &pair.certificate,
            "Key" => |pair| &pair.key,
            _ => return None,
        };
        Some(
            call.takes(0)
                .and_then(|()| self.pair())
                .map(part)
                .and_then(|text| call.budget().allocate(text.len()).map(|()| text.into())),
        )
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let fields = |pair: &Pair| vec![("Cert", pair.certificate.as_str().into()), ("Key", pair.key.as_str().into())];
        self.pair().map(fields).unwrap_or_default()
    }
}

fn given_key(call: &Call, index: usize) -> Result<impl FnOnce() -> Result<Key, String> + use<>, String> {
    call.spend(keys::PARSING_WORK)?;
    Key::parse(&call.string(index)?).map(|key| || Ok(key))
}

fn issuer(call: &Call) -> Result<Certificate, String> {
    call.spend(keys::PARSING_WORK)?;
    call.arguments[4].as_object().cloned().ok_or_else(|| call.wrong_type(4, "a result of `genCA` or `buildCustomCert`"))
}

/// What a certificate takes from the certificate that signs it.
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
    fn parse(Pair { certificate, key }: &Pair) -> Result<Self, String> {
        const VERSION: u8 = 0xA0;
        const EXTENSIONS: u8 = 0xA3;
        let signed = from_pem(certificate).and_then(|der| fields_of(fields_of(&der)?.first()?)).unwrap_or_default();
        let subject = signed.iter().filter(|field| field[0] != VERSION).nth(4).ok_or("the certificate is not valid")?;
        let extensions = signed.iter().find(|field| field[0] == EXTENSIONS);
        let key_id = extensions.and_then(|field| content_of(&find_extension(field, Extension::SubjectKeyId)?));
        Ok(Self { name: subject.clone(), key_id, key: Key::parse(key)? })
    }
}

/// The parts of a certificate that the arguments of its function decide. The names are in DER.
#[derive(PartialEq)]
pub struct Terms {
    issuer: Vec<u8>,
    subject: Vec<u8>,
    alternative_names: Option<Vec<u8>>,
    life: SignedDuration,
}

/// `None` unless `pem` is a certificate as this module writes them.
pub fn certificate_terms(pem: &str) -> Option<Terms> {
    let signed = fields_of(fields_of(&from_pem(pem)?)?.first()?)?;
    let [_version, _serial, _algorithm, issuer, validity, subject, _key, extensions] = &signed[..] else { return None };
    let [start, end] = &fields_of(validity)?[..] else { return None };
    Some(Terms {
        issuer: issuer.clone(),
        subject: subject.clone(),
        alternative_names: find_extension(extensions, Extension::AlternativeNames),
        life: read_time(end)?.duration_since(read_time(start)?),
    })
}

/// The content of one of a certificate's `extensions`.
fn find_extension(extensions: &[u8], wanted: Extension) -> Option<Vec<u8>> {
    let identifier = yasna::construct_der(|writer| write_oid(writer, &[2, 5, 29, wanted as u64]));
    let mut all = fields_of(&content_of(extensions)?)?.into_iter().filter_map(|der| fields_of(&der));
    content_of(all.find(|fields| fields.first() == Some(&identifier))?.last()?)
}

fn read_time(der: &[u8]) -> Option<Timestamp> {
    let text = String::from_utf8(content_of(der)?).ok()?;
    let digits = text.strip_suffix('Z')?;
    // A time before 2050 is written without its century.
    let century = if digits.len() == "060102150405".len() { "20" } else { "" };
    Some(time::parse("20060102150405", &format!("{century}{digits}"), TimeZone::UTC)?.timestamp())
}

/// An extension of a certificate. Its value is the last number of its object identifier.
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
    serial: Vec<u8>,
    validity: [Timestamp; 2],
    is_authority: bool,
}

impl Request {
    fn authority(call: &Call) -> Result<Self, String> {
        Ok(Self { is_authority: true, ..Self::new(call, call.int(1)?)? })
    }

    fn new(call: &Call, days: i64) -> Result<Self, String> {
        let start = call.now();
        let end = start.checked_add(SignedDuration::from_hours(days.clamp(-1 << 30, 1 << 30) * 24));
        Ok(Self {
            common_name: call.string(0)?.into(),
            addresses: Vec::new(),
            hosts: Vec::new(),
            serial: random::bytes(call, 16)?,
            validity: [start, end.map_err(|_| "the number of days is out of range")?],
            is_authority: false,
        })
    }

    fn leaf(call: &Call) -> Result<Self, String> {
        let strings = |index: usize| {
            let items = if call.arguments[index].is_nil() { &[] } else { call.list(index)? };
            let texts = items.iter().map(|item| item.as_str().filter(|text| text.is_ascii() && text.len() < 1024));
            texts.collect::<Option<Vec<_>>>().ok_or_else(|| format!("argument {} must hold ASCII names", index + 1))
        };
        let addresses = strings(1)?.into_iter().map(str::parse).collect::<Result<_, _>>();
        let addresses = addresses.map_err(|_| "argument 2 must hold IP addresses")?;
        let hosts: Vec<_> = strings(2)?.into_iter().map(String::from).collect();
        call.spend(hosts.iter().map(|host| host.len() * 16).sum())?;
        Ok(Self { addresses, hosts, ..Self::new(call, call.int(3)?)? })
    }

    /// With no issuer, the certificate signs itself.
    fn order(self, key: impl FnOnce() -> Result<Key, String> + 'static, issuer: Option<Certificate>) -> Value {
        Value::object(Certificate::new(move || {
            self.issue(&key()?, issuer.map(|issuer| Issuer::parse(issuer.pair()?)).transpose()?)
        }))
    }

    fn issue(&self, key: &Key, issuer: Option<Issuer>) -> Made {
        let (public_key, name) = (key.public_der()?, self.name());
        let signer = issuer.as_ref().map_or(key, |issuer| &issuer.key);
        let issuer_key_id =
            issuer.as_ref().filter(|issuer| issuer.name != name).and_then(|issuer| issuer.key_id.as_deref());
        let signed = yasna::construct_der(|writer| {
            writer.write_sequence(|fields| {
                fields.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
                fields.next().write_bigint_bytes(&self.serial, true);
                signer.write_signature_algorithm(fields.next());
                fields.next().write_der(issuer.as_ref().map_or(&name, |issuer| &issuer.name));
                fields
                    .next()
                    .write_sequence(|ends| self.validity.into_iter().for_each(|at| write_time(ends.next(), at)));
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
        Ok(Pair { certificate: to_pem("CERTIFICATE", &certificate), key: key.pem()? })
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
            // The key may be used for signatures and key encipherment, and an authority's key also for signing
            // certificates.
            let (usage, bits) = if self.is_authority { (0b1010_0100, 6) } else { (0b1010_0000, 3) };
            add(Extension::KeyUsage, &|writer| writer.write_bitvec_bytes(&[usage], bits));
            // The certificate may authenticate both servers and clients.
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
