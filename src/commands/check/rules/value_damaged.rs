//! `value-damaged`

use super::dangling_reference::HELM;
use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, namespace_of};
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::kube::{Identity, formats, pods};
use crate::data::yaml::Node;
use crate::engines::flux::{Change, Secrecy, Variable};
use crate::render::Rendered;

fn starts_comment(text: &str) -> bool {
    text.starts_with('#') || text.contains(" #") || text.contains("\t#")
}

/// Whether deleting the value's line breaks damages it. A final line break is no loss, and neither are the breaks in
/// wrapped base64.
fn loses_lines(variable: &Variable) -> bool {
    let given = variable.setting.given.trim();
    let is_base64 = |line: &str| line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let is_wrapped = || given.find('\n').is_some_and(|width| width >= 60) && given.lines().all(is_base64);
    given.contains('\n') && variable.setting.secrecy != Secrecy::Unknown && !is_wrapped()
}

/// Whether any value that the unit reads could be damaged.
pub fn may_damage(unit: &Rendered) -> bool {
    let mut read = unit.substituted.used_variables();
    read.any(|variable| starts_comment(&variable.value) || loses_lines(variable))
}

pub fn check(subject: &Subject) {
    // A list or map in flow style reads the same on one line.
    for change in subject.view.changes().iter().filter(|change| !change.is_key && change.node.as_scalar().is_some()) {
        for variable in
            subject.unit.substituted.read_by(&change.written).into_iter().filter_map(|(_, variable)| variable)
        {
            let (damage, help) = if starts_comment(&variable.value) && is_cut(subject.unit, change) {
                ("is cut at `#`, which starts a comment", "put quotes into the value itself")
            } else if loses_lines(variable) {
                (
                    "loses its line breaks",
                    "Flux deletes them; pass the value in base64, or through `env:` in a units file",
                )
            } else {
                continue;
            };
            let (name, path) = (&variable.setting.name, subject.view.path(change.node));
            let finding =
                Rule::ValueDamaged.warning(change.span, format!("in `{path}`, the value of `{name}` {damage}"));
            subject
                .report(finding.with_help(help).with_related(variable.setting.span, format!("`{name}` is set here")));
        }
    }
}

fn is_cut(unit: &Rendered, change: &Change) -> bool {
    let count = |text: &str| text.matches('#').count();
    unit.substituted.expand(&change.written).is_some_and(|whole| count(&whole.text) > count(change.node.text()))
}

/// Flux reads the value for a `targetPath` as `helm --set` does, where a comma starts the next assignment.
pub fn check_target_paths(subject: &Subject, inventory: &Inventory) {
    let id = &subject.manifest.id;
    if !id.is(HELM, "HelmRelease") {
        return;
    }
    for reference in pods::all_at(subject.root, "spec.valuesFrom") {
        let Some(target) = reference.get("targetPath").filter(|_| reference.text_at(&["literal"]) != "true") else {
            continue;
        };
        let (kind, name) = (reference.text_at(&["kind"]), reference.text_at(&["name"]));
        let Some(source) = inventory.get(&Identity::new(&subject.unit.unit.target, "", kind, namespace_of(id), name))
        else {
            continue;
        };
        let (holder, key) = (&source.first.manifest.node, reference.get("valuesKey").map_or("values.yaml", Node::text));
        let value = match holder.at(&["stringData", key]) {
            Some(plain) => plain.text().as_bytes().to_vec(),
            None if kind == "Secret" => formats::base64(holder.text_at(&["data", key])).unwrap_or_default(),
            None => holder.text_at(&["data", key]).as_bytes().to_vec(),
        };
        if is_cut_at_comma(&String::from_utf8_lossy(&value)) {
            let message =
                format!("the value for {} is cut at a comma, and the rest sets another value", subject.quote(target));
            let help = "Flux reads it as `--set` does; add `literal: true`, or write `\\,` for each comma";
            subject.report(Rule::ValueDamaged.warning(target.span, message).with_help(help));
        }
    }
}

/// A value in quotes is taken whole, and one in braces is a list. Without a `=` after the comma, Flux gives an error.
fn is_cut_at_comma(value: &str) -> bool {
    let unescaped = value.replace("\\,", "");
    !value.starts_with(['"', '\'', '{'])
        && !stands_in(value)
        && unescaped.split_once(',').is_some_and(|(_, rest)| rest.contains('='))
}
