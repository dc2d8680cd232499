//! `KEY=value` lines. sops knows no quotes there, and `\n` is the only escape.

use super::{EncryptedFile, PrintError, untyped};
use crate::engines::sops::tree::{Entry, Item, Value};

pub fn read(text: &str) -> Result<EncryptedFile, String> {
    let (mut metadata, mut document) = (Vec::new(), Vec::new());
    for (index, line) in text.split('\n').enumerate().filter(|(_, line)| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix('#') {
            document.push(Item::comment(comment));
            continue;
        }
        let (key, value) = line.split_once('=').ok_or_else(|| format!("line {} has no `=`", index + 1))?;
        let value = value.replace("\\n", "\n");
        match key.strip_prefix("sops_") {
            Some(name) => metadata.push((name.to_owned(), value)),
            None => document.push(Item::entry(key, Value::text(&value))),
        }
    }
    Ok(EncryptedFile { metadata, documents: Ok(vec![document]) })
}

pub fn print(document: &[Item<Entry>]) -> Result<Vec<u8>, PrintError> {
    let mut out = Vec::new();
    for item in document {
        match item {
            Item::Comment(comment) => out.extend(format!("#{}", comment.text).bytes()),
            Item::Member(Entry { key, value }) => {
                let value = untyped(value).ok_or(PrintError::DoesNotFit("it holds a map or a list"))?;
                out.extend(format!("{key}=").bytes());
                out.extend(value.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\\n"[..]));
            }
        }
        out.push(b'\n');
    }
    Ok(out)
}
