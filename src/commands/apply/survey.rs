//! What the cluster has of the run's releases, in any namespace.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Resource;
use super::client::AS_JSON;
use super::history::{HISTORY_LABEL, History};
use super::kubectl::Reply;
use super::object::Object;
use super::release;
use super::session::Session;
use super::task::Task;
use crate::base::diag::{Result, listed};
use crate::controllers::units::{Owner, RELEASE_LABEL};
use crate::render::Project;

/// The objects and histories of each unit, whether or not the unit still exists, as they were when the run began.
#[derive(Default)]
pub struct Survey(BTreeMap<Owner, Traces>);

/// What the cluster has of one unit.
#[derive(Default)]
pub struct Traces {
    /// All objects that have the unit's labels, whoever made them.
    pub objects: Vec<Object>,
    pub histories: Vec<History>,
}

impl Survey {
    /// Lists the releases' objects. If the user may not list a kind in all namespaces, only the namespaces that the run
    /// knows are searched.
    pub fn take(session: &Session, project: &Project, tasks: &[Task]) -> Result<Self> {
        let selected = || tasks.iter().filter(|task| task.is_selected());
        let mut releases: BTreeSet<_> = selected().flat_map(Task::owners).map(|owner| owner.release).collect();
        let objects = tasks.iter().flat_map(|task| &task.objects);
        let mut namespaces: BTreeSet<_> = objects.map(|wanted| wanted.object.identity.namespace.as_str()).collect();
        if let Some(file) = &project.units_file {
            releases.extend([file.owner_of("").release, release::unnamed_release(file)]);
            namespaces.insert(&file.release.namespace);
        }
        namespaces.insert(&session.kubectl.namespace);
        namespaces.remove("");
        let mut survey = Self::default();
        if releases.is_empty() {
            return Ok(survey);
        }
        let search = Search { session, namespaces, releases: Vec::from_iter(releases).join(",") };
        let kinds: Vec<_> = session.catalog.searched().collect();
        let (objects, refusal) = search.run(&kinds, RELEASE_LABEL);
        if let Some(reply) = refusal {
            search.warn(&reply);
        }
        for object in objects {
            if let Some(owner) = object.owner() {
                survey.0.entry(owner).or_default().objects.push(object);
            }
        }
        let config_maps: Vec<_> = kinds.into_iter().filter(|kind| kind.is_config_map()).collect();
        for object in search.run(&config_maps, HISTORY_LABEL).0 {
            let history = History::read(&object)?;
            survey.0.entry(history.owner.clone()).or_default().histories.push(history);
        }
        Ok(survey)
    }

    pub fn units(&self) -> impl Iterator<Item = (&Owner, &Traces)> {
        self.0.iter()
    }

    pub fn objects_of(&self, owners: &[Owner]) -> Vec<&Object> {
        owners.iter().filter_map(|owner| self.0.get(owner)).flat_map(|traces| &traces.objects).collect()
    }

    pub fn histories_of<'a>(&'a self, owners: &'a [Owner]) -> impl Iterator<Item = &'a History> {
        owners.iter().filter_map(|owner| self.0.get(owner)).flat_map(|traces| &traces.histories)
    }
}

struct Search<'a> {
    session: &'a Session<'a>,
    namespaces: BTreeSet<&'a str>,
    /// The names of the releases, separated by commas.
    releases: String,
}

impl Search<'_> {
    /// The objects whose `label` names one of the releases, and the server's reply if it refused the search in all
    /// namespaces.
    fn run(&self, kinds: &[&Resource], label: &str) -> (Vec<Object>, Option<Reply>) {
        let selector = format!("--selector={label} in ({})", self.releases);
        let get = |kinds: &[&Resource], scope: &str| {
            let names: Vec<_> = kinds.iter().map(|kind| kind.full_name()).collect();
            self.session.kubectl.call(&[&["get", &names.join(","), scope, &selector], &AS_JSON[..]].concat(), "")
        };
        let everywhere = get(kinds, "--all-namespaces");
        let mut found = Object::all_in(&everywhere.stdout).unwrap_or_default();
        if everywhere.is_success {
            return (found, None);
        }
        let namespaced: Vec<_> = kinds.iter().copied().filter(|kind| kind.is_namespaced).collect();
        for namespace in &self.namespaces {
            let reply = get(&namespaced, &format!("--namespace={namespace}"));
            found.extend(Object::all_in(&reply.stdout).unwrap_or_default());
        }
        found.sort_by(|one, other| one.identity.cmp(&other.identity));
        found.dedup_by(|one, other| one.identity == other.identity);
        (found, Some(everywhere))
    }

    fn warn(&self, refusal: &Reply) {
        let reason = refusal.errors().next().unwrap_or_default();
        self.session.reporter.note(&self.session.mask.line(&format!(
            "warning: not every kind can be listed in all namespaces, so earlier objects may be missed, above all \
             outside {}: {reason}",
            listed(&self.namespaces),
        )));
    }
}
