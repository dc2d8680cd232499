//! What a comparison gives.

use super::Message;
use crate::commands::diff::format::{self, Format};
use crate::commands::diff::{self, Effect, Report};
use crate::commands::report::Color;
use crate::data::yaml::{Node, json};

/// The result of [`Renderer::diff`](super::Renderer::diff). Secret values are masked in all of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// Those that lose data come first.
    pub changes: Vec<Change>,
    /// What was not compared, a sentence for each reason.
    pub gaps: Vec<String>,
    /// What did not stop the comparison, such as a unit that fails in the base.
    pub warnings: Vec<Message>,
    is_clean: bool,
    text: String,
    markdown: String,
}

impl Diff {
    pub(super) fn new(report: &Report, warnings: Vec<Message>) -> Self {
        Self {
            changes: report.changes.iter().map(Change::new).collect(),
            gaps: format::remarks(report),
            warnings,
            is_clean: report.finds_no_difference(),
            text: Format::Text.print(report, Color::Plain),
            markdown: Format::Markdown.print(report, Color::Plain),
        }
    }

    /// Whether `unitize diff` would exit with 0: nothing differs, and no change went unexamined.
    pub fn is_clean(&self) -> bool {
        self.is_clean
    }

    /// What `unitize diff` prints.
    pub fn to_text(&self) -> &str {
        &self.text
    }

    /// What `unitize diff -o markdown` prints.
    pub fn to_markdown(&self) -> &str {
        &self.markdown
    }
}

/// What happens to one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// `None` unless the repository has clusters.
    pub cluster: Option<String>,
    /// The unit that produces the object.
    pub unit: String,
    /// Such as `Job`.
    pub kind: String,
    /// `None` if the object has none.
    pub namespace: Option<String>,
    /// The object's name, or its last name if it is deleted.
    pub name: String,
    /// What applying the work tree does to the object.
    pub effect: Effect,
    /// A claim, a Namespace or the like is deleted, with all that it holds.
    pub loses_data: bool,
    /// The fields that differ.
    pub fields: Vec<FieldChange>,
}

impl Change {
    fn new(change: &diff::Change) -> Self {
        let as_json = |node: &Option<Node>| node.as_ref().map(|node| json::to_json(node).to_string());
        let fields = change.fields.iter();
        Self {
            cluster: change.unit.label.cluster().map(String::from),
            unit: change.unit.short.clone(),
            kind: change.id.kind.to_string(),
            namespace: Some(change.id.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            name: change.id.name.to_string(),
            effect: change.verdict.effect,
            loses_data: change.verdict.loses_data,
            fields: fields
                .map(|field| FieldChange {
                    path: field.path.clone(),
                    old: as_json(&field.old),
                    new: as_json(&field.new),
                })
                .collect(),
        }
    }
}

/// One field that differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldChange {
    /// Such as `spec.containers[name=app].image`.
    pub path: String,
    /// The value in the base, as JSON. `None` if the base lacks the field.
    pub old: Option<String>,
    /// The value in the work tree, as JSON. `None` if the work tree lacks the field.
    pub new: Option<String>,
}
