//! From inputs to rendered units: selection, variable sources, recursion, threads and order.

mod definition;
mod handover;
mod inputs;
mod one_unit;
mod order;
mod overrides;
mod project;
mod request;
mod selection;
mod standalone;
mod trace;
mod walk;

pub use inputs::DEFAULT_INPUTS;
pub use one_unit::Rendered;
pub use order::{Order, arrange};
pub use project::{NO_UNITS, Project, Rendering};
pub use request::{Input, Overrides, Request, SourceMapping};
pub use standalone::{BuildRequest, build};
pub use trace::{Change, Trace};
