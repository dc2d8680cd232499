//! The pool that a run works on.

use std::cell::Cell;

use rayon::ThreadPoolBuilder;

use crate::diag::{Diagnostic, Result};
use crate::limits;

thread_local! {
    /// The pool that this thread joins at `start`.
    static PLANNED: Cell<Option<ThreadPoolBuilder>> = const { Cell::new(None) };
}

/// Runs `work` on a pool of its own.
pub fn with_pool<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = builder(threads).build();
    pool.map(|pool| pool.install(work)).map_err(|error| Diagnostic::general(format!("cannot start threads: {error}")))
}

/// Runs `work` on the main thread, which gets its pool at `start`. Starting one takes a tenth of a small build.
pub fn with_pool_on_demand<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    // Elsewhere the main thread's stack is too small.
    if !cfg!(unix) {
        return with_pool(threads, work);
    }
    PLANNED.set(Some(builder(threads).use_current_thread()));
    Ok(work())
}

/// Must come before parallel work, which would otherwise go to rayon's global pool and its small stacks.
pub fn start() {
    if let Some(planned) = PLANNED.take() {
        // This thread joins first, so it does the work alone if no other can be started.
        std::mem::forget(planned.build());
    }
}

/// The stacks are large enough for the nesting limits.
fn builder(threads: Option<usize>) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(limits::STACK_BYTES)
}
