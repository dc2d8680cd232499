//! The keys of a unit that act on its Job, as the patches that a user would otherwise write.
//!
//! They are patches, and not edits of the result, so that `export` can hand them to Flux. None needs a placeholder of
//! its own in the base, so every copy of the base serves every version of the file.

mod cron;
mod env;
mod identity;
mod mounts;
mod operations;
mod schedule;
mod script;
mod settings;
#[cfg(test)]
mod tests;
mod workload;

pub use cron::check as check_schedule;
pub use env::Env;
pub use script::SCRIPT_KEY;
pub use workload::Workload;

use super::{Context, Version};
use crate::base::diag::{Diagnostic, Result, Span, Spanned};
use crate::base::subst::Syntax;
use crate::data::yaml::Entry;
use crate::data::yaml::decode::{Pairs, Raw, Text, record};
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::Object;
use identity::Identity;
use mounts::Mount;
use schedule::Schedule;
use script::ScriptFolder;
use settings::JobSettings;

record! {
    /// The shortcuts that every version has, after templating.
    pub struct WrittenShortcuts {
        ..since_two: SinceVersionTwo;
        "script" script: Option<Text>,
        "env" env: Pairs<Raw>,
        "env_from" env_from: Spanned<Vec<Raw>>,
        "image" image: Option<Text>,
        "rules" rules: Option<Spanned<Vec<Raw>>>,
    }

    /// The shortcuts that a file of version 1 does not have.
    pub struct SinceVersionTwo {
        "files" files: Vec<Text>,
        "schedule" schedule: Option<Text>,
        "time_zone" time_zone: Option<Text>,
        "concurrency_policy" concurrency_policy: Option<Text>,
        "namespace" namespace: Option<Text>,
        "service_account" service_account: Option<Text>,
        "resources" resources: Raw,
        "timeout" timeout: Raw,
        "retries" retries: Raw,
        "mounts" mounts: Vec<Spanned<mounts::WrittenMount>>,
    }
}

/// A unit's shortcuts, each checked as far as it can be without the unit's objects.
#[derive(Clone, Debug)]
pub struct Shortcuts {
    version: Version,
    script_folder: ScriptFolder,
    pub(super) env: Env,
    pub(super) settings: JobSettings,
    mounts: Vec<Mount>,
    pub(super) identity: Identity,
    schedule: Schedule,
}

/// What the shortcuts make of one unit's objects.
#[derive(Default)]
pub struct Patched {
    pub patches: Vec<Spanned<Patch>>,
    /// What the Job is once it is patched, if any shortcut acts on it.
    pub workload: Option<workload::Name>,
}

impl Shortcuts {
    pub(super) fn read(written: &WrittenShortcuts, version: Version, context: &Context) -> Result<Self> {
        Ok(Self {
            version,
            env: Env::read(written)?,
            script_folder: ScriptFolder::read(written, context)?,
            settings: JobSettings::read(written)?,
            mounts: Mount::read_all(&written.since_two.mounts)?,
            identity: Identity::read(written)?,
            schedule: Schedule::read(&written.since_two)?,
        })
    }

    /// The entries of `env`, as they are after templating.
    pub fn env_values(&self) -> &[Entry] {
        &self.env.values
    }

    /// The existing ServiceAccount that the Job runs as, and that gets the unit's RBAC rules while the Job runs.
    pub fn service_account(&self) -> Option<&Text> {
        self.identity.service_account.as_ref()
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        self.script_folder.warning()
    }

    /// `objects` is what the unit builds without its shortcuts.
    pub(super) fn patches(&self, objects: &[Object], syntax: Syntax) -> Result<Patched> {
        let mut patches = Vec::from_iter(self.script_folder.patch(objects, syntax)?);
        let Some((key, span)) = self.first_on_job() else {
            patches.extend(self.identity.rules_patch(objects, self.version)?);
            return Ok(Patched { patches, workload: None });
        };
        let workload = Workload::find(objects, self.version, key, span)?;
        patches.extend(self.settings.patches(&workload));
        patches.extend(self.env.patch(&workload));
        patches.extend(mounts::patch(&self.mounts, &workload)?);
        patches.extend(self.identity.rules_patch(objects, self.version)?);
        patches.extend(self.identity.patches(objects, &workload));
        // The schedule's patch comes last, since it changes the kind by which the other patches select the Job.
        patches.extend(self.schedule.patch(&workload)?);
        let kind = if self.schedule.first().is_some() { workload::Kind::CronJob } else { workload.kind };
        Ok(Patched { patches, workload: Some(workload.name_as(kind)) })
    }

    /// The shortcut to blame if the unit has no Job.
    fn first_on_job(&self) -> Option<(&'static str, Span)> {
        let mounts = self.mounts.first().map(|mount| ("mounts", mount.span()));
        self.settings.first().or(self.env.first()).or(mounts).or(self.identity.first()).or(self.schedule.first())
    }
}

/// A text that is empty after templating switches its shortcut off.
fn unless_empty(text: &Option<Text>) -> Option<Text> {
    text.clone().filter(|text| !text.is_empty())
}

/// The first of these shortcuts that is given, and where.
fn first_given<const N: usize>(shortcuts: [(&'static str, Option<Span>); N]) -> Option<(&'static str, Span)> {
    shortcuts.into_iter().find_map(|(key, span)| Some((key, span?)))
}
