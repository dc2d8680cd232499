//! Whether a cluster's Flux refuses a variable that is not set. It does so since 2.9, and before only with a gate.

use bstr::ByteSlice;

use crate::flux::Unset;
use crate::yaml::Node;

/// What a file says about it. A later variant wins over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    OldVersion,
    NewVersion,
    GateOff,
    GateOn,
}

impl Sign {
    /// The strongest in the text of a file: the feature gate, the controller's image, or a base with Flux's manifests.
    pub fn in_text(text: &[u8]) -> Option<Self> {
        let after = |start: &str| Some(&text[text.find(start)? + start.len()..]);
        let gate = after("StrictPostBuildSubstitutions=");
        let gate = gate.map(|value| if value.starts_with(b"true") { Self::GateOn } else { Self::GateOff });
        let image = after("/kustomize-controller:v").and_then(|version| Self::of_version(version, (1, 9)));
        gate.max(image).max(after("fluxcd/flux2/manifests/install?ref=v").and_then(Self::of_flux))
    }

    /// For a FluxInstance's spec, or the source of Flux's own manifests.
    pub fn in_spec(spec: &Node) -> Option<Self> {
        let version = if spec.text_at(&["url"]).ends_with("/flux-manifests") {
            spec.text_at(&["ref", "tag"])
        } else {
            spec.text_at(&["distribution", "version"])
        };
        Self::of_flux(version.trim_start_matches('v').as_bytes())
    }

    fn of_flux(version: &[u8]) -> Option<Self> {
        Self::of_version(version, (2, 9))
    }

    /// `None` for a range such as `2.x`, which means the newest.
    fn of_version(text: &[u8], first_strict: (u32, u32)) -> Option<Self> {
        let mut numbers = text.split(|byte| !byte.is_ascii_digit()).map(|digits| digits.to_str().ok()?.parse().ok());
        let version = (numbers.next()??, numbers.next()??);
        Some(if version < first_strict { Self::OldVersion } else { Self::NewVersion })
    }

    pub fn verdict(strongest: Option<Self>) -> Unset {
        if matches!(strongest, Some(Self::OldVersion | Self::GateOff)) { Unset::Empty } else { Unset::Refused }
    }
}
