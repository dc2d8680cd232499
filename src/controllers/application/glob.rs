//! The patterns of files, repositories and kinds. Argo CD uses three libraries for them, which differ about slashes.

use crate::base::go::regex::{self, Regex};

/// What a wildcard does at a slash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slashes {
    /// `*` matches across them: gobwas/glob with no separator, and a git pathspec.
    Crossed,
    /// Only `**` matches across them: gobwas/glob with `/` as its separator.
    Separate,
    /// As `Separate`, and `**/` may also stand for nothing: doublestar.
    Folders,
}

/// `*`, `?`, `[a-z]`, `[!a-z]` and `{one,other}`. A pattern that is malformed matches nothing, as in Argo CD.
#[derive(Clone)]
pub struct Glob(Form);

#[derive(Clone)]
enum Form {
    Anything,
    Literal(String),
    Wild(Option<Regex>),
}

impl Glob {
    pub fn new(pattern: &str, slashes: Slashes) -> Self {
        Self(match pattern {
            "*" if slashes == Slashes::Crossed => Form::Anything,
            _ if !pattern.contains(['*', '?', '[', '{', '\\']) => Form::Literal(pattern.to_owned()),
            _ => Form::Wild(regex::compile(&translate(pattern, slashes)).ok()),
        })
    }

    pub fn has_wildcard(text: &str) -> bool {
        text.contains(['*', '?', '['])
    }

    /// The folders at the start of `pattern` that every match is below.
    pub fn fixed_folder(pattern: &str) -> &str {
        let fixed = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        fixed.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.0, Form::Literal(literal) if literal.is_empty())
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.0 {
            Form::Anything => true,
            Form::Literal(literal) => literal == text,
            Form::Wild(regex) => regex.as_ref().is_some_and(|regex| regex.is_match(text.as_bytes())),
        }
    }
}

fn translate(pattern: &str, slashes: Slashes) -> String {
    let one = if slashes == Slashes::Crossed { "." } else { "[^/]" };
    let (mut regex, mut open_braces) = (String::from("(?s)^"), 0);
    let mut rest = pattern.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '*' if rest.next_if_eq(&'*').is_some() => {
                let is_folders = slashes == Slashes::Folders && rest.next_if_eq(&'/').is_some();
                regex += if is_folders { "(?:.*/)?" } else { ".*" };
            }
            '*' => regex += &format!("{one}*"),
            '?' => regex += one,
            '[' => {
                regex += if rest.next_if(|c| matches!(c, '!' | '^')).is_some() { "[^" } else { "[" };
                for member in rest.by_ref().take_while(|member| *member != ']') {
                    regex += &escaped(member);
                }
                regex += "]";
            }
            '{' => {
                open_braces += 1;
                regex += "(?:";
            }
            ',' if open_braces > 0 => regex += "|",
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex += ")";
            }
            '\\' => regex.extend(rest.next().map(escaped)),
            _ => regex += &escaped(c),
        }
    }
    regex + "$"
}

fn escaped(c: char) -> String {
    if c == '.' || regex::SPECIAL.contains(c) { format!("\\{c}") } else { c.to_string() }
}
