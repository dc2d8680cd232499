//! The rules. Their ids are stable.

use crate::diag::{Diagnostic, Result, Span, did_you_mean};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    DanglingReference,
    InvalidName,
    Schema,
    TypeChange,
    ValueDamaged,
    PatchNoMatch,
    PatchAddsKey,
    UnusedVariable,
    LeftoverPlaceholder,
    ScriptSubstituted,
    StaleHash,
    UnitCollision,
    TooLarge,
}

impl Rule {
    pub const ALL: [Self; 13] = [
        Self::DanglingReference,
        Self::InvalidName,
        Self::Schema,
        Self::TypeChange,
        Self::ValueDamaged,
        Self::PatchNoMatch,
        Self::PatchAddsKey,
        Self::UnusedVariable,
        Self::LeftoverPlaceholder,
        Self::ScriptSubstituted,
        Self::StaleHash,
        Self::UnitCollision,
        Self::TooLarge,
    ];

    pub fn id(self) -> &'static str {
        self.texts().0
    }

    pub fn summary(self) -> &'static str {
        self.texts().1
    }

    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Self::DanglingReference => ("dangling-reference", "A pod or binding needs an object that no unit produces"),
            Self::InvalidName => ("invalid-name", "A name, namespace, label or key that the API server refuses"),
            Self::Schema => ("schema", "An unknown, missing or wrongly typed field"),
            Self::TypeChange => ("type-change", "Substitution made a number, boolean or null"),
            Self::ValueDamaged => ("value-damaged", "A value lost its line breaks or was cut at a comment"),
            Self::PatchNoMatch => ("patch-no-match", "A patch's target selects nothing"),
            Self::PatchAddsKey => ("patch-adds-key", "A replace operation created a key that was not there"),
            Self::UnusedVariable => ("unused-variable", "A variable is set and never read"),
            Self::LeftoverPlaceholder => ("leftover-placeholder", "A placeholder that will never be filled"),
            Self::ScriptSubstituted => ("script-substituted", "Substitution changed a script's own variables"),
            Self::StaleHash => ("stale-hash", "A name's hash was computed before the data was substituted"),
            Self::UnitCollision => ("unit-collision", "Two units produce different objects with one identity"),
            Self::TooLarge => ("too-large", "An object is over a size limit"),
        }
    }

    pub fn parse(id: &str, span: Span) -> Result<Self> {
        Self::ALL.into_iter().find(|rule| rule.id() == id).ok_or_else(|| {
            let ids = Self::ALL.map(Self::id);
            let help = did_you_mean(id, ids).unwrap_or_else(|| format!("the rules are {}", ids.join(", ")));
            Diagnostic::error(span, format!("there is no rule `{id}`")).with_help(help)
        })
    }

    pub(super) fn error(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::error(span, message))
    }

    pub(super) fn warning(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::warning(span, message))
    }

    fn claim(self, mut finding: Diagnostic) -> Diagnostic {
        finding.rule = Some(self.id());
        finding
    }
}
