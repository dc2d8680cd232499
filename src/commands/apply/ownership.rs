//! Which tool manages an object in the cluster.

use serde_json::{Value as Json, json};

use super::object::{FIELD_MANAGER, Object, text};

/// A label or annotation by which a tool claims an object.
struct Mark {
    tool: &'static str,
    /// `labels` or `annotations`.
    field: &'static str,
    key: &'static str,
    /// `None` if any value counts.
    value: Option<&'static str>,
}

const fn label(tool: &'static str, key: &'static str) -> Mark {
    Mark { tool, field: "labels", key, value: None }
}

const fn annotation(tool: &'static str, key: &'static str) -> Mark {
    Mark { tool, field: "annotations", key, value: None }
}

/// Flux's marks come first, since an object of a HelmRelease has Helm's marks too.
const MARKS: [Mark; 12] = [
    label("Flux", "kustomize.toolkit.fluxcd.io/name"),
    label("Flux", "kustomize.toolkit.fluxcd.io/namespace"),
    label("Flux", "helm.toolkit.fluxcd.io/name"),
    label("Flux", "helm.toolkit.fluxcd.io/namespace"),
    label("Flux", "resourceset.fluxcd.controlplane.io/name"),
    label("Flux", "resourceset.fluxcd.controlplane.io/namespace"),
    annotation("Argo CD", "argocd.argoproj.io/tracking-id"),
    annotation("Argo CD", "argocd.argoproj.io/installation-id"),
    label("Argo CD", "argocd.argoproj.io/instance"),
    annotation("Helm", "meta.helm.sh/release-name"),
    annotation("Helm", "meta.helm.sh/release-namespace"),
    Mark { value: Some("Helm"), ..label("Helm", "app.kubernetes.io/managed-by") },
];

/// The field managers of other tools. They are needed because Argo CD before 3.0 marks an object only with
/// `app.kubernetes.io/instance`, which many tools set.
const MANAGERS: [(&str, &str); 5] = [
    ("Argo CD", "argocd-controller"),
    ("Argo CD", "argocd-application-controller"),
    ("Flux", "kustomize-controller"),
    ("Flux", "helm-controller"),
    ("Helm", "helm"),
];

impl Mark {
    fn value_on<'a>(&self, object: &'a Object) -> Option<&'a str> {
        object.metadata(self.field, self.key).filter(|found| self.value.is_none_or(|value| value == *found))
    }

    /// Whether another tool put this mark on `live`. A unit may render a mark itself, as a unit made from the output of
    /// `helm template` does.
    fn is_foreign_on(&self, live: &Object, wanted: Option<&Object>) -> bool {
        let (field, key) = (format!("f:{}", self.field), format!("f:{}", self.key));
        let setters = live.items("/metadata/managedFields").iter();
        let setters: Vec<_> = setters
            .filter(|entry| !entry["fieldsV1"]["f:metadata"][&field][&key].is_null())
            .map(|entry| text(entry, "/manager"))
            .collect();
        let is_rendered = wanted.is_some_and(|wanted| self.value_on(wanted) == self.value_on(live));
        self.value_on(live).is_some() && setters != [FIELD_MANAGER] && !is_rendered
    }
}

/// The tool or controller that manages `live`, if another does. `wanted` is the object as its unit renders it now.
pub fn other_manager(live: &Object, wanted: Option<&Object>) -> Option<String> {
    if let Some(mark) = MARKS.iter().find(|mark| mark.is_foreign_on(live, wanted)) {
        return Some(mark.tool.into());
    }
    if live.is_applied_by_us() {
        return None;
    }
    if let Some((tool, _)) = MANAGERS.iter().find(|(_, name)| live.managers().any(|manager| manager == *name)) {
        return Some((*tool).into());
    }
    live.controller().map(|controller| format!("a {}", text(controller, "/kind")))
}

/// A merge patch that takes other tools' marks off `live`. If the marks stayed, the next run would refuse the object
/// again.
pub fn unmarking(live: &Object, wanted: &Object) -> Option<Json> {
    let mut patch = None;
    for mark in MARKS.iter().filter(|mark| mark.is_foreign_on(live, Some(wanted))) {
        patch.get_or_insert_with(|| json!({}))["metadata"][mark.field][mark.key] = Json::Null;
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::super::object::testing::{applied, labelled};
    use super::*;

    #[test]
    fn a_mark_counts_unless_the_unit_renders_it() {
        let plain = applied("Secret", "db", "");
        let marked = labelled(plain.clone(), "app.kubernetes.io/managed-by", "Helm");
        assert_eq!(other_manager(&marked, Some(&plain)).as_deref(), Some("Helm"));
        assert_eq!(other_manager(&marked, Some(&marked)), None);
        assert_eq!(other_manager(&labelled(plain, "app.kubernetes.io/managed-by", "hand"), None), None);
    }
}
