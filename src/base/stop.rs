//! Lets one thread end another thread's run early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::diag::{Diagnostic, Result};

/// A run tests this flag between units. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct StopFlag(Arc<AtomicBool>);

impl StopFlag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn lower(&self) {
        self.0.store(false, Ordering::SeqCst);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Fails if the flag is raised.
    pub fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Diagnostic::general("the run was stopped")) } else { Ok(()) }
    }
}
