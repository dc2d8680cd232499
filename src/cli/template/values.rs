//! `-f` and the forms of `--set`.

use clap::Args;

use crate::cli::build::GoSwitch;
use crate::session::template::ValuesSettings;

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
    pub fn settings(&self) -> ValuesSettings {
        ValuesSettings {
            files: self.files.clone(),
            set: self.set.clone(),
            set_string: self.set_string.clone(),
            set_json: self.set_json.clone(),
            set_file: self.set_file.clone(),
            set_literal: self.set_literal.clone(),
        }
    }
}
