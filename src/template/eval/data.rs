//! `include NAME ARGUMENT | fromJson`, where the template ends with a `toJson`.
//!
//! That is how a template returns data, and a chart that recurses spends most of its time on it. So the value is handed
//! over as the trip through text would leave it, without the text.

use super::{Run, at, failure};
use crate::diag::{Result, Span};
use crate::template::budget::STEP;
use crate::template::functions::{Body, Function};
use crate::template::round_trip;
use crate::template::syntax::{Arguments, Expression, Kind, Node};
use crate::template::value::{Text, Value};

/// A call of `toJson` that has yet to be made. Its argument is all that the template would print.
pub(super) struct Returned {
    span: Span,
    encoder: &'static Function,
    value: Value,
}

/// What an include gives.
pub(super) enum Included {
    Text(Text),
    Data(Returned),
}

fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'))
}

/// The one argument of a call, written or piped.
fn only_argument(arguments: &Arguments) -> Option<&Expression> {
    match (&*arguments.written, &arguments.piped) {
        ([only], None) => Some(only.without_parentheses()),
        ([], Some(only)) => Some(only.without_parentheses()),
        _ => None,
    }
}

impl Run<'_> {
    /// Evaluates the arguments of `fromJson`. Gives its result if that is known without calling it.
    pub(super) fn push_json(&mut self, given: &Arguments, dot: &Value) -> Result<Option<Value>> {
        let include = only_argument(given).map(|Expression { span, kind }| (*span, kind));
        let Some((span, Kind::Call { function: Function { body: Body::Include, .. }, arguments, .. })) =
            include.filter(|(_, kind)| matches!(kind, Kind::Call { arguments, .. } if arguments.count() == 2))
        else {
            return self.push_arguments(given, dot).map(|()| None);
        };
        self.descend(span)?;
        let first = self.stack.len();
        self.push_arguments(arguments, dot)?;
        let (name, argument) = self.template_arguments(span, "include", first)?;
        let included = self.include_as_data(span, &name, argument)?;
        self.depth -= 1;
        match included {
            Included::Text(text) => self.stack.push(text.into()),
            Included::Data(Returned { span, encoder, mut value }) => {
                if round_trip::apply(&mut value, &self.context.budget).map_err(at(span))? && value.as_map().is_some() {
                    return Ok(Some(value));
                }
                self.stack.push(value);
                let text = self.apply(span, encoder, "toJson", first)?;
                self.stack.push(text);
            }
        }
        Ok(None)
    }

    fn include_as_data(&mut self, span: Span, name: &Text, dot: Value) -> Result<Included> {
        let body = self.definition(span, name)?;
        let (returned, text) = self
            .capture(|run| run.in_frame(&body, &dot, Self::block_as_data))
            .map_err(|error| failure::inside_include(error, span, name))?;
        Ok(returned.map_or(Included::Text(text), Included::Data))
    }

    /// Runs a block, but for a `toJson` at its end that only white space surrounds.
    fn block_as_data(&mut self, nodes: &[Node], dot: &Value) -> Result<Option<Returned>> {
        let last = nodes.iter().rposition(|node| !matches!(node, Node::Text(_, text) if is_blank(text)));
        let (first, rest) = nodes.split_at(last.unwrap_or(0));
        self.block(first, dot)?;
        if let Some(Node::Print(Expression { span, kind: Kind::Call { function, name: "toJson", arguments } })) =
            rest.first()
            && let Some(argument) = only_argument(arguments)
            && is_blank(&self.output[self.output_start..])
        {
            let skipped = rest.iter().map(|node| if let Node::Text(_, text) = node { text.len() } else { 0 });
            self.context.budget.spend(STEP + skipped.sum::<usize>()).map_err(at(*span))?;
            return Ok(Some(Returned { span: *span, encoder: function, value: self.action(argument, dot)? }));
        }
        self.block(rest, dot).map(|_| None)
    }
}
