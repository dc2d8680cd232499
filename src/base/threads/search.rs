//! A search through slow tests that gives the same answer on any number of threads.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// More threads would mostly test items that come after the answer.
const MOST_THREADS: usize = 8;

/// The first of `items` that passes `test`.
///
/// The search has threads of its own, and no more of them than the pool has. A worker that waits for the pool takes up
/// other work meanwhile, on top of a stack that a template may already have filled.
pub fn find_first<T: Send>(items: impl Iterator<Item = T> + Send, test: impl Fn(&T) -> bool + Sync) -> Option<T> {
    let search = Mutex::new(Search { items: items.enumerate().fuse(), passed: Vec::new() });
    let lock = || search.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || lock().next();
    let work = || {
        while let Some((place, item)) = next() {
            if test(&item) {
                lock().passed.push((place, item));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..super::pool_size().min(MOST_THREADS) {
            // If a thread cannot start, the other threads do its share.
            drop(thread::Builder::new().spawn_scoped(scope, work));
        }
        work();
    });
    // Items are handed out in order, so all that come before one that passed have been tested by now.
    lock().passed.drain(..).min_by_key(|(place, _)| *place).map(|(_, item)| item)
}

struct Search<I: Iterator> {
    items: I,
    passed: Vec<I::Item>,
}

impl<I: Iterator> Search<I> {
    fn next(&mut self) -> Option<I::Item> {
        if self.passed.is_empty() { self.items.next() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::base::threads::with_pool;

    #[test]
    fn the_first_item_wins_when_several_pass_at_once() {
        let all_are_testing = Barrier::new(4);
        let passes = |number: &usize| {
            if *number >= 10 {
                all_are_testing.wait();
            }
            (10..).contains(number)
        };
        // Each of the four threads is held at the barrier with one item, and none is handed another after that.
        for _ in 0..20 {
            assert_eq!(with_pool(Some(4), || find_first(0.., passes)).unwrap(), Some(10));
        }
    }

    #[test]
    fn a_search_ends_with_its_items() {
        assert_eq!(with_pool(Some(3), || find_first(0..100, |_| false)).unwrap(), None);
    }

    #[test]
    fn a_pool_of_one_starts_no_thread() {
        let is_alone = || {
            let own = thread::current().id();
            find_first(0..10_000, |_| thread::current().id() != own).is_none()
        };
        assert!(with_pool(Some(1), is_alone).unwrap());
    }
}
