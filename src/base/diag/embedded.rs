//! Maps a position in a scalar's value back to the scalar's source.
//!
//! Quoting, indentation and folding only ever change white space and escapes. So the n-th visible
//! character of the value is the n-th visible character of the source, whatever the style.

use std::ops::Range;

use super::files::char_start;

/// `source` starts at the scalar and runs to the end of its file.
pub fn source_offset(source: &str, value: &str, offset: usize) -> usize {
    if source.starts_with(value) {
        return offset;
    }
    let mut visible = Visible::new(source);
    for (at, wanted) in value.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        match visible.next() {
            Some((found_at, found)) if found.is_none_or(|found| found == wanted) => {
                if at >= offset {
                    return found_at;
                }
            }
            Some((diverged_at, _)) => return search(source, value, offset).unwrap_or(diverged_at),
            None => return 0,
        }
    }
    visible.at.min(source.len())
}

/// One visible character of a scalar.
pub struct AlignedCharacter {
    pub in_value: Range<usize>,
    pub in_source: Range<usize>,
}

/// Pairs each visible character of `value` with its spelling in `source`, which starts at the scalar.
/// `None` if the two differ, as they do after a tag or an anchor.
pub fn aligned_characters(source: &str, value: &str) -> Option<Vec<AlignedCharacter>> {
    let mut visible = Visible::new(source);
    let align = |(at, wanted): (usize, char)| {
        let (start, _) = visible.next().filter(|(_, found)| found.is_none_or(|found| found == wanted))?;
        Some(AlignedCharacter { in_value: at..at + wanted.len_utf8(), in_source: start..visible.at })
    };
    value.char_indices().filter(|(_, c)| !c.is_whitespace()).map(align).collect()
}

/// Looks near the scalar for the rest of the value's line. This serves a value that a template or transformer changed.
fn search(source: &str, value: &str, offset: usize) -> Option<usize> {
    let window = &source[..char_start(source, 2 * value.len() + 16 * value.lines().count() + 80)];
    let rest = value[offset..].lines().next()?.trim_end();
    let expression = rest.find(['}', '>']).map_or(rest, |end| &rest[..=end]);
    [rest, expression].into_iter().filter(|needle| needle.len() > 2).find_map(|needle| {
        let earlier = value[..offset].matches(needle).count();
        window.match_indices(needle).nth(earlier).map(|(at, _)| at)
    })
}

struct Visible<'a> {
    source: &'a str,
    at: usize,
    quote: Option<char>,
}

impl<'a> Visible<'a> {
    fn new(source: &'a str) -> Self {
        let (at, quote) = match source.chars().next() {
            Some('|' | '>') => (source.find('\n').unwrap_or(source.len()), None),
            Some(quote @ ('"' | '\'')) => (1, Some(quote)),
            _ => (0, None),
        };
        Self { source, at, quote }
    }

    fn take(&mut self) -> Option<char> {
        let c = self.source[self.at..].chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    /// The next visible character and its offset. A numeric escape stands for any character.
    fn next(&mut self) -> Option<(usize, Option<char>)> {
        loop {
            let at = self.at;
            match (self.take()?, self.quote) {
                (c, _) if c.is_whitespace() => {}
                ('\'', Some('\'')) => return Some((at, self.take())),
                ('\\', Some('"')) => {
                    let digits = match self.take()? {
                        c if c.is_whitespace() || "ntrvfN_LP".contains(c) => continue,
                        'x' => 2,
                        'u' => 4,
                        'U' => 8,
                        _ => 0,
                    };
                    for _ in 0..digits {
                        self.take();
                    }
                    return Some((at, None));
                }
                (c, _) => return Some((at, Some(c))),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source_from<'a>(source: &'a str, value: &str, needle: &str) -> &'a str {
        &source[source_offset(source, value, value.find(needle).unwrap())..]
    }

    #[test]
    fn follows_every_style() {
        let value = "- op: \"it's\"\n  path: /x\n";
        for source in [
            "|\n    - op: \"it's\"\n      path: /x\n",
            r#""- op: \"it's\"\n  path: /x\n""#,
            "'- op: \"it''s\"\n\n  path: /x'",
        ] {
            assert!(source_from(source, value, "path").starts_with("path: /x"), "{source}");
        }
    }

    #[test]
    fn finds_text_after_a_template_and_blames_the_action_for_its_own() {
        let (source, value) = ("|\n  a: {{ .x }}\n  b: 2\n", "a: made\nb: 2\n");
        assert!(source_from(source, value, "b: 2").starts_with("b: 2"));
        assert!(source_from(source, value, "made").starts_with("{{"));
    }
}
