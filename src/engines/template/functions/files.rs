//! The methods of `.Files`, which is a map from paths to bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;

use super::encoding::yaml_text;
use super::{Call, Outcome};
use crate::base::go::path;
use crate::engines::template::budget::ITEM;
use crate::engines::template::file_set::FileContent;
use crate::engines::template::map::{Entry, Map, MapType};
use crate::engines::template::value::{ListType, Text, Value};

pub fn method(files: &Map, name: &str, call: &Call) -> Option<Outcome> {
    let named = || call.takes(1).and_then(|()| Ok(get(files, call.text(0)?)));
    Some(match name {
        "Get" => named().map(|file| Value::Text(file.unwrap_or_default())),
        "GetBytes" => named().map(|file| Value::Bytes(file.unwrap_or_default())),
        "Lines" => named().and_then(|file| lines(call, file)),
        "Glob" => call.takes(1).and_then(|()| glob(call, files)),
        "AsConfig" => by_base_name(call, files, Value::Text),
        "AsSecrets" => by_base_name(call, files, |bytes| STANDARD.encode(bytes).into()),
        _ => return None,
    })
}

fn get(files: &Map, name: &[u8]) -> Option<Text> {
    match files.unread_files() {
        Some(unread) => unread.get(name).map(FileContent::for_template),
        None => files.get(name).map(|file| content(&file)),
    }
}

fn content(file: &Value) -> Text {
    if let Value::Bytes(bytes) = file { bytes.clone() } else { Text::new() }
}

fn lines(call: &Call, file: Option<Text>) -> Outcome {
    let Some(text) = file else { return Ok(Value::list_of(ListType::Strings, [Value::NULL; 0])) };
    if text.is_empty() {
        return Err("the file is empty, which Helm cannot split".into());
    }
    call.budget().allocate(text.len() + text.find_iter("\n").count() * size_of::<Value>())?;
    Ok(Value::list_of(ListType::Strings, text.strip_suffix(b"\n").unwrap_or(&text).split_str("\n")))
}

/// A pattern that is not valid matches everything, as in Helm.
fn glob(call: &Call, files: &Map) -> Outcome {
    let pattern = match to_regex(&call.string(0)?) {
        Some(regex) => call.pattern(&regex.as_bytes().into())?.ok(),
        None => None,
    };
    let fits = |name: &[u8]| {
        call.budget().copy_entries(1)?;
        pattern.as_ref().map_or(Ok(true), |pattern| pattern.is_match(name, call.budget()))
    };
    let mut found = Vec::new();
    if let Some(unread) = files.unread_files() {
        for (name, file) in unread.iter() {
            found.extend(fits(name.as_bytes())?.then(|| file.to_entry(name)));
        }
    } else {
        for entry in files.entries().iter() {
            found.extend(fits(&entry.key)?.then(|| entry.clone()));
        }
    }
    Ok(Value::Map(Map::from_iter(found), MapType::Files))
}

/// gobwas/glob's syntax, in which `**` is any text wherever it stands.
fn to_regex(glob: &str) -> Option<String> {
    let mut regex = String::from("(?s)^(?:");
    let (mut rest, mut open_braces) = (glob.chars().peekable(), 0);
    let literal = |c: char| crate::base::go::regex::escape_pattern(c.encode_utf8(&mut [0; 4]));
    while let Some(c) = rest.next() {
        match c {
            '*' if rest.next_if_eq(&'*').is_some() => regex += ".*",
            '*' => regex += "[^/]*",
            '?' => regex += "[^/]",
            '[' => {
                regex += if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                while rest.next_if_eq(&']').is_none() {
                    regex += &literal(rest.next()?);
                }
                regex.push(']');
            }
            '{' => (regex, open_braces) = (regex + "(?:", open_braces + 1),
            '}' if open_braces > 0 => (regex, open_braces) = (regex + ")", open_braces - 1),
            ',' if open_braces > 0 => regex.push('|'),
            '\\' => regex.extend(rest.next().map(literal)),
            _ => regex += &literal(c),
        }
    }
    Some(regex + &")".repeat(open_braces) + ")$")
}

fn by_base_name(call: &Call, files: &Map, encode: fn(Text) -> Value) -> Outcome {
    call.takes(0)?;
    let mut entries = Vec::new();
    for Entry { key, value, .. } in files.entries().iter() {
        call.spend(ITEM + content(value).len() * 4)?;
        entries.push(Entry::new(path::base(&key.to_str_lossy()).as_bytes(), encode(content(value))));
    }
    yaml_text(call, &Map::from_iter(entries).into()).map(Value::from)
}
