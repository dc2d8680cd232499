//! Which rules count, and against which schemas: the settings file and the user's choices, as a policy for each cluster.

use std::path::Path;

use super::Failure;
use crate::base::diag::{Result, Rule, Span};
use crate::commands::check::{self, Exemption, GivenSchemas, Policies, Policy};
use crate::data::yaml::decode::{Decode, Rules, Text};
use crate::files::vfs::SourceText;
use crate::render::{Input, Project};

/// What the user says about the rules of `check`. It wins over the settings file.
#[derive(Clone, Debug, Default)]
pub struct RuleSettings {
    /// The ids of rules whose findings are left out.
    pub allow: Vec<String>,
    /// The ids of rules whose warnings count as errors, or `warnings` for all.
    pub deny: Vec<String>,
    /// CRDs, or places that have JSON Schemas.
    pub crds: Vec<Input>,
    /// Admission policies that no unit deploys.
    pub policies: Vec<Input>,
}

/// What to do about a file of schemas or policies that cannot be read.
#[derive(Clone, Copy)]
enum Unreadable {
    Refused,
    Skipped,
}

impl Unreadable {
    fn apply<T: Default>(self, result: Result<T>) -> Result<T> {
        match self {
            Self::Refused => result,
            Self::Skipped => Ok(result.unwrap_or_default()),
        }
    }
}

impl RuleSettings {
    pub(super) fn policies(&self, project: &Project) -> Result<Policies, Failure> {
        self.all_policies(project, Unreadable::Refused).map_err(|error| Failure::new(error, &project.environment))
    }

    /// The base may lack a file of schemas or policies that the change adds. What that file finds is then new.
    pub(super) fn policies_of_base(&self, project: &Project) -> Result<Policies, Failure> {
        self.all_policies(project, Unreadable::Skipped).map_err(|error| Failure::new(error, &project.environment))
    }

    fn all_policies(&self, project: &Project, unreadable: Unreadable) -> Result<Policies> {
        let mut shared = Policy::default();
        for input in &self.crds {
            unreadable.apply(add_schemas(&mut shared.schemas, input, project))?;
        }
        for input in &self.policies {
            let read = check::read_policies(input, &project.request.current_folder, &project.environment);
            shared.given_policies.extend(unreadable.apply(read)?);
        }
        let policy = |cluster: &str| self.policy(project, cluster, &shared, unreadable);
        let named = project.clusters.iter().filter(|name| !name.is_empty());
        let by_cluster = named.map(|name| Ok((name.clone(), policy(name)?))).collect::<Result<_>>()?;
        Ok(Policies { overall: policy("")?, by_cluster })
    }

    /// The settings file overall, then for the cluster, then the user's own choices: a later one wins.
    fn policy(&self, project: &Project, cluster: &str, shared: &Policy, unreadable: Unreadable) -> Result<Policy> {
        let (schemas, given_policies) = (shared.schemas.clone(), shared.given_policies.clone());
        let (external, kube_version) = (project.externals(cluster).to_vec(), project.kube_version(cluster));
        let mut policy = Policy { external, schemas, given_policies, kube_version, ..Policy::default() };
        for settings in project.config.settings_for(cluster) {
            let mut everywhere = Vec::new();
            for entry in settings.allow.iter().filter_map(|entry| entry.0.as_ref()) {
                if entry.as_map().is_some() {
                    policy.exemptions.push(Exemption::of_settings(entry, &project.config.folder)?);
                } else {
                    everywhere.push(Text::decode(entry, Rules::EXACT)?);
                }
            }
            adjust(&mut policy, &everywhere, &settings.deny)?;
            for path in &settings.crds {
                let added = policy.schemas.add(path.as_str().as_ref(), &project.config.folder, &project.environment);
                unreadable.apply(added).map_err(|error| error.with_related(path.span, "named here"))?;
            }
            for path in &settings.policies {
                let read = check::read_policies(
                    &Input::Path(path.as_str().into()),
                    &project.config.folder,
                    &project.environment,
                );
                policy
                    .given_policies
                    .extend(unreadable.apply(read).map_err(|error| error.with_related(path.span, "named here"))?);
            }
        }
        let [allow, deny]: [Vec<_>; 2] =
            [&self.allow, &self.deny].map(|ids| ids.iter().map(|id| Text::new(id.as_str(), Span::NONE)).collect());
        adjust(&mut policy, &allow, &deny)?;
        Ok(policy)
    }
}

fn adjust(policy: &mut Policy, allow: &[Text], deny: &[Text]) -> Result<()> {
    for id in deny {
        if id.value == "warnings" {
            policy.denies_warnings = true;
        } else {
            let rule = Rule::parse(id, id.span)?;
            policy.allowed.retain(|allowed| *allowed != rule);
            policy.denied.push(rule);
        }
    }
    for id in allow {
        policy.allowed.push(check::rule_to_allow(id, id.span)?);
    }
    Ok(())
}

/// Stdin, or a pipe, can hold only CRDs.
fn add_schemas(schemas: &mut GivenSchemas, input: &Input, project: &Project) -> Result<()> {
    match input {
        Input::Bytes(label, bytes) => {
            let label = Path::new(label);
            schemas.add_crds(&[SourceText::decode(project.files(), label, bytes.to_vec())?], label)
        }
        Input::Path(path) => schemas.add(path, &project.request.current_folder, &project.environment),
    }
}
