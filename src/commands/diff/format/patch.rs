//! `-o patch`: the patches that make the base's units render what the work tree's units render.

use serde_json::{Value as Json, json};

use super::wording;
use crate::base::diag::{Span, inert};
use crate::base::go::regex::escape_pattern;
use crate::base::subst::{self, Syntax};
use crate::commands::diff::change::{Change, Report, Target};
use crate::data::yaml::json::{from_json, to_json};
use crate::data::yaml::{self, Trip};
use crate::engines::secrecy::token;

pub fn print(report: &Report) -> String {
    let (mut text, mut has_entries) = (String::new(), false);
    for change in &report.changes {
        text += &format!("# {}\n", inert(&format!("{}: {}", change.unit, wording::title(change))));
        let (Some(old), Some(new), Some(target)) = (&change.old, &change.new, &change.target) else { continue };
        let mut operations = Vec::new();
        for operation in json_patch::diff(&to_json(old), &to_json(new)).0 {
            let mut json = json!(operation);
            if token::all_in(&json.to_string()).next().is_some() {
                text += &format!(
                    "#   left out, since it is secret: {}\n",
                    inert(&token::masked(operation.path().as_str()))
                );
            } else {
                target.syntax.into_iter().for_each(|syntax| escape(&mut json, syntax));
                operations.push(json);
            }
        }
        if !operations.is_empty() {
            let patch = crate::data::patch::as_inline(as_yaml(&operations.into()));
            text += &as_yaml(&json!([{"target": selector(change, target), "patch": patch}]));
            has_entries = true;
        }
    }
    if has_entries { text } else { text + "[]\n" }
}

fn selector(change: &Change, target: &Target) -> Json {
    let (group, version) = target.api_version.split_once('/').unwrap_or(("", &target.api_version));
    let namespace = target.namespace.as_deref().unwrap_or_default();
    // All parts of a target are regular expressions. Only the namespace and name are escaped, since the dots in the
    // other parts do no harm.
    let [namespace, name] = [namespace, &target.name].map(escape_pattern);
    let parts =
        [("group", group), ("version", version), ("kind", &change.id.kind), ("namespace", &namespace), ("name", &name)];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// Escapes the values of a patch. Substitution comes after the patch, and must leave those values unchanged.
fn escape(json: &mut Json, syntax: Syntax) {
    match json {
        Json::String(text) if subst::may_expand(text) => *text = subst::escape(text, syntax),
        Json::Array(items) => items.iter_mut().for_each(|item| escape(item, syntax)),
        Json::Object(map) => map.values_mut().for_each(|value| escape(value, syntax)),
        _ => {}
    }
}

fn as_yaml(json: &Json) -> String {
    let mut node = from_json(json, Span::NONE);
    // `settle` picks the quotes. If it fails, the strings keep their double quotes, which can print any text.
    yaml::settle(&mut node, Trip::Output).ok();
    yaml::emit(&node)
}
