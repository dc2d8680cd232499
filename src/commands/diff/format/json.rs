//! `-o json`

use serde::Serialize;
use serde_json::Value as Json;

use crate::commands::diff::change::{Change, Effect, Report};
use crate::data::yaml::json::to_json;

#[derive(Serialize)]
struct Entry<'a> {
    cluster: Option<&'a str>,
    unit_kind: &'a str,
    unit: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    kube_config: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_name: Option<&'a str>,
    effect: Effect,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    data_loss: bool,
    fields: Vec<FieldEntry<'a>>,
}

#[derive(Serialize)]
struct FieldEntry<'a> {
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<Json>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reordered: bool,
}

pub fn print(report: &Report) -> String {
    serde_json::to_string_pretty(&report.changes.iter().map(entry).collect::<Vec<_>>()).unwrap_or_default() + "\n"
}

fn entry(change: &Change) -> Entry<'_> {
    let fields = change.fields.iter().map(|field| FieldEntry {
        path: &field.path,
        old: field.old.as_ref().map(to_json),
        new: field.new.as_ref().map(to_json),
        reordered: field.is_reorder,
    });
    Entry {
        cluster: change.unit.label.cluster(),
        unit_kind: change.unit.label.kind,
        unit: &change.unit.short,
        kube_config: &change.kube_config,
        kind: &change.id.kind,
        namespace: &change.id.namespace,
        name: &change.id.name,
        old_name: change.old_name.as_deref(),
        effect: change.verdict.effect,
        causes: &change.verdict.causes,
        notes: &change.verdict.notes,
        data_loss: change.verdict.loses_data,
        fields: fields.collect(),
    }
}
