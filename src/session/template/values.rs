//! The values that the user gives a chart.

use std::path::Path;

use super::cannot_read;
use crate::base::diag::{Result, Span};
use crate::engines::helm::{self, SetForm, Values};
use crate::engines::template::{Budget, Work};
use crate::files::environment::Environment;
use crate::files::remote;
use crate::files::vfs::{self, SourceText};

/// Each field holds the arguments of the flag of `helm template` that has its name.
#[derive(Clone, Debug, Default)]
pub struct ValuesSettings {
    /// Paths, URLs, or `-` for stdin.
    pub files: Vec<String>,
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    pub set_json: Vec<String>,
    pub set_file: Vec<String>,
    pub set_literal: Vec<String>,
}

impl ValuesSettings {
    /// In Helm's order, whatever the command line's. Any of them may be a password, so messages show none.
    pub(super) fn read(&self, environment: &Environment) -> Result<Values> {
        let (files, mut values) = (&environment.files, Values::default());
        for name in &self.files {
            let label = Path::new(if name == "-" { "<stdin>" } else { name });
            let source = SourceText::decode(files, label, read_file(name, Span::NONE, environment)?)?;
            files.mark_secret(source.start);
            values.add_file(&source)?;
        }
        let budget = Budget::new(Work::STRING);
        let read = |name: &str, span| read_file(name, span, environment);
        for (label, arguments, form) in [
            ("<--set-json>", &self.set_json, SetForm::Json),
            ("<--set>", &self.set, SetForm::Typed),
            ("<--set-string>", &self.set_string, SetForm::String),
            ("<--set-file>", &self.set_file, SetForm::File(&read)),
            ("<--set-literal>", &self.set_literal, SetForm::Literal),
        ] {
            for argument in arguments {
                let source = SourceText::new(files, Path::new(label), argument.clone());
                files.mark_secret(source.start);
                values.set(&source, form, &budget)?;
            }
        }
        Ok(values)
    }
}

/// A file, a URL or stdin.
pub(super) fn read_file(name: &str, span: Span, environment: &Environment) -> Result<Vec<u8>> {
    if remote::is_http(name) {
        return helm::download(name, span, environment).map(|body| body.to_vec());
    }
    let path = Path::new(name);
    let bytes = vfs::read_if_stream(path).unwrap_or_else(|| environment.disk.read(path));
    bytes.map_err(|error| cannot_read(span, path, &error))
}
