//! What helm-controller does to a release, and what Helm then does with its hooks and CRDs.

use foldhash::HashMap;

use super::policy::Policy;
use crate::commands::diff::pairing::{Object, Pair};
use crate::controllers::helm_release::{ApplyMethod, CrdPolicy, Release, Spec, Update};
use crate::controllers::{Presence, Removal};
use crate::engines::helm::Role;
use crate::engines::template::marks::Source;
use crate::render::{Rendered, Rendering, UnitKey};

const HOOK: &str = "helm.sh/hook";

/// What becomes of each release that a side renders.
pub struct Releases<'a> {
    actions: HashMap<&'a UnitKey, Action>,
    /// How each release of the work tree is applied.
    methods: HashMap<&'a UnitKey, ApplyMethod>,
}

enum Action {
    Install,
    Upgrade,
    /// The release is upgraded for new values, but with the chart that Flux packaged before the edit. The text says
    /// why.
    UpgradeOfOldChart(String),
    /// The release is uninstalled first, because the named setting changed.
    Reinstall(&'static str),
    Uninstall,
    /// Nothing happens to the release. The text says why.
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
            release: rendered.releases.first()?,
            spec: rendered.unit.helm_spec()?,
            policy: Policy(&rendered.unit),
        })
    }

    fn storage_namespace(self) -> &'a str {
        if self.spec.storage_namespace.is_empty() { &self.policy.0.key.namespace } else { &self.spec.storage_namespace }
    }
}

impl<'a> Releases<'a> {
    pub fn new(old: &'a Rendering, new: &'a Rendering) -> Self {
        let versions =
            |side: &'a Rendering| side.rendered().filter_map(|unit| Some((&unit.unit.key, Version::of(unit)?)));
        let mut before: HashMap<_, _> = versions(old).collect();
        let (mut actions, mut methods) = (HashMap::default(), HashMap::default());
        for (key, after) in versions(new) {
            let before = before.remove(key);
            let action = before.map_or(Action::Install, |before| action_between(before, after));
            let method = match before {
                Some(before) if !matches!(action, Action::Reinstall(_)) => after
                    .spec
                    .upgrade
                    .apply_method
                    .or(before.spec.upgrade.apply_method)
                    .or(before.spec.install_method()),
                _ => after.spec.install_method(),
            };
            actions.insert(key, action);
            methods.insert(key, method);
        }
        actions.extend(before.into_keys().map(|key| (key, Action::Uninstall)));
        Self { actions, methods }
    }

    /// The releases that Flux does not upgrade, and why.
    pub fn idle(&self) -> HashMap<&'a UnitKey, String> {
        let reason = |action: &Action| if let Action::Nothing(reason) = action { Some(reason.clone()) } else { None };
        self.actions.iter().filter_map(|(key, action)| Some((*key, reason(action)?))).collect()
    }

    /// The action on the object's release, the object's role, and the release's spec. `None` if the object is not from
    /// a chart.
    fn about(&self, object: Object<'a>) -> Option<(&Action, Role, &'a Spec)> {
        let Version { spec, .. } = Version::of(object.rendered)?;
        Some((self.actions.get(&object.unit().key)?, object.rendered.role_of(object.manifest), spec))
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
            // Helm creates a CRD with the release's method, and a server-side apply overwrites one that exists.
            (Role::Crd, CrdPolicy::Create)
                if presence == Presence::Present && self.method(new) == ApplyMethod::ClientSide =>
            {
                Some(format!(
                    "{field}.crds: Create; without server-side apply, only CreateReplace upgrades a CRD in crds/"
                ))
            }
            _ => None,
        }
    }

    fn method(&self, new: Object<'a>) -> ApplyMethod {
        self.methods.get(&new.unit().key).copied().unwrap_or_default()
    }

    /// Why Helm does not delete the object.
    pub fn on_deleting(&self, old: Object<'a>) -> Option<String> {
        match self.about(old)? {
            (Action::Nothing(reason), ..) => Some(reason.clone()),
            (_, Role::Crd, _) => Some("Helm never deletes a CRD in crds/".into()),
            (_, Role::Hook | Role::Test, _) => Some(written_hook(old)),
            (Action::Reinstall(_), ..) => Policy(old.unit()).keeps(&old.manifest.node, Removal::WithUnit),
            (_, Role::Resource, _) => None,
        }
    }

    /// What makes the controller uninstall the object's release, and install it anew.
    pub fn reinstallation(&self, old: Object<'a>) -> Option<&'static str> {
        if let (Action::Reinstall(what), ..) = self.about(old)? { Some(what) } else { None }
    }

    /// Whether Helm creates the object under a new name with each upgrade, and deletes the previous object.
    pub fn renames(&self, new: Object<'a>) -> bool {
        let name = new.manifest.node.at(&["metadata", "name"]);
        let marks = name.and_then(|name| new.rendered.secrets.marks().of_node(name));
        let is_upgraded = matches!(self.about(new), Some((Action::Upgrade | Action::UpgradeOfOldChart(_), ..)));
        marks.is_some_and(|marks| marks.has_generated() || is_upgraded && marks.has(&Source::Revision))
    }

    /// A warning for a change that may not reach the cluster.
    pub fn stale_chart_note(&self, pair: &Pair<'a>) -> Option<String> {
        let object = pair.latest();
        match self.about(object)? {
            (Action::UpgradeOfOldChart(reason), ..) => {
                Some(format!("Flux will take the new values, but not the edit to the chart: {reason}"))
            }
            (Action::Upgrade, Role::Crd, spec)
                if matches!(pair, Pair::Kept(..))
                    && spec.upgrade.crds == CrdPolicy::Create
                    && self.method(object) == ApplyMethod::Auto =>
            {
                Some("it stays as it is if the release dates from before Flux 2.8; upgrade.crds: CreateReplace makes sure".into())
            }
            _ => None,
        }
    }
}

/// Follows the rules of helm-controller's `internal/action/verify.go` and `internal/reconcile/state.go`.
fn action_between(old: Version, new: Version) -> Action {
    let (before, after) = (old.release, new.release);
    let renames_in_place = new
        .policy
        .0
        .definition()
        .setting(&["upgrade", "chartNameChangeStrategy"])
        .is_some_and(|how| how.text() == "InPlaceUpdate");
    let targets = [
        (old.storage_namespace() != new.storage_namespace(), "storageNamespace"),
        (before.namespace != after.namespace, "targetNamespace"),
        (before.name != after.name, "releaseName"),
        (before.chart.name != after.chart.name && !renames_in_place, "the chart's name"),
    ];
    if let Some((_, what)) = targets.into_iter().find(|(differs, _)| *differs) {
        return Action::Reinstall(what);
    }
    let differs = |key| old.policy.0.definition().setting(&[key]) != new.policy.0.definition().setting(&[key]);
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
