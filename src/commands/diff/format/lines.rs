//! The lines that show one change, for the text and Markdown formats.

use super::hunks::{self, Part};
use crate::base::diag::inert;
use crate::commands::diff::change::Change;
use crate::commands::diff::fields::Field;
use crate::data::yaml::{self, Node, Quote};

/// A longer line is cut down to where it changed.
const LONGEST: usize = 1000;
const CONTEXT_BYTES: usize = 40;

/// What a line is, which decides its sign and colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Path,
    Removed,
    Added,
    Same,
    Note,
}

/// One line of a change, safe to print.
pub struct Line {
    pub role: Role,
    /// Starts with a sign or with four spaces, so it cannot close a Markdown fence.
    pub text: String,
}

#[derive(Default)]
struct Lines(Vec<Line>);

pub fn of(change: &Change) -> Vec<Line> {
    let mut lines = Lines::default();
    match (&change.old, &change.new) {
        (_, None) => {}
        (None, _) => {
            let entries = change.fields.iter().filter_map(|field| Some((field.path.as_str(), field.new.clone()?)));
            let body = yaml::emit(&Node::record(entries, crate::base::diag::Span::NONE));
            lines.replace(&[], &split(&body), "   ");
        }
        _ => change.telling_fields().for_each(|field| lines.field(field)),
    }
    lines.0
}

fn split(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

/// Shows a value as YAML, so that `"1"`, `1`, `""`, `null` and `{}` all look different.
fn shown(value: &Node) -> String {
    match value.as_scalar().filter(|scalar| !scalar.text.contains('\n')) {
        // The YAML printer is not used here, since it would fold a long scalar.
        Some(scalar) if scalar.style.quote == Quote::Plain => scalar.text.to_string(),
        Some(scalar) => serde_json::Value::from(scalar.text.as_str()).to_string(),
        None => yaml::emit(value),
    }
}

impl Lines {
    const INDENT: &str = "     ";

    fn push(&mut self, role: Role, indent: &str, text: &str) {
        let sign = match role {
            Role::Removed => '-',
            Role::Added => '+',
            _ => ' ',
        };
        self.0.push(Line { role, text: format!("{sign}{indent}{}", inert(text)) });
    }

    fn field(&mut self, Field { path, old, new, is_reorder, .. }: &Field) {
        self.push(Role::Path, "   ", &(clipped(path, "") + if *is_reorder { " (order)" } else { "" }));
        let [old_text, new_text] = [old, new].map(|side| side.as_ref().and_then(Node::as_str));
        if let Some((old, new)) = old_text.zip(new_text).filter(|(old, new)| old.contains('\n') || new.contains('\n')) {
            return self.by_line(old, new);
        }
        let [old, new] = [old, new].map(|side| side.as_ref().map(shown).unwrap_or_default());
        if *is_reorder && old != new {
            self.by_line(&old, &new)
        } else {
            self.replace(&split(&old), &split(&new), Self::INDENT)
        }
    }

    fn by_line(&mut self, old: &str, new: &str) {
        let (old_lines, new_lines) = (split(old), split(new));
        for hunk in hunks::between(&old_lines, &new_lines) {
            if hunk.old.start > 0 {
                self.push(Role::Note, Self::INDENT, &format!("@@ line {} @@", hunk.new.start + 1));
            }
            for part in hunk.parts {
                match part {
                    Part::Same(same) => {
                        same.iter().for_each(|line| self.push(Role::Same, Self::INDENT, &clipped(line, "")))
                    }
                    Part::Replaced(old, new) => self.replace(old, new, Self::INDENT),
                }
            }
        }
        if old.ends_with('\n') != new.ends_with('\n') {
            let role = if new.ends_with('\n') { Role::Added } else { Role::Removed };
            self.push(role, Self::INDENT, "(the line break at the end)");
        }
    }

    fn replace(&mut self, old: &[&str], new: &[&str], indent: &str) {
        for (role, lines, other) in [(Role::Removed, old, new), (Role::Added, new, old)] {
            for (at, line) in lines.iter().enumerate() {
                let counterpart = other.get(at).copied().unwrap_or_default();
                let is_invisible =
                    at < other.len() && line.trim_end() == counterpart.trim_end() && *line != counterpart;
                self.push(role, indent, &(clipped(line, counterpart) + if is_invisible { "¶" } else { "" }));
            }
        }
    }
}

fn clipped(line: &str, counterpart: &str) -> String {
    if line.len() <= LONGEST {
        return line.to_owned();
    }
    let same_start = line.bytes().zip(counterpart.bytes()).take_while(|(a, b)| a == b).count();
    let same_end = line.bytes().rev().zip(counterpart.bytes().rev()).take_while(|(a, b)| a == b).count();
    let boundary = |at: usize| (0..=at.min(line.len())).rev().find(|at| line.is_char_boundary(*at)).unwrap_or(0);
    let start = boundary(same_start.saturating_sub(CONTEXT_BYTES));
    let end = boundary(((line.len() - same_end).max(same_start) + CONTEXT_BYTES).min(start + LONGEST));
    let gap = |bytes: usize| if bytes > 0 { format!("[… {bytes} bytes …]") } else { String::new() };
    [&gap(start), &line[start..end], &gap(line.len() - end)].concat()
}
