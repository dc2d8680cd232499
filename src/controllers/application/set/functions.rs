//! The functions of an ApplicationSet's Go templates: Sprig's, and a few of Argo CD's own.

use super::parameters::normalized;
use crate::base::diag::Span;
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::template::Value;
use crate::engines::template::functions::{
    Call, Function, HELM, Outcome, Table, at_least, exactly, from_any_json, yaml_text,
};

const ONLY_IN_CHARTS: &str =
    "include tpl required lookup getHostByName mustToYaml toYamlPretty fromJsonArray toToml mustToToml fromToml";

const OWN: &[Function] = &[
    exactly(1, "normalize", |call| Ok(normalized(&call.string(0)?).into())),
    at_least(1, "slugify", slugify),
    exactly(1, "toYaml", |call| yaml_text(call, &call.arguments[0]).map(Value::from)),
    exactly(1, "fromJson", from_any_json),
    exactly(1, "fromYaml", |call| from_yaml(call, Node::map([], Span::NONE))),
    exactly(1, "fromYamlArray", |call| from_yaml(call, Node::list([], Span::NONE))),
];

pub fn table() -> Table {
    Table::new(HELM.iter().copied().chain([OWN])).without(ONLY_IN_CHARTS)
}

/// Unlike Helm's, it fails on text that is not of the shape of `empty`.
fn from_yaml(call: &Call, empty: Node) -> Outcome {
    const WORK_PER_NODE: usize = 256;
    let parsed =
        yaml::parse_first(&call.string(0)?, Span::NONE, Dialect::Config).map_err(|_| "the text is not YAML")?;
    call.spend(parsed.size().nodes * WORK_PER_NODE)?;
    match parsed {
        _ if parsed.is_null() => Ok(Value::from(&empty)),
        _ if parsed.describe() == empty.describe() => Ok(Value::from(&parsed)),
        _ => Err(format!("the text is not {}", empty.describe())),
    }
}

/// `slugify [LENGTH [CUTS_AT_WORD]] NAME`, by the rules of gosimple/slug.
fn slugify(call: &Call) -> Outcome {
    const DEFAULT_LENGTH: usize = 50;
    let last = call.arguments.len() - 1;
    let longest = if last >= 1 { call.count(0)? } else { DEFAULT_LENGTH };
    let cuts_at_word = last < 2 || call.arguments[1].is_true();
    let name = normalized(&call.string(last)?);
    let slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let length = match longest {
        _ if longest == 0 || slug.len() <= longest => slug.len(),
        _ if cuts_at_word => slug[..=longest].rfind('-').unwrap_or(longest),
        _ => longest,
    };
    Ok(slug[..length].into())
}
