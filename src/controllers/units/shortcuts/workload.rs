//! The Job or CronJob that a unit's shortcuts act on.

use super::SCRIPT_KEY;
use super::operations::{json_patch, the_one};
use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::controllers::units::Version;
use crate::data::kube::{Id, Manifest, pods};
use crate::data::yaml::Node;
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::Object;

/// What runs a unit's script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Job,
    CronJob,
}

impl Kind {
    /// A Job if there is one. Version 1 knows no other kind.
    pub fn among(objects: &[Object], version: Version) -> Self {
        let has = |kind: Self| objects.iter().any(|object| kind.fits(object.id()));
        if version >= Version::Two && !has(Self::Job) && has(Self::CronJob) { Self::CronJob } else { Self::Job }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "Job",
            Self::CronJob => "CronJob",
        }
    }

    pub fn fits(self, id: &Id) -> bool {
        id.is("batch", self.name())
    }

    fn job_spec_keys(self) -> &'static [&'static str] {
        match self {
            Self::Job => &["spec"],
            Self::CronJob => &["spec", "jobTemplate", "spec"],
        }
    }
}

/// Finds a workload again after patches, prefixes and substitution.
pub struct Name {
    kind: Kind,
    original: Str,
}

impl Name {
    pub fn fits(&self, manifest: &Manifest) -> bool {
        self.kind.fits(&manifest.id) && manifest.original_name == self.original
    }
}

/// A Job or CronJob, and its container that runs the script. That is the container that names the script, or else the
/// first.
pub struct Workload<'a> {
    pub object: &'a Object,
    pub kind: Kind,
    pub pod: &'a Node,
    pub container: &'a Node,
    container_index: usize,
}

impl<'a> Workload<'a> {
    /// Finds the unit's workload. `key` at `span` is the shortcut that needs it, for the error message.
    pub(super) fn find(objects: &'a [Object], version: Version, key: &str, span: Span) -> Result<Self> {
        let kind = Kind::among(objects, version);
        let object = the_one(objects, |object| kind.fits(object.id()), kind.name(), key, span)?;
        let pod = object.node().at(kind.job_spec_keys()).and_then(|job| job.at(&["template", "spec"]));
        let containers = pod.map_or(&[][..], |pod| pods::list(pod, "containers"));
        let container_index = containers.iter().position(names_script).unwrap_or(0);
        let Some((pod, container)) = pod.zip(containers.get(container_index)) else {
            bail!(span, "`{key}` has nothing to act on: the {} has no container", kind.name());
        };
        Ok(Self { object, kind, pod, container, container_index })
    }

    /// Whether the unit runs on a schedule, and not once.
    pub fn is_scheduled(objects: &[Object], version: Version) -> bool {
        Kind::among(objects, version) == Kind::CronJob
    }

    pub(super) fn name_as(&self, kind: Kind) -> Name {
        Name { kind, original: self.object.original_id().name.clone() }
    }

    /// The JSON pointer to a field of the Job's spec.
    pub(super) fn in_job(&self, field: &str) -> String {
        format!("/{}/{field}", self.kind.job_spec_keys().join("/"))
    }

    pub(super) fn in_pod(&self, field: &str) -> String {
        self.in_job(&format!("template/spec/{field}"))
    }

    pub(super) fn in_container(&self, field: &str) -> String {
        self.in_pod(&format!("containers/{}/{field}", self.container_index))
    }

    pub(super) fn patch(&self, operations: Vec<Node>, span: Span) -> Spanned<Patch> {
        json_patch(self.object, operations, span)
    }
}

fn names_script(container: &Node) -> bool {
    ["command", "args"].iter().flat_map(|key| pods::list(container, key)).any(|word| word.text().contains(SCRIPT_KEY))
}
