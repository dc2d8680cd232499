//! A ResourceSet of the Flux operator: templates, run once for each set of inputs.
//!
//! `inputs` combines what the providers give, `templates` runs one template, `build` chooses and orders the results,
//! and `copies` fills in what annotations ask for from other objects.

mod build;
mod copies;
mod description;
mod functions;
mod inputs;
mod spec;
mod templates;

pub use build::build;
pub use copies::{Copies, DataSource, awaits_copy};
pub use description::{DESCRIPTION, links};
pub use inputs::{PROVIDER_KIND, Provider};
pub use spec::{API_GROUP, Spec};
