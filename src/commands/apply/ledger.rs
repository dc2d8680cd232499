//! What has run of one unit: its stored histories, brought up to date by the Jobs that the cluster has.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{History, Run, RunResult};
use super::object::{JobState, Object};
use super::session::Session;
use super::survey::Survey;
use super::task::{Task, Work};
use crate::base::diag::Result;
use crate::controllers::units::Owner;
use crate::data::kube::Identity;

/// The runs of one unit, in all namespaces and under its earlier name too.
#[derive(Clone)]
pub struct Ledger {
    owner: Owner,
    /// By namespace.
    histories: BTreeMap<String, History>,
    /// The histories as the cluster has them, each with its ConfigMap.
    stored: Vec<(History, Object)>,
    /// The slots of the Jobs that the unit renders now.
    slots: Vec<String>,
    /// The unit's Jobs in the cluster, whoever made them.
    pub jobs: Vec<Object>,
}

/// The evidence for recognising the work of a Job that has no fingerprint, such as a Job that was piped to kubectl.
#[derive(Clone, Copy)]
pub struct Clues<'a> {
    pub task: &'a Task<'a>,
    /// The objects in the cluster that have the same names as the unit's objects.
    pub namesakes: &'a [Object],
    /// The Jobs among `namesakes` whose pod template equals the rendered one, as a dry run has shown.
    pub with_same_pod: &'a [Identity],
}

impl Ledger {
    pub fn of_task(session: &Session, survey: &Survey, clues: Clues) -> Result<Self> {
        Self::read(session, survey, &clues.task.owners(), Some(clues))
    }

    /// For a unit that has left the units file.
    pub fn of_former_unit(session: &Session, survey: &Survey, owner: &Owner) -> Result<Self> {
        Self::read(session, survey, std::slice::from_ref(owner), None)
    }

    /// Reads the histories and Jobs afresh. The survey only says where to look, since it may be hours old.
    fn read(session: &Session, survey: &Survey, owners: &[Owner], clues: Option<Clues>) -> Result<Self> {
        let wanted = || clues.into_iter().flat_map(|clues| &clues.task.objects);
        let workloads = survey.objects_of(owners).into_iter().chain(wanted().map(|wanted| &wanted.object));
        let mut namespaces: BTreeSet<_> =
            workloads.filter(|object| object.is_workload()).map(|object| object.identity.namespace.as_str()).collect();
        namespaces.extend(survey.histories_of(owners).map(|history| history.namespace.as_str()));

        let slots = wanted().filter_map(|wanted| Some(wanted.work.as_ref()?.slot.clone())).collect();
        let mut ledger =
            Self { owner: owners[0].clone(), histories: BTreeMap::new(), stored: Vec::new(), slots, jobs: Vec::new() };
        ledger.read_histories(session, owners, &namespaces)?;
        ledger.jobs = list_jobs(session, owners, &namespaces)?;
        // A units file of version 1 renders no labels, so a Job that was piped to kubectl is known only by its name.
        let namesakes = clues.into_iter().flat_map(|clues| clues.namesakes);
        let unlisted =
            namesakes.filter(|job| job.is_job() && ledger.jobs.iter().all(|listed| listed.uid() != job.uid()));
        ledger.jobs.extend(unlisted.cloned().collect::<Vec<_>>());
        ledger.jobs.sort_by(|one, other| one.created().cmp(other.created()));

        for job in ledger.jobs.clone() {
            ledger.observe_with(&job, || clues.and_then(|clues| clues.work_of(&job, survey)));
        }
        let live: Vec<_> = ledger.jobs.iter().map(Object::uid).collect();
        for run in ledger.histories.values_mut().flat_map(|history| &mut history.runs) {
            if run.result == RunResult::Running && !live.contains(&run.uid.as_str()) {
                run.result = RunResult::Unknown;
            }
        }
        Ok(ledger)
    }

    fn read_histories(&mut self, session: &Session, owners: &[Owner], namespaces: &BTreeSet<&str>) -> Result<()> {
        let in_each = |owner| namespaces.iter().map(move |namespace| History::empty(owner, namespace).to_object());
        for object in session.as_user().get(&owners.iter().flat_map(in_each).collect::<Vec<_>>())? {
            let found = History::read(&object)?;
            let runs = &mut self.history_in(&found.namespace).runs;
            // A run that was killed during a rename has left some runs under both names.
            let new: Vec<_> = found.runs.iter().filter(|run| runs.iter().all(|known| known.uid != run.uid)).collect();
            runs.extend(new.into_iter().cloned());
            runs.sort_by(|one, other| one.started.cmp(&other.started));
            self.stored.push((found, object));
        }
        Ok(())
    }

    fn history_in(&mut self, namespace: &str) -> &mut History {
        self.histories.entry(namespace.to_owned()).or_insert_with(|| History::empty(&self.owner, namespace))
    }

    /// Records the current state of `job`.
    pub fn observe(&mut self, job: &Object) {
        self.observe_with(job, || None);
    }

    fn observe_with(&mut self, job: &Object, recognise: impl FnOnce() -> Option<Work>) {
        let (Some(state), marked) = (job.job_state(), Work::marked_on(job)) else { return };
        // A CronJob keeps the record of the Jobs that it starts.
        if job.is_controlled() && marked.is_none() {
            return;
        }
        let runs = &mut self.history_in(&job.identity.namespace).runs;
        if let Some(run) = runs.iter_mut().find(|run| run.uid == job.uid()) {
            if state != JobState::Running || !job.is_being_deleted() {
                (run.result, run.ended) = (state.into(), job.ended());
            }
            return;
        }
        let Work { slot, fingerprint } = marked.or_else(recognise).unwrap_or_default();
        let (uid, started) = (job.uid().to_owned(), job.created().to_owned());
        let place = runs.partition_point(|run| run.started <= started);
        runs.insert(
            place,
            Run { job: job.shown(), uid, slot, fingerprint, result: state.into(), started, ended: job.ended() },
        );
    }

    /// Records a result that the Job's own status does not show.
    pub fn set_result(&mut self, job: &Object, result: RunResult) {
        for run in self.histories.values_mut().flat_map(|history| &mut history.runs) {
            if run.uid == job.uid() {
                run.result = result;
            }
        }
    }

    /// The unit's runs in all namespaces.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.histories.values().flat_map(|history| &history.runs)
    }

    pub fn run_of(&self, job: &Object) -> Option<&Run> {
        self.runs().find(|run| run.uid == job.uid())
    }

    /// The runs of the Job in `slot`, with their namespaces. A unit's only Job also inherits the runs of the Jobs that
    /// it replaced.
    pub fn runs_in_slot(&self, slot: &str) -> Vec<(&str, &Run)> {
        let all = || {
            self.histories.values().flat_map(|history| history.runs.iter().map(|run| (history.namespace.as_str(), run)))
        };
        let has_own_success = all().any(|(_, run)| run.slot == slot && run.result == RunResult::Succeeded);
        let inherits = !has_own_success && self.slots.iter().all(|other| other == slot);
        all().filter(|(_, run)| inherits || run.slot == slot).collect()
    }

    pub fn unfinished_jobs(&self) -> impl Iterator<Item = &Object> {
        self.jobs.iter().filter(|job| job.job_state() == Some(JobState::Running))
    }

    /// The ConfigMap of the unit's history in `namespace`, for testing whether it can be written.
    pub fn object_in(&self, namespace: &str) -> Object {
        self.histories.get(namespace).cloned().unwrap_or_else(|| History::empty(&self.owner, namespace)).to_object()
    }

    /// Writes what has changed, and then removes the histories of the unit's earlier name.
    pub fn save(&mut self, session: &Session) -> Result<()> {
        let (client, slots) = (session.as_user(), self.slots.iter().map(String::as_str).collect::<Vec<_>>());
        for history in self.histories.values_mut() {
            history.trim(&slots);
            if history.runs.is_empty() || self.stored.iter().any(|(stored, _)| stored == history) {
                continue;
            }
            let written = client.apply(&[&history.to_object()])?;
            self.stored.retain(|(stored, _)| stored.owner != history.owner || stored.namespace != history.namespace);
            self.stored.extend(written.into_iter().map(|object| (history.clone(), object)));
        }
        for (_, object) in self.stored.extract_if(.., |(stored, _)| stored.owner != self.owner) {
            client.delete(&object)?;
        }
        Ok(())
    }

    /// The ConfigMaps that hold the histories.
    pub fn stored_objects(&self) -> impl Iterator<Item = &Object> {
        self.stored.iter().map(|(_, object)| object)
    }
}

/// The flag of `kubectl get` for what has the labels of `owner`.
pub fn selector_of(owner: &Owner) -> String {
    format!("--selector={}", owner.labels().map(|(key, value)| format!("{key}={value}")).join(","))
}

fn list_jobs(session: &Session, owners: &[Owner], namespaces: &BTreeSet<&str>) -> Result<Vec<Object>> {
    let mut jobs = Vec::new();
    for namespace in namespaces {
        for owner in owners {
            jobs.extend(session.as_user().list("jobs.batch", namespace, &selector_of(owner))?);
        }
    }
    Ok(jobs)
}

impl Clues<'_> {
    /// Recognises which of the unit's Jobs `job` is. If `job` did other work than the unit does now, the fingerprint is
    /// empty.
    pub fn work_of(&self, job: &Object, survey: &Survey) -> Option<Work> {
        let fingerprints = self.task.fingerprints()?;
        let maker = job.owner();
        let beside: Vec<_> =
            survey.objects_of(maker.as_slice()).into_iter().chain(self.namesakes).map(|object| &object.json).collect();
        let rendered: Vec<_> = self.task.objects.iter().map(|wanted| &wanted.object.json).collect();
        let is_of_another_name = maker.is_some_and(|maker| maker != self.task.owner);
        let mut slot = None;
        for (wanted, work) in self.task.jobs() {
            let (wanted, name) = (&wanted.object, &job.identity.name);
            let has_its_name = fingerprints.differ_only_in_suffix(&wanted.identity.name, name);
            let has_its_pod = wanted.identity == job.identity && self.with_same_pod.contains(&job.identity);
            let expected = if has_its_pod { &job.json } else { &wanted.json };
            if (has_its_name || is_of_another_name)
                && fingerprints.do_same_work((expected, &rendered), (&job.json, &beside))
            {
                return Some(work.clone());
            }
            if has_its_name {
                slot = Some(work.slot.clone());
            }
        }
        Some(Work { slot: slot?, fingerprint: String::new() })
    }
}
