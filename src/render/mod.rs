//! From inputs to an outcome for every unit.
//!
//! `project` reads the inputs into units. `walk` renders them in rounds, each by its module in `kinds`, which reads
//! objects from the `store` and files from `sources`. `selection` and `blame` then decide what the caller is told.

mod blame;
mod config;
mod crds;
mod defaults;
mod discovery;
mod inputs;
mod kinds;
mod makers;
mod order;
mod outcome;
mod overrides;
mod plan;
mod project;
mod rendered;
mod request;
mod selection;
mod sources;
mod standalone;
mod store;
mod unit;
mod walk;

pub use discovery::NO_CLUSTERS;
pub use inputs::DEFAULT_INPUTS;
pub use order::{Order, arrange};
pub use outcome::{Outcome, Reason, Rendering, Role, Tally, UnitOutcome};
pub use project::{NO_UNITS, Project};
pub use rendered::Rendered;
pub use request::{
    Charts, Depth, ForeignSources, History, Input, InputSettings, Mirror, MissingSource, Others, Purpose, Request,
    SourceMapping, VariableSettings,
};
pub use selection::Selection;
pub use standalone::{BuildRequest, build};
pub use unit::{Kind, Unit, UnitKey};
