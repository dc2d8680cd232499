//! Walks a parsed template.

use std::rc::Rc;

use foldhash::HashMap;
use gotmpl::parse::{BranchNode, Expr, ListNode, Node, Number, PipeNode, Pos, SmolStr};

use super::budget::{Budget, MAX_DEPTH, STEP, fits};
use super::functions::{Body, Call, Edits};
use super::parse::parse;
use super::value::Value;
use super::{Engine, ReadFile, TemplateError, USE_HELM};

type Result<T> = std::result::Result<T, TemplateError>;

enum Flow {
    Next,
    Break,
    Continue,
}

pub struct Evaluator<'a> {
    engine: &'a Engine,
    read_file: &'a ReadFile,
    budget: Budget,
    edits: Edits,
    definitions: HashMap<SmolStr, Rc<ListNode>>,
    variables: Vec<(SmolStr, Value)>,
    depth: usize,
}

fn at(position: Pos) -> impl Fn(String) -> TemplateError {
    move |message| TemplateError::new(position.offset, message)
}

impl<'a> Evaluator<'a> {
    pub fn new(engine: &'a Engine, read_file: &'a ReadFile) -> Self {
        let (budget, edits, definitions, variables) = Default::default();
        Self { engine, read_file, budget, edits, definitions, variables, depth: 0 }
    }

    pub fn render(&mut self, text: &str, dot: Value) -> Result<String> {
        let (body, definitions) = parse(text, &self.engine.functions, &self.budget)?;
        self.budget.spend(self.definitions.len() * STEP).map_err(at(body.pos))?;
        let outer = self.definitions.clone();
        self.definitions.extend(definitions.into_iter().map(|definition| (definition.name, Rc::new(definition.body))));
        let output = self.run(&body, dot);
        self.definitions = outer;
        output
    }

    /// Runs a whole template, which sees no variable but `$`.
    fn run(&mut self, body: &ListNode, dot: Value) -> Result<String> {
        let outer = std::mem::replace(&mut self.variables, vec![(SmolStr::new_static("$"), dot.clone())]);
        let mut output = String::new();
        self.list(body, &dot, &mut output)?;
        self.variables = outer;
        Ok(output)
    }

    fn include(&mut self, position: Pos, name: &str, dot: Value) -> Result<String> {
        let Some(body) = self.definitions.get(name).cloned() else {
            return Err(at(position)(format!("no template `{name}` is defined in this string")).with_help(USE_HELM));
        };
        self.run(&body, dot)
    }

    fn nested<T>(&mut self, position: Pos, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.budget.spend(STEP).map_err(at(position))?;
        if self.depth >= 2 * MAX_DEPTH {
            return Err(at(position)("the template nests or recurses too deeply".into()));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn list(&mut self, list: &ListNode, dot: &Value, output: &mut String) -> Result<Flow> {
        self.nested(list.pos, |this| {
            for node in &list.nodes {
                let scope = this.variables.len();
                let flow = this.node(node, dot, output)?;
                if !matches!(node, Node::Action(_)) {
                    this.variables.truncate(scope);
                }
                if !matches!(flow, Flow::Next) {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn node(&mut self, node: &Node, dot: &Value, output: &mut String) -> Result<Flow> {
        match node {
            Node::Text(text) => self.write(text.pos, &text.text, output)?,
            Node::Action(action) => {
                let value = self.pipeline(&action.pipe, dot)?;
                if action.pipe.decl.is_empty() && !value.is_nil() {
                    self.budget.weigh(&value).map_err(at(action.pos))?;
                    self.write(action.pos, &value.to_string(), output)?;
                }
            }
            Node::If(branch) | Node::With(branch) => {
                let value = self.pipeline(&branch.pipe, dot)?;
                if !value.is_true() {
                    return self.otherwise(branch, dot, output);
                }
                return self.list(&branch.body, if matches!(node, Node::With(_)) { &value } else { dot }, output);
            }
            Node::Range(branch) => return self.range(branch, dot, output),
            Node::Template(call) => {
                let dot = call.pipe.as_ref().map_or(Ok(Value::Nil), |pipeline| self.pipeline(pipeline, dot))?;
                let text = self.include(call.pos, &call.name, dot)?;
                self.write(call.pos, &text, output)?;
            }
            Node::List(list) => return self.list(list, dot, output),
            Node::Define(_) => {}
            Node::Break(_) => return Ok(Flow::Break),
            Node::Continue(_) => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn write(&self, position: Pos, text: &str, output: &mut String) -> Result<()> {
        fits(output.len() + text.len()).and(self.budget.spend(STEP + text.len())).map_err(at(position))?;
        output.push_str(text);
        Ok(())
    }

    fn otherwise(&mut self, branch: &BranchNode, dot: &Value, output: &mut String) -> Result<Flow> {
        branch.else_body.as_ref().map_or(Ok(Flow::Next), |body| self.list(body, dot, output))
    }

    fn range(&mut self, branch: &BranchNode, dot: &Value, output: &mut String) -> Result<Flow> {
        let subject = self.pipeline(&branch.pipe, dot)?;
        let entries;
        let items: Box<dyn Iterator<Item = (Value, Value)>> = match &subject {
            Value::Nil => Box::new(std::iter::empty()),
            Value::List(items) => Box::new((0..).map(Value::int).zip(items.iter().cloned())),
            Value::Dict(dict) => {
                entries = dict.entries();
                Box::new(entries.iter().map(|(key, value)| (Value::Text(key.clone()), value.clone())))
            }
            Value::Int(count, kind) if branch.pipe.decl.len() < 2 => {
                Box::new((0..*count).map(|index| (Value::Nil, Value::Int(index, *kind))))
            }
            other => return Err(at(branch.pipe.pos)(format!("cannot range over {}", other.description()))),
        };
        let mut items = items.peekable();
        if items.peek().is_none() {
            return self.otherwise(branch, dot, output);
        }
        let scope = self.variables.len();
        for (key, item) in items {
            self.budget.spend(STEP).map_err(at(branch.pos))?;
            for (name, value) in branch.pipe.decl.iter().rev().zip([item.clone(), key]) {
                *self.variable(branch.pos, name)? = value;
            }
            let flow = self.list(&branch.body, &item, output)?;
            self.variables.truncate(scope);
            if matches!(flow, Flow::Break) {
                break;
            }
        }
        Ok(Flow::Next)
    }

    fn variable(&mut self, position: Pos, name: &str) -> Result<&mut Value> {
        self.budget.spend(self.variables.len() * 4).map_err(at(position))?;
        let found = self.variables.iter_mut().rev().find(|(known, _)| known == name);
        found.map(|(_, value)| value).ok_or_else(|| at(position)(format!("undefined variable `{name}`")))
    }

    fn pipeline(&mut self, pipeline: &PipeNode, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for (head, rest) in pipeline.commands.iter().filter_map(|command| command.args.split_first()) {
            piped = Some(self.command(head, Operands { written: rest, piped }, dot)?);
        }
        let value = piped.unwrap_or(Value::Nil);
        for name in &pipeline.decl {
            if pipeline.is_assign {
                *self.variable(pipeline.pos, name)? = value.clone();
            } else {
                self.variables.push((name.clone(), value.clone()));
            }
        }
        Ok(value)
    }

    fn operand(&mut self, expression: &Expr, dot: &Value) -> Result<Value> {
        self.command(expression, Operands { written: &[], piped: None }, dot)
    }

    fn operands(&mut self, operands: Operands, dot: &Value) -> Result<Vec<Value>> {
        operands.written.iter().map(|operand| self.operand(operand, dot)).chain(operands.piped.map(Ok)).collect()
    }

    fn command(&mut self, head: &Expr, operands: Operands, dot: &Value) -> Result<Value> {
        let position = head.pos();
        self.nested(position, |this| {
            let (receiver, fields): (Value, &[SmolStr]) = match head {
                Expr::Identifier(_, name) => return this.function(position, name, operands, dot),
                Expr::Dot(_) => (dot.clone(), &[]),
                Expr::Field(_, fields) => (dot.clone(), fields),
                Expr::Variable(_, name, fields) => (this.variable(position, name)?.clone(), fields),
                Expr::Chain(_, inner, fields) => (this.operand(inner, dot)?, fields),
                Expr::Pipe(_, pipeline) => (this.pipeline(pipeline, dot)?, &[]),
                Expr::String(_, text) => (Value::Text(text.clone()), &[]),
                Expr::Bool(_, flag) => (Value::Bool(*flag), &[]),
                Expr::Nil(_) => (Value::Nil, &[]),
                Expr::Number(_, Number::Int(number)) => (Value::int(*number), &[]),
                Expr::Number(_, Number::Float(number)) => (Value::Float(*number), &[]),
                Expr::Number(_, Number::Uint(number)) => return Err(at(position)(format!("{number} is too large"))),
            };
            this.select(position, receiver, fields, operands, dot)
        })
    }

    fn select(
        &mut self,
        position: Pos,
        mut value: Value,
        fields: &[SmolStr],
        operands: Operands,
        dot: &Value,
    ) -> Result<Value> {
        self.budget.spend(fields.len() * STEP).map_err(at(position))?;
        for (index, field) in fields.iter().enumerate() {
            value = match value {
                Value::Dict(dict) => dict.get(field).unwrap_or(Value::Nil),
                // Go lets a chain start from nothing, which is what makes `(.a.b).c` safe.
                Value::Nil if index == 0 => break,
                Value::Files if fields[index..] == ["Get"] => return self.get_file(position, operands, dot),
                other => return Err(no_field(position, &other, &fields[..index], field)),
            };
        }
        if operands.count() > 0 {
            return Err(at(position)("this is not a function, so it takes no argument".into()));
        }
        Ok(value)
    }

    fn get_file(&mut self, position: Pos, operands: Operands, dot: &Value) -> Result<Value> {
        let [Value::Text(path)] = &self.operands(operands, dot)?[..] else {
            return Err(at(position)("`.Files.Get` takes one string, the file's path".into()));
        };
        let content = (self.read_file)(path).map_err(at(position))?;
        fits(content.len()).and(self.budget.spend(64 * STEP + content.len())).map_err(at(position))?;
        Ok(content.into())
    }

    fn function(&mut self, position: Pos, name: &str, operands: Operands, dot: &Value) -> Result<Value> {
        let fail = |message: String| at(position)(format!("`{name}`: {message}"));
        let function = self.engine.functions[name];
        function.check_count(operands.count()).map_err(fail)?;
        match function.body {
            Body::StopAt(truth) => self.stop_at(truth, operands, dot),
            Body::Plain(body) => {
                let arguments = &self.operands(operands, dot)?;
                arguments.iter().try_for_each(|argument| self.budget.weigh(argument).map(drop)).map_err(fail)?;
                let call = Call { arguments, budget: &self.budget, edits: &self.edits, hooks: &self.engine.hooks };
                body(&call).and_then(|value| self.budget.weigh(&value).map(|_| value)).map_err(fail)
            }
            Body::Include | Body::Tpl => {
                let [Value::Text(text), dot] = &self.operands(operands, dot)?[..] else {
                    return Err(fail("argument 1 must be a string".into()));
                };
                self.budget.spend(text.len()).map_err(fail)?;
                if matches!(function.body, Body::Include) {
                    return self.include(position, text, dot.clone()).map(Value::from);
                }
                // An offset into the inner text would mean nothing to the caller.
                let relocate = |error| TemplateError { offset: position.offset, ..error };
                self.render(text, dot.clone()).map(Value::from).map_err(relocate)
            }
        }
    }

    fn stop_at(&mut self, truth: bool, operands: Operands, dot: &Value) -> Result<Value> {
        let mut last = Value::Nil;
        for operand in operands.written {
            last = self.operand(operand, dot)?;
            if last.is_true() == truth {
                return Ok(last);
            }
        }
        Ok(operands.piped.unwrap_or(last))
    }
}

/// What follows the head of a command, and what the pipe brings.
struct Operands<'a> {
    written: &'a [Expr],
    piped: Option<Value>,
}

impl Operands<'_> {
    fn count(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

fn no_field(position: Pos, receiver: &Value, path: &[SmolStr], field: &str) -> TemplateError {
    let path = format!(".{}", path.join("."));
    let fail = at(position);
    match (receiver, path.as_str()) {
        (Value::Files, _) => fail(format!("`.Files.{field}` is not supported, only `.Files.Get`")).with_help(USE_HELM),
        (Value::Nil, ".Chart" | ".Capabilities" | ".Template" | ".Subcharts") => {
            fail(format!("`{path}` is not supported")).with_help(USE_HELM)
        }
        (Value::Nil, _) => fail(format!("`{path}` is not set, so it has no field `{field}`"))
            .with_help(format!("if it is optional, write `({path}).{field}`")),
        _ => fail(format!("cannot read the field `{field}` of {}", receiver.description())),
    }
}
