//! JSON pointers as kustomize's patch library reads them.

use crate::base::diag::{Diagnostic, Result, Span, Str, did_you_mean, listed};
use crate::data::yaml::{CollectionStyle, Data, Entry, Node};

pub fn escape_token(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The `path` or `from` of an operation.
pub struct Pointer<'a> {
    text: &'a str,
    /// Whatever precedes the first `/` is ignored.
    tokens: Vec<Str>,
    /// The span of the operation, which errors point at.
    span: Span,
}

impl<'a> Pointer<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        let decode = |token: &str| {
            if token.contains('~') { token.replace("~1", "/").replace("~0", "~").into() } else { token.into() }
        };
        Self { text, tokens: text.split('/').skip(1).map(decode).collect(), span }
    }

    pub fn depth(&self) -> usize {
        self.tokens.len()
    }

    /// The map or list that holds the last token.
    pub fn parent<'n>(&'n self, root: &'n mut Node) -> Result<Slot<'n>> {
        let Some((last, parents)) = self.tokens.split_last() else {
            let error = Diagnostic::error(self.span, format!("the path `{}` names no field", self.text));
            return Err(error.with_help("a path starts with `/`"));
        };
        let mut node = root;
        for (depth, token) in parents.iter().enumerate() {
            let index = position(node, token).ok_or_else(|| self.missing(node, depth))?;
            node = node.child_mut(index).ok_or_else(|| Diagnostic::error(self.span, "the path does not exist"))?;
        }
        if node.as_scalar().is_some() {
            return Err(self.missing(node, parents.len()));
        }
        // kustomize patches JSON, which has no styles: what goes into a `{}` is not quoted as in a flow collection.
        node.set_collection_style(CollectionStyle::Block);
        Ok(Slot { pointer: self, parent: node, token: last })
    }

    /// The error for a path that does not exist. `nearest` is the node that the first `depth` tokens lead to.
    fn missing(&self, nearest: &Node, depth: usize) -> Diagnostic {
        let path: String = self.tokens[..depth].iter().map(|token| format!("/{}", escape_token(token))).collect();
        let holds = match &nearest.data {
            Data::List(list) => format!("a list of {}", list.len()),
            Data::Map(map) if map.is_empty() => "an empty map".into(),
            Data::Map(map) => {
                let keys = listed(map.keys());
                let suggestion = did_you_mean(&self.tokens[depth], map.keys()).map(|text| format!("; {text}"));
                format!("a map of {keys}{}", suggestion.unwrap_or_default())
            }
            Data::Scalar(_) => nearest.describe().into(),
        };
        let path = if path.is_empty() { "/" } else { &path };
        Diagnostic::error(self.span, format!("the path `{}` does not exist", self.text))
            .with_help(format!("the nearest path that exists is `{path}`, which is {holds}"))
    }
}

fn position(node: &Node, token: &str) -> Option<usize> {
    match &node.data {
        Data::Map(map) => map.position(token),
        Data::List(list) => index(token, list.len()),
        Data::Scalar(_) => None,
    }
}

/// Negative indexes count from the end.
fn index(token: &str, length: usize) -> Option<usize> {
    let index: i64 = token.parse().ok()?;
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|index| *index < length)
}

/// A place in a map or list, which may be vacant.
pub struct Slot<'a> {
    pointer: &'a Pointer<'a>,
    pub parent: &'a mut Node,
    pub token: &'a Str,
}

impl Slot<'_> {
    fn missing(&self) -> Diagnostic {
        self.pointer.missing(self.parent, self.pointer.depth() - 1)
    }

    /// A missing key is `None`, but a missing item is an error.
    pub fn get(&self) -> Result<Option<&Node>> {
        match &self.parent.data {
            Data::List(list) => index(self.token, list.len()).map(|at| Some(&list[at])).ok_or_else(|| self.missing()),
            _ => Ok(self.parent.get(self.token)),
        }
    }

    pub fn insert(&mut self, value: Node) -> Result<()> {
        let Some(list) = self.parent.as_list_mut() else { return self.set(value) };
        let at = if self.token == "-" { Some(list.len()) } else { index(self.token, list.len() + 1) };
        match at {
            Some(at) if at == list.len() => list.push(value),
            Some(at) => list.vec_mut().insert(at, value),
            None => return Err(self.missing()),
        }
        Ok(())
    }

    pub fn set(&mut self, value: Node) -> Result<()> {
        match (self.parent.as_list().and_then(|list| index(self.token, list.len())), &mut self.parent.data) {
            (Some(at), Data::List(list)) => *list.item_mut(at) = value,
            (_, Data::Map(map)) => {
                map.put(Entry { key_span: self.pointer.span, ..Entry::with_string_key(self.token.clone(), value) })
            }
            _ => return Err(self.missing()),
        }
        Ok(())
    }

    pub fn remove(&mut self) -> Result<Node> {
        match (position(self.parent, self.token), &mut self.parent.data) {
            (Some(at), Data::List(list)) => Ok(list.vec_mut().remove(at)),
            (Some(at), Data::Map(map)) => Ok(map.vec_mut().remove(at).value),
            _ => Err(self.missing()),
        }
    }
}
