//! A ResourceSet as a unit.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, Stop};
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::controllers::resource_set::{self, API_GROUP, Copies, DataSource, PROVIDER_KIND, Provider};
use crate::data::kube::{Growth, Identity};
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Pairs, Text};
use crate::engines::flux::{self, CommonMetadata, Output, Secrecy, Substituted, unknown};
use crate::engines::kustomize::Event;
use crate::engines::secrecy;
use crate::render::store::Content;
use crate::render::unit::Spec;
use crate::render::{Purpose, Rendered, Unit};

pub fn read(object: &Node) -> Result<Spec> {
    let Some(name) = object.at(&["metadata", "name"]).filter(|name| !name.value_text().is_empty()) else {
        bail!(object.span, "the ResourceSet has no `metadata.name`")
    };
    let Some(mut spec) = object.get("spec").cloned() else { bail!(name.span, "the ResourceSet has no `spec`") };
    // The spec's templates are still to be parsed, so each mask is replaced by its plain stand-in word.
    unknown::rewrite(&mut spec, unknown::with_stand_ins);
    Ok(Spec::ResourceSet(Box::new(resource_set::Spec::read(&spec)?)))
}

pub fn render(context: &Context, unit: &Arc<Unit>, spec: &resource_set::Spec) -> Result<Rendered, Stop> {
    let project = context.project;
    let mut secrets = unit.ancestry.secrets.texts.clone();
    let providers = providers(context, unit, spec, &mut secrets)?;
    let (mut manifests, marks) = resource_set::build(spec, &providers, &secrets, project.files(), context.account)?;
    // When inspecting, what a function made of a stand-in is not masked. A diff must compare it, since the function's
    // other arguments may have changed it.
    let is_inspected = project.request.purpose == Purpose::Inspected;
    let disguised = if is_inspected { None } else { secrecy::mask_unknown(&mut manifests, &marks)? };
    let growth = Growth::default();
    for common in [&owner_labels(unit), &spec.common_metadata] {
        let added = CommonMetadata::charge(common, manifests.len(), &growth)?;
        context.account.keep(added.bytes, added.nodes)?;
        manifests.iter_mut().try_for_each(|manifest| flux::add_common_metadata(manifest, common))?;
    }
    let mut events = Vec::new();
    let mut look_up = |source: &DataSource| data_source(context, unit, source, &mut events);
    let unknown_copy = Copies::fill_in(&mut manifests, &mut look_up, &growth, context.account)?;
    context.account.spend(growth.work())?;
    let has_stand_in = manifests.iter().find(|manifest| unknown::is_in(&manifest.text));
    let own_unknown =
        has_stand_in.map(|manifest| manifest.span()).or(disguised).filter(|_| !unit.ancestry.has_unknown_values);
    if let Some(span) = unknown_copy.or(own_unknown)
        && project.request.variables.unknown == unknown::Policy::Refuse
    {
        let help = "--mask-unknown renders it without that value";
        return Err(lacks(unit, span, "this needs a value that only the cluster has", help));
    }
    manifests.iter_mut().try_for_each(unknown::mask)?;
    let mut rendered =
        Rendered::new(unit, ".".into(), Output { manifests, substituted: Substituted::default(), events });
    rendered.secrets.set_marks(marks, &rendered.manifests);
    Ok(rendered)
}

fn lacks(unit: &Unit, span: Span, reason: &str, help: &str) -> Stop {
    Stop::Lacks(Diagnostic::warning(span, format!("`{}` is not rendered: {reason}", unit.label)).with_help(help))
}

/// The providers of inputs: the unit itself, then the providers of `inputsFrom` sorted by name. The secret texts that
/// the providers hold are added to `secrets`.
fn providers(
    context: &Context,
    unit: &Unit,
    spec: &resource_set::Spec,
    secrets: &mut Vec<Str>,
) -> Result<Vec<Provider>, Stop> {
    const HELP: &str = "to see what it makes, give a provider of `type: Static` in its place";
    let namespace = &unit.key.namespace;
    let any = Identity::new(&unit.key.cluster, API_GROUP, PROVIDER_KIND, namespace, "");
    let mut by_name = BTreeMap::new();
    for entry in &spec.providers {
        let found = match &entry.selector {
            Some(selector) if entry.name.is_empty() => {
                let selector = selector.parse()?;
                let mut all = context.store.list(&any);
                all.retain(|stored| selector.matches(stored.node.at(&["metadata", "labels"])));
                all
            }
            _ => context.store.get(any.named(&entry.name)).into_iter().collect(),
        };
        if found.is_empty() {
            return Err(lacks(unit, entry.span, "no unit makes this provider of its inputs", HELP));
        }
        for stored in found {
            let mut object = stored.node.clone();
            unknown::rewrite(&mut object, unknown::with_stand_ins);
            let Some(provider) = Provider::of_object(&object, namespace) else {
                return Err(lacks(unit, entry.span, "only the cluster has the inputs of this provider", HELP));
            };
            secrets.extend_from_slice(stored.secrets());
            by_name.insert(&stored.identity.name, provider);
        }
    }
    Ok([Provider::inline(spec, namespace, &unit.key.name)].into_iter().chain(by_name.into_values()).collect())
}

fn owner_labels(unit: &Unit) -> Spanned<CommonMetadata> {
    let text = |text: &str| Text::new(text, unit.span);
    let labels = [("name", &unit.key.name), ("namespace", &unit.key.namespace)]
        .map(|(key, value)| (text(&format!("resourceset.{API_GROUP}/{key}")), text(value)));
    Spanned::new(CommonMetadata { labels: Pairs(labels.into()), ..CommonMetadata::default() }, unit.span)
}

/// Looks up the object to copy from. The secret values of a ConfigMap are added to `events`, so that they stay secret
/// in the copy.
fn data_source(context: &Context, unit: &Unit, source: &DataSource, events: &mut Vec<Event>) -> Result<Option<Node>> {
    let identity = Identity::new(&unit.target, "", source.kind, source.namespace, source.name);
    let Some(stored) = context.store.get(identity) else { return Ok(None) };
    let (node, Content::Known { hidden_keys, .. }) = stored.readable(context.project.sources.keyring.as_deref())?
    else {
        return Ok(None);
    };
    for (key, _) in hidden_keys.iter().filter(|(_, secrecy)| *secrecy == Secrecy::Secret) {
        events.push(Event::SecretCopied(Text::new(node.text_at(&["data", key]), Span::NONE)));
    }
    Ok(Some(node))
}
