//! From inputs to an outcome for every unit.
//!
//! `project` reads the inputs into units. `walk` renders them in rounds, each by its module in `kinds`, which reads
//! objects from the `store` and files from `sources`. `selection` and `blame` then decide what the caller is told.

mod blame;
mod chart_input;
mod common_units;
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
mod pipe;
mod places;
mod plan;
mod predecessors;
mod project;
mod reads;
mod rendered;
mod request;
mod secret_settings;
mod selection;
mod settings_paths;
mod sources;
mod standalone;
mod store;
mod undefined_sources;
mod unit;
mod unused_settings;
mod upgrades;
mod walk;

pub use chart_input::ChartInputs;
pub use common_units::{CommonUnits, Turn};
pub use config::FILE_NAME as SETTINGS_FILE;
pub use discovery::OUTPUT_INDEX;
pub use inputs::DEFAULT_INPUTS;
pub use order::{Order, arrange};
pub use outcome::{Outcome, Reason, Rendering, Role, UnitOutcome};
pub use places::Places;
pub use predecessors::Predecessors;
pub use project::Project;
pub use reads::{OwnSource, Unfollowed};
pub use rendered::Rendered;
pub use request::{
    Applications, Charts, Delivery, Depth, ForeignSources, History, Input, InputSettings, Mirror, MissingSource,
    Others, Purpose, Request, SourceMapping, VariableSettings,
};
pub use selection::Selection;
pub use sources::{FluxView, Pin};
pub use standalone::{BuildRequest, Printing, build};
pub use unit::{Kind, Unit, UnitKey};
pub use upgrades::{Version, render_upgrades};
