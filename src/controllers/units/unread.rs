//! Finds misspelt keys among the free values. Such a typo raises no error if the template has a default for the right
//! key, or if an earlier file sets that key.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::evaluate::template_in;
use super::file::KEYS;
use crate::base::diag::{Span, closest};
use crate::data::yaml::Node;

/// The paths that templates spell out after `.Values`, as a tree.
#[derive(Default)]
struct Paths<'a> {
    below: BTreeMap<&'a str, Paths<'a>>,
    /// Some path ends here, so everything below it may be used.
    is_taken_whole: bool,
}

/// What the text of the templates names.
#[derive(Default)]
struct Mentions<'a> {
    paths: Paths<'a>,
    /// Every word in the templates, since a key may also be reached through `index`, `with` or a variable.
    words: HashSet<&'a str>,
}

/// A warning for each key that no template names, and that is nearly the same as a key that a template reads.
pub fn misspelt_keys(values: &Node) -> Vec<(String, Span)> {
    let mut mentions = Mentions::default();
    mentions.gather(values);
    for key in KEYS {
        mentions.paths.below.entry(key).or_default().is_taken_whole = true;
    }
    let mut warnings = Vec::new();
    mentions.compare(values, &mentions.paths, "", &mut warnings);
    warnings
}

impl<'a> Mentions<'a> {
    fn gather(&mut self, node: &'a Node) {
        node.children().for_each(|child| self.gather(child));
        let Some(text) = template_in(node) else { return };
        for chain in text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)) {
            self.words.extend(chain.split('.'));
            if let Some((_, path)) = chain.split_once(".Values.") {
                let keys = path.trim_end_matches('-').split('.').take(crate::base::limits::NESTING);
                keys.fold(&mut self.paths, |paths, key| paths.below.entry(key).or_default()).is_taken_whole = true;
            }
        }
    }

    fn compare(&self, map: &Node, paths: &Paths, prefix: &str, warnings: &mut Vec<(String, Span)>) {
        /// The most unread keys to check, since each is compared with every key that is read in the same map.
        const MOST_COMPARED: usize = 200;
        if paths.is_taken_whole {
            return;
        }
        let mut unread = Vec::new();
        for entry in map.entries() {
            match paths.below.get(entry.key.as_str()) {
                Some(below) => self.compare(&entry.value, below, &format!("{prefix}{}.", entry.key), warnings),
                None if !self.words.contains(entry.key.as_str()) => unread.push(entry),
                None => {}
            }
        }
        // The last keys are checked first, since a later file's new keys come last.
        for entry in unread.into_iter().rev().take(MOST_COMPARED) {
            let Some(near) = closest(&entry.key, paths.below.keys().copied()) else { continue };
            // If one file has both keys, its author meant them to be different keys.
            let other = map.as_map().and_then(|map| map.entry(near));
            if other.is_none_or(|other| other.key_span.file != entry.key_span.file) {
                warnings
                    .push((format!("nothing reads `{prefix}{}`; did you mean `{near}`?", entry.key), entry.key_span));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    fn warnings(values: &str, template: &str) -> Vec<String> {
        let values = node(&format!("{{{values}, vars: {{A: '{{{{ {template} }}}}'}}}}"));
        misspelt_keys(&values).into_iter().map(|(message, _)| message).collect()
    }

    #[test]
    fn a_typo_is_found_at_any_depth_and_among_the_fixed_keys() {
        let found = warnings("db: {hots: a}, relase: {}", "$.Values.db.host | default 1");
        let expected =
            ["nothing reads `db.hots`; did you mean `host`?", "nothing reads `relase`; did you mean `release`?"];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_key_that_may_be_meant_is_left_alone() {
        for (values, template) in [
            ("db: {hosts: a}", "print .Values.db.host .Values.db"),
            ("db: {hosts: a}", r#"print .Values.db.host (index .Values "db" "hosts")"#),
            ("db1: a, db2: b", ".Values.db1"),
            ("notes: a", ".Values.db"),
        ] {
            assert_eq!(warnings(values, template), [""; 0], "{values}");
        }
    }
}
