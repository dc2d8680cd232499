//! The values of a HelmRelease: `valuesFrom` in order, then `values`.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use super::{LoadedChart, ValuesReference};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Spanned, Str};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Node, json};
use crate::engines::flux::sops;
use crate::engines::flux::unknown::{self, Unknown};
use crate::engines::helm::{SetFlag, SetForm, ValueType, Values, merged};
use crate::engines::secrecy::{self, Redactor};
use crate::engines::template::marks::{Mark, Marks, NodeMarks, Source};
use crate::engines::template::{Budget, Work};
use crate::engines::template::{Entry, Map, Value};
use crate::files::vfs::SourceText;

/// All the values of a release.
#[derive(Clone)]
pub struct Layers {
    /// What `upgrade.preserveValues` keeps of the last release, weakest first.
    pub preserved: Vec<Layer>,
    /// The layers of `valuesFrom` or of values files, weakest first.
    pub referenced: Vec<Layer>,
    pub inline: Layer,
    /// Each of these layers sets one value, after all other layers are merged. A HelmRelease has none.
    pub flags: Vec<Layer>,
}

/// One source of values.
#[derive(Clone)]
pub struct Layer {
    /// The layer's name in `explain`, such as `valuesFrom ConfigMap/web`.
    pub name: String,
    /// A map, or the text that `target` is set to.
    pub node: Node,
    /// The scalar of a ConfigMap or Secret that it was read from.
    pub holder: Span,
    /// Which of its keys and values are secret or unknown.
    pub(super) marks: NodeMarks,
    pub(super) target: Option<Target>,
}

/// The one value that a layer sets.
#[derive(Clone)]
pub(super) struct Target {
    pub path: Text,
    /// `None` for Flux's own rule: as `--set`, unless the data is in quotes.
    value_type: Option<ValueType>,
}

/// Which of a layer's values are secret.
#[derive(Clone)]
pub enum Hidden {
    All,
    /// These texts, wherever they stand in a value.
    Parts(Vec<Str>),
}

impl Hidden {
    /// `source` is the text that `values` were parsed from, if a secret may span several of them.
    fn marks_of(&self, values: &Node, source: Option<&str>) -> NodeMarks {
        let mut marks = NodeMarks::default();
        match self {
            Self::All => {
                let secret = Mark::new(Source::Secret);
                marks.add(values, |text| {
                    if !unknown::is_in(text) {
                        return Marks::whole(text.len(), secret.clone());
                    }
                    let is_stand_in = Unknown::ALL.iter().any(|unknown| text == unknown.stand_in());
                    secrecy::find_marks(text, if is_stand_in { &[] } else { std::slice::from_ref(text) })
                });
            }
            Self::Parts(secrets) => {
                if let Some(source) = source {
                    marks = NodeMarks::of_parsed(source, &secrecy::find_marks(source, secrets), values);
                }
                marks.add(values, |text| secrecy::find_marks(text, secrets));
            }
        }
        marks
    }
}

impl Layer {
    pub fn inline(values: Option<&Node>, secrets: Vec<Str>) -> Self {
        let node = values.cloned().unwrap_or_else(|| Node::map([], Span::NONE));
        let marks = Hidden::Parts(secrets).marks_of(&node, None);
        Self { name: "values".into(), node, holder: Span::NONE, marks, target: None }
    }

    /// One document of a file that holds no secret.
    pub fn of_file(name: String, document: Node) -> Self {
        Self { name, node: document, holder: Span::NONE, marks: NodeMarks::default(), target: None }
    }

    pub fn of_flag(SetFlag { path, value, value_type }: SetFlag, secrets: Vec<Str>) -> Self {
        let node = Node::string(value.value, value.span);
        let marks = Hidden::Parts(secrets).marks_of(&node, None);
        let target = Some(Target { path, value_type: Some(value_type) });
        Self { name: "parameters".into(), node, holder: value.span, marks, target }
    }

    /// This layer for use in another run, in which its spans would mean nothing.
    pub(super) fn preserved(&self) -> Self {
        let mut node = self.node.clone();
        node.for_each_mut(&mut |node| {
            node.span = Span::NONE;
            for entry in node.as_map_mut().map(|map| map.items_mut()).unwrap_or_default() {
                entry.key_span = Span::NONE;
            }
        });
        let mut marks = NodeMarks::default();
        self.marks.iter().for_each(|(_, text, own)| marks.insert(Span::NONE, text, own.clone()));
        let target =
            self.target.clone().map(|target| Target { path: Text::new(target.path.value, Span::NONE), ..target });
        Self { name: "upgrade.preserveValues".into(), node, holder: Span::NONE, marks, target }
    }

    /// `data` is what the key of `reference` holds. `None` if it is a whole file of which nothing is known.
    pub fn referenced(
        reference: &Spanned<ValuesReference>,
        data: Spanned<Str>,
        hidden: Hidden,
        files: &Files,
    ) -> Result<Option<Self>> {
        let (name, holder) = (format!("valuesFrom {}/{}", reference.kind, reference.name), data.span);
        let is_encrypted = sops::is_ciphertext(&data);
        if !reference.target_path.is_empty() {
            let text = if is_encrypted { Unknown::Encrypted.stand_in().into() } else { unknown::with_stand_ins(&data) };
            let node = Node::string(text, holder);
            let marks = hidden.marks_of(&node, None);
            let value_type = reference.is_literal.then_some(ValueType::Literal);
            let target = Target { path: reference.target_path.clone(), value_type };
            return Ok(Some(Self { name, node, holder, marks, target: Some(target) }));
        }
        let text = Arc::new(unknown::with_stand_ins(&data).to_string());
        let start = files.add_embedded(holder, text.clone());
        if matches!(hidden, Hidden::All) {
            files.mark_secret(start);
        }
        let mut node = yaml::parse_first(&text, start, Dialect::Config)?;
        if is_encrypted && !with_stand_ins_for_ciphertext(&mut node) || unknown::is_in(node.text()) {
            return Ok(None);
        }
        match node.as_map() {
            None if node.is_null() => node = Node::map([], holder),
            None => return Err(node.expected("a map of values").with_help("to set one value, give `targetPath`")),
            Some(_) => {}
        }
        let marks = hidden.marks_of(&node, Some(&text));
        Ok(Some(Self { name, node, holder, marks, target: None }))
    }

    /// Marks each plain value that `is_wanted` as an input, so that a run shows where it goes. `false` if there is none.
    pub(super) fn follow_values(&mut self, is_wanted: impl Fn(&Str) -> bool) -> bool {
        let (mut pending, mut has_any) = (vec![&self.node], false);
        while let Some(node) = pending.pop() {
            pending.extend(node.children());
            let text = node.value_text();
            if !text.is_empty() && self.marks.of_node(node).is_none() && is_wanted(&text) {
                self.marks.insert(node.span, &text, Marks::whole(text.len(), Mark::new(Source::Input(text.clone()))));
                has_any = true;
            }
        }
        has_any
    }

    /// Whether a key or value of `node`, which is part of this layer, is secret.
    pub(super) fn has_secret_in(&self, node: &Node) -> bool {
        let mut has_secret = false;
        node.for_each_text(&mut |span, text| has_secret |= self.marks.is_secret(span, text));
        has_secret
    }

    /// Sets a value as `--set PATH=DATA` or a related flag does. With `--set`, commas split and numbers are typed.
    fn set(&self, target: &Target, values: &Map, files: &Files, budget: &Budget) -> Result<()> {
        let data = self.node.text();
        let is_quoted = ['"', '\''].iter().any(|quote| data.starts_with(*quote) && data.ends_with(*quote));
        let content = |_: &str, _| Ok(data.as_bytes().to_vec());
        let (data, form) = match target.value_type {
            None if is_quoted => (data.trim_matches(['"', '\'']), SetForm::String),
            None | Some(ValueType::Guessed) => (data, SetForm::Typed),
            Some(ValueType::String) => (data, SetForm::String),
            Some(ValueType::Literal) => (data, SetForm::Literal),
            Some(ValueType::FileContent) => ("file", SetForm::File(&content)),
        };
        let source = SourceText::new(files, Path::new("<targetPath>"), format!("{}={data}", target.path));
        Values::from(values.clone()).set(&source, form, budget).map_err(|error| {
            let message = format!("cannot set `{}` from {}: {}", target.path, self.name, error.message);
            let help = "Flux reads the value as `--set` does; `literal: true` takes it as it is";
            let help = target.value_type.is_none().then(|| help.into()).filter(|_| !budget.is_spent());
            Diagnostic::error(target.path.span, message).with_optional_help(help)
        })?;
        let mark = self.marks.of_node(&self.node).and_then(|marks| marks.joined(self.node.text().as_bytes()));
        let assignment = Assignment { source: source.start, holder: self.holder, path: &target.path, mark };
        assignment.claim(&values.clone().into());
        Ok(())
    }
}

/// SOPS leaves the keys of a YAML file readable. `false` if it encrypted the text as a whole.
fn with_stand_ins_for_ciphertext(node: &mut Node) -> bool {
    if node.as_map_mut().and_then(|map| map.remove("sops")).is_none()
        || node.entries().len() == 1 && node.get("data").is_some()
    {
        return false;
    }
    node.for_each_mut(&mut |node| {
        if sops::is_ciphertext(node.text()) {
            *node = Node::string(Unknown::Encrypted.stand_in(), node.span);
        }
    });
    true
}

/// One `targetPath` that has been set.
struct Assignment<'a> {
    /// The start of the text `PATH=DATA`, which is in no file.
    source: Span,
    holder: Span,
    path: &'a str,
    mark: Option<Mark>,
}

impl Assignment<'_> {
    /// Gives what was set in `value` the place and the mark of the data.
    fn claim(&self, value: &Value) -> Value {
        match (value, &self.mark) {
            (Value::List(items, kind), _) => Value::list_of(*kind, items.iter().map(|item| self.claim(item))),
            (Value::Map(map, _), _) => {
                let is_set = |entry: &&Entry| entry.span.file == self.source.file;
                let set: Vec<_> = map.entries().iter().filter(is_set).cloned().collect();
                for entry in set {
                    // After a comma, the data sets keys of its own.
                    let is_from_data = !self.path.replace('\\', "").contains(&*String::from_utf8_lossy(&entry.key));
                    let key = if is_from_data { self.claim(&entry.key_value()) } else { entry.key_value() };
                    map.put(Entry::with_key(key, self.claim(&entry.value), self.holder));
                }
                value.clone()
            }
            (_, Some(mark)) if !value.marks().has(&Source::Secret) => value.with_mark(mark),
            _ => value.clone(),
        }
    }
}

impl Layers {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.preserved.iter().chain(&self.referenced).chain([&self.inline]).chain(&self.flags)
    }

    /// A `targetPath` beats `values` only by changing a map that it shares with them, as in `ChartValuesFromReferences`
    /// of fluxcd/pkg. So the maps here are shared just as they are there.
    pub(super) fn merge(&self, files: &Files, account: &Account) -> Result<Values> {
        let mut budget = Budget::new(Work::STRING);
        budget.charge_to(account, 0);
        let as_map = |layer: &Layer| layer.marks.value_of(&layer.node).as_map().cloned().unwrap_or_default();
        let (inline, mut result) = (as_map(&self.inline), Map::default());
        let mut preserved = Map::default();
        for layer in &self.preserved {
            match &layer.target {
                None => preserved = merged(&preserved, &as_map(layer)),
                Some(target) => layer.set(target, &preserved, files, &budget)?,
            }
        }
        for layer in &self.referenced {
            match &layer.target {
                None => result = merged(&result, &as_map(layer)),
                Some(target) => {
                    result = merged(&result, &inline);
                    layer.set(target, &result, files, &budget)?;
                    share_lists(&result, &inline);
                }
            }
        }
        let result = if result.is_empty() { inline } else { merged(&result, &inline) };
        let result = if preserved.is_empty() { result } else { merged(&preserved, &result) };
        for layer in &self.flags {
            layer.target.iter().try_for_each(|target| layer.set(target, &result, files, &budget))?;
        }
        Ok(result.into())
    }

    pub fn digest(&self) -> [u8; 32] {
        Self::digest_of(self.iter())
    }

    /// Of the values that the HelmRelease itself gives, by which the controller decides on an upgrade.
    pub(super) fn digest_of_declared(&self) -> [u8; 32] {
        Self::digest_of(self.iter().skip(self.preserved.len()))
    }

    fn digest_of<'a>(layers: impl Iterator<Item = &'a Layer>) -> [u8; 32] {
        let mut hash = Sha256::new();
        for Layer { node, target, .. } in layers {
            let target = target.as_ref().map(|target| (target.path.as_str(), target.value_type.map(|it| it as u8)));
            hash.update(serde_json::json!([target, json::to_json(node)]).to_string());
        }
        hash.finalize().into()
    }

    /// A digest that tells apart two sets of values that differ only in their marks.
    pub(super) fn digest_of_marks(&self) -> [u8; 32] {
        let mut hash = Sha256::new();
        for layer in self.iter().filter(|layer| !layer.marks.is_empty()) {
            layer.node.for_each_text(&mut |span, text| {
                let marks = layer.marks.get(span, text).unwrap_or(Marks::NONE).iter();
                let secret = marks.filter(|(_, mark)| mark.is_secret()).flat_map(|(range, _)| [range.start, range.end]);
                // No offset is `usize::MAX`, so that number tells where the ranges end.
                secret.chain([usize::MAX, text.len()]).for_each(|number| hash.update(number.to_le_bytes()));
                hash.update(text.as_bytes());
            });
        }
        hash.finalize().into()
    }

    /// Where the values that only the cluster has are written.
    pub fn unknown_places(&self) -> Vec<Span> {
        let all = self.iter().flat_map(|layer| layer.marks.iter());
        all.filter(|(_, _, marks)| marks.has(&Source::Unknown)).map(|(span, ..)| span).collect()
    }

    /// Masks the secret keys and values, which the error of a schema may quote.
    pub fn redactor(&self) -> Redactor {
        let all = self.iter().flat_map(|layer| layer.marks.iter());
        all.flat_map(|(_, text, marks)| marks.secret_parts(text.as_bytes())).collect()
    }

    /// Removes the secret marks from public keys. A key from a Secret is not secret if the chart's values, its
    /// templates or a plain value have it too.
    pub fn unmark_public_keys(&mut self, chart: &LoadedChart) {
        if self.iter().all(|layer| layer.marks.is_empty()) {
            return;
        }
        let mut public = HashSet::default();
        let (mut packages, mut documents) = (vec![&chart.chart.root], Vec::from_iter(&chart.declared_values));
        let mut templates = Vec::new();
        while let Some(package) = packages.pop() {
            packages.extend(&package.subcharts);
            documents.extend(&package.values);
            templates.extend(package.templates.iter().map(|file| file.text()));
        }
        public.extend(documents.into_iter().flat_map(entries_in).map(|entry| entry.key.clone()));
        for layer in self.iter() {
            let plain = entries_in(&layer.node).filter(|entry| !layer.marks.is_secret(entry.key_span, &entry.key));
            public.extend(plain.map(|entry| entry.key.clone()));
        }
        let referenced = self.referenced.iter().flat_map(|layer| entries_in(&layer.node));
        let undecided: HashSet<_> =
            referenced.map(|entry| entry.key.as_str()).filter(|key| !public.contains(*key)).collect();
        if !undecided.is_empty() {
            let words = templates.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
            public.extend(words.filter(|word| undecided.contains(word)).map(Str::from));
        }
        for layer in self.referenced.iter_mut().chain([&mut self.inline]) {
            for entry in entries_in(&layer.node).filter(|entry| public.contains(&entry.key)) {
                layer.marks.insert(entry.key_span, &entry.key, Marks::default());
            }
        }
    }
}

/// The entries of every map in `tree`.
fn entries_in(tree: &Node) -> impl Iterator<Item = &yaml::Entry> {
    let mut pending = vec![tree];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children()))).flat_map(Node::entries)
}

/// Go sets an item of a list in place, unless the list has to grow.
fn share_lists(result: &Map, inline: &Map) {
    let entries = inline.entries().to_vec();
    for entry in entries {
        if let (Value::List(old, _), Some(Value::List(new, kind))) = (&entry.value, result.get(&entry.key))
            && old.len() == new.len()
        {
            inline.put(Entry { value: Value::List(new, kind), ..entry });
        }
    }
}
