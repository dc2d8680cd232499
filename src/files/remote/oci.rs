//! Tags, manifests and layers of OCI repositories. Everything that has a digest is verified against it, even when it
//! comes from the cache.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;

use super::cache::Digest;
use super::http::Method;
use super::registry::{Connection, OciRepository};
use super::{Cause, RemoteError, Remotes};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const DIGEST_HEADER: &str = "docker-content-digest";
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
    /// Present only if this manifest is an index of other manifests.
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
        self.changeable_list(&format!("the tags of {}", repository.label()), || {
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
        let checked = Digest::parse(&digest).map_err(|error| error.while_fetching(&what))?;
        let fetch = || Ok(self.connect(repository).get(&format!("blobs/{checked}"), "*/*")?.body);
        let bytes = self.by_digest(&checked, &format!("the layer of {what}"), fetch)?;
        Ok(Layer { digest, bytes, revision })
    }

    fn manifest(&self, repository: &OciRepository, reference: &str, what: &str) -> Result<Manifest, RemoteError> {
        let (connection, path) = (self.connect(repository), format!("manifests/{reference}"));
        let bytes = if reference.contains(':') {
            let digest = Digest::parse(reference).map_err(|error| error.while_fetching(what))?;
            self.by_digest(&digest, what, || Ok(connection.get(&path, MANIFEST_TYPES)?.body))?
        } else if is_tag(reference) {
            self.changeable(what, what, || self.manifest_of_tag(&connection, &path, what))?
        } else {
            return Err(RemoteError::new("that is not a valid tag").while_fetching(what));
        };
        let malformed = |_| RemoteError::new("its manifest is malformed").while_fetching(what);
        let sha256 = Digest::sha256(&bytes).digits().to_owned();
        Ok(Manifest { sha256, ..serde_json::from_slice(&bytes).map_err(malformed)? })
    }

    /// Registries count a GET of a manifest as a pull, but not a HEAD. So if the cache has a manifest under `key`, a
    /// HEAD asks whether the tag still leads to it.
    fn manifest_of_tag(&self, connection: &Connection, path: &str, key: &str) -> Result<Vec<u8>, RemoteError> {
        let cache = self.cache()?;
        if let Some(last) = cache.body(key) {
            match connection.ask(Method::Head, path, MANIFEST_TYPES) {
                Ok(head) if Digest::parse(head.header(DIGEST_HEADER)).is_ok_and(|now| now.verify(&last).is_ok()) => {
                    return Ok(last);
                }
                Err(error) if error.cause == Cause::Silence => return Err(error),
                // The tag has moved, or the registry does not answer HEAD properly.
                _ => {}
            }
        }
        let response = connection.get(path, MANIFEST_TYPES)?;
        match response.header(DIGEST_HEADER) {
            "" => {}
            digest => Digest::parse(digest)?.verify(&response.body)?,
        }
        cache.keep_blob(&Digest::sha256(&response.body), &response.body)?;
        Ok(response.body)
    }

    fn connect<'a>(&'a self, repository: &'a OciRepository) -> Connection<'a> {
        Connection { client: &self.client, helpers: self.helpers(), registries: &self.registries, repository }
    }
}

fn is_tag(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
