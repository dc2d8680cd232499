//! Reads what is inside an action: declarations, commands and operands.

use super::{Parser, Variable};
use crate::base::diag::{Code, Diagnostic, Result, Span, Suggestion, bail};
use crate::engines::template::marks::Marks;
use crate::engines::template::syntax::{Arguments, Expression, Kind, Usage};
use crate::engines::template::value::text_of;

/// The most variables that may be in scope at once. Each use of a variable searches all of them.
const VARIABLES: usize = 2000;

#[derive(PartialEq, Eq)]
enum Assignment {
    Declares,
    Changes,
}

impl<'a> Parser<'a> {
    pub(super) fn starts_declaration(&mut self) -> bool {
        if self.scanner.peek() != Some(b'$') {
            return false;
        }
        let start = self.scanner.at;
        self.scanner.variable();
        let has_space = self.scanner.skip_space();
        let is_declaration = self.scanner.take(":=") || self.scanner.take(",") || has_space && self.scanner.take("=");
        self.scanner.at = start;
        is_declaration
    }

    /// Stops before the `)` or the end of the action.
    pub(super) fn pipeline(&mut self, most_variables: usize) -> Result<Expression> {
        self.scanner.skip_space();
        if !self.starts_declaration() {
            return self.stages();
        }
        let span = self.scanner.span();
        let (names, assignment) = self.declaration(most_variables)?;
        let first = self.scope.variables.len();
        if first > VARIABLES {
            bail!(span, "the template has more than {VARIABLES} variables at once");
        }
        let slots: Option<Vec<usize>> = match assignment {
            Assignment::Declares => Some((first..first + names.len()).collect()),
            Assignment::Changes => names.iter().map(|name| self.slot_of(name)).collect(),
        };
        let is_new = assignment == Assignment::Declares;
        if is_new || slots.is_none() {
            let declared = names.iter().map(|name| Variable { name, has_value: false, usage: Usage::default() });
            self.scope.variables.extend(declared);
            self.scope.slots = self.scope.slots.max(self.scope.variables.len());
        }
        let value = Box::new(self.stages()?);
        if is_new {
            self.scope.variables[first..first + names.len()].iter_mut().for_each(|variable| variable.has_value = true);
        }
        let store =
            |key, slot: usize| Kind::Store { key, slot, value, usage: self.scope.variables[slot].usage.clone() };
        let kind = match slots.as_deref() {
            Some(&[slot]) => store(None, slot),
            Some(&[key, slot]) => store(Some(key), slot),
            _ => Kind::Fault("`=` changes a variable that was never declared with `:=`".into()),
        };
        Ok(Expression { span, kind })
    }

    fn declaration(&mut self, most_variables: usize) -> Result<(Vec<&'a [u8]>, Assignment)> {
        let mut names = Vec::new();
        while self.scanner.peek() == Some(b'$') && names.len() < most_variables {
            names.push(self.scanner.variable());
            self.scanner.skip_space();
            if self.scanner.take(":=") {
                return Ok((names, Assignment::Declares));
            } else if self.scanner.take("=") {
                return Ok((names, Assignment::Changes));
            } else if self.scanner.take(",") {
                self.scanner.skip_space();
            }
        }
        Err(self.scanner.unexpected())
    }

    fn slot_of(&self, name: &[u8]) -> Option<usize> {
        self.scope.variables.iter().rposition(|variable| variable.has_value && variable.name == name)
    }

    fn is_at_end(&self) -> bool {
        self.scanner.peek() == Some(b')') || self.scanner.is_at_close()
    }

    fn stages(&mut self) -> Result<Expression> {
        let depth = self.depth;
        self.descend()?;
        self.scanner.skip_space();
        let mut result = self.command(None)?;
        while self.scanner.take("|") {
            self.scanner.skip_space();
            // Go lets a pipeline end with a bar.
            if self.is_at_end() {
                break;
            }
            self.descend()?;
            result = self.command(Some(Box::new(result)))?;
        }
        self.depth = depth;
        Ok(result)
    }

    fn command(&mut self, piped: Option<Box<Expression>>) -> Result<Expression> {
        let mut head = self.operand()?;
        let first = self.expressions.len();
        loop {
            let has_space = self.scanner.skip_space();
            if self.is_at_end() || self.scanner.peek() == Some(b'|') {
                break;
            }
            if !has_space {
                return Err(self.scanner.unexpected());
            }
            let operand = self.operand()?;
            self.expressions.push(operand);
        }
        if first == self.expressions.len() && piped.is_none() && !matches!(head.kind, Kind::Nil) {
            return Ok(head);
        }
        let given = Arguments { written: self.expressions.split_off(first).into(), piped };
        match &mut head.kind {
            Kind::Dot | Kind::Nil | Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) | Kind::Text(_)
                if given.piped.is_some() =>
            {
                bail!(head.span, "this is not a function, so nothing can be piped into it")
            }
            Kind::Nil => head.kind = Kind::Fault("`nil` is not a command".into()),
            Kind::Call { arguments, .. } | Kind::Fields { arguments, .. } => *arguments = given,
            _ => head.kind = Kind::Fault("this is not a function, so it takes no argument".into()),
        }
        Ok(head)
    }

    fn operand(&mut self) -> Result<Expression> {
        let span = self.scanner.span();
        self.parts += 1;
        let mut field = self.scanner.field();
        let mut receiver = None;
        if field.is_none() {
            let term = Expression { span, kind: self.term(span)? };
            field = self.scanner.field();
            match term.kind {
                _ if field.is_none() && self.marks.is_empty() => return Ok(term),
                _ if field.is_none() => return Ok(self.with_marks(term)),
                Kind::Variable(_) | Kind::Group(_) | Kind::Call { .. } | Kind::Fault(_) => {}
                _ => bail!(span, "a constant has no fields"),
            }
            receiver = Some(Box::new(term));
        }
        let mut names = Vec::with_capacity(4);
        while let Some(name) = field {
            names.push(text_of(name));
            field = self.scanner.field();
        }
        Ok(Expression { span, kind: Kind::Fields { receiver, names, arguments: Arguments::default() } })
    }

    /// If `term`, which has just been read, is a constant, it takes the marks of its spelling.
    fn with_marks(&self, term: Expression) -> Expression {
        let length = (self.scanner.span().offset - term.span.offset) as usize;
        let written = self.marks_at(term.span, length);
        let marks = match &term.kind {
            Kind::Text(text) if text.len() + 2 == length => written.slice(1..length - 1),
            // Escapes have shifted the ranges, so the whole constant gets one mark.
            Kind::Text(text) => {
                let spelling = &self.scanner.text[self.scanner.at - length..self.scanner.at];
                written.joined(spelling).map(|mark| Marks::whole(text.len(), mark)).unwrap_or_default()
            }
            Kind::Int(_) | Kind::Float(_) => written,
            _ => return term,
        };
        if marks.is_empty() {
            term
        } else {
            Expression { span: term.span, kind: Kind::Marked(Box::new(term.kind), marks) }
        }
    }

    fn term(&mut self, span: Span) -> Result<Kind> {
        match self.scanner.peek() {
            _ if self.scanner.is_at_close() => Err(self.scanner.unexpected()),
            _ if self.scanner.is_at_number() => self.scanner.number(),
            _ if self.scanner.take(".") => Ok(Kind::Dot),
            _ if self.scanner.take("(") => self.group(span),
            Some(b'"' | b'`') => self.scanner.quoted().map(Kind::Text),
            Some(b'\'') => {
                let text = self.scanner.quoted()?;
                match (bstr::decode_utf8(&text), &*text) {
                    (_, [byte]) => Ok(Kind::Int((*byte).into())),
                    ((Some(c), length), _) if length == text.len() => Ok(Kind::Int(u32::from(c).into())),
                    _ => bail!(span, "single quotes hold one character; a string needs double quotes"),
                }
            }
            Some(b'$') => self.variable(span),
            _ => match self.scanner.word() {
                b"" => Err(self.scanner.unexpected()),
                b"true" => Ok(Kind::Bool(true)),
                b"false" => Ok(Kind::Bool(false)),
                b"nil" => Ok(Kind::Nil),
                name => match self.engine.functions.get(name) {
                    Some((name, function)) => Ok(Kind::Call { function, name, arguments: Arguments::default() }),
                    None => Err(self.unknown_function(span, &String::from_utf8_lossy(name))),
                },
            },
        }
    }

    fn group(&mut self, span: Span) -> Result<Kind> {
        let inner = self.pipeline(1)?;
        if !self.scanner.take(")") {
            bail!(span, "this `(` is never closed");
        }
        Ok(Kind::Group(Box::new(inner)))
    }

    fn variable(&mut self, span: Span) -> Result<Kind> {
        let name = self.scanner.variable();
        if let Some(slot) = self.slot_of(name) {
            self.scope.variables[slot].usage.note_read();
            return Ok(Kind::Variable(slot));
        }
        let shown = String::from_utf8_lossy(name);
        let message = format!("undefined variable `{shown}`");
        if self.scope.variables.iter().any(|variable| variable.name == name) {
            return Ok(Kind::Fault(message));
        }
        let known = self.scope.variables.iter().filter_map(|variable| str::from_utf8(variable.name).ok());
        Err(Diagnostic::error(span, message).with_suggestion(Suggestion::closest(&shown, known)))
    }

    #[cold]
    fn unknown_function(&self, span: Span, name: &str) -> Diagnostic {
        let error =
            Diagnostic::error(span, format!("unknown template function `{name}`")).with_code(Code::UnknownFunction);
        match name {
            "env" | "expandenv" => error.with_help("a template cannot read the environment; pass a value"),
            _ => error.with_suggestion(Suggestion::closest(name, self.engine.functions.names())),
        }
    }
}
