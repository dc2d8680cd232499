//! The public API, on top of the session. Everything else in the crate is private.

mod chart;
mod diff;
mod message;
mod output;
mod renderer;

use std::path::Path;

pub use chart::Chart;
pub use diff::{Change, Diff, FieldChange};
pub use message::{Error, Location, Message, Severity};
pub use output::{Findings, Object, Output};
pub use renderer::Renderer;

use crate::base::threads;
use crate::engines::kustomize;
use crate::files::vfs;
use crate::render::Printing;
use crate::session::{self, Settings};

/// Builds the kustomization in a folder, as `kustomize build` does without flags.
///
/// # Errors
/// If kustomize would fail, or the tree needs a plugin or Helm.
pub fn build(folder: impl AsRef<Path>) -> Result<Output, Error> {
    let target = folder.as_ref().to_string_lossy().into_owned();
    on_own_threads(|| {
        let settings = Settings { current_folder: vfs::current_folder().map_err(Error::of)?, ..Settings::default() };
        let options = kustomize::Options { restricts_loading: true, sorts: true, ..Default::default() };
        let built = session::build(&settings, target, options, Printing::OneStream);
        let files = &built.environment.files;
        let manifests = built.manifests.map_err(|errors| Error::new(&errors, files))?;
        let objects = manifests.iter().map(|manifest| Object::new(manifest, None)).collect();
        Ok(Output { objects, warnings: Message::all(&built.warnings, files) })
    })
}

/// The caller's thread may have too small a stack for deeply nested input.
fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    threads::with_pool(None, work).map_err(Error::of)?
}
