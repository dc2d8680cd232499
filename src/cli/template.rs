//! `unitize template`

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::build::GoSwitch;
use super::console::{self, Console};
use super::{Outcome, Status, leave_to_exit};
use crate::diag::{Diagnostic, Files, Result, Span, bail};
use crate::environment::Environment;
use crate::helm::{self, Capabilities, Chart, Document, Operation, Request, Role, SchemaValidation, SetForm, Values};
use crate::remote::{self, Remotes};
use crate::source::{Disk, Network, SourceText, Tree, describe, read_limited};
use crate::template::{Entropy, Release};

#[derive(Args)]
#[command(
    args_override_self = true,
    override_usage = "unitize template [OPTIONS] [NAME] <CHART>",
    after_help = "\
Examples:
  unitize template web ./chart -n shop -f prod.yaml
  unitize template chart-1.2.0.tgz --set image.tag=v2 -s templates/deployment.yaml
  unitize template ./chart | unitize render -f -"
)]
pub struct Flags {
    /// The release's name [default: release-name], and a chart's folder or archive
    #[arg(value_name = "[NAME] CHART", required = true)]
    arguments: Vec<String>,
    /// .Release.Namespace
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// A template that gives the release's name
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<String>,
    /// Set .Release.IsUpgrade, and not .Release.IsInstall
    #[arg(long, go_switch = ())]
    is_upgrade: bool,
    /// For .Capabilities.KubeVersion
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More for .Capabilities.APIVersions; repeatable
    #[arg(short, long, value_name = "VERSION", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// Let the chart's symlinks lead anywhere below this folder [default: the chart's]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Take what values and schemas refer to from the cache, and download nothing
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    values: ValuesFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    others: OtherHelmFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Values")]
struct ValuesFlags {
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
    skip_schema_validation: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// Print only what these templates give, such as templates/job.yaml; repeatable, and takes *
    #[arg(short, long, value_name = "PATH")]
    show_only: Vec<String>,
    /// Also print the files of crds/
    #[arg(long, go_switch = ())]
    include_crds: bool,
    /// Leave out all hooks
    #[arg(long, go_switch = ())]
    no_hooks: bool,
    /// Leave out the hooks that are tests
    #[arg(long, go_switch = ())]
    skip_tests: bool,
    /// Write one file for each template below this folder
    #[arg(long, value_name = "DIR", conflicts_with = "show_only")]
    output_dir: Option<PathBuf>,
    /// With --output-dir, write into a folder named after the release
    #[arg(long, go_switch = ())]
    release_name: bool,
}

/// helm's other flags. Those that would change the output are refused by name.
#[derive(Args)]
struct OtherHelmFlags {
    #[arg(long, hide = true, go_switch = ())]
    validate: bool,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: Option<String>,
    #[arg(long, hide = true, go_switch = ())]
    enable_dns: bool,
    #[arg(long, hide = true, go_switch = ())]
    dependency_update: bool,
    #[arg(long, hide = true, go_switch = ())]
    verify: bool,
    #[arg(long, hide = true, alias = "post-renderer-args")]
    post_renderer: Option<String>,
    #[arg(long, hide = true)]
    repo: Option<String>,
    #[arg(long, hide = true, alias = "kubeconfig")]
    kube_context: Option<String>,
    #[arg(short = 'g', long = "generate-name", hide = true, go_switch = (), aliases = [
        "create-namespace", "debug", "devel", "disable-openapi-validation", "force-conflicts", "force-replace",
        "render-subchart-notes", "replace", "rollback-on-failure", "server-side", "skip-crds", "take-ownership", "wait",
        "wait-for-jobs",
    ])]
    _switches_without_effect: bool,
    #[arg(short = 'l', long = "labels", hide = true, aliases = ["description", "timeout", "version"])]
    _options_without_effect: Option<String>,
}

impl OtherHelmFlags {
    fn refuse_unsupported(&self) -> Result<()> {
        const NEEDS_CLUSTER: &str = "it needs a cluster; describe one with -n, --kube-version and --api-versions";
        let asks_server = self.dry_run.as_deref().is_some_and(|mode| !matches!(mode, "client" | "true"));
        let flags = [
            (self.validate, "--validate", NEEDS_CLUSTER),
            (asks_server, "--dry-run=server", NEEDS_CLUSTER),
            (self.kube_context.is_some(), "--kube-context or --kubeconfig", NEEDS_CLUSTER),
            (self.enable_dns, "--enable-dns", "a template cannot reach the network"),
            (self.dependency_update, "--dependency-update", "run `helm dependency build` first"),
            (self.verify, "--verify", "run `helm verify` first"),
            (self.post_renderer.is_some(), "--post-renderer", "pipe the output into the program"),
            (self.repo.is_some(), "--repo", "run `helm pull` first"),
        ];
        match flags.into_iter().find(|(is_given, ..)| *is_given) {
            Some((_, flag, help)) => Err(Diagnostic::general(format!("{flag} is not supported")).with_help(help)),
            None => Ok(()),
        }
    }
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let folder = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    let network = if flags.offline { Network::Offline } else { Network::Online };
    let environment = Environment::new(Files::new(folder), Remotes::new(network, console.progress()));
    let output = flags.render(&environment).map_err(|errors| console.fail(&errors, &environment.files))?;
    console.print(&output)?;
    leave_to_exit((environment, output));
    Ok(Status::Fine)
}

impl Flags {
    /// What goes to stdout.
    fn render(&self, environment: &Environment) -> Result<String, Vec<Diagnostic>> {
        self.others.refuse_unsupported()?;
        let entropy = Entropy::real();
        let (name, chart) = self.name_and_chart(&environment.files, entropy)?;
        let chart = self.load(chart, &environment.files)?;
        let skips_schema = self.values.skip_schema_validation;
        let request = Request {
            release: Release { name, namespace: self.namespace.clone(), revision: 1 },
            operation: if self.is_upgrade { Operation::Upgrade } else { Operation::Install },
            values: &self.values.read(environment)?,
            capabilities: &Capabilities::without_cluster(self.kube_version.as_deref(), self.api_versions.clone())?,
            schema_validation: if skips_schema { SchemaValidation::Skipped } else { SchemaValidation::Enforced },
            entropy,
        };
        let documents = chart.render(&request, environment)?;
        leave_to_exit(chart);
        Ok(self.output.deliver(documents, &request.release.name)?)
    }

    fn name_and_chart(&self, files: &Files, entropy: Entropy) -> Result<(String, &str)> {
        match (self.arguments.as_slice(), &self.name_template) {
            ([chart], None) => Ok(("release-name".into(), chart)),
            ([chart], Some(template)) => {
                let source = SourceText::new(files, Path::new("<--name-template>"), template.clone());
                Ok((helm::release_name_from(&source, entropy)?, chart))
            }
            ([name, chart], None) => Ok((name.clone(), chart)),
            ([_, _], Some(_)) => bail!(Span::NONE, "give a name or --name-template, not both"),
            _ => bail!(Span::NONE, "give one chart, and at most one name before it"),
        }
    }

    fn load(&self, chart: &str, files: &Files) -> Result<Chart> {
        if chart.contains("://") {
            let error = Diagnostic::general("a chart must be a folder or an archive, not a URL");
            return Err(error.with_help("run `helm pull` first"));
        }
        let canonical = |path: &Path| dunce::canonicalize(path).map_err(|error| cannot_read(Span::NONE, path, &error));
        let path = canonical(Path::new(chart))?;
        let root = self.root.as_deref().map(canonical).transpose()?;
        Chart::load(&Tree::unconfined(Arc::new(Disk)), &path, root.as_deref(), Span::NONE, files)
    }
}

fn cannot_read(span: Span, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(span, format!("cannot read `{}`: {}", path.display(), describe(error)))
}

impl ValuesFlags {
    /// In Helm's order, whatever the command line's. Any of them may be a password, so messages show none.
    fn read(&self, environment: &Environment) -> Result<Values> {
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

fn read_file(name: &str, span: Span, environment: &Environment) -> Result<Vec<u8>> {
    if remote::is_http(name) {
        let body = environment.remotes.download(name).map(|body| body.to_vec());
        return body.map_err(|error| Diagnostic::error(span, error.message).with_optional_help(error.help));
    }
    let open = || -> std::io::Result<Box<dyn Read>> {
        Ok(if name == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(name)?) })
    };
    open().and_then(|file| read_limited(file, 0)).map_err(|error| cannot_read(span, Path::new(name), &error))
}

impl OutputFlags {
    fn deliver(&self, mut documents: Vec<Document>, release: &str) -> Result<String> {
        documents.retain(|document| match document.role {
            Role::Crd => self.include_crds,
            Role::Resource => true,
            Role::Hook => !self.no_hooks,
            Role::Test => !self.no_hooks && !self.skip_tests,
        });
        match &self.output_dir {
            Some(folder) => self.write(&documents, folder, release),
            None if self.show_only.is_empty() => Ok(helm::stream(&documents)),
            None => helm::show_only(&helm::stream(&documents), &self.show_only),
        }
    }

    /// Returns helm's report, which has a line for each document.
    fn write(&self, documents: &[Document], folder: &Path, release: &str) -> Result<String> {
        let (mut report, mut files) = (String::new(), BTreeMap::<PathBuf, Vec<&str>>::new());
        for document in documents {
            // helm leaves the release's name out for CRDs.
            let inner = if self.release_name && document.role != Role::Crd { release } else { "" };
            let path = folder.join(inner).join(document.source.as_str());
            report += &format!("wrote {}\n", crate::diag::inert(&path.to_string_lossy()));
            files.entry(path).or_default().extend(document.framed());
        }
        for (path, parts) in files {
            let parent = path.parent().unwrap_or(folder);
            let failure = |error| format!("cannot create `{}`: {}", parent.display(), describe(&error));
            std::fs::create_dir_all(parent).map_err(|error| Diagnostic::general(failure(error)))?;
            console::write_file(&path, parts)?;
        }
        Ok(report + "\n")
    }
}
