//! `-f` and the forms of `--set`.

use std::io::Read;
use std::path::Path;

use clap::Args;

use super::cannot_read;
use crate::cli::build::GoSwitch;
use crate::diag::{Result, Span};
use crate::environment::Environment;
use crate::helm::{self, SetForm, Values};
use crate::remote;
use crate::source::{SourceText, read_limited};

#[derive(Args)]
#[command(next_help_heading = "Values")]
pub struct ValuesFlags {
    /// A values file, a URL, or - for stdin; repeatable, and the last wins
    #[arg(short = 'f', long = "values", value_name = "FILE", value_delimiter = ',')]
    files: Vec<String>,
    /// Set values: a.b[0]=x,c={x,y}
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Set values that stay strings
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,
    /// Set values to JSON, or merge a JSON object
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
    /// Set values to the content of files
    #[arg(long, value_name = "KEY=FILE")]
    set_file: Vec<String>,
    /// Set one string, in which commas and backslashes mean nothing
    #[arg(long, value_name = "KEY=TEXT")]
    set_literal: Vec<String>,
    /// Do not check the values against values.schema.json
    #[arg(long, go_switch = ())]
    pub skip_schema_validation: bool,
}

impl ValuesFlags {
    /// In Helm's order, whatever the command line's. Any of them may be a password, so messages show none.
    pub fn read(&self, environment: &Environment) -> Result<Values> {
        let (files, mut values) = (&environment.files, Values::default());
        for name in &self.files {
            let label = Path::new(if name == "-" { "<stdin>" } else { name });
            let source = SourceText::decode(files, label, read_file(name, Span::NONE, environment)?)?;
            files.mark_secret(source.start);
            values.add_file(&source)?;
        }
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
                values.set(&source, form)?;
            }
        }
        Ok(values)
    }
}

/// A file, a URL or stdin.
pub fn read_file(name: &str, span: Span, environment: &Environment) -> Result<Vec<u8>> {
    if remote::is_http(name) {
        return helm::download(name, span, environment).map(|body| body.to_vec());
    }
    let open = || -> std::io::Result<Box<dyn Read>> {
        Ok(if name == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(name)?) })
    };
    open().and_then(|file| read_limited(file, 0)).map_err(|error| cannot_read(span, Path::new(name), &error))
}
