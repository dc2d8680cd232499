//! `$_ := include NAME ARGUMENT`, where nothing reads the variable.
//!
//! Such a template runs only for its changes to maps, or for its `fail`. What it would print is evaluated but not made
//! into text, since it may be a large result that other callers take with `fromJson`.

use super::data::only_argument;
use super::memo::Taken;
use super::{Run, failure};
use crate::base::diag::Result;
use crate::engines::template::Dialect;
use crate::engines::template::budget::STEP;
use crate::engines::template::functions::{Body, Function};
use crate::engines::template::syntax::{self, Expression, Kind};
use crate::engines::template::value::Value;

impl Run<'_> {
    /// False if `value` is no include, or if its text must be made.
    #[inline]
    pub(super) fn include_unread(&mut self, value: &Expression, dot: &Value) -> Result<bool> {
        let Expression { span, kind } = value.without_parentheses();
        let Kind::Call { function: Function { body: Body::Include, .. }, arguments, .. } = kind else {
            return Ok(false);
        };
        // In a units file, printing a value can be an error, so the text must be made.
        let is_plain = self.context.options().dialect == Dialect::Helm && self.context.recorder.is_none();
        if arguments.count() != 2 || !is_plain {
            return Ok(false);
        }
        self.descend(*span)?;
        let first = self.stack.len();
        self.push_arguments(arguments, dot)?;
        let (name, argument) = self.template_arguments(*span, "include", first)?;
        let body = self.definition(*span, &name)?;
        self.remembered(*span, (&body, &argument, Taken::NotAtAll), |run| run.run_unread(&body, &argument))
            .map_err(|error| failure::inside_include(error, *span, &name))?;
        self.depth -= 1;
        Ok(true)
    }

    fn run_unread(&mut self, body: &syntax::Body, dot: &Value) -> Result<Value> {
        let outer = std::mem::replace(&mut self.output_start, self.output.len());
        let was_unread = std::mem::replace(&mut self.is_unread, true);
        self.in_frame(body, dot, Self::block)?;
        self.output.truncate(self.output_start);
        self.output_marks.split_off(self.output_start);
        (self.output_start, self.is_unread) = (outer, was_unread);
        Ok(Value::NULL)
    }

    #[inline(never)]
    pub(super) fn print_unread(&mut self, expression: &Expression, dot: &Value) -> Result<()> {
        self.spend(STEP, expression.span)?;
        if self.include_unread(expression, dot)? {
            return Ok(());
        }
        // `toJson` has no effect, and gives an empty text for what it cannot encode.
        let encoded = match &expression.without_parentheses().kind {
            Kind::Call { name: "toJson", arguments, .. } => only_argument(arguments),
            _ => None,
        };
        self.action(encoded.unwrap_or(expression), dot).map(Value::discard)
    }
}
