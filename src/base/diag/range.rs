//! Where the text that a diagnostic points at ends.

/// A range is never longer than this many bytes, so that a file of one huge line costs no more than any other file.
const LONGEST_RANGE: usize = 512;

/// The length in bytes of the placeholder, quoted text or word that `text` starts with. It ends on its first line.
pub fn token_length(text: &str) -> usize {
    let line = text[..super::char_start(text, LONGEST_RANGE)].lines().next().unwrap_or_default();
    let closer = match line.as_bytes() {
        [b'$', b'{', ..] => line.find('}'),
        [b'$', b'<', ..] => line.find('>'),
        [quote @ (b'"' | b'\''), ..] => line[1..].find(char::from(*quote)).map(|at| at + 1),
        _ => None,
    };
    let word = line.split(char::is_whitespace).next().unwrap_or_default();
    closer.map_or(word.trim_end_matches([':', ',', ']', '}']).len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_range_ends_with_its_token() {
        for (text, token) in [
            ("name: web", "name"),
            ("web}, {a: b}", "web"),
            ("${A:-b c}-d", "${A:-b c}"),
            ("'a b' # c", "'a b'"),
            ("\"open\r\nclosed\"", "\"open"),
            ("", ""),
        ] {
            assert_eq!(&text[..super::token_length(text)], token);
        }
    }
}
