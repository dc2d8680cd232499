//! Tries a unit's objects with server-side dry runs, which store nothing.

use foldhash::HashMap;

use super::client::Client;
use super::kubectl::Reply;
use super::object::Object;
use super::plan::{self, Fit};
use super::task::{Task, Wanted};
use crate::base::diag::{Diagnostic, Result};
use crate::data::kube::Identity;

/// The dry runs of one unit.
pub struct Rehearsal<'a> {
    client: Client<'a>,
    task: &'a Task<'a>,
    /// The selected units that come before this unit.
    earlier: Vec<&'a Task<'a>>,
}

impl<'a> Rehearsal<'a> {
    pub fn new(client: Client<'a>, task: &'a Task<'a>, tasks: &'a [Task<'a>]) -> Self {
        Self { client, task, earlier: task.selected_before(tasks).into_iter().map(|at| &tasks[at]).collect() }
    }

    /// The objects that will have been applied once this unit is applied, its own objects included.
    fn expected(&self) -> impl Iterator<Item = &Object> {
        self.earlier.iter().chain([&self.task]).flat_map(|task| &task.objects).map(|wanted| &wanted.object)
    }

    /// Tries all of the unit's objects, and returns what would happen to each object that already exists.
    pub fn run(&self, live: &HashMap<&Identity, &Object>) -> Result<HashMap<Identity, Fit>> {
        let crds: Vec<_> = self.expected().filter(|object| object.is_crd()).collect();
        let (mut existing, mut new) = (Vec::new(), Vec::new());
        for wanted in &self.task.objects {
            let (object, live) = (&wanted.object, live.get(&wanted.object.identity).copied());
            // A custom resource is not tried if the run brings its CRD, since the server would validate it against the
            // old CRD.
            let is_known = self.client.session.catalog.get(&object.identity).is_some()
                && !crds.iter().any(|crd| crd.defines(object));
            match live {
                _ if !is_known || plan::is_ignored(object, live) => {}
                Some(_) => existing.push(wanted),
                None => new.push(wanted),
            }
        }
        let mut fits = HashMap::default();
        self.try_batch(&existing, live, &mut fits)?;
        self.try_batch(&new, live, &mut fits)?;
        Ok(fits)
    }

    /// kubectl prints no result if it refuses any object, so a refused batch is halved until the object is found.
    fn try_batch(
        &self,
        batch: &[&Wanted],
        live: &HashMap<&Identity, &Object>,
        fits: &mut HashMap<Identity, Fit>,
    ) -> Result<()> {
        let Some(first) = batch.first() else { return Ok(()) };
        let is_new = !live.contains_key(&first.object.identity);
        match (self.client.try_out(&batch.iter().map(|wanted| &wanted.object).collect::<Vec<_>>()), batch) {
            (Ok(results), _) => {
                for result in results {
                    if let Some(live) = live.get(&result.identity) {
                        fits.insert(result.identity.clone(), fit_of(&result, live));
                    }
                }
            }
            (Err(reply), _) if (is_new || batch.len() == 1) && self.is_too_early(&reply) => {}
            (Err(reply), [only]) => {
                let message = reply.messages.join(" ");
                let field =
                    plan::immutable_field(&message).filter(|_| !is_new).ok_or_else(|| self.refusal(only, &reply))?;
                fits.insert(only.object.identity.clone(), Fit::Immutable(self.client.session.mask.line(field)));
            }
            (Err(_), _) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                self.try_batch(first, live, fits)?;
                self.try_batch(second, live, fits)?;
            }
        }
        Ok(())
    }

    /// Tries the Job's replacement under another name, so that a Job is never deleted for one that the server would
    /// refuse.
    pub fn try_successor(&self, job: &Wanted) -> Result<()> {
        let mut successor = job.object.clone();
        successor.json["metadata"]["name"] = "unitize-dry-run".into();
        match self.client.try_out(&[&successor]) {
            Err(reply) if !self.is_too_early(&reply) => Err(self.refusal(job, &reply)),
            _ => Ok(()),
        }
    }

    /// Tries to write the history, so that a Job never starts if its run could not be recorded.
    pub fn try_history(&self, history: &Object) -> Result<()> {
        let session = self.client.session;
        match session.as_user().try_out(&[history]) {
            Err(reply) if !self.is_too_early(&reply) => Err(session.error("write the unit's history", &reply)),
            _ => Ok(()),
        }
    }

    /// Whether the server refuses only for lack of an object that this run will create first, such as a Namespace or a
    /// binding's Role.
    fn is_too_early(&self, reply: &Reply) -> bool {
        let will_exist = |name: &str, is_namespace: bool| {
            // A Job of an earlier unit may make a namespace that the unit declares as external.
            let is_external =
                || self.task.unit.external.iter().any(|text| text.strip_prefix("Namespace/") == Some(name));
            self.expected().any(|object| object.identity.name == name && object.is("", "Namespace") == is_namespace)
                || is_namespace && !self.earlier.is_empty() && is_external()
        };
        let is_explained = |error: &str| match missing_name(error) {
            Some(name) => will_exist(name, error.contains("namespaces \"")),
            None => error.contains("does not support dry run"),
        };
        reply.errors().next().is_some() && reply.errors().all(is_explained)
    }

    fn refusal(&self, wanted: &Wanted, reply: &Reply) -> Diagnostic {
        let error = wanted.about(self.client.session.error("apply", reply));
        if !reply.errors().any(|line| line.contains("namespaces \"") && missing_name(line).is_some()) {
            return error;
        }
        error.with_help("create the namespace, or depend on the unit that renders it")
    }
}

/// The name in a message such as `namespaces "shop" not found`.
fn missing_name(message: &str) -> Option<&str> {
    Some(message.strip_suffix("\" not found")?.rsplit_once('"')?.1)
}

fn fit_of(result: &Object, live: &Object) -> Fit {
    match (live.has_same_body(result), live.has_same_labels_and_annotations(result)) {
        (true, true) => Fit::Same,
        (true, false) => Fit::Relabelled,
        (false, _) => Fit::Changed,
    }
}
