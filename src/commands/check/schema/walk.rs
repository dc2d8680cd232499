//! Compares a tree with its type.

use foldhash::HashSet;

use super::types::{Record, Type, Uniqueness};
use super::{Schemas, bounds, demands, finding_on};
use crate::base::diag::Suggestion;
use crate::commands::check::Rule;
use crate::commands::check::rules::type_change;
use crate::commands::check::subject::{Subject, stands_in};
use crate::controllers::Material;
use crate::controllers::helm_release::Author;
use crate::data::kube::{formats, quantity};
use crate::data::yaml::{Entry, Node, Scalar, Value, json};

/// Returns the nodes to which substitution gave a value that the schema refuses.
pub fn check<'a>(subject: &Subject<'a>, schemas: &Schemas<'a>, shape: &Type<'a>) -> Vec<&'a Node> {
    let mut walk = Walk { subject, schemas, is_builtin: false, retyped: Vec::new() };
    walk.visit(subject.root, shape);
    walk.retyped
}

struct Walk<'s, 'a> {
    subject: &'s Subject<'a>,
    schemas: &'s Schemas<'a>,
    /// The server reads this part into a Go type, which cannot tell null or an empty string from an absent value.
    is_builtin: bool,
    retyped: Vec<&'a Node>,
}

impl<'a> Walk<'_, 'a> {
    fn visit(&mut self, node: &'a Node, shape: &Type<'a>) {
        if node.is_null() {
            return self.null(node, shape);
        }
        let value = || node.as_scalar().and_then(Scalar::value);
        match (shape, node.as_str()) {
            (Type::Any, _) | (Type::String | Type::IntOrString, Some(_)) => {}
            (Type::Named(name), _) => self.builtin(node, name),
            (Type::Nullable(inner), _) => self.visit(node, inner),
            (Type::Bounded(inner, schema), _) => {
                let before = self.subject.error_count();
                self.visit(node, inner);
                if self.subject.error_count() == before {
                    bounds::check(self.subject, &self.schemas.validator.patterns, schema, node);
                }
            }
            (Type::Record(record), _) if node.as_map().is_some() => self.record(node, record),
            (Type::Map(inner), _) if node.as_map().is_some() => {
                node.children().for_each(|child| self.visit_member(child, inner))
            }
            (Type::List(inner, uniqueness), _) if node.as_list().is_some() => self.list(node, inner, uniqueness),
            (Type::Record(_) | Type::Map(_), _) => self.mistyped(node, "a map"),
            (Type::List(..), _) => self.mistyped(node, "a list"),
            (Type::String | Type::Base64 | Type::OneOf(_), None) => match self.subject.view.change_of(node) {
                Some(_) => self.retyped.push(node),
                None => self.mistyped(node, "a string"),
            },
            (Type::Base64, Some(text)) => {
                if formats::base64(text).is_none() {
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

    /// Visits an item of a list or a value of a map with free keys. A null there is a forgotten value. A null field of
    /// a record is different: it means that the field is left out, and generated manifests have many.
    fn visit_member(&mut self, node: &'a Node, shape: &Type<'a>) {
        // In a release's values, null is the way to remove a default, and charts print it as it is.
        if !(node.is_null() && self.is_builtin) || self.subject.material() == Material::Chart {
            return self.visit(node, shape);
        }
        let shape = if let Type::Named(name) = shape { self.schemas.named(name) } else { shape };
        // `type-change` reports a null that substitution made.
        if !matches!(shape, Type::Any | Type::Nullable(_)) && self.subject.view.change_of(node).is_none() {
            let fault = "is null, which the server takes as empty or leaves out";
            let help = if matches!(shape, Type::String | Type::Base64) {
                "give it a value, write `\"\"` if it is meant to be empty, or remove it"
            } else {
                "give it a value, or remove it"
            };
            self.subject.report(finding_on(self.subject, node, fault, help).into_warning());
        }
    }

    fn builtin(&mut self, node: &'a Node, name: &str) {
        let (outer, shape) = (std::mem::replace(&mut self.is_builtin, true), self.schemas.named(name));
        self.visit(node, shape);
        self.is_builtin = outer;
        // A misspelled field would be reported again as a missing one.
        if let Type::Record(record) = shape
            && node.as_map().is_some_and(|map| map.keys().all(|key| record.field(key).is_some()))
        {
            demands::check(self.subject, name, node);
        }
    }

    /// A null in a field of a custom resource is dropped by client-side apply only.
    fn null(&mut self, node: &'a Node, shape: &Type<'a>) {
        match shape {
            _ if self.is_builtin => {}
            Type::Any | Type::Nullable(_) | Type::Named(_) => {}
            Type::Bounded(inner, _) => self.null(node, inner),
            _ if type_change::is_accidental_null(self.subject, node) => {
                self.retyped.extend(self.subject.is_applied_by_flux().then_some(node));
            }
            _ => {
                let fault = "is null, which server-side apply refuses here";
                self.subject.report_of_server_side(finding_on(
                    self.subject,
                    node,
                    fault,
                    "give it a value, or remove it",
                ));
            }
        }
    }

    fn record(&mut self, node: &'a Node, record: &Record<'a>) {
        let mut meant = Vec::new();
        for entry in node.entries() {
            match record.field(&entry.key) {
                Some(field) if record.required.contains(&field.name) && self.is_blank(&entry.value, &field.shape) => {
                    self.refuse_null(&entry.value, "is required, but is empty", "give it a value");
                }
                Some(field) => self.visit(&entry.value, &field.shape),
                None if record.keeps_unknown
                    || entry.key == "sops" && crate::engines::flux::sops::has_envelope(node) => {}
                None => meant.extend(self.unknown(entry, record)),
            }
        }
        for name in record.required.iter().filter(|name| node.get(name).is_none() && !meant.contains(name)) {
            super::report_missing(self.subject, node, name);
        }
    }

    fn is_blank(&self, value: &Node, shape: &Type) -> bool {
        value.is_null() && !matches!(shape, Type::Nullable(_)) || self.is_builtin && value.as_str() == Some("")
    }

    /// `type-change` reports a null that substitution made.
    fn refuse_null(&mut self, node: &'a Node, fault: &str, help: &str) {
        if type_change::is_accidental_null(self.subject, node) {
            self.retyped.push(node)
        } else {
            self.report(node, fault, help)
        }
    }

    fn list(&mut self, node: &'a Node, inner: &Type<'a>, uniqueness: &Uniqueness) {
        for item in node.items() {
            if item.is_null() && !self.takes_null_item(inner, uniqueness) {
                self.refuse_null(item, "is null, which this list cannot hold", "fill the item in, or remove its `-`");
            } else {
                self.visit_member(item, inner);
            }
        }
        if node.items().len() > 1 {
            self.check_repeats(node, uniqueness);
        }
    }

    /// Whether the list accepts a null item. Go reads a null item as an empty item.
    fn takes_null_item(&self, shape: &Type<'a>, uniqueness: &Uniqueness) -> bool {
        match shape {
            _ if !matches!(uniqueness, Uniqueness::None) => false,
            Type::Any | Type::Nullable(_) => true,
            Type::Named("core.v1.Toleration" | "core.v1.EnvFromSource" | "core.v1.PersistentVolumeClaim") => false,
            Type::Named(name) => {
                !matches!(self.schemas.named(name), Type::Record(record) if !record.required.is_empty())
            }
            _ => self.is_builtin,
        }
    }

    fn check_repeats(&self, list: &Node, uniqueness: &Uniqueness) {
        let identify = |item: &'_ Node| -> Option<Vec<String>> {
            match uniqueness {
                Uniqueness::None => None,
                Uniqueness::Value => Some(vec![json::to_json(item).to_string()]),
                Uniqueness::Keys(keys) => {
                    let part = |(key, default): &(&str, &str)| {
                        item.get(key).filter(|own| !own.is_null()).map_or(*default, Node::text).to_owned()
                    };
                    Some(keys.iter().map(part).collect())
                }
            }
        };
        let mut seen = HashSet::default();
        for item in list.items().iter().filter(|item| !item.is_null()) {
            let Some(parts) = identify(item) else { return };
            if parts.iter().any(|part| stands_in(part)) || seen.insert(parts) {
                continue;
            }
            let (place, sameness) = match uniqueness {
                Uniqueness::Keys(keys) => {
                    let names: Vec<_> = keys.iter().map(|(key, _)| format!("`{key}`")).collect();
                    (
                        keys.iter().find_map(|(key, _)| item.get(key)).unwrap_or(item),
                        format!("has the {} of", names.join(" and ")),
                    )
                }
                _ => (item, "repeats".to_owned()),
            };
            let message = format!("`{}` {sameness} an earlier item", self.subject.view.path(item));
            let finding = Rule::Schema.error(place.span, message).with_help("remove or change one of them");
            if self.is_builtin {
                self.subject.report_of_server_side(finding);
            } else {
                self.subject.report(finding);
            }
        }
    }

    /// Reports an unknown field, and returns the field that was probably meant.
    fn unknown(&self, entry: &Entry, record: &Record<'a>) -> Option<&'a str> {
        let (view, meant) = (&self.subject.view, record.closest(&entry.key));
        let suggestion =
            meant.filter(|_| view.show_key(entry) == entry.key).map(|meant| Suggestion::new(&entry.key, meant));
        let finding = Rule::Schema
            .error(entry.key_span, format!("unknown field `{}`", view.path(&entry.value)))
            .with_help("remove it, or check its indentation")
            .with_suggestion(suggestion);
        // Helm lets the server drop the field, unless it applies server-side.
        self.subject.report_by(finding, &[Author::User]);
        meant
    }

    fn mistyped(&self, node: &Node, wanted: &str) {
        let help = match (wanted, node.as_str()) {
            ("a string", _) if node.as_scalar().is_some() => "put it in quotes".into(),
            (_, Some(text)) if fits_without_quotes(text, wanted) => "remove the quotes".into(),
            _ => format!("write {wanted}"),
        };
        self.report(node, &format!("must be {wanted}, but is {}", node.describe()), &help);
    }

    fn report(&self, node: &Node, fault: &str, help: &str) {
        super::report(self.subject, node, fault, help);
    }
}

/// `wanted` is a type as a message words it.
fn fits_without_quotes(text: &str, wanted: &str) -> bool {
    match (wanted, Value::of(text)) {
        ("a map", _) => text.starts_with('{') && text.ends_with('}'),
        ("a list", _) => text.starts_with('[') && text.ends_with(']'),
        ("a whole number" | "a number", Value::Int(_)) | ("a number", Value::Float(_)) => true,
        ("a boolean", Value::Bool(_)) => true,
        _ => false,
    }
}
