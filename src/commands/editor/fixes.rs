//! The edits that deal with a finding.

use std::ops::Range;

use super::Finding;
use super::places::{Place, line_around};
use crate::base::diag::{Rule, Span, Suggestion};
use crate::data::yaml;
use crate::engines::flux::sops;
use crate::files::vfs::paths;

/// A finding may be at the start of a map, and the misspelt word a few lines below.
const LINES_SEARCHED: usize = 6;

/// One edit in the file of a finding.
pub struct Fix {
    pub kind: FixKind,
    pub title: String,
    pub range: Range<usize>,
    pub new_text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FixKind {
    Correction,
    Silencing,
}

pub fn fixes(finding: &Finding) -> Vec<Fix> {
    let Some(place) = finding.place.as_ref().filter(|_| !finding.is_moved) else { return Vec::new() };
    let correction = finding.suggestion.as_ref().and_then(|suggestion| correction(place, suggestion));
    let silencing = finding.rule.and_then(|rule| silencing(place, rule));
    correction.into_iter().chain(silencing).collect()
}

/// `None` if the word is not written near the finding, as when a variable supplied it.
fn correction(place: &Place, Suggestion { written, meant }: &Suggestion) -> Option<Fix> {
    let (text, line) = (place.text.as_str(), line_around(&place.text, place.range.start));
    let length: usize = text[place.range.start..].split_inclusive('\n').take(LINES_SEARCHED).map(str::len).sum();
    let find = |part: Range<usize>| {
        let mut starts = text[part.clone()].match_indices(written.as_str()).map(|(at, _)| part.start + at);
        starts.find(|start| is_whole_word(text, *start..*start + written.len()))
    };
    let start = find(place.range.start..line.end)
        .or_else(|| find(line.clone()))
        .or_else(|| find(line.end..place.range.start + length))?;
    Some(Fix {
        kind: FixKind::Correction,
        title: format!("Change to `{meant}`"),
        range: start..start + written.len(),
        new_text: meant.to_string(),
    })
}

fn is_whole_word(text: &str, range: Range<usize>) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    !range.is_empty() && !text[..range.start].ends_with(is_in_word) && !text[range.end..].starts_with(is_in_word)
}

/// Puts a comment on the line above the finding, or else at the end of its line. `None` if either would change a value,
/// as it would inside a block scalar.
fn silencing(place: &Place, rule: Rule) -> Option<Fix> {
    let text = place.text.as_str();
    // The checksum of a SOPS file may cover its comments.
    if rule == Rule::RenderError || !paths::is_yaml(&place.path) || sops::is_ciphertext(text) {
        return None;
    }
    let line = line_around(text, place.range.start);
    let indent = &text[line.start..line.end - text[line.clone()].trim_start_matches(' ').len()];
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let comment = format!("# unitize: allow {rule}");
    let above = (line.start, format!("{indent}{comment}{line_break}"));
    let beside = (line.end, format!(" {comment}"));
    let before = yaml::parse_all(text, Span::NONE).ok()?;
    let keeps_values = |(at, inserted): &(usize, String)| {
        let edited = [&text[..*at], inserted, &text[*at..]].concat();
        yaml::parse_all(&edited, Span::NONE).is_ok_and(|after| after == before)
    };
    let (at, new_text) = [above, beside].into_iter().find(keeps_values)?;
    Some(Fix { kind: FixKind::Silencing, title: format!("Allow `{rule}` here"), range: at..at, new_text })
}
