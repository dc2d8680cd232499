//! Evaluates pipelines, fields and calls.

use bstr::ByteSlice;

use super::failure::{self, Missing};
use super::{Run, at};
use crate::base::diag::{Diagnostic, Result, Span};
use crate::engines::template::budget::{DEPTH, ITEM, STEP};
use crate::engines::template::functions::{self, Body, Call, Function, Shortcut};
use crate::engines::template::map::{Map, MapType};
use crate::engines::template::syntax::{Arguments, Expression, Kind};
use crate::engines::template::value::{ListType, Nil, Text, Value};
use crate::engines::template::{Dialect, MissingKey, marks};

const UNTYPED: Value = Value::Nil(Nil::Untyped);

#[inline]
fn untyped(value: Value) -> Value {
    if matches!(value, Value::Nil(Nil::Element)) { UNTYPED } else { value }
}

impl Run<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pipeline(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        let Expression { span, kind } = expression.without_parentheses();
        match kind {
            Kind::Call { function, name, arguments } => self.call(*span, function, name, arguments, dot),
            Kind::Variable(slot) => Ok(untyped(self.stack[self.frame + slot].clone())),
            _ => self.operand(*span, kind, dot).map(untyped),
        }
    }

    fn operand(&mut self, span: Span, kind: &Kind, dot: &Value) -> Result<Value> {
        match kind {
            Kind::Dot => Ok(dot.clone()),
            Kind::Nil => Ok(UNTYPED),
            Kind::Bool(flag) => Ok(Value::Bool(*flag)),
            Kind::Int(number) => Ok(Value::int(*number)),
            Kind::Float(number) => Ok(Value::Float(*number)),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Marked(constant, marks) => Ok(self.operand(span, constant, dot)?.with_marks(marks.clone())),
            Kind::Variable(slot) => Ok(self.stack[self.frame + slot].clone()),
            Kind::Fields { receiver, names, arguments } => {
                self.fields(span, receiver.as_deref(), names, arguments, dot)
            }
            Kind::Call { function, name, arguments } => self.call(span, function, name, arguments, dot),
            Kind::Group(inner) => self.nested(inner, dot),
            Kind::Store { key, slot, value, .. } => self.store(*key, *slot, value, dot),
            Kind::Fault(message) => Err(at(span)(message.clone())),
        }
    }

    #[inline(never)]
    fn store(&mut self, key: Option<usize>, slot: usize, value: &Expression, dot: &Value) -> Result<Value> {
        let value = self.nested(value, dot)?;
        if let Some(key) = key {
            self.stack[self.frame + key] = value.clone();
        }
        self.stack[self.frame + slot] = value.clone();
        Ok(value)
    }

    #[inline(never)]
    fn nested(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        self.descend(expression.span)?;
        let value = self.pipeline(expression, dot);
        self.depth -= 1;
        value
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn push_arguments(&mut self, arguments: &Arguments, dot: &Value) -> Result<()> {
        let Some(stage) = &arguments.piped else { return self.push_written(&arguments.written, dot) };
        let piped = self.pipeline(stage, dot)?;
        self.push_written(&arguments.written, dot)?;
        self.stack.push(piped);
        Ok(())
    }

    /// The commonest kinds are evaluated without a call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push_written(&mut self, arguments: &[Expression], dot: &Value) -> Result<()> {
        for Expression { span, kind } in arguments {
            match kind {
                Kind::Text(text) => self.stack.push(Value::Text(text.clone())),
                Kind::Int(number) => self.stack.push(Value::int(*number)),
                Kind::Variable(slot) => self.stack.push(self.stack[self.frame + slot].clone()),
                Kind::Group(inner) => self.pipeline(inner, dot).map(|value| self.stack.push(value))?,
                _ => self.operand(*span, kind, dot).map(|value| self.stack.push(value))?,
            }
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call(&mut self, span: Span, function: &Function, name: &str, given: &Arguments, dot: &Value) -> Result<Value> {
        if function.shortcut == Shortcut::None {
            return self.full_call(span, function, name, given, dot);
        }
        match self.shortcut(function.shortcut, given, dot) {
            Some(value) if self.context.budget.affords(STEP) => Ok(value),
            _ => self.full_call(span, function, name, given, dot),
        }
    }

    #[inline(never)]
    fn full_call(
        &mut self,
        span: Span,
        function: &Function,
        name: &str,
        given: &Arguments,
        dot: &Value,
    ) -> Result<Value> {
        self.depth += 1;
        if self.depth > DEPTH
            || !function.takes(given.count())
            || !self.context.budget.affords((2 + given.count()) * STEP)
        {
            return Err(self.refused_call(span, function, name, given.count()));
        }
        let first = self.stack.len();
        let result = match function.body {
            Body::Plain(_) if function.shortcut == Shortcut::Index => self.index(span, function, given, dot),
            Body::Plain(_) => self.push_arguments(given, dot).and_then(|()| self.apply(span, function, name, first)),
            Body::StopAt(truth) => self.stop_at(truth, given, dot),
            Body::FromJson(_) | Body::Include | Body::Tpl => self.call_with_templates(span, function, name, given, dot),
        };
        self.depth -= 1;
        result
    }

    #[inline(never)]
    fn index(&mut self, span: Span, function: &Function, given: &Arguments, dot: &Value) -> Result<Value> {
        let first = self.stack.len();
        match self.index_of_json(given, dot)? {
            Some(found) => Ok(found),
            None => {
                self.push_arguments(given, dot)?;
                if self.context.options().missing_key == MissingKey::Unprintable
                    && let Some(missing) = self.missing_index(span, given, first)?
                {
                    self.pop_to(first);
                    return Ok(missing);
                }
                self.apply(span, function, "index", first)
            }
        }
    }

    /// Treats a missing key in `index MAP KEY...` as it is treated in `.KEY`. `None` if all keys are found, or if the
    /// call has another fault.
    fn missing_index(&mut self, span: Span, given: &Arguments, first: usize) -> Result<Option<Value>> {
        let mut path = match given.written.first().map(|container| &container.kind) {
            Some(Kind::Fields { names, .. }) => names.clone(),
            _ => Vec::new(),
        };
        let mut value = self.stack[first].clone();
        for place in first + 1..self.stack.len() {
            value = match (&value, &self.stack[place]) {
                (Value::Map(map, MapType::Any | MapType::Values), Value::Text(key)) => {
                    path.push(key.clone());
                    match map.get(key) {
                        Some(found) => found,
                        None => self.missing_key(span, map, &path)?,
                    }
                }
                (Value::List(items, _), Value::Int(at, _)) => items.get(*at as usize).cloned().unwrap_or(UNTYPED),
                (Value::Nil(Nil::Unprintable(index)), _) => return Err(self.missing_keys[*index as usize].error()),
                _ => return Ok(None),
            };
        }
        Ok(matches!(value, Value::Nil(Nil::Unprintable(_))).then_some(value))
    }

    #[cold]
    fn refused_call(&self, span: Span, function: &Function, name: &str, count: usize) -> Diagnostic {
        match function.takes(count) {
            false => failure::in_function(span, name, &function.wrong_count(count)),
            true if self.depth > DEPTH => failure::too_deep(span),
            true => failure::runaway(span),
        }
    }

    /// Calls a function that needs no evaluator, and takes its arguments off the stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn apply(&mut self, span: Span, function: &Function, name: &str, first: usize) -> Result<Value> {
        let (Body::Plain(body) | Body::FromJson(body)) = function.body else { return Ok(UNTYPED) };
        let call = Call { arguments: &self.stack[first..], context: &self.context };
        let outcome = if self.context.follows_marks { marks::call(name, &body, &call) } else { body(&call) };
        let value = match outcome {
            Ok(Value::Nil(Nil::Element)) => UNTYPED,
            Ok(value) => value,
            Err(message) => return Err(self.failed_call(span, name, &message, first)),
        };
        if let Value::Text(text) = value.plain()
            && let Err(message) = self.context.budget.keep_text(text.len())
        {
            return Err(self.failed_call(span, name, &message, first));
        }
        self.pop_to(first);
        Ok(value)
    }

    #[inline(never)]
    fn call_with_templates(
        &mut self,
        span: Span,
        function: &Function,
        name: &str,
        given: &Arguments,
        dot: &Value,
    ) -> Result<Value> {
        let first = self.stack.len();
        if matches!(function.body, Body::FromJson(_)) {
            return match self.push_json(given, dot)? {
                Some(data) => self.unshared(span, data),
                None => self.apply(span, function, name, first),
            };
        }
        self.push_arguments(given, dot)?;
        let (text, dot) = self.template_arguments(span, name, first)?;
        if matches!(function.body, Body::Include) {
            self.include(span, &text, &dot)
        } else {
            self.tpl(span, &text, &dot)
        }
    }

    /// Takes the two arguments of `include` or `tpl` off the stack. The first is a text, which may have marks.
    #[inline]
    pub(super) fn template_arguments(&mut self, span: Span, name: &str, first: usize) -> Result<(Value, Value)> {
        if !matches!(self.stack[first].plain(), Value::Text(_)) {
            let message = Call { arguments: &self.stack[first..], context: &self.context }.wrong_type(0, "a string");
            return Err(self.failed_call(span, name, &message, first));
        }
        let dot = self.stack.pop().map_or(UNTYPED, untyped);
        Ok((self.stack.pop().unwrap_or(UNTYPED), dot))
    }

    /// The error for a failed call. If an argument is a missing value, that is reported instead, as the likelier cause.
    #[cold]
    fn failed_call(&self, span: Span, name: &str, message: &str, first: usize) -> Diagnostic {
        let missing = self.stack[first..].iter().find_map(|argument| match argument {
            Value::Nil(Nil::Unprintable(index)) if name != "required" => Some(&self.missing_keys[*index as usize]),
            _ => None,
        });
        missing.map_or_else(|| failure::in_function(span, name, message), Missing::error)
    }

    #[inline(never)]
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

    #[inline(never)]
    fn fields(
        &mut self,
        span: Span,
        receiver: Option<&Expression>,
        names: &[Text],
        arguments: &Arguments,
        dot: &Value,
    ) -> Result<Value> {
        self.spend(names.len() * 2 * STEP, span)?;
        let mut value = receiver.map_or_else(|| Ok(dot.clone()), |own| self.operand(own.span, &own.kind, dot))?;
        let earlier_reads = self.recorder().map(|recorder| recorder.read_count());
        for (index, name) in names.iter().enumerate() {
            let has_arguments = index + 1 == names.len() && arguments.count() > 0;
            if let Value::Map(map, _) = &value
                && !has_arguments
            {
                if let Some((earlier_reads, recorder)) = earlier_reads.zip(self.recorder()) {
                    recorder.rewind(earlier_reads);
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

    /// Resolves the last name of `path` when it is not an existing key of a map: a method, a field or a missing key.
    #[inline(never)]
    fn member(&mut self, span: Span, receiver: &Value, path: &[Text], given: &Arguments, dot: &Value) -> Result<Value> {
        let name = &path[path.len() - 1];
        let options = self.context.options();
        match receiver {
            Value::Map(map, MapType::Any) if given.count() == 0 => return self.missing_key(span, map, path),
            Value::Map(map, MapType::Strings) if given.count() == 0 && options.missing_key == MissingKey::Invalid => {
                return Ok(map.get(name).unwrap_or(UNTYPED));
            }
            Value::Nil(Nil::Untyped) if options.missing_key != MissingKey::Refused => return Ok(UNTYPED),
            Value::Nil(_) if path.len() == 1 && options.dialect == Dialect::UnitsFile => return Ok(receiver.clone()),
            Value::Nil(Nil::Unprintable(index)) => return Err(self.missing_keys[*index as usize].error()),
            Value::Nil(_) => return Err(failure::no_field(span, receiver, path)),
            _ => {}
        }
        self.descend(span)?;
        let first = self.stack.len();
        self.push_arguments(given, dot)?;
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
            MissingKey::Invalid => Ok(UNTYPED),
            MissingKey::Refused => Err(missing().error()),
            MissingKey::Unprintable => {
                self.context.budget.spend((1 + path.len()) * ITEM).map_err(at(span))?;
                self.missing_keys.push(missing());
                Ok(Value::Nil(Nil::Unprintable(self.missing_keys.len() as u32 - 1)))
            }
        }
    }
}
