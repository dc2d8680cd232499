//! One HelmRelease, as helm-controller installs it.
//!
//! An [`Installation`] is all that the templates see: a [`LoadedChart`], the [`Layers`] of values and a cluster's
//! APIs. `renders` keeps what they print, and `objects` takes that through the post-renderers. The resulting
//! [`Release`] answers questions on demand: `origins` says who wrote a field, and `unused` which values have no use.

mod chart;
mod installation;
mod objects;
mod origins;
mod probes;
mod release;
mod renders;
mod secrets;
mod spec;
mod unused;
mod upgrade;
mod values;

pub use chart::{Author, ChartInfo, LoadedChart, Update};
pub use installation::{Installation, Printed};
pub use objects::{Finishing, Scope};
pub use origins::{Provenance, UserValue};
pub use release::{PARTLY_KNOWN, Release};
pub use renders::Renders;
pub use spec::{API_GROUP, ChartSpec, CrdPolicy, ReconcileStrategy, Spec, ValuesReference};
pub use values::{Hidden, Layer, Layers};
