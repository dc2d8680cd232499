//! The syntax of `--set` and the related flags: `a.b[0]=x,c={x,y}`, with `\` as the escape.

use crate::base::diag::{Code, Diagnostic, Result, Span, bail};
use crate::data::yaml::decode::Text;
use crate::engines::template::{Budget, Entry, Map, Value};
use crate::files::vfs::SourceText;

/// Helm's limits.
const LARGEST_INDEX: usize = 65_536;
const DEEPEST_KEY: usize = 30;

const COPIED_ITEM_WORK: usize = 16;

/// How the text after `=` is read.
#[derive(Clone, Copy)]
pub enum SetForm<'a> {
    /// `true`, `false`, `null` and integers are typed.
    Typed,
    String,
    Json,
    /// The value is the name of a file, which this function reads.
    File(&'a dyn Fn(&str, Span) -> Result<Vec<u8>>),
    /// All the rest is one string, and nothing is an escape.
    Literal,
}

/// One `--set` or related flag, as a controller builds it from a field.
#[derive(Clone)]
pub struct SetFlag {
    pub path: Text,
    pub value: Text,
    pub value_type: ValueType,
}

/// Which of the `--set` flags is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    /// `--set`
    Guessed,
    /// `--set-string`
    String,
    /// `--set-literal`
    Literal,
    /// `--set-file`, with the text of the file as the value.
    FileContent,
}

enum Step {
    Key(String),
    Index(usize),
}

pub fn apply(values: &Map, source: &SourceText, form: SetForm, budget: &Budget) -> Result<()> {
    let mut reader = Reader { source, rest: &source.text, form };
    while !reader.rest.is_empty() {
        let path = reader.path()?;
        let span = reader.span();
        assign(Some(values.clone().into()), &path, reader.value()?, span, budget)?;
    }
    Ok(())
}

/// What `place` becomes once the value at `path` below it is set.
fn assign(place: Option<Value>, path: &[Step], value: Value, span: Span, budget: &Budget) -> Result<Value> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    match (step, place) {
        (Step::Key(key), place @ (None | Some(Value::Map(..)))) => {
            let map = place.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
            let value = assign(map.get(key), rest, value, span, budget)?;
            if !key.is_empty() {
                map.put(Entry { span, ..Entry::new(key.as_bytes(), value) });
            }
            Ok(map.into())
        }
        (Step::Index(index), place @ (None | Some(Value::List(..)))) => {
            let mut items = if let Some(Value::List(items, _)) = &place { items.to_vec() } else { Vec::new() };
            pay_for_list(&items, index + 1, span, budget)?;
            items.resize(items.len().max(index + 1), Value::NULL);
            // Helm replaces a list item that is not a map with a map, although it refuses to do so for the value of a
            // key.
            let gives_way = matches!(rest.first(), Some(Step::Key(_))) && items[*index].as_map().is_none();
            let old = if gives_way || items[*index].is_nil() { None } else { Some(items[*index].clone()) };
            items[*index] = assign(old, rest, value, span, budget)?;
            Ok(Value::from_iter(items))
        }
        (_, Some(other)) => {
            bail!(span, "the path leads through {}, which an earlier value put there", other.description())
        }
    }
}

/// An index costs a few bytes to write, but makes a list of that length, which each later index copies.
fn pay_for_list(items: &[Value], length: usize, span: Span, budget: &Budget) -> Result<()> {
    fn count(items: &[Value]) -> usize {
        items.iter().map(|item| if let Value::List(inner, _) = item { 1 + count(inner) } else { 1 }).sum()
    }
    let added = length.saturating_sub(items.len());
    budget.visit_all(added).and_then(|()| budget.spend(count(items) * COPIED_ITEM_WORK)).map_err(|_| {
        let error = Diagnostic::error(span, "the lists that these indexes make are past the limit of work");
        error.with_code(Code::WorkLimit).with_help("give long lists in a file of values")
    })
}

struct Reader<'a> {
    source: &'a SourceText,
    rest: &'a str,
    form: SetForm<'a>,
}

impl Reader<'_> {
    fn span(&self) -> Span {
        self.source.start.plus(self.source.text.len() - self.rest.len())
    }

    /// The text before the first of `stops`, and that stop.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        let stop = loop {
            match letters.next() {
                Some('\\') if !matches!(self.form, SetForm::Literal) => text.extend(letters.next()),
                Some(c) if !stops.contains(c) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = letters.as_str();
        (text, stop)
    }

    /// Reads up to and including the `=`.
    fn path(&mut self) -> Result<Vec<Step>> {
        let (start, mut path) = (self.span(), Vec::new());
        let stops = if matches!(self.form, SetForm::Literal) { "=[." } else { "=[.," };
        loop {
            let (key, mut stop) = self.until(stops);
            path.push(Step::Key(key));
            while stop == Some('[') && path.len() <= 2 * DEEPEST_KEY {
                let (span, (digits, _)) = (self.span(), self.until("]"));
                let index = digits.parse().ok().filter(|index| *index <= LARGEST_INDEX);
                let Some(index) = index else { bail!(span, "an index must be a number from 0 to {LARGEST_INDEX}") };
                path.push(Step::Index(index));
                let (span, extra);
                (span, (extra, stop)) = (self.span(), self.until("=[."));
                if !extra.is_empty() {
                    bail!(span, "only `.`, `[` or `=` may follow an index");
                }
            }
            let keys = path.iter().filter(|step| matches!(step, Step::Key(_))).count();
            match stop {
                Some('=') => return Ok(path),
                Some('.') if keys <= DEEPEST_KEY => {}
                Some('.' | '[') => bail!(start, "the key is nested more than {DEEPEST_KEY} levels deep"),
                _ => {
                    let error = Diagnostic::error(start, "this key has no value");
                    return Err(error.with_help("write KEY=VALUE, and `\\,` for a comma in a value"));
                }
            }
        }
    }

    /// Reads up to and including the `,`.
    fn value(&mut self) -> Result<Value> {
        let start = self.span();
        match self.form {
            SetForm::Literal => return Ok(std::mem::take(&mut self.rest).into()),
            SetForm::Json => return self.json(),
            _ if self.rest.is_empty() => return Ok("".into()),
            _ => {}
        }
        let Some(inside) = self.rest.strip_prefix('{') else {
            let (text, _) = self.until(",");
            return self.scalar(text, start);
        };
        self.rest = inside;
        let mut items = Vec::new();
        loop {
            let (text, Some(stop)) = self.until(",}") else { bail!(start, "this list has no `}}`") };
            items.push(self.scalar(text, start)?);
            if stop == '}' {
                self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
                return Ok(Value::from_iter(items));
            }
        }
    }

    fn scalar(&self, text: String, span: Span) -> Result<Value> {
        Ok(match (self.form, text.to_ascii_lowercase().as_str()) {
            (SetForm::File(read), _) => read(&text, span)?.into(),
            (SetForm::Typed, "true") => true.into(),
            (SetForm::Typed, "false") => false.into(),
            (SetForm::Typed, "null") => Value::NULL,
            (SetForm::Typed, number) if number == "0" || !number.starts_with('0') => {
                number.parse().map_or_else(|_| text.as_str().into(), Value::int64)
            }
            _ => text.into(),
        })
    }

    fn json(&mut self) -> Result<Value> {
        self.rest = self.rest.trim_start();
        let mut value = Value::NULL;
        if !self.rest.is_empty() && !self.rest.starts_with(',') {
            let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter();
            let Some(Ok(first)) = stream.next() else { bail!(self.span(), "this is not valid JSON") };
            (value, self.rest) = (first, self.rest[stream.byte_offset()..].trim_start());
        }
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
        Ok(value)
    }
}
