//! The files that two versions of a repository have in common.

use std::ffi::OsString;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source};

/// A file system that answers only where its two versions agree. So whatever is computed from it holds for both.
///
/// Any other question abandons the work that asked it, by unwinding to [`Common::attempt`]. An error would not do:
/// callers take some errors for an answer, such as that an optional file is absent, and cache what follows from it.
pub struct Common(pub [Arc<dyn Source>; 2]);

/// The payload of the unwinding.
struct VersionsDiffer;

impl Common {
    /// A program that is built to abort on a panic cannot unwind.
    pub const IS_AVAILABLE: bool = cfg!(panic = "unwind");

    /// The result of `work`, or `None` if it asked a `Common` about something that the versions disagree on.
    pub fn attempt<T>(work: impl FnOnce() -> T) -> Option<T> {
        // The caches that `work` shares take only finished results, so they are sound after it is abandoned.
        match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => Some(result),
            Err(payload) if payload.is::<VersionsDiffer>() => None,
            Err(payload) => panic::resume_unwind(payload),
        }
    }

    fn agreed<T: PartialEq>(&self, ask: impl Fn(&dyn Source) -> io::Result<T>) -> io::Result<T> {
        match self.0.each_ref().map(|version| ask(version.as_ref())) {
            [Ok(one), Ok(other)] if one == other => Ok(one),
            [Err(one), Err(other)] if one.kind() == other.kind() => Err(one),
            _ => panic::resume_unwind(Box::new(VersionsDiffer)),
        }
    }
}

impl Source for Common {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.agreed(|version| version.kind(path))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.agreed(|version| version.read(path))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.agreed(|version| version.read_link(path))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.agreed(|version| {
            let mut entries = version.list(path)?;
            // No commit has git's own folder, and no unit may read it.
            entries.retain(|(name, _)| name != ".git");
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            Ok(entries)
        })
    }
}
