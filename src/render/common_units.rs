//! Renders a unit once for both sides of a diff, if it reads nothing that differs between them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::kinds::{self, Context, RenderResult};
use super::store::{Read, Reader, Store};
use super::{Project, Rendered, Unit, UnitKey};
use crate::base::budget::Account;
use crate::files::vfs::Common;

/// The units that the two sides of a diff have in common.
pub struct CommonUnits {
    /// It has the settings that both sides have, and only the files on which they agree.
    project: Project,
    kept: Mutex<HashMap<UnitKey, Vec<Kept>>>,
}

/// Which of the two sides is being rendered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    First,
    Second,
}

/// One attempt of the first side.
struct Kept {
    rendered: Rendered,
    folder: Option<PathBuf>,
    reads: Vec<Read>,
}

impl CommonUnits {
    /// `None` if the sides start from different objects or settings. Their environments must share their spans.
    pub fn between(first: &Project, second: &Project) -> Option<Self> {
        if !Common::IS_AVAILABLE || !first.starts_like(second) {
            return None;
        }
        let disk = Common([first, second].map(|side| side.environment.disk_for_scanning()));
        let project = Common::attempt(|| first.on_other_disk(Arc::new(disk)))?.ok()?;
        Some(Self { project, kept: Mutex::default() })
    }

    /// One attempt to render `unit`, and what it read of `store`. `None` if it needs a file that differs.
    pub(super) fn render(
        &self,
        turn: Turn,
        unit: &Arc<Unit>,
        store: &Store,
        account: &Account,
    ) -> Option<(RenderResult, Vec<Read>)> {
        if turn == Turn::Second
            && let Some(Kept { rendered, folder, reads }) = self.take(unit, store)
        {
            self.project.request.log.note(|| format!("`{}` is the same on both sides", unit.label));
            let result = Ok(Rendered { unit: unit.clone(), ..rendered });
            return Some((RenderResult { result, folder }, store.ask_again(&reads)));
        }
        let context = Context { project: &self.project, store: Reader::new(store), account };
        let tried = Common::attempt(|| kinds::render(&context, unit))?;
        let reads = context.store.into_reads();
        // A failure is not kept, since its message must point into the files of its own side.
        if let (Turn::First, Ok(rendered)) = (turn, &tried.result) {
            let kept = Kept { rendered: rendered.clone(), folder: tried.folder.clone(), reads: reads.clone() };
            self.kept().entry(unit.key.clone()).or_default().push(kept);
        }
        Some((tried, reads))
    }

    /// The attempt of the first side that had the same definition, and the same answers from its store.
    fn take(&self, unit: &Unit, store: &Store) -> Option<Kept> {
        // The file that defines a unit can decide which folder its source stands for.
        let file_of = |unit: &Unit| self.project.files().path(unit.span);
        let fits = |Kept { rendered: Rendered { unit: other, .. }, reads, .. }: &Kept| {
            other.has_same_object(unit)
                && other.ancestry == unit.ancestry
                && file_of(other) == file_of(unit)
                && store.still_answers(reads)
        };
        // The list is taken out, so that other threads need not wait for the comparison.
        let mut attempts = self.kept().remove(&unit.key)?;
        let found = attempts.iter().position(fits).map(|at| attempts.swap_remove(at));
        if !attempts.is_empty() {
            self.kept().insert(unit.key.clone(), attempts);
        }
        found
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<UnitKey, Vec<Kept>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
