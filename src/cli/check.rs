//! `unitize check`, and the checks that `render` runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::console::{Console, Failed, json_text};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::check::{self, GivenSchemas, Policies, Policy, Report, Rule};
use crate::diag::{Diagnostic, Files, Result, Severity, Span, counted, listed};
use crate::flux::sops;
use crate::render::{Input, Others, Project, Rendered, Rendering, Request, Role, Tally, UnitOutcome};
use crate::report;
use crate::source::{Disk, SourceText};
use crate::yaml::decode::Text;

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 no error; 1 a rule found an error; 2 a unit or an input does not render.

Examples:
  unitize check
  unitize check --cluster staging --offline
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
    /// GitLab's code quality report
    Gitlab,
    /// A test for each unit
    Junit,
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
    /// A file or folder with CRDs or JSON Schemas, or a URL pattern as kubeconform takes; repeatable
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
            Err(errors) => {
                return print(&check::render_errors(errors), &[], flags.output, files, console).and(Err(Failed));
            }
        };
    let policies = flags.rules.policies(&project, console)?;
    let rendering = project.render();
    let Report { findings, without_schema } = find(&project, &rendering, &policies, console);
    print(&findings, &rendering.units, flags.output, files, console)?;
    input_flags::hint_at_children(&rendering, console);
    let kinds: BTreeSet<_> = without_schema.iter().collect();
    if !kinds.is_empty() {
        project.request.log.note(|| format!("no schema for {}; see --crds", listed(kinds)));
    }
    console.say(&summary(&findings, rendering.tally(), without_schema.len()));
    leave_to_exit((rendering, project));
    if findings.iter().any(is_render_error) {
        return Err(Failed);
    }
    Ok(if findings.iter().any(is_error) { Status::Findings } else { Status::Fine })
}

fn print(
    findings: &[Diagnostic],
    units: &[UnitOutcome],
    format: Format,
    files: &Files,
    console: &Console,
) -> Result<(), Failed> {
    console.print(&match format {
        Format::Text => report::format_all(findings, files, console.color(&std::io::stdout())),
        Format::Json => json_text(&check::to_json(findings, files)),
        Format::Github => check::to_github(findings, files),
        Format::Gitlab => json_text(&check::to_gitlab(findings, files)),
        Format::Junit => check::to_junit(findings, units, files),
        Format::Sarif => json_text(&check::to_sarif(findings, files)),
    })
}

fn is_error(finding: &Diagnostic) -> bool {
    finding.severity == Severity::Error
}

fn is_render_error(finding: &Diagnostic) -> bool {
    finding.rule == Some(Rule::RenderError.id())
}

fn summary(findings: &[Diagnostic], units: Tally, without_schema: usize) -> String {
    let errors = findings.iter().filter(|finding| is_error(finding)).count();
    let found = format!("{}, {} in {units}", counted(errors, "error"), counted(findings.len() - errors, "warning"));
    if without_schema == 0 { found } else { format!("{found}; {} had no schema", counted(without_schema, "object")) }
}

/// Runs every rule. Warnings that are no findings go to stderr.
fn find(project: &Project, rendering: &Rendering, policies: &Policies, console: &Console) -> Report {
    console.warn(&rendering.warnings, project.files());
    console.warn(check::unreached(project, rendering).as_slice(), project.files());
    let unheard = rendering.units.iter().filter(|unit| unit.role == Role::Background && unit.rendered().is_none());
    let names: Vec<_> = unheard.map(|unit| &unit.unit.label).collect();
    if !names.is_empty() {
        let message = format!("references are not looked up in units that do not render: {}", listed(names));
        console.warn(&[Diagnostic::warning(Span::NONE, message)], project.files());
    }
    check::run(project, rendering, policies)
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
        let RuleFlags { deny, crds, .. } = &self.rules;
        if !(self.validate || deny.is_empty() && crds.is_empty()) {
            return Err(console.fail_with(Diagnostic::general("--deny and --crds need --validate")));
        }
        let (policies, files) = (self.rules.policies(project, console)?, project.files());
        let (rendering, findings);
        if self.validate {
            rendering = project.render();
            findings = find(project, &rendering, &policies, console).findings;
        } else {
            rendering = project.render_with(&|unit| {
                if !console.is_quiet() {
                    let warnings = check::cheap_warnings(unit, &project.environment, policies.of(&unit.unit));
                    unit.warnings.extend(warnings.into_iter().map(Diagnostic::into_warning));
                }
                visit(unit);
            });
            // Without --validate no finding stops the output.
            let warnings = check::from_rendering(&rendering, &policies).into_iter().map(Diagnostic::into_warning);
            let warnings = warnings.chain(check::unreached(project, &rendering));
            findings = [rendering.warnings.clone(), warnings.collect(), rendering.errors()].concat();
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
    fn policies(&self, project: &Project, console: &Console) -> Result<Policies, Failed> {
        let policies = || {
            let mut schemas = GivenSchemas::default();
            self.crds.iter().try_for_each(|path| add_schemas(&mut schemas, path, project))?;
            let policy = |cluster: &str| self.policy(project, cluster, schemas.clone());
            let named = project.clusters.iter().filter(|name| !name.is_empty());
            let by_cluster = named.map(|name| Ok((name.clone(), policy(name)?))).collect::<Result<_>>()?;
            Ok(Policies { overall: policy("")?, by_cluster })
        };
        policies().map_err(|error| console.fail(&[error], project.files()))
    }

    /// The settings file overall, then for the cluster, then the flags: a later one wins.
    fn policy(&self, project: &Project, cluster: &str, schemas: GivenSchemas) -> Result<Policy> {
        let (external, kube_version) = (project.externals(cluster).to_vec(), project.kube_version(cluster));
        let mut policy = Policy { external, schemas, kube_version, ..Policy::default() };
        for settings in project.config.settings_for(cluster) {
            adjust(&mut policy, &settings.allow, &settings.deny)?;
            for path in &settings.crds {
                let added = policy.schemas.add(
                    path.as_str().as_ref(),
                    &project.config.path_of(&Text::default()),
                    project.files(),
                );
                added.map_err(|error| error.with_related(path.span, "named here"))?;
            }
        }
        let [allow, deny]: [Vec<_>; 2] =
            [&self.allow, &self.deny].map(|ids| ids.iter().map(|id| Text::new(id.as_str(), Span::NONE)).collect());
        adjust(&mut policy, &allow, &deny)?;
        Ok(policy)
    }
}

fn adjust(policy: &mut Policy, allow: &[Text], deny: &[Text]) -> Result<()> {
    for id in deny {
        if id.value == "warnings" {
            policy.denies_warnings = true;
        } else {
            let rule = Rule::parse(id, id.span)?;
            policy.allowed.retain(|allowed| *allowed != rule);
            policy.denied.push(rule);
        }
    }
    for id in allow {
        match Rule::parse(id, id.span)? {
            Rule::RenderError => {
                let error = Diagnostic::error(id.span, "a `render-error` cannot be allowed");
                return Err(error.with_help("leave the unit out with --skip"));
            }
            rule => policy.allowed.push(rule),
        }
    }
    Ok(())
}

/// What `--crds` names. Stdin, or a pipe, can hold only CRDs.
fn add_schemas(schemas: &mut GivenSchemas, given: &Path, project: &Project) -> Result<()> {
    match input_flags::input(given)? {
        Input::Bytes(label, bytes) => {
            schemas.add_crds(&[SourceText::decode(project.files(), Path::new(&label), bytes.to_vec())?], given)
        }
        Input::Path(path) => schemas.add(&path, &project.request.current_folder, project.files()),
    }
}
