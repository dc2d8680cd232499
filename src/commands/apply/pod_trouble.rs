//! What a pod's status says about why it does not start, or how it ended.

use serde_json::Value as Json;

use super::object::{Object, text};
use crate::controllers::units::WAIT_CONTAINER;

/// The reasons that a container waits for when all is well.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub fn containers(pod: &Object) -> impl Iterator<Item = &Json> {
    pod.items("/status/initContainerStatuses").iter().chain(pod.items("/status/containerStatuses"))
}

/// `REASON: MESSAGE` of a condition, an event or a container's state.
pub fn reason_of(status: &Json) -> String {
    let parts = [text(status, "/reason"), text(status, "/message")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn is_wait_for_dependencies(status: &Json) -> bool {
    status["name"] == WAIT_CONTAINER && status["state"]["running"].is_object()
}

/// Whether the pod is doing its Job's work, and not just waiting for dependencies.
pub fn is_running(pod: &Object) -> bool {
    let works = |status: &Json| status["state"]["running"].is_object() && !is_wait_for_dependencies(status);
    pod.text("/status/phase") == "Running" || containers(pod).any(works)
}

pub fn is_pending(pod: &Object) -> bool {
    pod.text("/status/phase") == "Pending"
}

pub fn why_not_started(pod: &Object) -> Option<String> {
    if containers(pod).any(is_wait_for_dependencies) {
        return Some("it came through a pipe, and waits for the Jobs that came with it".into());
    }
    let mut waiting = containers(pod).map(|status| &status["state"]["waiting"]);
    let is_unscheduled = |condition: &&Json| condition["type"] == "PodScheduled" && condition["status"] == "False";
    let cause = waiting.find(|state| !STARTING.contains(&text(state, "/reason")));
    cause.or_else(|| pod.items("/status/conditions").iter().find(is_unscheduled)).map(reason_of)
}

/// Why the pod failed. The container's message is left out, since it is the end of the container's log.
pub fn why_failed(pod: &Object) -> Option<String> {
    let failure = |status: &Json| {
        let end = &status["state"]["terminated"];
        let code = end["exitCode"].as_i64().filter(|code| *code != 0)?;
        let reason = match text(end, "/reason") {
            "" | "Error" => String::new(),
            reason => format!(" ({reason})"),
        };
        Some(format!("the container `{}` exited with {code}{reason}", text(status, "/name")))
    };
    containers(pod)
        .find_map(failure)
        .or_else(|| Some(reason_of(&pod.json["status"])).filter(|reason| !reason.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::super::object::testing::applied;
    use super::*;

    fn pod(status: &str) -> Object {
        applied("Pod", "a", &format!("status: {{{status}}}"))
    }

    #[test]
    fn only_a_wait_that_is_not_normal_is_a_reason() {
        let waiting = |state| why_not_started(&pod(&format!("containerStatuses: [state: {{waiting: {{{state}}}}}]")));
        assert_eq!(waiting("reason: ContainerCreating"), None);
        assert_eq!(waiting("reason: ErrImagePull, message: not found").unwrap(), "ErrImagePull: not found");
        let unscheduled = pod("conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]");
        assert_eq!(why_not_started(&unscheduled).unwrap(), "Unschedulable");
    }

    #[test]
    fn a_failure_names_the_container_or_else_the_pods_reason() {
        let killed = pod("containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]");
        assert_eq!(why_failed(&killed).unwrap(), "the container `main` exited with 137 (OOMKilled)");
        assert_eq!(why_failed(&pod("reason: Evicted")).unwrap(), "Evicted");
        assert_eq!(why_failed(&pod("phase: Succeeded")), None);
    }
}
