//! The Applications and ApplicationSets that a repository's files define, and the files that each one leads to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use crate::base::budget::{Account, RunBudget};
use crate::base::cache::Cache;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Str, bail};
use crate::base::limits;
use crate::controllers::application::kustomize::{self, BuildOptions};
use crate::controllers::application::set::{self, Surroundings};
use crate::controllers::application::{
    self, API_GROUP, KnownCluster, Repository, Settings, Source, Tool, Variables, directory,
};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Node};
use crate::engines::kustomize::FILE_NAMES;
use crate::engines::kustomize::resources::Object;
use crate::engines::template::Entropy;
use crate::render::Project;
use crate::render::discovery::reach::Reach;
use crate::render::discovery::scan::Scan;
use crate::render::unit::Kind;

/// The files that mention Argo CD.
pub struct Survey<'a> {
    pub scan: &'a Scan<'a>,
    pub reach: &'a Reach<'a>,
    project: &'a Project,
    repository: Arc<Repository>,
    /// The objects of each file, but for the files of charts.
    pub objects: BTreeMap<PathBuf, Vec<Node>>,
    /// The files that have a whole Application or ApplicationSet.
    pub unit_files: HashSet<PathBuf>,
    /// The folders of the charts that seem to make Applications.
    pub charts: Vec<PathBuf>,
    /// For each file that seems to define a unit, and is neither YAML nor a template.
    pub broken: Vec<(PathBuf, Diagnostic)>,
    /// The units that each kustomization gives, by its folder.
    built: Cache<PathBuf, Arc<BuiltUnits>>,
    /// For the ApplicationSets. The run generates them again, so its own budget is not charged here.
    pub budget: RunBudget,
}

/// The units that a kustomization gives. If it cannot be built here, they are as their files have them.
#[derive(Default)]
pub struct BuiltUnits {
    pub units: Vec<Node>,
    pub lacks_remote_files: bool,
}

/// All that some units lead to.
#[derive(Default)]
pub struct Closure {
    /// Files and folders.
    pub loaded: HashSet<PathBuf>,
    /// The folders that are sources of plain manifests.
    pub directories: Vec<PathBuf>,
    /// The kind, namespace and name of each unit.
    pub keys: HashSet<[Str; 3]>,
}

/// Whether `object` defines a unit of Argo CD, and is no mere patch of one.
pub fn is_whole_unit(object: &Node) -> bool {
    let has = |key| object.at(&["spec", key]).is_some();
    match Kind::of(object) {
        Some(Kind::Application) => has("destination") && (has("source") || has("sources") || has("sourceHydrator")),
        Some(Kind::ApplicationSet) => has("generators") && has("template"),
        _ => false,
    }
}

impl<'a> Survey<'a> {
    pub fn read(scan: &'a Scan<'a>, reach: &'a Reach<'a>, project: &'a Project) -> Self {
        let environment = project.environment.clone();
        let repository =
            Arc::new(Repository::new(environment.disk_for_scanning(), scan.root.to_owned(), None, environment));
        let (objects, unit_files, charts, broken, built, budget) = Default::default();
        let mut survey = Self { scan, reach, project, repository, objects, unit_files, charts, broken, built, budget };
        scan.argocd_files.iter().for_each(|path| survey.add_file(path));
        survey.charts.dedup();
        survey
    }

    fn add_file(&mut self, path: &Path) {
        let Ok(file) = self.scan.read_text(path) else { return };
        let names_a_unit = file.text.lines().any(|line| {
            let kind = line.strip_prefix("kind:").unwrap_or_default().trim().trim_matches(['"', '\'']);
            Kind::of_type(API_GROUP, kind).is_some()
        });
        if let Some(chart) = self.chart_with_template(path) {
            self.charts.extend(names_a_unit.then(|| chart.to_owned()));
        } else if path.ends_with("Chart.yaml") {
            self.charts.extend(path.parent().filter(|_| file.text.contains("argocd-apps")).map(Path::to_owned));
        } else {
            match yaml::parse_all(&file.text, file.start) {
                Ok(documents) => {
                    self.unit_files.extend(documents.iter().any(is_whole_unit).then(|| path.to_owned()));
                    self.objects.insert(path.to_owned(), documents);
                }
                Err(error) if names_a_unit && !file.text.contains("{{") && !file.text.contains("{%") => {
                    self.broken.push((path.to_owned(), error));
                }
                Err(_) => {}
            }
        }
    }

    fn chart_with_template<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        let mut charts = file.ancestors().filter(|folder| folder.ends_with("templates")).filter_map(Path::parent);
        charts.find(|chart| self.scan.tree.resolve(&chart.join("Chart.yaml")).is_ok())
    }

    /// The account for following the units of `path`, a file or folder.
    pub fn open_account(&self, path: &Path) -> Account {
        let span = self.units_in_file(path).next().map_or(Span::NONE, |unit| unit.span);
        self.budget.open(span, None, limits::FREE_WORK_OF_UNIT)
    }

    pub fn units_in_file(&self, file: &Path) -> impl Iterator<Item = &Node> {
        self.objects.get(file).into_iter().flatten().filter(|object| is_whole_unit(object))
    }

    pub fn kustomization_in(&self, folder: &Path) -> Option<PathBuf> {
        FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| self.scan.tree.resolve(path).is_ok())
    }

    pub fn units_in_kustomization(&self, folder: &Path, source: &Source) -> Arc<BuiltUnits> {
        let mut files: Vec<_> =
            self.reach.of(folder).into_iter().filter(|file| self.unit_files.contains(file)).collect();
        if files.is_empty() {
            return Arc::default();
        }
        files.sort();
        let build = || {
            let options =
                BuildOptions { loads_from_anywhere: true, adds_managed_by: false, records: false, charts: None };
            let variables = Variables { instance: "", namespace: "", project: "", source, revision: &String::new };
            let builder = self.repository.builder(&options, Entropy::FIXED);
            Arc::new(match kustomize::build(&builder, folder, source, &variables, &Account::default()) {
                Ok(built) => BuiltUnits {
                    units: built.objects.into_iter().map(Object::into_node).filter(is_whole_unit).collect(),
                    lacks_remote_files: false,
                },
                Err(error) => BuiltUnits {
                    units: files.iter().flat_map(|file| self.units_in_file(file)).cloned().collect(),
                    lacks_remote_files: error.rule() == Some(Rule::NotRendered),
                },
            })
        };
        if source.kustomize.is_some() {
            return build();
        }
        self.built.get(&folder.to_owned()).unwrap_or_else(|| self.built.insert(folder.to_owned(), build()))
    }

    /// The sources of an Application that are folders of this repository, at whatever revision.
    fn folders_of(&self, application: &Node) -> Vec<(Source, PathBuf)> {
        let spec = application.get("spec").and_then(|spec| application::Spec::read(spec).ok());
        let is_own = |source: &Source| {
            !source.path.is_empty() && self.project.sources.is_own_url(&source.url, &self.project.environment)
        };
        let own = spec.into_iter().flat_map(|spec| spec.sources).filter(is_own);
        own.filter_map(|source| self.repository.folder_of(&source).ok().map(|folder| (source, folder))).collect()
    }

    /// Follows `units` through plain manifests and kustomizations. What a chart makes is known only once it is rendered.
    pub fn closure(&self, mut units: Vec<Node>, account: &Account) -> Closure {
        let mut closure = Closure::default();
        while let Some(unit) = units.pop() {
            let key = [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"]]
                .map(|path| unit.text_at(path).into());
            if !closure.keys.insert(key) {
                continue;
            }
            if Kind::of(&unit) == Some(Kind::ApplicationSet) {
                units.extend(self.generated_by(&unit, account).unwrap_or_default());
            }
            for (source, folder) in self.folders_of(&unit) {
                match source.tool(&self.repository, &folder, &Settings::default()) {
                    Ok(Tool::Directory) => {
                        let files = directory::files(&self.repository, &folder, &source).unwrap_or_default();
                        units.extend(files.iter().flat_map(|file| self.units_in_file(file)).cloned());
                        closure.loaded.extend(files);
                        closure.directories.push(folder);
                    }
                    Ok(Tool::Helm) => drop(closure.loaded.insert(folder)),
                    // A plugin mostly wraps the kustomization or the manifests that are there.
                    Ok(Tool::Kustomize) | Err(_) => {
                        units.extend_from_slice(&self.units_in_kustomization(&folder, &source).units);
                        self.reach.extend(&mut closure.loaded, &folder);
                    }
                }
            }
        }
        closure
    }

    fn generated_by(&self, set: &Node, account: &Account) -> Option<Vec<Node>> {
        account.check().ok()?;
        let spec = set::Spec::read(set.get("spec")?).ok()?;
        let namespace = Text::new(set.text_at(&["metadata", "namespace"]), Span::NONE);
        let manifests = set::generate(&spec, &namespace, self, self.scan.files, account);
        account.note_cause(set.span);
        Some(manifests.ok()?.into_iter().map(|manifest| manifest.node).collect())
    }
}

/// The search fetches no repository, and knows only the clusters of the settings file.
impl Surroundings for Survey<'_> {
    fn repository(&self, url: &Text, _: &Text) -> Result<Arc<Repository>> {
        if !self.project.sources.is_own_url(url, &self.project.environment) {
            bail!(url.span, "this is another repository");
        }
        Ok(self.repository.clone())
    }

    fn clusters(&self, _: Span) -> Result<Vec<KnownCluster>> {
        Ok(self.project.config.argocd.described_clusters(None))
    }

    fn warn(&self, _: Diagnostic) {}
}
