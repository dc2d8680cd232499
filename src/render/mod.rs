//! From inputs to rendered units: selection, variable sources, recursion, threads and order.

mod definition;
mod handover;
mod inputs;
mod one_unit;
mod order;
mod overrides;
mod project;
mod request;
mod selection;
mod standalone;
mod trace;
mod walk;

pub use one_unit::Rendered;
pub use order::{Order, arrange};
pub use project::{NO_UNITS, Project, Rendering};
pub use request::{Input, Overrides, Request, SourceMapping};
pub use standalone::{BuildRequest, build};
pub use trace::{Change, MASK, Trace};

/// Runs `work` on a pool of its own, whose stacks are large enough for the nesting limits.
pub fn with_threads<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> crate::diag::Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .stack_size(crate::limits::STACK_BYTES)
        .build();
    pool.map(|pool| pool.install(work))
        .map_err(|error| crate::diag::Diagnostic::general(format!("cannot start threads: {error}")))
}
