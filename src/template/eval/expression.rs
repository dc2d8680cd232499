//! Evaluates pipelines, fields and calls.

use bstr::ByteSlice;

use super::failure::{self, Missing};
use super::{Run, at};
use crate::diag::{Diagnostic, Result, Span};
use crate::template::budget::{ITEM, STEP, fits};
use crate::template::functions::{self, Body, Call, Function};
use crate::template::map::{Map, MapType};
use crate::template::syntax::{Arguments, Expression, Kind};
use crate::template::value::{ListType, Nil, Text, Value};
use crate::template::{Dialect, MissingKey};

const UNTYPED: Value = Value::Nil(Nil::Untyped);

#[inline]
fn untyped(value: Value) -> Value {
    if matches!(value, Value::Nil(Nil::Element)) { UNTYPED } else { value }
}

impl Run<'_> {
    #[inline]
    pub(super) fn pipeline(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        self.operand(expression, dot).map(untyped)
    }

    /// The simple kinds are inlined into their callers.
    #[inline(always)]
    fn operand(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        match &expression.kind {
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Variable(slot) => Ok(self.stack[self.frame + slot].clone()),
            _ => self.compound(expression, dot),
        }
    }

    fn compound(&mut self, Expression { span, kind }: &Expression, dot: &Value) -> Result<Value> {
        match kind {
            Kind::Dot => Ok(dot.clone()),
            Kind::Nil => Ok(UNTYPED),
            Kind::Bool(flag) => Ok(Value::Bool(*flag)),
            Kind::Int(number) => Ok(Value::int(*number)),
            Kind::Float(number) => Ok(Value::Float(*number)),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Variable(slot) => Ok(self.stack[self.frame + slot].clone()),
            Kind::Fields { receiver, names, arguments } => {
                self.fields(*span, receiver.as_deref(), names, arguments, dot)
            }
            Kind::Call { function, name, arguments } => {
                self.descend(*span)?;
                let value = self.call(*span, function, name, arguments, dot);
                self.depth -= 1;
                value
            }
            Kind::Group(inner) => self.nested(inner, dot),
            Kind::Store { key, slot, value } => {
                let value = self.nested(value, dot)?;
                if let Some(key) = key {
                    self.stack[self.frame + key] = value.clone();
                }
                self.stack[self.frame + slot] = value.clone();
                Ok(value)
            }
            Kind::Fault(message) => Err(at(*span)(message.clone())),
        }
    }

    #[inline]
    fn nested(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        self.descend(expression.span)?;
        let value = self.pipeline(expression, dot);
        self.depth -= 1;
        value
    }

    /// Leaves the values on the stack, and returns where they start.
    #[inline]
    fn push_arguments(&mut self, arguments: &Arguments, dot: &Value) -> Result<usize> {
        let first = self.stack.len();
        let piped = match &arguments.piped {
            Some(stage) => Some(self.pipeline(stage, dot)?),
            None => None,
        };
        for argument in &arguments.written {
            let value = self.operand(argument, dot)?;
            self.stack.push(value);
        }
        self.stack.extend(piped);
        Ok(first)
    }

    fn call(&mut self, span: Span, function: &Function, name: &str, given: &Arguments, dot: &Value) -> Result<Value> {
        let work = self.context.budget.spend((1 + given.count()) * STEP);
        function.check_count(given.count()).and(work).map_err(|message| failure::in_function(span, name, &message))?;
        if let Body::StopAt(truth) = function.body {
            return self.stop_at(truth, given, dot);
        }
        let first = self.push_arguments(given, dot)?;
        let result = match function.body {
            Body::Plain(body) => match body(&Call { arguments: &self.stack[first..], context: &self.context }) {
                Ok(Value::Text(text)) => fits(text.len()).map(|()| Value::Text(text)),
                other => other,
            },
            _ => return self.call_template(span, function, name, first),
        };
        let result = result.map_err(|message| self.failed_call(span, name, &message, first));
        self.stack.truncate(first);
        result.map(untyped)
    }

    fn call_template(&mut self, span: Span, function: &Function, name: &str, first: usize) -> Result<Value> {
        let Value::Text(text) = self.stack[first].clone() else {
            let message = Call { arguments: &self.stack[first..], context: &self.context }.wrong_type(0, "a string");
            return Err(self.failed_call(span, name, &message, first));
        };
        let dot = untyped(self.stack.pop().unwrap_or(UNTYPED));
        self.stack.truncate(first);
        if matches!(function.body, Body::Include) {
            self.include(span, &text, &dot)
        } else {
            self.tpl(span, &text, &dot)
        }
    }

    /// A value that is missing is the likelier fault than the function that it reached.
    #[cold]
    fn failed_call(&self, span: Span, name: &str, message: &str, first: usize) -> Diagnostic {
        let missing = self.stack[first..].iter().find_map(|argument| match argument {
            Value::Nil(Nil::Unprintable(index)) if name != "required" => Some(&self.missing_keys[*index as usize]),
            _ => None,
        });
        missing.map_or_else(|| failure::in_function(span, name, message), Missing::error)
    }

    fn stop_at(&mut self, truth: bool, arguments: &Arguments, dot: &Value) -> Result<Value> {
        let piped = arguments.piped.as_ref().map(|stage| self.pipeline(stage, dot)).transpose()?;
        let mut last = UNTYPED;
        for argument in &arguments.written {
            last = self.pipeline(argument, dot)?;
            if last.is_true() == truth {
                return Ok(last);
            }
        }
        Ok(piped.unwrap_or(last))
    }

    fn fields(
        &mut self,
        span: Span,
        receiver: Option<&Expression>,
        names: &[Text],
        arguments: &Arguments,
        dot: &Value,
    ) -> Result<Value> {
        self.context.budget.spend(names.len() * 2 * STEP).map_err(at(span))?;
        let mut value = receiver.map_or_else(|| Ok(dot.clone()), |receiver| self.operand(receiver, dot))?;
        let mark = self.recorder().map(|recorder| recorder.mark());
        for (index, name) in names.iter().enumerate() {
            let has_arguments = index + 1 == names.len() && arguments.count() > 0;
            if let Value::Map(map, _) = &value
                && !has_arguments
            {
                if let Some((mark, recorder)) = mark.zip(self.recorder()) {
                    recorder.rewind(mark);
                }
                if let Some(found) = self.context.read(map, name) {
                    value = found;
                    continue;
                }
            }
            let none = Arguments::default();
            value = self.member(span, &value, &names[..=index], if has_arguments { arguments } else { &none }, dot)?;
            if index + 1 == names.len() && matches!(value, Value::List(_, ListType::VersionSet)) {
                self.context.dependence.get_mut().reads_all_apis = true;
            }
        }
        Ok(value)
    }

    /// The last name of `path`, where it is not a key that a map has.
    fn member(&mut self, span: Span, receiver: &Value, path: &[Text], given: &Arguments, dot: &Value) -> Result<Value> {
        let name = &path[path.len() - 1];
        let options = self.context.options();
        match receiver {
            Value::Map(map, MapType::Any) if given.count() == 0 => return self.missing_key(span, map, path),
            Value::Nil(Nil::Untyped) if options.missing_key != MissingKey::Refused => return Ok(UNTYPED),
            Value::Nil(_) if path.len() == 1 && options.dialect == Dialect::UnitsFile => return Ok(receiver.clone()),
            Value::Nil(Nil::Unprintable(index)) => return Err(self.missing_keys[*index as usize].error()),
            Value::Nil(_) => return Err(failure::no_field(span, receiver, path)),
            _ => {}
        }
        self.descend(span)?;
        let first = self.push_arguments(given, dot)?;
        self.depth -= 1;
        let name = name.to_str_lossy();
        let call = Call { arguments: &self.stack[first..], context: &self.context };
        let result = functions::method(receiver, &name, &call);
        self.stack.truncate(first);
        match (result, receiver) {
            (Some(result), _) => result.map_err(|message| failure::in_function(span, &name, &message)),
            (None, Value::Map(..)) if given.count() > 0 => {
                Err(at(span)(format!("`{name}` is not a method, so it takes no argument")))
            }
            (None, Value::Map(_, MapType::Strings | MapType::NilStrings)) => Ok("".into()),
            (None, Value::Map(map, _)) => self.missing_key(span, map, path),
            (None, _) => Err(failure::no_field(span, receiver, path)),
        }
    }

    fn missing_key(&mut self, span: Span, map: &Map, path: &[Text]) -> Result<Value> {
        let missing = || Missing { span, map: map.clone(), path: path.to_vec() };
        match self.context.options().missing_key {
            MissingKey::NoValue | MissingKey::Blank => Ok(Value::NULL),
            MissingKey::Refused => Err(missing().error()),
            MissingKey::Unprintable => {
                self.context.budget.spend((1 + path.len()) * ITEM).map_err(at(span))?;
                self.missing_keys.push(missing());
                Ok(Value::Nil(Nil::Unprintable(self.missing_keys.len() as u32 - 1)))
            }
        }
    }
}
