//! The pool that a run works on. No other file names rayon, so no work reaches its global pool, which has small stacks
//! and knows nothing of `--jobs`.

mod search;
mod waits;

use std::cell::Cell;

use rayon::ThreadPoolBuilder;
use rayon::iter::IntoParallelIterator;

use crate::base::diag::{Diagnostic, Result};
use crate::base::limits;
pub use search::find_first;
pub use waits::Waits;

/// `spread`, and the methods of its result.
pub mod prelude {
    pub use rayon::iter::{IndexedParallelIterator as _, ParallelExtend as _, ParallelIterator as _};

    pub use super::spread;
}

thread_local! {
    /// The pool that this thread joins when it first has work to share.
    static PLANNED: Cell<Option<ThreadPoolBuilder>> = const { Cell::new(None) };
}

/// Runs `work` on a pool of its own.
pub fn with_pool<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = builder(threads).build();
    pool.map(|pool| pool.install(work)).map_err(|error| Diagnostic::general(format!("cannot start threads: {error}")))
}

/// Runs `work` on the main thread, and starts the pool only once there is work to share. Starting a pool takes a tenth
/// of the time of a small build.
pub fn with_pool_on_demand<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    // On other systems the main thread's stack is too small.
    if !cfg!(unix) {
        return with_pool(threads, work);
    }
    PLANNED.set(Some(builder(threads).use_current_thread()));
    Ok(work())
}

/// Iterates over `items` on all threads.
pub fn spread<I: IntoParallelIterator>(items: I) -> I::Iter {
    start();
    items.into_par_iter()
}

pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    start();
    rayon::join(first, second)
}

fn pool_size() -> usize {
    start();
    rayon::current_num_threads()
}

fn start() {
    if let Some(planned) = PLANNED.take() {
        // The current thread joins the pool first, so it does the work alone if no other thread can be started.
        std::mem::forget(planned.build());
    }
}

/// The stacks are large enough for the nesting limits.
fn builder(threads: Option<usize>) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(count(threads, address_space())).stack_size(limits::STACK_BYTES)
}

/// The number of threads to start. 0 leaves the number to rayon, which counts the cores only once the pool starts.
fn count(wanted: Option<usize>, address_space: Option<usize>) -> usize {
    let Some(bytes) = address_space else { return wanted.unwrap_or(0).min(limits::THREADS) };
    let wanted = wanted.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    wanted.min(bytes / limits::ADDRESS_BYTES_PER_THREAD).clamp(1, limits::THREADS)
}

/// The cap of `ulimit -v`, if there is one.
fn address_space() -> Option<usize> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok();
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::thread;

    use super::prelude::*;
    use super::*;

    #[test]
    fn the_count_yields_to_the_limits() {
        const GIB: usize = 1 << 30;
        assert_eq!(count(None, None), 0);
        assert_eq!(count(Some(16), None), 16);
        assert_eq!(count(Some(100_000), None), limits::THREADS);
        assert_eq!(count(Some(16), Some(GIB)), 2);
        assert_eq!(count(Some(1), Some(GIB)), 1);
        assert_eq!(count(None, Some(GIB / 8)), 1);
    }

    #[test]
    #[cfg(unix)]
    fn the_pool_starts_with_the_first_shared_work() {
        let work = || (rayon::current_thread_index(), join(rayon::current_num_threads, || ()).0);
        assert_eq!(thread::spawn(move || with_pool_on_demand(Some(3), work).unwrap()).join().unwrap(), (None, 3));
    }

    #[test]
    fn one_thread_does_the_work_if_no_other_can_start() {
        let is_alone = || {
            PLANNED.set(Some(builder(Some(4)).stack_size(usize::MAX / 4).use_current_thread()));
            let workers: Vec<_> = spread(0..1000).map(|_| thread::current().id()).collect();
            workers == [thread::current().id(); 1000]
        };
        assert!(thread::spawn(is_alone).join().unwrap());
    }

    #[test]
    fn no_other_file_names_rayon() {
        let files = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).map(|file| file.unwrap());
        let names_it = |path: &Path| std::fs::read_to_string(path).is_ok_and(|text| text.contains("rayon::"));
        let users: Vec<_> = files.filter(|file| names_it(file.path())).map(|file| file.into_path()).collect();
        assert_eq!(users, [Path::new(env!("CARGO_MANIFEST_DIR")).join(file!())]);
    }
}
