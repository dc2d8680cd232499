//! What a kube-job is beyond its Kustomization: its name, its checksum, its discriminator and its labels.

use super::checksum::{self, SUFFIX_LENGTH};
use super::pipe_order::{self, AwaitedJob, WAIT_IMAGE, Wait};
use super::shortcuts::{Env, Patched, Workload};
use super::{PipeOrder, RunPolicy, UnitEntry, Version};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::data::kube::{Id, Manifest};
use crate::engines::flux::{Layer, Output, Patch, Pipeline, Setting, Substituted, Variables};
use crate::engines::kustomize::Built;
use crate::engines::kustomize::resources::{self, Object};

pub(super) const JOB_NAME: &str = "JOB_NAME";
pub(super) const JOB_CHECKSUM: &str = "JOB_CHECKSUM";
pub(super) const DISCRIMINATOR: &str = "DISCRIMINATOR";
/// Where the base puts `JOB_CHECKSUM` in its pod.
pub(super) const CHECKSUM_ANNOTATION: &str = "kube-job/checksum";
const TARGET_NAMESPACE: &str = "JOB_TARGET_NAMESPACE";

/// What the shortcuts of an entry added to its Kustomization.
#[derive(Clone, Default)]
pub struct Additions {
    pub patches: Vec<Spanned<Patch>>,
    /// The `-env` ConfigMap, which no Flux spec produces.
    pub env_config_map: Option<Id>,
}

/// An entry that is built and patched. To compute a hash, it is finished once as a trial before it is finished for
/// real.
struct Draft<'a> {
    entry: &'a UnitEntry,
    pipeline: &'a Pipeline<'a>,
    built: Built,
    patched: Patched,
    /// The entry's `env`, with the values of `--set` applied.
    env: Env,
}

struct Finished {
    manifests: Vec<Manifest>,
    substituted: Substituted,
    env_config_map: Option<Id>,
}

/// The variables with their hashes. The inner error is reported only if some object is subject to substitution.
type Hashed = Result<Result<Variables>, Vec<Diagnostic>>;

impl UnitEntry {
    /// `pipeline` is the pipeline of this entry's Kustomization. With `awaited`, the unit's Jobs wait for those Jobs
    /// inside the cluster.
    pub fn render(
        &self,
        pipeline: &Pipeline,
        awaited: Option<&[AwaitedJob]>,
    ) -> Result<(Output, Additions), Vec<Diagnostic>> {
        let mut built = pipeline.build(&[])?;
        let patched = self.shortcuts.patches(&built.objects, self.kustomization.syntax)?;
        if !patched.patches.is_empty() {
            built = pipeline.build(&patched.patches)?;
            self.shortcuts.identity.check_namespace(&built.objects, self.version)?;
        }
        let mut draft =
            Draft { entry: self, pipeline, built, patched, env: self.shortcuts.env.overridden_by(pipeline.overrides)? };
        let variables = match self.version {
            Version::One => draft.hash_inputs()?,
            Version::Two => draft.hash_output()?,
        };
        let objects = std::mem::take(&mut draft.built.objects);
        let Finished { manifests, substituted, env_config_map } =
            draft.finish(objects, variables, awaited, pipeline.account)?;
        if self.run.value != RunPolicy::OnChange && !manifests.iter().any(|manifest| manifest.id.is("batch", "Job")) {
            let error = Diagnostic::error(self.run.span, "`run` has nothing to act on: the unit has no Job");
            return Err(error.with_help("a scheduled unit runs by its `schedule`; give it `run: on-change`").into());
        }
        let output = Output { manifests, substituted, events: draft.built.events };
        Ok((output, Additions { patches: draft.patched.patches, env_config_map }))
    }

    /// Where the unit names its first dependency, if its Jobs wait for their dependencies in a pipe.
    pub fn wait_in_pipe(&self) -> Option<Span> {
        let first = self.kustomization.spec.depends_on.first()?;
        (self.pipe_order == PipeOrder::Kept).then_some(first.name.span)
    }

    /// `JOB_CHECKSUM`, unless the user has set it.
    pub fn derived_checksum(variables: &Variables) -> Option<&str> {
        let checksum = variables.get(JOB_CHECKSUM)?;
        (checksum.setting.layer == Layer::Default).then_some(checksum.value.as_str())
    }

    /// What `hash_suffix` added to the names, with its dash.
    pub fn hash_in_names(variables: &Variables) -> Option<&str> {
        let discriminator = variables.get(DISCRIMINATOR).filter(|found| found.setting.layer == Layer::HashSuffix)?;
        discriminator.value.get(discriminator.value.len().checked_sub(SUFFIX_LENGTH + 1)?..)
    }
}

impl Draft<'_> {
    /// The variables of version 1.
    fn hash_inputs(&self) -> Hashed {
        let (pipeline, objects) = (self.pipeline, &self.built.objects);
        let variables = pipeline.source_variables(objects).and_then(|from_sources| {
            let given = pipeline.layer_variables(from_sources.clone())?;
            self.variables(from_sources, &checksum::of_inputs(objects, &self.env.values, &given))
        });
        if self.entry.hash_suffix.is_none() {
            return Ok(variables);
        }
        let trial = self.finish(objects.clone(), variables, None, &Account::default())?;
        let variables = trial.substituted.variables.clone();
        Ok(self.with_suffix(variables, &trial.substituted, &checksum::of_text(&trial.manifests)))
    }

    /// The variables of version 2.
    fn hash_output(&self) -> Hashed {
        let objects = &self.built.objects;
        let from_sources = self.pipeline.source_variables(objects);
        let with_checksum = |checksum: &str| self.variables(from_sources.clone()?, checksum);
        let trial = self.finish(objects.clone(), with_checksum("checksum"), None, &Account::default())?;
        let hash = checksum::of_output(&trial.manifests, &trial.substituted, &self.built.events)?;
        // A CronJob gets no suffix. It can be changed in place, and under a new name it would run beside the old
        // CronJob.
        if Workload::is_scheduled(objects, self.entry.version) {
            return Ok(with_checksum(&hash));
        }
        Ok(with_checksum(&hash).and_then(|variables| self.with_suffix(variables, &trial.substituted, &hash)))
    }

    /// `JOB_NAME` and `JOB_CHECKSUM` win over `substituteFrom`, and lose to every other setting.
    fn variables(&self, mut weakest: Variables, checksum: &str) -> Result<Variables> {
        let name = &self.entry.name;
        weakest.set(Setting::new(JOB_NAME, name.value.clone(), name.span, Layer::Default));
        weakest.set(Setting::new(JOB_CHECKSUM, checksum, name.span, Layer::Default));
        if let Some(namespace) = &self.entry.shortcuts.identity.namespace
            && weakest.get(TARGET_NAMESPACE).is_none()
        {
            weakest.set(Setting::new(TARGET_NAMESPACE, namespace.value.clone(), namespace.span, Layer::Default));
        }
        self.pipeline.layer_variables(weakest)
    }

    /// `trial` is what substitution did without the suffix.
    fn with_suffix(&self, mut variables: Variables, trial: &Substituted, hash: &str) -> Result<Variables> {
        let Some(span) = self.entry.hash_suffix else { return Ok(variables) };
        if !trial.used.contains(DISCRIMINATOR) {
            bail!(span, "`hash_suffix` has nothing to act on: no object of the unit uses `{DISCRIMINATOR}`");
        }
        // The name is the same whoever applies the Job, so that a change of tool does not run it again.
        let hash = match self.entry.wait_in_pipe() {
            Some(_) => checksum::with_wait(hash, pipe_order::wait_image(&variables)),
            None => hash.to_owned(),
        };
        let value = format!("{}-{}", variables.value(DISCRIMINATOR).unwrap_or_default(), &hash[..SUFFIX_LENGTH]);
        variables.set(Setting::new(DISCRIMINATOR, value, span, Layer::HashSuffix));
        Ok(variables)
    }

    fn finish(
        &self,
        objects: Vec<Object>,
        variables: Result<Variables>,
        awaited: Option<&[AwaitedJob]>,
        account: &Account,
    ) -> Result<Finished, Vec<Diagnostic>> {
        let (mut manifests, mut substituted) = self.pipeline.substitute(objects, variables, account)?;
        substituted.used.extend(self.env.replaced_names().cloned());
        let mut env_config_map = None;
        if let Some(workload) = &self.patched.workload
            && let Some((at, env)) = self.env.config_map(workload, &manifests)?
        {
            if let Some(other) = manifests.iter().find(|other| other.id.key() == env.id.key()) {
                return Err(resources::duplicate(&env.id, env.node.span, other.span()).into());
            }
            env_config_map = Some(env.id.clone());
            manifests.insert(at, env);
        }
        if let Some(span) = self.entry.wait_in_pipe() {
            substituted.used.insert(WAIT_IMAGE.into());
            if let Some(awaited) = awaited {
                let image = pipe_order::wait_image(&substituted.variables);
                manifests = Wait { awaited, image, span }.add_to(manifests)?;
            }
        }
        self.pipeline.add_common_metadata(&mut manifests)?;
        if self.entry.version >= Version::Two {
            manifests.iter_mut().try_for_each(|manifest| self.entry.owner.label(manifest, self.entry.name.span))?;
        }
        Ok(Finished { manifests, substituted, env_config_map })
    }
}
