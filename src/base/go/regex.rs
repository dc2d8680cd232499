//! The syntax of Go's `regexp` package, translated for the `regex` crate.

pub use regex::bytes::{Captures, Regex};

pub const SPECIAL: &str = r"\+*?()|[]{}^$";
const LARGEST_COUNT: usize = 1000;
const AUTOMATON_BYTES: usize = 10 << 20;

/// The pattern that matches just `text`.
pub fn escape_pattern(text: &str) -> String {
    text.chars().flat_map(|c| (c == '.' || SPECIAL.contains(c)).then_some('\\').into_iter().chain([c])).collect()
}

/// Compiles a Go regular expression. The error gives the reason alone, without the pattern.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    compile_within(pattern, AUTOMATON_BYTES)?.ok_or_else(|| "it is too large".into())
}

/// Like `compile`, but returns `None` if the automaton would take more than `bytes`.
pub fn compile_within(pattern: &str, bytes: usize) -> Result<Option<Regex>, String> {
    match regex::bytes::RegexBuilder::new(&translate(pattern)?).octal(true).size_limit(bytes).build() {
        Ok(regex) => Ok(Some(regex)),
        Err(regex::Error::CompiledTooBig(_)) => Ok(None),
        Err(error) => Err(error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()),
    }
}

/// Rewrites a Go pattern for the `regex` crate. Go's Perl classes and word boundaries are ASCII only, and much that is
/// syntax to Rust is plain text to Go.
fn translate(pattern: &str) -> Result<String, String> {
    let mut out = String::with_capacity(pattern.len() + 8);
    let mut rest = pattern;
    let mut follows_repetition = false;
    let mut copies = Copies::default();
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let is_repetition = matches!(c, '*' | '+') || c == '{' && starts_with_count(rest)?;
        if is_repetition && follows_repetition {
            return Err("one repetition follows another".into());
        }
        follows_repetition = is_repetition || c == '?';
        match c {
            '(' => copies.open(),
            ')' => copies.close(),
            _ if !follows_repetition => copies.of_last = 1,
            _ => {}
        }
        match c {
            '\\' => rest = escape(rest, &mut out)?,
            '[' => rest = class(rest, &mut out)?,
            '{' if !is_repetition => out.push_str(r"\{"),
            '{' => {
                let (count, after) = rest.split_once('}').unwrap_or_default();
                copies.repeat(count)?;
                out.extend(["{", count, "}"]);
                rest = after;
            }
            _ => out.push(c),
        }
    }
    Ok(out)
}

/// Counts how many copies of a subexpression nested repetitions make, as in `(a{10}){10}`. Go limits that number
/// (`repeatIsValid` in regexp/syntax).
#[derive(Default)]
struct Copies {
    of_last: usize,
    /// The largest number of copies in the open group. The next field holds the same for each enclosing group.
    most: usize,
    outer: Vec<usize>,
}

impl Copies {
    fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.most));
    }

    fn close(&mut self) {
        self.of_last = self.most.max(1);
        self.most = self.of_last.max(self.outer.pop().unwrap_or(0));
    }

    /// `count` is what stands between the braces.
    fn repeat(&mut self, count: &str) -> Result<(), String> {
        self.of_last *= count.rsplit(',').find_map(|bound| bound.parse().ok()).unwrap_or(1).max(1);
        self.most = self.most.max(self.of_last);
        if self.most > LARGEST_COUNT { Err(format!("nested counts multiply to over {LARGEST_COUNT}")) } else { Ok(()) }
    }
}

/// Translates one escape. `text` starts after the backslash. Returns the text after the escape.
fn escape<'a>(text: &'a str, out: &mut String) -> Result<&'a str, String> {
    let c = text.chars().next().ok_or("it ends with a backslash")?;
    let rest = &text[c.len_utf8()..];
    match c {
        'd' => out.push_str("[0-9]"),
        'D' => out.push_str("[^0-9]"),
        'w' => out.push_str("[0-9A-Za-z_]"),
        'W' => out.push_str("[^0-9A-Za-z_]"),
        's' => out.push_str(r"[\t\n\f\r ]"),
        'S' => out.push_str(r"[^\t\n\f\r ]"),
        'b' | 'B' => out.push_str(&format!(r"(?-u:\{c})")),
        '<' | '>' => out.push(c),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&escape_pattern(quoted));
            return Ok(after);
        }
        'x' | 'p' | 'P' if rest.starts_with('{') => {
            let (name, after) = rest[1..].split_once('}').ok_or("a `{` is never closed")?;
            match (c, name.strip_prefix('^')) {
                ('p', Some(name)) => out.push_str(&format!(r"\P{{{name}}}")),
                ('P', Some(name)) => out.push_str(&format!(r"\p{{{name}}}")),
                _ => out.push_str(&format!(r"\{c}{{{name}}}")),
            }
            return Ok(after);
        }
        '1'..='9' if !rest.starts_with(|next| matches!(next, '0'..='7')) => {
            return Err("Go has no backreferences".into());
        }
        'u' | 'U' => return Err(format!(r"Go has no `\{c}`; write `\x{{...}}`")),
        _ => out.extend(['\\', c]),
    }
    Ok(rest)
}

/// Translates one character class. `rest` starts after the `[`. Returns the text after the class.
fn class<'a>(mut rest: &'a str, out: &mut String) -> Result<&'a str, String> {
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        out.push('^');
        rest = after;
    }
    loop {
        let named = rest.strip_prefix("[:").and_then(|inner| inner.split_once(":]"));
        if let Some((name, after)) = named {
            out.extend(["[:", name, ":]"]);
            rest = after;
        } else {
            // A class such as `\w` cannot start a range, so a dash after it is text.
            let is_set = rest.strip_prefix('\\').is_some_and(|name| name.starts_with(|c| "dDsSwWpP".contains(c)));
            rest = class_member(rest, out)?;
            if !is_set && rest.starts_with('-') && !rest.starts_with("-]") {
                out.push('-');
                rest = class_member(&rest[1..], out)?;
            }
        }
        if let Some(after) = rest.strip_prefix(']') {
            out.push(']');
            return Ok(after);
        }
    }
}

fn class_member<'a>(text: &'a str, out: &mut String) -> Result<&'a str, String> {
    let c = text.chars().next().ok_or("a `[` is never closed")?;
    match c {
        '\\' => return escape(&text[1..], out),
        '[' | ']' | '&' | '~' | '-' | '^' => out.extend(['\\', c]),
        _ => out.push(c),
    }
    Ok(&text[c.len_utf8()..])
}

/// Whether `text`, which starts after a `{`, begins with a repetition count such as `2,5}`.
fn starts_with_count(text: &str) -> Result<bool, String> {
    let inside = &text[..text.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(text.len())];
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    if !text[inside.len()..].starts_with('}') || least.is_empty() || most.contains(',') {
        return Ok(false);
    }
    let is_allowed = |count: &str| count.is_empty() || count.parse().is_ok_and(|count: usize| count <= LARGEST_COUNT);
    if is_allowed(least) && is_allowed(most) { Ok(true) } else { Err(format!("a count is over {LARGEST_COUNT}")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_go_does() {
        for (pattern, text, expected) in [
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^{.*}$", "{a}", true),
            (r"^\w$", "é", false),
            (r"^\d$", "٣", false),
            (r"\s", "\u{A0}\x0B", false),
            (r"a\b", "aé", true),
            (r"^\p{L}\p{^L}\pN$", "é-1", true),
            (r"(?i)^É$", "é", true),
            (r"^[]a[:digit:]+--]+$", "]a1,", true),
            (r"^[^\S\n]$", "\n", false),
            (r"^(a{1,10}b{100}|c){1,10}$", "c", true),
            (r"^a{,2}\<$", "a{,2}<", true),
        ] {
            assert_eq!(compile(pattern).unwrap().is_match(text.as_bytes()), expected, "{pattern}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for pattern in ["(", "[a", "a**", "a{1001}", "((a{1,100})b){11,}", r"(a)\1", "(?=a)", r"\u0041", "\\"] {
            assert!(compile(pattern).is_err(), "{pattern}");
        }
    }
}
