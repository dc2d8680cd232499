//! From pairs of objects to changes and their effects.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::change::{Change, Effect, Report, Target, UnitName};
use super::masking::Secrets;
use super::pairing::{self, Identity, Object, Pair, Pairing, UnitKey};
use super::{Sides, fields, immutable, token};
use crate::diag::{Result, Span, Str};
use crate::flux::{self, sops};
use crate::kube::dotted_path::PathPattern;
use crate::kube::{DATA_FIELDS, Id, Manifest, pods};
use crate::threads::prelude::*;
use crate::yaml::Node;

const FORCING_KEY: &str = "kustomize.toolkit.fluxcd.io/force";

const PRUNING_KEY: &str = "kustomize.toolkit.fluxcd.io/prune";

const NEVER_UPDATING: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"),
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
];

pub struct Ignored<'a> {
    pub patterns: &'a [PathPattern],
    /// A JSON patch finds an item by its index, so none may be taken out.
    pub keeps_items: bool,
}

pub fn compare(Sides { old, new }: &Sides, ignored: &Ignored) -> Result<Report> {
    if old.is_lost {
        return Ok(Report { lacks_base: true, ..Report::default() });
    }
    let Pairing { pairs, uncompared } = pairing::pair_up(&old.rendering, &new.rendering);
    let mut namespaces = HashMap::<&str, Option<&str>>::default();
    for (namespace, name) in old.rendering.units.iter().chain(&new.rendering.units).map(pairing::key) {
        let only = namespaces.entry(name).or_insert(Some(namespace));
        *only = only.filter(|only| *only == namespace);
    }
    let mut comparison = Comparison {
        secrets: Secrets::new(&old.secret_values | &new.secret_values)?,
        ignored,
        namespaces,
        changed_data: HashMap::default(),
        old_units: &old.rendering.units,
        namesakes: OnceLock::new(),
    };
    let hidden: Vec<_> = spread(&pairs).map(|pair| comparison.hide(pair)).collect();
    comparison.changed_data =
        pairs.iter().zip(&hidden).filter_map(|(pair, trees)| changed_data(pair, trees.as_ref()?)).collect();
    Ok(Report {
        changes: spread(&pairs).zip(hidden).filter_map(|(pair, trees)| comparison.change(pair, trees)).collect(),
        uncompared: uncompared.into_iter().map(|key| comparison.unit_name(key)).collect(),
        lacks_base: false,
    })
}

/// The old and the new version of an object, with tokens for secret values.
type Trees = [Option<Node>; 2];

struct Comparison<'a> {
    secrets: Secrets,
    ignored: &'a Ignored<'a>,
    /// By a unit's name; `None` if units in several namespaces have it.
    namespaces: HashMap<&'a str, Option<&'a str>>,
    /// The ConfigMaps and Secrets whose data changes, and what to call them.
    changed_data: HashMap<Identity<'a>, String>,
    old_units: &'a [crate::render::Rendered],
    /// How many objects a unit of the base has of each kind and original name.
    namesakes: OnceLock<HashMap<(UnitKey<'a>, &'a str, &'a str), usize>>,
}

impl<'a> Pair<'a> {
    fn sides(&self) -> [Option<Object<'a>>; 2] {
        match *self {
            Self::Created(new) => [None, Some(new)],
            Self::Deleted(old) => [Some(old), None],
            Self::Kept(old, new) | Self::Renamed(old, new) => [Some(old), Some(new)],
        }
    }

    fn latest(&self) -> Object<'a> {
        let (Self::Created(object) | Self::Deleted(object) | Self::Kept(_, object) | Self::Renamed(_, object)) = self;
        *object
    }
}

fn changed_data<'a>(pair: &Pair<'a>, [old, new]: &Trees) -> Option<(Identity<'a>, String)> {
    let id = Some(&pair.latest().manifest.id).filter(|id| id.is("", "ConfigMap") || id.is_secret())?;
    let [before, after] = [old, new]
        .map(|side| side.as_ref().map(|node| DATA_FIELDS.map(|key| node.get(key).filter(|data| !data.is_empty()))));
    let name = shown_id(new.as_ref().or(old.as_ref())?).name;
    (before != after).then(|| (pairing::identity(id), format!("{}/{name}", id.kind)))
}

/// What a Job reads when it starts. It is not run again when that changes.
fn inputs_of_job(manifest: &Manifest) -> BTreeSet<Identity<'_>> {
    let references = if manifest.id.is("batch", "Job") { pods::references(manifest) } else { Vec::new() };
    references.iter().map(|own| ["", own.kind, manifest.id.effective_namespace(), own.name.text()]).collect()
}

fn shown_id(hidden: &Node) -> Id {
    let Id { api_version, kind, name, namespace, is_cluster_scoped } = Id::of(hidden);
    let [api_version, kind, name, namespace] =
        [api_version, kind, name, namespace].map(|text| token::masked(&text).into());
    Id { api_version, kind, name, namespace, is_cluster_scoped }
}

/// Its text does not show whether the value changed.
fn has_encrypted_variable(object: Object) -> bool {
    object.manifest.unsubstituted.is_some() && object.manifest.text.contains(sops::MASK)
}

fn is_marked(object: Object, key: &str, value: &str) -> bool {
    let marks = ["annotations", "labels"].map(|field| object.manifest.node.text_at(&["metadata", field, key]));
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(value))
}

fn is_forced(object: Object) -> bool {
    object.rendered.unit.spec.is_forced || is_marked(object, FORCING_KEY, "enabled")
}

/// The setting for which Flux will leave the object in the cluster.
fn keeps_from_pruning(object: Object) -> Option<String> {
    let by_unit = (object.rendered.unit.spec.prunes == Some(false)).then(|| "prune: false".into());
    by_unit.or_else(|| is_marked(object, PRUNING_KEY, "disabled").then(|| format!("{PRUNING_KEY}: disabled")))
}

impl<'a> Comparison<'a> {
    /// `None` if the object is the same on both sides.
    fn hide(&self, pair: &Pair) -> Option<Trees> {
        if matches!(pair, Pair::Kept(old, new) if old.manifest.text == new.manifest.text && !has_encrypted_variable(*new))
        {
            return None;
        }
        Some(pair.sides().map(|side| side.map(|object| self.secrets.hide(object))))
    }

    fn change(&self, pair: &Pair<'a>, trees: Option<Trees>) -> Option<Change> {
        pair.sides().into_iter().flatten().find(|object| object.rendered.is_selected)?;
        let (effect, causes) = self.effect(pair, trees.as_ref());
        if trees.is_none() && effect == Effect::Update {
            return None;
        }
        let latest = pair.latest();
        let [mut old, mut new] = trees.unwrap_or_else(|| [(); 2].map(|()| Some(self.secrets.hide(latest))));
        let id = shown_id(new.as_ref().or(old.as_ref())?);
        let old_name = old.as_ref().filter(|_| matches!(pair, Pair::Renamed(..))).map(|old| shown_id(old).name);
        for node in old.iter_mut().chain(&mut new) {
            self.ignored.patterns.iter().for_each(|pattern| pattern.remove_from(node, self.ignored.keeps_items));
        }
        let nothing = Node::map([], Span::NONE);
        let fields = fields::between(&id, old.as_ref().unwrap_or(&nothing), new.as_ref().unwrap_or(&nothing));
        if fields.is_empty() && effect == Effect::Update {
            return None;
        }
        Some(Change {
            unit: self.unit_name(pairing::key(latest.rendered)),
            target: pair.sides()[0].filter(|_| new.is_some()).map(|old| self.target(old)),
            fields: fields.into_iter().map(fields::Field::masked).collect(),
            id,
            old_name,
            effect,
            causes,
            old,
            new,
        })
    }

    /// Sees the ignored fields too. An object that nothing happens to is an `Update`.
    fn effect(&self, pair: &Pair, trees: Option<&Trees>) -> (Effect, Vec<String>) {
        let (old, new) = match *pair {
            Pair::Created(_) | Pair::Renamed(..) => return (Effect::Create, Vec::new()),
            Pair::Deleted(old) => return (Effect::Delete, Vec::from_iter(keeps_from_pruning(old))),
            Pair::Kept(old, new) => (old, new),
        };
        if let Some((key, value)) = NEVER_UPDATING.into_iter().find(|(key, value)| is_marked(new, key, value)) {
            return (Effect::Update, vec![format!("{key}: {value}")]);
        }
        if let Some([Some(before), Some(after)]) = trees {
            let id = &new.manifest.id;
            let paths = immutable::violations(id, before, after);
            // A token differs from the literal that it replaced, even if the value does not.
            let is_real = || !immutable::violations(id, &old.manifest.node, &new.manifest.node).is_empty();
            if !paths.is_empty() && (has_encrypted_variable(new) || is_real()) {
                let effect = if is_forced(new) { Effect::Recreate } else { Effect::Refused };
                return (effect, paths.iter().map(|path| token::masked(path)).collect());
            }
        }
        let inputs = if self.changed_data.is_empty() { BTreeSet::new() } else { inputs_of_job(new.manifest) };
        let changed: Vec<_> = inputs.iter().filter_map(|input| self.changed_data.get(input).cloned()).collect();
        (if changed.is_empty() { Effect::Update } else { Effect::NotRerun }, changed)
    }

    fn target(&self, Object { rendered, manifest }: Object<'a>) -> Target {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut counts = HashMap::default();
            for unit in self.old_units {
                for manifest in &unit.manifests {
                    *counts.entry((pairing::key(unit), &*manifest.id.kind, &*manifest.original_name)).or_default() += 1;
                }
            }
            counts
        });
        let has_namesake = namesakes[&(pairing::key(rendered), &*manifest.id.kind, &*manifest.original_name)] > 1;
        let written = Id::of(manifest.unsubstituted.as_ref().unwrap_or(&manifest.node));
        let is_expanded = rendered.is_substituted && flux::is_disabled(&manifest.node).is_none();
        Target {
            name: self.shown(&manifest.original_name),
            namespace: has_namesake.then(|| self.shown(&written.namespace)),
            api_version: written.api_version,
            syntax: is_expanded.then_some(rendered.unit.syntax),
        }
    }

    fn unit_name(&self, (namespace, name): UnitKey) -> UnitName {
        let is_ambiguous = self.namespaces.get(name).is_some_and(|only| *only != Some(namespace));
        UnitName { name: self.shown(name), namespace: self.shown(namespace), is_ambiguous }
    }

    fn shown(&self, text: &str) -> Str {
        self.secrets.in_text(text).map_or(text.into(), |hidden| token::masked(&hidden).into())
    }
}
