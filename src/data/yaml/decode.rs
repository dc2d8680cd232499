//! Typed values from trees, with positions in the errors and in the values.

use super::node::{Entry, Node};
use super::scalar::{self, Tag, Value};
use crate::base::diag::{Diagnostic, Result, Spanned, Str, Suggestion};

/// A string and where it was written.
pub type Text = Spanned<Str>;

/// How forgiving decoding is. kustomize and Flux use several Go decoders, which differ in this.
#[derive(Clone, Copy)]
pub struct Rules {
    pub ignores_case: bool,
    pub ignores_unknown: bool,
    /// A number or boolean is accepted where a string is wanted.
    pub coerces: bool,
}

impl Rules {
    /// Keys must be known and spelt exactly, and values must have the right type.
    pub const EXACT: Self = Self { ignores_case: false, ignores_unknown: false, coerces: false };
    /// How kustomize reads a kustomization.
    pub const ANY_CASE: Self = Self { ignores_case: true, ..Self::EXACT };
    /// How kustomize reads a plugin's settings, and Flux the top kustomization.
    pub const LENIENT: Self = Self { ignores_case: true, ignores_unknown: true, coerces: true };
}

/// A type that can be read from a tree.
pub trait Decode: Sized + Default {
    /// `node` is not null.
    fn decode(node: &Node, rules: Rules) -> Result<Self>;

    /// Null is the default value, as in Go.
    fn from_node(node: &Node, rules: Rules) -> Result<Self> {
        if node.is_null() { Ok(Self::default()) } else { Self::decode(node, rules) }
    }
}

impl Decode for Str {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        match node.as_scalar() {
            Some(scalar) if scalar.is_string() || scalar.tag == Tag::Custom => Ok(scalar.text.clone()),
            Some(scalar) if rules.coerces => Ok(scalar::coerced_text(scalar)),
            Some(_) => Err(node.expected("a string").with_help("put the value in quotes")),
            None => Err(node.expected("a string")),
        }
    }
}

impl Decode for bool {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        match node.as_scalar().and_then(|scalar| scalar.value()) {
            Some(Value::Bool(boolean)) => Ok(boolean),
            _ => Err(node.expected("true or false")),
        }
    }
}

impl Decode for i64 {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        let integer = match node.as_scalar().and_then(|scalar| scalar.value()) {
            Some(Value::Int(integer)) => Some(integer),
            Some(Value::Float(float)) if float.fract() == 0.0 => Some(float as i128),
            _ => None,
        };
        integer.and_then(|integer| integer.try_into().ok()).ok_or_else(|| node.expected("a whole number"))
    }
}

impl<T: Decode> Decode for Spanned<T> {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        Ok(Self { value: T::from_node(node, rules)?, span: node.span })
    }

    fn from_node(node: &Node, rules: Rules) -> Result<Self> {
        Self::decode(node, rules)
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        T::decode(node, rules).map(Some)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        node.as_list().ok_or_else(|| node.expected("a list"))?.iter().map(|item| T::from_node(item, rules)).collect()
    }
}

/// A map with free keys, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Pairs<T = Text>(pub Vec<(Text, T)>);

impl<T> Pairs<T> {
    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.iter().find(|(name, _)| name.value == key).map(|(_, value)| value)
    }
}

impl<T> std::ops::Deref for Pairs<T> {
    type Target = [(Text, T)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Decode> Decode for Pairs<T> {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        let pair =
            |entry: &Entry| Ok((Text::new(entry.key.clone(), entry.key_span), T::from_node(&entry.value, rules)?));
        node.as_map().ok_or_else(|| node.expected("a map"))?.iter().map(pair).collect::<Result<_>>().map(Self)
    }
}

/// Any value, left as a tree. `None` if it is absent or null.
#[derive(Clone, Debug, Default)]
pub struct Raw(pub Option<Node>);

impl Decode for Raw {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        Ok(Self(Some(node.clone())))
    }
}

/// A struct whose fields are the keys of a map. Declare one with [`record!`].
pub trait Record: Default {
    /// Takes the entry if it names one of the fields.
    fn take(&mut self, entry: &Entry, rules: Rules) -> Result<bool>;
    fn list_keys(keys: &mut Vec<&'static str>);
}

impl Entry {
    pub fn is_field(&self, name: &str, rules: Rules) -> bool {
        if rules.ignores_case { self.key.eq_ignore_ascii_case(name) } else { self.key == name }
    }
}

pub fn decode_record<T: Record>(node: &Node, rules: Rules) -> Result<T> {
    let mut record = T::default();
    for entry in node.as_map().ok_or_else(|| node.expected("a map"))?.iter() {
        if !record.take(entry, rules)? && !rules.ignores_unknown {
            let mut keys = Vec::new();
            T::list_keys(&mut keys);
            return Err(unknown_field(entry, &keys));
        }
    }
    Ok(record)
}

pub fn unknown_field(entry: &Entry, known: &[&str]) -> Diagnostic {
    Diagnostic::error(entry.key_span, format!("unknown field `{}`", entry.key))
        .with_help(format!("the fields are {}", known.join(", ")))
        .with_suggestion(Suggestion::closest(&entry.key, known.iter().copied()))
}

/// Declares a struct that decodes from a map: `"key" field: Type`. A record after `..` is inlined,
/// the keys after `ignore` are accepted and dropped, and the fields in `extra` have no key.
macro_rules! record {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $(..$inner:ident: $inner_type:ty;)*
            $($(#[$field_attribute:meta])* $key:literal $field:ident: $type:ty,)*
            $(ignore [$($ignored:literal),* $(,)?])?
            $(extra { $($(#[$extra_attribute:meta])* $extra:ident: $extra_type:ty,)* })?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, Default)]
        $visibility struct $name {
            $(pub $inner: $inner_type,)*
            $($(#[$field_attribute])* pub $field: $type,)*
            $($($(#[$extra_attribute])* pub $extra: $extra_type,)*)?
        }

        impl $crate::data::yaml::decode::Record for $name {
            fn take(&mut self, entry: &$crate::data::yaml::Entry, rules: $crate::data::yaml::decode::Rules) -> $crate::base::diag::Result<bool> {
                $(if entry.is_field($key, rules) {
                    self.$field = $crate::data::yaml::decode::Decode::from_node(&entry.value, rules)?;
                    return Ok(true);
                })*
                $(if $crate::data::yaml::decode::Record::take(&mut self.$inner, entry, rules)? {
                    return Ok(true);
                })*
                let ignored: &[&str] = &[$($($ignored),*)?];
                Ok(ignored.iter().any(|key| entry.is_field(key, rules)))
            }

            fn list_keys(keys: &mut Vec<&'static str>) {
                $(<$inner_type as $crate::data::yaml::decode::Record>::list_keys(keys);)*
                keys.extend([$($key,)* $($($ignored),*)?]);
            }
        }

        impl $crate::data::yaml::decode::Decode for $name {
            fn decode(node: &$crate::data::yaml::Node, rules: $crate::data::yaml::decode::Rules) -> $crate::base::diag::Result<Self> {
                $crate::data::yaml::decode::decode_record(node, rules)
            }
        }
    )*};
}
pub(crate) use record;
