//! What a kube-job is beyond its Kustomization: its name, its checksum, its discriminator and its labels.

use super::checksum::{self, SUFFIX_LENGTH};
use super::shortcuts::{Patched, Workload};
use super::{UnitEntry, Version};
use crate::diag::{Diagnostic, Result, Spanned, bail};
use crate::flux::{Layer, Output, Patch, Pipeline, Setting, Substituted, Variables};
use crate::kube::{self, Id, Manifest, Object, OutputBudget};
use crate::kustomize::Built;

const DISCRIMINATOR: &str = "DISCRIMINATOR";
const TARGET_NAMESPACE: &str = "JOB_TARGET_NAMESPACE";

/// What the shortcuts of an entry added to its Kustomization.
#[derive(Default)]
pub struct Additions {
    pub patches: Vec<Spanned<Patch>>,
    /// The `-env` ConfigMap, which no Flux spec produces.
    pub env_config_map: Option<Id>,
}

/// An entry that is built and patched. A hash needs it finished once before it is finished for good.
struct Draft<'a> {
    entry: &'a UnitEntry,
    pipeline: &'a Pipeline<'a>,
    built: Built,
    patched: Patched,
}

struct Finished {
    manifests: Vec<Manifest>,
    substituted: Substituted,
    env_config_map: Option<Id>,
}

/// The inner error counts only if some object is open to substitution.
type Hashed = Result<Result<Variables>, Vec<Diagnostic>>;

impl UnitEntry {
    /// `pipeline` is that of this entry's Kustomization.
    pub fn render(&self, pipeline: &Pipeline) -> Result<(Output, Additions), Vec<Diagnostic>> {
        let mut built = pipeline.build(&[])?;
        let patched = self.shortcuts.patches(&built.objects, self.kustomization.syntax)?;
        if !patched.patches.is_empty() {
            built = pipeline.build(&patched.patches)?;
            self.shortcuts.identity.check_namespace(&built.objects, self.version)?;
        }
        let mut draft = Draft { entry: self, pipeline, built, patched };
        let variables = match self.version {
            Version::One => draft.hash_inputs()?,
            Version::Two => draft.hash_output()?,
        };
        let objects = std::mem::take(&mut draft.built.objects);
        let Finished { manifests, substituted, env_config_map } = draft.finish(objects, variables, pipeline.budget)?;
        let output = Output { manifests, substituted, events: draft.built.events };
        Ok((output, Additions { patches: draft.patched.patches, env_config_map }))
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
            self.variables(from_sources, &checksum::of_inputs(objects, &self.entry.shortcuts.env.values, &given))
        });
        if self.entry.hash_suffix.is_none() {
            return Ok(variables);
        }
        let trial = self.finish(objects.clone(), variables, &OutputBudget::default())?;
        let variables = trial.substituted.variables.clone();
        Ok(self.with_suffix(variables, &trial.substituted, &checksum::of_text(&trial.manifests)))
    }

    /// The variables of version 2.
    fn hash_output(&self) -> Hashed {
        let objects = &self.built.objects;
        let from_sources = self.pipeline.source_variables(objects);
        let with_checksum = |checksum: &str| self.variables(from_sources.clone()?, checksum);
        let trial = self.finish(objects.clone(), with_checksum("checksum"), &OutputBudget::default())?;
        let hash = checksum::of_output(&trial.manifests, &trial.substituted, &self.built.events)?;
        // A CronJob can be changed. Under a new name it would run beside the old one.
        if Workload::is_scheduled(objects, self.entry.version) {
            return Ok(with_checksum(&hash));
        }
        Ok(with_checksum(&hash).and_then(|variables| self.with_suffix(variables, &trial.substituted, &hash)))
    }

    /// `JOB_NAME` and `JOB_CHECKSUM` win over `substituteFrom`, and lose to all else.
    fn variables(&self, mut weakest: Variables, checksum: &str) -> Result<Variables> {
        let name = &self.entry.name;
        weakest.set(Setting::new("JOB_NAME", name.value.clone(), name.span, Layer::Default));
        weakest.set(Setting::new("JOB_CHECKSUM", checksum, name.span, Layer::Default));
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
        let value = format!("{}-{}", variables.value(DISCRIMINATOR).unwrap_or_default(), &hash[..SUFFIX_LENGTH]);
        variables.set(Setting::new(DISCRIMINATOR, value, span, Layer::HashSuffix));
        Ok(variables)
    }

    fn finish(
        &self,
        objects: Vec<Object>,
        variables: Result<Variables>,
        budget: &OutputBudget,
    ) -> Result<Finished, Vec<Diagnostic>> {
        let (mut manifests, substituted) = self.pipeline.substitute(objects, variables, budget)?;
        let mut env_config_map = None;
        if let Some(workload) = &self.patched.workload
            && let Some((at, env)) = self.entry.shortcuts.env.config_map(workload, &manifests)?
        {
            if let Some(other) = manifests.iter().find(|other| other.id.key() == env.id.key()) {
                return Err(kube::duplicate(&env.id, env.node.span, other.span()).into());
            }
            env_config_map = Some(env.id.clone());
            manifests.insert(at, env);
        }
        self.pipeline.add_common_metadata(&mut manifests)?;
        if self.entry.version >= Version::Two {
            manifests.iter_mut().try_for_each(|manifest| self.entry.owner.label(manifest, self.entry.name.span))?;
        }
        Ok(Finished { manifests, substituted, env_config_map })
    }
}
