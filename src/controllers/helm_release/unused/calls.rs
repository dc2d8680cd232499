//! What each function does with the values that it is given. A function that is not named here may print all of them.

use bstr::ByteSlice;

use super::reach::{Key, Reach, Thing, Things, is_text, other};
use crate::engines::template::syntax::{Arguments, Expression, Kind};

impl<'a> Reach<'a> {
    pub(super) fn arguments(&mut self, arguments: &'a Arguments, dot: &Things<'a>) -> Vec<Things<'a>> {
        arguments.written.iter().chain(arguments.piped.as_deref()).map(|it| self.evaluate(it, dot)).collect()
    }

    pub(super) fn call(&mut self, name: &str, arguments: &'a Arguments, dot: &Things<'a>) -> Things<'a> {
        let given = self.arguments(arguments, dot);
        let any = |given: &[Things<'a>]| given.iter().flatten().cloned().collect::<Things>();
        match (plain_name(name).as_str(), &given[..]) {
            ("not" | "empty" | "all" | "any" | "kindis" | "kindof" | "typeis" | "typeof" | "typeislike", _) => other(),
            ("and" | "or" | "default" | "coalesce" | "deepcopy" | "values", _) => any(&given),
            ("ternary", [one, two, _]) => one | two,
            ("required", [_, value]) | ("omit" | "pick" | "unset", [value, ..]) => value.clone(),
            ("index" | "get", [holder, keys @ ..]) => self.path(holder, keys),
            ("dig", [keys @ .., default, holder]) => &self.path(holder, keys) | default,
            ("haskey", [holder, keys @ ..]) => {
                self.path(holder, keys);
                other()
            }
            ("len" | "keys", _) => {
                self.each(&any(&given));
                other()
            }
            ("first" | "last", [list]) => self.each(list),
            ("pluck", [key, holders @ ..]) => {
                let found = self.path(&any(holders), std::slice::from_ref(key));
                self.make(vec![(None, found)])
            }
            ("list" | "tuple", _) => self.make((0..).map(|at| Some(Key::Index(at))).zip(given).collect()),
            ("append" | "push" | "prepend", [list, item]) => {
                let items = &self.each(list) | item;
                self.make(vec![(None, items)])
            }
            ("concat" | "compact" | "reverse" | "rest" | "initial", _) => {
                let items = self.each(&any(&given));
                self.make(vec![(None, items)])
            }
            ("dict", _) => {
                let key = |key: &Things<'a>| constants(key).filter(|keys| keys.len() == 1).map(|keys| keys[0]);
                self.make(given.chunks_exact(2).map(|pair| (key(&pair[0]), pair[1].clone())).collect())
            }
            ("merge" | "mergeoverwrite", _) if arguments.written.first().is_some_and(is_new_map) => any(&given),
            // These functions change a shared map, in which the added values cannot be followed. So those values count
            // as used.
            ("merge" | "mergeoverwrite" | "set", [target, added @ ..]) => {
                self.consume(&any(added));
                target | &other()
            }
            ("split" | "splitlist", [separator, text]) if text.iter().all(is_text) && separator.iter().all(is_text) => {
                let split = |text: &'a [u8]| texts(separator).flat_map(move |separator| text.split_str(separator));
                self.make(vec![(None, texts(text).flat_map(split).map(|key| Thing::Key(Key::Name(key))).collect())])
            }
            ("printf", [format, text])
                if text.iter().all(is_text) && *format == [Thing::Key(Key::Name(b"%s"))].into() =>
            {
                text.clone()
            }
            ("include", [name, argument]) => {
                let pieces = arguments.written.first().map(|it| self.pieces_of(it, dot)).unwrap_or_default();
                self.include(name, &pieces, argument)
            }
            ("tpl", [text, dot]) => {
                self.tpl(text, dot);
                other()
            }
            _ => {
                self.consume(&any(&given));
                other()
            }
        }
    }

    fn path(&mut self, holder: &Things<'a>, keys: &[Things<'a>]) -> Things<'a> {
        keys.iter().fold(holder.clone(), |holder, key| match constants(key) {
            Some(keys) => keys.into_iter().flat_map(|key| self.field(&holder, key)).collect(),
            None => self.each(&holder),
        })
    }

    /// A computed name may refer to any template whose name contains all the literal pieces.
    fn include(&mut self, name: &Things<'a>, pieces: &[&[u8]], dot: &Things<'a>) -> Things<'a> {
        let names: Vec<&[u8]> = match constants(name) {
            Some(keys) => {
                keys.into_iter().filter_map(|key| if let Key::Name(name) = key { Some(name) } else { None }).collect()
            }
            None => self
                .definitions
                .keys()
                .copied()
                .filter(|name| pieces.iter().all(|piece| name.contains_str(piece)))
                .collect(),
        };
        let printed: Things = names.into_iter().flat_map(|name| self.invoke(name, dot)).collect();
        if printed.is_empty() { other() } else { printed }
    }

    /// The texts that `print` or `printf` is given, less the verbs, and less what precedes a file's name in its chart.
    fn pieces_of(&mut self, expression: &'a Expression, dot: &Things<'a>) -> Vec<&'a [u8]> {
        match &expression.without_parentheses().kind {
            Kind::Call { name: "print" | "printf", arguments, .. } => {
                arguments.written.iter().flat_map(|it| self.pieces_of(it, dot)).collect()
            }
            Kind::Text(_) | Kind::Variable(_) | Kind::Fields { .. } => {
                let Some(&[Key::Name(text)]) = constants(&self.evaluate(expression, dot)).as_deref() else {
                    return Vec::new();
                };
                let parts = text.split_str("%").enumerate().map(|(at, part)| part.get(at.min(1)..).unwrap_or_default());
                parts.map(|part| part.rfind("templates/").map_or(part, |at| &part[at..])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn tpl(&mut self, text: &Things<'a>, dot: &Things<'a>) {
        self.consume(text);
        // A template text that is written out inside a chart's template is not among `texts`, so it may read anything.
        let reads = |thing: &Thing| matches!(thing, Thing::Key(Key::Name(text)) if text.contains_str("{{"));
        if text.iter().any(reads) {
            return self.consume(dot);
        }
        self.consume_all_but_tops(dot);
        self.texts.iter().for_each(|template| drop(self.body(&template.body, dot)));
    }

    /// `texts` holds only the texts that name `Values` or another template. Any other text given to `tpl` can read only
    /// what stands beside `Values`, so only that counts as used.
    fn consume_all_but_tops(&mut self, things: &Things<'a>) {
        for thing in things {
            match thing {
                Thing::Top(_) => {}
                Thing::Made(entries) => {
                    let beside = entries.iter().filter(|(key, _)| *key != Some(Key::Name(b"Values")));
                    beside.for_each(|(_, things)| self.consume_all_but_tops(things));
                }
                _ => self.consume(&[thing.clone()].into()),
            }
        }
    }
}

/// A function's name in lower case and without a leading `must`, so that `mustToJson` counts as `toJson`.
fn plain_name(name: &str) -> String {
    name.strip_prefix("must").unwrap_or(name).to_ascii_lowercase()
}

/// `None` unless all of `things` are constants.
fn constants<'a>(things: &Things<'a>) -> Option<Vec<Key<'a>>> {
    things.iter().map(|thing| if let Thing::Key(key) = thing { Some(*key) } else { None }).collect()
}

fn texts<'a>(things: &Things<'a>) -> impl Iterator<Item = &'a [u8]> {
    things.iter().filter_map(|thing| if let Thing::Key(Key::Name(text)) = thing { Some(*text) } else { None })
}

fn is_new_map(expression: &Expression) -> bool {
    match &expression.kind {
        Kind::Group(inner) => is_new_map(inner),
        Kind::Call { name, .. } => matches!(plain_name(name).as_str(), "dict" | "deepcopy" | "fromyaml" | "fromjson"),
        _ => false,
    }
}
