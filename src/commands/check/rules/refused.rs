//! `refused`

use crate::base::diag::listed;
use crate::commands::check::Rule;
use crate::commands::check::change::ChangedObject;
use crate::commands::diff::Effect;
use crate::data::yaml::Node;

pub fn check(object: &ChangedObject) {
    let (change, verdict) = (object.change, &object.change.verdict);
    if verdict.effect != Effect::Refused {
        return;
    }
    let is_immutable = |path: &str| verdict.causes.iter().any(|cause| path.starts_with(cause.as_str()));
    let edited = change.fields.iter().filter(|field| is_immutable(&field.path)).find_map(|field| field.new.as_ref());
    let span = edited.map_or(object.span(), |node: &Node| node.span.or(object.span()));
    let fields = listed(verdict.causes.iter().map(|path| format!("`{path}`")));
    let notes: String = verdict.notes.iter().map(|note| format!("; {note}")).collect();
    let message = format!("the server refuses this change, since {fields} cannot change{notes}");
    let help =
        format!("keep the old value, or rename the object, or delete it first; {}", object.how_to_allow(Rule::Refused));
    object.report(Rule::Refused.error(span, message).with_help(help));
}
