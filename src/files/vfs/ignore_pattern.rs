//! One line of `.sourceignore` or `spec.ignore`. Flux reads it with go-git's matcher, which is not quite git's.

use std::borrow::Cow;

use super::Kind;
use crate::base::go::path::Glob;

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
    pub fn all_in(text: &str) -> Vec<Self> {
        text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty()).map(Self::parse).collect()
    }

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

    /// Whether the pattern matches a path of this `kind`. `names` are the path's components below the pattern's folder.
    pub fn fits(&self, names: &[Cow<str>], kind: Kind) -> bool {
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
