//! Writes a value as YAML in a random mix of styles.

use std::collections::HashMap;

use serde_json::Value;

use super::dice::Dice;

const VERBATIM: char = '\u{1}';

/// A scalar that is written exactly so, whatever type that gives it.
pub fn verbatim(text: &str) -> Value {
    Value::String(format!("{VERBATIM}{text}"))
}

/// A document with anchors and merge keys, as a resource may have.
pub fn with_anchors(dice: &Dice, value: &Value) -> String {
    Writer { dice, anchors: dice.chance(25).then(HashMap::new) }.document(value)
}

pub fn document(dice: &Dice, value: &Value) -> String {
    Writer { dice, anchors: None }.document(value)
}

/// Verbatim scalars become strings.
pub fn json(value: &Value) -> String {
    format!("{value:#}\n").replace("\\u0001", "")
}

struct Writer<'a> {
    dice: &'a Dice,
    /// The anchor of each collection written so far, by its JSON.
    anchors: Option<HashMap<String, String>>,
}

impl Writer<'_> {
    fn document(&mut self, value: &Value) -> String {
        self.block_lines(value, 0).trim_start_matches('\n').to_owned() + "\n"
    }

    /// Each entry of a collection on a new line.
    fn block_lines(&mut self, value: &Value, indent: usize) -> String {
        let (margin, mut text) = (" ".repeat(indent), String::new());
        for item in value.as_array().into_iter().flatten() {
            let inner = self.block(item, indent, false);
            let compact = inner.strip_prefix(&format!("\n{margin}  ")).filter(|rest| !rest.starts_with(' '));
            text += &format!("\n{margin}-{}", compact.map_or(inner.clone(), |rest| format!(" {rest}")));
        }
        for (key, item) in self.entries(value) {
            let remark = if self.dice.chance(1) { format!("\n{margin}# a remark") } else { String::new() };
            text += &format!("{remark}\n{margin}{}:{}", self.one_line(key), self.block(item, indent, true));
        }
        text
    }

    /// What follows a `key:` or a `-` that stands at `indent`.
    fn block(&mut self, value: &Value, indent: usize, after_key: bool) -> String {
        let dice = self.dice;
        match value {
            Value::Null => dice.pick(&["", " null", " ~"]).to_owned(),
            Value::String(text) if !text.starts_with(VERBATIM) => format!(" {}", self.string(text, indent + 2)),
            _ if entry_count(value) == 0 => {
                format!(" {}{}", self.flow(value), if dice.chance(2) { " # why" } else { "" })
            }
            _ => {
                let mut anchor = String::new();
                if let Some(anchors) = &mut self.anchors {
                    match anchors.get(&value.to_string()) {
                        Some(name) if value.is_object() && dice.chance(30) => {
                            return format!("\n{}<<: *{name}", " ".repeat(indent + 2));
                        }
                        Some(name) => return format!(" *{name}"),
                        None => anchor = format!(" &{}", anchors.entry(value.to_string()).or_insert(dice.unique("n"))),
                    }
                }
                if dice.chance(10) {
                    return format!("{anchor} {}", self.flow(value));
                }
                let step = if value.is_array() && after_key { dice.pick(&[0, 2]) } else { dice.pick(&[2, 2, 2, 4]) };
                anchor + &self.block_lines(value, indent + step)
            }
        }
    }

    fn flow(&self, value: &Value) -> String {
        match value {
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.flow(item)).collect::<Vec<_>>().join(", "))
            }
            Value::Object(_) => {
                let entry = |(key, item): (&String, &Value)| format!("{}: {}", self.one_line(key), self.flow(item));
                format!("{{{}}}", self.entries(value).into_iter().map(entry).collect::<Vec<_>>().join(", "))
            }
            Value::String(text) => text.strip_prefix(VERBATIM).map_or_else(|| self.one_line(text), str::to_owned),
            _ => value.to_string(),
        }
    }

    fn entries<'v>(&self, value: &'v Value) -> Vec<(&'v String, &'v Value)> {
        let entries = value.as_object().into_iter().flatten().collect();
        if self.dice.chance(30) { self.dice.shuffled(entries) } else { entries }
    }

    fn string(&self, text: &str, indent: usize) -> String {
        let (dice, margin) = (self.dice, " ".repeat(indent));
        let fits_a_block = text.chars().all(|c| c == '\n' || is_printable(c)) && !text.trim().is_empty();
        if fits_a_block && dice.chance(if text.contains('\n') { 80 } else { 2 }) {
            // A folded block reads back as other text, which would break an embedded document.
            let is_document = ["kind", "path", "server"].iter().any(|key| text.contains(key));
            let style = if !is_document && dice.chance(35) { '>' } else { '|' };
            let width = if text.trim_start_matches('\n').starts_with(' ') { "2" } else { "" };
            let chomping = ["-", "", "+"][(text.len() - text.trim_end_matches('\n').len()).min(2)];
            let line = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("\n{margin}{line}") };
            return format!("{style}{width}{chomping}{}", text.lines().map(line).collect::<String>());
        }
        let line = self.one_line(text);
        if text.len() > 60 && dice.chance(30) { line.replace("e the", &format!("e\n{margin}the")) } else { line }
    }

    fn one_line(&self, text: &str) -> String {
        if is_plain(text) && self.dice.chance(90) {
            text.to_owned()
        } else if text.chars().all(is_printable) && self.dice.chance(40) {
            format!("'{}'", text.replace('\'', "''"))
        } else {
            Value::from(text).to_string().replace('\u{2028}', "\\L").replace('\u{feff}', "\\uFEFF")
        }
    }
}

fn entry_count(value: &Value) -> usize {
    value.as_array().map(Vec::len).or(value.as_object().map(|map| map.len())).unwrap_or(0)
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{feff}')
}

/// Whether every YAML reader takes it for this string without quotes, in a flow collection too.
fn is_plain(text: &str) -> bool {
    let reserved = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '$')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./=$()@".contains(c))
        && !text.ends_with(' ')
        && !reserved.contains(&text.to_lowercase().as_str())
}
