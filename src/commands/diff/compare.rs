//! From pairs of objects to changes and their effects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::change::{Change, Effect, Report, Target, UnitName};
use super::coverage::Coverage;
use super::effect::{Judge, Releases, Trees};
use super::name_hashes::NewHash;
use super::pairing::{self, Object, Pair, Pairing};
use super::{Sides, fields, job_runs, version_labels};
use crate::base::diag::{Result, Span, Str, UnitLabel};
use crate::base::threads::prelude::*;
use crate::controllers::Naming;
use crate::data::kube::dotted_path::{ListItems, PathPattern};
use crate::data::kube::{Id, Identity};
use crate::data::yaml::Node;
use crate::engines::flux::{self, PostBuildRun};
use crate::engines::secrecy::{Tokenizer, token};
use crate::render::{Rendering, Role, Unit, UnitKey};

/// The fields that `--ignore` hides.
pub struct Ignored<'a> {
    pub patterns: &'a [PathPattern],
    /// A JSON patch finds a list item by its index, so no item may be removed when the output is a JSON patch.
    pub items: ListItems,
}

pub fn compare(sides: &Sides, ignored: &Ignored) -> Result<Report> {
    let Sides { old, new, .. } = sides;
    if old.is_lost() {
        return Ok(Report { lacks_base: true, ..Report::default() });
    }
    let releases = Releases::new(&old.rendering, &new.rendering);
    let (old, new) = (&old.rendering, &new.rendering);
    let Pairing { pairs, uncompared, skipped, unseen } = pairing::pair_up(old, new);
    let mut keys_by_name = HashMap::<_, BTreeSet<_>>::default();
    for key in old.units.iter().chain(&new.units).map(|outcome| &outcome.unit.key) {
        keys_by_name.entry((key.cluster.name.as_str(), key.name.as_str())).or_default().insert(key);
    }
    let secret_values = old.rendered().chain(new.rendered()).flat_map(|unit| unit.secrets.values(&unit.substituted));
    let tokenizer = Tokenizer::new(secret_values)?;
    let comparison = Comparison { tokenizer, ignored, keys_by_name, old, namesakes: OnceLock::new() };
    let hidden: Vec<_> = spread(&pairs).map(|pair| comparison.hide(pair)).collect();
    let mut partly_known = BTreeMap::<_, Vec<_>>::new();
    for (unit, warning) in new.units.iter().flat_map(|it| it.partly_known().map(|warning| (&it.unit, warning))) {
        partly_known.entry(comparison.shown(&warning.message)).or_default().push(comparison.unit_name(unit));
    }
    let changed = pairs.iter().zip(&hidden).filter(|(_, trees)| trees.as_ref().is_some_and(|[old, new]| old != new));
    let suspended_sources = changed
        .flat_map(|(pair, _)| suspended_sources(pair.latest().unit(), [old, new]))
        .map(|source| comparison.shown(&source))
        .collect();
    let judge = Judge::new(old, new, releases, &pairs, &hidden);
    let mut changes: Vec<_> =
        spread(&pairs).zip(hidden).filter_map(|(pair, trees)| comparison.change(&judge, pair, trees)).collect();
    changes.sort_by_key(|change| !change.verdict.loses_data);
    let mut moves = sides.moves.clone();
    moves.iter_mut().flat_map(|moved| &mut moved.references).for_each(|text| *text = comparison.shown(text).into());
    Ok(Report {
        coverage: Coverage::of(sides, &changes, &|unit| comparison.unit_name(unit)),
        moves,
        suspended_sources,
        job_runs: job_runs::find(old, &pairs)
            .into_iter()
            .map(|(unit, runner)| (comparison.unit_name(unit), runner))
            .collect(),
        changes,
        uncompared: uncompared.into_iter().map(|unit| comparison.unit_name(unit)).collect(),
        skipped: skipped.into_iter().map(|unit| comparison.unit_name(unit)).collect(),
        unseen: unseen.into_iter().map(|unit| comparison.unit_name(unit)).collect(),
        partly_known,
        unfollowed: new.unfollowed.len(),
        lacks_base: false,
    })
}

/// The sources of `unit` that will fetch nothing. The source that is this repository also cannot fetch the commit that
/// resumes it, so for that one the base counts too.
fn suspended_sources(unit: &Unit, [old, new]: [&Rendering; 2]) -> Vec<String> {
    let of = |side: &Rendering| side.reads.suspended_sources.get(&unit.key).cloned().unwrap_or_default();
    let own = unit.ancestry.repository.as_ref().map(|repository| &repository.source);
    let is_own = |source: &Identity| own.is_some_and(|own| (&own.kind, &own.name) == (&source.kind, &source.name));
    let name = |source: Identity| match source.cluster.name.as_str() {
        "" => format!("{}/{}", source.kind, source.name),
        cluster => format!("{}/{} in {cluster}", source.kind, source.name),
    };
    of(old).into_iter().filter(is_own).chain(of(new)).map(name).collect()
}

struct Comparison<'a> {
    tokenizer: Tokenizer,
    ignored: &'a Ignored<'a>,
    /// The units of both sides, by cluster name and unit name.
    keys_by_name: HashMap<(&'a str, &'a str), BTreeSet<&'a UnitKey>>,
    old: &'a Rendering,
    /// How many objects a unit of the base has of each kind and original name.
    namesakes: OnceLock<HashMap<(&'a UnitKey, &'a str, &'a str), usize>>,
}

fn shown_id(hidden: &Node) -> Id {
    let Id { api_version, kind, name, namespace, is_cluster_scoped } = Id::of(hidden);
    let [api_version, kind, name, namespace] =
        [api_version, kind, name, namespace].map(|text| token::masked(&text).into());
    Id { api_version, kind, name, namespace, is_cluster_scoped }
}

impl<'a> Comparison<'a> {
    /// Both versions of the object with tokens for secret values, or `None` if the object is the same on both sides.
    fn hide(&self, pair: &Pair) -> Option<Trees> {
        if matches!(pair, Pair::Kept(old, new) if old.manifest.text == new.manifest.text && !new.has_unknown_variable())
        {
            return None;
        }
        Some(self.with_tokens(pair))
    }

    fn with_tokens(&self, pair: &Pair) -> Trees {
        self.tokenizer.pair(pair.sides().map(|side| side.map(|object| object.rendered.view(object.manifest))))
    }

    fn change(&self, judge: &Judge<'a>, pair: &Pair<'a>, trees: Option<Trees>) -> Option<Change> {
        pair.sides().into_iter().flatten().find(|object| object.role == Role::Selected)?;
        let mut verdict = judge.verdict(pair, trees.as_ref());
        let is_plain_update = verdict.effect == Effect::Update && !verdict.loses_data;
        if trees.is_none() && is_plain_update {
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
        let mut fields = fields::between(&id, old.as_ref().unwrap_or(&nothing), new.as_ref().unwrap_or(&nothing));
        if fields.is_empty() && is_plain_update {
            return None;
        }
        if verdict.effect != Effect::Refused {
            version_labels::mark(pair, &mut fields);
        }
        if is_plain_update && verdict.causes.is_empty() && version_labels::alone_restart_pods(&id.kind, &fields) {
            verdict.notes.push("its pods restart, since their labels carry the chart's version".into());
        }
        // Causes and notes quote settings, into which a secret may have been substituted.
        verdict.causes.iter_mut().chain(&mut verdict.notes).for_each(|text| *text = self.shown(text).into());
        Some(Change {
            unit: self.unit_name(&latest.rendered.unit),
            applier: latest.unit().description().applier,
            kube_config: self.shown(&latest.rendered.unit.target.kube_config),
            target: if let [Some(old), Some(_)] = pair.sides() { Some(self.target(old)) } else { None },
            fields: fields.into_iter().map(fields::Field::masked).collect(),
            new_hash: old.as_ref().zip(new.as_ref()).and_then(|(old, new)| NewHash::of(pair, &id, old, new)),
            id,
            old_name,
            verdict,
            old,
            new,
        })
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
        let short = if key.kind.description().naming == Naming::WithKind
            && namesakes.iter().any(|other| other.kind != key.kind)
        {
            format!("{}/{}/{label}", label.kind, label.namespace)
        } else if namesakes.iter().any(|other| other.kind == key.kind && other.namespace != key.namespace) {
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
