//! Secrets that SOPS encrypted. They are recognised, never decrypted.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::diag::{Diagnostic, Result, Str};
use crate::kube::Manifest;
use crate::yaml::Node;

pub const MASK: &str = "**SOPS**";
/// Substituted in place of the mask, whose `*` would start a YAML alias.
pub const STAND_IN: &str = "SOPS-masked-by-unitize";

/// What to do with an encrypted Secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Refuse,
    /// Replace each encrypted value with [`MASK`], as `flux build` does.
    Mask,
    Keep,
    Skip,
    /// Mask variables, but leave a Secret's ciphertext for `diff`, which compares it and shows no value.
    Compare,
}

impl Policy {
    /// Whether an encrypted variable is substituted as the mask, and not refused.
    pub fn masks_variables(self) -> bool {
        matches!(self, Self::Mask | Self::Compare)
    }
}

/// `text` with the mask for each stand-in, also for one whose case an operator changed.
pub fn with_masks(text: &str) -> Str {
    let forms = [STAND_IN.into(), STAND_IN.to_lowercase(), STAND_IN.to_uppercase()];
    forms.iter().fold(text.into(), |text, form| text.replace(form, MASK))
}

/// One encrypted value, or a whole encrypted file.
pub fn is_ciphertext(text: &str) -> bool {
    text.starts_with("ENC[AES256_GCM,") || text.contains("ENC[") && text.contains("sops")
}

fn is_encrypted_value(field: &str, value: &Node) -> bool {
    let decoded = || BASE64_STANDARD.decode(value.text().replace('\n', "")).ok();
    is_ciphertext(value.text())
        || field == "data" && decoded().is_some_and(|bytes| is_ciphertext(&String::from_utf8_lossy(&bytes)))
}

/// Whether the object has the `sops` field that Flux removes as it decrypts.
pub fn has_envelope(object: &Node) -> bool {
    object.text_at(&["sops", "mac"]).starts_with("ENC[")
}

fn is_encrypted(manifest: &Manifest) -> bool {
    let has_ciphertext = |field| {
        manifest.node.get(field).is_some_and(|map| map.children().any(|value| is_encrypted_value(field, value)))
    };
    manifest.id.is_secret() && (has_envelope(&manifest.node) || has_ciphertext("data") || has_ciphertext("stringData"))
}

pub fn apply(policy: Policy, manifests: &mut Vec<Manifest>) -> Result<(), Vec<Diagnostic>> {
    let refusal = |secret: &Manifest| {
        let error = Diagnostic::error(secret.span(), "the Secret is encrypted with SOPS, and unitize does not decrypt");
        error.in_object(&secret.id).with_help("say what to do with it: --sops mask, --sops keep or --sops skip")
    };
    match policy {
        Policy::Refuse => {
            let errors: Vec<_> = manifests.iter().filter(|manifest| is_encrypted(manifest)).map(refusal).collect();
            if errors.is_empty() { Ok(()) } else { Err(errors) }
        }
        Policy::Keep | Policy::Compare => Ok(()),
        Policy::Skip => {
            manifests.retain(|manifest| !is_encrypted(manifest));
            Ok(())
        }
        Policy::Mask => Ok(manifests.iter_mut().filter(|manifest| is_encrypted(manifest)).try_for_each(mask)?),
    }
}

fn mask(secret: &mut Manifest) -> Result<()> {
    let masks_all = has_envelope(&secret.node);
    let is_docker = secret.node.text_at(&["type"]) == "kubernetes.io/dockerconfigjson";
    let mask = if is_docker { format!(r#"{{"mask":"{MASK}"}}"#) } else { MASK.into() };
    let root = secret.node.ensure_map(&[]);
    root.remove("sops");
    for (field, mask) in [("data", BASE64_STANDARD.encode(&mask)), ("stringData", mask)] {
        let entries = root.get_mut(field).and_then(Node::as_map_mut).map(|map| map.items_mut()).unwrap_or_default();
        for entry in entries.iter_mut().filter(|entry| masks_all || is_encrypted_value(field, &entry.value)) {
            entry.value = Node::string(mask.as_str(), entry.value.span);
        }
    }
    secret.reprint()
}
