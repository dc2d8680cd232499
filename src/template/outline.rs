//! Checks that actions close and blocks pair up.
//!
//! `gotmpl` would accept a missing `end`, drop all text after a stray one, and recurse without bound on `else if`.

use super::TemplateError;
use super::budget::{Budget, MAX_DEPTH, STEP};

struct Block<'a> {
    offset: usize,
    keyword: &'a str,
    /// Each `else if` nests one level deeper.
    depth: usize,
    has_else: bool,
}

pub fn check(text: &str, budget: &Budget) -> Result<(), TemplateError> {
    let mut open: Vec<Block> = Vec::new();
    let mut position = 0;
    while let Some(found) = text[position..].find("{{") {
        let offset = position + found;
        let fail = |message: &str| TemplateError::new(offset, message);
        let rest = &text[offset + 2..];
        let Some(length) = action_length(rest) else {
            return Err(fail("this `{{` is never closed").with_help("for the text `{{`, write `{{ \"{{\" }}`"));
        };
        position = offset + 2 + length + 2;
        budget.spend(STEP + length * 16).map_err(|message| fail(&message))?;

        let (keyword, after) = first_word(without_trim_marker(&rest[..length]));
        match keyword {
            "if" | "range" | "with" | "define" | "block" => {
                let depth = open.last().map_or(1, |outer| outer.depth + 1);
                open.push(Block { offset, keyword, depth, has_else: false });
            }
            "else" => {
                let takes_else = |block: &&mut Block| !block.has_else && !matches!(block.keyword, "define" | "block");
                let block = open.last_mut().filter(takes_else).ok_or_else(|| fail("unexpected `else`"))?;
                match first_word(after).0 {
                    "if" | "with" => block.depth += 1,
                    _ => block.has_else = true,
                }
            }
            "end" => {
                open.pop().ok_or_else(|| fail("unexpected `end`"))?;
            }
            "break" | "continue" if !open.iter().any(|block| block.keyword == "range" && !block.has_else) => {
                return Err(fail(&format!("`{keyword}` outside a `range`")));
            }
            _ => {}
        }
        if open.last().is_some_and(|block| block.depth >= MAX_DEPTH) {
            return Err(fail(&format!("blocks are nested {MAX_DEPTH} levels deep")));
        }
    }
    match open.pop() {
        Some(block) => Err(TemplateError::new(block.offset, format!("this `{}` has no `end`", block.keyword))),
        None => Ok(()),
    }
}

fn without_trim_marker(action: &str) -> &str {
    action.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace)).unwrap_or(action)
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len()))
}

/// The distance to the `}}` that is in neither a string nor a comment.
fn action_length(text: &str) -> Option<usize> {
    let body = without_trim_marker(text).trim_start();
    let mut index = text.len() - body.len();
    if let Some(comment) = body.strip_prefix("/*") {
        index += comment.find("*/")? + 4;
    }
    let bytes = text.as_bytes();
    let mut quote = None;
    loop {
        match (quote, *bytes.get(index)?) {
            (None, b'}') if bytes.get(index + 1) == Some(&b'}') => return Some(index),
            (None, byte @ (b'"' | b'\'' | b'`')) => quote = Some(byte),
            (Some(b'"' | b'\''), b'\\') => index += 1,
            (Some(opener), byte) if opener == byte => quote = None,
            _ => {}
        }
        index += 1;
    }
}
