//! One run's requests to its cluster.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::catalog::{Catalog, Resource};
use super::kubectl::{Kubectl, Reply};
use super::mask::Mask;
use super::object::{FIELD_MANAGER, Object};
use super::task::Task;
use super::{Options, Reporter};
use crate::diag::{Diagnostic, Result, listed};
use crate::units::RELEASE_LABEL;

const AS_JSON: [&str; 2] = ["--output=json", "--show-managed-fields"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A cluster that has answered, and what all units of the run share. Errors from here hold no secret.
pub struct Session<'a> {
    pub kubectl: Kubectl,
    pub catalog: Catalog,
    pub mask: Mask,
    pub options: &'a Options,
    pub reporter: &'a dyn Reporter,
}

impl<'a> Session<'a> {
    /// Names the context before the first request, and puts the tasks' objects where that cluster will.
    pub fn open(tasks: &mut [Task], mask: Mask, options: &'a Options, reporter: &'a dyn Reporter) -> Result<Self> {
        let kubectl = Kubectl::new(&options.connection)?;
        reporter.note(&format!("context {}, at {}", kubectl.context, kubectl.server));
        let reply = kubectl.call(&["api-resources", "--no-headers", "--verbs=list,delete"], "");
        let session = Self { catalog: Catalog::parse(&reply.stdout), kubectl, mask, options, reporter };
        if session.catalog.is_empty() {
            return Err(session.error(&format!("use the context `{}`", session.kubectl.context), &reply));
        }
        // One broken extension of the API need not stop the rest.
        session.pass_on_warnings(&reply);
        for wanted in tasks.iter_mut().flat_map(|task| &mut task.objects) {
            wanted.object = session.catalog.place(&wanted.object, &session.kubectl.namespace);
        }
        Ok(session)
    }

    /// What kubectl said, on one line.
    pub fn said(&self, reply: &Reply) -> String {
        const LONGEST: usize = 1000;
        let masked: Vec<_> = reply.messages.iter().map(|line| self.mask.line(line)).collect();
        let text = masked.join("; ");
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    /// `attempt` continues "cannot".
    pub fn error(&self, attempt: &str, reply: &Reply) -> Diagnostic {
        Diagnostic::general(format!("cannot {attempt}: {}", self.said(reply)))
    }

    fn pass_on_warnings(&self, reply: &Reply) {
        reply.messages.iter().for_each(|line| self.reporter.note(&format!("kubectl: {}", self.mask.line(line))));
    }

    fn objects_in(&self, reply: &Reply, attempt: &str) -> Result<Vec<Object>> {
        if !reply.is_success {
            return Err(self.error(attempt, reply));
        }
        Object::all_in(&reply.stdout)
            .map_err(|_| Diagnostic::general(format!("cannot {attempt}: kubectl gave no JSON")))
    }

    /// Those that exist, as they are now. One of a kind that the cluster did not have at first is taken not to.
    pub fn get<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Result<Vec<Object>> {
        let reference = |object: &Object| {
            let (resource, identity) = (self.catalog.get(&object.identity)?, &object.identity);
            let metadata = json!({"name": identity.name.as_str(), "namespace": identity.namespace.as_str()});
            Some(json!({"apiVersion": resource.api_version, "kind": identity.kind.as_str(), "metadata": metadata}))
        };
        let references: Vec<_> = objects.into_iter().filter_map(reference).collect();
        if references.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = [&["get", "--filename=-", "--ignore-not-found"], &AS_JSON[..]].concat();
        self.objects_in(&self.kubectl.call(&arguments, &as_list(references.iter())), "read the unit's objects")
    }

    /// `selector` is a flag of `kubectl get`.
    pub fn list(&self, resource: &str, namespace: &str, selector: &str) -> Result<Vec<Object>> {
        let namespace = format!("--namespace={namespace}");
        let reply = self.kubectl.call(&[&["get", resource, &namespace, selector], &AS_JSON[..]].concat(), "");
        self.objects_in(&reply, &format!("list {resource}"))
    }

    /// The objects of any kind that have the label of a selected task's release, or of one of `more`. Whoever may not
    /// list a kind in all namespaces gets those in the namespaces of the selected tasks' objects.
    pub fn survey(&self, tasks: &[Task], more: &[&str]) -> Vec<Object> {
        let selected = || tasks.iter().filter(|task| task.is_selected());
        let releases: BTreeSet<_> = selected().map(|task| task.owner.release.as_str()).chain(more.to_vec()).collect();
        if releases.is_empty() {
            return Vec::new();
        }
        let selector = format!("--selector={RELEASE_LABEL} in ({})", Vec::from_iter(releases).join(","));
        let search = |resources: Vec<&Resource>, scope: &str| {
            let names: Vec<_> = resources.into_iter().map(Resource::full_name).collect();
            self.kubectl.call(&[&["get", &names.join(","), scope, &selector], &AS_JSON[..]].concat(), "")
        };
        let everywhere = search(self.catalog.searched().collect(), "--all-namespaces");
        let mut found = Object::all_in(&everywhere.stdout).unwrap_or_default();
        if everywhere.is_success {
            return found;
        }
        let objects = selected().flat_map(|task| &task.objects).map(|wanted| &wanted.object.identity.namespace);
        let mut namespaces: BTreeSet<_> = objects.map(|name| name.as_str()).filter(|name| !name.is_empty()).collect();
        namespaces.insert(&self.kubectl.namespace);
        for namespace in &namespaces {
            let resources = self.catalog.searched().filter(|resource| resource.is_namespaced).collect();
            let reply = search(resources, &format!("--namespace={namespace}"));
            found.extend(Object::all_in(&reply.stdout).unwrap_or_default());
        }
        let reason = everywhere.messages.iter().find(|line| !line.starts_with("Warning:"));
        self.reporter.note(&format!(
            "warning: not every kind can be listed in all namespaces, so earlier objects may be missed, above all \
             outside {}: {}",
            listed(namespaces),
            self.mask.line(reason.map_or("", String::as_str))
        ));
        found.sort_by(|one, other| one.identity.cmp(&other.identity));
        found.dedup_by(|one, other| one.identity == other.identity);
        found
    }

    /// Conflicts are forced, as by Flux: the unit says what its fields are.
    fn send(&self, objects: &[&Object], flags: &[&str]) -> Reply {
        let manager = format!("--field-manager={FIELD_MANAGER}");
        let arguments = [&["apply", "--server-side", "--force-conflicts", &manager, "--filename=-"], flags].concat();
        self.kubectl.call(&arguments, &as_list(objects.iter().map(|object| &object.json)))
    }

    pub fn apply(&self, objects: &[&Object]) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let reply = self.send(objects, &[]);
        if !reply.is_success {
            return Err(self.error("apply", &reply));
        }
        self.pass_on_warnings(&reply);
        Ok(())
    }

    /// What the objects would become, or the refusal of at least one.
    pub fn try_out(&self, objects: &[&Object]) -> Result<Vec<Object>, Reply> {
        let reply = self.send(objects, &["--dry-run=server", "--output=json"]);
        match Object::all_in(&reply.stdout) {
            Ok(results) if reply.is_success => Ok(results),
            _ => Err(reply),
        }
    }

    /// Deletes this very object, and not one that has taken its name since: a kubectl can outlive a killed run.
    pub fn delete(&self, live: &Object) -> Result<()> {
        let attempt = format!("remove {}", live.shown());
        let Some(resource) = self.catalog.get(&live.identity) else {
            return Err(Diagnostic::general(format!("cannot {attempt}: the cluster does not serve its kind")));
        };
        let options = json!({"preconditions": {"uid": live.text("/metadata/uid")}, "propagationPolicy": "Background"});
        let path = resource.path_of(&live.identity);
        let reply = self.kubectl.call(&["delete", "--raw", &path, "--filename=-"], &options.to_string());
        let is_gone = reply.is_success || reply.mentions("(NotFound)") || reply.mentions("(Conflict)");
        if is_gone { Ok(()) } else { Err(self.error(&attempt, &reply)) }
    }

    /// A wait that starts now, for `object`.
    pub fn wait_for(&self, object: &Object) -> Wait {
        /// For the pod to be stopped and the Job marked as failed.
        const GRACE: Duration = Duration::from_secs(60);
        let deadline = object.json["spec"]["activeDeadlineSeconds"].as_u64().map(Duration::from_secs);
        let default = deadline.map_or(DEFAULT_TIMEOUT, |deadline| DEFAULT_TIMEOUT.max(deadline.saturating_add(GRACE)));
        Wait { start: Instant::now(), limit: self.options.timeout.unwrap_or(default) }
    }
}

/// One JSON document, so that a kubectl whose input is cut short does nothing.
fn as_list<'a>(items: impl Iterator<Item = &'a Json>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()}).to_string()
}

/// The clock of a loop that polls.
pub struct Wait {
    start: Instant,
    pub limit: Duration,
}

impl Wait {
    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn is_over(&self) -> bool {
        self.elapsed() >= self.limit
    }

    /// Short at first, so that a short Job is not held up, and longer as it goes on.
    pub fn pause(&self) {
        let pause = (self.elapsed() / 5).clamp(Duration::from_millis(500), Duration::from_secs(5));
        std::thread::sleep(pause.min(self.limit.saturating_sub(self.elapsed())));
    }
}
