//! Kubernetes' label selector syntax.

use std::iter::Peekable;

use super::names::{is_label_key, is_label_value};
use crate::base::diag::{Diagnostic, Result};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;

/// Requirements on labels or annotations, all of which must hold: `app=web,!canary`.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector(Vec<(String, Test)>);

/// A label that an object must have to be selected.
pub struct RequiredLabel<'a> {
    pub key: &'a str,
    /// The values that the label may have, unless any will do.
    pub one_of: Option<&'a [String]>,
}

#[derive(Clone, Debug)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub fn parse(text: &Text) -> Result<Self> {
        let mut tokens = tokens(text).peekable();
        let mut requirements = Vec::new();
        let invalid = |reason| Diagnostic::error(text.span, format!("invalid selector `{text}`: {reason}"));
        while tokens.peek().is_some() {
            if !requirements.is_empty() && tokens.next() != Some(",") {
                return Err(invalid("expected `,` between requirements"));
            }
            requirements.push(requirement(&mut tokens).map_err(invalid)?);
        }
        Ok(Self(requirements))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels that every selected object must have. An index can narrow a search by these.
    pub fn required_labels(&self) -> impl Iterator<Item = RequiredLabel<'_>> {
        self.0.iter().filter_map(|(key, test)| match test {
            Test::In(values) => Some(RequiredLabel { key, one_of: Some(values) }),
            Test::Exists | Test::Above(_) | Test::Below(_) => Some(RequiredLabel { key, one_of: None }),
            Test::Absent | Test::NotIn(_) => None,
        })
    }

    /// `labels` is the map of labels or annotations, if there is one.
    pub fn matches(&self, labels: Option<&Node>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.and_then(|labels| labels.get(key)).map(Node::text);
            let is_among = |values: &[String]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
    std::iter::from_fn(move || {
        text = text.trim_start_matches(BLANKS);
        let length = match text.find(|c| SYMBOLS.contains(&c) || BLANKS.contains(&c)) {
            Some(0) => 1 + usize::from(text.starts_with("==") || text.starts_with("!=")),
            end => end.unwrap_or(text.len()),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token).filter(|token| !token.is_empty())
    })
}

fn requirement<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<(String, Test), &'static str> {
    let is_negated = tokens.next_if_eq(&"!").is_some();
    let key = tokens.next().filter(|key| is_label_key(key)).ok_or("expected a label key")?.to_owned();
    let operator = tokens.next_if(|token| *token != "," && !is_negated);
    let value = |tokens: &mut Peekable<_>| {
        let value: &str = tokens.next_if(|token: &&str| !token.starts_with(SYMBOLS)).unwrap_or_default();
        if is_label_value(value) { Ok(value.to_owned()) } else { Err("a value is not a valid label value") }
    };
    let number = |value: String| value.parse().map_err(|_| "`<` and `>` need a whole number");
    let test = match operator {
        None if is_negated => Test::Absent,
        None => Test::Exists,
        Some("=" | "==") => Test::In(vec![value(tokens)?]),
        Some("!=") => Test::NotIn(vec![value(tokens)?]),
        Some(">") => Test::Above(number(value(tokens)?)?),
        Some("<") => Test::Below(number(value(tokens)?)?),
        Some(word @ ("in" | "notin")) => {
            tokens.next_if_eq(&"(").ok_or("expected `(`")?;
            let mut values = vec![value(tokens)?];
            while tokens.next_if_eq(&",").is_some() {
                values.push(value(tokens)?);
            }
            tokens.next_if_eq(&")").ok_or("expected `)`")?;
            if word == "in" { Test::In(values) } else { Test::NotIn(values) }
        }
        Some(_) => return Err("expected `=`, `!=`, `in`, `notin`, `<` or `>`"),
    };
    Ok((key, test))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::diag::Span;
    use crate::data::yaml::testing::node;

    #[test]
    fn selects_as_kubernetes_does() {
        let labels = node("{app: web, n: 3, blank: ''}");
        let matches =
            |text: &str| LabelSelector::parse(&Text::new(text, Span::NONE)).map(|s| s.matches(Some(&labels))).ok();
        for text in ["", "app", "app == web,n>2", "!other", "other!=x", "app in (a, web)", "blank=", "other notin (a)"]
        {
            assert_eq!(matches(text), Some(true), "{text}");
        }
        for text in ["!app", "app!=web", "n<3", "app notin (web)"] {
            assert_eq!(matches(text), Some(false), "{text}");
        }
        for text in ["app=${X}", "app,", "app in web", "n>x", "a b"] {
            assert_eq!(matches(text), None, "{text}");
        }
    }
}
