//! Applies one unit: plan, replace, apply, wait, and remove what is left of earlier runs.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::jobs::{End, Until, Watch};
use super::object::{JobState, Object};
use super::plan::{self, Action, Fit, Force, Refusal};
use super::removal::{self, Fate};
use super::session::Session;
use super::task::{Task, Wanted};
use super::{Ending, Mode};
use crate::diag::{Diagnostic, Result};
use crate::kube::Identity;

/// One selected unit, whose turn has come.
pub struct UnitRun<'a> {
    pub session: &'a Session<'a>,
    pub task: &'a Task<'a>,
    /// What had the labels of the run's releases when it began.
    pub survey: &'a [Object],
    /// What any unit renders, selected or not.
    pub rendered: &'a HashSet<Identity>,
}

struct Step<'a> {
    wanted: &'a Wanted,
    live: Option<Object>,
    action: Action,
}

impl<'a> UnitRun<'a> {
    pub fn run(&self) -> Ending {
        self.steps().unwrap_or_else(|error| {
            self.session.reporter.error(error.in_unit(&self.task.unit.label));
            Ending::Failed
        })
    }

    fn steps(&self) -> Result<Ending> {
        let steps = self.plan()?;
        let line =
            |step: &Step| format!("{}: {} {}", self.task.unit.label, step.action.word(), step.wanted.object.shown());
        self.session.reporter.print(&steps.iter().map(line).collect::<Vec<_>>());
        if self.session.options.mode == Mode::Real {
            if self.let_replaced_jobs_end(&steps)? == Ending::JobFailed {
                return Ok(Ending::JobFailed);
            }
            self.delete_replaced(&steps)?;
            self.apply(&steps)?;
            if self.await_jobs(&steps)? == Ending::JobFailed {
                return Ok(Ending::JobFailed);
            }
        }
        self.remove_earlier_objects()?;
        Ok(Ending::Succeeded)
    }

    /// Changes nothing. Jobs come last, so that all they need is there when they start.
    fn plan(&self) -> Result<Vec<Step<'a>>> {
        let objects = &self.task.objects;
        let live = self.session.get(objects.iter().map(|wanted| &wanted.object))?;
        let mut live: HashMap<_, _> = live.into_iter().map(|object| (object.identity.clone(), object)).collect();
        let crds: Vec<_> = objects.iter().map(|wanted| &wanted.object).filter(|object| object.is_crd()).collect();
        // The server would judge a custom resource by the CRD that it has, and not by the one that comes with it.
        let can_be_tried = |wanted: &&Wanted| {
            live.get(&wanted.object.identity).is_some_and(|live| !plan::is_ignored(&wanted.object, Some(live)))
                && !crds.iter().any(|crd| crd.defines(&wanted.object))
        };
        let mut fits = HashMap::default();
        self.try_out(&objects.iter().filter(can_be_tried).collect::<Vec<_>>(), &live, &mut fits)?;

        let force = if self.task.is_forced() { Force::On } else { Force::Off };
        let mut steps = Vec::new();
        for wanted in objects {
            let (object, live) = (&wanted.object, live.remove(&wanted.object.identity));
            let action = match &live {
                _ if plan::is_ignored(object, live.as_ref()) => Action::Ignore,
                None => Action::Create,
                Some(live) => {
                    let fit = fits.remove(&object.identity).unwrap_or(Fit::Changed);
                    plan::action(object, live, fit, force, self.session.options.finished_jobs)
                        .map_err(|refusal| refusal_of(wanted, refusal))?
                }
            };
            if action.deletes_first() && object.is_job() {
                self.try_successor(wanted)?;
            }
            steps.push(Step { wanted, live, action });
        }
        steps.sort_by_key(|step| step.wanted.object.is_job());
        Ok(steps)
    }

    /// kubectl prints no result if it refuses any object, so a refused batch is halved until the object is found.
    fn try_out(
        &self,
        batch: &[&Wanted],
        live: &HashMap<Identity, Object>,
        fits: &mut HashMap<Identity, Fit>,
    ) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        match (self.session.try_out(&batch.iter().map(|wanted| &wanted.object).collect::<Vec<_>>()), batch) {
            (Ok(results), _) => {
                for result in results {
                    let is_same = live.get(&result.identity).is_some_and(|live| live.has_same_content(&result));
                    fits.insert(result.identity, if is_same { Fit::Same } else { Fit::Changed });
                }
            }
            (Err(reply), [only]) => {
                let message = reply.messages.join(" ");
                let field =
                    plan::immutable_field(&message).ok_or_else(|| about(only, self.session.error("apply", &reply)))?;
                fits.insert(only.object.identity.clone(), Fit::Immutable(self.session.mask.line(field)));
            }
            (Err(_), _) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                self.try_out(first, live, fits)?;
                self.try_out(second, live, fits)?;
            }
        }
        Ok(())
    }

    /// A Job is the only record that it ran, so it is not deleted for one that the server will not take.
    fn try_successor(&self, job: &Wanted) -> Result<()> {
        let mut successor = job.object.clone();
        successor.json["metadata"]["name"] = "unitize-dry-run".into();
        self.session.try_out(&[&successor]).map(drop).map_err(|reply| about(job, self.session.error("apply", &reply)))
    }

    fn watch<'w>(&'w self, job: &'w Wanted) -> Watch<'w> {
        Watch { session: self.session, unit: &self.task.unit.label, job }
    }

    fn let_replaced_jobs_end(&self, steps: &[Step]) -> Result<Ending> {
        let runs = |live: &Object| live.job_state() == Some(JobState::Running) && !live.is_being_deleted();
        for step in steps.iter().filter(|step| step.action.deletes_first() && step.live.as_ref().is_some_and(runs)) {
            let (unit, shown) = (&self.task.unit.label, step.wanted.object.shown());
            self.session.reporter.note(&format!("{unit}: {shown} still runs, and is replaced when it has ended"));
            if let (End::TimedOut(what), _) = self.watch(step.wanted).wait(Until::EndedOrStuck)? {
                self.report_job(step.wanted, &what, "it is not replaced while it runs; `unitize delete` ends it");
                return Ok(Ending::JobFailed);
            }
        }
        Ok(Ending::Succeeded)
    }

    fn delete_replaced(&self, steps: &[Step]) -> Result<()> {
        for live in steps.iter().filter(|step| step.action.deletes_first()).filter_map(|step| step.live.as_ref()) {
            self.session.delete(live)?;
            let uid = live.text("/metadata/uid");
            self.wait_until(live, "gone", |now| now.is_none_or(|now| now.text("/metadata/uid") != uid))?;
        }
        Ok(())
    }

    fn apply(&self, steps: &[Step]) -> Result<()> {
        let objects = steps.iter().filter(|step| step.action != Action::Ignore).map(|step| &step.wanted.object);
        let (definitions, rest): (Vec<_>, Vec<_>) = objects.partition(|object| object.is_crd());
        let (jobs, others): (Vec<_>, Vec<_>) = rest.into_iter().partition(|object| object.is_job());
        self.session.apply(&definitions)?;
        for crd in definitions {
            self.wait_until(crd, "established", |now| now.is_some_and(|now| now.condition("Established").is_some()))?;
        }
        self.session.apply(&others)?;
        self.session.apply(&jobs)
    }

    /// `is_reached` sees the object as it is, if it exists. `state` is its name in messages.
    fn wait_until(&self, object: &Object, state: &str, is_reached: impl Fn(Option<&Object>) -> bool) -> Result<()> {
        let wait = self.session.wait_for(object);
        while !is_reached(self.session.get([object])?.first()) {
            if wait.is_over() {
                let seconds = wait.limit.as_secs();
                return Err(Diagnostic::general(format!("{} is not {state} after {seconds}s", object.shown())));
            }
            wait.pause();
        }
        Ok(())
    }

    fn await_jobs(&self, steps: &[Step]) -> Result<Ending> {
        let mut ending = Ending::Succeeded;
        for Step { wanted, action, .. } in steps {
            if !wanted.object.is_job() || matches!(action, Action::Finished | Action::Ignore) {
                continue;
            }
            let watch = self.watch(wanted);
            let (end, live) = watch.wait(Until::Ended)?;
            live.iter().for_each(|live| watch.show_log(live));
            let (what, help) = match end {
                End::Complete => {
                    self.session.reporter.print(&[format!("{}: {} succeeded", watch.unit, wanted.object.shown())]);
                    continue;
                }
                End::Failed(what) => (what, "the same command tries it again"),
                End::TimedOut(what) => (what, "it is left as it is; the same command waits for it again"),
            };
            self.report_job(wanted, &what, help);
            ending = Ending::JobFailed;
        }
        Ok(ending)
    }

    fn report_job(&self, job: &Wanted, what: &str, help: &str) {
        let error = Diagnostic::general(format!("{} {what}", job.object.shown())).with_help(help);
        self.session.reporter.error(error.in_unit(&self.task.unit.label));
    }

    fn remove_earlier_objects(&self) -> Result<()> {
        let is_earlier = |object: &Object| {
            object.owner().as_ref() == Some(&self.task.owner)
                && object.is_applied_by_us()
                && !self.rendered.contains(&object.identity)
                && !object.is_being_deleted()
        };
        // The survey may be hours old.
        let mut earlier = self.session.get(self.survey.iter().filter(|object| is_earlier(object)))?;
        earlier.retain(is_earlier);
        removal::sort(&mut earlier);
        let fates = match self.task.unit.flux_spec().and_then(|spec| spec.prunes) {
            Some(false) => vec![Fate::Keep("the unit has `prune: false`"); earlier.len()],
            _ => removal::fates(&earlier, &self.jobs_beside(&earlier)?),
        };
        let unit = self.task.unit.label.to_string();
        earlier.iter().zip(fates).try_for_each(|(object, fate)| self.session.sweep(&unit, object, fate))
    }

    /// The Jobs with the unit's labels that could be using `earlier`. Those that a CronJob made are among them.
    fn jobs_beside(&self, earlier: &[Object]) -> Result<Vec<Object>> {
        if earlier.is_empty() {
            return Ok(Vec::new());
        }
        let all = earlier.iter().chain(self.task.objects.iter().map(|wanted| &wanted.object));
        let workloads = all.filter(|object| object.identity.group == "batch");
        let namespaces: BTreeSet<_> = workloads.map(|object| &object.identity.namespace).collect();
        let labels = self.task.owner.labels().map(|(key, value)| format!("{key}={value}"));
        let mut jobs = Vec::new();
        for namespace in namespaces {
            jobs.extend(self.session.list("jobs.batch", namespace, &format!("--selector={}", labels.join(",")))?);
        }
        Ok(jobs)
    }
}

fn about(wanted: &Wanted, error: Diagnostic) -> Diagnostic {
    error.with_related(wanted.span, "the object").in_object(wanted.object.shown())
}

fn refusal_of(wanted: &Wanted, refusal: Refusal) -> Diagnostic {
    let cannot_change = |field| format!("`{field}` has changed, and the cluster cannot change it");
    let (message, help) = match refusal {
        Refusal::OtherRelease(release) => (
            format!("the object belongs to the release `{release}`"),
            "give it a name that differs between releases, or delete it from the other release first",
        ),
        Refusal::Immutable(field) => {
            (cannot_change(field), "set `force: true` in the unit's spec to replace the object, or give it a new name")
        }
        Refusal::Irreplaceable(field) => {
            (cannot_change(field), "its data would go with it, so it is never replaced; give it a new name")
        }
    };
    about(wanted, Diagnostic::general(format!("{message}; nothing of the unit was touched")).with_help(help))
}
