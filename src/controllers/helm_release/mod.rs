//! One HelmRelease, as helm-controller installs it.
//!
//! An [`Installation`] is all that the templates see: a [`LoadedChart`], the [`Layers`] of values and a cluster's
//! APIs. `renders` keeps what they print, and `objects` takes that through the post-renderers. The resulting
//! [`Release`] answers questions on demand: `origins` says who wrote a field, `marks` what is secret or generated,
//! and `unused` which values have no use.

mod chart;
mod description;
mod fields;
mod installation;
mod marks;
mod objects;
mod origins;
mod predecessor;
mod release;
mod renders;
mod spec;
mod unused;
mod upgrade;
mod values;

pub use chart::{Author, ChartInfo, LoadedChart, Update, VersionSuffix};
pub use description::{DESCRIPTION, links};
pub use installation::{Client, Installation, Printed};
pub use objects::{Finishing, Scope};
pub use origins::{Provenance, UserValue};
pub use predecessor::Predecessor;
pub use release::Release;
pub use renders::Renders;
pub use spec::{API_GROUP, ApplyMethod, ChartSpec, CrdPolicy, ReconcileStrategy, Spec, ValuesReference};
pub use upgrade::{Answers, FoundObject, Refusal};
pub use values::{Hidden, Layer, Layers};
