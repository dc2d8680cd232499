//! One object that a change creates, edits or deletes, as a rule on changes gets it.

use std::cell::RefCell;

use foldhash::HashMap;

use super::Version;
use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::Rule;
use crate::commands::check::subject::quote;
use crate::commands::diff::{self, Change};
use crate::data::yaml::Node;
use crate::engines::secrecy::token;
use crate::files::vfs::Tree;
use crate::render::UnitOutcome;

/// The trees of `change` hold a token in place of each secret value.
pub struct ChangedObject<'a> {
    pub change: &'a Change,
    old: Version<'a>,
    new: Version<'a>,
    /// The object's unit in each version that has it.
    old_unit: Option<&'a UnitOutcome>,
    new_unit: Option<&'a UnitOutcome>,
    findings: RefCell<Vec<Diagnostic>>,
}

impl<'a> ChangedObject<'a> {
    /// What a setting keeps Flux from applying is left out.
    pub(super) fn all(old: Version<'a>, new: Version<'a>, difference: &'a diff::Report) -> impl Iterator<Item = Self> {
        let by_label = |version: Version<'a>| -> HashMap<_, _> {
            version.rendering.units.iter().map(|own| (&own.unit.label, own)).collect()
        };
        let (old_units, new_units) = (by_label(old), by_label(new));
        difference.changes.iter().filter(|change| !change.verdict.is_held()).map(move |change| {
            let [old_unit, new_unit] = [&old_units, &new_units].map(|units| units.get(&change.unit.label).copied());
            Self { change, old, new, old_unit, new_unit, findings: RefCell::default() }
        })
    }

    /// A scalar of the change's trees in backticks, with no secret.
    pub fn quote(node: &Node) -> String {
        quote(&token::masked(node.text()))
    }

    /// The place of the object's name. For a deleted object it is [`Span::NONE`], which [`Self::report`] fills in.
    pub fn span(&self) -> Span {
        self.change.new.as_ref().map_or(Span::NONE, name_span)
    }

    pub fn report(&self, mut finding: Diagnostic) {
        if self.change.new.is_none() {
            finding = self.placed_as_deletion(finding);
        } else if let Some(unit) = self.new_unit.and_then(UnitOutcome::rendered) {
            finding = unit.attribute(finding, &self.new.project.environment).0;
        }
        let finding = finding.in_object(&self.change.id).in_unit(&self.change.unit.label);
        let policy = self.new.policies.of_cluster(&self.change.unit.label.cluster);
        self.findings.borrow_mut().extend(match self.new_unit {
            Some(outcome) => policy.judge(finding, &outcome.unit, self.change.new.as_ref()),
            None => policy.judge_without_unit(finding),
        });
    }

    /// A deleted object has no line in the work tree. If its file is gone too, the finding points into the base's copy.
    /// Otherwise it points at the unit, since the old line now holds something else.
    fn placed_as_deletion(&self, mut finding: Diagnostic) -> Diagnostic {
        let (old, new) = (&self.old.project.environment, &self.new.project.environment);
        let written = Diagnostic::warning(self.change.old.as_ref().map_or(Span::NONE, name_span), "");
        let span = match self.old_unit.and_then(UnitOutcome::rendered) {
            Some(unit) if !unit.releases.is_empty() && self.new_unit.is_none() => unit.unit.span,
            Some(unit) => unit.attribute(written, old).0.span,
            None => written.span,
        };
        let (Some(path), Some(excerpt)) = (old.files.path(span), old.files.excerpt(span)) else { return finding };
        let copy = new.files.add(&path, excerpt.text).plus(excerpt.offset);
        if excerpt.is_marked {
            new.files.mark_secret(copy);
        }
        let is_gone = path.is_absolute() && Tree::unconfined(new.disk.clone()).resolve(&path).is_err();
        finding.span =
            if is_gone { copy } else { self.new_unit.map_or(Span::NONE, |outcome| outcome.unit.span).or(copy) };
        finding.with_related(copy, "the base has it here")
    }

    /// How to let this one change through.
    pub fn how_to_allow(&self, rule: Rule) -> String {
        format!(
            "if it is meant, add the comment `# unitize: allow {rule} {}` to any manifest or kustomization",
            self.change.id
        )
    }

    pub(super) fn into_findings(self) -> Vec<Diagnostic> {
        self.findings.into_inner()
    }
}

fn name_span(object: &Node) -> Span {
    object.at(&["metadata", "name"]).unwrap_or(object).span
}
