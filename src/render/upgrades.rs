//! Renders the releases of two versions of a repository as a running cluster gets them.
//!
//! The walk renders each release as a first installation, into a cluster where `lookup` finds nothing. Here a release
//! that both versions have is rendered again as an upgrade, and `lookup` finds the objects that the walk has rendered.
//! Units that read a release's objects are not rendered again.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Outcome, Project, Rendered, Rendering, UnitKey};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Rule, Str};
use crate::base::limits;
use crate::base::threads::prelude::*;
use crate::controllers::helm_release::{FoundObject, Refusal, Release, Scope};
use crate::data::kube::{Cluster, Id, Manifest};
use crate::engines::flux::sops;
use crate::engines::helm::Operation;
use crate::engines::template::functions::Query;
use crate::render::Unit;

/// One version of the repository.
pub struct Version<'a> {
    pub project: &'a Project,
    pub rendering: &'a mut Rendering,
}

pub fn render_upgrades(old: Version, new: Version) {
    let results = replacements([&Objects::new(old.project, old.rendering), &Objects::new(new.project, new.rendering)]);
    // Once the budget is spent, thread timing decides which releases have been run again.
    if new.project.environment.budget.check().is_err() {
        return;
    }
    for [of_old, of_new] in results {
        for (units, result) in [(&mut old.rendering.units, of_old), (&mut new.rendering.units, of_new)] {
            let Some((place, replacement)) = result else { continue };
            match (replacement, &mut units[place].outcome) {
                (Replacement::Outcome(outcome), own) => *own = outcome,
                (Replacement::Warning(warning), Outcome::Rendered(rendered)) => rendered.findings.push(warning),
                (Replacement::Warning(_), _) => {}
            }
        }
    }
}

/// For the old and the new version of one release: the place of its unit, and what becomes of it.
type Replacements = [Option<(usize, Replacement)>; 2];

fn replacements<'a>([before, after]: [&Objects<'a>; 2]) -> Vec<Replacements> {
    let installed: HashMap<_, _> =
        releases(before.rendering).map(|release| (&release.unit.unit.key, release)).collect();
    let budget = &after.project.environment.budget;
    let open = |unit: &Unit| budget.open(unit.span, Some(&unit.label), 2 * limits::FREE_WORK_OF_UNIT);
    let candidates: Vec<_> = releases(after.rendering).map(|next| (open(&next.unit.unit), next)).collect();
    let replace = |(account, next): &(Account, Installed<'a>)| match installed
        .get(&next.unit.unit.key)
        .filter(|last| last.is_upgraded_by(next))
    {
        Some(last) => upgrade([before, after], last, next, account),
        None if next.release.queries().next().is_none() => Replacements::default(),
        None => [None, after.render(next, Operation::Install, None, account).ok().map(|outcome| (next.place, outcome))],
    };
    spread(&candidates).map(replace).collect()
}

/// A HelmRelease as the walk has rendered it.
struct Installed<'a> {
    /// Among the units of its rendering.
    place: usize,
    unit: &'a Rendered,
    release: &'a Release,
}

fn releases(rendering: &Rendering) -> impl Iterator<Item = Installed<'_>> {
    let selected = rendering.units.iter().enumerate().filter(|(_, outcome)| outcome.is_selected());
    selected.filter_map(|(place, outcome)| {
        let unit = outcome.rendered().filter(|unit| unit.unit.helm_spec().is_some())?;
        Some(Installed { place, unit, release: unit.releases.first()? })
    })
}

impl Installed<'_> {
    /// A release that gets another name or namespace is installed anew.
    fn is_upgraded_by(&self, next: &Installed) -> bool {
        (&self.release.name, &self.release.namespace) == (&next.release.name, &next.release.namespace)
    }
}

/// What becomes of a unit's outcome.
enum Replacement {
    Outcome(Outcome),
    /// The first installation stays, with this warning.
    Warning(Diagnostic),
}

fn upgrade<'a>(
    [before, after]: [&Objects<'a>; 2],
    last: &Installed<'a>,
    next: &Installed<'a>,
    account: &Account,
) -> Replacements {
    let finds_alike = |query| {
        let [old, new] = [before.find(last.unit, query, None), after.find(next.unit, query, Some((before, last.unit)))];
        old.iter().map(|(_, found)| &found.text).eq(new.iter().map(|(_, found)| &found.text))
    };
    let is_unchanged = last.release.prints_like(next.release) && last.unit.unit.has_same_object(&next.unit.unit);
    if is_unchanged && next.release.queries().all(finds_alike) {
        return Replacements::default();
    }
    let as_installation = || {
        let message =
            "the release is compared as a first installation, since its upgrade needs what only the cluster has";
        let warning = Diagnostic::warning(next.unit.unit.span, message).under_rule(Rule::PartlyKnown);
        [None, Some((next.place, Replacement::Warning(warning)))]
    };
    let old = before.render(last, Operation::Upgrade, None, account);
    match (old, after.render(next, Operation::Upgrade, Some((before, last.unit)), account)) {
        (Ok(old), Ok(new)) => [Some((last.place, old)), Some((next.place, new))],
        (Err(_), _) | (_, Err(Refusal::AfterMiss)) => as_installation(),
        // Flux does not upgrade a release for a change to what it looks up.
        (_, Err(Refusal::Errors(_))) if is_unchanged => Replacements::default(),
        (_, Err(Refusal::Errors(errors))) => {
            let unit = &next.unit.unit;
            let placed = |error: Diagnostic| {
                error.with_related(unit.span, "in the upgrade of this release").in_unit(&unit.label)
            };
            [None, Some((next.place, Replacement::Outcome(Outcome::Failed(errors.into_iter().map(placed).collect()))))]
        }
    }
}

type Found<'a> = (&'a Rendered, &'a Manifest);

/// The objects of one version, in all its clusters.
struct Objects<'a> {
    project: &'a Project,
    rendering: &'a Rendering,
    /// Built for the first release that needs it.
    by_kind: OnceLock<HashMap<(&'a Cluster, Str), Vec<Found<'a>>>>,
}

/// The objects of the base, and the base's version of the release that is upgraded.
type Earlier<'r, 'a> = Option<(&'r Objects<'a>, &'a Rendered)>;

impl<'a> Objects<'a> {
    fn new(project: &'a Project, rendering: &'a Rendering) -> Self {
        Self { project, rendering, by_kind: OnceLock::new() }
    }

    fn of_kind(&self, cluster: &'a Cluster, kind: &str) -> &[Found<'a>] {
        let by_kind = self.by_kind.get_or_init(|| {
            let mut by_kind = HashMap::<_, Vec<_>>::default();
            for unit in self.rendering.rendered() {
                for manifest in &unit.manifests {
                    by_kind.entry((&unit.unit.target, manifest.id.kind.clone())).or_default().push((unit, manifest));
                }
            }
            by_kind
        });
        by_kind.get(&(cluster, kind.into())).map_or(&[], Vec::as_slice)
    }

    /// The objects that fit a query of the release `asker`. Its own are those that it had `earlier`, if that is given.
    fn find(&self, asker: &'a Rendered, query: &Query, earlier: Earlier<'_, 'a>) -> Vec<Found<'a>> {
        let group = query.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let fits = |(_, Manifest { id, node, .. }): &Found| {
            let is_in_namespace =
                id.is_cluster_scoped || query.namespace.is_empty() || query.namespace == id.effective_namespace();
            (query.name.is_empty() || query.name == id.name)
                && id.group() == group
                && is_in_namespace
                && !sops::has_envelope(node)
        };
        let mut found: Vec<_> = self.of_kind(&asker.unit.target, &query.kind).iter().copied().filter(fits).collect();
        if let Some((base, own)) = earlier {
            let is_own = |unit: &Rendered, key: &UnitKey| unit.unit.key == *key;
            found.retain(|(unit, _)| !is_own(unit, &asker.unit.key));
            found.extend(base.find(own, query, None).into_iter().filter(|(unit, _)| is_own(unit, &own.unit.key)));
        }
        found.sort_by_key(|(_, manifest)| (&manifest.id.namespace, &manifest.id.name));
        found
    }

    fn render(
        &self,
        installed: &Installed<'a>,
        operation: Operation,
        earlier: Earlier<'_, 'a>,
        account: &Account,
    ) -> Result<Replacement, Refusal> {
        account.check().map_err(|refusal| Refusal::Errors(refusal.into()))?;
        let own = installed.unit;
        let find = |query: &Query| {
            let mut found = self.find(own, query, earlier);
            found.retain(|(unit, _)| operation == Operation::Upgrade || unit.unit.key != own.unit.key);
            let with_marks = |(unit, manifest): Found| FoundObject {
                node: manifest.node.clone(),
                marks: unit.view(manifest).marks(),
            };
            found.into_iter().map(with_marks).collect()
        };
        let release = installed.release.run_again(operation, &find, &self.project.environment, account)?;
        let scope_of = |id: &Id| {
            let definitions = self.of_kind(&own.unit.target, "CustomResourceDefinition").iter();
            let mut specs = definitions.filter_map(|(_, definition)| definition.node.get("spec"));
            let spec = specs
                .find(|spec| spec.text_at(&["group"]) == id.group() && id.kind == spec.text_at(&["names", "kind"]))?;
            Some(if spec.text_at(&["scope"]) == "Cluster" { Scope::Cluster } else { Scope::Namespaced })
        };
        let rendered = self.project.finish_again(own, release, &scope_of).map_err(Refusal::Errors)?;
        Ok(Replacement::Outcome(Outcome::Rendered(Box::new(rendered))))
    }
}
