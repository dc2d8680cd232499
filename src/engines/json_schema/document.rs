//! One schema file: its draft, the names by which its parts can be referred to, and whether it is well formed.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde_json::Value as Json;

use crate::base::cache::Cache;
use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::base::go::path;
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::template::functions::Pattern;
use crate::files::vfs::SourceText;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    Four,
    Six,
    Seven,
    Y2019,
    Y2020,
}

/// Which keywords a schema may use beside those of its draft.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vocabulary {
    Standard,
    /// The schema may have been made from a CRD, so it has OpenAPI's keywords and formats, and Kubernetes' extensions.
    Kubernetes,
}

pub struct Document {
    pub json: Json,
    pub(super) draft: Draft,
    pub(super) vocabulary: Vocabulary,
    /// Where the schema was found. Its own `$id` may name another place.
    pub url: String,
    /// The JSON pointer of each `$id` and anchor, by its whole URL.
    pub names: HashMap<String, String>,
    /// Whether validation must note which properties and items it has looked at.
    pub has_unevaluated: bool,
    pub(super) patterns: Cache<Str, Arc<Pattern>>,
    source: SourceText,
    /// The text as a tree with places. It is read when the first fault is found.
    tree: OnceLock<Option<Node>>,
}

/// A keyword whose value has the wrong shape, and the steps from it up to the top.
struct Malformed(&'static str, Vec<String>);

impl Document {
    pub fn parse(source: &SourceText, url: &str) -> Result<Self> {
        let json: Json = serde_json::from_str(&source.text).map_err(|error| {
            let line: usize =
                source.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            Diagnostic::error(
                source.start.plus(line + error.column().saturating_sub(1)),
                "the schema is not valid JSON",
            )
        })?;
        Self::new(json, source, url, Vocabulary::Standard)
    }

    /// `json` has been read from `source`.
    pub fn new(json: Json, source: &SourceText, url: &str, vocabulary: Vocabulary) -> Result<Self> {
        let draft = match json["$schema"].as_str().unwrap_or_default() {
            name if name.contains("draft-04") => Draft::Four,
            name if name.contains("draft-06") => Draft::Six,
            name if name.contains("draft-07") => Draft::Seven,
            name if name.contains("2019-09") => Draft::Y2019,
            _ => Draft::Y2020,
        };
        let names = HashMap::from_iter([(url.to_owned(), String::new())]);
        let mut document = Self {
            json: Json::Null,
            draft,
            vocabulary,
            url: url.into(),
            names,
            has_unevaluated: false,
            patterns: Cache::default(),
            source: source.clone(),
            tree: OnceLock::new(),
        };
        let outcome = document.index(&json, url, &mut String::new());
        document.json = json;
        match outcome {
            Ok(()) => Ok(document),
            Err(Malformed(wanted, steps)) => {
                let span = document.span_at(steps.iter().rev().map(String::as_str));
                Err(Diagnostic::error(span, format!("the schema is not valid: this must be {wanted}")))
            }
        }
    }

    /// The `$id` of a schema, if it counts.
    pub fn id_of<'a>(&self, schema: &'a Json) -> Option<&'a str> {
        let id = schema.get(if self.draft == Draft::Four { "id" } else { "$id" })?.as_str()?;
        if self.draft <= Draft::Seven && schema.get("$ref").is_some() { None } else { Some(id) }
    }

    fn index(&mut self, schema: &Json, base: &str, pointer: &mut String) -> Result<(), Malformed> {
        let keywords = match schema {
            Json::Object(keywords) => keywords,
            Json::Bool(_) => return Ok(()),
            _ => return Err(Malformed("a schema", Vec::new())),
        };
        let own = self.id_of(schema).map(|id| join(base, id));
        let base = own.as_deref().map_or(base, without_fragment);
        if let Some(url) = &own {
            self.names.entry(url.trim_end_matches('#').into()).or_insert_with(|| pointer.clone());
        }
        for (keyword, value) in keywords {
            let inside = |Malformed(wanted, steps)| Malformed(wanted, [steps, vec![keyword.clone()]].concat());
            let length = pointer.len();
            pointer.extend(["/", keyword]);
            self.keyword(keyword, value, base, pointer).map_err(inside)?;
            pointer.truncate(length);
            if let ("$anchor" | "$dynamicAnchor", Some(name)) = (keyword.as_str(), value.as_str()) {
                self.names.insert(format!("{base}#{name}"), pointer.clone());
            }
        }
        Ok(())
    }

    fn keyword(&mut self, keyword: &str, value: &Json, base: &str, pointer: &mut String) -> Result<(), Malformed> {
        const TYPES: [&str; 7] = ["string", "object", "boolean", "array", "integer", "number", "null"];
        let expect = |is_right: bool, wanted| if is_right { Ok(()) } else { Err(Malformed(wanted, Vec::new())) };
        let is_type = |name: &Json| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let are_all = |fits: &dyn Fn(&Json) -> bool| value.as_array().is_some_and(|items| items.iter().all(fits));
        match keyword {
            "type" => expect(is_type(value) || are_all(&is_type), "a type, or a list of types"),
            "title" | "description" | "$ref" | "pattern" | "format" => expect(value.is_string(), "a string"),
            "required" => expect(are_all(&Json::is_string), "a list of names"),
            "enum" => expect(value.is_array(), "a list"),
            "uniqueItems" => expect(value.is_boolean(), "true or false"),
            "exclusiveMinimum" | "exclusiveMaximum"
                if self.vocabulary == Vocabulary::Kubernetes && value.is_boolean() =>
            {
                Ok(())
            }
            "exclusiveMinimum" | "exclusiveMaximum" if self.draft == Draft::Four => {
                expect(value.is_boolean(), "true or false")
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "minLength"
            | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
                expect(value.is_number(), "a number")
            }
            "properties" | "patternProperties" | "definitions" | "$defs" | "dependentSchemas" | "dependencies" => {
                expect(value.is_object(), "a map of schemas")?;
                let members = value.as_object().into_iter().flatten();
                let mut schemas = members.filter(|(_, member)| keyword != "dependencies" || !member.is_array());
                schemas.try_for_each(|(name, member)| self.member(name, member, base, pointer))
            }
            "items" if !value.is_array() || self.draft == Draft::Y2020 => self.index(value, base, pointer),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" | "items" => {
                expect(value.as_array().is_some_and(|items| !items.is_empty()), "a list of schemas")?;
                let mut items = value.as_array().into_iter().flatten().enumerate();
                items.try_for_each(|(index, item)| self.member(&index.to_string(), item, base, pointer))
            }
            "additionalProperties"
            | "additionalItems"
            | "propertyNames"
            | "contains"
            | "not"
            | "if"
            | "then"
            | "else"
            | "unevaluatedProperties"
            | "unevaluatedItems" => {
                self.has_unevaluated |= keyword.starts_with("unevaluated");
                self.index(value, base, pointer)
            }
            _ => Ok(()),
        }
    }

    fn member(&mut self, name: &str, schema: &Json, base: &str, pointer: &mut String) -> Result<(), Malformed> {
        let length = pointer.len();
        pointer.push('/');
        if name.contains(['~', '/']) {
            pointer.push_str(&name.replace('~', "~0").replace('/', "~1"));
        } else {
            pointer.push_str(name);
        }
        let outcome = self.index(schema, base, pointer);
        pointer.truncate(length);
        outcome.map_err(|Malformed(wanted, steps)| Malformed(wanted, [steps, vec![name.into()]].concat()))
    }

    /// Where `part` of this document is written. This searches the whole document, so it is for errors only.
    pub fn span_of(&self, part: &Json) -> Span {
        fn steps_to(from: &Json, part: &Json) -> Option<Vec<String>> {
            let below = |step: String, child| steps_to(child, part).map(|steps| [vec![step], steps].concat());
            match from {
                _ if std::ptr::eq(from, part) => Some(Vec::new()),
                Json::Object(members) => members.iter().find_map(|(key, child)| below(key.clone(), child)),
                Json::Array(items) => items.iter().enumerate().find_map(|(at, child)| below(at.to_string(), child)),
                _ => None,
            }
        }
        self.span_at(steps_to(&self.json, part).iter().flatten().map(String::as_str))
    }

    fn span_at<'a>(&self, mut steps: impl Iterator<Item = &'a str>) -> Span {
        fn child<'n>(node: &'n Node, step: &str) -> Option<&'n Node> {
            node.get(step).or_else(|| node.items().get(step.parse::<usize>().ok()?))
        }
        let top =
            self.tree.get_or_init(|| yaml::parse_first(&self.source.text, self.source.start, Dialect::Config).ok());
        top.as_ref().and_then(|top| steps.try_fold(top, child).map(|node| node.span)).unwrap_or(self.source.start)
    }
}

pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(before, _)| before)
}

/// Resolves a reference against the URL of the schema that it stands in.
pub fn join(base: &str, reference: &str) -> String {
    let (target, base) = (without_fragment(reference), without_fragment(base));
    let fragment = &reference[target.len()..];
    if target.is_empty() {
        return [base, fragment].concat();
    }
    let has_scheme = target.split('/').next().is_some_and(|first| first.contains(':'));
    let Some((scheme, rest)) = base.split_once("://").filter(|_| !has_scheme) else { return reference.into() };
    let (host, base_path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match target.as_bytes() {
        [b'/', b'/', ..] => format!("{scheme}:{reference}"),
        [b'/', ..] => format!("{scheme}://{host}{reference}"),
        _ => {
            let folder = base_path.trim_end_matches(|c| c != '/');
            format!("{scheme}://{host}{}{fragment}", path::clean(&format!("/{folder}{target}")))
        }
    }
}
