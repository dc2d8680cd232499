//! `type-change` and `value-damaged`: a value that did not arrive as it was given.

use super::Rule;
use super::subject::Subject;
use crate::flux::Change;
use crate::flux::{Secrecy, Variable};
use crate::render::Rendered;
use crate::yaml::Node;

const KEEP_A_STRING: &str = "quotes around a placeholder are gone before Flux substitutes; put them into the \
                             variable's value, as in '\"004\"', or add text beside the placeholder";

/// `refused` is what substitution made something that the schema does not allow.
pub fn check_types(subject: &Subject, refused: &[&Node]) {
    let required: foldhash::HashSet<_> = refused.iter().map(|node| std::ptr::from_ref(*node)).collect();
    for change in subject.view.changes().iter().filter(|change| !change.is_key && change.node.as_str().is_none()) {
        let node = change.node;
        let made = || {
            let is_shown = node.as_scalar().is_some() && !node.is_null() && !subject.view.is_secret(node);
            let value = if is_shown { format!(" ({})", node.text()) } else { String::new() };
            format!("substitution makes `{}` {}{value}", subject.view.path(node), node.describe())
        };
        let is_refused = required.contains(&std::ptr::from_ref(node));
        let finding = if is_accidental_null(subject, node) {
            let finding = Rule::TypeChange.error(node.span, made()).with_help(
                "an empty value reads as null, which kubectl and Flux treat differently; give a value, use `:-\"\"` for \
                 an empty string, or `:-null` to leave the field out",
            );
            if is_refused { finding } else { finding.into_warning() }
        } else if is_refused {
            Rule::TypeChange.error(node.span, made() + ", but it must be a string").with_help(KEEP_A_STRING)
        } else if node.as_scalar().is_some() && !node.is_null() && subject.files.is_quoted(change.span) {
            let help = format!("remove the quotes if that is meant; otherwise, {KEEP_A_STRING}");
            Rule::TypeChange.warning(node.span, made() + ", although it is quoted").with_help(help)
        } else {
            continue;
        };
        subject.report_on(node, finding);
    }
}

/// Whether substitution made `node` null, other than by a default of `null`.
pub fn is_accidental_null(subject: &Subject, node: &Node) -> bool {
    let is_meant = |written: &str| {
        written.trim_end_matches(['}', '>']).ends_with("null")
            && subject.unit.substituted.expand(written).is_some_and(|filled| filled.text == "null")
    };
    node.is_null() && subject.view.change_of(node).is_some_and(|change| !is_meant(&change.written))
}

fn starts_comment(text: &str) -> bool {
    text.starts_with('#') || text.contains(" #") || text.contains("\t#")
}

/// A final line break is no loss, and neither are those of wrapped base64.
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

pub fn check_damage(subject: &Subject) {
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
