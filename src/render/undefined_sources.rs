//! Handles a source that no unit defines and that is not this repository. Its units must not silently drop out of a
//! run.

use foldhash::HashSet;

use super::config::FILE_NAME;
use super::{ForeignSources, Outcome, Project, Reason, Rendering, Unit, UnitOutcome};
use crate::base::diag::{Code, Severity};
use crate::data::kube::Identity;
use crate::engines::flux::SourceRef;

impl Project {
    /// Whether the user says that `source` is made elsewhere.
    pub(super) fn is_external(&self, unit: &Unit, source: &SourceRef) -> bool {
        let identity = Identity::new(&unit.key.cluster, "", &source.kind, &source.namespace, &source.name);
        self.externals(&unit.key.cluster.name).iter().any(|external| external.is(&identity))
    }

    /// Turns each undefined source into an error, except in a cluster where a unit without output might define the
    /// source.
    pub(super) fn refuse_undefined_sources(&self, rendering: &mut Rendering) {
        if self.request.input.clusters.is_none() || self.request.input.foreign_sources == ForeignSources::LeftOut {
            return;
        }
        let lacks_its_source = |unit: &UnitOutcome| matches!(&unit.outcome, Outcome::NotRendered(Reason::Lacks(warning)) if warning.code == Code::UndefinedSource);
        let may_define_one = |unit: &&UnitOutcome| {
            unit.rendered().is_none() && !unit.unit.key.kind.is_chart() && !lacks_its_source(unit)
        };
        let incomplete: HashSet<_> =
            rendering.units.iter().filter(may_define_one).map(|unit| unit.unit.key.cluster.name.clone()).collect();
        for UnitOutcome { unit, outcome, .. } in rendering.units.iter_mut().filter(|unit| lacks_its_source(unit)) {
            if let (Outcome::NotRendered(Reason::Lacks(warning)), Some(source)) = (&*outcome, unit.source())
                && !incomplete.contains(&unit.key.cluster.name)
                && !self.is_external(unit, &source)
            {
                let mut error = warning.clone().with_help(format!(
                    "no unit defines it; in {FILE_NAME}, say where it is with `sources: {{{source}: FOLDER}}`, \
                     or that it is made elsewhere with `external: [{source}]`"
                ));
                error.severity = Severity::Error;
                *outcome = Outcome::Failed(vec![error]);
            }
        }
    }
}
