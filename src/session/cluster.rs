//! Renders units for the commands that talk to a cluster.

use super::{Failure, Inspected, Output, RenderOptions, Session, Validation};
use crate::base::diag::Diagnostic;
use crate::engines::flux::sops;
use crate::render::{Applications, Charts, Delivery, Others, Project, Request};

impl Session {
    /// Renders and checks the objects that `apply` sends.
    pub fn render_to_apply(&self) -> Result<Output, Failure> {
        let mut request = self.without_charts(self.request_for_applying())?;
        request.delivery = Delivery::Apply;
        if matches!(request.sops, sops::Policy::Mask | sops::Policy::Keep | sops::Policy::Skip) {
            let message =
                "--sops mask, keep and skip cannot be applied: the cluster would lose the values of its Secrets";
            return Err(Diagnostic::general(message).into());
        }
        // A stand-in is made up, so nothing that was rendered from one may reach a cluster.
        if let Some(config) = &mut request.input.config {
            config.stand_ins.clear();
        }
        self.render_request(request, RenderOptions { validation: Validation::Full, ..RenderOptions::default() })
    }

    /// Loads the units for a command that only looks for their objects in a cluster. It sends no value, so none has to
    /// be known. The units that are not selected tell which objects are shared.
    pub fn load_to_find_objects(&self) -> Result<Project, Failure> {
        self.load_one_cluster(Request { others: Others::Always, ..self.without_charts(self.request_for_reading())? })
    }

    /// Renders the units whose runs `status` looks up. Fingerprints leave secret values out, so it needs no key.
    pub fn render_to_find_runs(&self) -> Result<Inspected, Failure> {
        let request = self.without_charts(self.request_for_reading())?;
        Ok(Inspected::of(self.load_one_cluster(Request {
            others: Others::Always,
            delivery: Delivery::Apply,
            ..request
        })?))
    }

    /// For a command that acts for units, and so leaves the objects of a chart to helm-controller.
    pub(super) fn without_charts(&self, request: Request) -> Result<Request, Failure> {
        if self.settings.charts == Some(Charts::Rendered) {
            let message = "--helm cannot be used here: helm-controller installs and removes a HelmRelease's objects";
            return Err(Diagnostic::general(message).with_help("to see them, use `unitize render --helm`").into());
        }
        if self.settings.applications == Applications::Rendered {
            return Err(applied_by_argocd().into());
        }
        Ok(Request { charts: Charts::LeftOut, applications: Applications::LeftOut, ..request })
    }
}

fn applied_by_argocd() -> Diagnostic {
    let message = "--argocd cannot be used here: Argo CD applies and removes the objects of an Application";
    Diagnostic::general(message).with_help("to see them, use `unitize render --argocd`")
}
