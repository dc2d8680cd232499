//! Takes the units of a run in dependency order, and independent ones together.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::kubectl::MOST_PROCESSES;
use super::session::Session;
use super::task::Task;
use super::{Ending, Mode};
use crate::base::diag::Diagnostic;
use crate::files::vfs::describe;

/// For work that only reads, and so needs no order. The results are in the order of `tasks`.
pub fn side_by_side<'a, T: Send + Sync>(tasks: &'a [Task<'a>], work: impl Fn(&'a Task<'a>) -> T + Sync) -> Vec<T> {
    let results: Vec<OnceLock<T>> = tasks.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work_off = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for at in indexes.take_while(|at| *at < tasks.len()) {
            results[at].get_or_init(|| work(&tasks[at]));
        }
    };
    std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        for _ in 1..tasks.len().min(MOST_PROCESSES) {
            std::thread::Builder::new().spawn_scoped(scope, work_off).ok();
        }
        work_off();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Gives `run` the index of each selected unit whose turn has come, and returns the endings of the selected units.
///
/// Each unit has its own thread, since it spends its time waiting. A dry run starts no threads, so that its plan is
/// always in the same order.
pub fn in_order(tasks: &[Task], session: &Session, run: &(dyn Fn(usize) -> Ending + Sync)) -> Vec<Ending> {
    let endings: Vec<OnceLock<Ending>> = tasks.iter().map(|_| OnceLock::new()).collect();
    let take_turn = |at: usize| {
        let _release_dependents = FailOnPanic(&endings[at]);
        let task = &tasks[at];
        let obstacle = task.after.iter().find(|before| *endings[**before].wait() != Ending::Succeeded);
        let ending = match obstacle {
            // The order holds through a unit that is not selected.
            None if !task.is_selected() => Ending::Succeeded,
            None => run(at),
            Some(before) => {
                if task.is_selected() {
                    let (unit, before) = (&task.unit.label, &tasks[*before].unit.label);
                    session.reporter.print(&[format!("{unit}: not started, since it waits for {before}")]);
                }
                Ending::NotStarted
            }
        };
        endings[at].get_or_init(|| ending);
    };
    std::thread::scope(|scope| {
        for (at, task) in tasks.iter().enumerate() {
            if session.options.mode == Mode::DryRun {
                take_turn(at);
            } else if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, move || take_turn(at)) {
                let error = Diagnostic::general(format!("cannot start a thread: {}", describe(&error)));
                session.reporter.error(error.in_unit(&task.unit.label));
                endings[at].get_or_init(|| Ending::Failed);
            }
        }
    });
    tasks.iter().zip(&endings).filter(|(task, _)| task.is_selected()).map(|(_, ending)| *ending.wait()).collect()
}

/// Marks a unit as failed if its thread panics. Otherwise the dependent units would wait for ever.
struct FailOnPanic<'a>(&'a OnceLock<Ending>);

impl Drop for FailOnPanic<'_> {
    fn drop(&mut self) {
        self.0.get_or_init(|| Ending::Failed);
    }
}
