//! A report as text, for people and for programs.

mod hunks;
mod json;
mod lines;
mod markdown;
mod patch;
mod text;
mod unified;
mod wording;

use super::Report;

pub use wording::{gaps, summary};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// By unit, object and field
    Text,
    /// Each object's YAML, as `diff -u` prints
    Unified,
    /// A pull-request comment
    Markdown,
    /// A JSON patch for each changed object, as a list for `_patches`
    Patch,
    /// An array with an entry for each object
    Json,
}

impl Format {
    pub fn print(self, report: &Report, has_color: bool) -> String {
        match self {
            Self::Text => text::print(report, has_color),
            Self::Unified => unified::print(report, has_color),
            Self::Markdown => markdown::print(report),
            Self::Patch => patch::print(report),
            Self::Json => json::print(report),
        }
    }
}
