//! Writes Markdown in which users' text stays text.

use crate::base::diag::Rule;
use crate::commands::report;
use crate::engines::secrecy::Screen;

const LONGEST_SPAN: usize = 200;
const LONGEST_BLOCK_LINES: usize = 24;

/// One line as a code span.
pub fn code(text: &str) -> String {
    let text = Screen::text(text);
    let mut shown: String = text.chars().take(LONGEST_SPAN).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    let fence = fence_for(&shown, 1);
    let padding = if shown.contains('`') { " " } else { "" };
    format!("{fence}{padding}{shown}{padding}{fence}")
}

/// The first lines of `text` as a code block.
pub fn block(language: &str, text: &str) -> String {
    let mut shown: String = text.lines().take(LONGEST_BLOCK_LINES).map(|line| Screen::text(line) + "\n").collect();
    if text.lines().nth(LONGEST_BLOCK_LINES).is_some() {
        shown += "…\n";
    }
    let fence = fence_for(&shown, 3);
    format!("{fence}{language}\n{shown}{fence}")
}

/// More backticks than `text` has in a row.
fn fence_for(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest_run + 1))
}

/// What `unitize rule` prints.
pub fn rule_page(rule: Rule) -> String {
    format!("**{rule}**: {}\n\n{}", rule.summary(), report::explanation(rule))
}
