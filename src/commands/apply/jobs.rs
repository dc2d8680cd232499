//! Watches one Job in the cluster.

use std::time::Duration;

use super::ledger::selector_of;
use super::logs::Logs;
use super::object::{JobState, Object};
use super::pod_trouble::{self, reason_of};
use super::session::{Session, Wait};
use crate::base::diag::{Diagnostic, Result, UnitLabel};
use crate::controllers::units::Owner;

/// How many polls in a row may fail. A long wait should outlast a restart of the API server.
const MOST_FAILED_POLLS: usize = 5;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
const POD_INTERVAL: Duration = Duration::from_secs(2);

/// What ends a wait early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Ended,
    /// Also stop if the Job cannot start. This is for a Job that is being replaced, since a Job that cannot start has
    /// no work to lose.
    EndedOrStuck,
}

/// How a wait ended. Each text is worded to follow the Job's name in a message.
pub enum End {
    /// The Job succeeded. This holds the Job as it was last seen.
    Complete(Object),
    Failed(Object, String),
    Stuck,
    Deleted,
    /// The wait timed out, and the Job may still be running.
    TimedOut(String),
}

/// A Job that the cluster has, or had.
pub struct Watch<'a> {
    pub session: &'a Session<'a>,
    pub unit: &'a UnitLabel,
    pub job: &'a Object,
}

impl Watch<'_> {
    /// Waits for the Job, and prints its logs meanwhile. `on_end` is called before the last lines of the logs are read,
    /// which may take long.
    pub fn wait(&self, until: Until, on_end: impl FnOnce(&End) -> Result<()>) -> Result<End> {
        let mut logs = Logs::new(self.session, self.unit, self.job);
        let end = self.poll_until(until, &mut logs).and_then(|end| on_end(&end).map(|()| end));
        logs.finish(self.pods());
        end
    }

    fn poll_until(&self, until: Until, logs: &mut Logs) -> Result<End> {
        let (wait, reporter, shown) = (self.session.wait_for(self.job), self.session.reporter, self.job.shown());
        let (mut next_progress, mut next_pods) = (Duration::ZERO, POD_INTERVAL / 2);
        let mut reported = Vec::new();
        loop {
            let Some(live) = self.poll()? else { return Ok(End::Deleted) };
            match live.job_state() {
                Some(JobState::Complete) => return Ok(End::Complete(live)),
                Some(JobState::Failed) => {
                    let failure = self.failure(&live);
                    return Ok(End::Failed(live, failure));
                }
                _ => {}
            }
            let is_over = wait.is_over();
            let mut obstacle = None;
            if is_over || wait.elapsed() >= next_pods {
                next_pods = wait.elapsed() + POD_INTERVAL;
                if let Ok(pods) = self.pods() {
                    logs.follow(&pods);
                    obstacle = self.obstacle_among(&live, &pods);
                    let has_no_pod = pods.is_empty() && has_made_no_pod(&live) && wait.elapsed() >= POD_INTERVAL;
                    if until == Until::EndedOrStuck && (obstacle.is_some() || has_no_pod) {
                        return Ok(End::Stuck);
                    }
                }
            }
            if is_over {
                let obstacle = obstacle.map(|reason| format!(", and cannot start: {reason}")).unwrap_or_default();
                return Ok(End::TimedOut(format!("has not ended after {}s{obstacle}", wait.limit.as_secs())));
            }
            // The obstacle is only reported, since it may go away: a node is added, or a registry comes back.
            if let Some(reason) = obstacle.filter(|reason| !reported.contains(reason)) {
                reporter.note(&format!("{}: {shown} cannot start: {reason}", self.unit));
                reported.push(reason);
            }
            if wait.elapsed() >= next_progress {
                next_progress += PROGRESS_INTERVAL;
                reporter.progress(&format!("{}: waiting for {shown} ({}s)", self.unit, wait.elapsed().as_secs()));
            }
            logs.print_during(wait.next_pause());
        }
    }

    /// The Job as it is now. `None` if it is gone, or if another Job has taken its name.
    fn poll(&self) -> Result<Option<Object>> {
        let mut failures = 0;
        loop {
            match self.session.as_user().get([self.job]) {
                Err(_) if failures < MOST_FAILED_POLLS => failures += 1,
                result => return Ok(result?.pop().filter(|live| live.uid() == self.job.uid())),
            }
            std::thread::sleep(Duration::from_secs(failures as u64));
        }
    }

    /// The Job's pods, oldest first. The selector tells them from the pods of an earlier Job of this name.
    fn pods(&self) -> Result<Vec<Object>> {
        let labels = self.job.json["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let pairs: Vec<_> =
            labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect();
        let selector = format!("--selector={}", pairs.join(","));
        let mut pods = self.session.as_user().list("pods", &self.job.identity.namespace, &selector)?;
        pods.retain(|pod| pod.is_owned_by(self.job));
        pods.sort_by(|one, other| one.created().cmp(other.created()));
        Ok(pods)
    }

    /// Why no pod runs, if the cluster says so.
    pub fn obstacle(&self) -> Option<String> {
        self.obstacle_among(self.job, &self.pods().ok()?)
    }

    fn obstacle_among(&self, live: &Object, pods: &[Object]) -> Option<String> {
        if pods.iter().any(pod_trouble::is_running) {
            return None;
        }
        let reason = match pods.iter().rfind(|pod| pod_trouble::is_pending(pod)) {
            _ if live.json["spec"]["suspend"] == true => "it is suspended".into(),
            Some(pod) => pod_trouble::why_not_started(pod).or_else(|| self.last_warning(pod))?,
            None if pods.is_empty() => self.last_warning(live)?,
            None => return None,
        };
        Some(self.session.mask.line(&reason))
    }

    /// A volume that cannot be mounted, and a pod that cannot be made, show only as events.
    fn last_warning(&self, object: &Object) -> Option<String> {
        let selector = format!("--field-selector=type=Warning,involvedObject.uid={}", object.uid());
        let events = self.session.as_user().list("events", &object.identity.namespace, &selector).ok()?;
        let last = events.iter().max_by_key(|event| event.text("/lastTimestamp"))?;
        Some(reason_of(&last.json))
    }

    fn failure(&self, live: &Object) -> String {
        let last_pod = self.pods().unwrap_or_default().pop();
        let of_pod =
            last_pod.and_then(|pod| pod_trouble::why_failed(&pod).or_else(|| pod_trouble::why_not_started(&pod)));
        let reasons = live.condition("Failed").map(reason_of).into_iter().chain(of_pod);
        let reasons: Vec<_> = reasons.filter(|reason| !reason.is_empty()).collect();
        if reasons.is_empty() {
            "failed".into()
        } else {
            format!("failed: {}", self.session.mask.line(&reasons.join("; ")))
        }
    }

    /// Call this after deleting the Job, since a pod may have started at the last moment.
    pub fn wait_for_its_pods_to_stop(&self) -> Result<()> {
        let is_running = || self.pods().is_ok_and(|pods| pods.iter().any(pod_trouble::is_running));
        wait_while(&self.session.wait_for(self.job), is_running)
    }
}

fn has_made_no_pod(job: &Object) -> bool {
    ["active", "failed", "succeeded"].iter().all(|count| job.json["status"][count].as_u64().unwrap_or_default() == 0)
}

/// Waits for the pods of deleted Jobs, which keep running through their grace period. `successor` is the Job that must
/// not start before they end.
pub fn wait_for_terminating_pods(session: &Session, owners: &[Owner], successor: &Object) -> Result<()> {
    let is_terminating = |pod: &Object| {
        pod.is_being_deleted()
            && pod_trouble::is_running(pod)
            && pod.controller().is_none_or(|owner| owner["kind"] == "Job")
    };
    let pods_of =
        |owner| session.as_user().list("pods", &successor.identity.namespace, &selector_of(owner)).unwrap_or_default();
    wait_while(&session.wait_for(successor), || owners.iter().flat_map(pods_of).any(|pod| is_terminating(&pod)))
}

fn wait_while(wait: &Wait, has_running_pod: impl Fn() -> bool) -> Result<()> {
    while has_running_pod() {
        if wait.is_over() {
            let message = format!("a pod of a deleted Job of the unit still runs after {}s", wait.limit.as_secs());
            return Err(
                Diagnostic::general(message).with_help("the next Job does not start beside it; try again later")
            );
        }
        wait.pause();
    }
    Ok(())
}
