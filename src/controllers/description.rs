//! All that the layers above the controllers need to know of a kind of unit.

use super::Lifecycle;
use crate::base::diag::Str;
use crate::data::yaml::decode::Text;
use crate::engines::flux::SourceRef;

/// What holds for every unit of one kind. No field has a default, so a new kind must answer every question.
pub struct Description {
    /// The API group and the kind of the objects that define such units.
    pub group: &'static str,
    pub kind: &'static str,
    pub applier: Applier,
    pub material: Material,
    pub naming: Naming,
    /// When the controller applies, keeps and deletes objects.
    pub lifecycle: &'static dyn Lifecycle,
}

/// Who sends a unit's objects to the API server. That decides what the server refuses, and which namespace an object
/// gets that names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applier {
    /// The user, with kubectl or `unitize apply`. The default namespace is that of the kube context.
    Kubectl,
    /// Flux's own server-side apply, which has no default namespace.
    Flux,
    /// Helm, whose default namespace is that of the release.
    Helm,
    /// Argo CD, with kubectl's client-side apply unless it is told otherwise. The default namespace is the destination's.
    ArgoCd,
}

impl Applier {
    /// Whether the objects may have been through the substitution of variables. If not, a `${` is only text.
    pub fn knows_variables(self) -> bool {
        self != Self::ArgoCd
    }

    /// What messages call the program that decides what happens to an object.
    pub fn controller(self) -> &'static str {
        match self {
            Self::Kubectl | Self::Flux | Self::Helm => "Flux",
            Self::ArgoCd => "Argo CD",
        }
    }
}

/// What a unit's objects are made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Material {
    /// A folder of a source, which is built and then substituted.
    Folder,
    /// Templates in the unit's own definition.
    InlineTemplates,
    /// A chart. Charts are slow and may have to be fetched, so such units are rendered last, and only on request.
    Chart,
    /// Any number of folders and charts, each named by the URL of its repository. Nothing is substituted.
    Sources,
}

/// How a unit is named in lists and in the names of files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// By its name alone. Only one kind may do that.
    Plain,
    /// With its kind before its name.
    WithKind,
}

/// What one unit refers to outside itself.
#[derive(Default)]
pub struct Links<'a> {
    /// The Flux source that the unit builds a folder of, as it is written.
    pub source: Option<&'a SourceRef>,
    /// The path of that folder, as it is written.
    pub folder: Option<&'a Text>,
    pub awaited: Vec<Awaited<'a>>,
    /// The name of the Secret or ConfigMap that leads to another cluster, if the unit's objects go there.
    pub kube_config: Option<&'a str>,
    /// The name of another cluster that the unit's controller knows, if the unit's objects go there.
    pub destination: Option<&'a str>,
}

/// An object that a unit waits for.
pub struct Awaited<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// Empty for the namespace of the unit that waits.
    pub namespace: &'a Str,
    pub name: &'a Text,
}
