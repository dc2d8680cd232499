//! `build`: one kustomization without a unit, and substitution if variables are given.

use std::sync::Arc;

use super::{Request, overrides};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result};
use crate::data::kube::Manifest;
use crate::data::yaml;
use crate::engines::flux::{self, Substitution, Variables};
use crate::engines::kustomize::{self, Builder};
use crate::files::environment::Environment;
use crate::files::vfs::Tree;

/// Where the objects of a build are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Printing {
    OneStream,
    /// When it writes one file for each object, kustomize skips its usual conversion of the object to text and back.
    FileForEach,
}

/// What `build` is asked for.
pub struct BuildRequest {
    /// A folder or a repository URL.
    pub target: String,
    pub options: kustomize::Options,
    pub printing: Printing,
    /// Only the request's folder, variables, syntax and strictness are used.
    pub common: Request,
}

pub fn build(request: &BuildRequest, environment: &Arc<Environment>) -> Result<Vec<Manifest>, Vec<Diagnostic>> {
    let (common, files) = (&request.common, &environment.files);
    let builder =
        Builder::new(environment.clone(), Tree::unconfined(environment.disk.clone()), request.options.clone());
    let mut variables = Variables::default();
    overrides::read(common, &builder.tree, files)?.into_iter().for_each(|setting| variables.set(setting));
    variables.check_names()?;
    let mut built = builder.build_target(&common.current_folder, &request.target)?;
    if request.printing == Printing::FileForEach {
        for object in &mut built.objects {
            object.edit(|node| {
                yaml::forget_styles(node);
                Ok(())
            })?;
        }
    }
    // Dropping the caches leaves the trees unshared, so that they can be changed in place.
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
    Ok(flux::post_build(built.objects, substitutes.then_some(&substitution), &Account::default())?.0)
}
