//! Reads one expression.

use std::ops::Range;

use super::{Error, Spelling, Syntax};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Value,
    Default,
    Length,
    Upper {
        all: bool,
    },
    Lower {
        all: bool,
    },
    Substring,
    TrimPrefix {
        longest: bool,
    },
    TrimSuffix {
        longest: bool,
    },
    ReplaceFirst,
    ReplaceAll,
    ReplacePrefix,
    ReplaceSuffix,
    /// `^,` and `,^`, which parse and do nothing.
    Unchanged,
}

/// Longer spellings come first.
const OPERATORS: [(&str, Operator); 20] = [
    (":-", Operator::Default),
    (":=", Operator::Default),
    (":+", Operator::Default),
    (":?", Operator::Default),
    ("=", Operator::Default),
    (":", Operator::Substring),
    ("^^", Operator::Upper { all: true }),
    (",,", Operator::Lower { all: true }),
    ("^,", Operator::Unchanged),
    (",^", Operator::Unchanged),
    ("^", Operator::Upper { all: false }),
    (",", Operator::Lower { all: false }),
    ("##", Operator::TrimPrefix { longest: true }),
    ("#", Operator::TrimPrefix { longest: false }),
    ("%%", Operator::TrimSuffix { longest: true }),
    ("%", Operator::TrimSuffix { longest: false }),
    ("//", Operator::ReplaceAll),
    ("/#", Operator::ReplacePrefix),
    ("/%", Operator::ReplaceSuffix),
    ("/", Operator::ReplaceFirst),
];

/// Under `both`, a `$<` may turn out to be text. Bounding the look-ahead keeps many of them linear.
const LONGEST_TENTATIVE: usize = 4096;

pub struct Expression {
    pub range: Range<usize>,
    pub name: Range<usize>,
    pub spelling: Spelling,
    pub operator: Operator,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    Text(String),
    Nested(Expression),
}

type Parsed<T> = Result<T, &'static str>;

pub struct Parser<'a> {
    input: &'a str,
    syntax: Syntax,
    at: usize,
    end: usize,
    /// Inside `${...}` Flux knows no other spelling, so `$<` stays text there.
    nests_angles: bool,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a str, syntax: Syntax) -> Self {
        Self { input, syntax, at: 0, end: input.len(), nests_angles: false }
    }

    /// Reads the expression whose `$` is at `start`.
    pub fn expression(&mut self, start: usize) -> Result<Expression, Error> {
        self.at = start;
        self.nests_angles = self.input.as_bytes()[start + 1] == b'<';
        self.end = self.input.len();
        if self.nests_angles && self.syntax == Syntax::Both {
            let bound = self.end.min(start + LONGEST_TENTATIVE);
            self.end = (start..=bound).rev().find(|at| self.input.is_char_boundary(*at)).unwrap_or(start);
        }
        self.nested(0).map_err(|reason| Error { offset: start, message: format!("bad substitution: {reason}") })
    }

    fn rest(&self) -> &'a str {
        &self.input[self.at..self.end]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn eat_run(&mut self, token: &str) -> bool {
        let start = self.at;
        while self.eat(token) {}
        self.at > start
    }

    fn opens_expression(&self) -> bool {
        let rest = self.rest();
        (rest.starts_with("${") && self.syntax != Syntax::Angle) || (rest.starts_with("$<") && self.nests_angles)
    }

    fn nested(&mut self, depth: usize) -> Parsed<Expression> {
        if depth > limits::EXPRESSION_NESTING {
            return Err("expressions are nested deeper than the limit");
        }
        let start = self.at;
        let (spelling, closer) =
            if self.rest().starts_with("${") { (Spelling::Brace, "}") } else { (Spelling::Angle, ">") };
        self.at += 2;
        let is_length = self.eat("#");
        let length = self.rest().find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest().len());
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
            return Err(if self.rest().is_empty() { "it is never closed" } else { "Flux has no such form" });
        }
        Ok(Expression { range: start..self.at, name, spelling, operator, arguments })
    }

    fn arguments(&mut self, operator: Operator, closer: &str, depth: usize) -> Parsed<Vec<Argument>> {
        use Operator::*;
        let mut arguments = Vec::new();
        match operator {
            Value | Length | Upper { .. } | Lower { .. } | Unchanged => {}
            Default => {
                while !self.rest().starts_with(closer) {
                    arguments.push(self.argument(&[closer], false, depth)?);
                }
            }
            Substring => {
                arguments.push(self.argument(&[":", closer], false, depth)?);
                if self.eat_run(":") {
                    arguments.push(self.argument(&[closer], false, depth)?);
                }
            }
            TrimPrefix { .. } | TrimSuffix { .. } => arguments.push(self.argument(&[closer], false, depth)?),
            ReplaceFirst | ReplaceAll | ReplacePrefix | ReplaceSuffix => {
                arguments.push(self.argument(&["/"], true, depth)?);
                if !self.eat_run("/") {
                    return Err("a replacement needs its second `/`");
                }
                if !self.rest().starts_with(closer) {
                    arguments.push(self.argument(&[closer], true, depth)?);
                }
            }
        }
        Ok(arguments)
    }

    /// One nested expression, or one non-empty piece of text up to a terminator or the next expression.
    fn argument(&mut self, terminators: &[&str], has_escapes: bool, depth: usize) -> Parsed<Argument> {
        if self.opens_expression() {
            return self.nested(depth + 1).map(Argument::Nested);
        }
        let mut text = String::new();
        while let Some(c) = self.rest().chars().next() {
            let rest = self.rest();
            if has_escapes && ["$$", r"\/", r"\\"].iter().any(|escape| rest.starts_with(escape)) {
                text.push_str(&rest[1..2]);
                self.at += 2;
            } else if self.opens_expression() || terminators.iter().any(|end| rest.starts_with(end)) {
                break;
            } else {
                text.push(c);
                self.at += c.len_utf8();
            }
        }
        match (text.is_empty(), self.rest().is_empty()) {
            (false, _) => Ok(Argument::Text(text)),
            (true, true) => Err("it is never closed"),
            (true, false) => Err("an argument is empty"),
        }
    }
}
