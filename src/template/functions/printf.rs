//! Go's `printf`. `gotmpl` lays out the digits, but it does not know which verbs Go refuses for which types.

use super::format::quote;
use super::{Call, Outcome};
use crate::template::budget::{STEP, fits};
use crate::template::value::Value;

struct Directive<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    verb: char,
}

pub fn printf(call: &Call) -> Outcome {
    let (mut format, operands) = (call.text(0)?, &call.arguments[1..]);
    call.walk()?;
    let (mut output, mut next, mut reordered) = (String::new(), 0, false);
    while let Some((text, rest)) = format.split_once('%') {
        output.push_str(text);
        format = rest;
        let flags = take_while(&mut format, |letter| "+-# 0".contains(letter));
        let mut size = |format: &mut &str| take_size(format, operands, &mut next);
        let width = size(&mut format)?;
        let precision = take(&mut format, '.').then(|| size(&mut format)).transpose()?;
        if take(&mut format, '[') {
            let index = take_while(&mut format, |letter| letter.is_ascii_digit()).parse().unwrap_or(0);
            if !take(&mut format, ']') || !(1..=operands.len()).contains(&index) {
                return Err("the format names an argument that is not there".into());
            }
            (next, reordered) = (index - 1, true);
        }
        let verb = format.chars().next().ok_or("the format ends in the middle of a `%`")?;
        format = &format[verb.len_utf8()..];
        if verb == '%' {
            output.push('%');
            continue;
        }
        match operands.get(next) {
            Some(Value::Nil) if !"vT".contains(verb) => output += &format!("%!{verb}(<nil>)"),
            Some(operand) => write(call, &Directive { flags, width, precision, verb }, operand, &mut output)?,
            None => output += &format!("%!{verb}(MISSING)"),
        }
        next += 1;
    }
    output.push_str(format);
    if !reordered && next < operands.len() {
        output += &format!("%!(EXTRA {})", operands[next..].iter().map(typed).collect::<Vec<_>>().join(", "));
    }
    Ok(output.into())
}

fn take(format: &mut &str, wanted: char) -> bool {
    format.strip_prefix(wanted).map(|rest| *format = rest).is_some()
}

fn take_while<'a>(format: &mut &'a str, wanted: fn(char) -> bool) -> &'a str {
    let (taken, rest) = format.split_at(format.find(|letter| !wanted(letter)).unwrap_or(format.len()));
    *format = rest;
    taken
}

/// A width or precision: digits, or `*` for the next argument.
fn take_size(format: &mut &str, operands: &[Value], next: &mut usize) -> Result<usize, String> {
    let size = if take(format, '*') {
        *next += 1;
        let Some(Value::Int(size, _)) = operands.get(*next - 1) else { return Err("`*` needs an integer".into()) };
        u16::try_from(*size).ok()
    } else {
        format!("0{}", take_while(format, |letter| letter.is_ascii_digit())).parse().ok()
    };
    size.filter(|size| *size <= 9999).map(usize::from).ok_or_else(|| "a width must be between 0 and 9999".into())
}

fn typed(value: &Value) -> String {
    if value.is_nil() { value.to_string() } else { format!("{}={value}", value.type_name()) }
}

fn write(call: &Call, directive: &Directive, value: &Value, output: &mut String) -> Result<(), String> {
    let Directive { flags, width, precision, verb } = *directive;
    let shortened = |text: &str| text.chars().take(precision.unwrap_or(usize::MAX)).collect::<String>();
    let padded = |text: String| match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{text:<width$}"),
        (false, true) => format!("{text:0>width$}"),
        (false, false) => format!("{text:>width$}"),
    };
    let by_gotmpl = |verb: char, value: gotmpl::Value| {
        call.budget.spend(16 * STEP + flags.len())?;
        let width = if width > 0 { width.to_string() } else { String::new() };
        let precision = precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        let template = format!("{{{{printf `%{flags}{width}{precision}{verb}` .}}}}");
        gotmpl::execute(&template, &value).map_err(|error| error.to_string())
    };
    let text = match (value, verb) {
        (_, 'v' | 'q') if flags.contains('#') => return Err(format!("`%#{verb}` is not supported")),
        (_, 'T') => padded(value.type_name().into()),
        (Value::List(items), _) => {
            output.push('[');
            for (index, item) in items.iter().enumerate() {
                output.extend((index > 0).then_some(' '));
                write(call, directive, item, output)?;
            }
            "]".into()
        }
        (Value::Dict(dict), _) => {
            output.push_str("map[");
            for (index, (key, item)) in dict.entries().iter().enumerate() {
                output.extend((index > 0).then_some(' '));
                write(call, directive, &Value::Text(key.clone()), output)?;
                output.push(':');
                write(call, directive, item, output)?;
            }
            "]".into()
        }
        (Value::Text(text), 's' | 'v') => padded(if precision.is_some() { shortened(text) } else { text.to_string() }),
        (Value::Text(text), 'q') => padded(quote(&shortened(text))),
        (Value::Text(text), 'x' | 'X') => by_gotmpl(verb, gotmpl::Value::String(text.clone()))?,
        (Value::Int(number, _), 'v') => by_gotmpl('d', gotmpl::Value::Int(*number))?,
        (Value::Int(number, _), _) if "bcdoqxXU".contains(verb) => by_gotmpl(verb, gotmpl::Value::Int(*number))?,
        (Value::Float(number), 'v') if precision.is_some() => by_gotmpl('g', gotmpl::Value::Float(*number))?,
        (Value::Float(number), _) if "eEfgG".contains(verb) => by_gotmpl(verb, gotmpl::Value::Float(*number))?,
        (Value::Nil, _) | (Value::Bool(_), 't') | (_, 'v') => padded(value.to_string()),
        _ => format!("%!{verb}({})", typed(value)),
    };
    fits(output.len() + text.len()).and(call.budget.spend(STEP + text.len()))?;
    output.push_str(&text);
    Ok(())
}
