//! Runs templates: text, blocks, and the calls of named templates. `expression` evaluates what is inside an action.

mod data;
mod expression;
mod failure;
mod memo;
mod shortcuts;
mod unread;

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::budget::{BYTE, Budget, DEPTH, ITEM, STEP, fits};
use super::functions::{Call, Context, Lookup};
use super::map::Map;
use super::marks::{self, Marks};
use super::recorder::{Recorder, Recording};
use super::syntax::{Body, Branch, Expression, Invocation, Kind, Node, Template};
use super::value::{IntType, Nil, Text, Value, text_of};
use super::{Dependence, Engine, Entropy, MissingKey, no_value, print};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span};

/// The work of parsing one byte of a `tpl` text.
const PARSED_BYTE: usize = 128;

/// The stack that nested templates may use. The rest of the stack is for the blocks and values of the innermost
/// template.
const STACK_BYTES: usize = crate::base::limits::STACK_BYTES / 8 * 5;

/// One evaluation of a set of templates. They share its maps, so their order matters.
pub struct Run<'a> {
    context: Context<'a>,
    definitions: HashMap<Text, Arc<Body>>,
    /// The `tpl` texts that are being run and that define templates, innermost last.
    local_definitions: Vec<Rc<Template>>,
    /// The `tpl` texts that have been parsed, each with the marks that it had.
    parsed: HashMap<Text, (Marks, Rc<Template>)>,
    /// The remembered results of includes. The next field is a reusable buffer for building a key.
    memo: HashMap<Box<[u8]>, Value>,
    key: Vec<u8>,
    /// The variables of each open template, and the arguments of each open call.
    stack: Vec<Value>,
    /// Where the current template's variables start.
    frame: usize,
    /// The output of each open template. An include's output is taken off the end when the include returns.
    output: Vec<u8>,
    output_marks: Marks,
    /// Where the current template's output starts.
    output_start: usize,
    /// Nothing will read the current template's output.
    is_unread: bool,
    depth: usize,
    stack_start: usize,
    /// What each `Nil::Unprintable` stands for.
    missing_keys: Vec<failure::Missing>,
}

enum Flow {
    Next,
    Break,
    Continue,
}

fn stack_address() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

fn at(span: Span) -> impl Fn(String) -> Diagnostic {
    move |message| Diagnostic::error(span, message)
}

impl<'a> Run<'a> {
    pub fn new(engine: &'a Engine, entropy: Entropy) -> Self {
        let (definitions, local_definitions, parsed, memo, key, stack, output, missing_keys) = Default::default();
        let context = Context::new(engine, entropy);
        let (frame, output_start, depth) = (0, 0, 0);
        Self {
            context,
            definitions,
            local_definitions,
            parsed,
            memo,
            key,
            stack,
            frame,
            output,
            output_marks: Marks::default(),
            output_start,
            is_unread: false,
            depth,
            stack_start: stack_address(),
            missing_keys,
        }
    }

    pub fn budget(&self) -> &Budget {
        &self.context.budget
    }

    /// See [`Budget::charge_to`].
    pub fn charge_to(&mut self, account: &Account, free: usize) {
        self.context.budget.charge_to(account, free);
    }

    pub fn dependence(&self) -> Dependence {
        self.context.dependence.borrow().clone()
    }

    /// Hands a value to the caller's own functions, such as a ResourceSet's `inputs`.
    pub fn provide(&mut self, value: Value) {
        self.context.provided = value;
    }

    /// Sets where `lookup` gets its objects. By default it finds nothing.
    pub fn answer_lookups(&mut self, lookup: Lookup<'a>) {
        self.context.lookup = Some(lookup);
    }

    /// Makes the run follow marks. A run that is given marked values or templates must do so.
    pub fn follow_marks(&mut self) {
        self.context.follows_marks = true;
    }

    /// The marks of the output of the last `render`.
    pub fn take_marks(&mut self) -> Marks {
        std::mem::take(&mut self.output_marks)
    }

    /// Turns the recorder on. Errors then also name the values that the failing action read.
    pub fn record(&mut self, files: &'a Files, values: &Map) {
        self.context.recorder = Some(Recorder::new(files, values).into());
    }

    /// How the output of the last `render` came about. Empty if the recorder is off.
    pub fn take_recording(&mut self) -> Recording {
        self.recorder().map(Recorder::take).unwrap_or_default()
    }

    #[inline]
    fn recorder(&mut self) -> Option<&mut Recorder<'a>> {
        self.context.recorder.as_mut().map(|recorder| recorder.get_mut())
    }

    /// Lets templates include `template` by `name`, and all that it defines. Later definitions replace earlier ones.
    pub fn define(&mut self, name: &str, template: &Template) -> Result<()> {
        self.context.budget.spend(template.parts * 4 * ITEM).map_err(Diagnostic::general)?;
        self.memo.clear();
        let whole = (name.as_bytes().into(), template.body.clone());
        for (name, body) in template.definitions.iter().cloned().chain([whole]) {
            if !body.is_blank() || !self.definitions.contains_key(&name) {
                self.definitions.insert(name, body);
            }
        }
        Ok(())
    }

    /// After an error, the run is of no further use.
    pub fn render(&mut self, template: &Template, dot: &Value) -> Result<Vec<u8>> {
        self.output_marks = Marks::default();
        self.in_frame(&template.body, dot, Self::block).map_err(|error| self.context.budget.classify(error))?;
        let output = self.output.clone();
        self.output.clear();
        Ok(output)
    }

    /// Gives a template its variables while `run` runs its nodes.
    #[inline]
    fn in_frame<T>(
        &mut self,
        body: &Body,
        dot: &Value,
        run: impl FnOnce(&mut Self, &[Node], &Value) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.frame, self.stack.len());
        self.stack.push(dot.clone());
        self.stack.resize_with(self.frame + body.slots, || Value::NULL);
        let result = run(self, &body.nodes, dot)?;
        self.pop_to(self.frame);
        self.frame = outer;
        Ok(result)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pop_to(&mut self, length: usize) {
        while self.stack.len() > length
            && let Some(value) = self.stack.pop()
        {
            value.discard();
        }
    }

    #[inline]
    fn spend(&self, work: usize, span: Span) -> Result<()> {
        if self.context.budget.affords(work) { Ok(()) } else { Err(failure::runaway(span)) }
    }

    #[inline]
    fn descend(&mut self, span: Span) -> Result<()> {
        self.depth += 1;
        if self.depth > DEPTH { Err(failure::too_deep(span)) } else { self.spend(STEP, span) }
    }

    fn block(&mut self, nodes: &[Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            let flow = match node {
                Node::Text(span, text) => self.text(*span, text).map(|()| Flow::Next)?,
                Node::Print(expression) if self.is_unread => self.print_unread(expression, dot).map(|()| Flow::Next)?,
                Node::Print(expression) => self.print(expression, dot).map(|()| Flow::Next)?,
                Node::Set(expression) => self.set(expression, dot).map(|()| Flow::Next)?,
                Node::If(branch) | Node::With(branch) => self.condition(node, branch, dot)?,
                Node::Range(branch) => self.range(branch, dot)?,
                Node::Template(invocation) => self.invoke(invocation, dot).map(|()| Flow::Next)?,
                Node::Break => Flow::Break,
                Node::Continue => Flow::Continue,
            };
            if !matches!(flow, Flow::Next) {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn set(&mut self, expression: &Expression, dot: &Value) -> Result<()> {
        let Kind::Store { slot, value, usage, .. } = &expression.kind else {
            return self.action(expression, dot).map(drop);
        };
        self.spend(STEP, expression.span)?;
        if !usage.is_read() && self.include_unread(value, dot)? || self.grow_in_place(*slot, value, dot)? {
            return Ok(());
        }
        let place = self.frame + slot;
        let value = self.action(value, dot)?;
        std::mem::replace(&mut self.stack[place], value).discard();
        Ok(())
    }

    fn text(&mut self, span: Span, text: &[u8]) -> Result<()> {
        let start = self.output.len() - self.output_start;
        fits(start + text.len())
            .and_then(|()| self.context.budget.spend(STEP + text.len() * BYTE))
            .map_err(at(span))?;
        self.output.extend_from_slice(text);
        if let Some(recorder) = self.recorder() {
            recorder.note_text(start, span);
        }
        Ok(())
    }

    /// Evaluates the whole pipeline of an action.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn action(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        if self.context.recorder.is_none() {
            self.pipeline(expression, dot)
        } else {
            self.recorded_action(expression, dot)
        }
    }

    #[cold]
    fn recorded_action(&mut self, expression: &Expression, dot: &Value) -> Result<Value> {
        let earlier_reads = self.recorder().map_or(0, |recorder| recorder.read_count());
        self.pipeline(expression, dot).map_err(|error| self.with_values_read(error, earlier_reads))
    }

    #[inline(never)]
    fn print(&mut self, expression: &Expression, dot: &Value) -> Result<()> {
        let earlier_reads = self.recorder().map_or(0, |recorder| recorder.read_count());
        let value = self.action(expression, dot)?;
        let start = self.output.len() - self.output_start;
        match value {
            Value::Nil(Nil::Unprintable(index)) => return Err(self.missing_keys[index as usize].error()),
            Value::Nil(_)
                if matches!(
                    self.context.options().missing_key,
                    MissingKey::NoValue | MissingKey::Invalid | MissingKey::Refused
                ) =>
            {
                self.output.extend_from_slice(no_value::TEXT);
            }
            Value::Nil(_) => {}
            _ if value.may_hold_marks() && self.context.follows_marks => {
                self.print_with_marks(&value).map_err(at(expression.span))?;
            }
            _ => print::write(&value, &self.context.budget, &mut self.output).map_err(at(expression.span))?,
        }
        if let Some(recorder) = self.recorder() {
            match expression.kind {
                // A stretch of the template's own text is still text, and not an action, when it has marks.
                Kind::Marked(..) => recorder.note_text(start, expression.span),
                _ => recorder.note_action(start, expression.span, earlier_reads),
            }
        }
        fits(self.output.len() - self.output_start).map_err(at(expression.span))
    }

    #[inline(never)]
    fn print_with_marks(&mut self, value: &Value) -> Result<(), String> {
        let print = |call: &Call| {
            let mut text = Vec::new();
            print::write(&call.arguments[0], call.budget(), &mut text).map(|()| text.into())
        };
        let text = match value.plain() {
            Value::Text(_) => value.clone(),
            _ => {
                marks::call("print", &print, &Call { arguments: std::slice::from_ref(value), context: &self.context })?
            }
        };
        self.context.budget.spend(text.bytes().len() * BYTE + text.marks().iter().count() * ITEM)?;
        self.output_marks.append(self.output.len(), text.marks());
        self.output.extend_from_slice(text.bytes());
        Ok(())
    }

    fn condition(&mut self, node: &Node, branch: &Branch, dot: &Value) -> Result<Flow> {
        self.descend(branch.subject.span)?;
        let value = self.action(&branch.subject, dot)?;
        let flow = match node {
            _ if !value.is_true() && branch.otherwise.is_empty() => Ok(Flow::Next),
            _ if !value.is_true() => self.block(&branch.otherwise, dot),
            Node::With(_) => self.block(&branch.body, &value),
            _ => self.block(&branch.body, dot),
        };
        value.discard();
        self.depth -= 1;
        flow
    }

    #[inline(never)]
    fn range(&mut self, branch: &Branch, dot: &Value) -> Result<Flow> {
        let span = branch.subject.span;
        self.descend(span)?;
        let earlier_reads = self.recorder().map_or(0, |recorder| recorder.read_count());
        let subject = self.action(&branch.subject, dot)?;
        let has_key = matches!(branch.subject.kind, Kind::Store { key: Some(_), .. });
        let indexes = (0..).map(Value::int);
        let turns = match subject.plain() {
            Value::Nil(_) => 0,
            Value::List(items, _) => self.repeat(branch, &mut indexes.zip(items.iter().cloned()))?,
            Value::Bytes(bytes) => {
                let item = |byte: &u8| Value::Int((*byte).into(), IntType::Uint8).with_marks(subject.marks().clone());
                let items = bytes.iter().map(item);
                self.repeat(branch, &mut indexes.zip(items))?
            }
            Value::Map(map, _) => {
                // The loop sees the map as it was, whatever its body does to it.
                let entries = map.entries().to_vec();
                self.context.budget.spend(entries.len() * ITEM).map_err(at(span))?;
                entries.iter().for_each(|entry| self.context.note_read(map, entry));
                self.repeat(branch, &mut entries.into_iter().map(|entry| (entry.key_value(), entry.value)))?
            }
            Value::Int(count, kind) if !has_key => {
                self.repeat(branch, &mut indexes.zip((0..*count).map(|index| Value::Int(index, *kind))))?
            }
            other => {
                let error = at(span)(format!("cannot range over {}", other.description()));
                return Err(self.with_values_read(error, earlier_reads));
            }
        };
        let flow = if turns == 0 { self.block(&branch.otherwise, dot) } else { Ok(Flow::Next) };
        self.depth -= 1;
        flow
    }

    /// Returns how often the body ran.
    fn repeat(&mut self, branch: &Branch, items: &mut dyn Iterator<Item = (Value, Value)>) -> Result<usize> {
        let mut turns = 0;
        for (index, item) in items {
            turns += 1;
            self.context.budget.spend(2 * STEP).map_err(at(branch.subject.span))?;
            if let Kind::Store { key, slot, .. } = branch.subject.kind {
                self.stack[self.frame + slot] = item.clone();
                if let Some(key) = key {
                    self.stack[self.frame + key] = index;
                }
            }
            if matches!(self.block(&branch.body, &item)?, Flow::Break) {
                break;
            }
        }
        Ok(turns)
    }

    #[inline(never)]
    fn invoke(&mut self, Invocation { span, name, argument }: &Invocation, dot: &Value) -> Result<()> {
        self.descend(*span)?;
        let argument = argument.as_ref().map_or(Ok(Value::Nil(Nil::Untyped)), |argument| self.action(argument, dot))?;
        let name = &Value::Text(name.clone());
        let body = self.definition(*span, name)?;
        self.in_frame(&body, &argument, Self::block).map_err(|error| failure::inside_include(error, *span, name))?;
        self.depth -= 1;
        Ok(())
    }

    /// `DEPTH` is the limit that is the same everywhere. This check guards builds of unitize whose stack frames are too
    /// large to reach that limit.
    fn check_stack(&self, span: Span) -> Result<()> {
        if stack_address().abs_diff(self.stack_start) > STACK_BYTES { Err(failure::too_deep(span)) } else { Ok(()) }
    }

    fn definition(&self, span: Span, given: &Value) -> Result<Arc<Body>> {
        self.check_stack(span)?;
        let Value::Text(name) = given.plain() else { return Err(self.unknown_template(span, given)) };
        if self.local_definitions.is_empty()
            && let Some(body) = self.definitions.get(name)
        {
            return self.spend((4 + body.slots) * STEP + name.len(), span).map(|()| body.clone());
        }
        let mut local = self.local_definitions.iter().rev().flat_map(|template| &template.definitions);
        let local_count: usize = self.local_definitions.iter().map(|template| template.definitions.len()).sum();
        let found = local.find(|(own, _)| own == name).map(|(_, body)| body);
        let body = match (found, self.definitions.get(name)) {
            (Some(local), Some(outer)) if local.is_blank() => outer,
            (Some(body), _) | (None, Some(body)) => body,
            (None, None) => return Err(self.unknown_template(span, given)),
        };
        self.context.budget.spend((4 + body.slots + local_count) * STEP + name.len()).map_err(at(span))?;
        Ok(body.clone())
    }

    /// Calls `run`, and also returns what it printed. That text is removed from the output.
    #[inline]
    fn capture<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Value)> {
        let outer = std::mem::replace(&mut self.output_start, self.output.len());
        if let Some(recorder) = self.recorder() {
            recorder.enter_include();
        }
        let was_unread = std::mem::take(&mut self.is_unread);
        let result = run(self)?;
        self.is_unread = was_unread;
        let text = text_of(&self.output[self.output_start..]);
        let marks = self.output_marks.split_off(self.output_start);
        self.output.truncate(self.output_start);
        self.output_start = outer;
        if let Some(recorder) = self.recorder() {
            recorder.leave_include(&text);
        }
        Ok((result, Value::Text(text).with_marks(marks)))
    }

    fn output_of(&mut self, body: &Body, dot: &Value) -> Result<Value> {
        self.capture(|run| run.in_frame(body, dot, Self::block)).map(|(_, text)| text)
    }

    #[inline(never)]
    fn include(&mut self, span: Span, name: &Value, dot: &Value) -> Result<Value> {
        let body = self.definition(span, name)?;
        self.remembered(span, (&body, dot, memo::Taken::AsText), |run| run.output_of(&body, dot))
            .map_err(|error| failure::inside_include(error, span, name))
    }

    #[inline(never)]
    fn tpl(&mut self, span: Span, given: &Value, dot: &Value) -> Result<Value> {
        let Value::Text(text) = given.plain() else { return Ok(given.clone()) };
        self.context.budget.spend(text.len()).map_err(at(span))?;
        let options = self.context.options();
        let is_template = text.contains_str(options.delimiters[0]);
        let result = if is_template { self.run_text(span, text, given.marks(), dot) } else { Ok(given.clone()) };
        let result = result.map_err(|error| failure::inside_tpl(given.marks().redact(text, error), span))?;
        Ok(match no_value::removed(result.bytes()) {
            Cow::Owned(shorter) if options.missing_key == MissingKey::NoValue => {
                Value::from(shorter).with_marks(no_value::marks_after_removal(result.bytes(), result.marks().clone()))
            }
            _ => result,
        })
    }

    fn run_text(&mut self, span: Span, text: &Text, marks: &Marks, dot: &Value) -> Result<Value> {
        self.check_stack(span)?;
        let template = match self.parsed.get(text) {
            Some((known_marks, template)) if known_marks == marks => template.clone(),
            _ => {
                self.context.budget.spend(text.len() * PARSED_BYTE).map_err(at(span))?;
                let start = self.recorder().and_then(|recorder| recorder.start_of(text)).unwrap_or(Span::NONE);
                let template = Rc::new(self.context.engine.parse_marked(text, marks, start)?);
                self.parsed.insert(text.clone(), (marks.clone(), template.clone()));
                template
            }
        };
        let outer = self.local_definitions.len();
        if !template.definitions.is_empty() {
            self.local_definitions.push(template.clone());
        }
        let result = self.output_of(&template.body, dot);
        self.local_definitions.truncate(outer);
        result
    }
}
