//! Compares the work tree with a base.

use super::{Failure, Session};
use crate::commands::diff::{self, Base, Ignored, Report, Sides};

/// Both sides of a diff.
pub struct Compared {
    pub sides: Sides,
    /// The work tree must render for there to be a report. The base need not.
    pub report: Result<Report, Failure>,
}

impl Session {
    /// `name` is a revision or a folder, and `None` stands for `HEAD`.
    pub fn open_base(&self, name: Option<&str>) -> Result<Base, Failure> {
        Ok(Base::open(name, &self.request, &self.disk)?)
    }

    pub fn diff(&self, base: &Base, ignored: &Ignored) -> Compared {
        let sides = Sides::render(&self.request_for_reading(), base, diff::Unchanged::RenderedOnce);
        let errors = sides.new.rendering.errors();
        let report = if errors.is_empty() {
            diff::compare(&sides, ignored).map_err(Failure::from)
        } else {
            Err(Failure::new(errors, &sides.new.environment))
        };
        Compared { sides, report }
    }
}
