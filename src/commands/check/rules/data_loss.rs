//! `data-loss`

use crate::commands::check::Rule;
use crate::commands::check::change::ChangedObject;

pub fn check(object: &ChangedObject) {
    let change = object.change;
    if !change.verdict.loses_data {
        return;
    }
    let kind = &change.id.kind;
    let what = match &change.old_name {
        Some(old_name) => format!("renames the {kind} `{old_name}`, which deletes it"),
        None if change.new.is_none() => format!("deletes the {kind} `{}`", change.id.name),
        None => format!("replaces the {kind} `{}`", change.id.name),
    };
    let notes: String = change.verdict.notes.iter().map(|note| format!("; {note}")).collect();
    let message = format!("this change {what}, with all that it holds{notes}");
    let help = format!(
        "keep the object, or turn its pruning off in an earlier change; {}",
        object.how_to_allow(Rule::DataLoss)
    );
    object.report(Rule::DataLoss.error(object.span(), message).with_help(help));
}
