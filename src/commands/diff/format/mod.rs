//! A report as text, for people and for programs.

mod coverage;
mod groups;
mod hunks;
mod json;
mod lines;
mod markdown;
mod patch;
mod text;
mod unified;
mod wording;

use super::Report;
use crate::base::diag::without_commands;
use crate::commands::report::Color;

pub use wording::{remarks, summary};

/// The ways to print a report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Unified,
    Markdown,
    Patch,
    Json,
}

impl Format {
    pub fn print(self, report: &Report, color: Color) -> String {
        match self {
            Self::Text => without_commands(&text::print(report, color)),
            Self::Unified => without_commands(&unified::print(report, color)),
            Self::Markdown => without_commands(&markdown::print(report)),
            Self::Patch => patch::print(report),
            Self::Json => json::print(report),
        }
    }
}
