//! Tags, manifests and layers of OCI repositories. All that has a digest is held against it, also from the cache.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use sha2::{Digest, Sha256, Sha512};

use super::registry::{Connection, OciRepository};
use super::{RemoteError, Remotes};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const MOST_PAGES: usize = 2000;

/// One layer of an artifact.
pub struct Layer {
    pub digest: String,
    pub bytes: Arc<[u8]>,
    /// The SHA-256 of the manifest that the reference led to, in hexadecimal.
    pub revision: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(skip)]
    sha256: String,
    layers: Option<Vec<Descriptor>>,
    /// Of an index.
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    #[serde(rename = "mediaType", default)]
    media_type: String,
    digest: String,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    architecture: String,
}

impl Remotes {
    pub fn oci_tags(&self, repository: &OciRepository) -> Result<Vec<String>, RemoteError> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        self.names(&format!("the tags of {}", repository.label()), || {
            let (connection, mut tags, mut seen) = (self.connect(repository), Vec::new(), HashSet::new());
            let mut next = Some(connection.get("tags/list", "application/json")?);
            while let Some(response) = next {
                if !seen.insert(response.url.clone()) || seen.len() > MOST_PAGES {
                    return Err(RemoteError::new("the list has no end"));
                }
                let page: Page =
                    serde_json::from_slice(&response.body).map_err(|_| RemoteError::new("the list is malformed"))?;
                tags.extend(page.tags.into_iter().flatten().filter(|tag| is_tag(tag)));
                next = connection.next_page(&response).transpose()?;
            }
            Ok(tags)
        })
    }

    /// The first layer of one of these media types, or the first of all if none is given. `reference` is a tag or digest.
    pub fn layer(
        &self,
        repository: &OciRepository,
        reference: &str,
        media_types: &[&str],
    ) -> Result<Layer, RemoteError> {
        let what = format!("{} at {}", repository.label(), reference.escape_debug());
        let failure = |reason: String| RemoteError::new(reason).while_fetching(&what);
        let mut manifest = self.manifest(repository, reference, &what)?;
        let revision = std::mem::take(&mut manifest.sha256);
        if let Some(listed) = &manifest.manifests {
            // Flux reads an index as go-containerregistry does by default.
            let is_usual = |platform: &Platform| platform.os == "linux" && platform.architecture == "amd64";
            let chosen = listed.iter().find(|listed| listed.platform.as_ref().is_none_or(is_usual));
            let chosen = chosen.ok_or_else(|| failure("its index has nothing for linux/amd64".into()))?;
            manifest = self.manifest(repository, &chosen.digest, &what)?;
        }
        let mut layers = manifest.layers.into_iter().flatten();
        let Some(Descriptor { digest, .. }) =
            layers.find(|layer| media_types.is_empty() || media_types.contains(&layer.media_type.as_str()))
        else {
            let of_type = media_types.first().map(|wanted| format!(" of the type {wanted}")).unwrap_or_default();
            return Err(failure(format!("it has no layer{of_type}")));
        };
        let fetch = || Ok(self.connect(repository).get(&format!("blobs/{digest}"), "*/*")?.body);
        let bytes = self.by_digest(&digest, &format!("the layer of {what}"), fetch)?;
        Ok(Layer { digest, bytes, revision })
    }

    fn manifest(&self, repository: &OciRepository, reference: &str, what: &str) -> Result<Manifest, RemoteError> {
        let get = || self.connect(repository).get(&format!("manifests/{reference}"), MANIFEST_TYPES);
        let bytes = if reference.contains(':') {
            self.by_digest(reference, what, || Ok(get()?.body))?
        } else if is_tag(reference) {
            self.moving(what, what, || {
                let response = get()?;
                match response.header("docker-content-digest") {
                    "" => {}
                    digest => verify(digest, &response.body)?,
                }
                self.cache()?.blob(&format!("sha256:{:x}", Sha256::digest(&response.body))).write(&response.body)?;
                Ok(response.body)
            })?
        } else {
            return Err(RemoteError::new("that is not a valid tag").while_fetching(what));
        };
        let malformed = |_| RemoteError::new("its manifest is malformed").while_fetching(what);
        let sha256 = format!("{:x}", Sha256::digest(&bytes));
        Ok(Manifest { sha256, ..serde_json::from_slice(&bytes).map_err(malformed)? })
    }

    /// What has a digest is fetched once, ever.
    fn by_digest(
        &self,
        digest: &str,
        what: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, RemoteError>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        let find = || {
            check_form(digest)?;
            let slot = self.cache()?.blob(digest);
            if let Some(bytes) = slot.read()?.filter(|bytes| verify(digest, bytes).is_ok()) {
                self.note_cached(what);
                return Ok(bytes.into());
            }
            self.begin_fetch(what)?;
            let bytes = fetch()?;
            verify(digest, &bytes)?;
            slot.write(&bytes)?;
            Ok(bytes.into())
        };
        self.downloads
            .get(format!("{what} {digest}"), || find().map_err(|error: RemoteError| error.while_fetching(what)))
    }

    fn connect<'a>(&'a self, repository: &'a OciRepository) -> Connection<'a> {
        Connection { client: self.client(), registries: &self.registries, repository }
    }
}

fn is_tag(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A digest goes into a URL and the name of a file.
fn check_form(digest: &str) -> Result<(), RemoteError> {
    let (algorithm, digits) = digest.split_once(':').unwrap_or_default();
    let is_hexadecimal = digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if is_hexadecimal && matches!((algorithm, digits.len()), ("sha256", 64) | ("sha512", 128)) {
        return Ok(());
    }
    Err(RemoteError::new(format!("`{}` is not a sha256 or sha512 digest", digest.escape_debug())))
}

fn verify(digest: &str, bytes: &[u8]) -> Result<(), RemoteError> {
    check_form(digest)?;
    let actual = if digest.starts_with("sha512") {
        format!("sha512:{:x}", Sha512::digest(bytes))
    } else {
        format!("sha256:{:x}", Sha256::digest(bytes))
    };
    if actual == digest {
        Ok(())
    } else {
        Err(RemoteError::new(format!("its digest is {actual}, where it must be {digest}")))
    }
}
