//! `encoding/json`'s output.

use serde_json::Value as Json;

/// A number as Go's JSON encoder writes a float.
pub fn number(float: f64) -> String {
    if float == 0.0 || (1e-6..1e21).contains(&float.abs()) {
        return float.to_string();
    }
    let text = format!("{float:e}");
    if text.contains("e-") { text } else { text.replace('e', "e+") }
}

/// The bytes of `json.Marshal`.
pub fn marshal(json: &Json) -> String {
    let mut text = String::new();
    write(json, None, &mut text);
    text
}

/// The bytes of `json.MarshalIndent` with two spaces.
pub fn marshal_indent(json: &Json) -> String {
    let mut text = String::new();
    write(json, Some(0), &mut text);
    text
}

fn write(json: &Json, depth: Option<usize>, out: &mut String) {
    let new_line =
        |out: &mut String, depth: Option<usize>| out.extend(depth.map(|depth| format!("\n{}", "  ".repeat(depth))));
    let (brackets, members): (_, Vec<_>) = match json {
        Json::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Json::Object(map) => (['{', '}'], map.iter().map(|(key, value)| (Some(key), value)).collect()),
        Json::String(text) => return write_string(text, out),
        Json::Number(float) if float.is_f64() => return out.extend(float.as_f64().map(number)),
        other => return out.push_str(&other.to_string()),
    };
    out.push(brackets[0]);
    let inner = depth.map(|depth| depth + 1);
    for (index, (key, value)) in members.iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        new_line(out, inner);
        if let Some(key) = key {
            write_string(key, out);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write(value, inner, out);
    }
    new_line(out, depth.filter(|_| !members.is_empty()));
    out.push(brackets[1]);
}

fn write_string(text: &str, out: &mut String) {
    for c in Json::from(text).to_string().chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
}
