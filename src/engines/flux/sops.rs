//! Objects that SOPS encrypted, and that are not decrypted.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::decryption;
use super::unknown::Unknown;
use crate::base::diag::{Code, Diagnostic, Files, Result, Rule, Str};
use crate::data::kube::Manifest;
use crate::data::yaml::Node;
use crate::engines::sops::VALUE_START;

pub const MASK: &str = Unknown::Encrypted.mask();

/// What to do with an encrypted object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Refuse,
    /// Decrypt with the user's keys. What is still encrypted after that is refused.
    Decrypt,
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

/// One encrypted value, or a whole encrypted file.
pub fn is_ciphertext(text: &str) -> bool {
    text.starts_with(VALUE_START) || text.contains("ENC[") && text.contains("sops")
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
    has_envelope(&manifest.node) || manifest.id.is_secret() && (has_ciphertext("data") || has_ciphertext("stringData"))
}

/// For a unit without `decryption`, a finding for each object that needs it.
pub fn undecrypted(manifests: &[Manifest]) -> Vec<Diagnostic> {
    let is_applied = |manifest: &&Manifest| {
        !manifest
            .node
            .text_at(&["metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"])
            .eq_ignore_ascii_case("Ignore")
    };
    let finding = |object: &Manifest| {
        let (span, lack) = (object.span(), "but its unit has no `decryption`");
        let finding = match (has_envelope(&object.node), object.id.is_secret()) {
            (true, true) => {
                Diagnostic::error(span, format!("the Secret is encrypted with SOPS, {lack}, so Flux refuses it"))
            }
            _ if is_ciphertext(&object.id.kind) => Diagnostic::error(
                span,
                format!("the whole object is encrypted with SOPS, {lack}, so it cannot be applied"),
            ),
            (true, false) => {
                Diagnostic::warning(span, format!("the object is encrypted with SOPS, {lack}, so it stays encrypted"))
            }
            (false, _) => Diagnostic::warning(
                span,
                format!("the Secret holds a file that SOPS encrypted, {lack}, so it stays encrypted"),
            ),
        };
        let finding = if is_ciphertext(&object.id.kind) { finding } else { finding.in_object(object.written_id()) };
        finding.under_rule(Rule::Encrypted).with_help("give the Kustomization `decryption: {provider: sops}`")
    };
    manifests.iter().filter(|manifest| is_encrypted(manifest)).filter(is_applied).map(finding).collect()
}

/// Gives a build's error the code [`Code::StillEncrypted`] if it is about a line of ciphertext.
pub fn classify(error: Diagnostic, files: &Files) -> Diagnostic {
    let Some(excerpt) = files.excerpt(error.span) else { return error };
    let line = excerpt.text[excerpt.offset..].lines().next().unwrap_or_default();
    if line.contains(VALUE_START) { error.with_code(Code::StillEncrypted) } else { error }
}

/// Flux decrypts a generator's files before the build. Without the key, the hash in the Secret's name is unknown, so it
/// is masked there and in every reference. The fields that SOPS added to an env file are not keys of the Secret, and
/// are removed.
pub fn mask_generated(manifests: &mut [Manifest]) -> Result<()> {
    let mut names = foldhash::HashMap::default();
    for secret in manifests.iter_mut().filter(|manifest| manifest.is_generated && is_encrypted(manifest)) {
        let data = secret.node.ensure_map(&["data"]);
        if data.get("sops_mac").is_some() {
            data.vec_mut().retain(|entry| !entry.key.starts_with("sops_"));
            secret.reprint()?;
        }
        if let Some((stem, _)) = secret.id.name.rsplit_once('-')
            && secret.is_hashed
        {
            names.insert(secret.id.name.clone(), Str::from(format!("{stem}-{MASK}")));
        }
    }
    for manifest in
        manifests.iter_mut().filter(|manifest| names.keys().any(|name| manifest.text.contains(name.as_str())))
    {
        for tree in [&mut manifest.node].into_iter().chain(&mut manifest.unsubstituted) {
            tree.for_each_mut(&mut |node| {
                if let Some(scalar) = node.as_scalar_mut()
                    && let Some(masked) = names.get(&scalar.text)
                {
                    scalar.text = masked.clone();
                }
            });
        }
        manifest.reprint()?;
    }
    Ok(())
}

pub fn apply(policy: Policy, manifests: &mut Vec<Manifest>) -> Result<(), Vec<Diagnostic>> {
    let help = match policy {
        Policy::Decrypt => "Flux decrypts only in a Kustomization with `decryption: {provider: sops}`",
        _ => "say what to do with it: --sops decrypt, --sops mask, --sops keep or --sops skip",
    };
    let is_refused = |object: &&Manifest| {
        is_encrypted(object) && !(policy == Policy::Decrypt && decryption::is_disabled(&object.node))
    };
    let refusal = |object: &Manifest| {
        let error =
            Diagnostic::error(object.span(), format!("the {} is encrypted with SOPS", object.written_id().kind));
        error.in_object(object.written_id()).with_help(help)
    };
    match policy {
        Policy::Refuse | Policy::Decrypt => {
            let errors: Vec<_> = manifests.iter().filter(is_refused).map(refusal).collect();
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

fn mask(object: &mut Manifest) -> Result<()> {
    if object.id.is_secret() {
        mask_secret(object);
    }
    object.node.ensure_map(&[]).remove("sops");
    object.node.for_each_mut(&mut |node| {
        if node.text().starts_with(VALUE_START) {
            *node = Node::string(MASK, node.span);
        }
    });
    object.reprint()
}

/// Replaces the values of an encrypted Secret with the mask, as `flux build` does.
fn mask_secret(secret: &mut Manifest) {
    let masks_all = has_envelope(&secret.node);
    let is_docker = secret.node.text_at(&["type"]) == "kubernetes.io/dockerconfigjson";
    let mask = if is_docker { format!(r#"{{"mask":"{MASK}"}}"#) } else { MASK.into() };
    let root = secret.node.ensure_map(&[]);
    for (field, mask) in [("data", BASE64_STANDARD.encode(&mask)), ("stringData", mask)] {
        let entries = root.get_mut(field).and_then(Node::as_map_mut).map(|map| map.items_mut()).unwrap_or_default();
        for entry in entries.iter_mut().filter(|entry| masks_all || is_encrypted_value(field, &entry.value)) {
            entry.value = Node::string(mask.as_str(), entry.value.span);
        }
    }
}
