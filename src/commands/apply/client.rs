//! Requests about objects, made as the user or as a unit's ServiceAccount.

use serde_json::{Value as Json, json};

use super::catalog::Resource;
use super::kubectl::Reply;
use super::object::{FIELD_MANAGER, Object};
use super::session::Session;
use crate::base::diag::{Diagnostic, Result};

pub const AS_JSON: [&str; 2] = ["--output=json", "--show-managed-fields"];

/// Makes requests with one identity. Each write first makes sure that the run still holds its Leases.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub session: &'a Session<'a>,
    /// The user name to impersonate.
    pub account: Option<&'a str>,
}

impl Client<'_> {
    pub fn call(&self, arguments: &[&str], input: &str) -> Reply {
        let impersonation = self.account.map(|account| format!("--as={account}"));
        self.session.kubectl.call(&[arguments, impersonation.as_deref().as_slice()].concat(), input)
    }

    /// The live versions of the `objects` that exist. An object whose kind the cluster did not serve when the run began
    /// is taken not to exist.
    pub fn get<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Result<Vec<Object>> {
        let references: Vec<_> = objects.into_iter().filter_map(|object| self.reference(object)).collect();
        if references.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = [&["get", "--filename=-", "--ignore-not-found"], &AS_JSON[..]].concat();
        self.session.objects_in(&self.call(&arguments, &as_list(references.iter())), "read the unit's objects")
    }

    fn reference(&self, object: &Object) -> Option<Json> {
        let (resource, identity) = (self.session.catalog.get(&object.identity)?, &object.identity);
        let metadata = json!({"name": identity.name.as_str(), "namespace": identity.namespace.as_str()});
        Some(json!({"apiVersion": resource.api_version, "kind": identity.kind.as_str(), "metadata": metadata}))
    }

    /// `selector` is a flag of `kubectl get`.
    pub fn list(&self, resource: &str, namespace: &str, selector: &str) -> Result<Vec<Object>> {
        let namespace = format!("--namespace={namespace}");
        let reply = self.call(&[&["get", resource, &namespace, selector], &AS_JSON[..]].concat(), "");
        self.session.objects_in(&reply, &format!("list {resource}"))
    }

    /// Sends a server-side apply. Conflicts are forced, as Flux does, because the unit decides the values of its
    /// fields.
    fn send(&self, objects: &[&Object], flags: &[&str]) -> Reply {
        let manager = format!("--field-manager={FIELD_MANAGER}");
        let arguments = ["apply", "--server-side", "--force-conflicts", &manager, "--filename=-", "--output=json"];
        self.call(&[&arguments, flags].concat(), &as_list(objects.iter().map(|object| &object.json)))
    }

    /// Applies the objects, and returns them as the cluster has stored them.
    pub fn apply(&self, objects: &[&Object]) -> Result<Vec<Object>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        self.session.leases.make_sure(self.session)?;
        let reply = self.send(objects, &[]);
        let stored = self.session.objects_in(&reply, "apply")?;
        self.session.pass_on_warnings(&reply);
        Ok(stored)
    }

    /// A server-side dry run. Returns what the objects would become, or the reply if the server refuses any of them.
    pub fn try_out(&self, objects: &[&Object]) -> Result<Vec<Object>, Reply> {
        let reply = self.send(objects, &["--dry-run=server"]);
        match Object::all_in(&reply.stdout) {
            Ok(results) if reply.is_success => Ok(results),
            _ => Err(reply),
        }
    }

    /// `attempt` names the action for the error message, where it follows the word "cannot".
    pub fn merge_patch(&self, live: &Object, patch: &Json, flags: &[&str], attempt: &str) -> Result<()> {
        self.resource_of(live, attempt)?;
        self.session.leases.make_sure(self.session)?;
        let patch = format!("--patch={patch}");
        let arguments = [&["patch", "--filename=-", "--type=merge", &patch], flags].concat();
        let reply = self.call(&arguments, &as_list(self.reference(live).iter()));
        if reply.is_success { Ok(()) } else { Err(self.session.error(attempt, &reply)) }
    }

    /// Deletes the object with this uid, and never a later object of the same name. That matters because a kubectl
    /// process can outlive a killed run.
    pub fn delete(&self, live: &Object) -> Result<()> {
        let attempt = format!("remove {}", live.shown());
        let resource = self.resource_of(live, &attempt)?;
        self.session.leases.make_sure(self.session)?;
        // Only `--raw` can send a precondition. But before 1.34 it drops the path of the server's URL, and a gateway
        // then answers NotFound (kubernetes/kubectl#1676).
        let reply = if self.session.kubectl.is_behind_a_path() {
            if !self.get([live])?.iter().any(|now| now.uid() == live.uid()) {
                return Ok(());
            }
            let arguments = ["delete", "--filename=-", "--cascade=background", "--wait=false", "--ignore-not-found"];
            self.call(&arguments, &as_list(self.reference(live).iter()))
        } else {
            let options = json!({"preconditions": {"uid": live.uid()}, "propagationPolicy": "Background"});
            self.call(&["delete", "--raw", &resource.path_of(&live.identity), "--filename=-"], &options.to_string())
        };
        let is_gone = reply.is_success || reply.mentions("(NotFound)") || reply.mentions("(Conflict)");
        if is_gone { Ok(()) } else { Err(self.session.error(&attempt, &reply)) }
    }

    fn resource_of(&self, object: &Object, attempt: &str) -> Result<&Resource> {
        let unserved = || Diagnostic::general(format!("cannot {attempt}: the cluster does not serve its kind"));
        self.session.catalog.get(&object.identity).ok_or_else(unserved)
    }

    /// Waits until `is_reached` is true of the live object, which is `None` if it does not exist. `state` names the
    /// awaited state in messages.
    pub fn wait_until(&self, object: &Object, state: &str, is_reached: impl Fn(Option<&Object>) -> bool) -> Result<()> {
        let wait = self.session.wait_for(object);
        while !is_reached(self.get([object])?.first()) {
            if wait.is_over() {
                let seconds = wait.limit.as_secs();
                return Err(Diagnostic::general(format!("{} is not {state} after {seconds}s", object.shown())));
            }
            wait.pause();
        }
        Ok(())
    }

    pub fn delete_and_wait(&self, live: &Object) -> Result<()> {
        self.delete(live)?;
        self.wait_until(live, "gone", |now| now.is_none_or(|now| now.uid() != live.uid()))
    }
}

/// One JSON document, so that a kubectl whose input is cut short does nothing.
fn as_list<'a>(items: impl Iterator<Item = &'a Json>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()}).to_string()
}
