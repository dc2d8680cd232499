//! The flags of every command that reads units, and the settings that they make.

use std::path::{Path, PathBuf};

use clap::Args;

use super::console::{Console, Failed};
use crate::base::diag::{Diagnostic, Result, Span, counted};
use crate::base::subst::{self, Syntax};
use crate::controllers::units::ReleaseOverrides;
use crate::data::kube::{External, KubeVersion, LabelSelector};
use crate::data::yaml::decode::Text;
use crate::engines::flux::{SourceRef, Unset, sops};
use crate::files::vfs::{self, Network, describe};
use crate::render::ChartInputs;
use crate::render::{
    Applications, Charts, Depth, ForeignSources, Input, InputSettings, Mirror, Rendering, Selection, SourceMapping,
    VariableSettings,
};
use crate::session::{Failure, Inspected, Session, Settings};

// Which units a command is about. A doc comment here would replace each command's summary.
#[derive(Args)]
pub struct UnitFlags {
    /// NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME; the units below it are selected too [default: all]
    #[arg(value_name = "UNIT")]
    names: Vec<String>,
    /// Select only units with these labels, such as tier=app,env!=dev
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Vec<(String, LabelSelector)>,
    /// Leave out this unit, and those below it; repeatable
    #[arg(long, value_name = "UNIT")]
    skip: Vec<String>,
}

impl UnitFlags {
    pub fn selection(&self) -> Selection {
        Selection {
            names: self.names.clone(),
            labels: self.selector.clone(),
            skipped: self.skip.clone(),
            ..Selection::default()
        }
    }
}

fn parse_selector(text: &str) -> Result<(String, LabelSelector), String> {
    let selector = LabelSelector::parse(&Text::new(text, Span::NONE)).map_err(|error| error.message.clone())?;
    Ok((text.to_owned(), selector))
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// A units file, Flux Kustomizations, a folder, a chart, or - for stdin; repeatable [default: units.yaml,
    /// units/units.yaml, or else the clusters of the Flux repository]
    #[arg(short, long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Take only this cluster of the Flux repository; repeatable
    #[arg(long, value_name = "NAME", conflicts_with = "files")]
    cluster: Vec<String>,
    /// What spec.path is relative to; nothing outside it is loaded [default: the git work tree, else the current folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Also render the Flux Kustomizations that units produce
    #[arg(short, long)]
    recursive: bool,
    /// Where another Flux source is on disk; repeatable
    #[arg(long, value_name = "KIND/[NAMESPACE/]NAME=DIR", value_parser = parse_source)]
    source: Vec<SourceMapping>,
    /// Also fetch the Git and OCI sources that are not this repository
    #[arg(long)]
    fetch: bool,
    /// Also render HelmReleases, fetching their charts; implies --recursive
    #[arg(long, overrides_with = "no_helm")]
    helm: bool,
    /// Leave HelmReleases as they are, where the clusters are found
    #[arg(long)]
    no_helm: bool,
    /// Also render the Applications and ApplicationSets of Argo CD that -f leads to; implies --recursive
    #[arg(long)]
    argocd: bool,
    /// The version of Kubernetes that objects are checked against and charts are rendered for
    #[arg(long, value_name = "1.N")]
    kube_version: Option<KubeVersion>,
    /// Read URLs that start with PREFIX from TO, another URL prefix or a folder; the longest wins; repeatable
    #[arg(long, value_name = "PREFIX=TO", value_parser = parse_mirror)]
    mirror: Vec<Mirror>,
    /// An object that is made elsewhere; its variables are unknown; repeatable
    #[arg(long, value_name = "KIND/[NAMESPACE/]NAME", value_delimiter = ',')]
    external: Vec<String>,
    /// What to do with an object that SOPS encrypted
    #[arg(long, value_name = "HOW")]
    sops: Option<sops::Policy>,
    /// A file of values for the chart that -f names; repeatable, and the last wins
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// Do not check those values against the chart's values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,
    /// Override .Release.Namespace; also the namespace of input objects that have none
    #[arg(long, value_name = "NAME")]
    release_namespace: Option<String>,
    /// Override .Release.Revision
    #[arg(long, value_name = "N")]
    release_revision: Option<i64>,
    #[command(flatten)]
    common: CommonFlags,
}

// The flags that `build` has too. A doc comment here would replace each command's summary.
#[derive(Args)]
pub struct CommonFlags {
    /// Use only the cache: refuse a remote base, and leave out a source, that is not in it
    #[arg(long)]
    offline: bool,
    /// Set a variable; wins over all others; repeatable
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Variables")]
    set: Vec<String>,
    /// Variables from a .env file, or a flat YAML or JSON map; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Variables")]
    vars: Vec<PathBuf>,
    /// Take this variable from the environment, which is otherwise never read; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Variables")]
    env: Vec<String>,
    /// Read an unset variable as empty, instead of failing
    #[arg(long, help_heading = "Variables")]
    lenient: bool,
    /// Which spellings of a variable are expanded [default: flux in a cluster that is found, else both]
    #[arg(long, help_heading = "Variables")]
    syntax: Option<Syntax>,
}

fn parse_source(text: &str) -> Result<SourceMapping, &'static str> {
    const SHAPE: &str = "expected KIND/NAME=DIR or KIND/NAMESPACE/NAME=DIR, such as GitRepository/apps=../apps";
    let (source, folder) = text.split_once('=').ok_or(SHAPE)?;
    Ok(SourceMapping { source: SourceRef::parse(source).ok_or(SHAPE)?, folder: folder.into(), cluster: None })
}

pub(super) fn parse_mirror(text: &str) -> Result<Mirror, &'static str> {
    const SHAPE: &str = "expected PREFIX=TO, such as oci://registry.example=oci://localhost:5000";
    let (prefix, to) = text.split_once('=').filter(|(prefix, to)| !prefix.is_empty() && !to.is_empty()).ok_or(SHAPE)?;
    Ok(Mirror::new(prefix, to, &std::env::current_dir().unwrap_or_default()))
}

/// Stdin, a pipe or a device can be read only once, so it is read here.
pub fn input(path: &Path) -> Result<Input> {
    let Some(bytes) = vfs::read_if_stream(path) else { return Ok(Input::Path(path.to_owned())) };
    let label = if path == Path::new("-") { "<stdin>".into() } else { format!("<{}>", path.display()) };
    let bytes = bytes.map_err(|error| Diagnostic::general(format!("cannot read {label}: {}", describe(&error))))?;
    Ok(Input::Bytes(label, bytes.into()))
}

impl CommonFlags {
    pub fn settings(&self, console: &Console) -> Result<Settings> {
        // The argument is not shown, since it may be a password whose name was forgotten.
        let assignment = |text: &String| {
            let pair = text.split_once('=').filter(|(name, _)| subst::is_valid_name(name));
            let error =
                || Diagnostic::general("--set needs NAME=VALUE").with_help("a name has only letters, digits and `_`");
            pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or_else(error)
        };
        let from_environment = |name: &String| match std::env::var(name) {
            _ if !subst::is_valid_name(name) => {
                Err(Diagnostic::general("--env takes only a name").with_help("give a value with --set"))
            }
            Ok(value) => Ok((name.clone(), value)),
            Err(_) => Err(Diagnostic::general(format!(
                "--env {name}: the environment has no such variable, or it is not UTF-8"
            ))),
        };
        let variables = VariableSettings {
            files: self.vars.iter().map(|path| input(path)).collect::<Result<_>>()?,
            from_environment: self.env.iter().map(from_environment).collect::<Result<_>>()?,
            set: self.set.iter().map(assignment).collect::<Result<_>>()?,
            unset: if self.lenient { Unset::Empty } else { Unset::Refused },
            syntax: self.syntax,
            ..VariableSettings::default()
        };
        let network = if self.offline { Network::Offline } else { Network::Online };
        Ok(Settings {
            current_folder: vfs::current_folder()?,
            variables,
            network,
            progress: console.progress(),
            log: console.log(),
            ..Settings::default()
        })
    }
}

impl InputFlags {
    /// The paths that may name a stream.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.common.vars)
    }

    /// The session of a command that runs no rules.
    pub fn session(&self, selection: Selection, console: &Console) -> Result<Session, Failed> {
        open(self.settings(selection, console)?, console)
    }

    pub fn settings(&self, selection: Selection, console: &Console) -> Result<Settings, Failed> {
        let settings = || {
            if self.paths().filter(|path| *path == Path::new("-")).count() > 1 {
                return Err(Diagnostic::general("stdin can be read only once"));
            }
            let input = InputSettings {
                files: self.files.iter().map(|path| input(path)).collect::<Result<_>>()?,
                root: self.root.clone(),
                release: ReleaseOverrides {
                    namespace: self.release_namespace.clone(),
                    revision: self.release_revision,
                },
                charts: ChartInputs { values: self.values.clone(), skips_schema: self.skip_schema_validation },
                sources: self.source.clone(),
                mirrors: self.mirror.clone(),
                clusters: (!self.cluster.is_empty()).then(|| self.cluster.clone()),
                external: self.external.iter().map(|text| External::parse(text, Span::NONE)).collect::<Result<_>>()?,
                config: None,
                foreign_sources: if self.fetch { ForeignSources::Fetched } else { ForeignSources::LeftOut },
            };
            let charts = match (self.helm, self.no_helm) {
                (true, _) => Some(Charts::Rendered),
                (_, true) => Some(Charts::LeftOut),
                _ => None,
            };
            Ok(Settings {
                input,
                selection,
                depth: if self.recursive { Depth::Recursive } else { Depth::Given },
                charts,
                applications: if self.argocd { Applications::Rendered } else { Applications::LeftOut },
                sops: self.sops,
                kube_version: self.kube_version,
                ..self.common.settings(console)?
            })
        };
        settings().map_err(|error| console.fail_with(error))
    }
}

pub fn open(settings: Settings, console: &Console) -> Result<Session, Failed> {
    Session::on_disk(settings).map_err(|failure| console.fail_on(failure))
}

/// For a command that needs every selected unit. Prints the warnings, and all errors if there are any.
pub fn require_success(result: Result<Inspected, Failure>, console: &Console) -> Result<Inspected, Failed> {
    let inspected = result.map_err(|failure| console.fail_on(failure))?;
    console.warn(&inspected.warnings(), inspected.project.files());
    match inspected.rendering.errors() {
        errors if errors.is_empty() => Ok(inspected),
        errors => Err(console.fail(&errors, inspected.project.files())),
    }
}

/// Says that there are more units than the run looked at.
pub fn hint_at_children(rendering: &Rendering, console: &Console) {
    if !rendering.unfollowed.is_empty() {
        let children = counted(rendering.unfollowed.len(), "more unit");
        console.say(&format!(
            "hint: the output defines {children}; --recursive follows {}",
            if rendering.unfollowed.len() == 1 { "it" } else { "them" }
        ));
    }
}
