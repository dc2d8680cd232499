//! What kustomize-controller decrypts after the build. `kustomize::encrypted` covers what it decrypts before the build.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::sops;
use crate::base::diag::{Result, Span};
use crate::data::kube::{Id, Step};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::kustomize::{Built, Event};
use crate::engines::sops::{Format, Keyring};

/// Whether an annotation tells Flux to leave `object` encrypted.
pub fn is_disabled(object: &Node) -> bool {
    object.text_at(&["metadata", "annotations", "kustomize.toolkit.fluxcd.io/decrypt"]).eq_ignore_ascii_case("disabled")
}

pub fn decrypt_all(keyring: &Keyring, Built { objects, events }: &mut Built) -> Result<()> {
    for object in objects {
        let (id, mut node) = (object.id().clone(), object.node().clone());
        let Some(values) = decrypt(keyring, &mut node).map_err(|error| error.in_object(&id))? else { continue };
        // A Secret's fields are secret wherever they came from.
        if !id.is_secret() {
            events.extend(values.into_iter().map(Event::SecretCopied));
        }
        object.update(|_| Ok(Some(node)))?;
        if !object.history.is_empty() {
            object.record(Step { name: "decryption", span: Span::NONE });
        }
    }
    Ok(())
}

/// Returns the values that were encrypted in the object itself, or `None` if there was nothing to do.
pub fn decrypt(keyring: &Keyring, object: &mut Node) -> Result<Option<Vec<Text>>> {
    if is_disabled(object) {
        return Ok(None);
    }
    if sops::has_envelope(object) {
        return keyring.decrypt_object(object).map(Some);
    }
    if !Id::of(object).is_secret() {
        return Ok(None);
    }
    let mut values = None;
    let data = object.get_mut("data").and_then(Node::as_map_mut);
    for entry in data.map(|data| data.items_mut()).unwrap_or_default() {
        let bytes = BASE64_STANDARD.decode(entry.value.text().replace('\n', "")).unwrap_or_default();
        if let Some(format) = Format::detect(&bytes) {
            let plain = keyring.decrypt_file(&bytes, format, Format::of(&entry.key), entry.key_span)?;
            entry.value = Node::string(BASE64_STANDARD.encode(plain), entry.value.span);
            values = Some(Vec::new());
        }
    }
    Ok(values)
}
