//! `regexp`'s syntax.

pub const SPECIAL: &str = r"\+*?()|[]{}^$";

/// The pattern that matches just `text`.
pub fn escape_pattern(text: &str) -> String {
    text.chars().flat_map(|c| (c == '.' || SPECIAL.contains(c)).then_some('\\').into_iter().chain([c])).collect()
}

/// Escapes what is text to Go and syntax to Rust: a brace that starts no count, and `[`, `&&` or `~~` in a class.
pub fn from_go_syntax(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len() + 8);
    let (mut rest, mut class_start) = (pattern, None);
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        let after = &rest[taken..];
        match (c, class_start) {
            ('\\', _) if after.starts_with('Q') => {
                let (quoted, following) = after[1..].split_once(r"\E").unwrap_or((&after[1..], ""));
                translated.push_str(&escape_pattern(quoted));
                rest = following;
                continue;
            }
            ('\\', _) if after.starts_with(['<', '>']) => {
                rest = after;
                continue;
            }
            ('\\', _) if after.starts_with("x{") => taken += after.find('}').map_or(0, |end| end + 1),
            // A class such as `\w` cannot start a range, so the dash is text.
            ('\\', Some(_)) if after.starts_with(['d', 'D', 's', 'S', 'w', 'W']) && after[1..].starts_with('-') => {
                translated.extend([&rest[..2], r"\-"]);
                rest = &rest[3..];
                continue;
            }
            ('\\', _) => taken += after.chars().next().map_or(0, char::len_utf8),
            ('[', None) => {
                taken += usize::from(after.starts_with('^'));
                class_start = Some(rest.len() - taken);
            }
            ('[', Some(_)) if after.starts_with(':') && after.contains(":]") => {
                taken += after.find(":]").map_or(0, |end| end + 2)
            }
            (']', Some(start)) if start != rest.len() => class_start = None,
            ('[' | ']' | '&' | '~', Some(_)) => translated.push('\\'),
            ('{', None) if !starts_with_count(after) => translated.push('\\'),
            _ => {}
        }
        translated.push_str(&rest[..taken]);
        rest = &rest[taken..];
    }
    translated
}

fn starts_with_count(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let bounds = text.split_once('}').map(|(count, _)| count.split_once(',').unwrap_or((count, "")));
    bounds.is_some_and(|(least, most)| !least.is_empty() && is_digits(least) && is_digits(most))
}
