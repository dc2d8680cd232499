//! Renders a project, and gathers what became of each unit.

use super::Project;
use crate::base::diag::{Result, counted};
use crate::render::plan::Plan;
use crate::render::reads::Reads;
use crate::render::unused_settings;
use crate::render::walk::{self, Attempts, Visit};
use crate::render::{CommonUnits, Outcome, Reason, Rendering, Role, Turn, UnitOutcome, blame, pipe};

impl Project {
    pub fn render(&self) -> Rendering {
        self.render_with(&|_| {})
    }

    pub fn render_with(&self, visit: Visit) -> Rendering {
        self.finish(walk::run(self, None, visit))
    }

    /// Renders one side of a diff.
    pub fn render_sharing(&self, common: Option<(&CommonUnits, Turn)>) -> Rendering {
        self.finish(walk::run(self, common, &|_| {}))
    }

    fn finish(&self, walked: Result<(Plan, Attempts)>) -> Rendering {
        let mut rendering = match walked {
            Ok((plan, attempts)) => {
                let reads = Reads::of(&plan, &attempts);
                Rendering { reads, ..blame::gather(self, &plan, attempts) }
            }
            Err(error) => Rendering::failed_with(vec![error]),
        };
        rendering.place_errors(&self.environment);
        self.refuse_undefined_sources(&mut rendering);
        rendering.warnings.extend(unused_settings::find(self, &rendering));
        rendering.unmatched.splice(..0, self.unmatched.iter().cloned());
        rendering.run_errors.extend(self.search_errors.iter().cloned());
        rendering.warnings.splice(..0, self.warnings.iter().cloned().chain(self.environment.take_warnings()));
        rendering.warnings.extend(pipe::warnings(self, &rendering));
        for unit in &rendering.units {
            self.request.log.note(|| decision(unit));
        }
        rendering
    }
}

/// What `--verbose` says of a unit.
fn decision(UnitOutcome { unit, role, outcome }: &UnitOutcome) -> String {
    let outcome = match outcome {
        Outcome::Rendered(rendered) => {
            let source = unit.source().filter(|source| !source.name.is_empty());
            let of_source = source.map(|source| format!(" of {source}")).unwrap_or_default();
            let from = rendered.secrets.screen(&format!("{}{of_source}", rendered.flux_path()));
            format!("{} from {from}", counted(rendered.manifests.len(), "object"))
        }
        Outcome::Failed(_) => "failed".into(),
        Outcome::NotRendered(Reason::Lacks(warning)) => warning.message.clone(),
        Outcome::NotRendered(Reason::WaitsFor(other)) => format!("waits for `{other}`, which has no output"),
        Outcome::NotRendered(Reason::NotNeeded) => "not needed".into(),
    };
    let role = match role {
        Role::Selected => "",
        Role::Blocking => " (not selected, but a selected unit needs it)",
        Role::Background => " (not selected)",
        Role::Skipped => " (left out by --skip)",
    };
    let label = &unit.label;
    let cluster = label.cluster().map(|cluster| format!(" in {cluster}")).unwrap_or_default();
    format!("{}/{}/{label}{cluster}: {outcome}{role}", label.kind, label.namespace)
}
