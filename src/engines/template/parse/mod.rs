//! Reads a template's text, actions and blocks. `pipeline` reads what is inside an action.

mod pipeline;
mod scanner;

use std::sync::Arc;

use foldhash::HashMap;
use scanner::Scanner;

use super::Engine;
use super::marks::Marks;
use super::syntax::{Block, Body, Branch, Expression, Invocation, Kind, Node, Template, Usage};
use super::value::{Text, text_of};
use crate::base::diag::{Diagnostic, Result, Span, bail};

/// The deepest nesting of blocks, parentheses, `else if`s and the stages of pipelines.
const NESTING: usize = 400;

pub fn parse(engine: &Engine, text: &[u8], marks: &Marks, start: Span) -> Result<Template> {
    let scanner = Scanner::new(text, start, engine.options.delimiters);
    let (nodes, expressions, definitions, defined) = Default::default();
    let mut parser = Parser {
        engine,
        scanner,
        marks,
        start,
        scope: Scope::new(),
        depth: 0,
        parts: 0,
        nodes,
        expressions,
        definitions,
        defined,
    };
    match parser.block()? {
        (nodes, Ending::Text) => Ok(Template {
            body: Arc::new(Body { nodes, slots: parser.scope.slots }),
            definitions: parser.definitions,
            parts: parser.parts,
        }),
        (_, Ending::End(span)) => bail!(span, "unexpected `end`"),
        (_, Ending::Else(span)) => bail!(span, "unexpected `else`"),
    }
}

struct Parser<'a> {
    engine: &'a Engine,
    scanner: Scanner<'a>,
    /// The marks of the template's text, and where that text starts.
    marks: &'a Marks,
    start: Span,
    scope: Scope<'a>,
    depth: usize,
    parts: usize,
    /// The parts of all open blocks and commands, so that each is allocated once, at its final size.
    nodes: Vec<Node>,
    expressions: Vec<Expression>,
    definitions: Vec<(Text, Arc<Body>)>,
    defined: HashMap<Text, usize>,
}

/// The variables of one named template. A variable's place in the list is its slot.
struct Scope<'a> {
    variables: Vec<Variable<'a>>,
    slots: usize,
    open_ranges: usize,
}

struct Variable<'a> {
    name: &'a [u8],
    /// Whether the variable has a value here. Go's parser also knows a variable inside its own declaration and in the
    /// `else` of its block, where it has none.
    has_value: bool,
    usage: Usage,
}

impl Scope<'_> {
    fn new() -> Self {
        Self {
            variables: vec![Variable { name: b"$", has_value: true, usage: Usage::default() }],
            slots: 1,
            open_ranges: 0,
        }
    }
}

/// What ended a block.
enum Ending {
    Text,
    End(Span),
    /// The scanner stands just after the word.
    Else(Span),
}

impl Parser<'_> {
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > NESTING {
            bail!(self.scanner.span(), "the template is nested more than {NESTING} levels deep");
        }
        Ok(())
    }

    fn block(&mut self) -> Result<(Block, Ending)> {
        let first = self.nodes.len();
        let ending = loop {
            let (span, text) = self.scanner.text();
            self.parts += 1;
            if !text.is_empty() {
                self.nodes.push(self.text_node(span, text));
            }
            let Some(span) = self.scanner.open_action() else { break Ending::Text };
            if let Some(ending) = self.action(span)? {
                break ending;
            }
        };
        Ok((self.nodes.split_off(first).into(), ending))
    }

    /// The marks of `length` bytes of the template, from `span` on.
    fn marks_at(&self, span: Span, length: usize) -> Marks {
        let offset = (span.offset - self.start.offset) as usize;
        self.marks.slice(offset..offset + length)
    }

    fn text_node(&self, span: Span, text: &[u8]) -> Node {
        let marks = self.marks_at(span, text.len());
        if marks.is_empty() || text.trim_ascii().is_empty() {
            return Node::Text(span, text_of(text));
        }
        Node::Print(Expression { span, kind: Kind::Marked(Box::new(Kind::Text(text_of(text))), marks) })
    }

    fn action(&mut self, span: Span) -> Result<Option<Ending>> {
        if self.scanner.comment()? {
            return Ok(None);
        }
        self.scanner.skip_space();
        let keyword = self.scanner.keyword();
        let node = match keyword {
            "end" => return self.close().map(|()| Some(Ending::End(span))),
            "else" => return Ok(Some(Ending::Else(span))),
            "define" if self.depth > 0 => bail!(span, "`define` must not be inside another block"),
            "define" => {
                let name = self.template_name()?;
                self.close()?;
                return self.definition(span, keyword, name).map(|()| None);
            }
            "block" => {
                let name = self.template_name()?;
                let argument = Some(self.whole_pipeline(1)?);
                self.definition(span, keyword, name.clone())?;
                Node::Template(Box::new(Invocation { span, name, argument }))
            }
            "template" => {
                let name = self.template_name()?;
                self.scanner.skip_space();
                let argument = if self.scanner.close_action() { None } else { Some(self.whole_pipeline(1)?) };
                Node::Template(Box::new(Invocation { span, name, argument }))
            }
            "if" | "with" | "range" => self.branch(span, keyword)?,
            "break" | "continue" if self.scope.open_ranges == 0 => bail!(span, "`{keyword}` outside a `range`"),
            "break" => self.close().map(|()| Node::Break)?,
            "continue" => self.close().map(|()| Node::Continue)?,
            _ if self.starts_declaration() => Node::Set(self.whole_pipeline(1)?),
            _ => Node::Print(self.whole_pipeline(1)?),
        };
        self.nodes.push(node);
        Ok(None)
    }

    fn close(&mut self) -> Result<()> {
        self.scanner.skip_space();
        if self.scanner.close_action() { Ok(()) } else { Err(self.scanner.unexpected()) }
    }

    /// A pipeline that may set up to `variables` variables, and the end of its action.
    fn whole_pipeline(&mut self, variables: usize) -> Result<Expression> {
        let pipeline = self.pipeline(variables)?;
        self.close().map(|()| pipeline)
    }

    fn template_name(&mut self) -> Result<Text> {
        self.scanner.skip_space();
        match self.scanner.peek() {
            Some(b'"' | b'`') => self.scanner.quoted(),
            _ => bail!(self.scanner.span(), "a template's name must be in quotes; `include` takes a computed one"),
        }
    }

    fn branch(&mut self, span: Span, keyword: &str) -> Result<Node> {
        self.descend()?;
        let outer_variables = self.scope.variables.len();
        let ranges = usize::from(keyword == "range");
        let subject = self.whole_pipeline(1 + ranges)?;
        let own_variables = self.scope.variables.len();
        self.scope.open_ranges += ranges;
        let (body, ending) = self.block()?;
        self.scope.open_ranges -= ranges;
        self.scope.variables[own_variables..].iter_mut().for_each(|variable| variable.has_value = false);
        let otherwise = match ending {
            Ending::Text => return Err(no_end(span, keyword)),
            Ending::End(_) => Block::default(),
            Ending::Else(_) => self.otherwise(span, keyword)?,
        };
        self.scope.variables.truncate(outer_variables);
        self.depth -= 1;
        let branch = Box::new(Branch { subject, body, otherwise });
        Ok(match keyword {
            "if" => Node::If(branch),
            "with" => Node::With(branch),
            _ => Node::Range(branch),
        })
    }

    fn otherwise(&mut self, span: Span, keyword: &str) -> Result<Block> {
        self.scanner.skip_space();
        let here = self.scanner.span();
        match self.scanner.keyword() {
            "" => self.close().and_then(|()| self.last_block(span, keyword)),
            next if next == keyword && next != "range" => Ok(Box::new([self.branch(span, keyword)?])),
            next => bail!(here, "`else {next}` cannot follow `{keyword}`"),
        }
    }

    /// A block that only `end` may close.
    fn last_block(&mut self, span: Span, keyword: &str) -> Result<Block> {
        match self.block()? {
            (block, Ending::End(_)) => Ok(block),
            (_, Ending::Else(span)) => bail!(span, "unexpected `else`"),
            (_, Ending::Text) => Err(no_end(span, keyword)),
        }
    }

    fn definition(&mut self, span: Span, keyword: &str, name: Text) -> Result<()> {
        self.descend()?;
        let outer = std::mem::replace(&mut self.scope, Scope::new());
        let nodes = self.last_block(span, keyword)?;
        let body = Arc::new(Body { nodes, slots: std::mem::replace(&mut self.scope, outer).slots });
        self.depth -= 1;
        let place = *self.defined.entry(name.clone()).or_insert(self.definitions.len());
        match self.definitions.get_mut(place) {
            None => self.definitions.push((name, body)),
            Some((_, earlier)) if earlier.is_blank() => *earlier = body,
            Some(_) if body.is_blank() => {}
            Some(_) => bail!(span, "`{}` is defined twice in this file", String::from_utf8_lossy(&name)),
        }
        Ok(())
    }
}

fn no_end(span: Span, keyword: &str) -> Diagnostic {
    Diagnostic::error(span, format!("this `{keyword}` has no `end`"))
}
