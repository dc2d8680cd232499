//! Keeps secret values out of source snippets. It works on text, because the file may not parse.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::fields::resembles;
use crate::base::diag::{MASK, Span, char_start};
use crate::data::yaml;

/// How much of a document's lines is hidden.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    Nothing,
    /// The document patches or generates a Secret, so only lines of structure are shown whole.
    Values,
    Everything,
}

/// A source line that is safe to print, and the part of it that a message is about.
pub struct Snippet {
    pub line: String,
    pub highlight: Range<usize>,
}

const STRUCTURAL_KEYS: [&str; 9] =
    ["apiVersion", "kind", "name", "namespace", "op", "path", "from", "behavior", "type"];
/// A longer line is cut around the highlight.
const CONTEXT_BYTES: usize = 160;

/// The documents of a file. Each is judged when a line of it is first shown.
pub struct Documents {
    text: Arc<String>,
    documents: Vec<Document>,
    most_hidden: OnceCell<Hidden>,
}

#[derive(Default)]
struct Document {
    end: usize,
    /// `None` for a document without a kind.
    hidden: OnceCell<Option<Hidden>>,
    is_broken: OnceCell<bool>,
}

impl Documents {
    pub fn new(text: Arc<String>) -> Self {
        let ends = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + "\n---".len());
        let documents = ends.chain([text.len()]).map(|end| Document { end, ..Document::default() }).collect();
        Self { text, documents, most_hidden: OnceCell::new() }
    }

    fn document(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.documents[before].end)..self.documents[at].end]
    }

    /// Whether the document is meant to be YAML and does not parse. A chart's template is not meant to be.
    fn is_broken(&self, at: usize) -> bool {
        let is_template = || self.text.lines().any(|line| line.trim_start().starts_with("{{"));
        let fails = || yaml::parse_all(self.document(at).trim_end_matches("---"), Span::NONE).is_err();
        *self.documents[at].is_broken.get_or_init(|| fails() && !is_template())
    }

    pub fn hidden_at(&self, offset: usize) -> Hidden {
        let at = self.documents.partition_point(|document| document.end <= offset).min(self.documents.len() - 1);
        // Nobody can tell whether a value goes into a Secret while its document does not parse.
        if is_among_settings(&self.text, offset) && self.is_broken(at) {
            return Hidden::Everything;
        }
        let document = self.document(at);
        let own = self.documents[at].hidden.get_or_init(|| document.contains("kind").then(|| hidden_in(document)));
        // A document without a kind may be half of a Secret that a stray `---` cut off.
        let most = || (0..self.documents.len()).map(|at| hidden_in(self.document(at))).max().unwrap_or(Hidden::Nothing);
        own.unwrap_or_else(|| *self.most_hidden.get_or_init(most))
    }
}

/// Whether the line at `offset` sets a variable or a release's value, or follows one that does and so may have lost its
/// indentation.
fn is_among_settings(text: &str, offset: usize) -> bool {
    const KEYS: [&str; 3] = ["substitute:", "vars:", "values:"];
    const NEAR_LINES: usize = 200;
    let end = text[offset..].find('\n').map_or(text.len(), |length| offset + length);
    let mut lines = text[..end].rsplit('\n').filter(|line| !line.trim().is_empty()).take(NEAR_LINES);
    let has_key = |line: &str| KEYS.iter().any(|key| line.contains(key));
    let mut indentation = usize::MAX;
    lines.next().is_some_and(has_key)
        || lines.any(|line| {
            let own = line.len() - line.trim_start().len();
            let is_parent = own < indentation;
            indentation = indentation.min(own);
            is_parent && has_key(line)
        })
}

fn hidden_in(document: &str) -> Hidden {
    let value_of = |key: &'static str| document.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let has_data = document.lines().any(|line| line.starts_with("data:"));
    let is_damaged_secret = match value_of("kind:") {
        Some(kind) => resembles(kind, "Secret") || has_data && kind.is_empty(),
        None => has_data && !document.contains("ConfigMap"),
    };
    if is_damaged_secret || value_of("stringData").is_some() {
        return Hidden::Everything;
    }
    let is_generator = document.contains("literals:") && !document.contains("configMapGenerator");
    let has_values = is_generator || ["ecretGenerator", "stringData"].iter().any(|word| document.contains(word));
    let mut hidden = if has_values { Hidden::Values } else { Hidden::Nothing };
    for (at, word) in document.match_indices("Secret") {
        let Some(before) = document[..at].trim_end_matches([' ', '\t', '"', '\'']).strip_suffix(':') else { continue };
        let Some(before) = before.trim_end_matches([' ', '"', '\'']).strip_suffix("kind") else { continue };
        if document[at + word.len()..].starts_with(char::is_alphanumeric) {
            continue;
        }
        if before.is_empty() || before.ends_with(['\n', '"']) {
            return Hidden::Everything;
        }
        if !["substituteFrom", "valuesFrom", "healthChecks", "ignoreDifferences"].contains(&enclosing_key(before)) {
            hidden = Hidden::Values;
        }
    }
    hidden
}

/// The key that holds the map in which a key follows `before`, if it is near.
fn enclosing_key(before: &str) -> &str {
    const NEAR_LINES: usize = 40;
    let content = |line: &'_ str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut lines = before.rsplit('\n').take(NEAR_LINES);
    let last = lines.next().unwrap_or_default();
    let holder = match last.rsplit_once(": [") {
        Some((_, inside)) if inside.contains(']') => None,
        Some((holder, _)) => Some(holder),
        None => {
            lines.find(|line| content(line) < content(last) && !line.is_empty()).and_then(|line| line.strip_suffix(':'))
        }
    };
    holder.and_then(|holder| holder.rsplit([' ', '{']).next()).unwrap_or_default()
}

pub fn snippet(line: &str, offset: usize, hidden: Hidden) -> Snippet {
    let value_start = key_of(line).1;
    let is_shown = hidden == Hidden::Nothing || hidden == Hidden::Values && is_structure(line);
    if is_shown || line[value_start..].trim().is_empty() {
        return cut(line, offset);
    }
    let masked = format!("{}{MASK}", &line[..value_start]);
    cut(&masked, offset.min(value_start))
}

/// The part of a line in a secret document that no message may quote. Messages may quote names, although snippets hide
/// them.
pub fn unquotable(line: &str) -> &str {
    let (key, value_start) = key_of(line);
    if is_structure(line) || ["metadata", "target"].contains(&key) { "" } else { &line[value_start..] }
}

fn is_structure(line: &str) -> bool {
    let (key, value_start) = key_of(line);
    STRUCTURAL_KEYS.contains(&key) && !line.contains([',', '=']) && !line[value_start..].contains(": ")
}

/// The key of a `key: value` line, and where the value starts. Any other line is all value.
fn key_of(line: &str) -> (&str, usize) {
    let rest = line.trim_start_matches([' ', '\t', '-']);
    let indent = line.len() - rest.len();
    let key = &rest[..rest.find(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).unwrap_or(rest.len())];
    match &rest[key.len()..] {
        ":" => (key, line.len()),
        after if after.starts_with(": ") => (key, indent + key.len() + 2),
        _ => ("", indent),
    }
}

fn cut(line: &str, offset: usize) -> Snippet {
    let start = char_start(line, offset.saturating_sub(CONTEXT_BYTES));
    let line = &line[start..char_start(line, offset + CONTEXT_BYTES)];
    let offset = offset - start;
    Snippet { line: line.to_owned(), highlight: offset..offset + token_length(&line[offset..]) }
}

fn token_length(rest: &str) -> usize {
    let closer = match rest.as_bytes() {
        [b'$', b'{', ..] => rest.find('}'),
        [b'$', b'<', ..] => rest.find('>'),
        _ => None,
    };
    let word = rest.split(char::is_whitespace).next().unwrap_or_default();
    closer.map_or(word.trim_end_matches([':', ',', ']', '}']).len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, needle: &str) -> String {
        let line = text.lines().find(|line| line.contains(needle)).unwrap();
        snippet(
            line,
            line.find(needle).unwrap(),
            Documents::new(Arc::new(text.into())).hidden_at(text.find(needle).unwrap()),
        )
        .line
    }

    #[test]
    fn masks_only_documents_that_hold_secrets() {
        let text = "kind: ConfigMap\na: open\n---\nstringData:\n  name: hunter2\nkind: \"Secret\"\n";
        assert_eq!(shown(text, "open"), "a: open");
        assert_eq!(shown(text, "hunter2"), "  name: ***");
        assert_eq!(shown(r#"{"kind":"Secret","data":{"a":"hunter2"}}"#, "hunter2"), "***");
    }

    #[test]
    fn a_damaged_secret_is_still_one() {
        for head in ["kind: Secrt\ndata:", "knd: Secret\ndata:", "kind: Other\nstringData:", "kind: Secret\n---"] {
            assert_eq!(shown(&format!("{head}\n  a: hunter2\n"), "hunter2"), "  a: ***", "{head}");
        }
    }

    #[test]
    fn a_reference_to_a_secret_hides_nothing() {
        for reference in ["substituteFrom:\n  - name: a\n    kind: Secret", "x: {substituteFrom: [{kind: Secret}]}"] {
            assert_eq!(shown(&format!("spec:\n  {reference}\n  path: open\na: open\n"), "a: open"), "a: open");
        }
        let list = "items:\n- valuesFrom:\n  - kind: Secret\n- kind: Secret\n  data:\n    a: hunter2\n";
        assert_eq!(shown(list, "hunter2"), "    a: ***");
    }

    #[test]
    fn keeps_the_structure_of_generators_and_patches() {
        let text = "secretGenerator:\n- name: login\n  literals:\n  - password=hunter2\n";
        assert_eq!(shown(text, "login"), "- name: login");
        assert_eq!(shown(text, "hunter2"), "  - ***");
    }
}
