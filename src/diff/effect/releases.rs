//! What helm-controller does to a release, and what Helm then does with its hooks and CRDs.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::policy::{Policy, Presence};
use crate::diag::{Span, Str};
use crate::diff::pairing::{Object, Pair};
use crate::environment::Environment;
use crate::helm::Role;
use crate::helm_release::{CrdPolicy, Release, Spec, Update};
use crate::render::{Rendered, Rendering, Unit, UnitKey};
use crate::threads::prelude::*;

const HOOK: &str = "helm.sh/hook";

/// What becomes of each release that a side renders.
pub struct Releases<'a> {
    actions: HashMap<&'a UnitKey, Action>,
    /// The places of the values that depend on the revision, in the releases that are upgraded.
    revised: HashSet<Span>,
    /// Those releases, each with its templates that have objects for an upgrade only.
    pub unseen_templates: Vec<(&'a Unit, BTreeSet<Str>)>,
}

enum Action {
    Install,
    Upgrade,
    /// For new values, but with the chart that Flux packaged before the edit. The text says why.
    UpgradeOfOldChart(String),
    /// The release is uninstalled first, since this changed.
    Reinstall(&'static str),
    Uninstall,
    /// The text says why.
    Nothing(String),
}

/// One side's version of a release.
#[derive(Clone, Copy)]
struct Version<'a> {
    release: &'a Release,
    spec: &'a Spec,
    policy: Policy<'a>,
}

impl<'a> Version<'a> {
    fn of(rendered: &'a Rendered) -> Option<Self> {
        Some(Self {
            release: rendered.release.as_ref()?,
            spec: rendered.unit.helm_spec()?,
            policy: Policy(&rendered.unit),
        })
    }

    fn storage_namespace(self) -> &'a str {
        if self.spec.storage_namespace.is_empty() { &self.policy.0.key.namespace } else { &self.spec.storage_namespace }
    }
}

impl<'a> Releases<'a> {
    /// `environment` is that of `new`.
    pub fn new(old: &'a Rendering, new: &'a Rendering, environment: &Environment) -> Self {
        let versions =
            |side: &'a Rendering| side.rendered().filter_map(|unit| Some((&unit.unit.key, Version::of(unit)?)));
        let mut before: HashMap<_, _> = versions(old).collect();
        let mut actions = HashMap::default();
        for (key, after) in versions(new) {
            actions.insert(key, before.remove(key).map_or(Action::Install, |before| action_between(before, after)));
        }
        actions.extend(before.into_keys().map(|key| (key, Action::Uninstall)));
        let is_upgraded = |key| matches!(actions.get(key), Some(Action::Upgrade | Action::UpgradeOfOldChart(_)));
        let selected = new.units.iter().filter(|outcome| outcome.is_selected() && is_upgraded(&outcome.unit.key));
        let upgraded = Vec::from_iter(selected.filter_map(|outcome| Version::of(outcome.rendered()?)));
        let revised: Vec<_> = spread(&upgraded).flat_map_iter(|it| it.release.revised_places(environment)).collect();
        let unseen = spread(&upgraded).map(|it| (it.policy.0, it.release.templates_for_upgrades(environment)));
        Self { unseen_templates: unseen.collect(), revised: revised.into_iter().collect(), actions }
    }

    /// Those that Flux does not upgrade, and why.
    pub fn idle(&self) -> HashMap<&'a UnitKey, String> {
        let reason = |action: &Action| if let Action::Nothing(reason) = action { Some(reason.clone()) } else { None };
        self.actions.iter().filter_map(|(key, action)| Some((*key, reason(action)?))).collect()
    }

    /// `None` if the object is from no chart.
    fn about(&self, object: Object<'a>) -> Option<(&Action, Role, &'a Spec)> {
        let Version { release, spec, .. } = Version::of(object.rendered)?;
        Some((self.actions.get(&object.unit().key)?, release.role_of(object.manifest), spec))
    }

    pub fn is_hook(&self, object: Object<'a>) -> bool {
        matches!(self.about(object), Some((_, Role::Hook | Role::Test, _)))
    }

    /// The events at which Helm will create the object as a hook, as its annotation has them.
    pub fn events(&self, pair: &Pair<'a>) -> Vec<String> {
        let [old, new] = pair.sides();
        let of_old = old.into_iter().flat_map(|old| {
            self.events_of(old, |action, spec| {
                let is_uninstalled = matches!(action, Action::Uninstall | Action::Reinstall(_));
                if is_uninstalled && !spec.uninstall.disables_hooks { vec!["delete"] } else { Vec::new() }
            })
        });
        of_old.chain(new.into_iter().flat_map(|new| self.events_of(new, stages_of_applying))).collect()
    }

    fn events_of(&self, object: Object<'a>, stages: fn(&Action, &Spec) -> Vec<&'static str>) -> Vec<String> {
        let Some((action, Role::Hook | Role::Test, spec)) = self.about(object) else { return Vec::new() };
        let (stages, events) = (stages(action, spec), hook_events(object).split(','));
        let events = events.map(|event| event.trim().to_lowercase());
        events.filter(|event| event.split('-').any(|word| stages.contains(&word))).collect()
    }

    /// Why Helm does not create or update the object.
    pub fn on_applying(&self, new: Object<'a>, presence: Presence) -> Option<String> {
        let (action, role, spec) = self.about(new)?;
        let (field, crds) = match action {
            Action::Nothing(reason) => return Some(reason.clone()),
            Action::Install | Action::Reinstall(_) => ("install", spec.install.crds),
            _ => ("upgrade", spec.upgrade.crds),
        };
        match (role, crds) {
            (Role::Hook | Role::Test, _) if self.events_of(new, stages_of_applying).is_empty() => {
                Some(written_hook(new))
            }
            (Role::Crd, CrdPolicy::Skip) => Some(format!("{field}.crds: Skip")),
            (Role::Crd, CrdPolicy::Create) if presence == Presence::Present => {
                Some(format!("{field}.crds: Create; only CreateReplace upgrades a CRD in crds/"))
            }
            _ => None,
        }
    }

    /// Why Helm does not delete the object.
    pub fn on_deleting(&self, old: Object<'a>) -> Option<String> {
        match self.about(old)? {
            (Action::Nothing(reason), ..) => Some(reason.clone()),
            (_, Role::Crd, _) => Some("Helm never deletes a CRD in crds/".into()),
            (_, Role::Hook | Role::Test, _) => Some(written_hook(old)),
            (_, Role::Resource, _) => None,
        }
    }

    /// What makes the controller uninstall the object's release, and install it anew.
    pub fn reinstallation(&self, old: Object<'a>) -> Option<&'static str> {
        if let (Action::Reinstall(what), ..) = self.about(old)? { Some(what) } else { None }
    }

    /// Whether Helm creates the object under another name with each upgrade, and deletes the last one.
    pub fn renames(&self, new: Object<'a>) -> bool {
        let name = new.manifest.node.at(&["metadata", "name"]);
        new.generated_name().is_some() || name.is_some_and(|name| self.revised.contains(&name.span))
    }

    /// A warning for a change that may come from an edit which Flux does not see.
    pub fn doubt(&self, object: Object<'a>) -> Option<String> {
        let (Action::UpgradeOfOldChart(reason), ..) = self.about(object)? else { return None };
        Some(format!("Flux will take the new values, but not the edit to the chart: {reason}"))
    }
}

/// After helm-controller's `internal/action/verify.go` and `internal/reconcile/state.go`.
fn action_between(old: Version, new: Version) -> Action {
    let (before, after) = (old.release, new.release);
    let renames_in_place =
        new.policy.setting(&["upgrade", "chartNameChangeStrategy"]).is_some_and(|how| how.text() == "InPlaceUpdate");
    let targets = [
        (old.storage_namespace() != new.storage_namespace(), "storageNamespace"),
        (before.namespace != after.namespace, "targetNamespace"),
        (before.name != after.name, "releaseName"),
        (before.chart.name != after.chart.name && !renames_in_place, "the chart's name"),
    ];
    if let Some((_, what)) = targets.into_iter().find(|(differs, _)| *differs) {
        return Action::Reinstall(what);
    }
    let differs = |key| old.policy.setting(&[key]) != new.policy.setting(&[key]);
    let has_new_settings =
        before.values_digest() != after.values_digest() || differs("postRenderers") || differs("commonMetadata");
    // With `valuesFiles`, each edit to the chart's spec gives it another version.
    let has_values_files = new.spec.chart.as_ref().is_some_and(|chart| !chart.spec.values_files().is_empty());
    let is_edited = before.chart.digest != after.chart.digest;
    if (&before.chart.name, &before.chart.version) != (&after.chart.name, &after.chart.version)
        || is_edited && after.chart.update != Update::OnVersion
        || differs("chart") && (has_values_files || has_new_settings)
    {
        return Action::Upgrade;
    }
    let stale = || {
        format!("the chart's version is still {}; raise it, or set reconcileStrategy: Revision", after.chart.version)
    };
    match (has_new_settings, is_edited) {
        (true, true) => Action::UpgradeOfOldChart(stale()),
        (true, false) => Action::Upgrade,
        (false, true) => Action::Nothing(stale()),
        (false, false) => Action::Nothing("neither the chart nor its values change, so there is no upgrade".into()),
    }
}

/// The words that name the hooks which run when `action` applies a chart. Tests that are switched off are not rendered.
fn stages_of_applying(action: &Action, spec: &Spec) -> Vec<&'static str> {
    let (stage, settings) = match action {
        Action::Install | Action::Reinstall(_) => ("install", &spec.install),
        Action::Upgrade | Action::UpgradeOfOldChart(_) => ("upgrade", &spec.upgrade),
        Action::Uninstall | Action::Nothing(_) => return Vec::new(),
    };
    if settings.disables_hooks { vec!["test"] } else { vec![stage, "test"] }
}

fn hook_events(object: Object<'_>) -> &str {
    object.manifest.node.text_at(&["metadata", "annotations", HOOK])
}

fn written_hook(object: Object) -> String {
    format!("{HOOK}: {}", hook_events(object))
}
