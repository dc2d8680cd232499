//! `encoding/json`'s output.

use std::io::Write;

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
    text_of(json, Layout::Compact)
}

/// The bytes of `json.MarshalIndent` with two spaces.
pub fn marshal_indent(json: &Json) -> String {
    text_of(json, Layout::Indented)
}

fn text_of(json: &Json, layout: Layout) -> String {
    let mut writer = Writer::new(layout);
    writer.json(json);
    String::from_utf8_lossy(&writer.out).into_owned()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Compact,
    /// Like `Compact`, except that `<`, `>` and `&` are not escaped.
    Raw,
    Indented,
}

/// Writes the parts of a value in order. The caller sorts keys.
pub struct Writer {
    pub out: Vec<u8>,
    layout: Layout,
    depth: usize,
    is_first_member: bool,
}

impl Writer {
    pub fn new(layout: Layout) -> Self {
        Self { out: Vec::with_capacity(128), layout, depth: 0, is_first_member: true }
    }

    pub fn open(&mut self, bracket: u8) {
        self.out.push(bracket);
        self.depth += 1;
        self.is_first_member = true;
    }

    pub fn close(&mut self, bracket: u8) {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_first_member) {
            self.new_line();
        }
        self.out.push(bracket);
    }

    /// Call this before writing each item of an array.
    #[inline]
    pub fn item(&mut self) {
        if !std::mem::take(&mut self.is_first_member) {
            self.out.push(b',');
        }
        self.new_line();
    }

    pub fn key(&mut self, key: &[u8]) {
        self.item();
        self.string(key);
        self.out.push(b':');
        if self.layout == Layout::Indented {
            self.out.push(b' ');
        }
    }

    /// A number, `true`, `false` or `null`.
    pub fn word(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn string(&mut self, mut text: &[u8]) {
        self.out.push(b'"');
        while let Some(at) = first_to_escape(text) {
            self.out.extend_from_slice(&text[..at]);
            let (c, length) = bstr::decode_utf8(&text[at..]);
            let length = if c.is_some() { length } else { 1 };
            match c {
                Some('"') => self.word("\\\""),
                Some('\\') => self.word("\\\\"),
                Some('\n') => self.word("\\n"),
                Some('\r') => self.word("\\r"),
                Some('\t') => self.word("\\t"),
                Some('\x08') => self.word("\\b"),
                Some('\x0C') => self.word("\\f"),
                Some('<' | '>' | '&') if self.layout == Layout::Raw => self.out.push(text[at]),
                Some(c @ (..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}')) => {
                    let _ = write!(self.out, "\\u{:04x}", u32::from(c));
                }
                Some(_) => self.out.extend_from_slice(&text[at..at + length]),
                None => self.word("\\ufffd"),
            }
            text = &text[at + length..];
        }
        self.out.extend_from_slice(text);
        self.out.push(b'"');
    }

    #[inline]
    fn new_line(&mut self) {
        if self.layout == Layout::Indented {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.depth, b' ');
        }
    }

    fn json(&mut self, json: &Json) {
        match json {
            Json::Array(items) => {
                self.open(b'[');
                for item in items {
                    self.item();
                    self.json(item);
                }
                self.close(b']');
            }
            Json::Object(map) => {
                self.open(b'{');
                for (key, value) in map {
                    self.key(key.as_bytes());
                    self.json(value);
                }
                self.close(b'}');
            }
            Json::String(text) => self.string(text.as_bytes()),
            Json::Number(float) if float.is_f64() => self.word(&float.as_f64().map(number).unwrap_or_default()),
            other => self.word(&other.to_string()),
        }
    }
}

const fn may_need_escape(byte: u8) -> bool {
    ((byte as i8) < b' ' as i8) | (byte == b'"') | (byte == b'\\') | (byte == b'<') | (byte == b'>') | (byte == b'&')
}

/// Whether no byte of `chunk` may need an escape. The loop has no early exit, so that the compiler can vectorise it.
#[inline]
fn is_clean<const N: usize>(chunk: &[u8; N]) -> bool {
    !chunk.iter().fold(false, |any, byte| any | may_need_escape(*byte))
}

#[inline]
fn first_to_escape(text: &[u8]) -> Option<usize> {
    let clean = 16 * text.as_chunks::<16>().0.iter().take_while(|chunk| is_clean(chunk)).count();
    let is_rest_clean = match (text.last_chunk::<16>(), text.first_chunk::<8>(), text.last_chunk::<8>()) {
        (Some(last), ..) => clean + 16 > text.len() && is_clean(last),
        (_, Some(first), Some(last)) => is_clean(first) && is_clean(last),
        _ => false,
    };
    if is_rest_clean {
        return None;
    }
    text[clean..].iter().position(|byte| MAY_NEED_ESCAPE[usize::from(*byte)]).map(|at| clean + at)
}

const MAY_NEED_ESCAPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = may_need_escape(byte as u8);
        byte += 1;
    }
    table
};
