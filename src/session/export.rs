//! Renders the units that `export` turns into Flux Kustomizations.

use super::{Failure, Inspected, Session};
use crate::engines::template::Entropy;
use crate::render::{Delivery, Depth, Purpose, Request};

impl Session {
    /// The units that these produce stay where they are, and a cluster can decrypt what this run cannot. But what a
    /// template makes by chance is frozen into the output and gets applied, so it must be truly random.
    pub fn render_to_export(&self) -> Result<Inspected, Failure> {
        let request = self.without_charts(self.request_for_reading())?;
        let request = Request {
            depth: Depth::Given,
            purpose: Purpose::Applied(Entropy::real()),
            delivery: Delivery::Export,
            ..request
        };
        Ok(Inspected::of(self.load_one_cluster(request)?))
    }
}
