//! INI files, as go-ini writes them. Each section is a map, in which a key's comment follows the key.

use super::{EncryptedFile, PrintError, remove_metadata, untyped};
use crate::engines::sops::tree::{Branch, Entry, Item, Unsupported, Value, members, utf8};

/// Holds the keys before the first header.
const DEFAULT_SECTION: &str = "DEFAULT";
const UNUSUAL: Unsupported = Unsupported("INI that is not laid out as sops writes it");

pub fn read(text: &str) -> Result<EncryptedFile, String> {
    let mut reader = Reader { rest: text.trim_start_matches('\u{FEFF}'), is_unusual: false };
    let mut sections = vec![(DEFAULT_SECTION, Branch::new())];
    let mut comment = String::new();
    while !reader.rest.is_empty() {
        let number = text.len() - reader.rest.len();
        let malformed = || format!("line {} is no section, key or comment", text[..number].lines().count() + 1);
        let line = reader.line().trim_start();
        if line.starts_with(['#', ';']) {
            comment.push_str(line);
            continue;
        }
        let mut items = if let Some(header) = line.strip_prefix('[') {
            let (name, after) = header.rsplit_once(']').ok_or_else(malformed)?;
            reader.is_unusual |= name.is_empty() || !after.trim().is_empty();
            sections.push((name, Branch::new()));
            Branch::new()
        } else if line.is_empty() {
            continue;
        } else {
            vec![reader.entry(line).ok_or_else(malformed)?]
        };
        if let Some(mark) = comment.chars().next() {
            items.push(Item::comment(std::mem::take(&mut comment).trim().trim_start_matches([mark, ' '])));
        }
        if let Some((_, section)) = sections.last_mut() {
            section.append(&mut items);
        }
    }
    reader.is_unusual |= sections.iter().any(|(_, section)| has_repeated_key(section));
    let metadata = sections.iter().filter(|(name, _)| *name == "sops").flat_map(|(_, section)| members(section));
    let metadata = metadata.map(field).collect();
    let mut document = sections.into_iter().map(|(name, section)| Item::entry(name, Value::Map(section))).collect();
    remove_metadata(&mut document);
    Ok(EncryptedFile { metadata, documents: if reader.is_unusual { Err(UNUSUAL) } else { Ok(vec![document]) } })
}

fn field(entry: &Entry) -> (String, String) {
    (entry.key.clone(), String::from_utf8_lossy(&untyped(&entry.value).unwrap_or_default()).replace("\\n", "\n"))
}

fn has_repeated_key(section: &Branch) -> bool {
    let mut seen = foldhash::HashSet::default();
    !members(section).all(|entry| seen.insert(&entry.key))
}

struct Reader<'a> {
    rest: &'a str,
    /// Something was met that go-ini may read in another way.
    is_unusual: bool,
}

impl<'a> Reader<'a> {
    /// Takes the next line, with its line break.
    fn line(&mut self) -> &'a str {
        let line;
        (line, self.rest) = self.rest.split_at(self.rest.find('\n').map_or(self.rest.len(), |at| at + 1));
        line
    }

    fn entry(&mut self, line: &str) -> Option<Item<Entry>> {
        let (key, value) = match opening_quote(line) {
            Some(quote) => {
                let (key, rest) = line[quote.len()..].split_once(quote)?;
                (key, rest.split_once(['=', ':'])?.1)
            }
            None => line.split_once(['=', ':'])?,
        };
        let key = key.trim();
        // go-ini numbers the keys called `-`.
        self.is_unusual |= key.is_empty() || key == "-" || line.starts_with('"');
        Some(Item::entry(key, Value::text(&self.value(value.trim_start())?)))
    }

    fn value(&mut self, written: &str) -> Option<String> {
        let Some(quote) = opening_quote(written) else {
            let written = written.trim_end();
            self.is_unusual |= written.contains(['#', ';']) || written.ends_with('\\');
            let unquoted =
                |quote| written.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
            return Some(unquoted('"').or_else(|| unquoted('\'')).unwrap_or(written).into());
        };
        let (mut value, mut line) = (String::new(), &written[quote.len()..]);
        loop {
            if let Some((last, after)) = line.rsplit_once(quote) {
                self.is_unusual |= !after.trim().is_empty();
                return Some(value + last);
            }
            if self.rest.is_empty() {
                return None;
            }
            value.push_str(line);
            line = self.line();
        }
    }
}

fn opening_quote(text: &str) -> Option<&'static str> {
    [r#"""""#, "`"].into_iter().find(|quote| text.starts_with(quote))
}

pub fn print(documents: &[Branch]) -> Result<String, PrintError> {
    let sections: Vec<_> = documents.iter().flat_map(|document| members(document)).collect();
    let mut out = String::new();
    for (index, Entry { key: name, value }) in sections.iter().enumerate() {
        let Value::Map(section) = value else { return Err(PrintError::DoesNotFit("a value is outside any section")) };
        if name.is_empty() || has_repeated_key(section) {
            return Err(UNUSUAL.into());
        }
        if let Some(Item::Comment(comment)) = section.first() {
            print_comment(&comment.text, |line| line, &mut out)?;
        }
        if index > 0 || !name.eq_ignore_ascii_case(DEFAULT_SECTION) {
            out.push_str(&format!("[{name}]\n"));
        } else if members(section).next().is_none() {
            continue;
        }
        print_keys(section, &mut out)?;
        if index + 1 < sections.len() {
            out.push('\n');
        }
    }
    Ok(out)
}

fn print_keys(section: &Branch, out: &mut String) -> Result<(), Unsupported> {
    let width = members(section).map(|entry| quoted_key(&entry.key).len()).max().unwrap_or(0);
    for (index, item) in section.iter().enumerate() {
        let Item::Member(Entry { key, value }) = item else { continue };
        if key.is_empty() {
            return Err(UNUSUAL);
        }
        // Each comment after a key replaces the one before.
        if let Some(Item::Comment(comment)) = section[index + 1..].iter().take_while(|it| it.member().is_none()).last()
        {
            print_comment(&comment.text, str::trim, out)?;
        }
        let value = untyped(value).ok_or(Unsupported("a map or a list inside an INI section"))?;
        let key = quoted_key(key);
        out.push_str(&format!("{key}{} = {}\n", " ".repeat(width - key.len()), quoted_value(utf8(&value)?)));
    }
    Ok(())
}

/// `tidy` is for lines that have no mark of their own: go-ini trims those of a key, but not those of a section.
fn print_comment(text: &str, tidy: fn(&str) -> &str, out: &mut String) -> Result<(), Unsupported> {
    if text.is_empty() {
        return Ok(());
    }
    for line in text.split('\n') {
        match line.chars().next() {
            None => return Err(Unsupported("an empty line in an INI comment")),
            Some(mark @ ('#' | ';')) => out.push_str(&format!("{mark} {}\n", line[1..].trim())),
            Some(_) => out.push_str(&format!("; {}\n", tidy(line))),
        }
    }
    Ok(())
}

fn quoted_key(key: &str) -> String {
    if key.contains(['"', '=', ':']) {
        format!("`{key}`")
    } else if key.contains('`') {
        format!(r#""""{key}""""#)
    } else {
        key.into()
    }
}

fn quoted_value(value: &str) -> String {
    let quote = if value.contains(['\n', '`']) {
        r#"""""#
    } else if value.contains(['#', ';']) {
        "`"
    } else if value.trim() != value {
        "\""
    } else {
        ""
    };
    format!("{quote}{value}{quote}")
}
