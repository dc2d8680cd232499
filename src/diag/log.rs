//! The decisions of a run, for `--verbose`.

/// Where decisions go. The default is nowhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct Log(Option<fn(&str)>);

impl Log {
    pub fn to(write_line: fn(&str)) -> Self {
        Self(Some(write_line))
    }

    pub fn is_on(self) -> bool {
        self.0.is_some()
    }

    /// `line` is called only if somebody listens.
    pub fn note(self, line: impl FnOnce() -> String) {
        if let Some(write_line) = self.0 {
            write_line(&line());
        }
    }
}
