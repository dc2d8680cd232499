//! The errors of a run, with the includes that led to them and the values that they concern.

use bstr::ByteSlice;

use super::Run;
use crate::base::diag::{Diagnostic, Span, Suggestion, closest};
use crate::engines::template::budget::RUNAWAY;
use crate::engines::template::map::Map;
use crate::engines::template::value::{Text, Value};
use crate::engines::template::{Dialect, Read};

/// A recursion would give thousands of related places.
const MOST_PLACES: usize = 12;
const MOST_VALUES: usize = 3;

/// A key that a template asked for and that the map lacks.
pub struct Missing {
    pub span: Span,
    pub map: Map,
    pub path: Vec<Text>,
}

impl Missing {
    pub fn error(&self) -> Diagnostic {
        let entries = self.map.entries();
        let keys =
            entries.iter().filter(|entry| entry.marked_key.is_none()).filter_map(|entry| entry.key.to_str().ok());
        let error = Diagnostic::error(self.span, format!("`{}` is not set", dotted(&self.path)));
        let written = self.path.last().map(|key| key.to_str_lossy()).unwrap_or_default();
        let Some(nearest) = closest(&written, keys) else {
            return error.with_help("set it, or give it a `default`");
        };
        let place = entries.iter().find(|entry| entry.key == nearest.as_bytes() && !entry.span.is_none());
        place
            .into_iter()
            .fold(error, |error, entry| with_place(error, entry.span, format!("`{nearest}` is set here")))
            .with_suggestion(Some(Suggestion::new(&written, nearest)))
    }
}

fn dotted(path: &[Text]) -> String {
    path.iter().map(|name| format!(".{}", name.as_bstr())).collect()
}

#[cold]
pub fn runaway(span: Span) -> Diagnostic {
    Diagnostic::error(span, RUNAWAY)
}

#[cold]
pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, "the template nests or recurses too deeply")
}

#[cold]
pub fn no_field(span: Span, receiver: &Value, path: &[Text]) -> Diagnostic {
    let (parents, field) = path.split_at(path.len() - 1);
    let (parents, field) = (dotted(parents), field[0].as_bstr());
    if receiver.is_nil() && !parents.is_empty() {
        return Diagnostic::error(span, format!("`{parents}` is not set, so it has no field `{field}`"))
            .with_help(format!("if it is optional, write `({parents}).{field}`"));
    }
    Diagnostic::error(span, format!("cannot read the field `{field}` of {}", receiver.description()))
}

#[cold]
pub fn in_function(span: Span, name: &str, message: &str) -> Diagnostic {
    Diagnostic::error(span, format!("`{name}`: {message}"))
}

fn with_place(mut error: Diagnostic, span: Span, label: String) -> Diagnostic {
    if error.related.len() < MOST_PLACES && error.related.iter().all(|(known, _)| *known != span) {
        error.related.push((span, label));
    }
    error
}

#[cold]
pub fn inside_include(error: Diagnostic, span: Span, name: &Value) -> Diagnostic {
    let name = name.marks().masked(name.bytes());
    with_place(error, span, format!("in `{}`, which is included here", name.as_bstr()))
}

/// Moves an error from inside a `tpl` text to the call. An offset into a text that is in no file would mean nothing to
/// the user.
#[cold]
pub fn inside_tpl(mut error: Diagnostic, span: Span) -> Diagnostic {
    error.related.retain(|(place, _)| !place.is_none());
    if error.span.is_none() {
        error.span = span;
        return error;
    }
    with_place(error, span, "in the text that `tpl` evaluates here".into())
}

impl Read {
    /// Adds the places of the last few of `reads` to an error.
    pub fn blame(reads: &[Self], error: Diagnostic) -> Diagnostic {
        let last = reads[reads.len().saturating_sub(MOST_VALUES)..].iter().rev();
        last.fold(error, |error, read| with_place(error, read.span, format!("`{}` is set here", read.path)))
    }
}

impl Run<'_> {
    /// Adds to `error` the values that the current action read. Each enclosing action does the same, so a value that
    /// was passed to an include is named too.
    #[cold]
    pub(super) fn with_values_read(&mut self, error: Diagnostic, earlier_reads: usize) -> Diagnostic {
        let Some(recorder) = self.recorder() else { return error };
        let error = Read::blame(recorder.reads_since(earlier_reads), error);
        recorder.rewind(earlier_reads);
        error
    }

    #[cold]
    pub(super) fn unknown_template(&self, span: Span, name: &Value) -> Diagnostic {
        let name = name.marks().masked(name.bytes());
        let name = name.to_str_lossy();
        let error = Diagnostic::error(span, format!("no template `{name}` is defined"));
        match self.context.options().dialect {
            Dialect::Helm => error.with_suggestion(Suggestion::closest(
                &name,
                self.definitions.keys().filter_map(|known| known.to_str().ok()),
            )),
            Dialect::UnitsFile => error.with_help(
                "a string sees only what it defines itself; for more, use `helm template | unitize render -f -`",
            ),
        }
    }
}
