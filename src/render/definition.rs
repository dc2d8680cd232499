//! A unit as an input or another unit's output defines it.

use std::sync::Arc;

use crate::diag::{Result, Str};
use crate::flux::SourceRef;
use crate::units::Unit;
use crate::yaml::decode::Text;
use crate::yaml::{Node, json};

/// Namespace and name.
pub type Key = (Str, Str);

pub struct Definition {
    pub name: Text,
    pub namespace: Str,
    /// The Flux Kustomization, unless it comes from a units file.
    pub object: Option<Node>,
    pub unit: Result<Arc<Unit>>,
}

impl Definition {
    pub fn new(name: Text, namespace: Str, object: Option<Node>, unit: Result<Unit>) -> Self {
        Self { name, namespace, object, unit: unit.map(Arc::new) }
    }

    pub fn key(&self) -> Key {
        (self.namespace.clone(), self.name.value.clone())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.object
            .as_ref()
            .zip(other.object.as_ref())
            .is_some_and(|(a, b)| a == b || json::to_json(a) == json::to_json(b))
    }

    pub fn is_named(&self, wanted: &str) -> bool {
        self.name.value == wanted || wanted.split_once('/') == Some((&self.namespace, &self.name))
    }

    pub fn source(&self) -> Option<SourceRef> {
        let source = self.unit.as_ref().ok()?.spec.source.value.clone();
        Some(if source.namespace.is_empty() {
            SourceRef { namespace: self.namespace.clone(), ..source }
        } else {
            source
        })
    }
}
