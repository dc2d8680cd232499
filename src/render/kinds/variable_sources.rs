//! The ConfigMaps and Secrets that a unit takes variables from.

use std::cell::RefCell;

use super::Context;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Spanned, Suggestion, closest};
use crate::data::kube::{External, Identity, promises};
use crate::data::yaml::Node;
use crate::engines::flux::{Layer, Setting, Spec, VariableSource, Variables};
use crate::engines::kustomize::resources::Object;
use crate::render::store::{Content, Stored};
use crate::render::{MissingSource, Unit};

/// A name that is more edits than this away from another name is not taken for a typo of it.
const MOST_TYPO_EDITS: usize = 2;

/// The entries of one unit's `substituteFrom`, each with what the store has for it.
pub struct VariableSources<'a> {
    context: &'a Context<'a>,
    unit: &'a Unit,
    entries: Vec<(&'a Spanned<VariableSource>, Identity, Option<&'a Stored>)>,
    findings: RefCell<Vec<Diagnostic>>,
}

impl<'a> VariableSources<'a> {
    /// Flux looks in the cluster and namespace of the Kustomization, even if the unit's objects go to another cluster.
    pub fn look_up(context: &'a Context, unit: &'a Unit, spec: &'a Spec) -> Self {
        let entry = |wanted: &'a Spanned<VariableSource>| {
            let identity = Identity::new(&unit.key.cluster, "", &wanted.kind, &unit.key.namespace, &wanted.name);
            let everywhere = || context.store.get(identity.in_namespace(promises::EVERY_NAMESPACE));
            let stored = context.store.get(identity.clone()).or_else(everywhere);
            (wanted, identity, stored)
        };
        Self {
            context,
            unit,
            entries: spec.variable_sources().iter().map(entry).collect(),
            findings: RefCell::default(),
        }
    }

    /// `objects` are the unit's objects before substitution.
    pub fn read(&self, objects: &[Object]) -> Result<Variables> {
        let mut variables = Variables::default();
        // A unit may be built twice, so the findings of the first build are dropped.
        self.findings.take();
        for (wanted, identity, stored) in &self.entries {
            let made_here =
                if stored.is_none() && !wanted.is_optional { self.made_by_unit(identity, objects) } else { None };
            let layer = Layer::Source { kind: wanted.kind.value.clone(), name: wanted.name.clone() };
            let keyring = self.context.project.sources.keyring.as_deref();
            match stored.or(made_here.as_ref()).map(|stored| stored.readable(keyring)).transpose()? {
                Some((node, Content::Known { hidden_keys, .. })) => variables.set_from(&node, &hidden_keys)?,
                Some((_, Content::Promised { keys: Some(keys) })) => {
                    keys.iter()
                        .for_each(|key| variables.set(Setting::unknown(key.value.clone(), key.span, layer.clone())));
                }
                Some((node, Content::Promised { keys: None })) => variables.open_source = Some((layer, node.span)),
                None if self.is_made_elsewhere(wanted, identity)? => variables.open_source = Some((layer, wanted.span)),
                Some((_, Content::Crd(_))) | None => {
                    variables.absent_sources.extend(wanted.is_optional.then_some(wanted.span))
                }
            }
        }
        Ok(variables)
    }

    /// Finds a source of variables among the unit's own objects. The bootstrap of a cluster applies such a source
    /// first.
    fn made_by_unit(&self, wanted: &Identity, objects: &[Object]) -> Option<Stored> {
        let all_for = |object: &Object| {
            let namespace = self.context.project.namespace_of(object.node());
            Stored::all_for(Identity::of(&self.unit.target, object.id()).in_namespace(&namespace), object.node())
        };
        objects.iter().flat_map(all_for).find(|stored| stored.identity == *wanted)
    }

    /// Whether a source that no unit produces is taken to exist in the cluster. `false` means that the unit is rendered
    /// without it.
    fn is_made_elsewhere(&self, wanted: &Spanned<VariableSource>, identity: &Identity) -> Result<bool> {
        let project = self.context.project;
        let annotated: Vec<_> =
            self.unit.external.iter().filter_map(|text| External::parse(text, Span::NONE).ok()).collect();
        if project.externals(&identity.cluster.name).iter().chain(&annotated).any(|external| external.is(identity)) {
            return Ok(true);
        }
        let policy = project.request.variables.missing_source;
        if wanted.is_optional || policy == MissingSource::Ignored {
            return Ok(false);
        }
        let (VariableSource { kind, name, .. }, namespace) = (&wanted.value, &self.unit.label.namespace);
        let message = format!("there is no {kind} `{name}` in the namespace `{namespace}` to take variables from");
        let help = format!(
            "if it is made elsewhere, declare it with --external {kind}/{namespace}/{name}, or give a stand-in with another -f"
        );
        let error = Diagnostic::error(wanted.span, message).with_help(help);
        if policy == MissingSource::Refused {
            let near = project.objects.iter().find(|object| wanted.names(object));
            let with_near = |near: &Node| {
                error.clone().with_related(near.span, format!("this one is in `{}`", project.namespace_of(near)))
            };
            return Err(near.map_or_else(|| error.clone(), with_near));
        }
        let others = self.context.store.list(identity);
        let near = closest(name, others.iter().map(|stored| stored.identity.name.as_str()));
        if let Some(near) = near.filter(|near| strsim::osa_distance(name, near) <= MOST_TYPO_EDITS) {
            return Err(error.with_suggestion(Some(Suggestion::new(name, near))));
        }
        let help = format!(
            "its variables are taken as unknown; if it is made by hand, declare it with --external {kind}/{namespace}/{name}"
        );
        self.findings.borrow_mut().push(error.into_warning().with_help(help).under_rule(Rule::DanglingReference));
        Ok(true)
    }

    pub fn into_findings(self) -> Vec<Diagnostic> {
        self.findings.into_inner()
    }
}
