//! JSON, YAML, base64, base32 and hashes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use data_encoding::{BASE32, BASE64, Encoding};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Body, Call, Function, Outcome, exactly, special};
use crate::base::diag::{Diagnostic, Span, char_start};
use crate::base::go::json::Layout;
use crate::data::yaml;
use crate::engines::template::budget::ITEM;
use crate::engines::template::decode::from_json;
use crate::engines::template::encode::{YamlStyle, to_json, to_yaml};
use crate::engines::template::map::{Map, MapType};
use crate::engines::template::value::{ListType, Value};

const UNENCODABLE: &str = "the value holds an infinity, a NaN or a control character";

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "toJson", |call| or_empty(call, json(call, Layout::Compact)?)),
    exactly(1, "mustToJson", |call| json(call, Layout::Compact)?.ok_or_else(|| UNENCODABLE.into())),
    exactly(1, "toPrettyJson", |call| or_empty(call, json(call, Layout::Indented)?)),
    exactly(1, "mustToPrettyJson", |call| json(call, Layout::Indented)?.ok_or_else(|| UNENCODABLE.into())),
    exactly(1, "toRawJson mustToRawJson", |call| json(call, Layout::Raw)?.ok_or_else(|| UNENCODABLE.into())),
    exactly(1, "toYaml", |call| or_empty(call, yaml(call, YamlStyle::ThroughJson)?)),
    exactly(1, "mustToYaml", |call| yaml_text(call, &call.arguments[0]).map(Value::from)),
    exactly(1, "toYamlPretty", |call| or_empty(call, yaml(call, YamlStyle::Pretty)?)),
    special(1, "fromJson", Body::FromJson(|call| shaped(call, read_json(call)?, Shape::Dict, Format::Json))),
    exactly(1, "fromJsonArray", |call| shaped(call, read_json(call)?, Shape::List, Format::Json)),
    exactly(1, "mustFromJson", |call| read_json(call)?.map_err(|_| "the text is not JSON".into())),
    exactly(1, "fromYaml", |call| shaped(call, read_yaml(call)?, Shape::Dict, Format::Yaml)),
    exactly(1, "fromYamlArray", |call| shaped(call, read_yaml(call)?, Shape::List, Format::Yaml)),
    exactly(1, "b64enc", |call| Ok(STANDARD.encode(paid_text(call, 2)?).into())),
    exactly(1, "b64dec", |call| decode(call, &BASE64, "base64")),
    exactly(1, "b32enc", |call| Ok(BASE32.encode(paid_text(call, 4)?).into())),
    exactly(1, "b32dec", |call| decode(call, &BASE32, "base32")),
    exactly(1, "sha1sum", |call| Ok(format!("{:x}", Sha1::digest(paid_text(call, 4)?)).into())),
    exactly(1, "sha256sum", |call| Ok(format!("{:x}", Sha256::digest(paid_text(call, 0)?)).into())),
    exactly(1, "sha512sum", |call| Ok(format!("{:x}", Sha512::digest(paid_text(call, 4)?)).into())),
    exactly(1, "adler32sum", |call| Ok(adler2::adler32_slice(call.text(0)?).to_string().into())),
];

fn paid_text<'a>(call: &Call<'a, '_>, work_per_byte: usize) -> Result<&'a [u8], String> {
    let text = call.text(0)?;
    call.spend(2 * ITEM + text.len() * work_per_byte).map(|()| &**text)
}

fn json(call: &Call, layout: Layout) -> Result<Option<Value>, String> {
    Ok(to_json(&call.arguments[0], layout, call.context)?.map(Value::from))
}

fn yaml(call: &Call, style: YamlStyle) -> Result<Option<Value>, String> {
    Ok(to_yaml(&call.arguments[0], style, call.budget())?.map(Value::from))
}

/// What `toYaml` gives.
pub fn yaml_text(call: &Call, value: &Value) -> Result<String, String> {
    to_yaml(value, YamlStyle::ThroughJson, call.budget())?.ok_or_else(|| UNENCODABLE.into())
}

fn or_empty(call: &Call, encoded: Option<Value>) -> Outcome {
    match encoded {
        None if call.is_helm() => Ok("".into()),
        _ => encoded.ok_or_else(|| UNENCODABLE.into()),
    }
}

/// The inner error says that the text is invalid. The outer error says that the budget is spent.
type Decoded = Result<Outcome, String>;

fn read_json(call: &Call) -> Decoded {
    let text = paid_text(call, 2)?;
    call.spend(memchr::memchr3_iter(b',', b'[', b'{', text).count() * 2 * ITEM)?;
    Ok(from_json(text))
}

/// Sprig's own `fromJson`, which Helm replaces. It reads any JSON value, and gives nil for anything else.
pub fn from_any_json(call: &Call) -> Outcome {
    Ok(read_json(call)?.unwrap_or(Value::NULL))
}

fn read_yaml(call: &Call) -> Decoded {
    let Ok(text) = str::from_utf8(paid_text(call, 32)?) else { return Ok(Err("invalid UTF-8".into())) };
    match yaml::parse_first(text, Span::NONE, yaml::Dialect::Config) {
        Ok(node) => call.spend(node.size().nodes * 4 * ITEM).map(|()| Ok(Value::from(&node))),
        Err(error) => {
            // The failed parse is charged too, since aliases may have expanded a short text greatly before it was
            // refused.
            call.spend(text.matches('*').count().min(1000) * 1000 * ITEM)?;
            Ok(Err(format!("error converting YAML to JSON: yaml: {}", as_go_yaml_says(&error, text))))
        }
    }
}

/// go-yaml's wording of an error, which charts print without noticing. go-yaml counts lines from 0 in its parser's
/// errors, and from 1 in its scanner's errors.
fn as_go_yaml_says(error: &Diagnostic, text: &str) -> String {
    const PARSER: [&str; 6] = ["expected key", "node content", "'-' indicator", "or ']'", "or '}'", "<document start>"];
    let reason = error.message.trim_start_matches("invalid YAML: ");
    let (before, after) = text.split_at(char_start(text, error.span.offset as usize));
    if let Some(alias) = after.strip_prefix('*').filter(|_| reason.contains("anchor")) {
        let name = alias.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').next();
        return format!("unknown anchor '{}' referenced", name.unwrap_or_default());
    }
    let is_parsers = PARSER.iter().any(|end| reason.ends_with(end));
    // The end of the text has a line of its own, once the scanner has got there.
    let is_past_end = after.is_empty() && !before.ends_with('\n') && (is_parsers || reason.ends_with("expected ':'"));
    match before.matches('\n').count() + usize::from(is_past_end) {
        0 => reason.into(),
        line => format!("line {}: {reason}", line + usize::from(!is_parsers)),
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Dict,
    List,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Yaml,
}

/// Helm hands back a message in place of data that it cannot read.
fn shaped(call: &Call, decoded: Outcome, shape: Shape, format: Format) -> Outcome {
    let keeps_nil = format == Format::Json && call.is_helm();
    let empty = match shape {
        Shape::Dict => || Value::Map(Map::default(), MapType::Any),
        Shape::List => || Value::list_of(ListType::Any, [Value::NULL; 0]),
    };
    let message = match (decoded, shape) {
        (Ok(value @ Value::Map(..)), Shape::Dict) | (Ok(value @ Value::List(..)), Shape::List) => return Ok(value),
        (Ok(Value::Nil(_)), Shape::Dict) if keeps_nil => return Ok(Value::Map(Map::default(), MapType::Nil)),
        (Ok(Value::Nil(_)), Shape::List) if keeps_nil => return Ok(call.list_or_nil(Vec::new(), ListType::Any)),
        (Ok(Value::Nil(_)), _) => return Ok(empty()),
        (Ok(other), _) => {
            let found = match other {
                Value::Map(..) => "object",
                Value::List(..) => "array",
                Value::Float(_) => "number",
                _ => other.kind(),
            };
            let prefix = if format == Format::Yaml { "error unmarshaling JSON: while decoding JSON: " } else { "" };
            format!("{prefix}json: cannot unmarshal {found} into Go value of type {}", empty().type_name())
        }
        (Err(message), _) => message,
    };
    match shape {
        Shape::Dict if call.is_helm() => Ok(Value::record([("Error", message.into())])),
        Shape::List if call.is_helm() => Ok(Value::from_iter([message])),
        _ => Err(format!("the text does not hold {}: {message}", empty().description())),
    }
}

/// Go skips line breaks, and accepts non-zero trailing bits.
fn decode(call: &Call, encoding: &Encoding, name: &str) -> Outcome {
    let text = paid_text(call, 8)?;
    call.spend(40 * ITEM)?;
    let mut rules = encoding.specification();
    (rules.check_trailing_bits, rules.ignore) = (false, "\r\n".into());
    let is_symbol = |byte: &u8| rules.symbols.as_bytes().contains(byte) || rules.ignore.as_bytes().contains(byte);
    let symbols = text.iter().take_while(|byte| is_symbol(byte)).count();
    let padding = text[symbols..].iter().take_while(|byte| b"=\r\n".contains(byte)).count();
    let fault = match rules.encoding().map_err(|error| error.to_string())?.decode(text) {
        Ok(bytes) if symbols + padding == text.len() => return Ok(bytes.into()),
        _ if symbols + padding < text.len() => symbols + padding,
        Err(_) if padding > 0 && name == "base64" && symbols % 4 == 2 => text.len(),
        Err(error) => error.position,
        Ok(_) => symbols,
    };
    if call.is_helm() {
        return Ok(format!("illegal {name} data at input byte {fault}").into());
    }
    Err(format!("the text is not {name}"))
}
