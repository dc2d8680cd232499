//! The objects that units read: those of the inputs, and those that units have produced so far.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Depth, Rendered};
use crate::diag::Str;
use crate::kube::{Id, Identity};
use crate::yaml::Node;

/// An object that some unit may read.
pub struct Stored {
    pub identity: Identity,
    pub node: Node,
    /// The keys of a ConfigMap whose values came from a Secret.
    pub secret_keys: Vec<Str>,
    /// It is from an input, not from a unit's output.
    pub is_given: bool,
}

/// Most outputs equal their raw forms, and then nothing has to be rendered again.
impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        self.secret_keys == other.secret_keys && self.node == other.node
    }
}

impl Stored {
    /// No unit reads another kind, so no other is kept.
    pub fn is_readable(id: &Id) -> bool {
        id.api_version == "v1" && matches!(id.kind.as_str(), "ConfigMap" | "Secret")
    }

    /// What a unit adds to the store. `default_namespace` is that of an object that names none.
    pub fn produced_by(rendered: &Rendered, default_namespace: &str) -> Vec<Arc<Self>> {
        let readable = rendered.manifests.iter().filter(|manifest| Self::is_readable(&manifest.id));
        let stored = readable.map(|manifest| {
            let mut identity = rendered.identity_of(manifest);
            if manifest.id.namespace.is_empty() {
                identity.namespace = default_namespace.into();
            }
            let secret_keys = rendered.view(manifest).secret_keys(&["data"]);
            Arc::new(Self { identity, node: manifest.node.clone(), secret_keys, is_given: false })
        });
        stored.collect()
    }
}

/// The objects as they stand at the start of one round.
pub struct Store<'a>(HashMap<&'a Identity, &'a Arc<Stored>>);

impl<'a> Store<'a> {
    /// In a whole repository the given files are the raw forms of the outputs, so an output wins. Otherwise a given
    /// object is the user's stand-in, and wins.
    pub fn new(given: &'a [Arc<Stored>], produced: impl Iterator<Item = &'a Arc<Stored>>, depth: Depth) -> Self {
        let entry = |object: &'a Arc<Stored>| (&object.identity, object);
        Self(match depth {
            Depth::Recursive => given.iter().chain(produced).map(entry).collect(),
            Depth::Given => produced.chain(given).map(entry).collect(),
        })
    }

    fn get(&self, identity: &Identity) -> Option<&'a Arc<Stored>> {
        self.0.get(identity).copied()
    }

    /// Whether every question would get the answer that it got.
    pub fn still_answers(&self, reads: &[Read]) -> bool {
        reads.iter().all(|read| self.get(&read.identity) == read.answer.as_ref())
    }
}

/// One question to the store, and its answer.
pub struct Read {
    pub identity: Identity,
    pub answer: Option<Arc<Stored>>,
}

/// A unit's only way to the store. It notes every read, so that the unit is rendered again just when an answer changes.
pub struct Reader<'a> {
    store: &'a Store<'a>,
    reads: RefCell<Vec<Read>>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store<'a>) -> Self {
        Self { store, reads: RefCell::default() }
    }

    pub fn get(&self, identity: Identity) -> Option<&'a Stored> {
        let answer = self.store.get(&identity);
        self.reads.borrow_mut().push(Read { identity, answer: answer.cloned() });
        answer.map(Arc::as_ref)
    }

    pub fn into_reads(self) -> Vec<Read> {
        self.reads.into_inner()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::Cluster;
    use crate::yaml::testing::node;

    fn identity(name: &str) -> Identity {
        Identity::new(&Cluster::default(), "", "ConfigMap", "flux", name)
    }

    fn stored(name: &str, text: &str) -> Arc<Stored> {
        Arc::new(Stored { identity: identity(name), node: node(text), secret_keys: Vec::new(), is_given: false })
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
