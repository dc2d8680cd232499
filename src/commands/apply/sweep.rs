//! Removes, suspends or keeps the objects that are no longer wanted.

use serde_json::json;

use super::Mode;
use super::client::Client;
use super::object::Object;
use super::removal::Fate;
use crate::base::diag::Result;

/// The line of a plan that says what becomes of `object`.
pub fn line(unit: &str, object: &Object, fate: Fate) -> String {
    let shown = object.shown();
    match fate {
        Fate::Remove => format!("{unit}: remove {shown}"),
        Fate::Suspend(reason) => format!("{unit}: suspend {shown}, since {reason}"),
        Fate::Keep(reason) => format!("{unit}: keep {shown}, since {reason}"),
    }
}

impl Client<'_> {
    /// Says what becomes of `object`, under the name of its `unit`, and does it.
    pub fn sweep(&self, unit: &str, object: &Object, mut fate: Fate) -> Result<()> {
        let mode = self.session.options.mode;
        if fate == Fate::Remove && mode == Mode::Real && self.has_custom_resources(object) {
            fate = Fate::Keep("objects of its kind would go with it");
        }
        self.session.reporter.print(&[line(unit, object, fate)]);
        match (mode, fate) {
            (Mode::DryRun, _) | (_, Fate::Keep(_)) => Ok(()),
            (Mode::Real, Fate::Remove) => self.delete(object),
            (Mode::Real, Fate::Suspend(_)) => self.apply(&[&suspended(object)]).map(drop),
        }
    }

    /// Whether any object of the CRD's kind exists. If the request fails, the answer is yes, which keeps the CRD.
    fn has_custom_resources(&self, crd: &Object) -> bool {
        if !crd.is_crd() {
            return false;
        }
        let reply = self.call(&["get", &crd.identity.name, "--all-namespaces", "--output=name"], "");
        !reply.is_success || !reply.stdout.trim().is_empty()
    }
}

/// The CronJob with `suspend` set. It is applied and not patched, so that we own the field and it goes away if the unit
/// renders the CronJob again. The uid keeps a deleted CronJob from being created anew.
fn suspended(cron_job: &Object) -> Object {
    let mut json = json!({"apiVersion": cron_job.json["apiVersion"], "kind": "CronJob", "spec": cron_job.json["spec"]});
    for field in ["name", "namespace", "uid", "labels", "annotations"] {
        if let Some(value) = cron_job.json["metadata"].get(field) {
            json["metadata"][field] = value.clone();
        }
    }
    json["spec"]["suspend"] = true.into();
    Object::new(json)
}
