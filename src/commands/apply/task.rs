//! What each unit wants of the cluster.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::object::{LENT, Object, SHOWN_AS};
use super::plan::{Force, Labels};
use super::refusals::check_target;
use crate::base::diag::{Diagnostic, Result, Span, listed};
use crate::controllers::units::{self, Fingerprints, Owner, RunPolicy, Version};
use crate::data::kube::{Manifest, pods};
use crate::data::yaml::Node;
use crate::data::yaml::json::to_json;
use crate::engines::kustomize::resources::KindOrder;
use crate::render::{Project, Rendered, Rendering, Role, Unit, UnitKey, UnitOutcome};

/// The annotations of a Job or CronJob from which a history can be rebuilt.
const FINGERPRINT: &str = "unitize/fingerprint";
const SLOT: &str = "unitize/slot";

/// One unit of the run, selected or not.
pub struct Task<'a> {
    pub unit: &'a Unit,
    pub role: Role,
    /// The command line names this unit.
    pub is_named: bool,
    pub rendered: Option<&'a Rendered>,
    pub owner: Owner,
    /// The user name to impersonate for the unit's `serviceAccountName`.
    pub account: Option<String>,
    /// The unit's objects, in the order in which kinds are applied. Empty if the unit is not rendered.
    pub objects: Vec<Wanted>,
    /// The tasks that come first: the unit's dependencies, and the unit that defines it. All have lower indexes.
    pub after: Vec<usize>,
}

/// An object of a unit, with its owner's labels.
pub struct Wanted {
    pub object: Object,
    /// Where the object's name is written.
    pub span: Span,
    /// `Some` for a Job or CronJob.
    pub work: Option<Work>,
    /// For a Job that `--rerun` makes from a CronJob, the CronJob that it was made from.
    pub made_from: Option<Object>,
}

/// How a history identifies a Job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Tells the Jobs of one unit apart. It is a hash of the name as the base writes it, placeholders and all.
    pub slot: String,
    pub fingerprint: String,
}

impl Work {
    pub fn marked_on(object: &Object) -> Option<Self> {
        let annotation = |key| object.metadata("annotations", key).map(String::from);
        Some(Self { slot: annotation(SLOT)?, fingerprint: annotation(FINGERPRINT)? })
    }

    pub fn mark(&self, object: &mut Object) {
        object.set_metadata("annotations", SLOT, &self.slot);
        object.set_metadata("annotations", FINGERPRINT, &self.fingerprint);
    }
}

impl Wanted {
    /// Points `error` at this object.
    pub fn about(&self, error: Diagnostic) -> Diagnostic {
        error.with_related(self.span, "the object").in_object(self.object.shown())
    }

    /// A Job of this CronJob, as `kubectl create job --from` makes one.
    fn job_for_now(&self) -> Self {
        let (cron_job, template) = (&self.object, &self.object.json["spec"]["jobTemplate"]);
        let ending = format!("-{:x}", jiff::Timestamp::now().as_second());
        let mut json = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": template["metadata"], "spec": template["spec"]});
        json["metadata"]["name"] = format!("{}{ending}", cron_job.identity.name).into();
        json["metadata"]["namespace"] = cron_job.identity.namespace.as_str().into();
        let mut object = Object::new(json);
        object.set_metadata("annotations", "cronjob.kubernetes.io/instantiate", "manual");
        if let Some(shown) = cron_job.metadata("annotations", SHOWN_AS) {
            object.set_metadata("annotations", SHOWN_AS, &(shown.replacen("CronJob", "Job", 1) + &ending));
        }
        cron_job
            .owner()
            .iter()
            .flat_map(Owner::labels)
            .for_each(|(key, value)| object.set_metadata("labels", key, value));
        self.work.iter().for_each(|work| work.mark(&mut object));
        Self { object, span: self.span, work: self.work.clone(), made_from: Some(cron_job.clone()) }
    }
}

impl<'a> Task<'a> {
    pub fn is_selected(&self) -> bool {
        self.role == Role::Selected
    }

    pub fn force(&self) -> Force {
        if self.unit.flux_spec().is_some_and(|spec| spec.is_forced) { Force::On } else { Force::Off }
    }

    pub fn labels(&self) -> Labels {
        let renders_labels = self.unit.entry().is_some_and(|entry| entry.version >= Version::Two);
        if renders_labels { Labels::Rendered } else { Labels::AddedByApply }
    }

    pub fn policy(&self) -> RunPolicy {
        self.unit.entry().map(|entry| entry.run.value).unwrap_or_default()
    }

    /// Whether the unit has `run: manual` and the command line does not name it.
    pub fn is_left_alone(&self) -> bool {
        self.policy() == RunPolicy::Manual && !self.is_named
    }

    /// The unit's owner, followed by the owner for its `renamed_from` name if it has one.
    pub fn owners(&self) -> Vec<Owner> {
        let earlier = self.unit.entry().and_then(|entry| entry.renamed_from.as_ref());
        [self.owner.clone()].into_iter().chain(earlier.map(|owner| owner.value.clone())).collect()
    }

    pub fn jobs(&self) -> impl Iterator<Item = (&Wanted, &Work)> {
        self.objects
            .iter()
            .filter(|wanted| wanted.object.is_job())
            .filter_map(|wanted| Some((wanted, wanted.work.as_ref()?)))
    }

    pub fn cron_jobs(&self) -> impl Iterator<Item = &Wanted> {
        self.objects.iter().filter(|wanted| wanted.object.is_cron_job())
    }

    /// Makes a scheduled unit run now too.
    pub fn add_jobs_for_now(&mut self) {
        if self.jobs().next().is_none() {
            let jobs: Vec<_> = self.cron_jobs().map(Wanted::job_for_now).collect();
            self.objects.extend(jobs);
        }
    }

    pub fn fingerprints(&self) -> Option<Fingerprints<'a>> {
        self.rendered.map(Rendered::fingerprints)
    }

    /// The indexes of the selected units that this one waits for, directly or not.
    pub fn selected_before(&self, tasks: &[Task]) -> Vec<usize> {
        let (mut seen, mut unseen) = (BTreeSet::new(), self.after.clone());
        while let Some(at) = unseen.pop() {
            if seen.insert(at) {
                unseen.extend(&tasks[at].after);
            }
        }
        seen.into_iter().filter(|at| tasks[*at].is_selected()).collect()
    }

    /// A field of the unit's spec that steers the controller and does not affect rendering.
    pub fn setting(&self, key: &str) -> Option<&Node> {
        setting(self.unit, key)
    }
}

pub fn setting<'a>(unit: &'a Unit, key: &str) -> Option<&'a Node> {
    match unit.entry() {
        Some(entry) => entry.spec_node.get(key),
        None => unit.object.as_ref()?.at(&["spec", key]),
    }
}

/// The owner for a unit's labels. A Flux object has no release, so its namespace and kind keep it apart from other
/// units of the same name.
fn owner_of(unit: &Unit) -> Owner {
    match unit.entry() {
        Some(entry) => entry.owner.clone(),
        None => Owner::new(&unit.key.name, &unit.key.namespace, &unit.label.kind.to_lowercase()),
    }
}

/// A task for every unit in the cluster of the selected units. Each task comes after the tasks that it waits for.
pub fn tasks<'a>(project: &Project, rendering: &'a Rendering) -> Result<Vec<Task<'a>>, Vec<Diagnostic>> {
    let selected: Vec<_> = rendering.units.iter().filter(|unit| unit.is_selected()).collect();
    let clusters: BTreeSet<_> = selected.iter().map(|selected| &selected.unit.key.cluster.name).collect();
    if clusters.len() > 1 {
        let error = Diagnostic::general(format!("the units belong to several clusters: {}", listed(clusters)));
        return Err(error.with_help("a run has one context; select the units of one cluster").into());
    }
    let errors: Vec<_> = selected.iter().filter_map(|selected| check_target(&selected.unit).err()).collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    let is_here = |unit: &&UnitOutcome| clusters.first().is_none_or(|name| **name == unit.unit.key.cluster.name);
    let units = in_order(rendering.units.iter().filter(is_here).collect())?;
    let places: HashMap<_, _> = units.iter().enumerate().map(|(at, unit)| (&unit.unit.key, at)).collect();
    let mut tasks = Vec::new();
    for outcome in &units {
        let (unit, rendered) = (&*outcome.unit, outcome.rendered());
        let owner = owner_of(unit);
        let objects = match rendered {
            Some(rendered) if unit.target.kube_config.is_empty() => wanted_by(rendered, &owner),
            _ => Vec::new(),
        };
        let after = awaited_by(unit).filter_map(|key| places.get(&key).copied()).collect();
        let is_named = project.request.selection.names.iter().any(|name| unit.key.is_named(name));
        let account = setting(unit, "serviceAccountName").map(Node::value_text).filter(|name| !name.is_empty());
        let account = account.map(|name| format!("system:serviceaccount:{}:{name}", unit.key.namespace));
        tasks.push(Task { unit, role: outcome.role, is_named, rendered, owner, account, objects, after });
    }
    Ok(tasks)
}

fn awaited_by(unit: &Unit) -> impl Iterator<Item = UnitKey> {
    unit.dependencies().map(|(key, _)| key).chain(unit.ancestry.parent.clone())
}

/// Keeps the given order, except that each unit comes after the units that it waits for.
fn in_order(mut waiting: Vec<&UnitOutcome>) -> Result<Vec<&UnitOutcome>> {
    let mut ordered = Vec::new();
    while let Some(first) = waiting.first().copied() {
        let keys: foldhash::HashSet<_> = waiting.iter().map(|unit| &unit.unit.key).collect();
        let (ready, rest): (Vec<&UnitOutcome>, Vec<_>) =
            waiting.iter().partition(|unit| awaited_by(&unit.unit).all(|key| !keys.contains(&key)));
        if ready.is_empty() {
            let names = listed(rest.iter().map(|unit| &unit.unit.label));
            return Err(Diagnostic::error(first.unit.span, format!("a dependency cycle holds back {names}")));
        }
        ordered.extend(ready);
        waiting = rest;
    }
    Ok(ordered)
}

fn wanted_by(rendered: &Rendered, owner: &Owner) -> Vec<Wanted> {
    let mut manifests: Vec<_> = rendered.manifests.iter().collect();
    manifests.sort_by_cached_key(|manifest| KindOrder::DEFAULT.key(&manifest.id));
    let mut namesakes = HashMap::<&str, usize>::default();
    let mut all = Vec::new();
    for manifest in manifests {
        let mut object = Object::new(to_json(&manifest.node));
        if Owner::can_own(&manifest.id) {
            owner.labels().into_iter().for_each(|(key, value)| object.set_metadata("labels", key, value));
        }
        let shown = rendered.view(manifest).id();
        if shown != manifest.id {
            object.set_metadata("annotations", SHOWN_AS, &shown.to_string());
        }
        if is_lent(manifest, &rendered.unit) {
            object.set_metadata("annotations", LENT, "true");
        }
        let work = units::is_workload(manifest).then(|| {
            // One base may be in a unit twice, under two prefixes.
            let count = namesakes.entry(&manifest.original_name).or_default();
            *count += 1;
            let slot = format!("{:x}", Sha256::digest(format!("{count} {}", manifest.original_name)));
            Work { slot: slot[..8].to_owned(), fingerprint: rendered.fingerprints().of(manifest) }
        });
        work.iter().for_each(|work| work.mark(&mut object));
        all.push(Wanted { object, span: manifest.span(), work, made_from: None });
    }
    all
}

/// Whether `service_account` has redirected this binding from the Job's own ServiceAccount to an existing one.
fn is_lent(binding: &Manifest, unit: &Unit) -> bool {
    let Some(account) = unit.entry().and_then(|entry| entry.shortcuts.service_account()) else { return false };
    let subjects = pods::list(&binding.node, "subjects");
    !subjects.is_empty()
        && subjects.iter().all(|subject| subject.get("name").is_some_and(|name| name.span == account.span))
}
