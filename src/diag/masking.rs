//! Keeps secret values out of source snippets. It works on text, because the file may not parse.

use std::sync::OnceLock;

use super::MASK;
use super::files::{Snippet, char_start};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Nothing,
    /// The document patches or generates a Secret, so only lines of structure are shown whole.
    Values,
    Everything,
}

const STRUCTURAL_KEYS: [&str; 9] =
    ["apiVersion", "kind", "name", "namespace", "op", "path", "from", "behavior", "type"];
/// A longer line is cut around the highlight.
const CONTEXT_BYTES: usize = 160;

/// Where each document of a file ends, and its secrecy once that is asked for.
pub struct Documents(Vec<(usize, OnceLock<Secrecy>)>);

impl Documents {
    pub fn new(text: &str) -> Self {
        let ends = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + "\n---".len());
        Self(ends.chain([text.len()]).map(|end| (end, OnceLock::new())).collect())
    }

    pub fn secrecy_at(&self, text: &str, offset: usize) -> Secrecy {
        let at = self.0.partition_point(|(end, _)| *end <= offset).min(self.0.len() - 1);
        let (start, (end, secrecy)) = (at.checked_sub(1).map_or(0, |before| self.0[before].0), &self.0[at]);
        *secrecy.get_or_init(|| secrecy_of(&text[start..*end]))
    }
}

fn secrecy_of(document: &str) -> Secrecy {
    let mut secrecy = if document.contains("ecretGenerator") { Secrecy::Values } else { Secrecy::Nothing };
    for (at, word) in document.match_indices("Secret") {
        let Some(before) = document[..at].trim_end_matches([' ', '\t', '"', '\'']).strip_suffix(':') else { continue };
        let Some(before) = before.trim_end_matches([' ', '"', '\'']).strip_suffix("kind") else { continue };
        if document[at + word.len()..].starts_with(char::is_alphanumeric) {
            continue;
        }
        if before.is_empty() || before.ends_with(['\n', '"']) {
            return Secrecy::Everything;
        }
        if !["substituteFrom", "valuesFrom", "healthChecks"].contains(&enclosing_key(before)) {
            secrecy = Secrecy::Values;
        }
    }
    secrecy
}

/// The key that holds the map in which a key follows `before`, if it is near.
fn enclosing_key(before: &str) -> &str {
    const NEAR_LINES: usize = 40;
    let content = |line: &'_ str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut lines = before.rsplit('\n').take(NEAR_LINES);
    let own = lines.next().unwrap_or_default();
    let holder = match own.rsplit_once(": [") {
        Some((holder, inside)) => Some(holder).filter(|_| !inside.contains(']')),
        None => {
            lines.find(|line| content(line) < content(own) && !line.is_empty()).and_then(|line| line.strip_suffix(':'))
        }
    };
    holder.and_then(|holder| holder.rsplit([' ', '{']).next()).unwrap_or_default()
}

pub fn snippet(line: &str, offset: usize, secrecy: Secrecy) -> Snippet {
    let (key, value_start) = key_of(line);
    let is_structure = STRUCTURAL_KEYS.contains(&key) && !line.contains([',', '=']);
    let is_shown = match secrecy {
        Secrecy::Nothing => true,
        Secrecy::Values => is_structure,
        Secrecy::Everything => false,
    };
    if is_shown || line[value_start..].trim().is_empty() {
        return cut(line, offset);
    }
    let masked = format!("{}{MASK}", &line[..value_start]);
    cut(&masked, offset.min(value_start))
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
        snippet(line, line.find(needle).unwrap(), Documents::new(text).secrecy_at(text, text.find(needle).unwrap()))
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
