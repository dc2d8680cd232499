//! Compares a tree with its type.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::Schemas;
use super::types::{Record, Type};
use crate::check::subject::Subject;
use crate::check::{Rule, values};
use crate::diag::did_you_mean;
use crate::flux::sops;
use crate::kube::quantity;
use crate::yaml::{Entry, Map, Node, Scalar, Value};

/// As lenient as Go's decoder.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn check<'a>(subject: &Subject<'a>, schemas: &Schemas<'a>, shape: &Type<'a>) -> Vec<&'a Node> {
    let is_builtin = schemas.kind(&subject.manifest.id).is_some_and(|kind| kind.crd.is_none());
    let mut walk = Walk { subject, schemas, is_builtin, retyped: Vec::new() };
    walk.visit(subject.root, shape);
    walk.retyped
}

struct Walk<'s, 'a> {
    subject: &'s Subject<'a>,
    schemas: &'s Schemas<'a>,
    /// Go cannot tell an empty string from an absent one.
    is_builtin: bool,
    retyped: Vec<&'a Node>,
}

impl<'a> Walk<'_, 'a> {
    fn visit(&mut self, node: &'a Node, shape: &Type<'a>) {
        if node.is_null() {
            return;
        }
        let value = || node.as_scalar().and_then(Scalar::value);
        match (shape, node.as_str()) {
            (Type::Any, _) | (Type::String | Type::IntOrString, Some(_)) => {}
            (Type::Named(name), _) => self.visit(node, self.schemas.named(name)),
            (Type::Bounded(bounded), _) => {
                let (shape, bounds) = &**bounded;
                self.visit(node, shape);
                bounds.check(self.subject, node);
            }
            (Type::Record(record), _) => match node.as_map() {
                Some(map) => self.record(node, map, record),
                None => self.mistyped(node, "a map"),
            },
            (Type::Map(inner), _) if node.as_map().is_some() => {
                node.children().for_each(|child| self.visit(child, inner))
            }
            (Type::List(inner), _) if node.as_list().is_some() => {
                node.children().for_each(|child| self.visit(child, inner))
            }
            (Type::Map(_), _) => self.mistyped(node, "a map"),
            (Type::List(_), _) => self.mistyped(node, "a list"),
            (Type::String | Type::Base64 | Type::OneOf(_), None) => match self.subject.view.change_of(node) {
                Some(_) => self.retyped.push(node),
                None => self.mistyped(node, "a string"),
            },
            (Type::Base64, Some(text)) => {
                if BASE64.decode(text.replace(['\n', '\r'], "")).is_err() {
                    self.report(node, "is not base64", "encode it; a Secret takes plain text under `stringData`");
                }
            }
            (Type::OneOf(allowed), Some(text)) => {
                if !(allowed.contains(&text) || self.is_builtin && text.is_empty()) {
                    let help = format!("use one of {}", allowed.join(", "));
                    self.report(node, &format!("cannot be {}", self.subject.quote(node)), &help);
                }
            }
            (Type::Quantity, Some(text)) => {
                if !quantity::is_valid(text.trim()) {
                    let fault = format!("is {}, which is no quantity", self.subject.quote(node));
                    self.report(node, &fault, "write a number with an optional unit, such as 500m, 128Mi or 1G");
                }
            }
            (Type::Int32 | Type::Int64 | Type::IntOrString, _) => match value() {
                Some(Value::Int(integer)) => {
                    let is_narrow =
                        matches!(shape, Type::Int32) || self.is_builtin && matches!(shape, Type::IntOrString);
                    if i64::try_from(integer).is_err() || is_narrow && i32::try_from(integer).is_err() {
                        self.report(node, "is out of range", "use a smaller number");
                    }
                }
                _ if matches!(shape, Type::IntOrString) => self.mistyped(node, "a whole number or a string"),
                _ => self.mistyped(node, "a whole number"),
            },
            (Type::Number | Type::Quantity, _) if matches!(value(), Some(Value::Int(_) | Value::Float(_))) => {}
            (Type::Boolean, _) if matches!(value(), Some(Value::Bool(_))) => {}
            (Type::Number, _) => self.mistyped(node, "a number"),
            (Type::Quantity, _) => self.mistyped(node, "a quantity"),
            (Type::Boolean, _) => self.mistyped(node, "a boolean"),
        }
    }

    fn record(&mut self, node: &'a Node, map: &'a Map, record: &Record<'a>) {
        let mut unknown = Vec::new();
        for entry in map.iter() {
            match record.field(&entry.key) {
                Some(field) => self.visit(&entry.value, &field.shape),
                None if record.keeps_unknown || entry.key == "sops" && sops::has_envelope(node) => {}
                None => unknown.push(entry),
            }
        }
        unknown.iter().for_each(|entry| self.unknown(entry, record));
        for field in record.fields.iter().filter(|field| field.is_required) {
            let is_blank =
                |value: &Node| value.is_null() && !field.is_nullable || self.is_builtin && value.as_str() == Some("");
            let is_misspelled = |entry: &&Entry| did_you_mean(&entry.key, [field.name]).is_some();
            match map.get(field.name) {
                // `type-change` reports a null that substitution made.
                Some(value) if values::is_accidental_null(self.subject, value) => {}
                Some(value) if is_blank(value) => self.report(value, "is required, but is empty", "give it a value"),
                None if !unknown.iter().any(is_misspelled) => super::report_missing(self.subject, node, field.name),
                _ => {}
            }
        }
    }

    fn unknown(&self, entry: &Entry, record: &Record) {
        let view = &self.subject.view;
        let help = match did_you_mean(&entry.key, record.fields.iter().map(|field| field.name)) {
            Some(suggestion) if view.show_key(entry) == entry.key => suggestion,
            _ => "remove it, or check its indentation".into(),
        };
        let finding = Rule::Schema.error(entry.key_span, format!("unknown field `{}`", view.path(&entry.value)));
        self.subject.report(finding.with_help(help));
    }

    fn mistyped(&self, node: &Node, wanted: &str) {
        let help = match (wanted, node.as_str()) {
            ("a string", _) if node.as_scalar().is_some() => "put it in quotes".into(),
            (_, Some(text)) if crate::yaml::reads_as_non_string(text) => "remove the quotes".into(),
            _ => format!("write {wanted}"),
        };
        self.report(node, &format!("must be {wanted}, but is {}", node.describe()), &help);
    }

    fn report(&self, node: &Node, fault: &str, help: &str) {
        super::report(self.subject, node, fault, help);
    }
}
