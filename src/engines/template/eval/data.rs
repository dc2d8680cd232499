//! `include NAME ARGUMENT | fromJson`, where the template ends with a `toJson`.
//!
//! That is how a template returns data, and a chart that recurses spends most of its time on it. So the value is handed
//! over directly, changed as printing and parsing would change it, and the text is never made.

use super::memo::Taken;
use super::{Run, at, failure};
use crate::base::diag::{Result, Span};
use crate::engines::template::budget::STEP;
use crate::engines::template::functions::{Body, Function};
use crate::engines::template::map::Map;
use crate::engines::template::syntax::{self, Arguments, Expression, Kind, Node};
use crate::engines::template::value::{Nil, Value};
use crate::engines::template::{Dialect, round_trip};

/// A call of `toJson` that has yet to be made. Its argument is all that the template would print.
struct Returned {
    span: Span,
    encoder: &'static Function,
    value: Value,
}

fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'))
}

/// The one argument of a call, written or piped.
pub(super) fn only_argument(arguments: &Arguments) -> Option<&Expression> {
    match (&*arguments.written, &arguments.piped) {
        ([only], None) => Some(only.without_parentheses()),
        ([], Some(only)) => Some(only.without_parentheses()),
        _ => None,
    }
}

impl Run<'_> {
    /// Evaluates the arguments of `fromJson`. Returns the call's result if that is known without making the call. The
    /// memo may hold the same value.
    #[inline(never)]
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
        let body = self.definition(span, &name)?;
        let result = self.remembered(span, (&body, &argument, Taken::AsData), |run| run.text_or_data(&body, &argument));
        let result = result.map_err(|error| failure::inside_include(error, span, &name))?;
        self.depth -= 1;
        if result.as_map().is_some() {
            return Ok(Some(result));
        }
        self.stack.push(result);
        Ok(None)
    }

    /// A copy of returned data, unless nobody else holds it.
    pub(super) fn unshared(&self, span: Span, mut data: Value) -> Result<Value> {
        if data.is_collection() && !data.as_map().is_some_and(Map::is_last_holder) {
            round_trip::apply(&mut data, &self.context.budget).map_err(at(span))?;
        }
        Ok(data)
    }

    /// `index (include NAME ARGUMENT | fromJson) KEY`, which needs no copy of the dict. `None` for any other form.
    pub(super) fn index_of_json(&mut self, given: &Arguments, dot: &Value) -> Result<Option<Value>> {
        let ([json, Expression { kind: Kind::Text(key), .. }], None) = (&*given.written, &given.piped) else {
            return Ok(None);
        };
        let Expression { span, kind: Kind::Call { function, name, arguments } } = json.without_parentheses() else {
            return Ok(None);
        };
        if !matches!(function.body, Body::FromJson(_))
            || arguments.count() != 1
            || self.context.options().dialect != Dialect::Helm
        {
            return Ok(None);
        }
        let first = self.stack.len();
        let data = self.push_json(arguments, dot)?.map_or_else(|| self.apply(*span, function, name, first), Ok)?;
        let found = data.as_map().and_then(|map| self.context.read(map, key)).filter(|found| !found.is_nil());
        let found = found.unwrap_or(Value::Nil(Nil::Untyped));
        let is_own = !found.is_collection() || data.as_map().is_some_and(Map::is_last_holder);
        if is_own { Ok(Some(found)) } else { self.unshared(*span, found).map(Some) }
    }

    /// The text that a template prints, or the dict that `fromJson` would make of it.
    fn text_or_data(&mut self, body: &syntax::Body, dot: &Value) -> Result<Value> {
        let (returned, text) = self.capture(|run| run.in_frame(body, dot, Self::block_as_data))?;
        let Some(Returned { span, encoder, mut value }) = returned else { return Ok(text) };
        if round_trip::apply(&mut value, &self.context.budget).map_err(at(span))? && value.as_map().is_some() {
            return Ok(value);
        }
        self.stack.push(value);
        self.apply(span, encoder, "toJson", self.stack.len() - 1)
    }

    /// Runs a block, except for a final `toJson` that has only white space around it. That call is returned unmade.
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
