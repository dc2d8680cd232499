//! What a kube-job is beyond its Kustomization: its name, its checksum and its discriminator.

use sha2::{Digest, Sha256};

use super::UnitEntry;
use crate::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::flux::{Layer, Output, Patch, Pipeline, Setting, Substituted, Variables};
use crate::kube::{self, Id, Manifest, Object, OutputBudget};
use crate::kustomize::Built;

const DISCRIMINATOR: &str = "DISCRIMINATOR";

/// What the shortcuts of an entry added to its Kustomization.
#[derive(Default)]
pub struct Additions {
    pub patches: Vec<Spanned<Patch>>,
    /// The `-env` ConfigMap, which no Flux spec produces.
    pub env_config_map: Option<Id>,
}

struct Finished {
    manifests: Vec<Manifest>,
    substituted: Substituted,
    env_config_map: Option<Id>,
}

impl UnitEntry {
    /// `pipeline` is that of this entry's Kustomization.
    pub fn render(&self, pipeline: &Pipeline) -> Result<(Output, Additions), Vec<Diagnostic>> {
        let mut built = pipeline.build(&[])?;
        let mut patches = Vec::new();
        if !self.shortcuts.is_empty() {
            patches = self.shortcuts.patches(&built.objects, self.kustomization.syntax)?;
            built = pipeline.build(&patches)?;
        }
        let Built { objects, events } = built;
        let mut variables = self.variables(pipeline, &objects);
        if let Some(span) = self.hash_suffix {
            let plain = self.finish(pipeline, objects.clone(), variables, &OutputBudget::default())?;
            variables = with_hash_suffix(plain, span);
        }
        let Finished { manifests, substituted, env_config_map } =
            self.finish(pipeline, objects, variables, pipeline.budget)?;
        Ok((Output { manifests, substituted, events }, Additions { patches, env_config_map }))
    }

    /// `JOB_NAME` and `JOB_CHECKSUM` win over `substituteFrom`, and lose to all else.
    fn variables(&self, pipeline: &Pipeline, objects: &[Object]) -> Result<Variables> {
        let mut weakest = pipeline.source_variables(objects)?;
        let checksum = self.shortcuts.checksum(objects, &pipeline.layer_variables(weakest.clone())?);
        for (name, value) in [("JOB_NAME", self.name.as_str()), ("JOB_CHECKSUM", &checksum)] {
            weakest.set(Setting::new(name, value, self.name.span, Layer::Default));
        }
        pipeline.layer_variables(weakest)
    }

    fn finish(
        &self,
        pipeline: &Pipeline,
        objects: Vec<Object>,
        variables: Result<Variables>,
        budget: &OutputBudget,
    ) -> Result<Finished, Vec<Diagnostic>> {
        let (mut manifests, substituted) = pipeline.substitute(objects, variables, budget)?;
        let mut env_config_map = None;
        if let Some((at, env)) = self.shortcuts.env_config_map(&manifests)? {
            if let Some(other) = manifests.iter().find(|other| other.id.key() == env.id.key()) {
                return Err(kube::duplicate(&env.id, env.node.span, other.span()).into());
            }
            env_config_map = Some(env.id.clone());
            manifests.insert(at, env);
        }
        pipeline.add_common_metadata(&mut manifests)?;
        Ok(Finished { manifests, substituted, env_config_map })
    }
}

/// `plain` is what the unit renders without the suffix.
fn with_hash_suffix(plain: Finished, span: Span) -> Result<Variables> {
    let Substituted { mut variables, used, .. } = plain.substituted;
    if !used.contains(DISCRIMINATOR) {
        bail!(span, "`hash_suffix` has nothing to act on: no object of the unit uses `{DISCRIMINATOR}`");
    }
    let digest =
        plain.manifests.iter().fold(Sha256::new(), |hasher, manifest| hasher.chain_update(&manifest.text)).finalize();
    let value = format!("{}-{}", variables.value(DISCRIMINATOR).unwrap_or_default(), &format!("{digest:x}")[..8]);
    variables.set(Setting::new(DISCRIMINATOR, value, span, Layer::HashSuffix));
    Ok(variables)
}
