//! Errors, warnings and findings, as plain data with no secret in it.

use std::fmt;

use crate::base::diag::{self, Diagnostic, Files};
use crate::commands::report;
use crate::engines::secrecy::Screen;
use crate::session::Failure;

/// One error, warning or finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// What is wrong.
    pub text: String,
    /// Whether it makes the command fail.
    pub severity: Severity,
    /// The id of the rule of `unitize check` that found it, if one did.
    pub rule: Option<&'static str>,
    /// What to do about it.
    pub help: Option<String>,
    /// The cluster that it is about, if the repository has clusters.
    pub cluster: Option<String>,
    /// The unit that it is about, if any.
    pub unit: Option<String>,
    /// The object that it is about, if any, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub object: Option<String>,
    /// The start of the text to edit, if there is one.
    pub location: Option<Location>,
    /// The place just past the end of that text.
    pub end: Option<Location>,
}

/// How much a [`Message`] weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The command succeeds all the same.
    Warning,
    /// The command fails.
    Error,
}

impl Message {
    pub(super) fn all(diagnostics: &[Diagnostic], files: &Files) -> Vec<Self> {
        let screen = Screen::new(files);
        diagnostics.iter().map(|diagnostic| Self::new(&screen.diagnostic(diagnostic), files)).collect()
    }

    fn new(shown: &Diagnostic, files: &Files) -> Self {
        let start = Screen::locate(shown.span, files);
        let location = start.map(|start| Location { file: start.file, line: start.line, column: start.column });
        let past_end = |start: Location| Location { column: start.column + files.width(shown.span), ..start };
        Self {
            text: shown.message.clone(),
            severity: if shown.severity == diag::Severity::Error { Severity::Error } else { Severity::Warning },
            rule: shown.rule().map(diag::Rule::id),
            help: shown.help.clone(),
            cluster: shown.unit.as_ref().and_then(|unit| unit.cluster()).map(String::from),
            unit: shown.unit.as_ref().map(ToString::to_string),
            object: shown.object.clone(),
            end: location.clone().map(past_end),
            location,
        }
    }
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Relative to the current folder if it lies below it.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

/// All that went wrong. It displays as the command's report, with source snippets.
#[derive(Clone, Debug)]
pub struct Error {
    messages: Vec<Message>,
    report: String,
}

impl Error {
    pub(super) fn new(errors: &[Diagnostic], files: &Files) -> Self {
        Self { messages: Message::all(errors, files), report: report::format_all(errors, files, report::Color::Plain) }
    }

    pub(super) fn of(failure: impl Into<Failure>) -> Self {
        let Failure { errors, environment } = failure.into();
        Self::new(&errors, &environment.files)
    }

    /// Each failure, as data.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report.trim_end())
    }
}

impl std::error::Error for Error {}
