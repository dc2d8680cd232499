//! Regular expressions.

use std::ops::Range;
use std::sync::Arc;

use super::{Call, Context, Function, Outcome, exactly};
use crate::base::go::regex::{self, Captures, Regex};
use crate::engines::template::budget::{Budget, ITEM, STEP, fits};
use crate::engines::template::value::{ListType, Text, Value};

const LONGEST_PATTERN: usize = 64 << 10;
/// The work charged for a refused pattern, which may be refused only after the largest automaton was tried.
const REFUSAL_WORK: usize = 16 << 20;

pub const FUNCTIONS: &[Function] = &[
    // Sprig drops the error of an invalid pattern here, and only here.
    exactly(2, "regexMatch", |call| match call.pattern(call.text(0)?)? {
        Ok(pattern) => pattern.is_match(call.text(1)?, call.budget()).map(Value::from),
        Err(_) if call.is_helm() => call.text(1).map(|_| false.into()),
        Err(_) => is_match(call),
    }),
    exactly(2, "mustRegexMatch", is_match),
    exactly(2, "regexFind mustRegexFind", |call| {
        let (pattern, text) = search(call)?;
        Ok(pattern.regex.find(text).map_or(&[][..], |found| found.as_bytes()).into())
    }),
    exactly(3, "regexFindAll mustRegexFindAll", |call| {
        let (text, found) = (call.text(1)?, bounds(call)?);
        let found = found.into_iter().take(limit(call)?).map(|at| text[at].into());
        Ok(call.list_or_nil(found.collect(), ListType::Strings))
    }),
    exactly(3, "regexReplaceAll mustRegexReplaceAll", |call| {
        let references = memchr::memchr_iter(b'$', call.text(2)?).count();
        replace(call, |found, replacement, out| {
            call.budget().allocate((STEP + found[0].len()).saturating_mul(references))?;
            found.expand(replacement, out);
            Ok(())
        })
    }),
    exactly(3, "regexReplaceAllLiteral mustRegexReplaceAllLiteral", |call| {
        replace(call, |_, replacement, out| {
            out.extend_from_slice(replacement);
            Ok(())
        })
    }),
    exactly(3, "regexSplit mustRegexSplit", split),
    exactly(1, "regexQuoteMeta", |call| Ok(regex::escape_pattern(&call.string(0)?).into())),
];

/// A compiled pattern, with what it costs.
pub struct Pattern {
    regex: Regex,
    compile_work: usize,
    /// The work for each byte of a search, which at worst visits every state of the automaton.
    search_work: usize,
    /// Whether a search can read far past the match that it finds, so that finding all takes quadratic time.
    reads_ahead: bool,
}

impl Pattern {
    /// The automaton's size is found by trying small limits first.
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_PATTERN {
            return Err("it is too long".into());
        }
        for bytes in [16 << 10, 256 << 10, 4 << 20] {
            if let Some(regex) = regex::compile_within(text, bytes)? {
                let counts = text.split('{').skip(1).filter_map(|after| after.split('}').next()?.rsplit(',').next());
                let copies: usize = counts.filter_map(|count| count.parse::<usize>().ok()).sum();
                let search_work = (2 + text.len() / 4 + copies * 8).max(bytes >> 12);
                let reads_ahead = text.contains(['*', '+', '{']) && text.contains(['|', '(']);
                return Ok(Self { regex, compile_work: bytes * 16, search_work, reads_ahead });
            }
        }
        Err("it is too large".into())
    }

    /// The work of `new`, by its outcome.
    pub fn work(text: &str, outcome: Option<&Self>) -> usize {
        text.len() * 8 * ITEM + outcome.map_or(REFUSAL_WORK, |pattern| pattern.compile_work)
    }

    pub fn is_match(&self, text: &[u8], budget: &Budget) -> Result<bool, String> {
        budget.spend(text.len().saturating_mul(self.search_work)).map(|()| self.regex.is_match(text))
    }
}

impl Call<'_, '_> {
    /// The inner error says that the pattern is invalid, and the outer error that the budget is spent. Each run pays
    /// once for a pattern, even if another run has compiled it, so that the outcome does not depend on thread timing.
    pub(super) fn pattern(&self, text: &Text) -> Result<Result<Arc<Pattern>, String>, String> {
        let Context { engine, patterns, .. } = self.context;
        if let Some(pattern) = patterns.borrow().get(text) {
            return Ok(Ok(pattern.clone()));
        }
        let source = String::from_utf8_lossy(text);
        let pattern = engine.patterns.get_or_try(text.clone(), || Pattern::new(&source).map(Arc::new));
        self.spend(Pattern::work(&source, pattern.as_deref().ok()))?;
        Ok(pattern.inspect(|pattern| drop(patterns.borrow_mut().insert(text.clone(), pattern.clone()))))
    }
}

/// The pattern and the text. The budget is charged for one search.
fn search<'a>(call: &Call<'a, '_>) -> Result<(Arc<Pattern>, &'a [u8]), String> {
    let pattern = call.pattern(call.text(0)?)?.map_err(|reason| format!("invalid regular expression: {reason}"))?;
    let text = call.text(1)?;
    call.spend(ITEM + text.len().saturating_mul(pattern.search_work))?;
    Ok((pattern, text))
}

fn is_match(call: &Call) -> Outcome {
    search(call).map(|(pattern, text)| pattern.regex.is_match(text).into())
}

fn limit(call: &Call) -> Result<usize, String> {
    Ok(usize::try_from(call.int(2)?).unwrap_or(usize::MAX))
}

fn for_each_match(
    call: &Call,
    mut visit: impl FnMut(Range<usize>, &Captures) -> Result<(), String>,
) -> Result<(), String> {
    let (pattern, text) = search(call)?;
    for found in pattern.regex.captures_iter(text) {
        let at = found.get_match().range();
        let ahead = if pattern.reads_ahead { (text.len() - at.end) / 2 } else { 0 };
        call.spend(found.len() * (2 * ITEM + at.len() * STEP) + ahead)?;
        // Go finds no empty match inside a character.
        if !at.is_empty() || text.get(at.start).is_none_or(|byte| !(0x80..0xC0).contains(byte)) {
            visit(at, &found)?;
        }
    }
    Ok(())
}

fn bounds(call: &Call) -> Result<Vec<Range<usize>>, String> {
    let mut all = Vec::new();
    for_each_match(call, |at, _| {
        all.push(at);
        Ok(())
    })?;
    Ok(all)
}

fn replace(call: &Call, write: impl Fn(&Captures, &[u8], &mut Vec<u8>) -> Result<(), String>) -> Outcome {
    let (text, replacement) = (call.text(1)?, call.text(2)?);
    let (mut out, mut position) = (Vec::new(), 0);
    for_each_match(call, |at, found| {
        call.budget().allocate(replacement.len())?;
        out.extend_from_slice(&text[position..at.start]);
        position = at.end;
        write(found, replacement, &mut out).and_then(|()| fits(out.len()))
    })?;
    out.extend_from_slice(&text[position..]);
    Ok(out.into())
}

fn split(call: &Call) -> Outcome {
    let (text, limit) = (call.text(1)?, limit(call)?);
    // An empty match at either end of the text separates nothing.
    let separators = bounds(call)?.into_iter().filter(|at| at.end > 0 && at.start < text.len());
    let (mut parts, mut position) = (Vec::<Value>::new(), 0);
    for separator in separators.take(limit.saturating_sub(1)) {
        parts.push(text[position..separator.start].into());
        position = separator.end;
    }
    if limit > 0 && !(text.is_empty() && call.text(0)?.is_empty()) {
        parts.push(text[position..].into());
    }
    Ok(if limit == 0 { call.list_or_nil(parts, ListType::Strings) } else { Value::list_of(ListType::Strings, parts) })
}
