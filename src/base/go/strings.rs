//! `strings` and `unicode`. A Go string is bytes, which need not be UTF-8.

/// Each character with its bytes. A byte that is not UTF-8 stands alone, as `None`.
pub fn runes(mut text: &[u8]) -> impl Iterator<Item = (Option<char>, &[u8])> {
    std::iter::from_fn(move || {
        let (c, length) = match *text.first()? {
            byte @ ..0x80 => (Some(char::from(byte)), 1),
            _ => bstr::decode_utf8(text),
        };
        let bytes;
        (bytes, text) = text.split_at(if c.is_some() { length } else { 1 });
        Some((c, bytes))
    })
}

/// The characters as Go's `range` over a string gives them, with U+FFFD for each byte that is not UTF-8.
pub fn chars(text: &[u8]) -> impl Iterator<Item = char> {
    runes(text).map(|(c, _)| c.unwrap_or(char::REPLACEMENT_CHARACTER))
}

pub fn push_char(out: &mut Vec<u8>, c: char) {
    out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
}

pub fn trim_start(mut text: &[u8], is_trimmed: impl Fn(char) -> bool) -> &[u8] {
    while let (Some(c), length) = bstr::decode_utf8(text)
        && is_trimmed(c)
    {
        text = &text[length..];
    }
    text
}

pub fn trim_end(mut text: &[u8], is_trimmed: impl Fn(char) -> bool) -> &[u8] {
    while let (Some(c), length) = bstr::decode_last_utf8(text)
        && is_trimmed(c)
    {
        text = &text[..text.len() - length];
    }
    text
}

pub fn trim_space(text: &[u8]) -> &[u8] {
    trim_end(trim_start(text, char::is_whitespace), char::is_whitespace)
}

/// Go maps each character to exactly one character, so `ß` stays `ß`.
pub fn to_upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

pub fn to_lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}
