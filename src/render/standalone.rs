//! `build`: one kustomization without a unit, and substitution if variables are given.

use std::sync::Arc;

use super::{Request, overrides};
use crate::diag::{Diagnostic, Result};
use crate::environment::Environment;
use crate::flux::{self, Substitution, Variables};
use crate::kube::{Manifest, OutputBudget};
use crate::kustomize::{self, Builder};
use crate::source::{Disk, Tree};
use crate::yaml;

/// What `build` is asked for.
pub struct BuildRequest {
    /// A folder or a repository URL.
    pub target: String,
    pub options: kustomize::Options,
    /// For a file of its own, kustomize prints an object without its usual trip through text.
    pub is_for_folder: bool,
    /// Only its folder, variables, syntax and strictness count here.
    pub common: Request,
}

pub fn build(request: &BuildRequest, environment: &Arc<Environment>) -> Result<Vec<Manifest>, Vec<Diagnostic>> {
    let (common, files) = (&request.common, &environment.files);
    let builder = Builder::new(environment.clone(), Tree::unconfined(Arc::new(Disk)), request.options.clone());
    let mut variables = Variables::default();
    overrides::read(common, &builder.tree, files)?.into_iter().for_each(|setting| variables.set(setting));
    variables.check_names()?;
    let mut built = builder.build_target(&common.current_folder, &request.target)?;
    if request.is_for_folder {
        for object in &mut built.objects {
            object.edit(|node| {
                yaml::forget_styles(node);
                Ok(())
            })?;
        }
    }
    // With the caches gone the trees are no longer shared, and are finished in place.
    drop(builder);
    let substitution = Substitution {
        variables: &Ok(variables),
        syntax: common.variables.syntax.unwrap_or_default(),
        unset: common.variables.unset,
        sops: common.sops,
        unknown: common.variables.unknown,
        files,
    };
    let substitutes = common.variables.gives_any() || common.variables.syntax.is_some();
    Ok(flux::post_build(built.objects, substitutes.then_some(&substitution), &OutputBudget::default())?.0)
}
