//! The errors of a run, with the includes that led to them and the values that they concern.

use bstr::ByteSlice;

use super::Run;
use crate::diag::{Diagnostic, Span, closest, did_you_mean};
use crate::template::map::Map;
use crate::template::value::{Text, Value};
use crate::template::{Dialect, RUNAWAY, Read};

/// A recursion would give thousands of related places.
const MOST_PLACES: usize = 12;
const MOST_VALUES: usize = 3;

/// A key that a template asked a map for in vain.
pub struct Missing {
    pub span: Span,
    pub map: Map,
    pub path: Vec<Text>,
}

impl Missing {
    pub fn error(&self) -> Diagnostic {
        let entries = self.map.entries();
        let keys = entries.iter().filter_map(|entry| entry.key.to_str().ok());
        let error = Diagnostic::error(self.span, format!("`{}` is not set", dotted(&self.path)));
        let Some(nearest) = self.path.last().and_then(|key| closest(&key.to_str_lossy(), keys)) else {
            return error.with_help("set it, or give it a `default`");
        };
        let place = entries.iter().find(|entry| entry.key == nearest.as_bytes() && !entry.span.is_none());
        place
            .into_iter()
            .fold(error, |error, entry| with_place(error, entry.span, format!("`{nearest}` is set here")))
            .with_help(format!("did you mean `{nearest}`?"))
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
    Diagnostic::error(span, if message == RUNAWAY { message.into() } else { format!("`{name}`: {message}") })
}

fn with_place(mut error: Diagnostic, span: Span, label: String) -> Diagnostic {
    if error.related.len() < MOST_PLACES && error.related.iter().all(|(known, _)| *known != span) {
        error.related.push((span, label));
    }
    error
}

#[cold]
pub fn inside_include(error: Diagnostic, span: Span, name: &Text) -> Diagnostic {
    with_place(error, span, format!("in `{}`, which is included here", name.as_bstr()))
}

/// An offset into a text that is in no file would mean nothing outside it, so the call stands in for such places.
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
    /// Each action on the way out adds what it read itself, so a value that was passed to an include is named too.
    #[cold]
    pub(super) fn with_values_read(&mut self, error: Diagnostic, mark: usize) -> Diagnostic {
        let Some(recorder) = self.recorder() else { return error };
        let error = Read::blame(recorder.reads_since(mark), error);
        recorder.rewind(mark);
        error
    }

    #[cold]
    pub(super) fn unknown_template(&self, span: Span, name: &Text) -> Diagnostic {
        let name = name.to_str_lossy();
        let help = match self.context.options().dialect {
            Dialect::Helm => did_you_mean(&name, self.definitions.keys().filter_map(|known| known.to_str().ok())),
            Dialect::UnitsFile => Some(
                "a string sees only what it defines itself; for more, use `helm template | unitize render -f -`".into(),
            ),
        };
        Diagnostic::error(span, format!("no template `{name}` is defined")).with_optional_help(help)
    }
}
