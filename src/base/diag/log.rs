//! The decisions of a run, for `--verbose`.

/// Receives the lines that `--verbose` prints. The default log discards them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Log(Option<fn(&str)>);

impl Log {
    pub fn to(write_line: fn(&str)) -> Self {
        Self(Some(write_line))
    }

    pub fn is_on(self) -> bool {
        self.0.is_some()
    }

    /// Writes a line. The closure that builds the line is called only if the log is on.
    pub fn note(self, line: impl FnOnce() -> String) {
        if let Some(write_line) = self.0 {
            write_line(&line());
        }
    }
}
