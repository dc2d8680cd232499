//! Decrypts a built object. kustomize-controller sends it through sops as JSON, so it has no comments.

use serde_json::Value as Json;

use super::cipher::{CipherText, DataKey, Fault};
use super::format::Format;
use super::keyring::{Access, Keyring};
use super::metadata::{self, Metadata, Rule};
use super::program::Job;
use super::tree::{Item, Value};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::go;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Data, Node, json};

impl Keyring {
    /// Decrypts the values, removes `sops`, and returns the plain values. After an error, `object` is unchanged.
    pub fn decrypt_object(&self, object: &mut Node) -> Result<Vec<Text>> {
        let mut plain = object.clone();
        let Some(sops) = plain.as_map_mut().and_then(|map| map.remove("sops")) else {
            bail!(object.span, "cannot decrypt: the object has no `sops` field");
        };
        let span = sops.span.or(object.span);
        let metadata = Metadata::read(metadata::flatten(&sops), span)?;
        // This comes first so that an unencrypted value is reported at its own place, even when `sops` does the
        // decrypting.
        drop_comments(&mut plain, &metadata.rule, &mut Vec::new())?;
        let access = self.access(&metadata, span)?;
        let answer;
        let source = match &access {
            Access::Key(key) => Source::Key(key),
            Access::Program(need) => {
                let text = json::to_json(object).to_string();
                let job = Job { bytes: text.as_bytes(), from: Format::Json, to: Format::Json };
                let printed = self.hand_over(job, &metadata, need, span)?;
                answer = serde_json::from_slice(&printed).map_err(|_| unexpected_answer(span))?;
                Source::Answer(Some(&answer))
            }
        };
        let mut walk = Walk { rule: &metadata.rule, path: Vec::new(), decrypted: Vec::new() };
        walk.node(&mut plain, source)?;
        *object = plain;
        Ok(walk.decrypted)
    }
}

/// `None` for a collection, and for what sops leaves as it is.
fn cipher_text<'a>(node: &'a Node, rule: &Rule, path: &[String]) -> Result<Option<CipherText<'a>>> {
    if node.text().is_empty() || node.is_null() || !rule.encrypts(path, &[]) {
        return Ok(None);
    }
    CipherText::parse(node.text()).map(Some).map_err(|fault| blame(fault, path, node.span))
}

fn blame(fault: Fault, path: &[String], span: Span) -> Diagnostic {
    let error = Diagnostic::error(span, fault.message(path));
    match fault {
        Fault::NotEncrypted => error.with_help(
            "Flux decrypts after the build, so what kustomize adds must be outside what is encrypted; \
             for a Secret, encrypt with --encrypted-regex '^(data|stringData)$'",
        ),
        _ => error,
    }
}

fn unexpected_answer(span: Span) -> Diagnostic {
    Diagnostic::error(span, "`sops` printed something other than the decrypted object")
}

/// Removes the items of lists that are encrypted comments, and refuses what is not cipher text but should be.
fn drop_comments(node: &mut Node, rule: &Rule, path: &mut Vec<String>) -> Result<()> {
    match &mut node.data {
        Data::Scalar(_) => _ = cipher_text(node, rule, path)?,
        Data::List(list) => {
            list.vec_mut().retain(|item| !matches!(cipher_text(item, rule, path), Ok(Some(text)) if text.is_comment()));
            list.items_mut().iter_mut().try_for_each(|item| drop_comments(item, rule, path))?;
        }
        Data::Map(map) => {
            for entry in map.items_mut() {
                path.push(entry.key.to_string());
                drop_comments(&mut entry.value, rule, path)?;
                path.pop();
            }
        }
    }
    Ok(())
}

/// Where a node's plain text comes from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Key(&'a DataKey),
    /// What `sops` printed at the same place.
    Answer(Option<&'a Json>),
}

impl Source<'_> {
    fn below(self, step: impl serde_json::value::Index) -> Self {
        match self {
            Self::Key(_) => self,
            Self::Answer(json) => Self::Answer(json.and_then(|json| json.get(step))),
        }
    }
}

/// Replaces cipher text in place.
struct Walk<'a> {
    rule: &'a Rule,
    path: Vec<String>,
    decrypted: Vec<Text>,
}

impl Walk<'_> {
    fn node(&mut self, node: &mut Node, source: Source) -> Result<()> {
        match &mut node.data {
            Data::Scalar(_) => self.scalar(node, source)?,
            Data::List(list) => {
                for (index, item) in list.items_mut().iter_mut().enumerate() {
                    self.node(item, source.below(index))?;
                }
            }
            Data::Map(map) => {
                for entry in map.items_mut() {
                    self.path.push(entry.key.to_string());
                    self.node(&mut entry.value, source.below(entry.key.as_str()))?;
                    self.path.pop();
                }
            }
        }
        Ok(())
    }

    fn scalar(&mut self, node: &mut Node, source: Source) -> Result<()> {
        let Some(text) = cipher_text(node, self.rule, &self.path)? else { return Ok(()) };
        let span = node.span;
        let plain = match source {
            Source::Key(key) => {
                key.decrypt(&text, &self.path).and_then(as_json).map_err(|fault| blame(fault, &self.path, span))?
            }
            Source::Answer(json) => json.ok_or_else(|| unexpected_answer(span))?.clone(),
        };
        *node = match plain.as_f64() {
            // Go writes a whole float without a point, so it comes back as an integer.
            Some(float) if plain.is_f64() => {
                let text = go::json::number(float);
                Node::scalar(yaml::Scalar::new(text.as_str(), yaml::Value::of(&text).tag(), yaml::Quote::Plain), span)
            }
            _ => json::from_json(&plain, span),
        };
        self.decrypted.push(Text::new(node.value_text(), span));
        Ok(())
    }
}

fn as_json(plain: Item<Value>) -> Result<Json, Fault> {
    Ok(match plain {
        Item::Member(Value::Text(bytes)) => repaired(&bytes).into(),
        Item::Member(Value::Time(time)) => time.into(),
        Item::Member(Value::Bool(boolean)) => boolean.into(),
        Item::Member(Value::Int(integer)) => integer.into(),
        Item::Member(Value::Float(float)) if float.is_finite() => float.into(),
        _ => return Err(Fault::WrongType),
    })
}

/// Go's JSON encoder replaces each invalid byte, where Rust's lossy conversion replaces a run of them.
fn repaired(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"\u{FFFD}".repeat(chunk.invalid().len())).collect()
}
