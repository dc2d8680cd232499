//! The units file, converted to Flux specs that keep their spans.

mod checksum;
mod context;
pub mod duration;
mod entry;
mod evaluate;
mod export;
mod file;
mod fingerprint;
mod kube_job;
mod lower;
mod merge;
mod owner;
mod pipe_order;
mod run_policy;
mod shortcuts;
mod starter;
mod templates;
mod unread;

pub use context::Context;
pub use entry::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, UnitEntry, listed_in};
pub use export::{Dependents, Export, shielded};
pub use file::{ReleaseOverrides, UnitsFile, Version, is_units_file};
pub use fingerprint::{Fingerprints, is_workload};
pub use kube_job::Additions;
pub use lower::lower;
pub use owner::{Owner, RELEASE_LABEL, UNIT_LABEL};
pub use pipe_order::{AwaitedJob, PipeOrder, WAIT_CONTAINER, is_list_of_awaited_jobs};
pub use run_policy::RunPolicy;
pub use shortcuts::{Shortcuts, check_schedule};
pub use starter::Starter;
pub use templates::Templates;
