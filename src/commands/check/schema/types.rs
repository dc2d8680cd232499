//! The shape that a value must have, from the built-in table or a CRD.

use std::sync::OnceLock;

use super::bounds;
use crate::base::diag::closest;
use crate::base::typos::TypoIndex;
use crate::data::kube::KubeVersion;
use crate::data::kube::crd::{self, is_set};
use crate::data::kube::pods::list;
use crate::data::yaml::Node;

/// What the server accepts at one place.
pub enum Type<'a> {
    Any,
    String,
    Base64,
    OneOf(Vec<&'a str>),
    Int32,
    Int64,
    Number,
    Boolean,
    IntOrString,
    Quantity,
    List(Box<Type<'a>>, Uniqueness<'a>),
    Map(Box<Type<'a>>),
    Record(Box<Record<'a>>),
    /// A type, with the schema that sets further bounds on its values.
    Bounded(Box<Type<'a>>, &'a Node),
    /// Null is an allowed value, or is replaced by a default.
    Nullable(Box<Type<'a>>),
    /// A type of the built-in table.
    Named(&'a str),
}

/// What no two items of a list may have in common.
pub enum Uniqueness<'a> {
    None,
    Value,
    /// These fields, each with its default.
    Keys(Vec<(&'a str, &'a str)>),
}

/// A map with known keys.
pub struct Record<'a> {
    /// Sorted by name.
    pub fields: Vec<Field<'a>>,
    pub required: Vec<&'a str>,
    pub keeps_unknown: bool,
    typos: OnceLock<TypoIndex>,
}

/// One key of a record.
pub struct Field<'a> {
    pub name: &'a str,
    pub shape: Type<'a>,
}

impl<'a> Record<'a> {
    fn new(mut fields: Vec<Field<'a>>, required: Vec<&'a str>) -> Self {
        fields.sort_by_key(|field| field.name);
        Self { fields, required, keeps_unknown: false, typos: OnceLock::new() }
    }

    /// Adds the fields that every object has, whatever its schema says of them.
    fn into_resource(self) -> Self {
        let own =
            [("apiVersion", Type::String), ("kind", Type::String), ("metadata", Type::Named("meta.v1.ObjectMeta"))];
        let mut fields = self.fields;
        fields.retain(|field| own.iter().all(|(name, _)| *name != field.name));
        fields.extend(own.map(|(name, shape)| Field { name, shape }));
        Self { keeps_unknown: self.keeps_unknown, ..Self::new(fields, self.required) }
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.binary_search_by_key(&name, |field| field.name).ok().map(|at| &self.fields[at])
    }

    /// The field that `name` was probably meant to be. In a record with many fields, the match must be a single typo
    /// away.
    pub fn closest(&self, name: &str) -> Option<&'a str> {
        const MOST_COMPARED: usize = 100;
        let names = || self.fields.iter().map(|field| field.name);
        if self.fields.len() <= MOST_COMPARED {
            return closest(name, names());
        }
        closest(
            name,
            self.typos.get_or_init(|| TypoIndex::new(names())).candidates(name).map(|at| self.fields[at].name),
        )
    }
}

impl<'a> Type<'a> {
    /// From the fields of a `type` line of the table.
    pub fn from_table(line: &'a str, version: KubeVersion) -> Self {
        let (mut fields, mut required) = (Vec::new(), Vec::new());
        for (head, shape) in line.split(' ').filter_map(|word| word.split_once(':')) {
            let (marked, range) = head.split_once('@').unwrap_or((head, ""));
            let range = range.split_once('-').and_then(|(first, last)| KubeVersion::range(first, last));
            if range.is_none_or(|range| range.contains(&version)) {
                required.extend(marked.strip_suffix('!'));
                fields.push(Field { name: marked.trim_end_matches('!'), shape: Self::from_word(shape) });
            }
        }
        Self::Record(Box::new(Record::new(fields, required)))
    }

    fn from_word(word: &'a str) -> Self {
        let inner = |word| Box::new(Self::from_word(word));
        if let Some((keys, item)) = word.strip_prefix('<').and_then(|rest| rest.split_once(">[")) {
            let with_default = |key| (key, if key == "protocol" { "TCP" } else { "" });
            let fields = || Uniqueness::Keys(keys.split('+').map(with_default).collect());
            return Self::List(inner(item), if keys.is_empty() { Uniqueness::Value } else { fields() });
        }
        match (word, word.split_at_checked(1)) {
            (_, Some(("[", item))) => Self::List(inner(item), Uniqueness::None),
            (_, Some(("{", value))) => Self::Map(inner(value)),
            (_, Some(("=", values))) => Self::OneOf(values.split('|').collect()),
            ("any", _) => Self::Any,
            ("string", _) => Self::String,
            ("base64", _) => Self::Base64,
            ("int32", _) => Self::Int32,
            ("int64", _) => Self::Int64,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("int-or-string", _) => Self::IntOrString,
            ("quantity", _) => Self::Quantity,
            (name, _) => Self::Named(name),
        }
    }

    /// Accepts any `status`. This is for a kind with a status subresource, whose applied status the server discards.
    pub fn with_any_status(mut self) -> Self {
        match &mut self {
            Self::Bounded(inner, _) => **inner = std::mem::replace(&mut **inner, Self::Any).with_any_status(),
            Self::Record(record) => {
                record.required.retain(|name| *name != "status");
                record
                    .fields
                    .iter_mut()
                    .filter(|field| field.name == "status")
                    .for_each(|field| field.shape = Self::Any);
            }
            _ => {}
        }
        self
    }

    /// For an object whose kind is not known.
    pub fn any_object() -> Self {
        Self::Record(Box::new(Record { keeps_unknown: true, ..Record::new(Vec::new(), Vec::new()) }.into_resource()))
    }

    fn bounded_by(self, schema: &'a Node) -> Self {
        if bounds::has_any(schema) { Self::Bounded(Box::new(self), schema) } else { self }
    }
}

impl<'a> Type<'a> {
    /// From a CRD's schema of a whole object.
    pub fn of_resource(schema: &'a Node) -> Self {
        Self::Record(Box::new(Record::of_schema(schema).into_resource())).bounded_by(schema)
    }

    fn of_schema(schema: &'a Node) -> Self {
        let shape = Self::without_bounds(schema).bounded_by(schema);
        if is_set(schema, "nullable") || schema.get("default").is_some() {
            Self::Nullable(Box::new(shape))
        } else {
            shape
        }
    }

    fn without_bounds(schema: &'a Node) -> Self {
        let inner = |schema: Option<&'a Node>| Box::new(schema.map_or(Self::Any, Self::of_schema));
        let values = schema.get("additionalProperties").filter(|values| values.text() != "false");
        match (schema.text_at(&["type"]), schema.get("enum")) {
            _ if is_set(schema, "x-kubernetes-int-or-string") => Self::IntOrString,
            ("string", Some(values)) => Self::OneOf(values.items().iter().filter_map(Node::as_str).collect()),
            ("string", None) => Self::String,
            ("integer", _) => Self::Int64,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("array", _) => Self::List(inner(schema.get("items")), uniqueness(schema)),
            ("object", _) if values.is_some() && schema.get("properties").is_none() => Self::Map(inner(values)),
            ("object", _) if is_set(schema, "x-kubernetes-embedded-resource") => {
                Self::Record(Box::new(Record::of_schema(schema).into_resource()))
            }
            ("object", _) => Self::Record(Box::new(Record::of_schema(schema))),
            _ => Self::Any,
        }
    }
}

impl<'a> Record<'a> {
    fn of_schema(schema: &'a Node) -> Self {
        let properties = schema.get("properties").map_or(&[][..], Node::entries);
        let fields = properties.iter().map(|entry| Field { name: &entry.key, shape: Type::of_schema(&entry.value) });
        let defaulted = properties.iter().filter(|entry| entry.value.get("default").is_some());
        let defaulted: foldhash::HashSet<_> = defaulted.map(|entry| entry.key.as_str()).collect();
        let required = list(schema, "required").iter().map(Node::text).filter(|name| !defaulted.contains(name));
        let keeps_unknown = is_set(schema, "x-kubernetes-preserve-unknown-fields")
            || schema.get("additionalProperties").is_some_and(|others| others.text() != "false");
        Self { keeps_unknown, ..Self::new(fields.collect(), required.collect()) }
    }
}

fn uniqueness(schema: &Node) -> Uniqueness<'_> {
    let with_default = |key| (key, schema.text_at(&["items", "properties", key, "default"]));
    match schema.text_at(&["x-kubernetes-list-type"]) {
        "map" => Uniqueness::Keys(crd::list_keys(schema).into_iter().map(with_default).collect()),
        "set" => Uniqueness::Value,
        _ if is_set(schema, "uniqueItems") => Uniqueness::Value,
        _ => Uniqueness::None,
    }
}
