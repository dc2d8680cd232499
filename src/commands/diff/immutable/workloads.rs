//! The kinds that run pods.

use super::{Versions, list_in_spec, paths_where};
use crate::data::yaml::Node;

/// What a Job may change while it is suspended and has never started.
const JOB_SCHEDULING: [&str; 6] = [
    "spec.template.metadata.annotations",
    "spec.template.metadata.labels",
    "spec.template.spec.affinity.nodeAffinity",
    "spec.template.spec.nodeSelector",
    "spec.template.spec.schedulingGates",
    "spec.template.spec.tolerations",
];
/// The fields of a Pod that may change. The method `pod` has further rules for some of them.
const POD_CHANGEABLE: [&str; 8] = [
    "spec.activeDeadlineSeconds",
    "spec.containers.*.image",
    "spec.enableServiceLinks",
    "spec.initContainers.*.image",
    "spec.schedulingGates",
    "spec.serviceAccount",
    "spec.serviceAccountName",
    "spec.tolerations",
];
const ACCOUNT_FIELDS: [&str; 2] = ["serviceAccountName", "serviceAccount"];

impl Versions<'_> {
    pub(super) fn job(&self) -> Vec<String> {
        let ([old, new], [old_parallelism, new_parallelism]) = (self.spec("completions"), self.spec("parallelism"));
        // `completions` defaults to 1 only without `parallelism`, and a default stays once it is stored.
        let stored = if old.is_empty() && old_parallelism.is_empty() { "1" } else { old };
        let kept = if new.is_empty() && old.is_empty() { stored } else { new };
        let wanted = if kept.is_empty() && new_parallelism.is_empty() { "1" } else { kept };
        let parallelism = if new_parallelism.is_empty() { "1" } else { new_parallelism };
        let is_elastic = self.spec("completionMode")[1] == "Indexed" && wanted == parallelism;
        let fixed = [
            "spec.backoffLimitPerIndex",
            "spec.completionMode",
            "spec.managedBy",
            "spec.podFailurePolicy",
            "spec.selector",
            "spec.successPolicy",
            "spec.template",
        ];
        let mut exceptions = vec!["spec.template.spec.serviceAccount", "spec.template.spec.serviceAccountName"];
        let is_suspended = self.spec("suspend")[0] == "true";
        exceptions.extend(if is_suspended { &JOB_SCHEDULING[..] } else { &[] });
        // Removing the applier's last label removes the whole map, including the labels that the server added.
        let [had_labels, has_labels] = self
            .nodes(&["spec", "template", "metadata", "labels"])
            .map(|labels| labels.is_some_and(|map| !map.is_empty()));
        let others = paths_where([
            (stored != wanted && !is_elastic, "spec.completions"),
            (is_suspended && had_labels && !has_labels, "spec.template.metadata.labels"),
        ]);
        [self.fixed_except(&fixed, &exceptions), self.twins(&["spec", "template", "spec"], ACCOUNT_FIELDS), others]
            .concat()
    }

    /// Checks a change of the strategy's type. If the server filled in `rollingUpdate`, no applier owns that field, so
    /// none removes it, and the server refuses it for any other type.
    pub(super) fn strategy(&self, key: &str) -> Vec<String> {
        let [old, new] = self.texts(&["spec", key, "type"]).map(|name| matches!(name, "" | "RollingUpdate"));
        let is_written = self.nodes(&["spec", key, "rollingUpdate"])[0].is_some();
        // A StatefulSet that names its strategy's type gets no default `rollingUpdate`.
        let is_filled_in = self.id.kind == "Deployment" || self.old.text_at(&["spec", key, "type"]).is_empty();
        paths_where([(old && !new && is_filled_in && !is_written, &format!("spec.{key}.type"))])
    }

    pub(super) fn pod(&self) -> Vec<String> {
        let [old, new] = self.spec("activeDeadlineSeconds").map(|seconds| seconds.parse().unwrap_or(u64::MAX));
        let lists = |key| [self.old, self.new].map(|pod| list_in_spec(pod, key));
        let ([old_gates, new_gates], [old_tolerations, new_tolerations]) =
            (lists("schedulingGates"), lists("tolerations"));
        let is_same = |one: &Node, other: &Node| {
            ["key", "operator", "value", "effect"].iter().all(|key| one.text_at(&[key]) == other.text_at(&[key]))
        };
        let keeps_tolerations = old_tolerations.iter().all(|old| new_tolerations.iter().any(|new| is_same(old, new)));
        let [had_links, has_links] = self.spec("enableServiceLinks").map(|switch| switch != "false");
        let others = paths_where([
            (had_links != has_links, "spec.enableServiceLinks"),
            (new > old, "spec.activeDeadlineSeconds"),
            (new_gates.iter().any(|gate| !old_gates.contains(gate)), "spec.schedulingGates"),
            (!keeps_tolerations, "spec.tolerations"),
        ]);
        [self.fixed_except(&["spec"], &POD_CHANGEABLE), self.twins(&["spec"], ACCOUNT_FIELDS), others].concat()
    }
}
