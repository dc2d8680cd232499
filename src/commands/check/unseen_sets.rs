//! What a ResourceSet that has no output here could make, as far as its templates show.
//!
//! Such a set is common, since only the cluster has the inputs of a provider for pull requests. It excuses the absence of
//! the objects that it could make, and of no others.

use crate::base::diag::Str;
use crate::data::kube::Identity;
use crate::data::kube::pods::all_at;
use crate::data::yaml::Node;

const ACTION: &str = "<<";

/// One object of a set's templates. Each text may hold actions.
pub struct Outline {
    pub kind: Str,
    pub namespace: Str,
    name: Str,
}

impl Outline {
    /// `None` if the set could make anything: a kind is computed, or it makes a unit that others may rely on by name.
    pub fn all_of(set: &Node) -> Option<Vec<Self>> {
        let listed = [all_at(set, "spec.resources"), all_at(set, "spec.steps.resources")].concat();
        let texts = [all_at(set, "spec.resourcesTemplate"), all_at(set, "spec.steps.resourcesTemplate")].concat();
        let mut outlines: Vec<_> = listed.into_iter().map(Self::of_object).collect();
        outlines.extend(texts.iter().flat_map(|text| text.text().split("\n---")).filter_map(Self::of_document));
        let is_open_ended = |outline: &Self| {
            let is_unit = matches!(outline.kind.as_str(), "Kustomization" | "ResourceSet");
            outline.kind.contains(ACTION)
                || is_unit && !outline.name.contains(ACTION) && !outline.namespace.contains(ACTION)
        };
        (!outlines.is_empty() && !outlines.iter().any(is_open_ended)).then_some(outlines)
    }

    fn of_object(object: &Node) -> Self {
        let text = |keys: &[&str]| object.text_at(keys).into();
        Self { kind: text(&["kind"]), namespace: text(&["metadata", "namespace"]), name: text(&["metadata", "name"]) }
    }

    /// A document with actions need not be YAML, so it is read by lines. A field that is not found may be anything.
    fn of_document(text: &str) -> Option<Self> {
        let value = |line: &str, key: &str| Some(Str::from(line.strip_prefix(key)?.trim().trim_matches(['"', '\''])));
        let metadata = text
            .lines()
            .skip_while(|line| *line != "metadata:")
            .skip(1)
            .take_while(|line| line.starts_with([' ', '<']));
        let in_metadata = |key| metadata.clone().find_map(|line| value(line, key)).unwrap_or(ACTION.into());
        let kind = text
            .lines()
            .find_map(|line| value(line, "kind:"))
            .or_else(|| text.contains("kind").then(|| ACTION.into()))?;
        Some(Self { kind, namespace: in_metadata("  namespace:"), name: in_metadata("  name:") })
    }

    pub fn may_be(&self, identity: &Identity) -> bool {
        let is_in_namespace =
            identity.namespace.is_empty() || self.namespace.is_empty() || fits(&self.namespace, &identity.namespace);
        self.kind == identity.kind && fits(&self.name, &identity.name) && is_in_namespace
    }

    /// Whether this is a HelmRelease whose chart may install into `namespace`. One for each preview does not count.
    pub fn installs_into(&self, namespace: &str) -> bool {
        self.kind == "HelmRelease"
            && !self.name.contains(ACTION)
            && (namespace.is_empty() || fits(&self.namespace, namespace))
    }
}

/// Whether `template` could print `text`, going by what stands before its first action and after its last.
fn fits(template: &str, text: &str) -> bool {
    match (template.split_once(ACTION), template.rsplit_once(">>")) {
        (Some((start, _)), end) => text.starts_with(start) && end.is_none_or(|(_, end)| text.ends_with(end)),
        (None, _) => template == text,
    }
}
