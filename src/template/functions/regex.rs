//! Regular expressions.

use std::time::{Duration, Instant};

use regex_lite::{Captures, Regex, RegexBuilder};

use super::{Call, Function, Outcome, exactly};
use crate::template::budget::{ITEM, STEP, fits};
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(2, "regexMatch mustRegexMatch", |call| Ok(compile(call)?.is_match(call.text(1)?).into())),
    exactly(2, "regexFind mustRegexFind", |call| {
        Ok(compile(call)?.find(call.text(1)?).map_or("", |found| found.as_str()).into())
    }),
    exactly(3, "regexFindAll mustRegexFindAll", |call| {
        Ok(matches(call)?.iter().take(limit(call)?).map(|found| &found[0]).collect())
    }),
    exactly(3, "regexReplaceAll mustRegexReplaceAll", |call| {
        replace(call, |found, replacement, output| {
            fits(found[0].len().saturating_mul(replacement.matches('$').count()))?;
            found.expand(replacement, output);
            Ok(())
        })
    }),
    exactly(3, "regexReplaceAllLiteral mustRegexReplaceAllLiteral", |call| {
        replace(call, |_, replacement, output| {
            output.push_str(replacement);
            Ok(())
        })
    }),
    exactly(3, "regexSplit mustRegexSplit", split),
    exactly(1, "regexQuoteMeta", |call| {
        let escape = |letter| r"\.+*?()|[]{}^$".contains(letter).then_some('\\').into_iter().chain([letter]);
        Ok(call.text(0)?.chars().flat_map(escape).collect::<String>().into())
    }),
];

/// A search costs the size of the automaton for each byte. That size is found by trying small limits first.
fn compile(call: &Call) -> Result<Regex, String> {
    let (pattern, text) = (call.text(0)?, call.text(1)?);
    let mut size = 1 << 10;
    loop {
        call.budget.spend(size + pattern.len() * STEP)?;
        match RegexBuilder::new(pattern).size_limit(size).build() {
            Ok(regex) => {
                // Every state carries the positions of all groups.
                let groups = regex.captures_len();
                let search = text.len().saturating_mul(size / 32).saturating_mul(1 + groups / 16);
                return call.budget.spend(search.saturating_add(size.saturating_mul(groups))).map(|()| regex);
            }
            Err(error) if size >= 1 << 20 => return Err(format!("invalid regular expression: {error}")),
            Err(_) => size *= 4,
        }
    }
}

fn limit(call: &Call) -> Result<usize, String> {
    Ok(usize::try_from(call.int(2)?).unwrap_or(usize::MAX))
}

fn matches<'a>(call: &'a Call) -> Result<Vec<Captures<'a>>, String> {
    let (regex, started) = (compile(call)?, Instant::now());
    let mut all = Vec::new();
    for found in regex.captures_iter(call.text(1)?) {
        call.budget.spend(STEP + found.len() * ITEM)?;
        // Each search may read on to the end of the text, and only a clock can tell that it did.
        if all.len() > 16 && started.elapsed() > Duration::from_secs(1) {
            return Err("the search takes too long".into());
        }
        all.push(found);
    }
    Ok(all)
}

fn bounds(found: &Captures) -> std::ops::Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

fn replace(call: &Call, write: fn(&Captures, &str, &mut String) -> Result<(), String>) -> Outcome {
    let (text, replacement) = (call.text(1)?, call.text(2)?);
    let (mut output, mut position) = (String::new(), 0);
    for found in matches(call)? {
        call.budget.spend(replacement.len())?;
        output.push_str(&text[position..bounds(&found).start]);
        write(&found, replacement, &mut output)?;
        fits(output.len())?;
        position = bounds(&found).end;
    }
    Ok((output + &text[position..]).into())
}

fn split(call: &Call) -> Outcome {
    let (text, limit) = (call.text(1)?, limit(call)?);
    // An empty match at either end of the text separates nothing.
    let separators =
        matches(call)?.iter().map(bounds).filter(|at| at.end > 0 && at.start < text.len()).collect::<Vec<_>>();
    let (mut parts, mut position) = (Vec::new(), 0);
    for separator in separators.into_iter().take(limit.saturating_sub(1)) {
        parts.push(&text[position..separator.start]);
        position = separator.end;
    }
    parts.push(&text[position..]);
    Ok(parts.into_iter().take(limit).collect::<Value>())
}
