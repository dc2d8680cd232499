//! From the entries of `units` to units: merge the templates, evaluate the strings, decode.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::evaluate::{Evaluator, Expected, UnitEvaluator};
use super::merge::{Level, merge};
use super::shortcuts::{SinceVersionTwo, WrittenShortcuts};
use super::{Context, RunPolicy, Shortcuts, Templates, UnitEntry, UnitsFile, Version, unread};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Spanned, Str, Suggestion, bail};
use crate::base::limits;
use crate::base::threads::prelude::*;
use crate::data::yaml::decode::{self, Decode, Pairs, Raw, Record, Rules, Text, record};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::{Kustomization, Layer, Setting, Spec};

record! {
    /// A unit with its templates merged under it.
    struct Written {
        ..shortcuts: WrittenShortcuts;
        "enabled" _enabled: bool,
        "unit_templates" _templates: Vec<Text>,
        "kustomization_spec" spec: Raw,
        "vars" _vars: Raw,
        "depends_on" depends_on: Raw,
        "hash_suffix" hash_suffix: Spanned<bool>,
        "run" run: Text,
        "renamed_from" renamed_from: Text,
        "allow" allow: Vec<Text>,
        "external" external: Vec<Text>,
        ignore ["info", "repo"]
    }
}

/// The enabled units in the file's order, each with its name. A faulty unit does not stop the others.
pub fn lower(file: &UnitsFile, context: &Context) -> Vec<(Text, Result<UnitEntry>)> {
    let templates = file.section("unit_templates").iter().map(|entry| (entry.key.as_str(), entry)).collect();
    let evaluator = Arc::new(Evaluator::new(file.clone(), context.clone()));
    let lowering = Lowering { file, context, evaluator, templates };
    if file.version >= Version::Two {
        for (message, span) in unread::misspelt_keys(&file.values) {
            context.environment.note_warning(message, span);
        }
    }
    let entries = file.section("units");
    let open = |entry: &Entry| context.environment.budget.open(entry.key_span, None, limits::FREE_WORK_OF_UNIT);
    let with_accounts: Vec<_> = entries.iter().map(|entry| (entry, open(entry))).collect();
    let mut lowered: Vec<_> = spread(with_accounts).map(|(entry, account)| lowering.unit(entry, &account)).collect();

    let is_enabled: HashMap<&str, bool> =
        entries.iter().zip(&lowered).map(|(entry, unit)| (entry.key.as_str(), !matches!(unit, Ok(None)))).collect();
    for slot in &mut lowered {
        let Ok(Some((_, dependencies))) = slot else { continue };
        let Some(bad) = dependencies.iter().find(|name| is_enabled.get(name.as_str()) != Some(&true)) else { continue };
        *slot = Err(match is_enabled.get(bad.as_str()) {
            Some(_) => Diagnostic::error(bad.span, format!("the unit depends on `{bad}`, which is disabled")),
            None => {
                let error =
                    Diagnostic::error(bad.span, format!("the unit depends on `{bad}`, and there is no such unit"));
                error.with_suggestion(Suggestion::closest(bad, is_enabled.keys().copied()))
            }
        });
    }
    check_earlier_names(&mut lowered);
    let named = |(entry, unit): (&Entry, Result<Lowered>)| {
        Some((Text::new(entry.key.clone(), entry.key_span), unit.transpose()?.map(|(unit, _)| unit)))
    };
    entries.iter().zip(lowered).filter_map(named).collect()
}

/// A unit that is enabled, with its `depends_on`.
type Lowered = Option<(UnitEntry, Vec<Text>)>;

/// A history belongs to one unit, so `renamed_from` may name neither a unit that is still there nor one that is taken.
fn check_earlier_names(units: &mut [Result<Lowered>]) {
    let present: BTreeSet<_> = units.iter().flatten().flatten().map(|(unit, _)| unit.owner.clone()).collect();
    let mut taken = BTreeMap::new();
    for slot in units {
        let Ok(Some((UnitEntry { renamed_from: Some(earlier), .. }, _))) = slot else { continue };
        let (span, earlier) = (earlier.span, earlier.value.clone());
        if present.contains(&earlier) {
            let error =
                Diagnostic::error(span, format!("`renamed_from` names `{}`, which is still a unit", earlier.unit));
            *slot = Err(error.with_help("remove that unit, or this key"));
        } else if let Some(other) = taken.insert(earlier.clone(), span) {
            let error = Diagnostic::error(span, format!("two units are renamed from `{}`", earlier.unit));
            *slot = Err(error.with_related(other, "the other one"));
        }
    }
}

/// What all entries of a file need in order to be turned into units.
struct Lowering<'a> {
    file: &'a UnitsFile,
    context: &'a Context,
    evaluator: Arc<Evaluator>,
    templates: HashMap<&'a str, &'a Entry>,
}

impl Lowering<'_> {
    fn unit(&self, entry: &Entry, account: &Account) -> Result<Lowered> {
        let name = &entry.key;
        let evaluator = &mut self.evaluator.for_unit(name, account);
        let layers = self.layers(entry, evaluator)?;
        let mut merged = Node::map([], entry.key_span);
        layers.iter().for_each(|(_, node)| merge(&mut merged, node, Level::Unit));
        if let Some(mut enabled) = merged.get("enabled").cloned().filter(|enabled| !enabled.is_null()) {
            evaluator.evaluate(&mut enabled, Expected::Flag)?;
            if !bool::decode(&enabled, Rules::EXACT)? {
                return Ok(None);
            }
        }
        // `vars` and `substitute` are evaluated separately, layer by layer. `info` and `repo` have no effect.
        let map = merged.ensure_map(&[]);
        ["vars", "info", "repo"].into_iter().for_each(|key| drop(map.remove(key)));
        merged.ensure_map(&["kustomization_spec", "postBuild"]).remove("substitute");
        evaluator.evaluate(&mut merged, Expected::Text)?;
        let written = Written::decode(&merged, Rules::EXACT)?;

        let dependencies = dependencies(written.depends_on.0.as_ref())?;
        let spec_node =
            flux_spec(written.spec.0.clone().unwrap_or_else(|| Node::map([], entry.key_span)), &dependencies)?;
        let spec = Spec::read(&spec_node)?;
        if spec.path.span.is_none() {
            let error = Diagnostic::error(entry.key_span, "the unit has no `kustomization_spec.path`");
            return Err(
                error.with_help("give it one, or a template that has one, such as `unit_templates: [kube-job]`")
            );
        }
        let unit = UnitEntry {
            name: Text::new(name.clone(), entry.key_span),
            namespace: self.file.release.namespace.as_str().into(),
            folder: self.context.locate_base(&spec.path),
            shortcuts: Shortcuts::read(&written.shortcuts, self.file.version, self.context)?,
            version: self.file.version,
            owner: self.file.owner_of(name),
            hash_suffix: written.hash_suffix.value.then_some(written.hash_suffix.span),
            run: RunPolicy::read(&written.run)?,
            renamed_from: self.file.earlier_owner(&written.renamed_from),
            pipe_order: self.file.pipe_order,
            spec_node,
            kustomization: Kustomization {
                spec,
                settings: self.settings(&layers, evaluator)?,
                syntax: self.context.syntax,
            },
            allow: written.allow,
            external: written.external,
            templates: Templates::new(self.evaluator.clone(), name.clone()),
        };
        Ok(Some((unit, dependencies)))
    }

    /// The unit's templates in order, then the unit itself.
    fn layers<'n>(&'n self, unit: &'n Entry, evaluator: &mut UnitEvaluator) -> Result<Vec<(Layer, &'n Node)>> {
        let mut names = unit.value.get("unit_templates").cloned().unwrap_or_else(|| Node::null(unit.key_span));
        evaluator.evaluate(&mut names, Expected::Text)?;
        let mut layers = Vec::new();
        for name in Vec::<Text>::from_node(&names, Rules::EXACT)? {
            let Some(template) = self.templates.get(name.as_str()) else {
                let error =
                    Diagnostic::error(name.span, format!("there is no template `{name}` under `unit_templates`"));
                return Err(error.with_suggestion(Suggestion::closest(&name, self.templates.keys().copied())));
            };
            if let Some(nested) = template.value.get("unit_templates") {
                bail!(nested.span, "a template cannot use other templates; list them all on the unit");
            }
            layers.push((Layer::Template(name.value), &template.value));
        }
        layers.push((Layer::Unit, &unit.value));
        layers.retain(|(_, node)| !node.is_null());
        layers.iter().try_for_each(|(_, node)| check_shape(node, self.file.version)).map(|()| layers)
    }

    /// Only the value that wins is evaluated, so a template's `required` does not fire when a unit overrides it.
    fn settings(&self, layers: &[(Layer, &Node)], evaluator: &mut UnitEvaluator) -> Result<Vec<Setting>> {
        let mut written: Vec<(&Layer, &Entry)> =
            self.file.section("vars").iter().map(|entry| (&Layer::File, entry)).collect();
        for (layer, node) in layers {
            for map in
                [node.at(&["kustomization_spec", "postBuild", "substitute"]), node.get("vars")].into_iter().flatten()
            {
                written.extend(map.entries().iter().map(|entry| (layer, entry)));
            }
        }
        let winners: HashMap<&str, usize> =
            written.iter().enumerate().map(|(at, (_, entry))| (entry.key.as_str(), at)).collect();
        let mut settings = Vec::with_capacity(written.len());
        for (at, (layer, entry)) in written.iter().enumerate() {
            let winner = winners[entry.key.as_str()];
            let mut value = entry.value.clone();
            if at == winner {
                evaluator.evaluate(&mut value, Expected::Text)?;
            }
            if as_written(&written[winner].1.value)?.is_some() {
                settings.extend(
                    as_written(&value)?
                        .map(|text| Setting::new(entry.key.clone(), text, entry.key_span, (*layer).clone())),
                );
            }
        }
        Ok(settings)
    }
}

/// Checks the keys of a unit or template, and that each field which must be a map is one. Merging could hide either
/// mistake.
fn check_shape(layer: &Node, version: Version) -> Result<()> {
    let mut keys = Vec::new();
    Written::list_keys(&mut keys);
    let entries = layer.as_map().ok_or_else(|| layer.expected("a map"))?;
    if let Some(unknown) = entries.iter().find(|entry| !keys.contains(&entry.key.as_str())) {
        return Err(decode::unknown_field(unknown, &keys));
    }
    let mut newer_keys = Vec::new();
    SinceVersionTwo::list_keys(&mut newer_keys);
    if version == Version::One
        && let Some(newer) = entries.iter().find(|entry| newer_keys.contains(&entry.key.as_str()))
    {
        let error = Diagnostic::error(newer.key_span, format!("`{}` needs version 2 of the units file", newer.key));
        return Err(error.with_help("set `unitize: {version: 2}`; every Job of the file then runs once more"));
    }
    let substitute = ["kustomization_spec", "postBuild", "substitute"];
    let maps = (1..=substitute.len()).map(|length| layer.at(&substitute[..length])).chain([layer.get("vars")]);
    maps.flatten()
        .find(|node| node.as_map().is_none() && !node.is_null())
        .map_or(Ok(()), |other| Err(other.expected("a map")))
}

/// A number or boolean is taken as written. A bare `KEY:` is empty, and `null` is no value.
pub(super) fn as_written(value: &Node) -> Result<Option<Str>> {
    let scalar = value
        .as_scalar()
        .ok_or_else(|| value.expected("a single value").with_help("quote a value that starts with `{` or `[`"))?;
    Ok(if value.is_null() && !scalar.text.is_empty() { None } else { Some(scalar.text.clone()) })
}

fn dependencies(written: Option<&Node>) -> Result<Vec<Text>> {
    match written {
        None => Ok(Vec::new()),
        Some(list) if list.as_list().is_some() => Vec::decode(list, Rules::EXACT),
        Some(map) => Ok(Pairs::<bool>::decode(map, Rules::EXACT)?
            .0
            .into_iter()
            .filter_map(|(name, is_on)| is_on.then_some(name))
            .collect()),
    }
}

/// Turns a `kustomization_spec` into a plain Flux spec.
fn flux_spec(mut spec: Node, dependencies: &[Text]) -> Result<Node> {
    let span = spec.span;
    let map = spec.ensure_map(&[]);
    let dependency = |name: &Text| Node::record([("name", Node::string(name.value.clone(), name.span))], name.span);
    let added = [
        ("patches", map.remove("_patches")),
        ("components", map.remove("_components")),
        ("dependsOn", Some(Node::list(dependencies.iter().map(dependency), span))),
    ];
    for (key, more) in added {
        let mut items = Vec::new();
        for list in map.remove(key).iter().chain(&more).filter(|list| !list.is_null()) {
            items.extend(list.as_list().ok_or_else(|| list.expected("a list"))?.iter().cloned());
        }
        // A template switches a patch or component off by leaving it empty.
        items.retain(|item| item.get("patch").unwrap_or(item).as_str().is_none_or(|text| !text.trim().is_empty()));
        if !items.is_empty() {
            map.put(Entry::with_string_key(key, Node::list(items, span)));
        }
    }
    Ok(spec)
}
