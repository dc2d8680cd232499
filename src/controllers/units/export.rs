//! A unit as a plain Flux Kustomization.

use super::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, RunPolicy, UnitEntry, Version};
use crate::base::diag::{Result, Span, Spanned};
use crate::data::kube::Manifest;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Entry, Map, Node, Quote, Scalar, Tag, Trip};
use crate::engines::flux::{self, Layer, Patch, SourceRef, Variables};

fn string(text: &str) -> Node {
    Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), Span::NONE)
}

/// Whether any other unit depends on a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dependents {
    None,
    Some,
}

/// A unit with the inputs that it was rendered with. The exported Kustomization fixes those inputs.
pub struct Export<'a> {
    pub unit: &'a UnitEntry,
    /// Relative to the root.
    pub path: &'a str,
    pub patches: &'a [Spanned<Patch>],
    pub variables: &'a Variables,
    pub manifests: &'a [Manifest],
    pub dependents: Dependents,
    /// A source to use instead of the unit's own.
    pub source: Option<&'a SourceRef>,
}

impl Export<'_> {
    pub fn to_yaml(&self) -> Result<String> {
        let fields = [
            ("apiVersion", string(&format!("{}/v1", flux::API_GROUP))),
            ("kind", string("Kustomization")),
            ("metadata", self.metadata()),
            ("spec", self.spec()?),
        ];
        print(Node::record(fields, self.unit.name.span))
    }

    fn metadata(&self) -> Node {
        let (unit, span) = (self.unit, self.unit.name.span);
        // Without this, a parent Kustomization would expand the placeholders in the patches.
        let mut annotations = vec![(flux::DISABLING_KEY, string("disabled"))];
        for (key, words) in [(ALLOW_ANNOTATION, &unit.allow), (EXTERNAL_ANNOTATION, &unit.external)] {
            if !words.is_empty() {
                annotations.push((key, string(&words.iter().map(Text::to_string).collect::<Vec<_>>().join(", "))));
            }
        }
        let annotations = Node::record(annotations, span);
        Node::record(
            [("name", string(&unit.name)), ("namespace", string(&unit.namespace)), ("annotations", annotations)],
            span,
        )
    }

    fn spec(&self) -> Result<Node> {
        let (unit, span) = (self.unit, self.unit.name.span);
        let mut spec = unit.spec_node.clone();
        let frozen = self.variables.iter().filter(|variable| !matches!(variable.setting.layer, Layer::Source { .. }));
        let frozen =
            Node::record(frozen.map(|variable| (variable.setting.name.as_str(), string(&variable.value))), span);
        spec.ensure_map(&["postBuild"]).put(Entry::with_string_key("substitute", frozen));

        let map = spec.ensure_map(&[]);
        map.put(Entry::with_string_key("path", string(self.path)));
        let source_node = |kind: &str, name: &str| Node::record([("kind", string(kind)), ("name", string(name))], span);
        if let Some(source) = self.source {
            map.put(Entry::with_string_key("sourceRef", source_node(&source.kind, &source.name)));
        }
        // Flux requires these three.
        map.get_or_insert("sourceRef", || source_node("GitRepository", "flux-system"));
        map.get_or_insert("interval", || string("10m"));
        map.get_or_insert("prune", || Node::untyped("true", span));
        // A manual unit is exported as suspended. Resuming it is the Flux equivalent of naming the unit.
        if unit.run.value == RunPolicy::Manual {
            map.put(Entry::with_string_key("suspend", Node::untyped("true", span)));
        }
        let mut patches = self.patches.to_vec();
        if unit.version >= Version::Two {
            patches.extend(unit.owner.patches(self.manifests, span)?);
            self.wait_for_job(map);
        }
        for patch in &patches {
            if let Some(list) = map.get_or_insert("patches", || Node::list([], span)).as_list_mut() {
                list.push(written_patch(patch)?);
            }
        }
        Ok(spec)
    }

    /// Makes Flux wait for the unit's Job. Otherwise Flux takes a Kustomization to be ready as soon as it is applied.
    fn wait_for_job(&self, spec: &mut Map) {
        /// The time allowed for the pod to be stopped and the Job to be marked as failed.
        const GRACE_SECONDS: u32 = 60;
        let has_job = self.manifests.iter().any(|manifest| manifest.id.is("batch", "Job"));
        // `wait` would make Flux ignore the unit's `healthChecks`.
        if !has_job || self.dependents == Dependents::None || spec.get("healthChecks").is_some() {
            return;
        }
        spec.get_or_insert("wait", || Node::untyped("true", Span::NONE));
        if let Some(timeout) = &self.unit.shortcuts.settings.timeout {
            spec.get_or_insert("timeout", || string(&format!("{}s", timeout.value + GRACE_SECONDS)));
        }
    }
}

/// The text of an object that is exported as it is, marked so that a parent Kustomization leaves its `$` alone.
pub fn shielded(manifest: &Manifest) -> Result<String> {
    let mut node = manifest.node.clone();
    node.ensure_map(&["metadata", "annotations"]).put(Entry::with_string_key(flux::DISABLING_KEY, string("disabled")));
    print(node)
}

fn print(mut node: Node) -> Result<String> {
    yaml::settle(&mut node, Trip::Output).map(|()| yaml::emit(&node))
}

fn written_patch(patch: &Spanned<Patch>) -> Result<Node> {
    let text = match &patch.operations {
        Some(operations) => crate::data::patch::as_inline(print(operations.clone())?),
        None => patch.patch.to_string(),
    };
    let target = patch.target.iter().flat_map(|target| target.fields()).map(|(key, value)| (key, string(value)));
    Ok(Node::record([("patch", string(&text)), ("target", Node::record(target, patch.span))], patch.span))
}
