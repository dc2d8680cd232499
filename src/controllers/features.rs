//! How the Flux of one cluster is set up: its version, and the feature gates that change what it makes of a repository.
//!
//! The repository says so in a controller's arguments or image, in a patch of them, in a FluxInstance, or in the source of
//! Flux's own manifests. A patch may be text inside a string, so files are searched as text.

use bstr::ByteSlice;

use crate::data::yaml::Node;
use crate::engines::flux::Unset;

/// The first minor versions of Flux 2 that run Helm 4, and that refuse a variable which is not set.
const FIRST_WITH_HELM_4: Version = Version { major: 2, minor: 8 };
const FIRST_STRICT: Version = Version { major: 2, minor: 9 };

/// What files say of a Flux installation. The default says nothing, and stands for the newest Flux as it comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    version: Option<Version>,
    /// `StrictPostBuildSubstitutions`.
    strict_substitution: Option<Gate>,
    /// `DisableChartDigestTracking`.
    untracked_digests: Option<Gate>,
    /// `UseHelm3Defaults`.
    helm_3_defaults: Option<Gate>,
}

/// A version of Flux as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    major: u32,
    minor: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Gate {
    Off,
    On,
}

impl Features {
    /// What the text of a file says, outside its comments.
    pub fn in_text(text: &[u8]) -> Self {
        let gate = |setting| after_each(text, setting).filter_map(Gate::parse).max();
        // kustomize-controller 1.N came with Flux 2.N, and its 0.N with Flux 0.N.
        let of_controller = |own: Version| Version { major: own.major * 2, ..own };
        let by_image = after_each(text, "/kustomize-controller:v").filter_map(Version::parse).map(of_controller);
        let by_base = after_each(text, "fluxcd/flux2/manifests/install?ref=v").filter_map(Version::parse);
        Self {
            version: by_image.chain(by_base).max(),
            strict_substitution: gate("StrictPostBuildSubstitutions="),
            untracked_digests: gate("DisableChartDigestTracking="),
            helm_3_defaults: gate("UseHelm3Defaults="),
        }
    }

    /// The version in a FluxInstance's spec, or in that of the source of Flux's own manifests.
    pub fn in_spec(spec: &Node) -> Self {
        let version = if spec.text_at(&["url"]).ends_with("/flux-manifests") {
            spec.text_at(&["ref", "tag"])
        } else {
            spec.text_at(&["distribution", "version"])
        };
        Self { version: Version::parse(version.trim_start_matches('v').as_bytes()), ..Self::default() }
    }

    /// All that a spec says, also in its arguments and patches.
    pub fn in_whole_spec(spec: &Node) -> Self {
        fn in_strings(node: &Node) -> Features {
            node.children().map(in_strings).fold(Features::in_text(node.text().as_bytes()), Features::and)
        }
        Self::in_spec(spec).and(in_strings(spec))
    }

    /// What an object says, if it is one of Flux's controllers or a FluxInstance.
    pub fn in_object(object: &Node) -> Self {
        let is_flux = match object.text_at(&["kind"]) {
            "Deployment" => matches!(object.text_at(&["metadata", "name"]), "helm-controller" | "kustomize-controller"),
            kind => kind == "FluxInstance",
        };
        object.get("spec").filter(|_| is_flux).map(Self::in_whole_spec).unwrap_or_default()
    }

    /// Where two files disagree, the newer version wins, and so does a gate that is on.
    pub fn and(self, other: Self) -> Self {
        Self {
            version: self.version.max(other.version),
            strict_substitution: self.strict_substitution.max(other.strict_substitution),
            untracked_digests: self.untracked_digests.max(other.untracked_digests),
            helm_3_defaults: self.helm_3_defaults.max(other.helm_3_defaults),
        }
    }

    /// What kustomize-controller does with a variable that is not set.
    pub fn unset(self) -> Unset {
        let is_strict = self.strict_substitution.map_or(!self.is_older_than(FIRST_STRICT), |gate| gate == Gate::On);
        if is_strict { Unset::Refused } else { Unset::Empty }
    }

    /// Whether helm-controller puts an artifact's digest into the version of its chart.
    pub fn tracks_chart_digests(self) -> bool {
        self.untracked_digests != Some(Gate::On)
    }

    /// Whether helm-controller, unless told otherwise, applies on the client's side and keeps hooks from post-renderers.
    pub fn has_helm_3_defaults(self) -> bool {
        self.helm_3_defaults == Some(Gate::On) || self.is_older_than(FIRST_WITH_HELM_4)
    }

    /// Each way in which this Flux differs from the default, for `--verbose`.
    pub fn peculiarities(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (self.unset() == Unset::Empty, "reads a variable that is not set as empty"),
            (!self.tracks_chart_digests(), "puts no digest into a chart's version"),
            (self.has_helm_3_defaults(), "has the defaults of Helm 3"),
        ];
        all.into_iter().filter_map(|(holds, words)| holds.then_some(words))
    }

    fn is_older_than(self, other: Version) -> bool {
        self.version.is_some_and(|own| own < other)
    }
}

impl Version {
    /// `None` for a range such as `2.x`, which means the newest.
    fn parse(text: &[u8]) -> Option<Self> {
        let mut numbers =
            text.split(|byte| !byte.is_ascii_digit()).map(|digits| digits.to_str().ok()?.parse::<u16>().ok());
        Some(Self { major: numbers.next()??.into(), minor: numbers.next()??.into() })
    }
}

impl Gate {
    /// The word that `text` starts with, as Go's `strconv.ParseBool` reads it.
    fn parse(text: &[u8]) -> Option<Self> {
        match text.split(|byte| !byte.is_ascii_alphanumeric()).next()? {
            b"1" | b"t" | b"T" | b"true" | b"True" | b"TRUE" => Some(Self::On),
            b"0" | b"f" | b"F" | b"false" | b"False" | b"FALSE" => Some(Self::Off),
            _ => None,
        }
    }
}

/// The rest of the line after each `start` that is not in a comment.
fn after_each<'a>(text: &'a [u8], start: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let lines = text.contains_str(start).then(|| text.lines()).into_iter().flatten();
    lines.flat_map(move |line| {
        let is_comment = |at: &usize| *at == 0 || line[at - 1].is_ascii_whitespace();
        let code = &line[..line.find_iter("#").find(is_comment).unwrap_or(line.len())];
        code.find_iter(start).map(move |at| &code[at + start.len()..])
    })
}
