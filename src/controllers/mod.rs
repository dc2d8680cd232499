//! What each controller does with its kind of unit. No controller uses another.
//!
//! Each controller has a [`Description`]. The layers above ask that, and never which kind a unit is.

pub mod application;
mod description;
mod features;
pub mod helm_release;
pub mod kustomization;
mod lifecycle;
pub mod resource_set;
pub mod units;

pub use description::{Applier, Awaited, Description, Links, Material, Naming};
pub use features::Features;
pub use lifecycle::{Definition, Lifecycle, Occasion, Presence, Removal, Syncs};
