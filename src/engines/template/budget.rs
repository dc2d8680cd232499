//! Bounds on what the templates of one chart or string may cost. They count work, not time, so that they hold alike on every machine.
//!
//! A unit of work is about a nanosecond, and each byte that is kept costs at least two. So one counter bounds both time
//! and memory.

use std::cell::Cell;

use super::map::Entry;
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic};
use crate::base::limits;

pub(super) const RUNAWAY: &str = "the template does too much work; look for a runaway loop or recursion";

/// The longest string, and the longest output of one template.
pub const TEXT_BYTES: usize = 64 << 20;
/// Blocks, calls and includes that are open at once. Helm lets a template include itself 1,000 times.
pub const DEPTH: usize = 4000;

/// The work of evaluating one expression.
pub const STEP: usize = 12;
/// The work of reading or making one byte.
pub const BYTE: usize = 2;
/// The work of making or printing one item of a list or map.
pub const ITEM: usize = 96;
/// The work of keeping a new list or map, without its items.
pub const COLLECTION: usize = 2 * ITEM;
/// The work of copying and keeping one entry of a map.
const ENTRY: usize = size_of::<Entry>() * BYTE;
/// The allocator may round the entries of a larger map up to twice their size.
const SMALL_MAP: usize = 4096;
/// The allocator may round a longer text up by a quarter.
const SHORT_TEXT: usize = 256;

/// How much work is done between two charges to the budget of the run.
const SLICE: usize = 4_000_000;
/// Enough for a key of 4096 bits and two smaller ones, or for ten password hashes.
const FREE_FOR_KEYS: usize = 200_000_000;

#[derive(Clone, Copy)]
pub struct Work(pub(super) usize);

impl Work {
    /// The work that all templates of one release may do together.
    pub const CHART: Self = Self(1_500_000_000);
    /// The work that one templated string of a units file may do.
    pub const STRING: Self = Self(200_000_000);
    /// A small budget, so that a runaway template ends quickly in a test.
    #[cfg(any(test, feature = "fuzzing"))]
    pub const BRIEF: Self = Self(20_000_000);
}

/// The work that is left to one chart or string. It is charged to an account of the run in slices, so that a step touches
/// nothing that threads share.
pub struct Budget {
    /// What is left of the current slice.
    left: Cell<usize>,
    /// The size of the current slice.
    slice: Cell<usize>,
    /// What is left after the current slice.
    reserve: Cell<usize>,
    /// How much work the account is not charged for, unless the templates turn out to be a runaway.
    free: Cell<usize>,
    /// The part of `free` that has been used.
    forgiven: Cell<usize>,
    /// How much more of the work for keys and password hashes is free.
    free_for_keys: Cell<usize>,
    account: Option<Account>,
}

impl Drop for Budget {
    fn drop(&mut self) {
        // An account remembers its refusal, and whoever has opened the account reports that.
        self.charge(self.slice.get() - self.left.get());
    }
}

impl Budget {
    pub fn new(work: Work) -> Self {
        let (slice, free, forgiven) = (work.0.min(SLICE), Cell::new(0), Cell::new(0));
        let (reserve, free_for_keys) = (Cell::new(work.0 - slice), Cell::new(FREE_FOR_KEYS));
        Self { left: Cell::new(slice), slice: Cell::new(slice), reserve, free, forgiven, free_for_keys, account: None }
    }

    /// Makes the work count in the budget of a run, but for the first `free` units.
    pub fn charge_to(&mut self, account: &Account, free: usize) {
        self.account = Some(account.clone());
        self.free.set(free);
    }

    /// Spends `work`, and returns whether any budget is left.
    #[inline]
    pub fn affords(&self, work: usize) -> bool {
        let left = self.left.get();
        if work < left {
            self.left.set(left - work);
            return true;
        }
        self.take_next_slice(work)
    }

    #[cold]
    fn take_next_slice(&self, work: usize) -> bool {
        let done = self.slice.take() - self.left.get();
        let mut rest = (self.left.take() + self.reserve.take()).saturating_sub(work);
        if rest == 0 {
            // Nothing is free for a runaway. The work that it now asks for is never done, and so is not charged.
            self.free.set(0);
            self.charge(done + self.forgiven.take());
        } else if !self.charge(done + work) {
            rest = 0;
        }
        let slice = rest.min(SLICE);
        self.slice.set(slice);
        self.left.set(slice);
        self.reserve.set(rest - slice);
        rest > 0
    }

    /// Returns whether the run can go on.
    fn charge(&self, work: usize) -> bool {
        let free = work.min(self.free.get());
        self.free.set(self.free.get() - free);
        self.forgiven.set(self.forgiven.get() + free);
        self.account.as_ref().is_none_or(|account| account.spend(work - free).is_ok())
    }

    /// Spends work on a key or a password hash. Even a small chart may make a few, so those are free for the run.
    pub fn spend_on_key(&self, work: usize) -> Result<(), String> {
        let free = work.min(self.free_for_keys.get());
        self.free_for_keys.set(self.free_for_keys.get() - free);
        self.free.set(self.free.get() + free);
        self.spend(work)
    }

    #[inline]
    pub fn spend(&self, work: usize) -> Result<(), String> {
        if self.affords(work) { Ok(()) } else { Err(runaway()) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// Once the budget is spent every step fails, so that is the cause of whatever error ended the run.
    pub fn classify(&self, error: Diagnostic) -> Diagnostic {
        if !self.is_spent() {
            return error;
        }
        let mut error = error.with_code(Code::WorkLimit);
        error.message = runaway();
        error
    }

    /// Charges the budget for a string. Functions that can multiply their input ask before they allocate.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<(), String> {
        fits(bytes)?;
        self.spend(bytes * BYTE)
    }

    /// Checks the length of a text that a function has given, and charges for the room that a long one may waste.
    #[inline]
    pub fn keep_text(&self, bytes: usize) -> Result<(), String> {
        if bytes <= SHORT_TEXT { Ok(()) } else { fits(bytes).and_then(|()| self.spend(bytes * BYTE)) }
    }

    /// Charges the budget for handling `count` values.
    pub fn visit_all(&self, count: usize) -> Result<(), String> {
        self.spend(count.saturating_mul(ITEM))
    }

    /// Charges the budget for copying or comparing the `count` entries of a map.
    #[inline]
    pub fn copy_entries(&self, count: usize) -> Result<(), String> {
        self.spend(count.saturating_mul(if count > SMALL_MAP { 2 * ENTRY } else { ENTRY }))
    }

    /// Charges the budget for one value of a walk, `depth` levels down.
    #[inline]
    pub fn visit(&self, depth: usize) -> Result<(), String> {
        nests(depth).and_then(|()| self.spend(ITEM))
    }
}

#[inline]
pub fn nests(depth: usize) -> Result<(), String> {
    if depth > limits::NESTING { Err(too_deep()) } else { Ok(()) }
}

#[inline]
pub fn fits(bytes: usize) -> Result<(), String> {
    if bytes > TEXT_BYTES { Err(too_long()) } else { Ok(()) }
}

#[cold]
fn runaway() -> String {
    RUNAWAY.into()
}

#[cold]
pub fn too_long() -> String {
    format!("the result is larger than {} MiB", limits::in_mib(TEXT_BYTES))
}

#[cold]
pub fn too_deep() -> String {
    format!("a value is nested more than {} levels deep, or contains itself", limits::NESTING)
}
