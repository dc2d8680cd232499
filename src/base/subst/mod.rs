//! Flux's `${VAR}` substitution and its `$<VAR>` spelling. It knows no YAML.

mod functions;
mod glob;
mod parse;

use std::borrow::Cow;
use std::ops::Range;

use crate::base::limits;
use parse::{Argument, Expression, Operator, Parser};

/// Which spellings of a variable are expanded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Syntax {
    /// `${VAR}`, and `$<VAR>` where the variable is set or has a default
    #[default]
    Both,
    /// Only `${VAR}`, as a cluster does
    Flux,
    /// Only `$<VAR>`; `${...}` and `$$` are text
    Angle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Brace,
    Angle,
}

/// One reading of a variable. Nested expressions come before the one that holds them.
#[derive(Clone, Debug)]
pub struct Use {
    pub name: Range<usize>,
    /// The whole expression, in the input.
    pub expression: Range<usize>,
    pub spelling: Spelling,
    pub is_set: bool,
    pub has_default: bool,
}

impl Use {
    /// Whether the variable is unset and has no default, which strict mode refuses.
    pub fn is_missing(&self) -> bool {
        !self.is_set && !self.has_default
    }
}

/// A text or bytes after substitution.
pub struct Expansion<'a, T: ToOwned + ?Sized = str> {
    /// Unset variables expand to nothing. A strict caller finds them in `uses`.
    pub text: Cow<'a, T>,
    pub uses: Vec<Use>,
    /// For each outermost expression or escape, its range in the input and the range of its result in `text`.
    pub replaced: Vec<(Range<usize>, Range<usize>)>,
}

#[derive(Debug)]
pub struct Error {
    /// The start of the expression.
    pub offset: usize,
    pub message: String,
}

pub type Lookup<'a, 'v, T = str> = &'a dyn Fn(&str) -> Option<&'v T>;

/// Finds the placeholder word, if any, that stands for an unknown part of a value. An operator applied to such a value
/// returns just that word.
pub type StandIn = fn(&[u8]) -> Option<&'static str>;

/// Whether expansion could change `text`, whatever the variables and the syntax.
pub fn may_expand(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'$', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'{' | b'<' | b'$')))
}

/// Whether Flux accepts `name` as the name of a variable that is set.
pub fn is_valid_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit()) && name.bytes().all(is_allowed)
}

/// The text that expands to `text`.
pub fn escape(text: &str, syntax: Syntax) -> String {
    match syntax {
        Syntax::Both | Syntax::Flux => text.replace('$', "$$"),
        Syntax::Angle => text.replace("$<", "$$<"),
    }
}

pub fn expand<'a>(input: &'a str, syntax: Syntax, lookup: Lookup) -> Result<Expansion<'a>, Error> {
    expand_with_stand_ins(input, syntax, lookup, |_| None)
}

pub fn expand_with_stand_ins<'a>(
    input: &'a str,
    syntax: Syntax,
    lookup: Lookup,
    stand_in: StandIn,
) -> Result<Expansion<'a>, Error> {
    let Expansion { text, uses, replaced } =
        scan(input.as_bytes(), syntax, &|name| lookup(name).map(str::as_bytes), stand_in)?;
    let text = match text {
        Cow::Borrowed(unchanged) => Cow::Borrowed(&input[..unchanged.len()]),
        Cow::Owned(output) => Cow::Owned(String::from_utf8(output).map_err(|error| {
            let valid = error.utf8_error().valid_up_to();
            let culprit = replaced.iter().find(|(_, result)| result.end > valid).map_or(0, |(source, _)| source.start);
            Error { offset: culprit, message: "the expression cuts a character in two; offsets count bytes".into() }
        })?),
    };
    Ok(Expansion { text, uses, replaced })
}

/// As in Go, neither the input nor a value need be UTF-8.
pub fn expand_bytes<'a>(input: &'a [u8], syntax: Syntax, lookup: Lookup<[u8]>) -> Result<Expansion<'a, [u8]>, Error> {
    scan(input, syntax, lookup, |_| None)
}

fn scan<'a>(
    input: &'a [u8],
    syntax: Syntax,
    lookup: Lookup<[u8]>,
    stand_in: StandIn,
) -> Result<Expansion<'a, [u8]>, Error> {
    // Flux's scanner reads a NUL as the end of the input.
    let input = &input[..memchr::memchr(0, input).unwrap_or(input.len())];
    let mut evaluator = Evaluator { input, lookup, stand_in, uses: Vec::new() };
    let mut parser = Parser::new(input, syntax);
    let (mut output, mut replaced) = (Vec::new(), Vec::new());
    let (mut copied, mut at) = (0, 0);
    while let Some(found) = memchr::memchr(b'$', &input[at..]) {
        let start = at + found;
        let (end, value) = match (&input[start + 1..], syntax) {
            ([b'$', b'<', ..], Syntax::Angle) | ([b'$', ..], Syntax::Both | Syntax::Flux) => {
                (start + 2, Cow::Borrowed(&b"$"[..]))
            }
            ([b'{', ..], Syntax::Both | Syntax::Flux) | ([b'<', ..], Syntax::Angle) => {
                let expression = parser.expression(start)?;
                (expression.range.end, evaluator.evaluate(&expression)?)
            }
            ([b'<', ..], Syntax::Both) => match parser.expression(start) {
                Ok(expression) if evaluator.is_answerable(&expression) => {
                    (expression.range.end, evaluator.evaluate(&expression)?)
                }
                _ => {
                    at = start + 1;
                    continue;
                }
            },
            _ => {
                at = start + 1;
                continue;
            }
        };
        if replaced.is_empty() {
            output.reserve(input.len() + 64);
        }
        output.extend_from_slice(&input[copied..start]);
        replaced.push((start..end, output.len()..output.len() + value.len()));
        output.extend_from_slice(&value);
        check_size(output.len(), start)?;
        (copied, at) = (end, end);
    }
    let uses = evaluator.uses;
    if replaced.is_empty() {
        return Ok(Expansion { text: Cow::Borrowed(input), uses, replaced });
    }
    output.extend_from_slice(&input[copied..]);
    Ok(Expansion { text: Cow::Owned(output), uses, replaced })
}

fn check_size(bytes: usize, offset: usize) -> Result<(), Error> {
    if bytes <= limits::EXPANDED_BYTES {
        return Ok(());
    }
    let message =
        format!("substitution grows the text past the limit of {} MiB", limits::in_mib(limits::EXPANDED_BYTES));
    Err(Error { offset, message })
}

struct Evaluator<'a, 'v> {
    input: &'a [u8],
    lookup: Lookup<'a, 'v, [u8]>,
    stand_in: StandIn,
    uses: Vec<Use>,
}

impl<'v> Evaluator<'_, 'v> {
    fn value_of(&self, expression: &Expression) -> Option<&'v [u8]> {
        (self.lookup)(str::from_utf8(&self.input[expression.name.clone()]).ok()?)
    }

    fn is_answerable(&self, expression: &Expression) -> bool {
        expression.operator == Operator::Default || self.value_of(expression).is_some()
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Cow<'v, [u8]>, Error> {
        let offset = expression.range.start;
        let mut arguments = Vec::with_capacity(expression.arguments.len());
        let mut size = 0;
        for argument in &expression.arguments {
            let value = match argument {
                Argument::Text(text) => text.clone(),
                Argument::Nested(nested) => self.evaluate(nested)?.into_owned(),
            };
            size += value.len();
            check_size(size, offset)?;
            arguments.push(value);
        }
        let value = self.value_of(expression);
        self.uses.push(Use {
            name: expression.name.clone(),
            expression: expression.range.clone(),
            spelling: expression.spelling,
            is_set: value.is_some(),
            has_default: expression.operator == Operator::Default,
        });
        let changes_value = !matches!(expression.operator, Operator::Value | Operator::Default | Operator::Unchanged);
        if let Some(word) = value.filter(|_| changes_value).and_then(self.stand_in) {
            return Ok(word.as_bytes().into());
        }
        functions::apply(expression.operator, value.unwrap_or_default(), &arguments, offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(input: &str, syntax: Syntax) -> Result<String, Error> {
        let lookup = |name: &str| [("A", "one/two.tar.gz"), ("E", "")].iter().find(|(n, _)| *n == name).map(|v| v.1);
        expand(input, syntax, &lookup).map(|expansion| expansion.text.into_owned())
    }

    #[test]
    fn operators_mean_the_same_in_both_spellings() {
        for (body, expected) in [
            ("A", "one/two.tar.gz"),
            ("E:-x", "x"),
            ("U:+x", "x"),
            ("#A", "14"),
            ("A^^", "ONE/TWO.TAR.GZ"),
            ("A:4:3", "two"),
            ("A##*/", "two.tar.gz"),
            ("A%.*", "one/two.tar"),
            ("A%%.*", "one/two"),
            ("A//./-", "one/two-tar-gz"),
            (r"A/\//_", "one_two.tar.gz"),
            ("U:-a${E:-b}c", "abc"),
        ] {
            assert_eq!(expanded(&format!("${{{body}}}"), Syntax::Flux).unwrap(), expected, "{body}");
            assert_eq!(expanded(&format!("$<{body}>"), Syntax::Both).unwrap(), expected, "{body}");
        }
    }

    #[test]
    fn each_syntax_leaves_the_others_text_alone() {
        let input = "$<U> $< $<TARGET_FILE:x> $$<A> $<U:-$<E:-d>> $$";
        assert_eq!(expanded(input, Syntax::Both).unwrap(), "$<U> $< $<TARGET_FILE:x> $<A> d $");
        assert_eq!(expanded("$<A> ${E}", Syntax::Flux).unwrap(), "$<A> ");
        assert_eq!(expanded("${a[@]} $$ $$<A> $<E:-${x}>", Syntax::Angle).unwrap(), "${a[@]} $$ $<A> ${x}");
        assert_eq!(expanded("ok $< ", Syntax::Angle).unwrap_err().offset, 3);
    }

    #[test]
    fn what_flux_cannot_answer_is_an_error() {
        for input in ["${A-x}", "${a[@]}", "${}", "${A", "${A:2:-1}", "${A/x}"] {
            assert!(expanded(input, Syntax::Flux).is_err(), "{input}");
        }
    }

    #[test]
    fn bytes_that_are_no_text_pass_as_in_flux() {
        let input = b"caf\xe9 ${A} ${U:-\xe9} ${#A} ${A^} ${A^^} ${A:1:3} ${A#c?f?} ${A%\xe9} ${A//\xe9/e}";
        let expansion = expand_bytes(input, Syntax::Flux, &|name| (name == "A").then_some(b"caf\xe9")).unwrap();
        assert_eq!(&*expansion.text, b"caf\xe9 caf\xe9 \xe9 4 Caf\xe9 CAF\xef\xbf\xbd af\xe9  caf cafe");
    }

    #[test]
    fn escaped_text_expands_to_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(..10)).map(|_| char::from(*random.choice(b"$$$<>{}A:-").unwrap())).collect();
            for syntax in [Syntax::Both, Syntax::Flux, Syntax::Angle] {
                assert_eq!(expanded(&escape(&text, syntax), syntax).unwrap(), text);
            }
        }
    }
}
