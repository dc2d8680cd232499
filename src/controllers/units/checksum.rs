//! The hashes that decide when a Job runs again. A change to any of them runs every user's Jobs again.

use sha2::{Digest, Sha256};

use super::shortcuts::SCRIPT_KEY;
use crate::base::diag::Result;
use crate::data::kube::Manifest;
use crate::data::yaml::{self, Entry, Trip};
use crate::engines::flux::{Layer, Secrecy, Substituted, Variables};
use crate::engines::kustomize::Event;
use crate::engines::kustomize::resources::Object;
use crate::engines::secrecy::{Inherited, Secrets, View};

/// How much of a hash goes into a name.
pub const SUFFIX_LENGTH: usize = 8;

/// Version 1's `JOB_CHECKSUM`: a hash of the script, `env` and all variables, whether or not they are read. The script
/// is taken from the built `objects`, so it counts however it got there.
pub fn of_inputs(objects: &[Object], env: &[Entry], variables: &Variables) -> String {
    let mut hasher = Sha256::new();
    let mut add = |section: u8, name: &str, value: &str| {
        hasher.update([section]);
        for text in [name, value] {
            hasher.update((text.len() as u64).to_le_bytes());
            hasher.update(text);
        }
    };
    for script in objects.iter().filter_map(|object| object.node().at(&["data", SCRIPT_KEY])) {
        add(0, "", script.text());
    }
    let mut env: Vec<_> = env.iter().map(|entry| (&entry.key, entry.value.text())).collect();
    env.sort();
    env.into_iter().for_each(|(name, value)| add(1, name, value));
    // Secret variables are left out, since a short password could be found from its hash.
    let open = variables
        .iter()
        .filter(|variable| variable.setting.secrecy == Secrecy::Plain && variable.setting.layer != Layer::Default);
    open.for_each(|variable| add(2, &variable.setting.name, &variable.value));
    format!("{:x}", hasher.finalize())
}

/// Version 1's suffix.
pub fn of_text(manifests: &[Manifest]) -> String {
    let hasher = manifests.iter().fold(Sha256::new(), |hasher, manifest| hasher.chain_update(&manifest.text));
    format!("{:x}", hasher.finalize())
}

/// Version 2's checksum and suffix. Secret values are masked first: a short password could be found from its hash, and
/// a `diff` that has no keys must arrive at the same names. Namespaces are left out, since units share them.
pub fn of_output(manifests: &[Manifest], substituted: &Substituted, events: &[Event]) -> Result<String> {
    let secrets = Secrets::new(substituted, events, &Inherited::default());
    let mut texts = Vec::new();
    for manifest in manifests.iter().filter(|manifest| !manifest.id.is("", "Namespace")) {
        let mut masked = View::new(&secrets, substituted, manifest).masked(&manifest.node);
        yaml::settle(&mut masked, Trip::Output)?;
        texts.push(yaml::emit(&masked));
    }
    // The order of a base's `resources` means nothing to a cluster.
    texts.sort();
    Ok(format!("{:x}", Sha256::digest(texts.join("---\n"))))
}

/// The suffix of a Job that waits for its dependencies. `hash` does not cover the init container that waits, and a Job
/// whose pod gains or changes that container needs a new name.
pub fn with_wait(hash: &str, wait_image: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{hash} waits in {wait_image}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::budget::Account;
    use crate::base::diag::Span;
    use crate::data::yaml::testing::node;
    use crate::engines::flux::Setting;

    fn hash(objects: &[(&str, &str)]) -> String {
        let print = |(kind, value): &(&str, &str)| {
            let text = format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, data: {{key: {value}}}}}");
            Object::print(Object::new(node(&text)), &Account::default()).unwrap()
        };
        of_output(&objects.iter().map(print).collect::<Vec<_>>(), &Substituted::default(), &[]).unwrap()
    }

    #[test]
    fn version_two_counts_content_but_not_order_secrets_or_namespaces() {
        let first = hash(&[("ConfigMap", "a"), ("Secret", "a"), ("Namespace", "a")]);
        assert_eq!(first, hash(&[("Secret", "b"), ("ConfigMap", "a")]));
        assert_ne!(first, hash(&[("ConfigMap", "b"), ("Secret", "a")]));
    }

    #[test]
    fn version_one_counts_every_variable_that_is_no_secret() {
        let with = |value, secrecy| {
            let mut variables = Variables::default();
            variables.set(Setting { secrecy, ..Setting::new("UNREAD", value, Span::NONE, Layer::File) });
            of_inputs(&[], &[], &variables)
        };
        assert_ne!(with("a", Secrecy::Plain), with("b", Secrecy::Plain));
        assert_eq!(with("a", Secrecy::Secret), with("b", Secrecy::Secret));
    }
}
