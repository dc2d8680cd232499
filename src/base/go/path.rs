//! Go's `path` package, for paths with forward slashes.

pub fn base(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

pub fn dir(path: &str) -> String {
    clean(path.trim_end_matches(|c| c != '/'))
}

pub fn ext(path: &str) -> &str {
    path.rfind(['.', '/']).map(|start| &path[start..]).filter(|end| end.starts_with('.')).unwrap_or("")
}

pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if is_absolute || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined,
    }
}

/// A pattern of `path.Match`, in which neither `*` nor `?` matches a slash.
pub struct Glob(Vec<Part>);

enum Part {
    Star,
    Any,
    Char(char),
    Class { is_negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    pub fn parse(pattern: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut rest = pattern.chars().peekable();
        while let Some(c) = rest.next() {
            parts.push(match c {
                '*' => Part::Star,
                '?' => Part::Any,
                '\\' => Part::Char(rest.next()?),
                '[' => {
                    let (is_negated, mut ranges) = (rest.next_if_eq(&'^').is_some(), Vec::new());
                    while ranges.is_empty() || rest.next_if_eq(&']').is_none() {
                        let low = class_member(&mut rest)?;
                        let high = if rest.next_if_eq(&'-').is_some() { class_member(&mut rest)? } else { low };
                        ranges.push((low, high));
                    }
                    Part::Class { is_negated, ranges }
                }
                c => Part::Char(c),
            });
        }
        Some(Self(parts))
    }

    /// The runs of plain characters, each of which every match contains.
    pub fn plain_pieces(&self) -> impl Iterator<Item = String> {
        let plain = |part: &Part| if let Part::Char(c) = part { Some(*c) } else { None };
        self.0.split(move |part| plain(part).is_none()).map(move |run| run.iter().filter_map(plain).collect())
    }

    pub fn matches(&self, name: &str) -> bool {
        // Most patterns start with a star, so comparing the last character is the quickest way to reject a name.
        if matches!(self.0.last(), Some(Part::Char(last)) if !name.ends_with(*last)) {
            return false;
        }
        let (mut parts, mut rest) = (self.0.as_slice(), name);
        // The point to resume from if the last star must match one more character.
        let mut retry = None;
        loop {
            let mut after = rest.chars();
            match (parts.split_first(), after.next()) {
                (None, None) => return true,
                (Some((Part::Star, later)), _) => (parts, retry) = (later, Some((later, rest))),
                (Some((part, later)), Some(c)) if part.matches(c) => (parts, rest) = (later, after.as_str()),
                _ => {
                    let Some((later, from)) = retry else { return false };
                    let Some(shorter) = from.strip_prefix(|c| c != '/') else { return false };
                    (parts, rest, retry) = (later, shorter, Some((later, shorter)));
                }
            }
        }
    }
}

fn class_member(rest: &mut impl Iterator<Item = char>) -> Option<char> {
    match rest.next()? {
        '\\' => rest.next(),
        '-' | ']' => None,
        c => Some(c),
    }
}

impl Part {
    fn matches(&self, c: char) -> bool {
        match self {
            Self::Star | Self::Any => c != '/',
            Self::Char(wanted) => c == *wanted,
            Self::Class { is_negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *is_negated
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_inside_one_name() {
        for (pattern, name, expected) in [
            ("*.md", "a.b.md", true),
            ("*.md", "a/b.md", false),
            ("a/.?*", "a/.b", true),
            ("a/.?*", "a/.", false),
            ("[^a-c]\\*", "d*", true),
            ("*a*b", "xaxbab", true),
        ] {
            assert_eq!(Glob::parse(pattern).unwrap().matches(name), expected, "{pattern} {name}");
        }
        assert!(["[", "[]", "[a-]", "\\"].iter().all(|pattern| Glob::parse(pattern).is_none()));
    }
}
