//! The lines of `.sourceignore` or `spec.ignore`. Flux reads them with go-git's matcher, which is not quite git's.

use std::borrow::Cow;

use super::Kind;
use crate::base::go::path::Glob;
use crate::base::sieve::Sieve;

/// The patterns of one text.
pub struct Patterns {
    in_order: Vec<Pattern>,
    sieve: Sieve,
}

impl Patterns {
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
        let in_order: Vec<_> = lines.map(Pattern::parse).collect();
        Self { sieve: Sieve::new(&Vec::from_iter(in_order.iter().map(Pattern::plain_pieces))), in_order }
    }

    pub fn is_empty(&self) -> bool {
        self.in_order.is_empty()
    }

    /// The last pattern that matches a path of this `kind`. `names` are the path's components below the text's folder.
    pub fn last_fitting(&self, names: &[Cow<str>], kind: Kind) -> Option<&Pattern> {
        if self.is_empty() {
            return None;
        }
        let candidates = self.sieve.candidates(&names.join("/")).into_iter();
        candidates.map(|at| &self.in_order[at]).rfind(|pattern| pattern.fits(names, kind))
    }
}

/// A pattern. It applies to a path if it matches the path or a folder above it.
pub struct Pattern {
    /// The pattern starts with `!`, so it includes again what an earlier pattern excluded.
    pub brings_back: bool,
    needs_folder: bool,
    shape: Shape,
}

enum Shape {
    /// A pattern with no slash inside, which matches a name at any depth.
    Name(Glob),
    Path(Vec<Step>),
    Malformed,
}

/// The part of a pattern that matches one component of a path.
struct Step {
    follows_double_star: bool,
    /// `None` matches nothing. It stands for a part that is malformed, or has `**` among other characters.
    name: Option<Glob>,
}

impl Pattern {
    fn parse(line: &str) -> Self {
        let text = line.strip_prefix('!').unwrap_or(line);
        let text = if text.ends_with("\\ ") { text } else { text.trim_end_matches(' ') };
        let body = text.strip_suffix('/').unwrap_or(text);
        let shape = if body.contains('/') {
            Shape::Path(steps(body))
        } else {
            Glob::parse(body).map_or(Shape::Malformed, Shape::Name)
        };
        Self { brings_back: line.starts_with('!'), needs_folder: text.ends_with('/'), shape }
    }

    fn plain_pieces(&self) -> Vec<String> {
        match &self.shape {
            Shape::Name(glob) => glob.plain_pieces().collect(),
            Shape::Path(steps) => steps.iter().flat_map(|step| &step.name).flat_map(Glob::plain_pieces).collect(),
            Shape::Malformed => Vec::new(),
        }
    }

    fn fits(&self, names: &[Cow<str>], kind: Kind) -> bool {
        let used = match &self.shape {
            Shape::Name(glob) => names.iter().position(|name| glob.matches(name)).map(|at| at + 1),
            Shape::Path(steps) => names_used(steps, names),
            Shape::Malformed => None,
        };
        used.is_some_and(|used| !self.needs_folder || used < names.len() || kind == Kind::Folder)
    }
}

/// A trailing `**` adds no step, so `a/**` matches `a` itself.
fn steps(body: &str) -> Vec<Step> {
    let parts: Vec<_> = body.split('/').collect();
    let named = parts.iter().enumerate().filter(|(_, part)| !matches!(**part, "" | "**"));
    let step = |(at, part): (usize, &&str)| Step {
        follows_double_star: parts[..at].ends_with(&["**"]),
        name: if part.contains("**") { None } else { Glob::parse(part) },
    };
    named.map(step).collect()
}

/// How many of `names` the steps match. After `**`, go-git takes the first name that matches and never tries a later
/// one.
fn names_used(steps: &[Step], names: &[Cow<str>]) -> Option<usize> {
    let mut used = 0;
    for step in steps {
        let glob = step.name.as_ref()?;
        let reach = if step.follows_double_star { names.len() } else { 1 };
        used += names[used..].iter().take(reach).position(|name| glob.matches(name))? + 1;
    }
    (used > 0).then_some(used)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_decided_by_the_pattern_that_a_scan_would_find() {
        let parts = ["a", "b", "é", ".y", "*", "**", "?", "/", "/", "[ab]", "\\*", "!"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let line = |_| String::from_iter((0..random.usize(3..7)).filter_map(|_| random.choice(parts))) + "\n";
            let patterns = Patterns::parse(&String::from_iter((0..60).map(line)));
            for _ in 0..50 {
                let name = |_| random.choice(["a", "b", "ab", "aé", "a.y", "ba.y", "*a"]).map(Cow::Borrowed);
                let names: Vec<_> = (0..3).filter_map(name).collect();
                let scanned = patterns.in_order.iter().rfind(|pattern| pattern.fits(&names, Kind::File));
                let sieved = patterns.last_fitting(&names, Kind::File);
                assert_eq!(sieved.map(std::ptr::from_ref), scanned.map(std::ptr::from_ref), "{names:?}");
            }
        }
    }
}
