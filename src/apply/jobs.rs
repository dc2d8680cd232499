//! Waits for one Job, and shows its log.

use std::time::Duration;

use serde_json::json;

use super::mask::Mask;
use super::object::{JobState, Object};
use super::pod_trouble::{self, reason_of};
use super::session::Session;
use super::task::Wanted;
use crate::diag::{Diagnostic, Result, UnitLabel};

/// A long wait should outlast a restart of the API server.
const MOST_FAILED_POLLS: usize = 5;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
const POD_INTERVAL: Duration = Duration::from_secs(2);
const MOST_LOGS: usize = 10;

/// What ends a wait early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Ended,
    /// For a Job that is to be replaced: one that cannot start has no work to lose.
    EndedOrStuck,
}

/// How a wait ended.
pub enum End {
    Complete,
    /// It failed, was deleted, or cannot start. The text continues the Job's name.
    Failed(String),
    /// The same for one that may still be running.
    TimedOut(String),
}

/// A Job of a unit, as the unit wants it.
pub struct Watch<'a> {
    pub session: &'a Session<'a>,
    pub unit: &'a UnitLabel,
    pub job: &'a Wanted,
}

impl Watch<'_> {
    /// Also gives the Job as it was last seen.
    pub fn wait(&self, until: Until) -> Result<(End, Option<Object>)> {
        let (wait, reporter, shown) =
            (self.session.wait_for(&self.job.object), self.session.reporter, self.job.object.shown());
        let (mut next_progress, mut next_pods) = (Duration::ZERO, POD_INTERVAL);
        let mut reported = Vec::new();
        loop {
            let Some(live) = self.poll()? else {
                return Ok((End::Failed("was deleted before its end was seen".into()), None));
            };
            match live.job_state() {
                Some(JobState::Complete) => return Ok((End::Complete, Some(live))),
                Some(JobState::Failed) => return Ok((End::Failed(self.failure(&live)), Some(live))),
                _ => {}
            }
            let is_over = wait.is_over();
            let mut trouble = None;
            if is_over || wait.elapsed() >= next_pods {
                next_pods = wait.elapsed() + POD_INTERVAL;
                trouble =
                    self.trouble(&live).map(|reason| format!("cannot start: {}", self.session.mask.line(&reason)));
            }
            match trouble {
                Some(trouble) if until == Until::EndedOrStuck => return Ok((End::Failed(trouble), Some(live))),
                _ if is_over => {
                    let trouble = trouble.map(|trouble| format!(", and {trouble}")).unwrap_or_default();
                    let what = format!("has not ended after {}s{trouble}", wait.limit.as_secs());
                    return Ok((End::TimedOut(what), Some(live)));
                }
                // It may pass: a node is added, or a registry comes back.
                Some(trouble) if !reported.contains(&trouble) => {
                    reporter.note(&format!("{}: {shown} {trouble}", self.unit));
                    reported.push(trouble);
                }
                _ => {}
            }
            if wait.elapsed() >= next_progress {
                next_progress += PROGRESS_INTERVAL;
                reporter.progress(&format!("{}: waiting for {shown} ({}s)", self.unit, wait.elapsed().as_secs()));
            }
            wait.pause();
        }
    }

    fn poll(&self) -> Result<Option<Object>> {
        let mut failures = 0;
        loop {
            match self.session.get([&self.job.object]) {
                Err(_) if failures < MOST_FAILED_POLLS => failures += 1,
                result => return result.map(|mut found| found.pop()),
            }
            std::thread::sleep(Duration::from_secs(failures as u64));
        }
    }

    /// Oldest first. The selector tells them from those of an earlier Job of this name.
    fn pods(&self, live: &Object) -> Result<Vec<Object>> {
        let labels = live.json["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let pairs: Vec<_> =
            labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect();
        let mut pods =
            self.session.list("pods", &live.identity.namespace, &format!("--selector={}", pairs.join(",")))?;
        pods.retain(|pod| pod.text("/metadata/ownerReferences/0/uid") == live.text("/metadata/uid"));
        pods.sort_by(|one, other| {
            one.text("/metadata/creationTimestamp").cmp(other.text("/metadata/creationTimestamp"))
        });
        Ok(pods)
    }

    /// Why no pod runs, if the cluster says so.
    fn trouble(&self, live: &Object) -> Option<String> {
        if live.json["spec"]["suspend"] == true {
            return Some("it is suspended".into());
        }
        let pods = self.pods(live).ok()?;
        if pods.iter().any(pod_trouble::is_running) {
            return None;
        }
        match pods.iter().rfind(|pod| pod_trouble::is_pending(pod)) {
            Some(pod) => pod_trouble::why_not_started(pod).or_else(|| self.last_warning(pod)),
            None if pods.is_empty() => self.last_warning(live),
            None => None,
        }
    }

    /// A volume that cannot be mounted, and a pod that cannot be made, show only as events.
    fn last_warning(&self, object: &Object) -> Option<String> {
        let selector = format!("--field-selector=type=Warning,involvedObject.uid={}", object.text("/metadata/uid"));
        let events = self.session.list("events", &object.identity.namespace, &selector).ok()?;
        let last = events.iter().max_by_key(|event| event.text("/lastTimestamp"))?;
        Some(reason_of(&last.json))
    }

    fn failure(&self, live: &Object) -> String {
        let last_pod = self.pods(live).unwrap_or_default().pop();
        let of_pod =
            last_pod.and_then(|pod| pod_trouble::why_failed(&pod).or_else(|| pod_trouble::why_not_started(&pod)));
        let reasons: Vec<_> = live.condition("Failed").map(reason_of).into_iter().chain(of_pod).collect();
        format!("failed: {}", self.session.mask.line(&reasons.join("; ")))
    }

    /// A log that cannot be shown fails nothing.
    pub fn show_log(&self, live: &Object) {
        if let Err(error) = self.try_to_show_log(live) {
            self.session.reporter.note(&format!("{}: no log of {}: {}", self.unit, live.shown(), error.message));
        }
    }

    fn try_to_show_log(&self, live: &Object) -> Result<()> {
        let mut pods = self.pods(live)?;
        pods.retain(|pod| !pod_trouble::is_pending(pod) || !pod.items("/status/initContainerStatuses").is_empty());
        if pods.is_empty() {
            return Ok(());
        }
        let (mask, namespace) = (self.mask()?, format!("--namespace={}", live.identity.namespace));
        let mut failure = None;
        for (at, pod) in pods.iter().enumerate().skip(pods.len().saturating_sub(MOST_LOGS)) {
            let reply = self.session.kubectl.call(&["logs", &pod.identity.name, &namespace, "--all-containers"], "");
            let mut lines: Vec<_> =
                reply.stdout.lines().map(|line| format!("{} | {}", self.unit, mask.line(line))).collect();
            if pods.len() > 1 && !lines.is_empty() {
                lines.insert(0, format!("{}: log of pod {} of {}", self.unit, at + 1, pods.len()));
            }
            self.session.reporter.print(&lines);
            if !reply.is_success {
                failure = Some(Diagnostic::general(self.session.said(&reply)));
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// With the values of the Secrets that the pod reads, which only the cluster may have.
    fn mask(&self) -> Result<Mask> {
        let namespace = self.job.object.identity.namespace.as_str();
        let secret =
            |name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}});
        let wanted: Vec<_> = self.job.secrets.iter().map(|name| Object::new(secret(name))).collect();
        let unreadable = "it may show a Secret that cannot be read to mask it; `kubectl logs` prints it as it is";
        let mut mask = self.session.mask.clone();
        for secret in self.session.get(&wanted).map_err(|_| Diagnostic::general(unreadable))? {
            mask.add_secret(&secret.json);
        }
        Ok(mask)
    }
}
