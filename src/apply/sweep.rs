//! Carries out the fates of objects that are no longer wanted.

use serde_json::json;

use super::Mode;
use super::object::Object;
use super::removal::Fate;
use super::session::Session;
use crate::diag::Result;

impl Session<'_> {
    /// Says what becomes of `object`, under the name of its `unit`, and does it.
    pub fn sweep(&self, unit: &str, object: &Object, mut fate: Fate) -> Result<()> {
        if fate == Fate::Remove && self.options.mode == Mode::Real && self.has_custom_resources(object) {
            fate = Fate::Keep("objects of its kind would go with it");
        }
        let shown = object.shown();
        self.reporter.print(&[match fate {
            Fate::Remove => format!("{unit}: remove {shown}"),
            Fate::Suspend => format!("{unit}: suspend {shown}, since its Job still runs"),
            Fate::Keep(reason) => format!("{unit}: keep {shown}, since {reason}"),
        }]);
        match (self.options.mode, fate) {
            (Mode::DryRun, _) | (_, Fate::Keep(_)) => Ok(()),
            (Mode::Real, Fate::Remove) => self.delete(object),
            (Mode::Real, Fate::Suspend) => self.apply(&[&suspended(object)]),
        }
    }

    /// In doubt, it has.
    fn has_custom_resources(&self, crd: &Object) -> bool {
        if !crd.is_crd() {
            return false;
        }
        let reply = self.kubectl.call(&["get", &crd.identity.name, "--all-namespaces", "--output=name"], "");
        !reply.is_success || !reply.stdout.trim().is_empty()
    }
}

/// Applied, and not patched, so that `suspend` is our field and goes away if the unit comes to want the CronJob again.
fn suspended(cron_job: &Object) -> Object {
    let mut json = json!({"apiVersion": cron_job.json["apiVersion"], "kind": "CronJob", "spec": cron_job.json["spec"]});
    for field in ["name", "namespace", "labels", "annotations"] {
        if let Some(value) = cron_job.json["metadata"].get(field) {
            json["metadata"][field] = value.clone();
        }
    }
    json["spec"]["suspend"] = true.into();
    Object::new(json)
}
