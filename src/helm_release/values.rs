//! The values of a HelmRelease: `valuesFrom` in order, then `values`.

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::ValuesReference;
use crate::diag::{Diagnostic, Files, Result, Span, Spanned, Str};
use crate::flux::sops;
use crate::flux::unknown::{self, Unknown};
use crate::helm::{SetForm, Values};
use crate::source::SourceText;
use crate::template::{Entry, Map, Value};
use crate::yaml::{self, Dialect, Node, Tag, json};

/// Weakest first. Only the last is not from `valuesFrom`.
#[derive(Clone)]
pub struct Layers {
    pub referenced: Vec<Layer>,
    pub inline: Layer,
}

/// One source of values.
#[derive(Clone)]
pub struct Layer {
    /// As `explain` calls it, such as `valuesFrom ConfigMap/web`.
    pub name: String,
    /// A map, or the text that `target` is set to.
    pub node: Node,
    /// The scalar of a ConfigMap or Secret that it was read from.
    pub holder: Span,
    pub hidden: Hidden,
    pub(super) target: Option<Spanned<ValuesReference>>,
}

/// Which of a layer's values are secret.
#[derive(Clone)]
pub enum Hidden {
    All,
    /// These texts, wherever they stand in a value.
    Parts(Vec<Str>),
}

impl Layer {
    pub fn inline(values: Option<&Node>, secrets: Vec<Str>) -> Self {
        let node = values.cloned().unwrap_or_else(|| Node::map([], Span::NONE));
        Self { name: "values".into(), node, holder: Span::NONE, hidden: Hidden::Parts(secrets), target: None }
    }

    /// `data` is what the key of `reference` holds. `None` if it is a whole file of which nothing is known.
    pub fn referenced(
        reference: &Spanned<ValuesReference>,
        data: Spanned<Str>,
        hidden: Hidden,
        files: &Files,
    ) -> Result<Option<Self>> {
        let (name, holder) = (format!("valuesFrom {}/{}", reference.kind, reference.name), data.span);
        let is_encrypted = sops::is_ciphertext(&data);
        if !reference.target_path.is_empty() {
            let text = if is_encrypted { Unknown::Encrypted.stand_in().into() } else { unknown::with_stand_ins(&data) };
            return Ok(Some(Self {
                name,
                node: Node::string(text, holder),
                holder,
                hidden,
                target: Some(reference.clone()),
            }));
        }
        let text = Arc::new(unknown::with_stand_ins(&data).to_string());
        let start = files.add_embedded(holder, text.clone());
        if matches!(hidden, Hidden::All) {
            files.mark_secret(start);
        }
        let mut node = yaml::parse_first(&text, start, Dialect::Config)?;
        if is_encrypted && !with_stand_ins_for_ciphertext(&mut node) || unknown::is_in(node.text()) {
            return Ok(None);
        }
        match node.as_map() {
            None if node.is_null() => node = Node::map([], holder),
            None => return Err(node.expected("a map of values").with_help("to set one value, give `targetPath`")),
            Some(_) => {}
        }
        Ok(Some(Self { name, node, holder, hidden, target: None }))
    }

    /// The secret texts in `scalar`, which is one of this layer's.
    pub(super) fn secrets_in(&self, scalar: &Node) -> Vec<Str> {
        let (text, tag) = (scalar.value_text(), scalar.as_scalar().map(|scalar| scalar.tag));
        let is_flag = matches!(tag, Some(Tag::Bool | Tag::OldBool)) || matches!(text.as_str(), "" | "true" | "false");
        match &self.hidden {
            _ if is_flag => Vec::new(),
            Hidden::All if unknown::is_in(&text) => Vec::new(),
            Hidden::All => vec![text],
            Hidden::Parts(parts) => parts.iter().filter(|part| text.contains(part.as_str())).cloned().collect(),
        }
    }

    /// As `--set PATH=DATA`, so commas split and numbers are typed, unless the data is in quotes.
    fn set(&self, target: &Spanned<ValuesReference>, values: &Map, files: &Files) -> Result<()> {
        let data = self.node.text();
        let is_quoted = ['"', '\''].iter().any(|quote| data.starts_with(*quote) && data.ends_with(*quote));
        let (data, form) = match data {
            _ if target.is_literal => (data, SetForm::Literal),
            _ if is_quoted => (data.trim_matches(['"', '\'']), SetForm::String),
            _ => (data, SetForm::Typed),
        };
        let source = SourceText::new(files, Path::new("<targetPath>"), format!("{}={data}", target.target_path));
        Values::from(values.clone()).set(&source, form).map_err(|error| {
            let message = format!("cannot set `{}` from {}: {}", target.target_path, self.name, error.message);
            Diagnostic::error(target.target_path.span, message)
                .with_help("Flux reads the value as `--set` does; `literal: true` takes it as it is")
        })?;
        move_spans(&values.clone().into(), source.start, self.holder);
        Ok(())
    }
}

/// SOPS leaves the keys of a YAML file readable. `false` if it encrypted the text as a whole.
fn with_stand_ins_for_ciphertext(node: &mut Node) -> bool {
    if node.as_map_mut().and_then(|map| map.remove("sops")).is_none()
        || node.entries().len() == 1 && node.get("data").is_some()
    {
        return false;
    }
    node.for_each_mut(&mut |node| {
        if sops::is_ciphertext(node.text()) {
            *node = Node::string(Unknown::Encrypted.stand_in(), node.span);
        }
    });
    true
}

/// Gives the span `to` to each entry that was read from the text at `from`.
fn move_spans(value: &Value, from: Span, to: Span) {
    match value {
        Value::List(items, _) => items.iter().for_each(|item| move_spans(item, from, to)),
        Value::Map(map, _) => {
            let moved: Vec<_> = map.entries().iter().filter(|entry| entry.span.file == from.file).cloned().collect();
            for entry in moved {
                move_spans(&entry.value, from, to);
                map.put(Entry { span: to, ..entry });
            }
        }
        _ => {}
    }
}

impl Layers {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.referenced.iter().chain([&self.inline])
    }

    /// A `targetPath` beats `values` only by changing a map that it shares with them, as in `ChartValuesFromReferences`
    /// of fluxcd/pkg. So the maps here are shared just as they are there.
    pub(super) fn merge(&self, files: &Files) -> Result<Values> {
        let as_map = |layer: &Layer| Value::from(&layer.node).as_map().cloned().unwrap_or_default();
        let (inline, mut result) = (as_map(&self.inline), Map::default());
        for layer in &self.referenced {
            match &layer.target {
                None => result = merged(&result, &as_map(layer)),
                Some(target) => {
                    result = merged(&result, &inline);
                    layer.set(target, &result, files)?;
                    share_lists(&result, &inline);
                }
            }
        }
        Ok(if result.is_empty() { inline } else { merged(&result, &inline) }.into())
    }

    pub fn digest(&self) -> [u8; 32] {
        let mut hash = Sha256::new();
        for Layer { node, target, .. } in self.iter() {
            let target = target.as_ref().map(|target| (target.target_path.as_str(), target.is_literal));
            hash.update(serde_json::json!([target, json::to_json(node)]).to_string());
        }
        hash.finalize().into()
    }

    /// Every scalar, with its layer.
    pub(super) fn scalars(&self) -> Vec<(&Layer, &Node)> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(self.iter().map(|layer| (layer, &layer.node))));
        while let Some((layer, node)) = pending.pop() {
            found.extend(node.as_scalar().map(|_| (layer, node)));
            pending.extend(node.children().map(|child| (layer, child)));
        }
        found
    }

    /// Where the values that only the cluster has are written.
    pub fn unknown_places(&self) -> Vec<Span> {
        self.scalars().into_iter().filter(|(_, node)| unknown::is_in(node.text())).map(|(_, node)| node.span).collect()
    }

    /// A copy in which `change` has had its say on each scalar's text.
    pub(super) fn varied(&self, change: impl Fn(&Layer, &Node) -> Str) -> Self {
        let vary = |layer: &Layer| {
            let mut varied = layer.clone();
            varied.node.for_each_mut(&mut |node| {
                let text = change(layer, node);
                node.as_scalar_mut().into_iter().for_each(|scalar| scalar.text = text.clone());
            });
            varied
        };
        Self { referenced: self.referenced.iter().map(vary).collect(), inline: vary(&self.inline) }
    }
}

/// A new map. What only one of the two has is shared with it.
fn merged(base: &Map, over: &Map) -> Map {
    let result = base.shallow_copy();
    for entry in over.entries().iter() {
        result.put(match (base.get(&entry.key), &entry.value) {
            (Some(Value::Map(old, _)), Value::Map(new, _)) => {
                Entry { value: merged(&old, new).into(), ..entry.clone() }
            }
            _ => entry.clone(),
        });
    }
    result
}

/// Go sets an item of a list in place, unless the list has to grow.
fn share_lists(result: &Map, inline: &Map) {
    let entries = inline.entries().to_vec();
    for entry in entries {
        if let (Value::List(old, _), Some(Value::List(new, kind))) = (&entry.value, result.get(&entry.key))
            && old.len() == new.len()
        {
            inline.put(Entry { value: Value::List(new, kind), ..entry });
        }
    }
}
