//! Keeps work going while threads wait for the network.
//!
//! The pool has a thread for each core, which is far too few for work that mostly waits. So for each thread that waits,
//! an extra thread (a *stand-in*) is started, which takes on items that no thread has begun. A run that fetches nothing
//! starts no stand-in.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};

use super::prelude::*;
use super::{PLANNED, address_space, builder};
use crate::base::limits;

const MOST_STAND_INS: usize = 32;

/// Counts the threads of a run that are waiting, and the stand-ins that were started for them.
#[derive(Default)]
pub struct Waits {
    counts: Mutex<Counts>,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    waiting: usize,
    stand_ins: usize,
}

/// Calls its function when it is dropped, also during a panic.
struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Waits {
    /// The calling thread counts as waiting until the result is dropped.
    #[must_use]
    pub fn begin(&self) -> impl Sized {
        self.change(|counts| counts.waiting += 1);
        OnDrop(|| self.change(|counts| counts.waiting -= 1))
    }

    /// Maps `items` on the pool and on stand-ins. The results are in the order of the items.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
        // Under `ulimit -v` the pool already has all the threads that fit.
        if items.len() < 2 || address_space().is_some() {
            return spread(items).with_max_len(8).map(work).collect();
        }
        let results: Vec<Mutex<Option<thread::Result<R>>>> = items.iter().map(|_| Mutex::default()).collect();
        let run = |index: usize| {
            // Work that unwinds on a stand-in must reach the caller with its payload, as it does from the pool.
            let result = panic::catch_unwind(AssertUnwindSafe(|| work(&items[index])));
            *results[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        };
        let batch =
            Batch { claimed: items.iter().map(|_| AtomicBool::new(false)).collect(), next: 0.into(), run: &run };
        thread::scope(|scope| {
            // If no thread can be started, the pool does all the work.
            thread::Builder::new().spawn_scoped(scope, || self.start_stand_ins(scope, &batch)).ok();
            let _ending = OnDrop(|| self.change(|_| batch.close()));
            spread(0..items.len()).with_max_len(8).for_each(|index| batch.run_unless_claimed(index));
        });
        let results = results.into_iter().filter_map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner));
        results.map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
    }

    /// Returns once all the items of the batch have been started.
    fn start_stand_ins<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, batch: &'scope Batch) {
        let mut counts = self.counts();
        while batch.is_open() {
            if counts.stand_ins >= counts.waiting.min(MOST_STAND_INS) {
                counts = self.changed.wait(counts).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let thread = thread::Builder::new().stack_size(limits::STACK_BYTES);
            if thread.spawn_scoped(scope, || self.stand_in(batch)).is_err() {
                return;
            }
            counts.stand_ins += 1;
        }
    }

    /// Works through the batch for as long as another thread waits.
    fn stand_in(&self, batch: &Batch) {
        let _leaving = OnDrop(|| self.change(|counts| counts.stand_ins -= 1));
        // A stand-in gets a pool of one thread, so that any parallel work that it starts runs on the stand-in itself.
        PLANNED.set(Some(builder(Some(1)).use_current_thread()));
        while batch.is_open() {
            batch.run_unless_claimed(batch.next.fetch_add(1, Ordering::Relaxed));
            let counts = self.counts();
            if counts.stand_ins > counts.waiting {
                return;
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut Counts)) {
        change(&mut self.counts());
        self.changed.notify_all();
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The items of one `map`. Each is run by the first thread that claims it.
struct Batch<'a> {
    claimed: Vec<AtomicBool>,
    /// The item that a stand-in tries next.
    next: AtomicUsize,
    run: &'a (dyn Fn(usize) + Sync),
}

impl Batch<'_> {
    fn run_unless_claimed(&self, index: usize) {
        if self.claimed.get(index).is_some_and(|claimed| !claimed.swap(true, Ordering::Relaxed)) {
            (self.run)(index);
        }
    }

    fn is_open(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.claimed.len()
    }

    fn close(&self) {
        self.next.store(self.claimed.len(), Ordering::Relaxed);
    }
}
