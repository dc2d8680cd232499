//! Keeps secret values out of source snippets. It works on text, because the file may not parse.

use super::files::{Snippet, char_start};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Nothing,
    /// The document patches or generates a Secret, so only lines of structure are shown whole.
    Values,
    Everything,
}

const MASK: &str = "***";
const STRUCTURAL_KEYS: [&str; 9] =
    ["apiVersion", "kind", "name", "namespace", "op", "path", "from", "behavior", "type"];
/// A longer line is cut around the highlight.
const CONTEXT_BYTES: usize = 160;

/// The secrecy of each document of a file.
pub struct Documents(Vec<(usize, Secrecy)>);

impl Documents {
    pub fn new(text: &str) -> Self {
        let mut end = 0;
        let with_end = |document: &str| {
            end += document.len() + "\n---".len();
            (end, secrecy_of(document))
        };
        Self(text.split("\n---").map(with_end).collect())
    }

    pub fn secrecy_at(&self, offset: usize) -> Secrecy {
        self.0
            .get(self.0.partition_point(|(end, _)| *end <= offset))
            .map_or(Secrecy::Everything, |(_, secrecy)| *secrecy)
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
        secrecy = Secrecy::Values;
    }
    secrecy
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
        snippet(line, line.find(needle).unwrap(), Documents::new(text).secrecy_at(text.find(needle).unwrap())).line
    }

    #[test]
    fn masks_only_documents_that_hold_secrets() {
        let text = "kind: ConfigMap\na: open\n---\nstringData:\n  name: hunter2\nkind: \"Secret\"\n";
        assert_eq!(shown(text, "open"), "a: open");
        assert_eq!(shown(text, "hunter2"), "  name: ***");
        assert_eq!(shown(r#"{"kind":"Secret","data":{"a":"hunter2"}}"#, "hunter2"), "***");
    }

    #[test]
    fn keeps_the_structure_of_generators_and_patches() {
        let text = "secretGenerator:\n- name: login\n  literals:\n  - password=hunter2\n";
        assert_eq!(shown(text, "login"), "- name: login");
        assert_eq!(shown(text, "hunter2"), "  - ***");
    }
}
