//! A unit's `run`: when `apply` starts its Job.

use crate::base::diag::{Result, Spanned, bail};
use crate::data::yaml::decode::Text;

/// When a unit's Job is due.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunPolicy {
    /// When the Job's fingerprint differs from the fingerprint of its last successful run.
    #[default]
    OnChange,
    /// Until the Job has succeeded once, whatever changes after that.
    Once,
    Always,
    /// Only when the unit is named.
    Manual,
}

impl RunPolicy {
    const ALL: [Self; 4] = [Self::OnChange, Self::Once, Self::Always, Self::Manual];

    pub fn name(self) -> &'static str {
        match self {
            Self::OnChange => "on-change",
            Self::Once => "once",
            Self::Always => "always",
            Self::Manual => "manual",
        }
    }

    /// A text that is empty after templating gives the default.
    pub(super) fn read(written: &Text) -> Result<Spanned<Self>> {
        if written.is_empty() {
            return Ok(Spanned::new(Self::default(), written.span));
        }
        match Self::ALL.into_iter().find(|policy| policy.name() == written.as_str()) {
            Some(policy) => Ok(Spanned::new(policy, written.span)),
            None => bail!(written.span, "`run` must be on-change, once, always or manual"),
        }
    }
}
