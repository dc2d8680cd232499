//! Takes the values of Secrets out of text that has no structure: logs, and what kubectl and the cluster say.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;

use crate::diag::MASK;
use crate::flux::Secrecy;
use crate::render::{Project, Rendering};
use crate::yaml::json::to_json;

/// A shorter value is masked only as a whole word, or `1` would garble every number.
const SHORTEST_INSIDE_WORDS: usize = 4;

/// Secret values, in each spelling that is likely to be printed.
#[derive(Clone, Default)]
pub struct Mask(BTreeSet<String>);

impl Mask {
    /// Of the inputs, and of every unit that rendered.
    pub fn of(project: &Project, rendering: &Rendering) -> Self {
        let mut mask = Self::default();
        for secret in project.objects.iter().filter(|object| object.text_at(&["kind"]) == "Secret") {
            mask.add_secret(&to_json(secret));
        }
        for unit in rendering.rendered() {
            for secret in unit.manifests.iter().filter(|manifest| manifest.id.is_secret()) {
                mask.add_secret(&to_json(&secret.node));
            }
            let hidden =
                unit.substituted.used_variables().filter(|variable| unit.secrecy_of(variable) == Secrecy::Secret);
            let values = hidden.map(|variable| &variable.value).chain(unit.secrets.values(&unit.substituted));
            values.for_each(|value| mask.add(value));
        }
        mask
    }

    pub fn add_secret(&mut self, secret: &Json) {
        let values = |field: &str| {
            let values = secret[field].as_object().into_iter().flat_map(|map| map.values());
            let present = values.filter(|value| !value.is_null());
            present.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        values("stringData").for_each(|value| self.add(&value));
        for encoded in values("data") {
            self.add(&encoded);
            if let Ok(bytes) = BASE64_STANDARD.decode(encoded.replace(['\n', '\r'], "")) {
                self.add(&String::from_utf8_lossy(&bytes));
            }
        }
    }

    /// Text is masked line by line, so each line of a value counts alone, unless it is mere punctuation.
    fn add(&mut self, value: &str) {
        let quoted = Json::from(value).to_string();
        let whole = [quoted[1..quoted.len() - 1].to_owned(), BASE64_STANDARD.encode(value)];
        let lines = value.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
        self.0.extend(lines.map(String::from).chain(whole).filter(|text| !text.trim().is_empty()));
    }

    pub fn line(&self, line: &str) -> String {
        let stands_alone = |start: usize, end: usize| {
            !line[..start].ends_with(char::is_alphanumeric) && !line[end..].starts_with(char::is_alphanumeric)
        };
        let found = self.0.iter().flat_map(|value| line.match_indices(value.as_str()));
        let mut ranges: Vec<_> = found.map(|(start, value)| (start, start + value.len())).collect();
        ranges.retain(|(start, end)| end - start >= SHORTEST_INSIDE_WORDS || stands_alone(*start, *end));
        ranges.sort_unstable();
        let (mut shown, mut done) = (String::new(), 0);
        for (start, end) in ranges {
            if start >= done {
                shown.extend([&line[done..start], MASK]);
            }
            done = done.max(end);
        }
        shown + &line[done..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_in_each_spelling_and_where_values_overlap() {
        let mut mask = Mask::default();
        mask.add_secret(&serde_json::json!({
            "data": {"password": "aHVudGVyMg=="},
            "stringData": {"key": "{\n  first line\n}", "quoted": "a\"b\\c", "short": "7", "next": "er2-more", "none": ""},
        }));
        for (line, expected) in [
            ("postgres://app:hunter2@db aHVudGVyMg==", "postgres://app:***@db ***"),
            ("{ first line }", "{ *** }"),
            (r#"Invalid value: "a\"b\\c""#, r#"Invalid value: "***""#),
            ("7 of 17", "*** of 17"),
            ("hunter2-more!", "***!"),
        ] {
            assert_eq!(mask.line(line), expected);
        }
    }
}
