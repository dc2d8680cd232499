//! Changes a tree as kustomize's conversions to YAML text and JSON would, without doing those conversions. The result
//! is called *settled*.
//!
//! In a settled tree every scalar is a string, number, boolean or null in its final spelling, strings carry the quoting
//! they will be printed with, and keys are unique strings in printing order. Only empty collections are in flow style.

use base64::Engine;

use super::collection::{CollectionStyle, Map, Unsettled};
use super::node::{Data, Entry, Node};
use super::quoting::{self, Analysis};
use super::scalar::{Quote, Scalar, Tag, Value};
use super::{folded, order, timestamp};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::base::go::strconv::format_float;

/// A conversion that kustomize puts an object through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trip {
    /// To the printed output.
    Output,
    /// To JSON text only, as for the items of a `List`. Numbers are left as JSON spells them.
    JsonText,
    /// To JSON and back into a tree, as around a JSON patch or a substitution. Numbers pass through a float.
    Json,
    /// To JSON values but not back, as for a name hash or before a JSON patch. The patch may still remove a value that
    /// could not be converted back.
    JsonValue,
}

impl Trip {
    /// Whether Go's JSON decoder reads the JSON. In the other conversions a YAML parser reads it.
    fn is_decoded_as_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonValue)
    }
}

/// Changes `node` as the conversion `trip` would, and fails where kustomize would.
pub fn settle(node: &mut Node, trip: Trip) -> Result<()> {
    if let Data::Map(map) = &mut node.data
        && map.iter().any(|entry| !entry.key_is_string)
    {
        // kyaml's `RNode.MarshalJSON` decodes into a `map[string]interface{}`, which makes the top keys strings.
        map.items_mut().iter_mut().for_each(|entry| entry.key_is_string |= !entry.key.is_empty());
    }
    visit(node, trip, CollectionStyle::Block).map(drop)
}

/// Prepares a tree that kustomize decodes without printing it first, so that only tags decide types and no style
/// changes a value.
pub fn forget_styles(node: &mut Node) {
    node.for_each_mut(&mut |node| {
        node.set_collection_style(CollectionStyle::Block);
        if let Some(scalar) = node.as_scalar_mut().filter(|scalar| scalar.tag != Tag::None) {
            scalar.style.quote = if scalar.tag == Tag::Str { Quote::Double } else { Quote::Plain };
        }
    });
}

/// Settles `node`, and returns whether it is now stable, which means that no further conversion would change it.
/// `context` is the style of its parent.
fn visit(node: &mut Node, trip: Trip, context: CollectionStyle) -> Result<bool> {
    let mut is_stable = true;
    match &mut node.data {
        Data::Scalar(scalar) => return settle_scalar(scalar, node.span, trip, context),
        Data::List(list) => {
            let context = list.reset_style().within(context);
            if list.unsettled != Unsettled::NONE {
                let range = list.unsettled.only().map_or(0..list.len(), |at| at..at + 1);
                for item in &mut list.items_mut()[range] {
                    is_stable &= visit(item, trip, context)?;
                }
                list.unsettled = if is_stable { Unsettled::NONE } else { Unsettled::ALL };
            }
        }
        Data::Map(map) => {
            let context = map.reset_style().within(context);
            if map.unsettled != Unsettled::NONE {
                let (only, all) = (map.unsettled.only(), 0..map.len());
                for entry in &mut map.items_mut()[only.map_or(all, |at| at..at + 1)] {
                    is_stable &= settle_key(entry, trip)? & visit(&mut entry.value, trip, context)?;
                }
                if !only.is_some_and(|at| order::move_into_place(map.items_mut(), at)) {
                    sort_keys(map)?;
                }
                map.unsettled = if is_stable { Unsettled::NONE } else { Unsettled::ALL };
            }
        }
    }
    Ok(is_stable)
}

#[inline]
fn settle_key(entry: &mut Entry, trip: Trip) -> Result<bool> {
    if !entry.key_is_string {
        if entry.key.is_empty() {
            return Err(super::compose::unusable_key(entry.key_span));
        }
        if Value::of(&entry.key) != Value::Str {
            let error = Diagnostic::error(entry.key_span, format!("the key `{}` is not a string", entry.key));
            return Err(error.with_help(
                "quote it; kustomize unquotes the keys of generators, labels and annotations, so rename it there",
            ));
        }
        entry.key_is_string = true;
    }
    if entry.key.bytes().all(|byte| byte < 0x7F) {
        return Ok(true);
    }
    pass_through_json_text(&mut entry.key, entry.key_span, trip)
}

fn sort_keys(map: &mut Map) -> Result<()> {
    if order::is_in_order(map) {
        return Ok(());
    }
    let entries = map.items_mut();
    entries.sort_by(|a, b| a.key.as_bytes().cmp(b.key.as_bytes()));
    if let Some([first, second]) = entries.windows(2).find(|pair| pair[0].key == pair[1].key) {
        let error = Diagnostic::error(second.key_span, format!("the key `{}` appears twice", second.key));
        return Err(error.with_related(first.key_span, "first here"));
    }
    order::sort(entries);
    Ok(())
}

#[inline]
fn settle_scalar(scalar: &mut Scalar, span: Span, trip: Trip, context: CollectionStyle) -> Result<bool> {
    let value = if scalar.tag == Tag::Str { Value::Str } else { reread(scalar, span, context)? };
    let (text, tag): (Str, _) = match value {
        Value::Str | Value::Timestamp => return settle_string(scalar, span, trip, context),
        Value::Null => ("null".into(), Tag::Null),
        Value::Bool(boolean) => (if boolean { "true" } else { "false" }.into(), Tag::Bool),
        Value::Int(integer) if !trip.is_decoded_as_json() || integer.abs() < 1_000_000 => {
            (ecow::eco_format!("{integer}"), Tag::Int)
        }
        Value::Int(integer) => (format_float(integer as f64).into(), Tag::Float),
        Value::Float(float) if !float.is_finite() => {
            return Err(Diagnostic::error(span, "JSON has no infinity or NaN").with_help("quote the value"));
        }
        // Go writes `-0`, which YAML reads as an integer. `Trip::JsonValue` keeps the float tag, so that the sign
        // survives until the conversion back.
        Value::Float(0.0) if trip.is_decoded_as_json() && scalar.text.starts_with('-') => {
            ("-0".into(), if trip == Trip::JsonValue { Tag::Float } else { Tag::Int })
        }
        Value::Float(float) if trip == Trip::JsonText => {
            let text = crate::base::go::json::number(float);
            (text.as_str().into(), Value::of(&text).tag())
        }
        Value::Float(float) => {
            // JSON writes a whole float without a point, and it is read back as an integer if it fits.
            let whole =
                (trip == Trip::Output).then(|| float.to_string()).filter(|text| Value::of(text).tag() == Tag::Int);
            let text = whole.unwrap_or_else(|| format_float(float));
            let tag = Value::of(&text).tag();
            (if float == 0.0 && trip == Trip::Output { "0".into() } else { text.into() }, tag)
        }
    };
    *scalar = Scalar::new(text, tag, Quote::Plain);
    Ok(match value {
        Value::Int(integer) => integer.abs() < 1_000_000,
        Value::Float(float) => float.fract() != 0.0 && trip != Trip::JsonText,
        _ => true,
    })
}

/// The value that go-yaml v3 reads back after printing the scalar. Times and binary data become their text.
fn reread(scalar: &mut Scalar, span: Span, context: CollectionStyle) -> Result<Value> {
    let by_text = Value::of(&scalar.text);
    let is_tag_printed = scalar.tag != Tag::None && (scalar.style.is_tagged || scalar.tag != by_text.tag());
    // go-yaml's emitter cannot leave these plain in a flow collection (`yaml_emitter_select_scalar_style`).
    let is_quoted_by_flow =
        context == CollectionStyle::Flow && (scalar.text.is_empty() || scalar.text.contains([':', ',']));
    let is_quoted = scalar.style.quote != Quote::Plain || is_quoted_by_flow;
    let value = match (is_tag_printed, is_quoted) {
        (true, _) => scalar.value().ok_or_else(|| {
            let wanted = Node::scalar(scalar.clone(), span).describe();
            Diagnostic::error(span, format!("the field is {wanted}, and this value cannot be read as one"))
        })?,
        (false, true) => Value::Str,
        (false, false) => by_text,
    };
    if value == Value::Timestamp {
        scalar.text = timestamp::to_rfc3339(&scalar.text).unwrap_or_default().into();
    } else if scalar.tag == Tag::Binary {
        let Ok(bytes) = base64::prelude::BASE64_STANDARD.decode(scalar.text.replace("\n", "").as_bytes()) else {
            bail!(span, "the `!!binary` value is not base64");
        };
        // Go's JSON encoder replaces each invalid byte.
        let repaired =
            |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"\u{FFFD}".repeat(chunk.invalid().len());
        *scalar = Scalar::new(bytes.utf8_chunks().map(repaired).collect::<String>(), Tag::Str, Quote::Double);
    }
    Ok(value)
}

#[inline]
fn settle_string(scalar: &mut Scalar, span: Span, trip: Trip, context: CollectionStyle) -> Result<bool> {
    let mut is_stable = true;
    let quote = if quoting::is_word(&scalar.text) {
        if quoting::looks_typed(&scalar.text) { Quote::Double } else { Quote::Plain }
    } else {
        let mut analysis = Analysis::of(&scalar.text);
        if analysis.allows_block(&scalar.text) {
            let is_block = context == CollectionStyle::Block
                && match scalar.style.quote {
                    Quote::Literal | Quote::Folded => true,
                    Quote::Plain => analysis.has_newline,
                    Quote::Single | Quote::Double => false,
                };
            if scalar.text.starts_with('\t') {
                if is_block || trip == Trip::Json && analysis.has_newline {
                    bail!(span, "kustomize cannot carry a text of several lines that starts with a tab");
                }
                is_stable = false;
            } else if is_block && scalar.style.quote == Quote::Folded {
                scalar.text = folded::after_round_trip(&scalar.text).into();
                analysis = Analysis::of(&scalar.text);
            }
        }
        if analysis.has_special {
            is_stable = pass_through_json_text(&mut scalar.text, span, trip)?;
            analysis = Analysis::of(&scalar.text);
        }
        analysis.quote(&scalar.text)
    };
    scalar.tag = Tag::Str;
    scalar.style = super::Style { quote, is_tagged: false };
    scalar.link = Default::default();
    Ok(is_stable)
}

/// Whether kustomize refuses or alters a string that holds this character.
pub fn is_lost_in_output(c: char) -> bool {
    matches!(c, '\u{7F}'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}')
}

/// `JSONToYAML` of sigs.k8s.io/yaml reads JSON text with a YAML parser, which refuses or alters some characters
/// that JSON leaves unescaped. Returns whether the text is now stable.
fn pass_through_json_text(text: &mut Str, span: Span, trip: Trip) -> Result<bool> {
    const NEXT_LINE: char = '\u{85}';
    if !text.contains(is_lost_in_output) {
        return Ok(true);
    }
    if trip.is_decoded_as_json() {
        return Ok(false);
    }
    if let Some(c) = text.chars().find(|c| is_lost_in_output(*c) && *c != NEXT_LINE) {
        bail!(span, "kustomize cannot print the control character U+{:04X}", u32::from(c));
    }
    // The YAML parser takes U+0085 for a line break, and folds it as it folds any other.
    let (mut folded, mut rest) = (String::new(), text.as_str());
    while let Some(at) = rest.find(NEXT_LINE) {
        let after = rest[at..].trim_start_matches([' ', NEXT_LINE]);
        let breaks = rest[at..rest.len() - after.len()].matches(NEXT_LINE).count();
        folded.push_str(rest[..at].trim_end_matches(' '));
        folded.push_str(&if breaks == 1 { " ".into() } else { "\n".repeat(breaks - 1) });
        rest = after;
    }
    *text = (folded + rest).into();
    Ok(true)
}
