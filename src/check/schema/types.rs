//! The shape that a value must have, from the built-in table, a CRD or a JSON Schema.

use std::sync::OnceLock;

use super::bounds;
use crate::check::slips::Slips;
use crate::diag::closest;
use crate::kube::KubeVersion;
use crate::kube::crd::{self, is_set};
use crate::kube::pods::list;
use crate::yaml::Node;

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
    /// With the schema that demands more of it.
    Bounded(Box<Type<'a>>, &'a Node),
    /// Null is a value of it, or gives way to a default.
    Nullable(Box<Type<'a>>),
    /// A type of the built-in table.
    Named(&'a str),
    Ref(Box<Ref<'a>>),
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
    slips: OnceLock<Slips>,
}

/// One key of a record.
pub struct Field<'a> {
    pub name: &'a str,
    pub shape: Type<'a>,
}

/// A `$ref` of a JSON Schema. It is read when a value needs it, since it may lead back to itself.
pub struct Ref<'a> {
    reader: Reader<'a>,
    target: &'a Node,
    shape: OnceLock<Type<'a>>,
}

impl<'a> Ref<'a> {
    pub fn shape(&self) -> &Type<'a> {
        self.shape.get_or_init(|| self.reader.read(self.target))
    }
}

impl<'a> Record<'a> {
    fn new(mut fields: Vec<Field<'a>>, required: Vec<&'a str>) -> Self {
        fields.sort_by_key(|field| field.name);
        Self { fields, required, keeps_unknown: false, slips: OnceLock::new() }
    }

    /// With the fields that every object has, whatever its schema says of them.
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

    /// The field that `name` was probably meant for. Among many, it must be a single slip away.
    pub fn closest(&self, name: &str) -> Option<&'a str> {
        const MOST_COMPARED: usize = 100;
        let names = || self.fields.iter().map(|field| field.name);
        if self.fields.len() <= MOST_COMPARED {
            return closest(name, names());
        }
        closest(name, self.slips.get_or_init(|| Slips::new(names())).candidates(name).map(|at| self.fields[at].name))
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

    /// For a kind with a status subresource, whose applied status the server discards.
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

/// The two dialects of schemas.
#[derive(Clone, Copy)]
pub enum Reader<'a> {
    Crd,
    /// With the whole document, for `$ref`. A field that it does not list is allowed unless it says otherwise.
    JsonSchema(&'a Node),
}

impl<'a> Reader<'a> {
    /// From the schema of a whole object.
    pub fn resource(self, schema: &'a Node) -> Type<'a> {
        let schema = self.resolved(schema);
        Type::Record(Box::new(self.record(schema).into_resource())).bounded_by(schema)
    }

    /// What a chain of `$ref`s leads to.
    fn resolved(self, schema: &'a Node) -> &'a Node {
        const LONGEST_CHAIN: usize = 32;
        let Self::JsonSchema(root) = self else { return schema };
        let chain = std::iter::successors(Some(schema), |schema| target_of(schema.get("$ref")?.text(), root));
        chain.take(LONGEST_CHAIN).last().unwrap_or(schema)
    }

    fn read(self, schema: &'a Node) -> Type<'a> {
        let target = self.resolved(schema);
        if schema.get("$ref").is_some() && target.get("$ref").is_none() {
            return Type::Ref(Box::new(Ref { reader: self, target, shape: OnceLock::new() }));
        }
        let shape = self.bare(schema).bounded_by(schema);
        let is_nullable = is_set(schema, "nullable") || bounds::types_of(schema).any(|name| name == "null");
        if is_nullable || schema.get("default").is_some() { Type::Nullable(Box::new(shape)) } else { shape }
    }

    fn bare(self, schema: &'a Node) -> Type<'a> {
        let inner = |schema: Option<&'a Node>| Box::new(schema.map_or(Type::Any, |schema| self.read(schema)));
        let values = schema.get("additionalProperties").filter(|values| values.text() != "false");
        let mut names = bounds::types_of(schema).filter(|name| *name != "null");
        let implied = if schema.get("properties").is_some() && !matches!(self, Self::Crd) { "object" } else { "" };
        // Several types are a bound.
        let name = names.next().map_or(implied, |first| if names.next().is_none() { first } else { "" });
        match (name, schema.get("enum")) {
            _ if is_set(schema, "x-kubernetes-int-or-string") => Type::IntOrString,
            ("string", Some(values)) => Type::OneOf(values.items().iter().filter_map(Node::as_str).collect()),
            ("string", None) => Type::String,
            ("integer", _) => Type::Int64,
            ("number", _) => Type::Number,
            ("boolean", _) => Type::Boolean,
            ("array", _) => Type::List(inner(schema.get("items")), uniqueness(schema)),
            ("object", _) if values.is_some() && schema.get("properties").is_none() => Type::Map(inner(values)),
            ("object", _) if is_set(schema, "x-kubernetes-embedded-resource") => {
                Type::Record(Box::new(self.record(schema).into_resource()))
            }
            ("object", _) => Type::Record(Box::new(self.record(schema))),
            _ => Type::Any,
        }
    }

    fn record(self, schema: &'a Node) -> Record<'a> {
        let properties = schema.get("properties").map_or(&[][..], Node::entries);
        let fields = properties.iter().map(|entry| Field { name: &entry.key, shape: self.read(&entry.value) });
        let defaulted = properties.iter().filter(|entry| entry.value.get("default").is_some());
        let defaulted: foldhash::HashSet<_> = defaulted.map(|entry| entry.key.as_str()).collect();
        let required = list(schema, "required").iter().map(Node::text).filter(|name| !defaulted.contains(name));
        let keeps_unknown = is_set(schema, "x-kubernetes-preserve-unknown-fields")
            || match schema.get("additionalProperties") {
                Some(others) => others.text() != "false" || schema.get("patternProperties").is_some(),
                None => matches!(self, Self::JsonSchema(_)),
            };
        Record { keeps_unknown, ..Record::new(fields.collect(), required.collect()) }
    }
}

/// What a `$ref` such as `#/definitions/port` names in the document `root`.
pub fn target_of<'a>(reference: &str, root: &'a Node) -> Option<&'a Node> {
    let mut keys = reference.strip_prefix('#')?.split('/').skip(1);
    keys.try_fold(root, |node, key| node.get(&key.replace("~1", "/").replace("~0", "~")))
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
