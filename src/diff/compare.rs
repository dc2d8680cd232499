//! From pairs of objects to changes and their effects.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::change::{Change, Effect, Report, Target, UnitName};
use super::pairing::{self, Object, Pair, Pairing};
use super::{Sides, fields, immutable};
use crate::diag::{Result, Span, Str, UnitLabel};
use crate::flux::{self, PostBuildRun, sops};
use crate::kube::dotted_path::{ListItems, PathPattern};
use crate::kube::{DATA_FIELDS, Id, Identity, pods};
use crate::render::{Rendering, Role, Unit, UnitKey};
use crate::secrecy::{Tokenizer, token};
use crate::threads::prelude::*;
use crate::yaml::Node;

const FORCING_KEY: &str = "kustomize.toolkit.fluxcd.io/force";

const PRUNING_KEY: &str = "kustomize.toolkit.fluxcd.io/prune";

const NEVER_UPDATING: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"),
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
];

/// The fields that `--ignore` hides.
pub struct Ignored<'a> {
    pub patterns: &'a [PathPattern],
    /// A JSON patch finds an item by its index, so for that none may be taken out.
    pub items: ListItems,
}

pub fn compare(Sides { old, new }: &Sides, ignored: &Ignored) -> Result<Report> {
    if old.is_lost() {
        return Ok(Report { lacks_base: true, ..Report::default() });
    }
    let (old, new) = (&old.rendering, &new.rendering);
    let Pairing { pairs, uncompared, skipped } = pairing::pair_up(old, new);
    let mut keys_by_name = HashMap::<_, BTreeSet<_>>::default();
    for key in old.units.iter().chain(&new.units).map(|outcome| &outcome.unit.key) {
        keys_by_name.entry((key.cluster.name.as_str(), key.name.as_str())).or_default().insert(key);
    }
    let secret_values = old.rendered().chain(new.rendered()).flat_map(|unit| unit.secrets.values(&unit.substituted));
    let mut comparison = Comparison {
        tokenizer: Tokenizer::new(secret_values)?,
        ignored,
        keys_by_name,
        changed_data: HashMap::default(),
        old,
        namesakes: OnceLock::new(),
    };
    let hidden: Vec<_> = spread(&pairs).map(|pair| comparison.hide(pair)).collect();
    comparison.changed_data =
        pairs.iter().zip(&hidden).filter_map(|(pair, trees)| changed_data(pair, trees.as_ref()?)).collect();
    Ok(Report {
        changes: spread(&pairs).zip(hidden).filter_map(|(pair, trees)| comparison.change(pair, trees)).collect(),
        uncompared: uncompared.into_iter().map(|unit| comparison.unit_name(unit)).collect(),
        skipped: skipped.into_iter().map(|unit| comparison.unit_name(unit)).collect(),
        unfollowed: new.unfollowed.len(),
        lacks_base: false,
    })
}

/// The old and the new version of an object, with tokens for secret values.
type Trees = [Option<Node>; 2];

struct Comparison<'a> {
    tokenizer: Tokenizer,
    ignored: &'a Ignored<'a>,
    /// The units of both sides, by the name of their cluster and their own.
    keys_by_name: HashMap<(&'a str, &'a str), BTreeSet<&'a UnitKey>>,
    /// The ConfigMaps and Secrets whose data changes, and what to call them.
    changed_data: HashMap<Identity, String>,
    old: &'a Rendering,
    /// How many objects a unit of the base has of each kind and original name.
    namesakes: OnceLock<HashMap<(&'a UnitKey, &'a str, &'a str), usize>>,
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

fn changed_data(pair: &Pair, [old, new]: &Trees) -> Option<(Identity, String)> {
    let id = Some(&pair.latest().manifest.id).filter(|id| id.is("", "ConfigMap") || id.is_secret())?;
    let [before, after] = [old, new]
        .map(|side| side.as_ref().map(|node| DATA_FIELDS.map(|key| node.get(key).filter(|data| !data.is_empty()))));
    let name = shown_id(new.as_ref().or(old.as_ref())?).name;
    (before != after).then(|| (pair.latest().identity(), format!("{}/{name}", id.kind)))
}

/// What a Job reads when it starts. It is not run again when that changes.
fn inputs_of_job(Object { rendered, manifest, .. }: Object) -> BTreeSet<Identity> {
    let references = if manifest.id.is("batch", "Job") { pods::references(manifest) } else { Vec::new() };
    let (cluster, namespace) = (&rendered.unit.target, manifest.id.effective_namespace());
    references.iter().map(|input| Identity::new(cluster, "", input.kind, namespace, input.name.text())).collect()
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
    object.rendered.unit.flux_spec().is_some_and(|spec| spec.is_forced) || is_marked(object, FORCING_KEY, "enabled")
}

/// The setting for which Flux will leave the object in the cluster.
fn keeps_from_pruning(object: Object) -> Option<String> {
    let by_unit =
        object.rendered.unit.flux_spec().is_some_and(|spec| spec.prunes == Some(false)).then(|| "prune: false".into());
    by_unit.or_else(|| is_marked(object, PRUNING_KEY, "disabled").then(|| format!("{PRUNING_KEY}: disabled")))
}

impl<'a> Comparison<'a> {
    /// `None` if the object is the same on both sides.
    fn hide(&self, pair: &Pair) -> Option<Trees> {
        if matches!(pair, Pair::Kept(old, new) if old.manifest.text == new.manifest.text && !has_encrypted_variable(*new))
        {
            return None;
        }
        Some(self.with_tokens(pair))
    }

    fn with_tokens(&self, pair: &Pair) -> Trees {
        self.tokenizer.pair(pair.sides().map(|side| side.map(|object| object.rendered.view(object.manifest))))
    }

    fn change(&self, pair: &Pair<'a>, trees: Option<Trees>) -> Option<Change> {
        pair.sides().into_iter().flatten().find(|object| object.role == Role::Selected)?;
        let (effect, causes) = self.effect(pair, trees.as_ref());
        if trees.is_none() && effect == Effect::Update {
            return None;
        }
        let latest = pair.latest();
        let [mut old, mut new] = trees.unwrap_or_else(|| self.with_tokens(pair));
        let id = shown_id(new.as_ref().or(old.as_ref())?);
        let old_name = if let Pair::Renamed(..) = pair { old.as_ref().map(|old| shown_id(old).name) } else { None };
        for node in old.iter_mut().chain(&mut new) {
            self.ignored.patterns.iter().for_each(|pattern| pattern.remove_from(node, self.ignored.items));
        }
        let nothing = Node::map([], Span::NONE);
        let fields = fields::between(&id, old.as_ref().unwrap_or(&nothing), new.as_ref().unwrap_or(&nothing));
        if fields.is_empty() && effect == Effect::Update {
            return None;
        }
        Some(Change {
            unit: self.unit_name(&latest.rendered.unit),
            kube_config: self.shown(&latest.rendered.unit.target.kube_config),
            target: if let [Some(old), Some(_)] = pair.sides() { Some(self.target(old)) } else { None },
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
        let inputs = if self.changed_data.is_empty() { BTreeSet::new() } else { inputs_of_job(new) };
        let changed: Vec<_> = inputs.iter().filter_map(|input| self.changed_data.get(input).cloned()).collect();
        (if changed.is_empty() { Effect::Update } else { Effect::NotRerun }, changed)
    }

    fn target(&self, Object { rendered, manifest, .. }: Object<'a>) -> Target {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut counts = HashMap::default();
            for unit in self.old.rendered() {
                for manifest in &unit.manifests {
                    *counts.entry((&unit.unit.key, &*manifest.id.kind, &*manifest.original_name)).or_default() += 1;
                }
            }
            counts
        });
        let has_namesake = namesakes[&(&rendered.unit.key, &*manifest.id.kind, &*manifest.original_name)] > 1;
        let written = manifest.written_id();
        let is_expanded = rendered.substituted.run == PostBuildRun::Done && flux::is_disabled(&manifest.node).is_none();
        Target {
            name: self.shown(&manifest.original_name),
            namespace: has_namesake.then(|| self.shown(&written.namespace)),
            api_version: written.api_version,
            syntax: is_expanded.then_some(rendered.substituted.syntax),
        }
    }

    fn unit_name(&self, Unit { key, label, .. }: &Unit) -> UnitName {
        let label =
            UnitLabel { name: self.shown(&label.name), namespace: self.shown(&label.namespace), ..label.clone() };
        let namesakes = &self.keys_by_name[&(key.cluster.name.as_str(), key.name.as_str())];
        let short = if namesakes.iter().any(|other| other.kind != key.kind) {
            format!("{}/{}/{label}", label.kind, label.namespace)
        } else if namesakes.iter().any(|other| other.namespace != key.namespace) {
            format!("{}/{label}", label.namespace)
        } else {
            label.to_string()
        };
        UnitName { label, short }
    }

    fn shown(&self, text: &str) -> Str {
        self.tokenizer.in_text(text).map_or(text.into(), |hidden| token::masked(&hidden).into())
    }
}
