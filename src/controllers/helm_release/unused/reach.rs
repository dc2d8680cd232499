//! Walks every branch of a chart's templates, with the set of things that each expression may stand for.

use std::collections::BTreeSet;
use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::tree::{Place, Tree};
use crate::base::diag::Str;
use crate::engines::helm::Package;
use crate::engines::template::syntax::{Body, Branch, Expression, Kind, Node};
use crate::engines::template::{Engine, Template};

/// If the walk passes either of these limits, nothing is reported.
const MOST_STEPS: usize = 5_000_000;
const DEEPEST: usize = 200;

const LONGEST_PATH: usize = 16;

/// A chart, as the top `.` of its templates.
pub struct Scope<'a> {
    pub package: &'a Package,
    pub values: Place,
    /// The number of each subchart, with its name or alias.
    pub subcharts: Vec<(&'a Str, usize)>,
}

/// One thing that an expression may stand for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Thing<'a> {
    /// The top `.` of the scope with this index.
    Top(usize),
    Subcharts(usize),
    Value(Place),
    Key(Key<'a>),
    /// A dict or a list that a template made. An entry whose key is not known has none.
    Made(Rc<[(Option<Key<'a>>, Things<'a>)]>),
    /// Anything that holds none of the user's values, or only some that count as used already.
    Other,
}

/// A constant, which may be used to look something up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key<'a> {
    Name(&'a [u8]),
    Index(i64),
}

pub type Things<'a> = BTreeSet<Thing<'a>>;

pub fn other<'a>() -> Things<'a> {
    [Thing::Other].into()
}

pub fn is_text(thing: &Thing) -> bool {
    matches!(thing, Thing::Key(Key::Name(_)))
}

/// Whether no branch prints anything.
fn is_silent(nodes: &[Node]) -> bool {
    nodes.iter().all(|node| match node {
        Node::Text(_, text) => text.is_empty(),
        Node::Print(_) | Node::Template(_) => false,
        Node::If(it) | Node::With(it) | Node::Range(it) => is_silent(&it.body) && is_silent(&it.otherwise),
        Node::Set(_) | Node::Break | Node::Continue => true,
    })
}

pub struct Reach<'a> {
    pub(super) tree: Tree,
    scopes: &'a [Scope<'a>],
    /// The named templates, all of each name. A file is listed under its name in its chart.
    pub(super) definitions: HashMap<&'a [u8], Vec<&'a Body>>,
    /// The texts among the values and files that `tpl` may be given.
    pub(super) texts: &'a [Template],
    /// What each template prints for an argument, once it has been visited with that argument.
    visited: HashMap<(*const Body, Things<'a>), Things<'a>>,
    variables: Vec<Things<'a>>,
    steps: usize,
    depth: usize,
}

impl<'a> Reach<'a> {
    /// `None` if the templates cannot be followed to their end.
    pub fn run(engine: &'a Engine, scopes: &'a [Scope<'a>], texts: &'a [Template], tree: Tree) -> Option<Tree> {
        let (definitions, visited, variables) = Default::default();
        let mut reach = Self { tree, scopes, definitions, texts, visited, variables, steps: 0, depth: 0 };
        let mut files = Vec::new();
        for (at, Scope { package, .. }) in scopes.iter().enumerate() {
            for file in &package.templates {
                let template = file.parsed(engine).ok()?;
                reach.define(template);
                reach.definitions.entry(file.name.as_bytes()).or_default().push(&template.body);
                files.push((at, &*template.body));
            }
        }
        texts.iter().for_each(|template| reach.define(template));
        files.into_iter().for_each(|(at, body)| drop(reach.body(body, &[Thing::Top(at)].into())));
        (!reach.is_pointless()).then_some(reach.tree)
    }

    fn define(&mut self, template: &'a Template) {
        template.definitions.iter().for_each(|(name, body)| self.definitions.entry(name).or_default().push(body));
    }

    fn is_pointless(&self) -> bool {
        self.steps > MOST_STEPS || self.tree.is_all_used()
    }

    /// Returns what it prints, as far as that is a constant.
    pub(super) fn body(&mut self, body: &'a Body, dot: &Things<'a>) -> Things<'a> {
        let visit = (std::ptr::from_ref(body), dot.clone());
        if self.is_pointless() || self.visited.contains_key(&visit) {
            return self.visited.get(&visit).cloned().unwrap_or_else(other);
        }
        self.visited.insert(visit.clone(), other());
        let outer = std::mem::replace(&mut self.variables, vec![Things::new(); body.slots.max(1)]);
        self.variables[0] = dot.clone();
        let mut printed = other();
        match body.nodes.split_last() {
            Some((Node::Print(last), before)) if is_silent(before) => {
                self.block(before, dot);
                let things = self.evaluate(last, dot);
                self.consume(&things);
                if things.iter().all(is_text) {
                    printed = things;
                }
            }
            _ => self.block(&body.nodes, dot),
        }
        self.variables = outer;
        self.visited.insert(visit, printed.clone());
        printed
    }

    /// Runs `walk` one level deeper, unless that is past the limits.
    fn descend<T: Default>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += if self.depth > DEEPEST { MOST_STEPS } else { 1 };
        if self.is_pointless() {
            return T::default();
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }

    fn block(&mut self, nodes: &'a [Node], dot: &Things<'a>) {
        for node in nodes {
            self.descend(|reach| match node {
                Node::Print(expression) => {
                    let printed = reach.evaluate(expression, dot);
                    reach.consume(&printed);
                }
                Node::Set(expression) => drop(reach.evaluate(expression, dot)),
                Node::If(branch) | Node::With(branch) | Node::Range(branch) => reach.branch(node, branch, dot),
                Node::Template(invocation) => {
                    let argument = invocation.argument.as_ref().map_or_else(other, |it| reach.evaluate(it, dot));
                    reach.invoke(&invocation.name, &argument);
                }
                Node::Text(..) | Node::Break | Node::Continue => {}
            });
        }
    }

    fn branch(&mut self, node: &'a Node, branch: &'a Branch, dot: &Things<'a>) {
        let subject = self.evaluate(&branch.subject, dot);
        match node {
            Node::With(_) => self.perhaps(&branch.body, &subject),
            Node::Range(_) => {
                let items = self.each(&subject);
                // The loop's body is walked several times. The second turn sees what the first has set, and each
                // further turn may lead a level deeper into the values.
                for turn in 0..LONGEST_PATH {
                    let before = self.held_places();
                    if let Kind::Store { key, slot, .. } = branch.subject.kind {
                        key.into_iter().for_each(|key| self.variables[key] = other());
                        self.variables[slot] = items.clone();
                    }
                    self.perhaps(&branch.body, &items);
                    if turn > 0 && self.held_places() == before {
                        break;
                    }
                }
            }
            _ => self.perhaps(&branch.body, dot),
        }
        self.perhaps(&branch.otherwise, dot);
    }

    fn held_places(&self) -> Vec<Place> {
        let place = |thing: &Thing| if let Thing::Value(place) = thing { Some(*place) } else { None };
        self.variables.iter().flatten().filter_map(place).collect()
    }

    /// Walks a block that may or may not run. Afterwards a variable may hold what it held before, or what the block
    /// gave it.
    fn perhaps(&mut self, nodes: &'a [Node], dot: &Things<'a>) {
        if !nodes.is_empty() {
            let before = self.variables.clone();
            self.steps += before.len();
            self.block(nodes, dot);
            self.variables.iter_mut().zip(before).for_each(|(now, mut before)| now.append(&mut before));
        }
    }

    pub(super) fn invoke(&mut self, name: &[u8], dot: &Things<'a>) -> Things<'a> {
        // A file is included by a name that starts with its chart's.
        let file = name.rfind("/templates/").map(|at| &name[at + 1..]);
        let bodies = self.definitions.get(name).or_else(|| self.definitions.get(file?)).cloned();
        bodies.map_or_else(other, |bodies| bodies.into_iter().flat_map(|body| self.body(body, dot)).collect())
    }

    pub(super) fn evaluate(&mut self, expression: &'a Expression, dot: &Things<'a>) -> Things<'a> {
        self.descend(|reach| match &expression.kind {
            Kind::Dot => dot.clone(),
            Kind::Text(text) => [Thing::Key(Key::Name(text))].into(),
            Kind::Int(index) => [Thing::Key(Key::Index(*index))].into(),
            Kind::Variable(slot) => reach.variables[*slot].clone(),
            Kind::Group(inner) => reach.evaluate(inner, dot),
            Kind::Store { slot, value, .. } => {
                reach.variables[*slot] = reach.evaluate(value, dot);
                reach.variables[*slot].clone()
            }
            Kind::Fields { receiver, names, arguments } => {
                reach.arguments(arguments, dot).iter().for_each(|argument| reach.consume(argument));
                let receiver = receiver.as_ref().map_or_else(|| dot.clone(), |it| reach.evaluate(it, dot));
                names.iter().fold(receiver, |things, name| reach.field(&things, Key::Name(name)))
            }
            Kind::Call { name, arguments, .. } => reach.call(name, arguments, dot),
            _ => other(),
        })
    }

    pub(super) fn field(&mut self, things: &Things<'a>, key: Key) -> Things<'a> {
        let mut found = Things::new();
        self.steps += things.len();
        for thing in things {
            match (thing, key) {
                (Thing::Top(at), Key::Name(b"Values")) => found.extend([Thing::Value(self.scopes[*at].values)]),
                (Thing::Top(at), Key::Name(b"Subcharts")) => found.extend([Thing::Subcharts(*at)]),
                (Thing::Top(_) | Thing::Value(_), Key::Name(b"AsMap")) => found.extend([thing.clone()]),
                (Thing::Top(_) | Thing::Value(_), Key::Name(b"YAML" | b"Table" | b"PathValue")) => {
                    self.consume(&[thing.clone()].into());
                }
                (Thing::Subcharts(at), Key::Name(name)) => {
                    let named = self.scopes[*at].subcharts.iter().filter(|(key, _)| key.as_bytes() == name);
                    found.extend(named.map(|(_, inner)| Thing::Top(*inner)));
                }
                (Thing::Value(place), Key::Name(name)) => {
                    found.extend(self.tree.read(*place, &name.to_str_lossy()).into_iter().map(Thing::Value));
                    // The chart's defaults may have the key too.
                    found.insert(Thing::Other);
                }
                (Thing::Value(_), Key::Index(_)) => found.extend(self.each(&[thing.clone()].into())),
                (Thing::Made(entries), _) => {
                    let fitting = entries.iter().filter(|(own, _)| own.is_none_or(|own| own == key));
                    found.extend(fitting.flat_map(|(_, things)| things.iter().cloned()));
                }
                _ => found.extend([Thing::Other]),
            }
        }
        if found.is_empty() { other() } else { found }
    }

    /// The items or values of all of `things`.
    pub(super) fn each(&mut self, things: &Things<'a>) -> Things<'a> {
        let mut found = Things::new();
        for thing in things {
            match thing {
                Thing::Top(at) => {
                    found.extend([Thing::Value(self.scopes[*at].values), Thing::Subcharts(*at), Thing::Other])
                }
                Thing::Subcharts(at) => found.extend(self.scopes[*at].subcharts.iter().map(|(_, at)| Thing::Top(*at))),
                Thing::Value(place) => {
                    found.extend(self.tree.read_each(*place).into_iter().map(Thing::Value).chain([Thing::Other]))
                }
                Thing::Made(entries) => found.extend(entries.iter().flat_map(|(_, things)| things.iter().cloned())),
                Thing::Key(_) | Thing::Other => found.extend([Thing::Other]),
            }
        }
        self.steps += found.len();
        if found.is_empty() { other() } else { found }
    }

    /// Counts each of `things` as read in full, since any part of it may reach the output.
    pub(super) fn consume(&mut self, things: &Things<'a>) {
        for thing in things {
            self.descend(|reach| match thing {
                Thing::Top(at) | Thing::Subcharts(at) => reach.tree.use_whole(reach.scopes[*at].values),
                Thing::Value(place) => reach.tree.use_whole(*place),
                Thing::Made(entries) => entries.iter().for_each(|(_, things)| reach.consume(things)),
                Thing::Key(_) | Thing::Other => {}
            });
        }
    }

    /// A dict or list. A loop or a recursion may nest them without end, so one that grows large counts as consumed.
    pub(super) fn make(&mut self, entries: Vec<(Option<Key<'a>>, Things<'a>)>) -> Things<'a> {
        const LARGEST: usize = 2000;
        const DEEPEST_MADE: usize = 6;
        fn size(things: &Things, depth: usize) -> usize {
            let of_one = |thing: &Thing| match thing {
                Thing::Made(_) if depth == DEEPEST_MADE => LARGEST,
                Thing::Made(entries) => 1 + entries.iter().map(|(_, things)| size(things, depth + 1)).sum::<usize>(),
                _ => 1,
            };
            things.iter().map(of_one).sum()
        }
        let made = [Thing::Made(entries.into())].into();
        let size = size(&made, 0);
        self.steps += size;
        if size < LARGEST {
            return made;
        }
        self.consume(&made);
        other()
    }
}
