//! The specs of Flux's sources, as far as they decide which files an artifact has.

use crate::base::diag::{Result, Spanned, Str, bail};
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Rules, Text, record};
use crate::engines::flux::SourceRef;
use crate::engines::secrecy::Redactor;

pub const GROUP: &str = "source.toolkit.fluxcd.io";
pub const GIT: &str = "GitRepository";
pub const OCI: &str = "OCIRepository";
pub const EXTERNAL: &str = "ExternalArtifact";

/// Unknown fields are ignored here: they steer the controller, and `check` validates them against the schema.
const RULES: Rules = Rules { ignores_unknown: true, coerces: true, ..Rules::EXACT };

record! {
    /// The spec of a GitRepository, an OCIRepository, a HelmRepository or a Bucket.
    pub struct SourceSpec {
        "url" url: Text,
        /// The `type` of a HelmRepository.
        "type" kind: Text,
        "ref" reference: Spanned<Reference>,
        "ignore" ignore: Str,
        "include" includes: Vec<Spanned<Include>>,
        "sparseCheckout" sparse_checkout: Vec<Str>,
        "recurseSubmodules" wants_submodules: bool,
        "layerSelector" layer: LayerSelector,
        "insecure" is_insecure: bool,
        "timeout" timeout: Str,
        extra {
            /// The secret texts that were substituted or copied into the object.
            secrets: Vec<Str>,
        }
    }

    /// `spec.ref`, of either kind of repository.
    #[derive(PartialEq)]
    pub struct Reference {
        "branch" branch: Str,
        "tag" tag: Str,
        "semver" semver: Str,
        "semverFilter" semver_filter: Str,
        "name" name: Str,
        "commit" commit: Str,
        "digest" digest: Str,
    }

    /// An entry of a GitRepository's `include`.
    pub struct Include {
        "repository" repository: SourceRef,
        "fromPath" from: Str,
        "toPath" to: Str,
    }

    /// Which layer of an OCI artifact is used, and how.
    pub struct LayerSelector {
        "mediaType" media_type: Str,
        "operation" operation: Str,
    }

    /// The spec of an ArtifactGenerator.
    pub struct GeneratorSpec {
        "sources" sources: Vec<Spanned<AliasedSource>>,
        "artifacts" artifacts: Vec<OutputArtifact>,
        "pathPattern" path_pattern: Text,
    }

    /// An entry of a generator's `sources`.
    pub struct AliasedSource {
        ..source: SourceRef;
        "alias" alias: Str,
    }

    /// An entry of a generator's `artifacts`.
    pub struct OutputArtifact {
        "name" name: Str,
        "copy" copies: Vec<Spanned<CopyOperation>>,
    }

    /// An entry of `copy`.
    #[derive(PartialEq, Eq, Hash)]
    pub struct CopyOperation {
        "from" from: Str,
        "to" to: Str,
        "exclude" exclude: Vec<Str>,
        "strategy" strategy: Strategy,
        "optional" is_optional: bool,
    }
}

/// What a copy does with a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Strategy {
    #[default]
    Overwrite,
    Merge,
    Extract,
}

impl Decode for Strategy {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        match node.as_str() {
            Some("" | "Overwrite") => Ok(Self::Overwrite),
            Some("Merge") => Ok(Self::Merge),
            Some("Extract") => Ok(Self::Extract),
            _ => bail!(node.span, "`strategy` must be Overwrite, Merge or Extract"),
        }
    }
}

pub fn read<T: Decode>(object: &Node) -> Result<T> {
    object.get("spec").map_or_else(|| Ok(T::default()), |spec| T::from_node(spec, RULES))
}

impl SourceSpec {
    /// Masks the secret parts of the URL and the reference.
    pub fn redactor(&self) -> Redactor {
        let mut redactor = Redactor::default();
        self.secrets.iter().for_each(|secret| redactor.add_part_of_url(secret));
        redactor
    }

    pub fn ignore_patterns(&self) -> &str {
        // A layer that is copied is never opened, so it keeps all its files.
        if self.layer.operation == "copy" { "!*" } else { &self.ignore }
    }
}

impl Reference {
    /// The branch that a GitRepository follows. It is empty if `ref` names nothing, and `None` if `ref` pins anything
    /// other than a branch.
    pub fn followed_branch(&self) -> Option<&str> {
        match self {
            Self { commit, .. } if !commit.is_empty() => None,
            Self { name, .. } if !name.is_empty() => name.strip_prefix("refs/heads/"),
            Self { tag, semver, branch, .. } => (tag.is_empty() && semver.is_empty()).then_some(branch),
        }
    }
}
