//! `unitize check`, and the flags about rules that `render` and `apply` have too.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::console::{Console, Failed, json_text};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::base::diag::{Diagnostic, Result, Rule, Severity, counted};
use crate::commands::{check, report};
use crate::files::environment::Environment;
use crate::render::{Selection, UnitOutcome};
use crate::session::{Checked, Failure, Output, RuleSettings, Session, Settings, Validation};

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 no error; 1 a rule found an error; 2 a unit or an input does not render.

Examples:
  unitize check
  unitize check --base origin/main...
  unitize check --cluster staging --offline
  unitize check backup --deny warnings --external Secret/apps/database
  unitize check -f clusters/prod --recursive --crds crds/ -o github")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    /// Report only the findings that this revision or folder lacks, and judge the change; BRANCH... is the merge base
    #[arg(long, value_name = "REV|DIR")]
    base: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// For code scanning
    Sarif,
    /// GitLab's code quality report
    Gitlab,
    /// A test for each unit
    Junit,
}

#[derive(Args)]
#[command(next_help_heading = "Checks")]
pub struct RuleFlags {
    /// Leave out this rule's findings; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Count this rule's warnings, or all `warnings`, as errors; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    deny: Vec<String>,
    /// A file or folder with CRDs or JSON Schemas, or a URL pattern as kubeconform takes; repeatable
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// A file or folder with ValidatingAdmissionPolicies that are not deployed; repeatable
    #[arg(long, value_name = "PATH")]
    policies: Vec<PathBuf>,
}

// The part of `render` that is about checks. A doc comment here would replace the command's summary.
#[derive(Args)]
#[command(next_help_heading = "Checks")]
pub struct RenderFlags {
    /// Run every rule of `unitize check`, and print no object if one finds an error
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.rules.session(&flags.input, flags.units.selection(), console)?;
    let result = match &flags.base {
        Some(name) => {
            session.check_against(&session.open_base(Some(name)).map_err(|failure| console.fail_on(failure))?)
        }
        None => session.check(),
    };
    let checked = match result {
        Ok(checked) => checked,
        Err(Failure { errors, environment }) if errors.iter().all(|error| error.rule() == Some(Rule::RenderError)) => {
            return print(&errors, &[], flags.output, &environment, console).and(Err(Failed));
        }
        Err(failure) => return Err(console.fail_on(failure)),
    };
    let environment = &checked.project.environment;
    console.warn(&checked.warnings, &environment.files);
    print(&checked.findings, &checked.rendering.units, flags.output, environment, console)?;
    input_flags::hint_at_children(&checked.rendering, console);
    console.say(&summary(&checked));
    let outcome = match checked.error_count() {
        _ if checked.has_render_error() => Err(Failed),
        0 => Ok(Status::Fine),
        _ => Ok(Status::Findings),
    };
    leave_to_exit(checked);
    outcome
}

fn print(
    findings: &[Diagnostic],
    units: &[UnitOutcome],
    format: Format,
    environment: &Environment,
    console: &Console,
) -> Result<(), Failed> {
    let files = &environment.files;
    console.print(&match format {
        Format::Text => report::format_all(findings, files, console.color(&std::io::stdout())),
        Format::Json => json_text(&check::to_json(findings, files)),
        Format::Github => check::to_github(findings, environment),
        Format::Gitlab => json_text(&check::to_gitlab(findings, environment)),
        Format::Junit => check::to_junit(findings, units, environment),
        Format::Sarif => json_text(&check::to_sarif(findings, environment)),
    })
}

fn summary(checked: &Checked) -> String {
    let shown = report::merge(&checked.findings, checked.project.files());
    let errors = shown.iter().filter(|finding| finding.diagnostic.severity == Severity::Error).count();
    let (errors, warnings) = (counted(errors, "error"), counted(shown.len() - errors, "warning"));
    let mut summary = format!("{errors}, {warnings} in {}", checked.rendering.tally());
    if checked.without_schema > 0 {
        summary += &format!("; {} had no schema", counted(checked.without_schema, "object"));
    }
    if checked.standing > 0 {
        summary += &format!("; the base has {} too", counted(checked.standing, "other finding"));
    }
    summary
}

impl RuleFlags {
    /// The paths that may name a stream.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.crds.iter().chain(&self.policies)
    }

    fn session(&self, input: &InputFlags, selection: Selection, console: &Console) -> Result<Session, Failed> {
        input_flags::open(self.settings(input, selection, console)?, console)
    }

    pub fn settings(&self, input: &InputFlags, selection: Selection, console: &Console) -> Result<Settings, Failed> {
        let settings = input.settings(selection, console)?;
        let inputs = |paths: &[PathBuf]| {
            paths
                .iter()
                .map(|path| input_flags::input(path))
                .collect::<Result<_>>()
                .map_err(|error| console.fail_with(error))
        };
        let (crds, policies) = (inputs(&self.crds)?, inputs(&self.policies)?);
        let rules = RuleSettings { allow: self.allow.clone(), deny: self.deny.clone(), crds, policies };
        Ok(Settings { rules, ..settings })
    }
}

impl RenderFlags {
    pub fn session(&self, input: &InputFlags, selection: Selection, console: &Console) -> Result<Session, Failed> {
        self.rules.session(input, selection, console)
    }

    pub fn validation(&self) -> Validation {
        if self.validate { Validation::Full } else { Validation::Quick }
    }
}

/// Prints the warnings and the errors of a rendering.
pub fn report_on(result: Result<Output, Failure>, console: &Console) -> Result<Output, Failed> {
    let output = result.map_err(|failure| console.fail_on(failure))?;
    console.warn(&output.warnings, output.project.files());
    console.fail(&output.errors, output.project.files());
    Ok(output)
}
