//! The shape that a value must have, from the built-in table or from a CRD.

use super::bounds::Bounds;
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
    List(Box<Type<'a>>),
    Map(Box<Type<'a>>),
    Record(Record<'a>),
    Bounded(Box<(Type<'a>, Bounds<'a>)>),
    /// A type of the built-in table.
    Named(&'a str),
}

/// A map with known keys.
pub struct Record<'a> {
    /// Sorted by name.
    pub fields: Vec<Field<'a>>,
    pub keeps_unknown: bool,
}

/// One key of a record.
pub struct Field<'a> {
    pub name: &'a str,
    pub is_required: bool,
    pub is_nullable: bool,
    pub shape: Type<'a>,
}

impl<'a> Record<'a> {
    fn new(fields: impl Iterator<Item = Field<'a>>) -> Self {
        let mut fields: Vec<_> = fields.collect();
        fields.sort_by_key(|field| field.name);
        Self { fields, keeps_unknown: false }
    }

    /// With the fields that every object has, whatever its schema says of them.
    fn into_resource(self) -> Self {
        let others = self.fields.into_iter().filter(|field| !matches!(field.name, "apiVersion" | "kind" | "metadata"));
        Self { keeps_unknown: self.keeps_unknown, ..Self::new(others.chain(resource_fields())) }
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.binary_search_by_key(&name, |field| field.name).ok().map(|at| &self.fields[at])
    }
}

impl<'a> Type<'a> {
    /// From the fields of a `type` line of the table.
    pub fn from_table(fields: &'a str) -> Self {
        let field = |(name, shape): (&'a str, &'a str)| Field {
            name: name.trim_end_matches('!'),
            is_required: name.ends_with('!'),
            is_nullable: false,
            shape: Self::from_word(shape),
        };
        Self::Record(Record::new(fields.split(' ').filter_map(|word| word.split_once(':')).map(field)))
    }

    fn from_word(word: &'a str) -> Self {
        match (word, word.split_at_checked(1)) {
            (_, Some(("[", item))) => Self::List(Box::new(Self::from_word(item))),
            (_, Some(("{", value))) => Self::Map(Box::new(Self::from_word(value))),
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

    /// From a CRD's `openAPIV3Schema`.
    pub fn from_crd(schema: Option<&'a Node>) -> Self {
        let mut record = schema.map_or_else(|| Record::new([].into_iter()), record_of).into_resource();
        record.keeps_unknown |= schema.is_none_or(|schema| schema.get("additionalProperties").is_some());
        Self::Record(record)
    }

    /// For a kind with a status subresource, whose applied status the server discards.
    pub fn with_any_status(mut self) -> Self {
        if let Self::Record(record) = &mut self
            && let Some(status) = record.fields.iter_mut().find(|field| field.name == "status")
        {
            (status.shape, status.is_required) = (Self::Any, false);
        }
        self
    }

    /// For an object whose kind is not known.
    pub fn any_object() -> Self {
        Self::from_crd(None)
    }

    fn from_schema(schema: &'a Node) -> Self {
        let inner = |schema: Option<&'a Node>| Box::new(schema.map_or(Self::Any, Self::from_schema));
        let values = schema.get("additionalProperties").filter(|values| values.text() != "false");
        let shape = match (schema.text_at(&["type"]), schema.get("enum")) {
            _ if is_set(schema, "x-kubernetes-int-or-string") => Self::IntOrString,
            ("string", Some(values)) => Self::OneOf(values.items().iter().filter_map(Node::as_str).collect()),
            ("string", None) => Self::String,
            ("integer", _) => Self::Int64,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("array", _) => Self::List(inner(schema.get("items"))),
            ("object", _) if values.is_some() && schema.get("properties").is_none() => Self::Map(inner(values)),
            ("object", _) if is_set(schema, "x-kubernetes-embedded-resource") => {
                Self::Record(record_of(schema).into_resource())
            }
            ("object", _) => Self::Record(record_of(schema)),
            _ => Self::Any,
        };
        match Bounds::of(schema) {
            Some(bounds) => Self::Bounded(Box::new((shape, bounds))),
            None => shape,
        }
    }
}

pub fn is_set(schema: &Node, flag: &str) -> bool {
    schema.text_at(&[flag]) == "true"
}

fn record_of(schema: &Node) -> Record<'_> {
    let required: foldhash::HashSet<_> =
        schema.get("required").into_iter().flat_map(Node::items).map(Node::text).collect();
    let properties = schema.get("properties").map_or(&[][..], Node::entries).iter();
    let fields = properties.map(|entry| Field {
        name: &entry.key,
        is_required: required.contains(entry.key.as_str()) && entry.value.get("default").is_none(),
        is_nullable: is_set(&entry.value, "nullable"),
        shape: Type::from_schema(&entry.value),
    });
    let keeps_unknown =
        is_set(schema, "x-kubernetes-preserve-unknown-fields") || is_set(schema, "additionalProperties");
    Record { keeps_unknown, ..Record::new(fields) }
}

fn resource_fields<'a>() -> impl Iterator<Item = Field<'a>> {
    let fields =
        [("apiVersion", Type::String), ("kind", Type::String), ("metadata", Type::Named("meta.v1.ObjectMeta"))];
    fields.into_iter().map(|(name, shape)| Field { name, is_required: false, is_nullable: false, shape })
}
