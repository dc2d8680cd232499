//! Hides a unit's variables and values where they are written, if they go only into Secrets or may do so.

use super::plan::Plan;
use super::walk::Attempt;
use super::{Kind, Project, Purpose, Rendered, UnitKey};
use crate::base::diag::{Span, Str};
use crate::base::redactor::is_short;
use crate::controllers::Material;
use crate::data::yaml::Node;
use crate::engines::flux::Secrecy;
use crate::engines::secrecy::likely_credentials;

/// `attempts` has the last attempt of each unit of `plan`, in the same order.
pub fn hide(project: &Project, plan: &Plan, attempts: &mut [Option<Attempt>]) {
    for Definition { spec, parent, secrets } in definitions_with_secrets(project, plan, attempts) {
        hide_in_definition(project, plan, attempts, &spec, parent, &secrets);
    }
    hide_variables_in_parents(project, plan, attempts);
}

/// The spec of a unit, and the texts in it that are secret.
struct Definition {
    spec: Node,
    /// The place in the plan of the unit whose output has the spec.
    parent: Option<usize>,
    secrets: Vec<Str>,
}

fn output(attempt: &Option<Attempt>) -> Option<&Rendered> {
    attempt.as_ref()?.result.as_ref().ok()
}

/// A unit that rendered knows which of its values its charts put only into Secrets. Of any other unit nobody can tell,
/// so each value that looks like a credential is taken to be one.
fn definitions_with_secrets(project: &Project, plan: &Plan, attempts: &[Option<Attempt>]) -> Vec<Definition> {
    let mut found = Vec::new();
    let mut add = |spec: &Node, parent, secrets: Vec<Str>| {
        found.extend((!secrets.is_empty()).then(|| Definition { spec: spec.clone(), parent, secrets }));
    };
    for (at, (unit, attempt)) in plan.units.iter().zip(attempts).enumerate() {
        if let Some(spec) = unit.definition().spec {
            let secrets = output(attempt)
                .map_or_else(|| likely_credentials(spec), |rendered| rendered.secrets.inline_secret_texts.clone());
            add(spec, plan.lineage(at).nth(1), secrets);
        }
        // The plan lacks the units that the run does not follow, such as the releases of a run without charts.
        let inspected = output(attempt).filter(|_| project.request.purpose == Purpose::Inspected);
        for object in inspected.iter().flat_map(|rendered| &rendered.manifests).map(|manifest| &manifest.node) {
            let Some((kind, spec)) = Kind::of(object).zip(object.get("spec")) else { continue };
            let (namespace, name) = (project.namespace_of(object), object.text_at(&["metadata", "name"]).into());
            if plan.place_of(&UnitKey { cluster: unit.target.clone(), kind, namespace, name }).is_none() {
                add(spec, Some(at), likely_credentials(spec));
            }
        }
    }
    found
}

/// A secret may stand anywhere in `spec`, also inside a longer text. If a template made that spec, the secret stands in
/// the template or in its inputs too.
fn hide_in_definition(
    project: &Project,
    plan: &Plan,
    attempts: &mut [Option<Attempt>],
    spec: &Node,
    parent: Option<usize>,
    secrets: &[Str],
) {
    let mark_keys = |spec: &Node| {
        let mut keys = Vec::new();
        add_keys(spec, Span::NONE, secrets, &mut keys);
        keys.iter().for_each(|key| project.files().mark_secret_line(*key));
        keys
    };
    let mut keys = mark_keys(spec);
    for above in parent.into_iter().flat_map(|parent| plan.lineage(parent)) {
        if let Some(Attempt { result: Ok(rendered), .. }) = &mut attempts[above] {
            rendered.secrets.hide_entries(keys);
            rendered.mark_secret_lines(project.files());
        }
        let maker = &plan.units[above];
        match maker.definition().spec.filter(|_| maker.description().material == Material::InlineTemplates) {
            Some(templates) => keys = mark_keys(templates),
            None => break,
        }
    }
}

/// Adds the place of each key at or below `node` whose value holds one of `secrets`. `key` is that of `node` itself.
fn add_keys(node: &Node, key: Span, secrets: &[Str], keys: &mut Vec<Span>) {
    let holds = |secret: &Str| node.text() == secret || !is_short(secret) && node.text().contains(secret.as_str());
    keys.extend(secrets.iter().any(holds).then_some(key));
    node.items().iter().for_each(|item| add_keys(item, key, secrets, keys));
    node.entries().iter().for_each(|entry| add_keys(&entry.value, entry.key_span, secrets, keys));
}

/// A variable or value that a unit puts only into Secrets is secret in the object that defines the unit too.
fn hide_variables_in_parents(project: &Project, plan: &Plan, attempts: &mut [Option<Attempt>]) {
    let mut children: Vec<_> = (0..plan.units.len()).filter(|at| plan.units[*at].ancestry.parent.is_some()).collect();
    // The deepest units go first, since what a parent hides can make the parent's own variables secret.
    children.sort_by_cached_key(|at| std::cmp::Reverse(plan.lineage(*at).count()));
    for at in children {
        let Some(Attempt { result: Ok(child), .. }) = &attempts[at] else { continue };
        let is_secret = |name: &str| {
            let variable = child.substituted.variables.get(name);
            variable.is_some_and(|variable| child.secrecy_of(variable) == Secrecy::Secret)
        };
        let settings = plan.units[at].settings().iter().filter(|setting| setting.secrecy == Secrecy::Plain);
        let variables = settings.filter(|setting| is_secret(&setting.name)).map(|setting| setting.span);
        let keys: Vec<_> = variables.chain(child.secrets.inline_secrets.iter().copied()).collect();
        if let Some(parent) = plan.lineage(at).nth(1)
            && let Some(Attempt { result: Ok(parent), .. }) = &mut attempts[parent]
            && !keys.is_empty()
        {
            parent.secrets.hide_entries(keys);
            parent.mark_secret_lines(project.files());
        }
    }
}
