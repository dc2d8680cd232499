//! What one unit's output hands to another unit stays as secret as it was.

use std::sync::Arc;

use super::definition::Definition;
use super::{Rendered, Trace};
use crate::flux::SECRET_KEYS;
use crate::kube::Manifest;
use crate::yaml::{Entry, Node};

fn has_secrets(unit: &Rendered) -> bool {
    !unit.secret_texts.is_empty() || unit.variables.iter().any(|variable| variable.setting.is_secret)
}

/// The entries of the map at `keys` whose values are secret.
fn secret_entries<'a>(trace: &'a Trace, keys: &[&str]) -> impl Iterator<Item = &'a Entry> {
    let entries = trace.manifest.node.at(keys).map_or(&[][..], Node::entries);
    entries.iter().filter(|entry| trace.is_secret(&entry.value))
}

/// A ConfigMap or Secret, as a source of other units' variables.
pub fn offer(unit: &Rendered, manifest: &Manifest) -> Node {
    let mut node = manifest.node.clone();
    if has_secrets(unit) && !manifest.id.is_secret() {
        let (trace, span) = (Trace::new(unit, manifest), node.span);
        let keys = secret_entries(&trace, &["data"]).map(|entry| Entry::new(entry.key.clone(), Node::null(span)));
        node.ensure_map(&[]).put(Entry::new(SECRET_KEYS, Node::map(keys, span)));
    }
    node
}

/// `child` is what `manifest`, a Flux Kustomization of `parent`, defines.
pub fn child(parent: &Rendered, manifest: &Manifest, mut child: Definition) -> Definition {
    let Some(unit) = child.unit.as_mut().ok().filter(|_| has_secrets(parent)).map(Arc::make_mut) else { return child };
    let trace = Trace::new(parent, manifest);
    let keys: foldhash::HashSet<_> =
        secret_entries(&trace, &["spec", "postBuild", "substitute"]).map(|entry| &entry.key).collect();
    unit.settings.iter_mut().for_each(|setting| setting.is_secret |= keys.contains(&setting.name));
    let elsewhere =
        trace.changes().iter().filter(|change| trace.entry_of(change.node).is_none_or(|own| !keys.contains(&own.key)));
    let read = elsewhere.flat_map(|change| parent.read_by(&change.written)).filter_map(|(_, variable)| variable);
    let values = read.filter(|variable| variable.setting.is_secret).map(|variable| variable.value.trim().into());
    unit.inherited_secrets = values.chain(parent.secret_texts.iter().cloned()).collect();
    unit.inherited_secrets.retain(|value| !value.is_empty());
    child
}
