//! Reads and prints each format as sops' store of that name does.

mod dotenv;
mod ini;
mod json;
mod yaml_comments;
mod yaml_print;
mod yaml_read;

use super::format::Format;
use super::metadata::Fields;
use super::tree::{Branch, Item, Unsupported, Value, members};

/// A file, split into its metadata and the rest.
pub struct EncryptedFile {
    pub metadata: Fields,
    /// The file's documents. Only a YAML file can have more than one.
    pub documents: Result<Vec<Branch>, Unsupported>,
}

/// Why a tree was not printed.
pub enum PrintError {
    Unsupported(Unsupported),
    /// sops fails too.
    DoesNotFit(&'static str),
}

impl From<Unsupported> for PrintError {
    fn from(unsupported: Unsupported) -> Self {
        Self::Unsupported(unsupported)
    }
}

/// The error is a reason that quotes nothing of the file.
pub fn read(bytes: &[u8], format: Format) -> Result<EncryptedFile, String> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
    match format {
        Format::Yaml => yaml_read::read(text),
        Format::Json | Format::Binary => json::read(text),
        Format::Dotenv => dotenv::read(text),
        Format::Ini => ini::read(text),
    }
}

pub fn print(documents: &[Branch], format: Format) -> Result<Vec<u8>, PrintError> {
    let first = documents.first().map_or(&[][..], Vec::as_slice);
    match format {
        Format::Yaml => Ok(yaml_print::print(documents, yaml_print::DEFAULT_INDENT)?.into_bytes()),
        Format::Json => Ok(json::print(first)?.into_bytes()),
        Format::Dotenv => dotenv::print(first),
        Format::Ini => Ok(ini::print(documents)?.into_bytes()),
        Format::Binary => match members(first).find(|entry| entry.key == "data").map(|entry| &entry.value) {
            Some(Value::Text(bytes)) if documents.len() == 1 => Ok(bytes.clone()),
            _ => Err(PrintError::DoesNotFit("it is not one document with a string called `data`")),
        },
    }
}

fn remove_metadata(document: &mut Branch) {
    document.retain(|item| !matches!(item, Item::Member(entry) if entry.key == "sops"));
}

/// A scalar in a format that has only strings (sops' `ValToString`). `None` for a collection.
fn untyped(value: &Value) -> Option<Vec<u8>> {
    let text = match value {
        Value::List(_) | Value::Map(_) => return None,
        Value::Text(bytes) => return Some(bytes.clone()),
        Value::Null => "<nil>".into(),
        Value::Bool(boolean) => boolean.to_string(),
        Value::Int(integer) => integer.to_string(),
        Value::Float(float) if float.is_nan() => "NaN".into(),
        Value::Float(float) if float.is_infinite() => if *float > 0.0 { "+Inf" } else { "-Inf" }.into(),
        Value::Float(float) => {
            let text = crate::data::yaml::format_float(*float).to_uppercase();
            if text.contains(['.', 'E']) { text } else { text + ".0" }
        }
        Value::Time(time) => match time.split_once('.') {
            Some((seconds, rest)) => seconds.to_owned() + rest.trim_start_matches(|c: char| c.is_ascii_digit()),
            None => time.clone(),
        },
    };
    Some(text.into_bytes())
}
