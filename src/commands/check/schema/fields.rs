//! Helpers that state the API server's demands on the fields of a map. Each helper reports a violation of its demand.

use super::bounds::number;
use super::workloads::{PORTS, check_range};
use super::{report, report_missing};
use crate::base::diag::listed;
use crate::commands::check::subject::Subject;
use crate::data::kube::names;
use crate::data::kube::pods::list;
use crate::data::yaml::Node;

/// One map of an object.
pub struct Fields<'s, 'a> {
    pub subject: &'s Subject<'a>,
    pub node: &'s Node,
}

impl Fields<'_, '_> {
    /// Go cannot tell null or an empty string from an absent field.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.node.get(key).filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    pub fn is(&self, key: &str, text: &str) -> bool {
        self.node.text_at(&[key]) == text
    }

    pub fn needs(&self, key: &str) {
        if self.get(key).is_none() {
            report_missing(self.subject, self.node, key);
        }
    }

    pub fn not_empty(&self, key: &str) {
        if let Some(items) = self.get(key).filter(|items| items.is_empty()) {
            report(self.subject, items, "is empty", "add an item");
        }
    }

    pub fn forbid(&self, key: &str, when: &str) {
        if let Some(value) = self.get(key) {
            report(self.subject, value, &format!("cannot be set {when}"), "remove it");
        }
    }

    pub fn exactly_one(&self, keys: &[&str]) {
        let mut present = keys.iter().filter(|key| self.get(key).is_some());
        match (present.next(), present.next()) {
            (None, _) => report(self.subject, self.node, "is incomplete", &format!("add one of {}", listed(keys))),
            (Some(first), Some(second)) => self.forbid(second, &format!("together with `{first}`")),
            _ => {}
        }
    }

    pub fn at_least(&self, key: &str, least: i64) {
        if let Some(value) = self.get(key).filter(|value| number(value).is_some_and(|own| own < least as f64)) {
            report(self.subject, value, &format!("must be at least {least}"), "raise it");
        }
    }

    fn value_is(&self, value: &Node, accepts: impl Fn(&str) -> bool, wanted: &str) {
        if value.as_str().is_some_and(|text| !accepts(text)) {
            report(
                self.subject,
                value,
                &format!("cannot be {}", self.subject.quote(value)),
                &format!("write {wanted}"),
            );
        }
    }

    pub fn text(&self, key: &str, accepts: impl Fn(&str) -> bool, wanted: &str) {
        self.get(key).into_iter().for_each(|value| self.value_is(value, &accepts, wanted));
    }

    pub fn texts(&self, key: &str, accepts: fn(&str) -> bool, wanted: &str) {
        list(self.node, key).iter().for_each(|value| self.value_is(value, accepts, wanted));
    }

    pub fn value_among(&self, value: &Node, allowed: &[&str]) {
        if !allowed.contains(&value.text()) {
            self.value_is(value, |_| false, &format!("one of {}", allowed.join(", ")));
        }
    }

    pub fn among(&self, key: &str, allowed: &[&str]) {
        self.get(key).into_iter().for_each(|value| self.value_among(value, allowed));
    }

    pub fn relative(&self, key: &str) {
        let is_below = |path: &str| !path.starts_with('/') && path.split('/').all(|part| part != "..");
        self.text(key, is_below, "a relative path without `..`");
    }

    pub fn port(&self, key: &str) {
        self.text(key, names::is_port_name, "a number without quotes, or a port's name of up to 15 characters");
        check_range(self.subject, self.get(key), PORTS, "use a port number");
    }

    pub fn amounts(&self, keys: [&str; 2]) {
        let is_percentage = |text: &str| text.strip_suffix('%').is_some_and(|digits| digits.parse::<u32>().is_ok());
        keys.iter().for_each(|key| self.text(key, is_percentage, "a number without quotes, or a percentage"));
    }
}
