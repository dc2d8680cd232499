//! The rules. Their ids are stable.

use crate::diag::{Diagnostic, Result, Span, did_you_mean};

/// One line makes a rule: its variant, its id, and a summary for SARIF.
macro_rules! rules {
    ($($variant:ident $id:literal $summary:literal,)+) => {
        /// A kind of finding. `docs/checks.md` has a section for each, in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule {
            $($variant,)+
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$variant => $id,)+
                }
            }

            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$variant => $summary,)+
                }
            }
        }
    };
}

rules! {
    DanglingReference "dangling-reference" "An object needs another that no unit produces",
    Dependency "dependency" "A dependsOn is circular, or names what does not exist",
    MissingNamespace "missing-namespace" "Flux is to apply an object that has no namespace",
    InvalidName "invalid-name" "A name, namespace, label or key that the API server refuses",
    Schema "schema" "A kind, field or value that the API server refuses",
    DeprecatedApi "deprecated-api" "An API version that a later release removes",
    InvalidSource "invalid-source" "A URL or range of versions that Flux's controllers refuse",
    DroppedObject "dropped-object" "Flux leaves an object out without a word",
    UnlistedFile "unlisted-file" "A manifest is in no kustomization",
    JoinedEntries "joined-entries" "An indent made one entry of two",
    JobReruns "job-reruns" "Flux creates a Job again whenever its TTL has deleted it",
    TypeChange "type-change" "Substitution made a number, boolean or null",
    ValueDamaged "value-damaged" "A value lost its line breaks or was cut at a comment",
    PatchNoMatch "patch-no-match" "A patch's target selects nothing",
    PatchAddsKey "patch-adds-key" "A replace operation created a key that was not there",
    UnsetVariable "unset-variable" "A variable is not set, and this cluster's Flux puts in nothing",
    UnusedVariable "unused-variable" "A variable is set and never read",
    UnusedValue "unused-value" "A HelmRelease sets a value that its chart never reads",
    LeftoverPlaceholder "leftover-placeholder" "A placeholder that will never be filled",
    ScriptSubstituted "script-substituted" "Substitution changed a script's own variables",
    StaleHash "stale-hash" "A name's hash was computed before the data was substituted",
    UnitCollision "unit-collision" "Two units produce different objects with one identity",
    TooLarge "too-large" "An object is over a size limit",
    Symlink "symlink" "A unit reads a symbolic link, which no Flux artifact holds",
    Encrypted "encrypted" "An encrypted Secret is in a unit that does not decrypt",
    PartlyKnown "partly-known" "A chart was rendered without something that only the cluster has",
    RenderError "render-error" "A unit or an input does not render",
    NotRendered "not-rendered" "A unit was not checked, for want of its source",
}

impl Rule {
    pub fn parse(id: &str, span: Span) -> Result<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id).ok_or_else(|| {
            let ids: Vec<_> = Self::ALL.iter().map(|rule| rule.id()).collect();
            let help =
                did_you_mean(id, ids.iter().copied()).unwrap_or_else(|| format!("the rules are {}", ids.join(", ")));
            Diagnostic::error(span, format!("there is no rule `{id}`")).with_help(help)
        })
    }

    pub(super) fn error(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::error(span, message))
    }

    pub(super) fn warning(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::warning(span, message))
    }

    /// Makes a finding of a diagnostic from another layer.
    pub(super) fn claim(self, finding: Diagnostic) -> Diagnostic {
        finding.under_rule(self.id())
    }
}
