//! Data goes to stdout, and everything else to stderr.

use std::io::{self, IoSlice, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::ColorChoice;

use crate::base::diag::{Diagnostic, Files, Log, Result, without_commands};
use crate::commands::report::{self, Color};
use crate::engines::secrecy::Screen;
use crate::files::remote::Progress;
use crate::files::vfs::describe;
use crate::session::Failure;

/// The command failed, and the reason has already been printed.
pub struct Failed;

/// How much goes to stderr besides errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// A command's only way to the terminal.
pub struct Console {
    color: ColorChoice,
    verbosity: Verbosity,
}

impl Console {
    pub fn new(color: ColorChoice, verbosity: Verbosity) -> Self {
        Self { color, verbosity }
    }

    pub fn is_quiet(&self) -> bool {
        self.verbosity == Verbosity::Quiet
    }

    pub fn color(&self, stream: &impl IsTerminal) -> Color {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        match self.color {
            ColorChoice::Always => Color::Styled,
            ColorChoice::Auto
                if stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" =>
            {
                Color::Styled
            }
            _ => Color::Plain,
        }
    }

    pub fn progress(&self) -> Progress {
        if !self.is_quiet() && io::stderr().is_terminal() { Progress::Shown } else { Progress::Hidden }
    }

    pub fn log(&self) -> Log {
        if self.verbosity == Verbosity::Verbose { Log::to(write_note) } else { Log::default() }
    }

    /// A line for the user that is not data.
    pub fn say(&self, message: &str) {
        if !self.is_quiet() {
            write_note(message);
        }
    }

    /// Shows `lines` and asks `question`. `None` if nobody is at a terminal to answer.
    pub fn ask(&self, lines: &[String], question: &str) -> Option<bool> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        lines.iter().for_each(|line| write_note(line));
        let _ = write!(io::stderr(), "{question} [y/N] ");
        let mut answer = String::new();
        Some(
            io::stdin().read_line(&mut answer).is_ok() && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        )
    }

    pub fn warn(&self, warnings: &[Diagnostic], files: &Files) {
        if !self.is_quiet() {
            self.report(warnings, files);
        }
    }

    pub fn fail(&self, errors: &[Diagnostic], files: &Files) -> Failed {
        self.report(errors, files);
        Failed
    }

    pub fn fail_on(&self, failure: Failure) -> Failed {
        self.fail(&failure.errors, &failure.environment.files)
    }

    /// For an error that has no place in a file.
    pub fn fail_with(&self, error: Diagnostic) -> Failed {
        self.fail(&[error], &Files::new(PathBuf::new()))
    }

    fn report(&self, diagnostics: &[Diagnostic], files: &Files) {
        if !diagnostics.is_empty() {
            let _ =
                io::stderr().write_all(report::format_all(diagnostics, files, self.color(&io::stderr())).as_bytes());
        }
    }

    pub fn print(&self, text: &str) -> Result<(), Failed> {
        self.print_all([text])
    }

    /// For output that people read, and in which users' text must stay text.
    pub fn print_lines(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Failed> {
        let text: String = lines.into_iter().map(|line| Screen::text(line.as_ref()) + "\n").collect();
        self.print(&without_commands(&text))
    }

    pub fn print_all<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Result<(), Failed> {
        self.print_bytes(parts.into_iter().map(str::as_bytes))
    }

    /// A closed pipe, as after `| head`, is not a failure.
    pub fn print_bytes<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>) -> Result<(), Failed> {
        match write_all(&mut io::stdout().lock(), parts) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(self.fail_with(Diagnostic::general(format!("cannot write the output: {}", describe(&error)))))
            }
            _ => Ok(()),
        }
    }
}

fn write_note(line: &str) {
    // There is nowhere to report a failure of stderr.
    let _ = io::stderr().write_all((without_commands(&Screen::text(line)) + "\n").as_bytes());
}

/// Hands the parts to the system as they are, since joining them would copy the whole output.
fn write_all<'a>(writer: &mut impl Write, parts: impl IntoIterator<Item = &'a [u8]>) -> io::Result<()> {
    let mut slices: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).map(IoSlice::new).collect();
    let mut rest = slices.as_mut_slice();
    while !rest.is_empty() {
        match writer.write_vectored(&rest[..rest.len().min(1024)]) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    writer.flush()
}

/// The parts of a YAML stream of these documents.
pub fn yaml_stream<'a>(documents: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    documents.into_iter().flat_map(|document| ["---\n", document]).skip(1)
}

/// The lines of a table, with each column as wide as its widest cell.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let padded =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| padded(row).trim_end().to_owned()).collect()
}

pub fn json_text(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// Whether the place that output is to go to is a folder.
#[expect(clippy::disallowed_methods, reason = "Output goes to the real disk, whatever the run has read.")]
pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

/// Replaces a file in one step, so that it is never half written. A device or pipe is written to directly.
#[expect(clippy::disallowed_methods, reason = "Output goes to the real disk, whatever the run has read.")]
pub fn write_file<'a>(path: &Path, parts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let parts = parts.into_iter().map(str::as_bytes);
    let write = || {
        let existing = std::fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return write_all(&mut std::fs::File::create(path)?, parts);
        }
        let target = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file =
            tempfile::Builder::new().prefix(".unitize-").make_in(target.parent().unwrap_or(&target), create)?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        write_all(file.as_file_mut(), parts)?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Diagnostic::general(format!("cannot write `{}`: {}", path.display(), describe(&error))))
}
