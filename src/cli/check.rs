//! `unitize check`, and the checks that `render` runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::console::{Console, Failed, json_text};
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::check::{self, External, Policy, Rule};
use crate::diag::{Diagnostic, Result, Severity, Span, counted, listed};
use crate::flux::sops;
use crate::render::{Input, Project, Rendering, Request};
use crate::report;
use crate::source::{Disk, SourceText, Tree};
use crate::yaml::{self, Node};

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize check
  unitize check backup --deny warnings --external Secret/apps/database
  unitize check -f clusters/prod --recursive --crds crds/ -o github")]
pub struct Flags {
    /// NAME or NAMESPACE/NAME; references are still looked up in all units
    #[arg(value_name = "UNIT")]
    units: Vec<String>,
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
}

#[derive(Args)]
#[command(next_help_heading = "Checks")]
struct RuleFlags {
    /// Leave out this rule's findings; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Count this rule's warnings, or all `warnings`, as errors; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    deny: Vec<String>,
    /// An object that is made elsewhere; repeatable
    #[arg(long, value_name = "KIND/[NAMESPACE/]NAME", value_delimiter = ',')]
    external: Vec<String>,
    /// A file or folder with CRDs to check custom resources against; repeatable
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
}

// The part of `render` that is about checks. A doc comment here would replace the command's summary.
#[derive(Args)]
#[command(next_help_heading = "Checks")]
pub struct RenderFlags {
    /// Run every rule of `unitize check`, and print no object if one finds an error
    #[arg(long)]
    pub validate: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let request = Request { keeps_unselected: true, ..flags.input.request(console, Some(sops::Policy::Mask))? };
    let project = input_flags::load(request, console)?;
    let policy = flags.rules.policy(&project, console)?;
    let rendering = input_flags::require_success(project.render(&flags.units), &project, console)?;
    let (findings, files) = (find(&project, &rendering, &policy, console)?, project.files());
    console.print(&match flags.output {
        Format::Text => report::format_all(&findings, files, console.has_color(&std::io::stdout())),
        Format::Json => json_text(&check::to_json(&findings, files)),
        Format::Github => check::to_github(&findings, files),
        Format::Sarif => json_text(&check::to_sarif(&findings, files)),
    })?;
    console.say(&summary(&findings, rendering.selected().count()));
    leave_to_exit((rendering, project));
    Ok(if findings.iter().any(is_error) { Status::Findings } else { Status::Fine })
}

fn is_error(finding: &Diagnostic) -> bool {
    finding.severity == Severity::Error
}

fn summary(findings: &[Diagnostic], units: usize) -> String {
    let errors = findings.iter().filter(|finding| is_error(finding)).count();
    format!(
        "{}, {} in {}",
        counted(errors, "error"),
        counted(findings.len() - errors, "warning"),
        counted(units, "unit")
    )
}

fn find(
    project: &Project,
    rendering: &Rendering,
    policy: &Policy,
    console: &Console,
) -> Result<Vec<Diagnostic>, Failed> {
    if !rendering.failed_unselected.is_empty() {
        let names = listed(rendering.failed_unselected.iter().map(|(_, name)| name.as_str()));
        let message = format!("references are not looked up in units that do not render: {names}");
        console.warn(&[Diagnostic::warning(Span::NONE, message)], project.files());
    }
    check::run(project, &rendering.units, policy).map_err(|errors| console.fail(&errors, project.files()))
}

impl RenderFlags {
    /// Renders with the cheap warnings or, for `--validate`, with every rule. `None` if a rule found an error.
    pub fn render(
        &self,
        project: &Project,
        names: &[String],
        needs_trees: bool,
        console: &Console,
    ) -> Result<Option<Rendering>, Failed> {
        let RuleFlags { deny, external, crds, .. } = &self.rules;
        if !(self.validate || deny.is_empty() && external.is_empty() && crds.is_empty()) {
            return Err(console.fail_with(Diagnostic::general("--deny, --external and --crds need --validate")));
        }
        let (policy, files) = (self.rules.policy(project, console)?, project.files());
        if !self.validate {
            let rendering = project.render_with(names, &|unit| {
                if !console.is_quiet {
                    let warnings = check::cheap_warnings(unit, files, &policy);
                    unit.warnings.extend(warnings);
                }
                if !needs_trees {
                    unit.forget_trees();
                }
            });
            return input_flags::require_success(rendering, project, console).map(Some);
        }
        let rendering = input_flags::require_success(project.render(names), project, console)?;
        let (errors, warnings): (Vec<_>, Vec<_>) =
            find(project, &rendering, &policy, console)?.into_iter().partition(is_error);
        console.warn(&warnings, files);
        if errors.is_empty() {
            return Ok(Some(rendering));
        }
        console.fail(&errors, files);
        Ok(None)
    }
}

impl RuleFlags {
    fn policy(&self, project: &Project, console: &Console) -> Result<Policy, Failed> {
        let rule = |id: &String| Rule::parse(id, Span::NONE);
        let denied =
            |id: &String| if id == "warnings" { Ok(Rule::ALL.to_vec()) } else { rule(id).map(|rule| vec![rule]) };
        let policy = || {
            Ok(Policy {
                allowed: self.allow.iter().map(rule).collect::<Result<_>>()?,
                denied: self.deny.iter().map(denied).collect::<Result<Vec<_>>>()?.concat(),
                external: self.external.iter().map(|text| External::parse(text, Span::NONE)).collect::<Result<_>>()?,
                crds: self.crds.iter().map(|path| read_crds(path, project)).collect::<Result<Vec<_>>>()?.concat(),
            })
        };
        policy().map_err(|error| console.fail(&[error], project.files()))
    }
}

fn read_crds(given: &Path, project: &Project) -> Result<Vec<Node>> {
    let (files, tree) = (project.files(), Tree::unconfined(Arc::new(Disk)));
    let mut sources = Vec::new();
    match input_flags::input(given)? {
        Input::Bytes(label, bytes) => sources.push(SourceText::decode(files, Path::new(&label), bytes.to_vec())?),
        Input::Path(path) => {
            let path = project.request.current_folder.join(path);
            let top = tree.resolve(&path).map_err(|error| error.at(Span::NONE, &path, files))?;
            for path in if top.is_folder { tree.yaml_files(&top.path, files)? } else { vec![top.path] } {
                sources.push(tree.read_text(&path, Span::NONE, files)?);
            }
        }
    }
    let mut crds = Vec::new();
    for source in sources {
        for document in yaml::parse_all(&source.text, source.start)? {
            let listed = document.get("items").map_or(&[][..], Node::items);
            crds.extend(listed.iter().chain([&document]).filter(|object| check::is_crd(object)).cloned());
        }
    }
    if crds.is_empty() {
        return Err(Diagnostic::general(format!(
            "`{}` holds no CustomResourceDefinition of apiextensions.k8s.io/v1",
            given.display()
        )));
    }
    Ok(crds)
}
