//! JSON, YAML, base64 and hashes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::Value as Json;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256, Sha512};

use super::{Call, Function, Outcome, exactly};
use crate::template::budget::{ITEM, fits};
use crate::template::value::{Entries, Value};

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "toJson mustToJson", |call| Ok(escape_html(&json_text(call)?).into())),
    exactly(1, "toRawJson mustToRawJson", |call| json_text(call).map(Value::from)),
    exactly(1, "toPrettyJson mustToPrettyJson", |call| Ok(escape_html(&spread(&json_text(call)?)?).into())),
    exactly(1, "toYaml mustToYaml", to_yaml),
    exactly(1, "fromJson", |call| decode(call, from_json, Shape::Dict)),
    exactly(1, "fromJsonArray", |call| decode(call, from_json, Shape::List)),
    exactly(1, "fromYaml", |call| decode(call, &*call.hooks.from_yaml, Shape::Dict)),
    exactly(1, "fromYamlArray", |call| decode(call, &*call.hooks.from_yaml, Shape::List)),
    exactly(1, "b64enc", |call| Ok(STANDARD.encode(call.text(0)?).into())),
    exactly(1, "b64dec", |call| {
        let bytes = STANDARD.decode(call.text(0)?.replace(['\r', '\n'], "")).map_err(|_| "the text is not base64")?;
        String::from_utf8(bytes).map(Value::from).map_err(|_| "the result is not UTF-8".into())
    }),
    exactly(1, "sha256sum", |call| Ok(format!("{:x}", Sha256::digest(call.text(0)?)).into())),
    exactly(1, "sha512sum", |call| Ok(format!("{:x}", Sha512::digest(call.text(0)?)).into())),
];

fn to_json(value: &Value) -> Result<Json, String> {
    Ok(match value {
        Value::Nil => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Int(number, _) => Json::from(*number),
        // Through Go's text, in which a whole float reads as an integer.
        Value::Float(number) => go_float(*number).parse().map_err(|_| "JSON has no infinity and no NaN")?,
        Value::Text(text) => Json::from(&**text),
        Value::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Value::Dict(dict) => {
            let entry = |(key, item): (&std::sync::Arc<str>, _)| Ok((key.to_string(), to_json(item)?));
            Json::Object(dict.entries().iter().map(entry).collect::<Result<_, String>>()?)
        }
        Value::Files => Json::Object(serde_json::Map::new()),
    })
}

fn go_float(number: f64) -> String {
    match number.abs() {
        1e21.. => format!("{number:e}").replace('e', "e+"),
        size if size != 0.0 && size < 1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

struct GoFormatter;

impl Formatter for GoFormatter {
    fn write_f64<W: ?Sized + std::io::Write>(&mut self, writer: &mut W, number: f64) -> std::io::Result<()> {
        writer.write_all(go_float(number).as_bytes())
    }
}

fn json_text(call: &Call) -> Result<String, String> {
    call.walk()?;
    let mut bytes = Vec::new();
    let written = to_json(&call.arguments[0])?.serialize(&mut Serializer::with_formatter(&mut bytes, GoFormatter));
    written.map_err(|error| error.to_string())?;
    fits(bytes.len())?;
    Ok(String::from_utf8_lossy(&bytes).replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"))
}

fn escape_html(json: &str) -> String {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}

/// Puts each item of compact JSON on a line of its own.
fn spread(json: &str) -> Result<String, String> {
    let mut output = String::new();
    let (mut depth, mut in_string, mut escaped, mut previous) = (0, false, false, ' ');
    for letter in json.chars() {
        if in_string {
            in_string = escaped || letter != '"';
            escaped = !escaped && letter == '\\';
        } else {
            let (opened, closes) = (matches!(previous, '{' | '['), matches!(letter, '}' | ']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if previous == ',' || opened != closes {
                output.push('\n');
                output += &"  ".repeat(depth);
                fits(output.len())?;
            } else if previous == ':' {
                output.push(' ');
            }
            in_string = letter == '"';
            previous = letter;
        }
        output.push(letter);
    }
    Ok(output)
}

fn to_yaml(call: &Call) -> Outcome {
    // Every line of a deep value is indented, and a string can break at any space.
    let depth = call.budget.weigh(&call.arguments[0])?.depth;
    fits(call.walk()?.saturating_mul(depth) / 16)?;
    let text = (call.hooks.to_yaml)(&to_json(&call.arguments[0])?)?;
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

enum Shape {
    Dict,
    List,
}

fn from_json(text: &str) -> Result<Json, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

/// Helm hands back a message in place of data that it cannot read; here that is an error.
fn decode(call: &Call, read: impl Fn(&str) -> Result<Json, String>, shape: Shape) -> Outcome {
    let text = call.text(0)?;
    call.budget.spend(text.len() * ITEM / 2)?;
    match (Value::from_json(&read(text)?, Value::dict), shape) {
        (Value::Nil, Shape::Dict) => Ok(Value::dict(Entries::new())),
        (Value::Nil, Shape::List) => Ok(Value::List([].into())),
        (value @ Value::Dict(_), Shape::Dict) | (value @ Value::List(_), Shape::List) => Ok(value),
        (_, Shape::Dict) => Err("the text does not hold a dict".into()),
        (_, Shape::List) => Err("the text does not hold a list".into()),
    }
}
