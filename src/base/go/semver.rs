//! Versions and ranges as Masterminds/semver reads them, which is what Helm, Sprig and Flux use.

use std::cmp::Ordering;
use std::fmt;

/// A version in which `v` and the later numbers may be left out.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pub prerelease: String,
    pub metadata: String,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (numbers, suffixes) = split_suffixes(text)?;
        let mut parts = numbers.splitn(3, '.');
        let mut next = || parts.next().map_or(Some(0), number);
        Some(Self { major: next()?, minor: next()?, patch: next()?, ..suffixes })
    }

    /// Compares by SemVer precedence, in which build metadata plays no part.
    pub fn compare(&self, other: &Self) -> Ordering {
        let numbers = |version: &Self| (version.major, version.minor, version.patch, version.prerelease.is_empty());
        numbers(self).cmp(&numbers(other)).then_with(|| self.identifiers().cmp(other.identifiers()))
    }

    /// The parts of the prerelease. `Ok` sorts before `Err`, just as SemVer sorts numbers before words.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|part| number(part).ok_or(part))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (mark, suffix) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !suffix.is_empty() {
                write!(f, "{mark}{suffix}")?;
            }
        }
        Ok(())
    }
}

fn number(text: &str) -> Option<u64> {
    if text.starts_with('+') { None } else { text.parse().ok() }
}

/// Splits `text` into its dotted numbers, still as text, and a version that holds only the prerelease and metadata.
fn split_suffixes(text: &str) -> Option<(&str, Version)> {
    fn cut(text: &str, mark: char) -> Option<(&str, String)> {
        let Some((head, suffix)) = text.split_once(mark) else { return Some((text, String::new())) };
        let is_valid = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        suffix.split('.').all(is_valid).then(|| (head, suffix.to_owned()))
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (numbers, prerelease) = cut(rest, '-')?;
    let is_padded = |part: &str| part.len() > 1 && part.starts_with('0') && part.chars().all(|c| c.is_ascii_digit());
    if prerelease.split('.').any(is_padded) {
        return None;
    }
    Some((numbers, Version { prerelease, metadata, ..Version::default() }))
}

/// Alternatives, each a list of comparisons that must all hold.
#[derive(Clone, Debug)]
pub struct Range(Vec<Vec<Comparison>>);

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(comparisons).collect::<Option<_>>().map(Self)
    }

    /// A prerelease version matches only an alternative that itself names a prerelease.
    pub fn matches(&self, version: &Version) -> bool {
        self.0.iter().any(|all| {
            let takes_prereleases = all.iter().any(|comparison| !comparison.bound.prerelease.is_empty());
            (takes_prereleases || version.prerelease.is_empty()) && all.iter().all(|each| each.holds(version))
        })
    }
}

/// Whether both texts are valid, and the version is in the range.
pub fn is_in_range(range: &str, version: &str) -> bool {
    Range::parse(range).zip(Version::parse(version)).is_some_and(|(range, version)| range.matches(&version))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    Less,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// The first number that is left out, or written as `x` or `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wildcard {
    Major,
    Minor,
    Patch,
    None,
}

#[derive(Clone, Debug)]
struct Comparison {
    operator: Operator,
    bound: Version,
    wildcard: Wildcard,
}

fn comparisons(text: &str) -> Option<Vec<Comparison>> {
    let mut found: Vec<Comparison> = Vec::new();
    let mut rest = text.trim_ascii();
    loop {
        let (symbol, after) = rest.split_at(rest.find(|c| !"=!<>~^".contains(c))?);
        let mut operator = match symbol {
            "" | "=" => Operator::Equal,
            "!=" => Operator::NotEqual,
            ">" => Operator::Greater,
            "<" => Operator::Less,
            ">=" | "=>" => Operator::AtLeast,
            "<=" | "=<" => Operator::AtMost,
            "~" | "~>" => Operator::Tilde,
            "^" => Operator::Caret,
            _ => return None,
        };
        rest = after.trim_ascii_start();
        if let Some(upper) = rest.strip_prefix("- ") {
            found.last_mut()?.operator = Operator::AtLeast;
            (operator, rest) = (Operator::AtMost, upper.trim_ascii_start());
        }
        let (word, after) = rest.split_at(rest.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(rest.len()));
        found.push(Comparison::parse(operator, word)?);
        if after.is_empty() {
            return Some(found);
        }
        let after = after.trim_start();
        rest = after.strip_prefix(',').unwrap_or(after).trim_ascii_start();
    }
}

impl Comparison {
    fn parse(operator: Operator, text: &str) -> Option<Self> {
        let (numbers, mut bound) = split_suffixes(text)?;
        let is_wildcard = |part: &str| matches!(part, "x" | "X" | "*");
        let parts: Vec<_> = numbers.split('.').collect();
        if parts.len() > 3 || parts.iter().any(|part| !is_wildcard(part) && number(part).is_none()) {
            return None;
        }
        let given: Vec<_> = parts.into_iter().map_while(number).collect();
        [bound.major, bound.minor, bound.patch] = [0, 1, 2].map(|at| given.get(at).copied().unwrap_or(0));
        let wildcard = [Wildcard::Major, Wildcard::Minor, Wildcard::Patch, Wildcard::None][given.len()];
        Some(Self { operator, bound, wildcard })
    }

    fn holds(&self, version: &Version) -> bool {
        let Self { operator, bound, wildcard } = self;
        let order = version.compare(bound);
        let by_major = version.major.cmp(&bound.major);
        let by_minor = by_major.then(version.minor.cmp(&bound.minor));
        let by_patch = by_minor.then(version.patch.cmp(&bound.patch));
        match (operator, wildcard) {
            (Operator::Less, _) => order.is_lt(),
            (Operator::AtLeast, _) => order.is_ge(),
            (Operator::Greater, Wildcard::Minor) => by_major.is_gt(),
            (Operator::Greater, Wildcard::Patch) => by_minor.is_gt(),
            (Operator::Greater, _) => order.is_gt(),
            (Operator::AtMost, Wildcard::None) => order.is_le(),
            (Operator::AtMost, Wildcard::Minor) => by_major.is_le(),
            (Operator::AtMost, _) => by_minor.is_le(),
            (Operator::NotEqual, Wildcard::Minor) => by_major.is_ne(),
            (Operator::NotEqual, Wildcard::Patch) => by_minor.is_ne() || version.prerelease != bound.prerelease,
            (Operator::NotEqual, _) => order.is_ne(),
            (Operator::Equal, Wildcard::None) => order.is_eq(),
            _ if order.is_lt() => false,
            (_, Wildcard::Minor) => by_major.is_eq(),
            (Operator::Caret, _) if bound.major > 0 => by_major.is_eq(),
            (_, Wildcard::Patch) => by_minor.is_eq(),
            (Operator::Caret, _) if bound.minor > 0 => by_minor.is_eq(),
            (Operator::Caret, _) => by_patch.is_eq(),
            // `~0.0.0` and `*` take everything.
            _ => (bound.major, bound.minor, bound.patch) == (0, 0, 0) || by_minor.is_eq(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_prereleases_before_their_release() {
        let texts = ["1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0-b", "v1", "1.0.1+z", "1.2"];
        let versions = texts.map(|text| Version::parse(text).unwrap());
        assert!(versions.windows(2).all(|pair| pair[0].compare(&pair[1]).is_lt()));
    }

    #[test]
    fn ranges_hold_what_they_should() {
        for (range, inside, outside) in [
            (">=1.20", "1.30.2", "v1.30.2-gke.1"),
            (">= 1.20-0, <2", "v1.30.2-gke.1", "2.0.0"),
            ("1.2 - 1.4", "1.4.9", "1.5.0"),
            ("~1.2.3 || ^0.3", "0.3.9", "1.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("2.x.x", "2.31.4", "3.0.0"),
            (">1", "2.0.0", "1.9.0"),
            ("*", "9.0.0", "1.0.0-a"),
        ] {
            assert!(is_in_range(range, inside) && !is_in_range(range, outside), "{range}");
        }
        for range in ["", ">", "1,", "1.2.3.4", ">>1", "a"] {
            assert!(Range::parse(range).is_none(), "{range}");
        }
    }
}
