//! Reads comments of the form `# unitize: allow RULE[, RULE]... [KIND/NAME] [reason]`.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::diag::Span;
use crate::data::yaml::decode::Text;

/// The rules, and the object if one is named.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|[ \t])#[ \t]*unitize:[ \t]*allow(?:[ \t]+|$)((?:[a-zA-Z_-]+(?:[ \t]*,[ \t]*)?)*)(?:[ \t]+([A-Z*][A-Za-z0-9*]*/[^ \t]+))?";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Comment {
    pub span: Span,
    /// The number of the line that it speaks of: its own if it follows a value, and else the next that is no comment.
    pub line: usize,
    /// As written, so they may be misspelled.
    pub rules: Vec<Text>,
    pub object: Option<String>,
    pub wording: String,
}

/// In the order of their lines. `start` is the place of the text.
pub fn in_text(text: &str, start: Span) -> Vec<Comment> {
    let mut comments: Vec<Comment> = Vec::new();
    if !text.contains("unitize:") {
        return comments;
    }
    // The comments from this index on stand on lines of their own, and have not met a line with a value yet.
    let mut first_waiting = 0;
    let mut offset = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if let Some(found) = COMMENT.captures(line.trim_end()) {
            let span = start.plus(offset + found.get(1).map_or(0, |rules| rules.start()));
            let rules =
                found[1].split(',').map(str::trim).filter(|id| !id.is_empty()).map(|id| Text::new(id, span)).collect();
            let wording = line[found.get(0).map_or(0, |whole| whole.start())..].trim().to_owned();
            let object = found.get(2).map(|object| object.as_str().trim_end_matches([':', ',']).to_owned());
            comments.push(Comment { span, line: usize::MAX, rules, object, wording });
        }
        if !line.trim_start().starts_with('#') && line.trim_end() != "---" {
            comments[first_waiting..].iter_mut().for_each(|comment| comment.line = index + 1);
            first_waiting = comments.len();
        }
        offset += line.len();
    }
    comments
}
