//! Source positions and diagnostics, as data. Nothing here prints.

mod code;
mod embedded;
mod files;
mod log;
mod range;
mod rule;
mod spelling;
mod wording;

pub use code::Code;
pub use embedded::aligned_characters;
pub use files::{Excerpt, FileId, Files, Location, Span, Spanned, char_start};
pub use log::Log;
pub use rule::Rule;
pub use spelling::closest;
pub use wording::{MASK, Suggestion, counted, did_you_mean, inert, listed, without_commands};

/// Text that is cheap to clone: short text is inline, long text is shared.
pub type Str = ecow::EcoString;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// The name of a unit as messages show it. The label holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnitLabel {
    /// Empty unless the run knows the cluster by a name.
    pub cluster: Str,
    pub kind: &'static str,
    pub namespace: Str,
    pub name: Str,
}

impl UnitLabel {
    pub fn cluster(&self) -> Option<&str> {
        if self.cluster.is_empty() { None } else { Some(&self.cluster) }
    }
}

/// Prints the unit's name without its cluster.
impl std::fmt::Display for UnitLabel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// An error or a warning. Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub span: Span,
    pub unit: Option<UnitLabel>,
    pub object: Option<String>,
    /// The field that the finding is about. It tells apart findings of one rule in one object without using line
    /// numbers.
    pub field: Option<String>,
    pub help: Option<String>,
    /// What `help` suggests, for an editor to put in.
    pub suggestion: Option<Suggestion>,
    /// Other places that matter, such as the kustomizations that led here, innermost first.
    pub related: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message.into())
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, span, message.into())
    }

    /// An error that has no place in a file, such as a wrong flag.
    pub fn general(message: impl Into<String>) -> Self {
        Self::error(Span::NONE, message)
    }

    fn new(severity: Severity, span: Span, message: String) -> Self {
        Self(Box::new(Details {
            severity,
            code: Code::General,
            message,
            span,
            unit: None,
            object: None,
            field: None,
            help: None,
            suggestion: None,
            related: Vec::new(),
        }))
    }

    pub fn with_code(mut self, code: Code) -> Self {
        self.code = code;
        self
    }

    pub fn under_rule(self, rule: Rule) -> Self {
        self.with_code(Code::Rule(rule))
    }

    /// The rule of `check` that found this, if one did.
    pub fn rule(&self) -> Option<Rule> {
        if let Code::Rule(rule) = self.code { Some(rule) } else { None }
    }

    pub fn in_field(mut self, field: impl ToString) -> Self {
        self.field = Some(field.to_string());
        self
    }

    pub fn into_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        self.with_optional_help(Some(help.into()))
    }

    pub fn with_optional_help(mut self, help: Option<String>) -> Self {
        self.help = help.or(self.help.take());
        self
    }

    /// If there is a suggestion, it becomes the help.
    pub fn with_suggestion(mut self, suggestion: Option<Suggestion>) -> Self {
        if let Some(suggestion) = suggestion {
            self.help = Some(suggestion.to_string());
            self.suggestion = Some(suggestion);
        }
        self
    }

    /// Adds a related place. A diagnostic that has no place yet takes this one instead.
    pub fn with_related(mut self, span: Span, label: impl Into<String>) -> Self {
        if self.span.is_none() {
            self.span = span;
        } else if !span.is_none() && span != self.span {
            self.related.push((span, label.into()));
        }
        self
    }

    pub fn in_unit(mut self, unit: &UnitLabel) -> Self {
        self.unit.get_or_insert_with(|| unit.clone());
        self
    }

    pub fn in_object(mut self, object: impl ToString) -> Self {
        self.object.get_or_insert_with(|| object.to_string());
        self
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

/// Returns an error at a span, with a formatted message.
macro_rules! bail {
    ($span:expr, $($message:tt)+) => {
        return Err($crate::base::diag::Diagnostic::error($span, format!($($message)+)).into())
    };
}
pub(crate) use bail;
