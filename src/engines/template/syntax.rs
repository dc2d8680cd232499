//! A parsed template. Variables are resolved to slots and functions to their code, so running it looks up neither.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::functions::Function;
use super::marks::Marks;
use super::value::Text;
use crate::base::diag::Span;

/// One file or string, and the templates that it defines.
pub struct Template {
    pub body: Arc<Body>,
    pub definitions: Vec<(Text, Arc<Body>)>,
    /// How many operands and stretches of text it has. A run's budget is charged by this number.
    pub(super) parts: usize,
}

pub struct Body {
    pub nodes: Block,
    /// How many variables are alive at once. Slot 0 is `$`.
    pub slots: usize,
}

impl Body {
    /// Whether the body is only white space. A blank definition does not replace an earlier definition.
    pub fn is_blank(&self) -> bool {
        self.nodes.iter().all(|node| matches!(node, Node::Text(_, text) if text.trim_ascii().is_empty()))
    }
}

pub type Block = Box<[Node]>;

#[repr(u8)]
pub enum Node {
    Text(Span, Text),
    Print(Expression),
    /// An action that sets a variable, and so prints nothing.
    Set(Expression),
    If(Box<Branch>),
    With(Box<Branch>),
    Range(Box<Branch>),
    Template(Box<Invocation>),
    Break,
    Continue,
}

pub struct Branch {
    pub subject: Expression,
    pub body: Block,
    pub otherwise: Block,
}

/// `{{ template NAME ARGUMENT }}`
pub struct Invocation {
    pub span: Span,
    pub name: Text,
    pub argument: Option<Expression>,
}

pub struct Expression {
    pub span: Span,
    pub kind: Kind,
}

impl Expression {
    #[inline]
    pub fn without_parentheses(&self) -> &Self {
        let mut expression = self;
        while let Kind::Group(inner) = &expression.kind {
            expression = inner;
        }
        expression
    }
}

#[repr(u8)]
pub enum Kind {
    Dot,
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    /// A constant, or a stretch of text, that is written in a marked part of the template.
    Marked(Box<Kind>, Marks),
    Variable(usize),
    /// `.a.b`, `$x.a` or `(...).a`. With no receiver it starts from the dot. The last name may be a method.
    Fields {
        receiver: Option<Box<Expression>>,
        names: Vec<Text>,
        arguments: Arguments,
    },
    Call {
        function: &'static Function,
        name: &'static str,
        arguments: Arguments,
    },
    /// A pipeline in parentheses.
    Group(Box<Expression>),
    /// `$x := VALUE` or `$x = VALUE`. Only `range` has a slot for the key.
    Store {
        key: Option<usize>,
        slot: usize,
        value: Box<Expression>,
        usage: Usage,
    },
    /// A mistake that Go reports only if it is reached.
    Fault(String),
}

/// Whether any expression reads a variable. The variable's assignments share this flag, since the parser may meet the
/// read after them.
#[derive(Clone, Default)]
pub struct Usage(Arc<AtomicBool>);

impl Usage {
    pub(super) fn note_read(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn is_read(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub struct Arguments {
    pub written: Box<[Expression]>,
    /// The stage before a `|`. It is evaluated first, and passed last.
    pub piped: Option<Box<Expression>>,
}

impl Arguments {
    pub fn count(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}
