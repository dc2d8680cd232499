//! JSON patches, with the departures from RFC 6902 of kustomize's library, evanphx/json-patch v4.

use super::pointer::Pointer;
use crate::base::diag::{Diagnostic, Result, Span, Str, Suggestion, bail, closest};
use crate::base::go;
use crate::data::yaml::{self, Data, Dialect, Node, Size, Trip, Value, json};

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

/// A list of operations, parsed once and applied to each object that its target selects.
#[derive(Clone, Debug)]
pub struct JsonPatch {
    /// Each operation stays an unchecked map, because kustomize checks an operation only when it applies it.
    operations: Vec<Node>,
    /// Numbers in a patch written as JSON keep their text, which `test` compares.
    is_json_text: bool,
    start: Span,
}

/// A key that `replace` created, where the RFC would have failed.
#[derive(Clone, Debug)]
pub struct AddedKey {
    /// The operation's `path`.
    pub span: Span,
    pub path: Str,
    /// An existing key for which the added key may be a typo.
    pub near_key: Option<String>,
}

impl JsonPatch {
    pub fn parse(text: &str, start: Span) -> Result<Self> {
        let is_json_text = text.starts_with('[');
        if is_json_text && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
            let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let error = Diagnostic::error(start.plus(line_start + error.column().saturating_sub(1)), "invalid JSON");
            return Err(
                error.with_help("kustomize reads a patch that starts with `[` as JSON; write YAML with `- op:`")
            );
        }
        // The YAML parser gives positions, but it refuses some JSON and folds Unicode's line breaks.
        let as_json = || if is_json_text { json::parse(text, start) } else { None };
        let node = match text.contains(['\u{85}', '\u{2028}', '\u{2029}']).then(as_json).flatten() {
            Some(node) => node,
            None => yaml::parse_first(text, start, Dialect::Config).or_else(|error| as_json().ok_or(error))?,
        };
        if node.as_list().is_none() && !node.is_null() {
            return Err(node.expected("a list of JSON patch operations"));
        }
        if let Some(other) = node.items().iter().find(|item| item.as_map().is_none() && !item.is_null()) {
            return Err(other.expected("an operation, with `op` and `path`"));
        }
        Ok(Self { operations: node.items().to_vec(), is_json_text, start })
    }

    pub fn from_operations(list: &Node) -> Self {
        Self { operations: list.items().to_vec(), is_json_text: false, start: Span::NONE }
    }

    pub fn start(&self) -> Span {
        self.start
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    pub fn size(&self) -> Size {
        self.operations.iter().fold(Size::default(), |total, operation| total.with(operation.size(), 0))
    }

    /// Whether the patch has a `copy`, the one operation that can add more to an object than the patch itself holds.
    pub fn has_copy(&self) -> bool {
        self.operations.iter().any(|operation| operation.text_at(&["op"]) == "copy")
    }

    /// Applies the patch. The tree is converted as if to JSON and back, as in kustomize. On failure the tree is left
    /// half patched.
    pub fn apply(&self, root: &mut Node) -> Result<Vec<AddedKey>> {
        yaml::settle(root, Trip::JsonValue)?;
        let mut run = Run { root, is_json_text: self.is_json_text, added: Vec::new(), size: None };
        self.operations.iter().try_for_each(|operation| run.apply(operation))?;
        let added = run.added;
        if root.as_map().is_none() {
            return Err(root.expected("an object"));
        }
        yaml::settle(root, Trip::Json)?;
        Ok(added)
    }
}

struct Run<'a> {
    root: &'a mut Node,
    is_json_text: bool,
    added: Vec<AddedKey>,
    /// The object's size. It is measured at the first `copy`, the one operation that can double an object.
    size: Option<Size>,
}

impl Run<'_> {
    fn apply(&mut self, operation: &Node) -> Result<()> {
        let span = operation.span;
        let text = |key: &str| {
            let text = operation.get(key).and_then(Node::as_str);
            text.ok_or_else(|| Diagnostic::error(span, format!("the operation needs a string `{key}`")))
        };
        let (name, path_text) = (text("op")?, text("path")?);
        let path = Pointer::new(path_text, span);
        let value = operation.get("value").cloned().unwrap_or_else(|| Node::null(span));
        let fitting = |value: Node| Size::default().with(value.size(), path.depth()).check(span).map(|()| value);
        match name {
            "add" => path.parent(self.root)?.insert(fitting(value)?),
            "remove" => path.parent(self.root)?.remove().map(drop),
            "replace" if path_text.is_empty() => {
                if value.as_scalar().is_none() {
                    *self.root = value;
                }
                Ok(())
            }
            "replace" => {
                let mut slot = path.parent(self.root)?;
                if slot.get()?.is_none() {
                    let near_key = closest(slot.token, slot.parent.entries().iter().map(|entry| entry.key.as_str()))
                        .map(Into::into);
                    let span = operation.get("path").map_or(span, |path| path.span);
                    self.added.push(AddedKey { span, path: path_text.into(), near_key });
                }
                slot.set(fitting(value)?)
            }
            "move" => {
                let moved = Pointer::new(text("from")?, span).parent(self.root)?.remove()?;
                path.parent(self.root)?.insert(fitting(moved)?)
            }
            "copy" => {
                let copied = Pointer::new(text("from")?, span)
                    .parent(self.root)?
                    .get()?
                    .cloned()
                    .unwrap_or_else(|| Node::null(span));
                let size = self.size.get_or_insert_with(|| self.root.size());
                *size = size.with(copied.size(), path.depth());
                size.check(span)?;
                path.parent(self.root)?.insert(copied)
            }
            "test" => {
                let found = if path_text.is_empty() {
                    Some(self.root.clone())
                } else {
                    path.parent(self.root)?.get()?.cloned()
                };
                if !self.equal(&found.unwrap_or_else(|| Node::null(span)), &value) {
                    bail!(span, "the test of `{path_text}` fails: the field has another value");
                }
                Ok(())
            }
            other => {
                let help = format!("the operations are {}", OPERATIONS.join(", "));
                let error = Diagnostic::error(span, format!("unknown operation `{other}`")).with_help(help);
                Err(error.with_suggestion(Suggestion::closest(other, OPERATIONS)))
            }
        }
    }

    fn equal(&self, found: &Node, wanted: &Node) -> bool {
        match (&found.data, &wanted.data) {
            (Data::List(a), Data::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| self.equal(a, b))
            }
            (Data::Map(a), Data::Map(b)) => {
                let index = b.index();
                a.len() == b.len()
                    && a.iter().all(|entry| index.get(&entry.key).is_some_and(|b| self.equal(&entry.value, b)))
            }
            (Data::Scalar(a), Data::Scalar(b)) => {
                let number = |scalar: &yaml::Scalar| match scalar.value()? {
                    Value::Int(integer) => Some(go::json::number(integer as f64)),
                    Value::Float(float) => Some(go::json::number(float)),
                    _ => None,
                };
                match (number(a), number(b)) {
                    (Some(a), Some(_)) if self.is_json_text => b.text == a.as_str(),
                    (Some(a), Some(b)) => a == b,
                    _ => json::to_json(found) == json::to_json(wanted),
                }
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::data::yaml::testing::{node, printed};

    fn patched(document: &str, patch: &str) -> Result<String> {
        let mut root = node(document);
        JsonPatch::parse(patch, Span::NONE)?.apply(&mut root)?;
        Ok(printed(root))
    }

    #[test]
    fn departs_from_the_rfc_as_kustomize_does() {
        for (patch, expected) in [
            ("- {op: replace, path: /b, value: yes}", "a:\n- 1\nb: true\n"),
            ("- {op: add, path: /a/-1, value: 2}", "a:\n- 1\n- 2\n"),
            ("- {op: copy, from: /none, path: x/a}", "a: null\n"),
            ("- {op: test, path: /a/00, value: 1.0}", "a:\n- 1\n"),
        ] {
            assert_eq!(patched("a: [1]", patch).unwrap(), expected, "{patch}");
        }
        assert!(patched("a: 1", r#"[{"op": "test", "path": "/a", "value": 1.0}]"#).is_err());
    }

    #[test]
    fn a_missing_path_names_the_nearest_one() {
        let error = patched("spec: {template: {}}", "- {op: add, path: /spec/tempalte/x}").unwrap_err();
        assert!(
            error.help.as_ref().is_some_and(|help| help.contains("`/spec`") && help.contains("`template`?")),
            "{error:?}"
        );
    }

    #[test]
    fn agrees_with_the_rfc_wherever_the_rfc_succeeds() {
        let paths = ["/a", "/a/0", "/a/1", "/a/-", "/b", "/b/c", "/b/c/0", "/b/x~1y", "/d", "/a/0/e"];
        let mut random = fastrand::Rng::with_seed(3);
        let mut compared = 0;
        for _ in 0..3000 {
            let operations: serde_json::Value = (0..random.usize(1..4))
                .map(|_| {
                    let value = random.choice([json!(1), json!("s"), json!([2]), json!({"e": null})]);
                    json!({"op": random.choice(OPERATIONS), "path": random.choice(paths), "from": random.choice(paths), "value": value})
                })
                .collect();
            let mut expected = json!({"a": [{"e": 1}, "s"], "b": {"c": [2], "x/y": 1}});
            let mut ours = json::from_json(&expected, Span::NONE);
            let reference: json_patch::Patch = serde_json::from_value(operations.clone()).unwrap();
            if json_patch::patch_unsafe(&mut expected, &reference).is_ok() {
                JsonPatch::parse(&operations.to_string(), Span::NONE).unwrap().apply(&mut ours).unwrap();
                assert_eq!(json::to_json(&ours), expected, "{operations}");
                compared += 1;
            }
        }
        assert!(compared > 500);
    }
}
