//! What can be done with a rendering. Nothing here knows flags or terminals.

pub mod apply;
pub mod check;
pub mod diff;
pub mod editor;
pub mod explain;
#[allow(clippy::disallowed_methods, reason = "Output goes to the real disk, whatever the run has read.")]
pub mod output_dir;
pub mod report;
