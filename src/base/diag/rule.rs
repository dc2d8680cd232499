//! The names of the rules of `check`. Their ids are stable.

use super::{Diagnostic, Result, Span, Suggestion};

/// One line makes a rule: its variant, its id, and its summary.
macro_rules! rules {
    ($($variant:ident $id:literal $summary:literal,)+) => {
        /// A kind of finding. Each is explained in `commands/check/rules`. The names are here because rendering raises
        /// some of the rules.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    MissingPort "missing-port" "An object names a port that is not there",
    SelectorNoMatch "selector-no-match" "A selector matches nothing, and something nearly matches",
    Dependency "dependency" "A dependsOn is circular, or names what does not exist",
    HookOrder "hook-order" "A chart's hook needs an object that its release makes later",
    MissingNamespace "missing-namespace" "Flux is to apply an object that has no namespace",
    InvalidName "invalid-name" "A name, namespace, label or key that the API server refuses",
    InvalidImage "invalid-image" "An image that no kubelet can parse",
    Schema "schema" "A kind, field or value that the API server refuses",
    PodSecurity "pod-security" "A pod breaks its namespace's Pod Security level",
    Policy "policy" "An object breaks a ValidatingAdmissionPolicy",
    DeprecatedApi "deprecated-api" "An API version that a later release removes",
    InvalidSource "invalid-source" "A URL or range of versions that Flux's controllers refuse",
    InvalidTemplate "invalid-template" "An operator's template does not parse",
    DroppedObject "dropped-object" "Flux leaves an object out without a word",
    UnlistedFile "unlisted-file" "A manifest is in no kustomization",
    JoinedEntries "joined-entries" "An indent made one entry of two",
    JobReruns "job-reruns" "Flux creates a Job again whenever its TTL has deleted it",
    TypeChange "type-change" "Substitution made a number, boolean or null",
    ValueDamaged "value-damaged" "A value lost its line breaks or was cut at a comment",
    PatchNoMatch "patch-no-match" "A patch's target selects nothing",
    PatchAddsKey "patch-adds-key" "A replace operation created a key that was not there",
    PatchDropsNull "patch-drops-null" "A patch's null never reaches the chart",
    UnsetVariable "unset-variable" "A variable is not set, and this cluster's Flux puts in nothing",
    UnusedVariable "unused-variable" "A variable is set and never read",
    UnusedValue "unused-value" "A HelmRelease sets a value that its chart never reads",
    LeftoverPlaceholder "leftover-placeholder" "A placeholder that will never be filled",
    EnvPlaceholder "env-placeholder" "A value under a unit's env keeps a placeholder",
    PasswordInEnv "password-in-env" "A unit's env puts a password into a ConfigMap",
    ScriptSubstituted "script-substituted" "Substitution changed a script's own variables",
    StaleHash "stale-hash" "A name's hash was computed before the data was substituted",
    UnitCollision "unit-collision" "Two units produce different objects with one identity",
    ProjectForbids "project-forbids" "An AppProject does not allow what its Application does",
    TooLarge "too-large" "An object is over a size limit",
    Symlink "symlink" "A unit reads a symbolic link, which no Flux artifact holds",
    IgnoredFile "ignored-file" "A chart reads a file that is left out of it",
    Encrypted "encrypted" "An encrypted Secret is in a unit that does not decrypt",
    UnencryptedSecret "unencrypted-secret" "A Secret is in plain text, in a file that is to be encrypted",
    PartlyKnown "partly-known" "A chart was rendered without something that only the cluster has",
    Refused "refused" "A change is to a field that cannot change",
    DataLoss "data-loss" "A change deletes an object that holds data",
    RiskyChange "risky-change" "A change widens access, stops a workload or takes a major version",
    UnusedAllow "unused-allow" "A comment or a setting allows a finding that there is not",
    RenderError "render-error" "A unit or an input does not render",
    NotRendered "not-rendered" "A unit was not checked, for want of its source",
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.id())
    }
}

impl Rule {
    pub fn parse(id: &str, span: Span) -> Result<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id).ok_or_else(|| {
            let ids: Vec<_> = Self::ALL.iter().map(|rule| rule.id()).collect();
            Diagnostic::error(span, format!("there is no rule `{id}`"))
                .with_help(format!("the rules are {}", ids.join(", ")))
                .with_suggestion(Suggestion::closest(id, ids.iter().copied()))
        })
    }

    pub fn error(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::error(span, message))
    }

    pub fn warning(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.claim(Diagnostic::warning(span, message))
    }

    /// Turns a diagnostic from another layer into a finding of this rule.
    pub fn claim(self, finding: Diagnostic) -> Diagnostic {
        finding.under_rule(self)
    }
}
