//! Objects that the user declares to exist.

use super::Identity;
use crate::base::diag::{Diagnostic, Result, Span, Str};

/// An object that is made elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct External {
    kind: Str,
    /// `None` stands for any namespace.
    namespace: Option<Str>,
    name: Str,
}

impl External {
    pub fn parse(text: &str, span: Span) -> Result<Self> {
        // Only slashes are special here, because the name of a role may hold any other character.
        match text.split('/').map(Str::from).collect::<Vec<_>>().as_slice() {
            parts if parts.iter().any(Str::is_empty) => None,
            [kind, name] => Some(Self { kind: kind.clone(), namespace: None, name: name.clone() }),
            [kind, namespace, name] => {
                Some(Self { kind: kind.clone(), namespace: Some(namespace.clone()), name: name.clone() })
            }
            _ => None,
        }
        .ok_or_else(|| {
            Diagnostic::error(span, "an external object is written KIND/NAME or KIND/NAMESPACE/NAME")
                .with_help("for example, Secret/apps/database")
        })
    }

    pub fn is(&self, object: &Identity) -> bool {
        self.kind.eq_ignore_ascii_case(&object.kind)
            && self.name == object.name
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == object.namespace)
    }
}
