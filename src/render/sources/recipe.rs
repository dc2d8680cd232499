//! Describes what an artifact is made of, and builds the artifact.

use std::path::PathBuf;
use std::sync::Arc;

use super::spec::{CopyOperation, Include, OutputArtifact, SourceSpec};
use super::staging::Staging;
use super::{Artifact, Sources, copy};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Spanned, Str, bail};
use crate::files::vfs::{Composed, Ignore, Kind, Source, Sparse, Tree, Unfetched, paths};

const COMPOSED_BYTE_WORK: usize = 11;

/// What an artifact is made of. Two artifacts with equal recipes have the same files, and so share their caches, even
/// between clusters.
#[derive(PartialEq, Eq, Hash)]
pub enum Recipe {
    Checkout {
        /// The root, as it is shown.
        place: PathBuf,
        root: PathBuf,
        ignore: Str,
        sparse_checkout: Vec<Str>,
        includes: Vec<(Result<usize, Unfetched>, Str, Str)>,
    },
    Generated(Str, Vec<(usize, CopyOperation)>),
}

/// The files of a source before its `ignore`, `include` and `sparseCheckout` are applied.
#[derive(Clone)]
pub struct Checkout {
    pub files: Arc<dyn Source>,
    pub root: PathBuf,
}

/// The artifact that an entry of `include` names, or why the run does not have it.
pub type Included = Result<Arc<Artifact>, Unfetched>;

impl Sources {
    /// Applies `spec` to a checkout. `included` has one item for each of `spec.includes`.
    pub(super) fn filter(
        &self,
        checkout: Checkout,
        spec: &SourceSpec,
        included: &[Included],
        account: &Account,
    ) -> Result<Arc<Artifact>> {
        let Checkout { mut files, root } = checkout;
        let includes = || included.iter().zip(&spec.includes);
        let describe = |(included, include): (&Included, &Spanned<Include>)| {
            (included.as_ref().map(Artifact::id).map_err(Clone::clone), include.from.clone(), include.target().clone())
        };
        let recipe = Recipe::Checkout {
            place: files.shown(&root),
            root: root.clone(),
            ignore: spec.ignore_patterns().into(),
            sparse_checkout: spec.sparse_checkout.clone(),
            includes: includes().map(describe).collect(),
        };
        self.cached(recipe, account, || {
            let ignore = Ignore::UserPatterns(spec.ignore_patterns());
            if !spec.sparse_checkout.is_empty() {
                let folders = spec.sparse_checkout.iter().map(|folder| paths::join_clamped(&root, folder)).collect();
                files = Arc::new(Sparse { whole: files, folders });
            }
            if included.is_empty() {
                return Ok(self.artifact(root.clone(), Tree::of_artifact(files, root, ignore), 0));
            }
            self.compose(Composed::over(files, root), ignore, account, |composed| {
                includes().try_for_each(|(included, include)| add_include(composed, included, include))
            })
        })
    }

    /// Builds a generated artifact. `inputs` has one item for each of `output.copies`.
    pub(super) fn generate(
        &self,
        output: &OutputArtifact,
        inputs: &[Arc<Artifact>],
        account: &Account,
    ) -> Result<Arc<Artifact>> {
        let copies = || inputs.iter().zip(&output.copies);
        let steps = copies().map(|(input, copy)| (input.id(), copy.value.clone())).collect();
        self.cached(Recipe::Generated(output.name.clone(), steps), account, || {
            let empty = Composed::empty(format!("<ExternalArtifact {}>", output.name));
            self.compose(empty, Ignore::Defaults, account, |composed| {
                copies().try_for_each(|(input, operation)| copy::apply(operation, input, composed))
            })
        })
    }

    /// The run keeps each artifact, and pays for it once.
    fn cached(
        &self,
        recipe: Recipe,
        account: &Account,
        make: impl FnOnce() -> Result<Arc<Artifact>>,
    ) -> Result<Arc<Artifact>> {
        let artifact = self.artifacts.get_or_try(recipe, make)?;
        if artifact.size > 0 {
            account.keep_shared(artifact.id(), artifact.size)?;
        }
        Ok(artifact)
    }

    fn compose(
        &self,
        mut composed: Composed,
        ignore: Ignore,
        account: &Account,
        fill: impl FnOnce(&mut Composed) -> Result<()>,
    ) -> Result<Arc<Artifact>> {
        let (filled, root, size) = (fill(&mut composed), composed.root.clone(), composed.size());
        if let Err(error) = filled {
            // A failure is not cached, so each unit that needs the artifact does this work again.
            return account.spend(size * COMPOSED_BYTE_WORK).and(Err(error));
        }
        Ok(self.artifact(root, Tree::of_composed(composed, ignore), size))
    }
}

impl Include {
    fn target(&self) -> &Str {
        if self.to.is_empty() { &self.repository.name } else { &self.to }
    }
}

/// source-controller renames the included folder into place, so it never merges.
fn add_include(composed: &mut Composed, included: &Included, include: &Spanned<Include>) -> Result<()> {
    let (span, to) = (include.span, paths::join_clamped(&composed.root, include.target()));
    let is_taken = match composed.kind(&to) {
        Ok(Kind::Folder) => true,
        Ok(_) => included.as_ref().is_ok_and(|from| {
            from.tree().resolve(&paths::join_clamped(&from.root, &include.from)).is_ok_and(|found| found.is_folder)
        }),
        Err(_) => false,
    };
    if is_taken {
        bail!(span, "`{}` exists already, and `include` does not merge into it", include.target());
    }
    match included {
        Ok(from) => Staging { from, into: composed, span, is_excluded: &|_| false }
            .copy(&paths::join_clamped(&from.root, &include.from), &to),
        Err(unfetched) => {
            composed.add_unfetched(&to, unfetched.clone()).map_err(|error| Diagnostic::error(span, error.to_string()))
        }
    }
}
