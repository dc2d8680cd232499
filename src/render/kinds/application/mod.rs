//! Argo CD's Application as a unit. `set` has the ApplicationSet, and `instance` what the store says of Argo CD itself.

mod chart;
mod instance;
mod kustomize;
pub mod set;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use instance::Shared;

use self::instance::Instance;
use super::{Context, Stop};
use crate::base::diag::{Diagnostic, Result, Rule, bail};
use crate::controllers::application::{self, Finishing, Repository, Source, Tool, Variables, directory};
use crate::controllers::helm_release::Release;
use crate::data::kube::{Cluster, Id, Step};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::{Output, Substituted, unknown};
use crate::engines::kustomize::Event;
use crate::engines::kustomize::resources::Object;
use crate::files::vfs::paths;
use crate::render::crds::Crds;
use crate::render::sources::{Sources, Urls};
use crate::render::unit::{Ancestry, Spec};
use crate::render::{History, Project, Purpose, Rendered, Unit};

/// Stands for the commit of the working tree, unless the output is applied at once. Output that held its own commit
/// could never be up to date, and every diff would show it.
const ANY_COMMIT: &str = "0000000000000000000000000000000000000000";

/// The `spec` of an Application or ApplicationSet.
fn spec_of(object: &Node, ancestry: &Ancestry) -> Result<Node> {
    let kind = object.text_at(&["kind"]);
    let Some(name) = object.at(&["metadata", "name"]) else { bail!(object.span, "the {kind} has no `metadata.name`") };
    let Some(mut spec) = object.get("spec").cloned() else { bail!(name.span, "the {kind} has no `spec`") };
    if ancestry.has_unknown_values {
        // Its values and patches are yet to be parsed.
        unknown::rewrite(&mut spec, unknown::with_stand_ins);
    }
    Ok(spec)
}

pub fn read(project: &Project, object: &Node, cluster: &Cluster, ancestry: &Ancestry) -> Result<Spec> {
    let mut spec = application::Spec::read(&spec_of(object, ancestry)?)?;
    spec.destination.value = instance::destinations(project, cluster).complete(&spec.destination);
    Ok(Spec::Application(Box::new(spec)))
}

/// The folders and files of this repository that the unit reads, or would read if it were rendered from here.
pub fn wanted_paths(project: &Project, spec: &application::Spec) -> Vec<PathBuf> {
    let is_own = |source: &Source| project.sources.is_own_url(&source.url, &project.environment);
    let (root, mut wanted) = (&project.sources.plain.root, Vec::new());
    for source in &spec.sources {
        let has_folder = is_own(source) && !source.path.is_empty();
        wanted.extend(has_folder.then(|| paths::join_clamped(root, &source.path)));
        for file in source.helm.iter().flat_map(|helm| &helm.value_files) {
            match spec.referenced_by(file) {
                Ok(Some((other, path))) if is_own(other) => wanted.push(paths::join_clamped(root, path)),
                Ok(None) if has_folder && file.starts_with('/') => wanted.push(paths::join_clamped(root, file)),
                Ok(None) if has_folder => wanted.push(paths::join_clamped(root, &format!("{}/{file}", source.path))),
                _ => {}
            }
        }
    }
    wanted
}

pub fn render(context: &Context, unit: &Arc<Unit>, spec: &application::Spec) -> Result<Rendered, Stop> {
    let instance = Instance::of(context, unit)?;
    let run = Run {
        context,
        unit,
        spec,
        name: instance.name_of(unit),
        instance,
        urls: Urls::new(context, unit),
        crds: Crds { store: &context.store, cluster: &unit.target, release: &unit.key },
    };
    let mut gathered = Gathered::default();
    for source in spec.sources.iter().filter(|source| !source.is_only_referenced()) {
        run.add_source(source, &mut gathered).map_err(|errors| Sources::stop_for(unit, errors))?;
    }
    Ok(run.finish(gathered)?)
}

/// The rendering of one Application.
struct Run<'a> {
    context: &'a Context<'a>,
    unit: &'a Arc<Unit>,
    spec: &'a application::Spec,
    /// What Argo CD calls the Application in tracking and in variables.
    name: Text,
    instance: Instance,
    urls: Urls<'a>,
    crds: Crds<'a>,
}

/// What the sources have given so far.
#[derive(Default)]
struct Gathered {
    objects: Vec<Object>,
    events: Vec<Event>,
    releases: Vec<Release>,
    findings: Vec<Diagnostic>,
    /// For each source, its folder or its chart.
    origins: Vec<String>,
}

impl Run<'_> {
    fn add_source(&self, source: &Source, gathered: &mut Gathered) -> Result<(), Vec<Diagnostic>> {
        if unknown::is_in(&source.path) {
            let message = "its folder depends on a value that only the cluster has";
            return Err(Rule::NotRendered
                .error(source.path.span, message)
                .with_help("give the value with --set")
                .into());
        }
        // A plugin is not rendered whatever its files are, so they need not be fetched.
        source.chosen_tool()?;
        if !source.chart.is_empty() {
            return self.add_published_chart(source, gathered);
        }
        let repository = self.urls.repository(&source.url, &source.revision)?;
        let folder = repository.folder_of(source)?;
        let source = &source.with_overrides(&repository, &folder, &self.name)?;
        let revision = || self.commit_of(&repository);
        let variables = self.variables(source, &revision);
        gathered.origins.push(self.origin(&repository, &folder));
        match source.tool(&repository, &folder, &self.instance.settings)? {
            Tool::Helm => self.add_chart_in(&repository, &folder, &variables, gathered),
            Tool::Kustomize => Ok(self.add_kustomization(&repository, &folder, &variables, gathered)?),
            Tool::Directory => {
                let objects = directory::read(&repository, &folder, source, &self.instance.settings)?;
                gathered.objects.extend(objects.into_iter().map(|node| self.object(node, "file")));
                Ok(())
            }
        }
    }

    fn variables<'v>(&'v self, source: &'v Source, revision: &'v dyn Fn() -> String) -> Variables<'v> {
        let (namespace, project) = (&self.spec.destination.namespace, self.spec.project_name());
        Variables { instance: &self.name, namespace, project, source, revision }
    }

    fn commit_of(&self, repository: &Repository) -> String {
        let project = self.context.project;
        let is_real =
            matches!(project.request.purpose, Purpose::Applied(_)) && repository.root == project.sources.plain.root;
        let head = || if is_real { project.sources.work_tree().head() } else { None };
        repository.commit.clone().or_else(head).unwrap_or_else(|| ANY_COMMIT.into())
    }

    fn origin(&self, repository: &Repository, folder: &Path) -> String {
        let project = self.context.project;
        if repository.root != project.sources.plain.root {
            return project.files().display(&repository.tree.shown(folder)).as_str().replace(['<', '>'], "");
        }
        match paths::relative(&repository.root, folder).as_str() {
            "." => "./".into(),
            path => format!("./{path}"),
        }
    }

    /// `step` says where the object is from, for `explain`.
    fn object(&self, node: Node, step: &'static str) -> Object {
        let (span, mut object) = (node.span, Object::new(node));
        if self.context.project.request.history == History::Kept {
            object.record(Step { name: step, span });
        }
        object
    }

    /// Argo CD takes a kind that the cluster does not know to be namespaced.
    fn is_cluster_scoped(&self, id: &Id) -> bool {
        let built_in = self.context.project.built_in_kinds(&self.unit.target.name);
        let mut of_kind = built_in.iter().filter(|served| id.kind == served.kind);
        match of_kind.find(|served| served.api_version.rsplit_once('/').map_or("", |(group, _)| group) == id.group()) {
            Some(served) => served.is_cluster_scoped,
            None => id.is_cluster_scoped || self.crds.is_cluster_scoped(id),
        }
    }

    fn finish(&self, gathered: Gathered) -> Result<Rendered> {
        let Gathered { objects, events, releases, mut findings, origins } = gathered;
        let (project, destination) = (self.context.project, &self.spec.destination);
        let finishing = Finishing {
            instance: (!self.unit.is_applied_by_hand()).then(|| self.name.clone()),
            namespace: &destination.namespace,
            server: &destination.server,
            settings: &self.instance.settings,
            is_cluster_scoped: &|id| self.is_cluster_scoped(id),
            account: self.context.account,
        };
        let place =
            |error| releases.iter().fold(error, |error, release| release.place_error(error, &project.environment));
        let manifests = finishing.run(objects, &mut findings).map_err(place)?;
        let output = Output { manifests, substituted: Substituted::default(), events };
        let mut rendered = Rendered::new(self.unit, origins.join(", "), output);
        rendered.add_releases(releases, project)?;
        rendered.find_inline_secrets(project);
        rendered.findings =
            findings.into_iter().map(|finding| rendered.attribute(finding, &project.environment).0).collect();
        rendered.ignore_rules = self.instance.settings.ignored_differences.clone();
        Ok(rendered)
    }
}
