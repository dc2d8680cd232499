//! The objects that units read: the objects of the inputs, and the objects that units have produced so far.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::crds::{self, Crd};
use super::{Depth, Rendered, Request};
use crate::base::diag::{Result, Str};
use crate::controllers::{application, resource_set};
use crate::data::kube::{Id, Identity, Manifest, promises};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{Node, json};
use crate::engines::flux::{Secrecy, decryption};
use crate::engines::sops::Keyring;

/// The groups of sources, and of the providers of a ResourceSet's inputs.
const FLUX_GROUPS: [&str; 3] = ["source.toolkit.fluxcd.io", "source.extensions.fluxcd.io", "fluxcd.controlplane.io"];

/// An object that some unit may read.
pub struct Stored {
    pub identity: Identity,
    pub node: Node,
    pub content: Content,
    /// The object comes from an input, not from a unit's output.
    pub is_given: bool,
}

/// How much of a stored object is known.
#[derive(Clone)]
pub enum Content {
    Known {
        /// The keys of a ConfigMap whose values came from a Secret, or are unknown.
        hidden_keys: Vec<(Str, Secrecy)>,
        /// The secret texts that were substituted or copied into the object.
        secrets: Arc<[Str]>,
    },
    /// An operator will create the object, as the stored node asks. `keys` is `None` if not even the keys are known.
    Promised {
        keys: Option<Vec<Text>>,
    },
    Crd(Crd),
}

/// Compares by content. Most produced objects equal the given objects that they replace, and then no unit has to be
/// rendered again.
impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        let hides_alike = match (&self.content, &other.content) {
            (Content::Known { hidden_keys: keys, secrets }, Content::Known { hidden_keys, secrets: other_secrets }) => {
                keys == hidden_keys && secrets == other_secrets
            }
            (Content::Crd(crd), Content::Crd(other)) => crd == other,
            _ => true,
        };
        hides_alike && self.identity == other.identity && is_same_data(&self.node, &other.node)
    }
}

/// Whether two trees hold the same data, whatever the order of their keys.
pub fn is_same_data(one: &Node, other: &Node) -> bool {
    one == other || json::to_json(one) == json::to_json(other)
}

impl Stored {
    fn holds_data(identity: &Identity) -> bool {
        identity.group.is_empty() && matches!(identity.kind.as_str(), "ConfigMap" | "Secret")
    }

    /// The entries that `node` adds to the store: the object itself if units read its kind, or else the objects that an
    /// operator will create for it.
    pub fn all_for(identity: Identity, node: &Node) -> Vec<Self> {
        let stored = |identity, content| Self { identity, node: node.clone(), content, is_given: true };
        if Self::holds_data(&identity) && resource_set::awaits_copy(node) {
            return vec![stored(identity, Content::Promised { keys: None })];
        }
        let is_project = identity.group == application::API_GROUP && identity.kind == application::PROJECT_KIND;
        if Self::holds_data(&identity) || FLUX_GROUPS.contains(&identity.group.as_str()) || is_project {
            return vec![stored(identity, Content::Known { hidden_keys: Vec::new(), secrets: Arc::default() })];
        }
        let promises = promises::of(&identity, node).into_iter();
        promises.map(|promise| stored(promise.identity, Content::Promised { keys: promise.keys })).collect()
    }

    /// The node and content, decrypted if there is a `keyring`. A given object is stored as its file has it, still
    /// encrypted.
    pub fn readable(&self, keyring: Option<&Keyring>) -> Result<(Node, Content)> {
        let (mut node, mut content) = (self.node.clone(), self.content.clone());
        if let (Some(keyring), Content::Known { hidden_keys, secrets }) = (keyring, &mut content)
            && let Some(decrypted) = decryption::decrypt(keyring, &mut node)?
        {
            let keys = node.get("data").map_or(&[][..], Node::entries).iter();
            hidden_keys.extend(keys.map(|entry| (entry.key.clone(), Secrecy::Secret)));
            *secrets = secrets.iter().cloned().chain(decrypted.into_iter().map(|text| text.value)).collect();
        }
        Ok((node, content))
    }

    /// The secret texts that were substituted or copied into the object.
    pub fn secrets(&self) -> &[Str] {
        if let Content::Known { secrets, .. } = &self.content { secrets } else { &[] }
    }

    /// What a unit adds to the store. `default_namespace` is used for an object that names no namespace.
    pub fn produced_by(rendered: &Rendered, default_namespace: &str, request: &Request) -> Vec<Arc<Self>> {
        let mut all = if request.may_render_charts() { Self::crds_of(rendered) } else { Vec::new() };
        // Of the built-in kinds, units read only these two, and no other built-in kind makes an operator create one of
        // them.
        let may_be_read = |id: &Id| {
            matches!(id.kind.as_str(), "ConfigMap" | "Secret")
                || id.group().contains('.') && !id.group().ends_with(".k8s.io")
        };
        for manifest in rendered.manifests.iter().filter(|manifest| may_be_read(&manifest.id)) {
            let mut identity = rendered.identity_of(manifest);
            if manifest.id.namespace.is_empty() {
                identity.namespace = default_namespace.into();
            }
            for mut stored in Self::all_for(identity, &manifest.node) {
                if let Content::Known { hidden_keys, secrets } = &mut stored.content {
                    let view = rendered.view(manifest);
                    (*hidden_keys, *secrets) = (view.hidden_keys(&["data"]), view.secret_texts().into());
                }
                // Unless the run is recursive, only ConfigMaps and Secrets are stored. Otherwise a unit's files would
                // depend on which other units are selected.
                if request.depth == Depth::Recursive || Self::holds_data(&stored.identity) {
                    all.push(Arc::new(Self { is_given: false, ..stored }));
                }
            }
        }
        all
    }

    fn crds_of(rendered: &Rendered) -> Vec<Arc<Self>> {
        let stored = |manifest: &Manifest| {
            let is_templated = rendered.releases.iter().any(|release| release.has_templated(manifest.node.span));
            let entries =
                Self::of_crd(&rendered.unit.target, &manifest.node, is_templated.then_some(&rendered.unit.key));
            entries.into_iter().map(|stored| Arc::new(Self { is_given: false, ..stored }))
        };
        rendered.manifests.iter().filter(|manifest| manifest.id.kind == crds::KIND).flat_map(stored).collect()
    }
}

/// The objects as they stand at the start of one round.
pub struct Store<'a>(BTreeMap<&'a Identity, &'a Arc<Stored>>);

impl<'a> Store<'a> {
    /// Decides between objects with one identity. In a recursive run the given files are what the outputs were built
    /// from, so an output wins. Otherwise a given object is the user's stand-in, and wins. Any real object wins over an
    /// object that an operator only promises.
    pub fn new(given: &'a [Arc<Stored>], produced: impl Iterator<Item = &'a Arc<Stored>>, depth: Depth) -> Self {
        let mut weakest_first: Vec<_> = match depth {
            Depth::Recursive => given.iter().chain(produced).collect(),
            Depth::Given => produced.chain(given).collect(),
        };
        weakest_first.sort_by_key(|stored| matches!(stored.content, Content::Known { .. }));
        let mut objects = BTreeMap::new();
        objects.extend(weakest_first.into_iter().map(|stored| (&stored.identity, stored)));
        Self(objects)
    }

    fn answer(&self, question: &Identity) -> Vec<&'a Arc<Stored>> {
        if !question.name.is_empty() {
            return self.0.get(question).copied().into_iter().collect();
        }
        let Identity { cluster, group, kind, namespace, .. } = question;
        let is_asked = |other: &Identity| {
            (&other.kind, &other.group, &other.cluster) == (kind, group, cluster)
                && (other.namespace == *namespace || namespace == promises::EVERY_NAMESPACE)
        };
        // `*` sorts before any name.
        let following = self.0.range::<Identity, _>(question..);
        following.take_while(|(identity, _)| is_asked(identity)).map(|(_, stored)| *stored).collect()
    }

    /// The questions of `reads`, with the answers of this store.
    pub fn ask_again(&self, reads: &[Read]) -> Vec<Read> {
        let answer = |question| self.answer(question).into_iter().cloned().collect();
        reads
            .iter()
            .map(|Read { question, .. }| Read { question: question.clone(), answer: answer(question) })
            .collect()
    }

    /// Whether each of `reads` would get the same answer from this store as it got before.
    pub fn still_answers(&self, reads: &[Read]) -> bool {
        let is_same = |(now, then): (&&Arc<Stored>, &Arc<Stored>)| Arc::ptr_eq(now, then) || *now == then;
        reads.iter().all(|read| {
            let now = self.answer(&read.question);
            now.len() == read.answer.len() && now.iter().zip(&read.answer).all(is_same)
        })
    }
}

/// One question to the store, and its answer.
#[derive(Clone)]
pub struct Read {
    /// An empty name asks for all objects of the kind in the namespace. The namespace may be `EVERY_NAMESPACE`.
    pub question: Identity,
    pub answer: Vec<Arc<Stored>>,
}

impl Read {
    pub fn missed_crds(&self) -> bool {
        self.question.kind == crds::KIND
            && (self.answer.is_empty() || self.question.namespace == promises::EVERY_NAMESPACE)
    }

    /// Whether the read asked for a ConfigMap or Secret and found none. Another unit may yet produce that object.
    pub fn missed_data(&self) -> bool {
        self.answer.is_empty()
            && Stored::holds_data(&self.question)
            && self.question.namespace != promises::EVERY_NAMESPACE
    }
}

/// A unit's only access to the store. It records every read, so that the unit is rendered again exactly when an answer
/// changes.
pub struct Reader<'a> {
    store: &'a Store<'a>,
    reads: RefCell<Vec<Read>>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store<'a>) -> Self {
        Self { store, reads: RefCell::default() }
    }

    pub fn get(&self, identity: Identity) -> Option<&'a Stored> {
        if identity.name.is_empty() { None } else { self.ask(identity).pop() }
    }

    /// All objects of the cluster, kind and namespace of `like`, by name.
    pub fn list(&self, like: &Identity) -> Vec<&'a Stored> {
        self.ask(like.named(""))
    }

    /// Like [`Self::list`], but it records no read. The caller must then ask for every object that affected its result.
    pub fn peek(&self, like: &Identity) -> Vec<&'a Stored> {
        self.store.answer(&like.named("")).into_iter().map(Arc::as_ref).collect()
    }

    fn ask(&self, question: Identity) -> Vec<&'a Stored> {
        let answer = self.store.answer(&question);
        self.reads.borrow_mut().push(Read { question, answer: answer.iter().copied().cloned().collect() });
        answer.into_iter().map(Arc::as_ref).collect()
    }

    pub fn into_reads(self) -> Vec<Read> {
        self.reads.into_inner()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::kube::Cluster;
    use crate::data::yaml::testing::node;

    fn identity(name: &str) -> Identity {
        Identity::new(&Cluster::default(), "", "ConfigMap", "flux", name)
    }

    fn stored(name: &str, text: &str) -> Arc<Stored> {
        Arc::new(Stored::all_for(identity(name), &node(text)).remove(0))
    }

    #[test]
    fn only_what_was_read_makes_a_unit_stale() {
        let given = [stored("read", "a"), stored("unread", "a")];
        let first = Store::new(&given, [].iter(), Depth::Recursive);
        let reader = Reader::new(&first);
        assert!(reader.get(identity("read")).is_some() && reader.get(identity("missing")).is_none());
        let reads = reader.into_reads();
        let stands = |produced, depth| Store::new(&given, [produced].iter(), depth).still_answers(&reads);
        assert!(stands(stored("unread", "b"), Depth::Recursive));
        assert!(stands(stored("read", "a"), Depth::Recursive));
        assert!(stands(stored("read", "b"), Depth::Given));
        assert!(!stands(stored("read", "b"), Depth::Recursive));
        assert!(!stands(stored("missing", "a"), Depth::Given));
    }
}
