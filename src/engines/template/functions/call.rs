//! What a function is given: its arguments, checked as Go checks them, and the state of the run.

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;
use jiff::Timestamp;
use rand::rngs::StdRng;

use super::{Lookup, Pattern, wrong_count};
use crate::base::diag::Span;
use crate::engines::template::budget::{BYTE, Budget, ITEM};
use crate::engines::template::entropy::Cryptography;
use crate::engines::template::map::{Cycles, Entry, Map, MapType};
use crate::engines::template::recorder::Recorder;
use crate::engines::template::value::{IntType, ListType, Nil, Text, Value};
use crate::engines::template::{Dependence, Dialect, Engine, Entropy, Options, known_json, print};

/// The part of a run that functions can reach.
pub struct Context<'a> {
    pub(in crate::engines::template) engine: &'a Engine,
    pub(in crate::engines::template) budget: Budget,
    pub(in crate::engines::template) recorder: Option<RefCell<Recorder<'a>>>,
    pub(in crate::engines::template) dependence: RefCell<Dependence>,
    pub(super) entropy: Entropy,
    generator: RefCell<Option<StdRng>>,
    /// Whether results get the marks of their arguments, and generated values get marks of their own.
    pub(in crate::engines::template) follows_marks: bool,
    /// How often a function has used randomness or the clock.
    pub(in crate::engines::template) draws: Cell<usize>,
    /// The patterns whose compilation this run's budget has been charged for.
    pub(super) patterns: RefCell<HashMap<Text, Arc<Pattern>>>,
    pub(in crate::engines::template) known_json: RefCell<known_json::OfMaps>,
    cycles: Cycles,
    pub(in crate::engines::template) lookup: Option<Lookup<'a>>,
    pub(in crate::engines::template) provided: Value,
}

impl<'a> Context<'a> {
    pub(in crate::engines::template) fn new(engine: &'a Engine, entropy: Entropy) -> Self {
        let (recorder, dependence, draws, patterns, known_json, cycles) = Default::default();
        let (budget, generator) = (Budget::new(engine.options.work), entropy.generator().into());
        Self {
            engine,
            budget,
            recorder,
            dependence,
            entropy,
            generator,
            follows_marks: false,
            draws,
            patterns,
            known_json,
            cycles,
            lookup: None,
            provided: Value::NULL,
        }
    }

    pub(in crate::engines::template) fn options(&self) -> &'a Options {
        &self.engine.options
    }

    #[inline]
    pub(in crate::engines::template) fn note_read(&self, map: &Map, entry: &Entry) {
        if let Some(recorder) = &self.recorder {
            recorder.borrow_mut().note_read(map, entry);
        }
    }

    /// The value of a key that the template names.
    #[inline]
    pub(in crate::engines::template) fn read(&self, map: &Map, key: &[u8]) -> Option<Value> {
        map.find(key, |entry| {
            self.note_read(map, entry);
            entry.value.clone()
        })
    }
}

/// One call. The arguments have been counted, so they are safe to index.
///
/// Each accessor charges the budget for one pass over its argument. A function that does more must `spend` the rest.
pub struct Call<'a, 'run> {
    pub arguments: &'a [Value],
    pub(in crate::engines::template) context: &'a Context<'run>,
}

impl<'a> Call<'a, '_> {
    pub fn budget(&self) -> &Budget {
        &self.context.budget
    }

    /// See `Run::provide`.
    pub fn provided(&self) -> &Value {
        &self.context.provided
    }

    #[inline]
    pub fn spend(&self, work: usize) -> Result<(), String> {
        self.context.budget.spend(work)
    }

    /// Counts the arguments of a method.
    pub fn takes(&self, count: usize) -> Result<(), String> {
        if self.arguments.len() == count { Ok(()) } else { Err(wrong_count("", count, self.arguments.len())) }
    }

    pub(super) fn is_helm(&self) -> bool {
        self.context.options().dialect == Dialect::Helm
    }

    #[cold]
    pub fn wrong_type(&self, index: usize, wanted: &str) -> String {
        format!("argument {} must be {wanted}, not {}", index + 1, self.arguments[index].description())
    }

    #[inline]
    pub fn text(&self, index: usize) -> Result<&'a Text, String> {
        match self.arguments[index].plain() {
            Value::Text(text) => self.spend(text.len() * BYTE).map(|()| text),
            _ => Err(self.wrong_type(index, "a string")),
        }
    }

    /// An argument as UTF-8. It costs more of the budget than its bytes do, since work on characters takes longer.
    pub fn string(&self, index: usize) -> Result<Cow<'a, str>, String> {
        let text = self.text(index)?;
        self.spend(text.len() * 8 * BYTE).map(|()| text.to_str_lossy())
    }

    /// Any value, as `toString` gives it.
    pub fn printed(&self, index: usize) -> Result<Text, String> {
        print::to_text(&self.arguments[index], self.budget())
    }

    pub fn int(&self, index: usize) -> Result<i64, String> {
        match *self.arguments[index].plain() {
            Value::Int(number, kind) if kind == IntType::Int || !self.is_helm() => Ok(number),
            _ => Err(self.wrong_type(index, "an integer")),
        }
    }

    pub fn count(&self, index: usize) -> Result<usize, String> {
        usize::try_from(self.int(index)?).map_err(|_| format!("argument {} must not be negative", index + 1))
    }

    /// An argument as a list. The budget is charged for copying or comparing its items.
    pub fn list(&self, index: usize) -> Result<&'a [Value], String> {
        let items = self.unpaid_list(index)?;
        self.spend(size_of_val(items) * BYTE).map(|()| items)
    }

    pub(super) fn unpaid_list(&self, index: usize) -> Result<&'a [Value], String> {
        match &self.arguments[index] {
            Value::List(items, _) => Ok(items),
            _ => Err(self.wrong_type(index, "a list")),
        }
    }

    /// An argument as a dict. A missing value counts as an empty dict, except in Helm when it comes straight from a
    /// field.
    #[inline]
    pub fn dict(&self, index: usize) -> Result<Cow<'a, Map>, String> {
        match &self.arguments[index] {
            Value::Map(map, MapType::Any | MapType::Values) => Ok(Cow::Borrowed(map)),
            Value::Map(map, MapType::Strings) if !self.is_helm() => Ok(Cow::Borrowed(map)),
            Value::Nil(Nil::Element) if self.is_helm() => Err(self.wrong_type(index, "a dict")),
            Value::Nil(_) | Value::Map(_, MapType::Nil) => Ok(Cow::Owned(Map::default())),
            _ => Err(self.wrong_type(index, "a dict")),
        }
    }

    /// The entries of `map`. The budget is charged for copying or comparing them.
    pub(super) fn entries<'m>(&self, map: &'m Map) -> Result<Ref<'m, [Entry]>, String> {
        self.budget().copy_entries(map.len()).map(|()| map.entries())
    }

    /// An entry whose key is the text `key` of the argument at `index`, with the marks of that argument.
    #[inline]
    pub(super) fn entry(&self, index: usize, key: Text, value: Value) -> Entry {
        match &self.arguments[index] {
            Value::Marked(marked) if marked.text().is_some() => {
                Entry { marked_key: Some(marked.clone()), ..Entry::new(key, value) }
            }
            Value::Marked(marked) => {
                let marked_key = marked.marks.iter().fold(key.into(), |key: Value, (_, mark)| key.with_mark(mark));
                Entry::with_key(marked_key, value, Span::NONE)
            }
            _ => Entry::new(key, value),
        }
    }

    /// Changes a map in place.
    pub(super) fn put(&self, map: &Map, entry: Entry) -> Result<(), String> {
        if entry.value.is_collection() {
            self.context.cycles.watch(map);
        }
        self.spend(2 * ITEM + map.put(entry))
    }

    /// Sprig gives a nil slice where it finds nothing, which JSON and YAML write as `null`.
    pub(super) fn list_or_nil(&self, items: Vec<Value>, kind: ListType) -> Value {
        let nil = if kind == ListType::Strings { ListType::NilStrings } else { ListType::Nil };
        Value::list_of(if items.is_empty() && self.is_helm() { nil } else { kind }, items)
    }

    pub(super) fn makes_stand_ins(&self) -> bool {
        self.context.entropy.cryptography == Cryptography::StandIns
    }

    fn note_draw(&self) {
        self.context.dependence.borrow_mut().uses_entropy = true;
        self.context.draws.set(self.context.draws.get() + 1);
    }

    pub(super) fn now(&self) -> Timestamp {
        self.note_draw();
        self.context.entropy.now
    }

    pub(super) fn generator(&self) -> Result<RefMut<'a, StdRng>, String> {
        self.note_draw();
        let generator = RefMut::filter_map(self.context.generator.borrow_mut(), Option::as_mut);
        generator.map_err(|_| "the system has no source of randomness".into())
    }
}
