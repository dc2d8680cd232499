//! Source positions and diagnostics, as data. Nothing here prints.

mod embedded;
mod files;
mod log;
mod wording;

pub use files::{Excerpt, FileId, Files, Location, Span, Spanned, char_start};
pub use log::Log;
pub use wording::{MASK, closest, counted, did_you_mean, inert, listed, without_commands};

/// Text that is cheap to clone: short text is inline, long text is shared.
pub type Str = ecow::EcoString;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// What a message calls a unit. It holds no secret.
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

/// The name alone.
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
    /// The id of the check that found this.
    pub rule: Option<&'static str>,
    pub message: String,
    pub span: Span,
    pub unit: Option<UnitLabel>,
    pub object: Option<String>,
    pub help: Option<String>,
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
            rule: None,
            message,
            span,
            unit: None,
            object: None,
            help: None,
            related: Vec::new(),
        }))
    }

    pub fn under_rule(mut self, id: &'static str) -> Self {
        self.rule = Some(id);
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
        return Err($crate::diag::Diagnostic::error($span, format!($($message)+)).into())
    };
}
pub(crate) use bail;
