//! Which units were asked for.

use super::Role;
use super::config::FILE_NAME;
use super::plan::Plan;
use crate::base::diag::{Diagnostic, Span, did_you_mean, listed};
use crate::data::kube::LabelSelector;

/// An empty selection selects every unit. A name stands for its unit and all units below it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub names: Vec<String>,
    /// Label selectors, each with its text. A unit's labels must match all of them.
    pub labels: Vec<(String, LabelSelector)>,
    pub skipped: Vec<String>,
    /// The `skip` entries of the settings file, each with its cluster if it is for one cluster only. Naming such a unit
    /// on the command line still selects it.
    pub usually_skipped: Vec<(Option<String>, String)>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.names.is_empty() && self.labels.is_empty() && self.skipped.is_empty()
    }

    /// The role of each unit of the plan.
    pub(super) fn roles(&self, plan: &Plan) -> Vec<Role> {
        let role = |at: usize| {
            let is_below = |names: &[String]| {
                names.iter().any(|name| plan.lineage(at).any(|above| plan.units[above].key.is_named(name)))
            };
            let has_labels = self.labels.iter().all(|(_, selector)| selector.matches(plan.units[at].labels()));
            if is_below(&self.skipped) {
                Role::Skipped
            } else if !has_labels || !self.names.is_empty() && !is_below(&self.names) {
                Role::Background
            } else if self.is_usually_skipped(plan, at) {
                Role::Skipped
            } else {
                Role::Selected
            }
        };
        (0..plan.units.len()).map(role).collect()
    }

    fn is_usually_skipped(&self, plan: &Plan, at: usize) -> bool {
        if self.usually_skipped.is_empty() {
            return false;
        }
        let keys = plan.lineage(at).map(|above| &plan.units[above].key);
        keys.take_while(|key| !self.names.iter().any(|name| key.is_named(name))).any(|key| {
            let is_here = |cluster: &Option<String>| cluster.as_deref().is_none_or(|name| key.cluster.name == name);
            self.usually_skipped.iter().any(|(cluster, name)| is_here(cluster) && key.is_named(name))
        })
    }

    /// An error for each name and selector that fits no unit, since a typo would otherwise pass for success.
    pub(super) fn unmatched(&self, plan: &Plan) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for name in self.names.iter().chain(&self.skipped) {
            if !plan.units.iter().any(|unit| unit.key.is_named(name)) {
                let help = did_you_mean(name, plan.units.iter().map(|unit| unit.label.name.as_str()));
                let help = help.unwrap_or("`unitize list` shows the enabled units".into());
                errors.push(Diagnostic::general(format!("there is no unit `{name}`")).with_help(help));
            }
        }
        if errors.is_empty() && !self.labels.is_empty() && self.roles(plan).iter().all(|role| *role == Role::Background)
        {
            let texts: Vec<_> = self.labels.iter().map(|(text, _)| text.as_str()).collect();
            errors.push(Diagnostic::general(format!("no unit has the labels `{}`", texts.join(","))));
        }
        errors
    }

    /// A warning for each `skip` entry of the settings file that is nearly a unit's name. Any other unmatched entry may
    /// be meant for another input.
    pub(super) fn skipped_in_vain(&self, plan: &Plan) -> Vec<Diagnostic> {
        let misspelt = |(_, name): &(_, String)| {
            let near = did_you_mean(name, plan.units.iter().map(|unit| unit.label.name.as_str()));
            let near = near.filter(|_| !plan.units.iter().any(|unit| unit.key.is_named(name)))?;
            Some(
                Diagnostic::warning(Span::NONE, format!("{FILE_NAME} skips `{name}`, which is no unit"))
                    .with_help(near),
            )
        };
        self.usually_skipped.iter().filter_map(misspelt).collect()
    }

    /// An error for each name that several units of one cluster have.
    pub(super) fn ambiguous(&self, plan: &Plan) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for name in self.names.iter().chain(&self.skipped) {
            // A release often has the name of the unit that produces it. That name then stands for both, and is not
            // ambiguous.
            let is_named = |at: &usize| plan.units[*at].key.is_named(name);
            let is_below_namesake = |at: usize| {
                plan.lineage(at).filter(is_named).any(|above| plan.units[above].key.kind != plan.units[at].key.kind)
            };
            let topmost = (0..plan.units.len()).filter(|at| is_named(at) && !is_below_namesake(*at));
            let mut named: Vec<_> = topmost.map(|at| &plan.units[at]).collect();
            named.sort_by_key(|unit| (&unit.key.cluster, unit.key.kind, &unit.key.namespace));
            let Some(namesakes) =
                named.chunk_by(|one, next| one.key.cluster == next.key.cluster).find(|all| all.len() > 1)
            else {
                continue;
            };
            let is_one_kind = namesakes.iter().all(|unit| unit.key.kind == namesakes[0].key.kind);
            let full_names = namesakes.iter().map(|unit| {
                let kind = if is_one_kind { String::new() } else { format!("{}/", unit.label.kind) };
                format!("{kind}{}/{}", unit.label.namespace, unit.label.name)
            });
            let error = Diagnostic::general(format!("several units are called `{name}`"));
            errors.push(error.with_help(format!("name one of {}", listed(full_names))));
        }
        errors
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::decode::Text;
    use crate::render::unit::testing::unit;
    use Role::{Background, Selected, Skipped};

    fn roles(names: &[&str], labels: &str, skipped: &[&str]) -> Vec<Role> {
        let units =
            [("root", "", "{}"), ("apps", "root", "{tier: app}"), ("web", "apps", "{}"), ("db", "root", "{tier: app}")];
        let plan = Plan::of(units.map(|(name, parent, labels)| unit(name, parent, labels, &[])).into());
        let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let labels = vec![(labels.to_owned(), LabelSelector::parse(&Text::new(labels, Span::NONE)).unwrap())];
        Selection { names: owned(names), labels, skipped: owned(skipped), usually_skipped: Vec::new() }.roles(&plan)
    }

    #[test]
    fn names_reach_the_units_below_and_labels_do_not() {
        assert_eq!(roles(&["apps"], "", &[]), [Background, Selected, Selected, Background]);
        assert_eq!(roles(&[], "", &["apps"]), [Selected, Skipped, Skipped, Selected]);
        assert_eq!(roles(&["web"], "", &["db"]), [Background, Background, Selected, Skipped]);
        assert_eq!(roles(&[], "tier=app", &["db"]), [Background, Selected, Background, Skipped]);
        assert_eq!(roles(&["apps"], "tier=app", &[]), [Background, Selected, Background, Background]);
    }
}
