//! The pool that a run works on.

use rayon::ThreadPoolBuilder;

use crate::diag::{Diagnostic, Result};
use crate::limits;

/// Runs `work` on a pool of its own, whose stacks are large enough for the nesting limits.
pub fn with_threads<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    run(ThreadPoolBuilder::new(), threads, work)
}

/// The main thread joins the pool for good, which saves a small run a thread and its memory.
pub fn with_threads_from_main<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    // Elsewhere its stack is too small.
    let builder = if cfg!(unix) { ThreadPoolBuilder::new().use_current_thread() } else { ThreadPoolBuilder::new() };
    run(builder, threads, work)
}

fn run<T: Send>(builder: ThreadPoolBuilder, threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = builder.num_threads(threads.unwrap_or(0)).stack_size(limits::STACK_BYTES).build();
    pool.map(|pool| pool.install(work)).map_err(|error| Diagnostic::general(format!("cannot start threads: {error}")))
}
