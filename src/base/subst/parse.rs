//! Reads one expression.

use std::ops::Range;

use super::glob::Match;
use super::{Error, Spelling, Syntax};
use crate::base::go::strings::trim_start;
use crate::base::limits;

/// What an expression does with its variable: the forms of bash that Flux's envsubst has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Value,
    Default,
    Length,
    Upper(Letters),
    Lower(Letters),
    Substring,
    TrimPrefix(Match),
    TrimSuffix(Match),
    ReplaceFirst,
    ReplaceAll,
    ReplacePrefix,
    ReplaceSuffix,
    /// `^,` and `,^`, which parse and do nothing.
    Unchanged,
}

/// Which letters change case: `^` or `^^`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Letters {
    First,
    All,
}

/// The escapes that Flux's scanner (envsubst/parse/scan.go) knows in the arguments of a replacement, and in no others.
const REPLACEMENT_ESCAPES: &[&str] = &["$$", r"\/", r"\\"];

/// Longer spellings come first.
const OPERATORS: [(&str, Operator); 20] = [
    (":-", Operator::Default),
    (":=", Operator::Default),
    (":+", Operator::Default),
    (":?", Operator::Default),
    ("=", Operator::Default),
    (":", Operator::Substring),
    ("^^", Operator::Upper(Letters::All)),
    (",,", Operator::Lower(Letters::All)),
    ("^,", Operator::Unchanged),
    (",^", Operator::Unchanged),
    ("^", Operator::Upper(Letters::First)),
    (",", Operator::Lower(Letters::First)),
    ("##", Operator::TrimPrefix(Match::Longest)),
    ("#", Operator::TrimPrefix(Match::Shortest)),
    ("%%", Operator::TrimSuffix(Match::Longest)),
    ("%", Operator::TrimSuffix(Match::Shortest)),
    ("//", Operator::ReplaceAll),
    ("/#", Operator::ReplacePrefix),
    ("/%", Operator::ReplaceSuffix),
    ("/", Operator::ReplaceFirst),
];

/// With the syntax `both`, a `$<` may turn out to be plain text. Limiting the look-ahead to this many bytes keeps the
/// cost linear in a text that has many `$<`.
const LONGEST_TENTATIVE: usize = 4096;

/// One `${...}` or `$<...>`. Its ranges are byte offsets into the input.
pub struct Expression {
    pub range: Range<usize>,
    pub name: Range<usize>,
    pub spelling: Spelling,
    pub operator: Operator,
    pub arguments: Vec<Argument>,
}

/// What follows an operator, such as a default.
pub enum Argument {
    Text(Vec<u8>),
    Nested(Expression),
}

type Parsed<T> = Result<T, &'static str>;

/// Reads expressions at the offsets where the scanner has found them.
pub struct Parser<'a> {
    input: &'a [u8],
    syntax: Syntax,
    at: usize,
    end: usize,
    /// Whether a nested `$<` opens an expression. Flux knows only `${...}`, so inside that spelling a `$<` stays text.
    nests_angles: bool,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a [u8], syntax: Syntax) -> Self {
        Self { input, syntax, at: 0, end: input.len(), nests_angles: false }
    }

    /// Reads the expression whose `$` is at `start`.
    pub fn expression(&mut self, start: usize) -> Result<Expression, Error> {
        self.at = start;
        self.nests_angles = self.input[start + 1] == b'<';
        self.end = self.input.len();
        if self.nests_angles && self.syntax == Syntax::Both {
            self.end = self.end.min(start + LONGEST_TENTATIVE);
        }
        self.nested(0).map_err(|reason| Error { offset: start, message: format!("bad substitution: {reason}") })
    }

    fn is_at(&self, token: &str) -> bool {
        self.rest().starts_with(token.as_bytes())
    }

    fn rest(&self) -> &'a [u8] {
        &self.input[self.at..self.end]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn eat_run(&mut self, token: &str) -> bool {
        let start = self.at;
        while self.eat(token) {}
        self.at > start
    }

    fn opens_expression(&self) -> bool {
        (self.is_at("${") && self.syntax != Syntax::Angle) || (self.is_at("$<") && self.nests_angles)
    }

    fn nested(&mut self, depth: usize) -> Parsed<Expression> {
        if depth > limits::EXPRESSION_NESTING {
            return Err("expressions are nested deeper than the limit");
        }
        let start = self.at;
        let (spelling, closer) = if self.is_at("${") { (Spelling::Brace, "}") } else { (Spelling::Angle, ">") };
        self.at += 2;
        let is_length = self.eat("#");
        let length = self.rest().len() - trim_start(self.rest(), |c| c.is_alphanumeric() || c == '_').len();
        if length == 0 {
            return Err("a variable name must come first");
        }
        let name = self.at..self.at + length;
        self.at = name.end;
        let operator = if is_length {
            Operator::Length
        } else {
            OPERATORS.iter().find(|(token, _)| self.eat(token)).map_or(Operator::Value, |(_, operator)| *operator)
        };
        let arguments = self.arguments(operator, closer, depth)?;
        if !self.eat(closer) {
            return Err(match self.rest().first() {
                None => "it is never closed",
                Some(b'-' | b'.') if self.at == name.end => {
                    "a variable's name has only letters, digits and `_`; for a default, write `:-`"
                }
                Some(_) => "Flux has no such form",
            });
        }
        Ok(Expression { range: start..self.at, name, spelling, operator, arguments })
    }

    fn arguments(&mut self, operator: Operator, closer: &str, depth: usize) -> Parsed<Vec<Argument>> {
        use Operator::*;
        let mut arguments = Vec::new();
        match operator {
            Value | Length | Upper(_) | Lower(_) | Unchanged => {}
            Default => {
                while !self.is_at(closer) {
                    arguments.push(self.argument(&[closer], &[], depth)?);
                }
            }
            Substring => {
                arguments.push(self.argument(&[":", closer], &[], depth)?);
                if self.eat_run(":") {
                    arguments.push(self.argument(&[closer], &[], depth)?);
                }
            }
            TrimPrefix(_) | TrimSuffix(_) => arguments.push(self.argument(&[closer], &[], depth)?),
            ReplaceFirst | ReplaceAll | ReplacePrefix | ReplaceSuffix => {
                arguments.push(self.argument(&["/"], REPLACEMENT_ESCAPES, depth)?);
                if !self.eat_run("/") {
                    return Err("a replacement needs its second `/`");
                }
                if !self.is_at(closer) {
                    arguments.push(self.argument(&[closer], REPLACEMENT_ESCAPES, depth)?);
                }
            }
        }
        Ok(arguments)
    }

    /// One nested expression, or one non-empty piece of text up to a terminator or the next expression.
    fn argument(&mut self, terminators: &[&str], escapes: &[&str], depth: usize) -> Parsed<Argument> {
        if self.opens_expression() {
            return self.nested(depth + 1).map(Argument::Nested);
        }
        let mut text = Vec::new();
        while let Some(&byte) = self.rest().first() {
            if escapes.iter().any(|escape| self.is_at(escape)) {
                text.push(self.rest()[1]);
                self.at += 2;
            } else if self.opens_expression() || terminators.iter().any(|end| self.is_at(end)) {
                break;
            } else {
                text.push(byte);
                self.at += 1;
            }
        }
        match (text.is_empty(), self.rest().is_empty()) {
            (false, _) => Ok(Argument::Text(text)),
            (true, true) => Err("it is never closed"),
            (true, false) => Err("an argument is empty"),
        }
    }
}
