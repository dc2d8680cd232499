//! `type-change`

use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Node;

const KEEP_A_STRING: &str = "quotes around a placeholder are gone before Flux substitutes; put them into the \
                             variable's value, as in '\"004\"', or add text beside the placeholder";

/// `refused` holds the nodes to which substitution gave a type that the schema does not allow.
pub fn check(subject: &Subject, refused: &[&Node]) {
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
