//! Which servers are trusted, and which certificate is shown to them. It follows Go's `crypto/x509`, as Helm does.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::files::remote::RemoteError;

/// Go reads these folders besides `SSL_CERT_FILE`, unless `SSL_CERT_DIR` names other folders.
const USUAL_CERTIFICATE_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TlsSettings {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trust {
    System,
    /// Only the certificates in this PEM file.
    File(PathBuf),
    /// The user has turned verification off.
    Anyone,
}

/// The PEM files of a client certificate.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl TlsSettings {
    pub const USUAL: &Self = &Self { trust: Trust::System, identity: None };

    pub(super) fn config(&self) -> Result<ClientConfig, RemoteError> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds much faster than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let invalid = |error: Error| RemoteError::new(format!("cannot set up TLS: {error}"));
        let for_system = provider.clone();
        let authorities: Option<LazyAuthorities> = match &self.trust {
            Trust::System => Some(LazyLock::new(Box::new(|| Authorities::of_system(for_system)))),
            Trust::File(path) => {
                let authorities = Authorities::only(read_certificates(path)?, provider.clone());
                Some(LazyLock::new(Box::new(|| authorities)))
            }
            Trust::Anyone => None,
        };
        let verifier = Arc::new(Verifier { authorities, provider: provider.clone() });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(invalid)?.dangerous().with_custom_certificate_verifier(verifier);
        let Some(Identity { certificate, key }) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, &error))?;
        builder.with_client_auth_cert(read_certificates(certificate)?, key).map_err(invalid)
    }
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, RemoteError> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(unreadable(path, &pem::Error::NoItemsFound)),
        result => result.map_err(|error| unreadable(path, &error)),
    }
}

/// The parser's own message is not shown, since it may quote a line of a key.
fn unreadable(path: &Path, error: &pem::Error) -> RemoteError {
    let reason = match error {
        pem::Error::Io(error) => crate::files::vfs::describe(error).to_string(),
        _ => "it has no fitting PEM block".to_owned(),
    };
    RemoteError::new(format!("cannot read {}: {reason}", path.display()))
}

/// Reading the system's certificates is slow and may fail, so it waits for the first server that speaks TLS.
type LazyAuthorities = LazyLock<Result<Authorities, Error>, Box<dyn FnOnce() -> Result<Authorities, Error> + Send>>;

#[derive(Debug)]
struct Authorities {
    chains: Arc<dyn ServerCertVerifier>,
    /// `None` stands for the system's certificates, which are listed only when a chain has been refused.
    certificates: Option<Vec<CertificateDer<'static>>>,
}

impl Authorities {
    fn of_system(provider: Arc<CryptoProvider>) -> Result<Self, Error> {
        let mut more = Vec::new();
        if env::var_os("SSL_CERT_FILE").is_some() && env::var_os("SSL_CERT_DIR").is_none() {
            for folder in USUAL_CERTIFICATE_FOLDERS {
                more.extend(rustls_native_certs::load_certs_from_paths(None, Some(Path::new(folder))).certs);
            }
            more.retain(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok());
        }
        let chains = Arc::new(rustls_platform_verifier::Verifier::new_with_extra_roots(more, provider)?);
        Ok(Self { chains, certificates: None })
    }

    fn only(certificates: Vec<CertificateDer<'static>>, provider: Arc<CryptoProvider>) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        Ok(Self {
            chains: chains.map_err(|error| Error::General(error.to_string()))?,
            certificates: Some(certificates),
        })
    }

    fn include(&self, certificate: &CertificateDer) -> bool {
        match &self.certificates {
            Some(certificates) => certificates.contains(certificate),
            None => rustls_native_certs::load_native_certs().certs.contains(certificate),
        }
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    authorities: Option<LazyAuthorities>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    /// Go needs no chain for a certificate that is itself trusted, such as the one that `openssl req -x509` makes.
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.authorities else { return Ok(ServerCertVerified::assertion()) };
        let authorities = authorities.as_ref().map_err(Clone::clone)?;
        match authorities.chains.verify_server_cert(certificate, intermediates, name, ocsp_response, now) {
            Err(error) if lacks_only_a_chain(&error) && authorities.include(certificate) => {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// webpki checks a certificate's dates before it raises either of these errors.
fn lacks_only_a_chain(error: &Error) -> bool {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}
