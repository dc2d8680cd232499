//! `unitize check`, and the checks that `render` runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::console::{Console, Failed, json_text};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::check::{self, External, Policy, Rule};
use crate::diag::{Diagnostic, Files, Result, Severity, Span, counted, listed};
use crate::flux::sops;
use crate::render::{Input, Others, Project, Rendered, Rendering, Request, Role, Tally};
use crate::report;
use crate::source::{Disk, SourceText, Tree};
use crate::yaml::{self, Node};

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 no error; 1 a rule found an error; 2 a unit or an input does not render.

Examples:
  unitize check
  unitize check backup --deny warnings --external Secret/apps/database
  unitize check -f clusters/prod --recursive --crds crds/ -o github")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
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
    validate: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let request = flags.input.request(flags.units.selection(), sops::Policy::Mask, console)?;
    let environment = request.new_environment();
    let files = &environment.files;
    let project =
        match Project::load(Request { others: Others::Always, ..request }, Arc::new(Disk), environment.clone()) {
            Ok(project) => project,
            Err(errors) => return print(&check::render_errors(errors), flags.output, files, console).and(Err(Failed)),
        };
    let policy = flags.rules.policy(&project, console)?;
    let rendering = project.render();
    let findings = find(&project, &rendering, &policy, console);
    print(&findings, flags.output, files, console)?;
    input_flags::hint_at_children(&rendering, console);
    console.say(&summary(&findings, rendering.tally()));
    leave_to_exit((rendering, project));
    if findings.iter().any(is_render_error) {
        return Err(Failed);
    }
    Ok(if findings.iter().any(is_error) { Status::Findings } else { Status::Fine })
}

fn print(findings: &[Diagnostic], format: Format, files: &Files, console: &Console) -> Result<(), Failed> {
    console.print(&match format {
        Format::Text => report::format_all(findings, files, console.color(&std::io::stdout())),
        Format::Json => json_text(&check::to_json(findings, files)),
        Format::Github => check::to_github(findings, files),
        Format::Sarif => json_text(&check::to_sarif(findings, files)),
    })
}

fn is_error(finding: &Diagnostic) -> bool {
    finding.severity == Severity::Error
}

fn is_render_error(finding: &Diagnostic) -> bool {
    finding.rule == Some(Rule::RenderError.id())
}

fn summary(findings: &[Diagnostic], units: Tally) -> String {
    let errors = findings.iter().filter(|finding| is_error(finding)).count();
    format!("{}, {} in {units}", counted(errors, "error"), counted(findings.len() - errors, "warning"))
}

/// Runs every rule. Warnings that are no findings go to stderr.
fn find(project: &Project, rendering: &Rendering, policy: &Policy, console: &Console) -> Vec<Diagnostic> {
    console.warn(&rendering.warnings, project.files());
    let unheard = rendering.units.iter().filter(|unit| unit.role == Role::Background && unit.rendered().is_none());
    let names: Vec<_> = unheard.map(|unit| &unit.unit.label).collect();
    if !names.is_empty() {
        let message = format!("references are not looked up in units that do not render: {}", listed(names));
        console.warn(&[Diagnostic::warning(Span::NONE, message)], project.files());
    }
    check::run(project, rendering, policy)
}

/// What stands between a rendering and its output. The reasons have been printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// Some unit failed, and the others are fine.
    UnitsFailed,
    /// A rule found an error.
    Refused,
}

impl RenderFlags {
    /// Under `--validate`, references are looked up in the units that are not selected too.
    pub fn others(&self) -> Others {
        if self.validate { Others::Always } else { Others::IfNeeded }
    }

    /// Renders with the cheap warnings or, for `--validate`, with every rule. Without `--validate`, `visit` sees each
    /// unit once it is checked.
    pub fn render(
        &self,
        project: &Project,
        visit: fn(&mut Rendered),
        console: &Console,
    ) -> Result<(Rendering, Verdict), Failed> {
        let RuleFlags { deny, external, crds, .. } = &self.rules;
        if !(self.validate || deny.is_empty() && external.is_empty() && crds.is_empty()) {
            return Err(console.fail_with(Diagnostic::general("--deny, --external and --crds need --validate")));
        }
        let (policy, files) = (self.rules.policy(project, console)?, project.files());
        let (rendering, findings);
        if self.validate {
            rendering = project.render();
            findings = find(project, &rendering, &policy, console);
        } else {
            rendering = project.render_with(&|unit| {
                if !console.is_quiet() {
                    let warnings = check::cheap_warnings(unit, files, &policy);
                    unit.warnings.extend(warnings);
                }
                visit(unit);
            });
            findings =
                [rendering.warnings.clone(), check::not_rendered(&rendering, &policy), rendering.errors()].concat();
        }
        let (errors, warnings): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_error);
        console.warn(&warnings, files);
        console.fail(&errors, files);
        let is_failure = |error: &Diagnostic| error.rule.is_none() || is_render_error(error);
        let verdict = match (errors.iter().any(is_failure), errors.iter().all(is_failure)) {
            (false, true) => Verdict::Fine,
            (true, true) if rendering.unmatched.is_empty() && rendering.run_errors.is_empty() => Verdict::UnitsFailed,
            (true, _) => return Err(Failed),
            (false, false) => Verdict::Refused,
        };
        Ok((rendering, verdict))
    }
}

impl RuleFlags {
    fn policy(&self, project: &Project, console: &Console) -> Result<Policy, Failed> {
        let rule = |id: &String| Rule::parse(id, Span::NONE);
        let denied =
            |id: &String| if id == "warnings" { Ok(Rule::ALL.to_vec()) } else { rule(id).map(|rule| vec![rule]) };
        let policy = || {
            if self.allow.iter().any(|id| id == Rule::RenderError.id()) {
                return Err(Diagnostic::general("a `render-error` cannot be allowed")
                    .with_help("leave the unit out with --skip"));
            }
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
