//! `project-forbids`

use foldhash::HashMap;

use crate::base::diag::{Diagnostic, Span, Str, did_you_mean};
use crate::commands::check::subject::{Subject, quote};
use crate::commands::check::{Policy, Rule};
use crate::controllers::application::{API_GROUP, AppProject, PROJECT_KIND, Spec};
use crate::data::kube::{Cluster, Identity};
use crate::data::yaml::Node;
use crate::files::remote::redact;
use crate::render::{Project, Rendered, Unit};

/// The AppProjects of a run, by their cluster and name.
#[derive(Default)]
pub struct Projects(HashMap<(Cluster, Str), Vec<Defined>>);

struct Defined {
    namespace: Str,
    project: AppProject,
}

impl Projects {
    /// One that a unit produces wins over one that is given.
    pub fn new(project: &Project, cluster: &str, units: &[&Rendered]) -> Self {
        let mut projects = Self::default();
        for (identity, object) in project.given_objects().filter(|(identity, _)| identity.cluster.name == cluster) {
            projects.add(identity, object);
        }
        for unit in units {
            for manifest in unit.manifests.iter().filter(|manifest| manifest.id.kind == PROJECT_KIND) {
                projects.add(&unit.identity_of(manifest), &manifest.node);
            }
        }
        projects
    }

    /// A project that cannot be read is left to the rule `schema`.
    fn add(&mut self, identity: &Identity, object: &Node) {
        if identity.group == API_GROUP
            && identity.kind == PROJECT_KIND
            && let Ok(project) = AppProject::read(object)
        {
            let defined = Defined { namespace: identity.namespace.clone(), project };
            self.0.entry((identity.cluster.clone(), identity.name.clone())).or_default().push(defined);
        }
    }

    /// A project is in Argo CD's namespace, which is mostly that of the Application too.
    fn of<'a>(&self, unit: &'a Unit) -> Option<(&'a Spec, &AppProject)> {
        let spec = unit.application_spec().filter(|_| !unit.is_applied_by_hand())?;
        let named = self.0.get(&(unit.key.cluster.clone(), spec.project_name().into()))?;
        let defined = named.iter().rfind(|defined| defined.namespace == unit.key.namespace).or(named.last())?;
        Some((spec, &defined.project))
    }

    /// The sources and the destination of an Application. They are known even if it cannot be rendered.
    pub fn check_unit(&self, unit: &Unit, policy: &Policy) -> Vec<Diagnostic> {
        let mut findings = Vec::from_iter(self.misspelt_project(unit));
        if let Some((spec, project)) = self.of(unit) {
            for url in spec.sources.iter().map(|source| &source.url) {
                let forbids =
                    |list| forbidden(spec, url.span, &format!("the repository {}", quote(&redact(url))), list);
                findings.extend(project.forbids_repository(url).map(forbids));
            }
            let destination = &spec.destination;
            if let Some(list) = project.forbids_destination(destination, &destination.namespace) {
                let cluster = if destination.name.is_empty() { &destination.server } else { &destination.name };
                let what = format!("the namespace {} of {}", quote(&destination.namespace), quote(cluster));
                findings.push(forbidden(spec, destination.namespace.span.or(destination.span), &what, list));
            }
        }
        let redactor = unit.ancestry.secrets.redactor();
        findings.iter_mut().for_each(|finding| redactor.diagnostic(finding));
        findings.into_iter().filter_map(|finding| policy.judge(finding, unit, unit.object.as_ref())).collect()
    }

    /// A project that the run lacks may be made by hand, so only a name that is nearly that of another is reported.
    fn misspelt_project(&self, unit: &Unit) -> Option<Diagnostic> {
        let spec =
            unit.application_spec().filter(|spec| spec.project_name() != "default" && self.of(unit).is_none())?;
        let names = self.0.keys().filter(|(cluster, _)| *cluster == unit.key.cluster).map(|(_, name)| name.as_str());
        let help = did_you_mean(&spec.project, names.chain(["default"]))?;
        let message = format!("no unit or input has the project {}", quote(&spec.project));
        Some(Rule::DanglingReference.warning(spec.project.span, message).with_help(help))
    }

    /// The kind and the namespace of an object. A sync that has a forbidden object applies none at all.
    pub fn check_object(&self, subject: &Subject, is_cluster_scoped: bool) {
        let Some((spec, project)) = self.of(&subject.unit.unit) else { return };
        let (id, span_of) =
            (&subject.manifest.id, |path: &[&str]| subject.root.at(path).map_or(Span::NONE, |node| node.span));
        if let Some(list) = project.forbids_kind(id, is_cluster_scoped) {
            let scope = if is_cluster_scoped { "cluster-wide " } else { "" };
            subject.report(forbidden(spec, span_of(&["kind"]), &format!("the {scope}kind {}", id.kind), list));
        }
        let is_elsewhere =
            !is_cluster_scoped && !id.namespace.is_empty() && id.namespace != spec.destination.namespace.value;
        if is_elsewhere && let Some(list) = project.forbids_destination(&spec.destination, &id.namespace) {
            let what = format!("the namespace {}", quote(&subject.view.id().namespace));
            subject.report(forbidden(spec, span_of(&["metadata", "namespace"]), &what, list));
        }
    }
}

/// `list` is the place of the project's list that forbids `what`.
fn forbidden(spec: &Spec, span: Span, what: &str, list: Span) -> Diagnostic {
    let message = format!("the project {} does not allow {what}", quote(spec.project_name()));
    let finding = Rule::ProjectForbids.error(span, message).with_related(list, "what the project allows");
    finding.with_help("allow it in the AppProject, or give the Application another `project`")
}
