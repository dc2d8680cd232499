//! Values that only the cluster has: encrypted ones, and those of Secrets that are made there.
//!
//! In output such a value is a mask. While an object is still to be parsed it is a stand-in, a plain word, because the
//! `*` of a mask would start a YAML alias.

use crate::base::diag::{Result, Str};
use crate::data::kube::Manifest;
use crate::data::yaml::Node;

/// Why a value is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    Encrypted,
    MadeInCluster,
}

impl Unknown {
    pub const ALL: [Self; 2] = [Self::Encrypted, Self::MadeInCluster];

    pub const fn mask(self) -> &'static str {
        match self {
            Self::Encrypted => "**SOPS**",
            Self::MadeInCluster => "**UNKNOWN**",
        }
    }

    pub fn stand_in(self) -> &'static str {
        match self {
            Self::Encrypted => "SOPS-masked-by-unitize",
            Self::MadeInCluster => "UNKNOWN-masked-by-unitize",
        }
    }
}

/// Whether a value that only the cluster has is rendered as a mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Refuse,
    Mask,
}

/// Whether `text` holds a mask or a stand-in.
pub fn is_in(text: &str) -> bool {
    Unknown::ALL.iter().any(|unknown| text.contains(unknown.mask())) || has_stand_in(text)
}

fn has_stand_in(text: &str) -> bool {
    ["-masked-by-unitize", "-MASKED-BY-UNITIZE"].iter().any(|ending| text.contains(ending))
}

pub fn stand_in_within(value: &[u8]) -> Option<&'static str> {
    Unknown::ALL.map(Unknown::stand_in).into_iter().find(|word| memchr::memmem::find(value, word.as_bytes()).is_some())
}

/// `text` with the mask for each stand-in, also for one whose case a template changed.
pub fn with_masks(text: &str) -> Str {
    let mut text = Str::from(text);
    for unknown in Unknown::ALL {
        let word = unknown.stand_in();
        for form in [word.into(), word.to_lowercase(), word.to_uppercase()] {
            text = text.replace(&form, unknown.mask());
        }
    }
    text
}

pub fn with_stand_ins(text: &str) -> Str {
    Unknown::ALL.iter().fold(text.into(), |text, unknown| text.replace(unknown.mask(), unknown.stand_in()))
}

/// Applies `change` to each key and value that holds a mask or a stand-in.
pub fn rewrite(root: &mut Node, change: fn(&str) -> Str) {
    let rewrite_text = |text: &mut Str| {
        if is_in(text) {
            *text = change(text);
        }
    };
    root.for_each_mut(&mut |node| {
        if let Some(scalar) = node.as_scalar_mut() {
            rewrite_text(&mut scalar.text);
        } else if let Some(map) = node.as_map_mut() {
            map.items_mut().iter_mut().for_each(|entry| rewrite_text(&mut entry.key));
        }
    });
}

/// The last step for an object: no stand-in is ever printed.
pub fn mask(manifest: &mut Manifest) -> Result<()> {
    if !has_stand_in(&manifest.text) {
        return Ok(());
    }
    rewrite(&mut manifest.node, with_masks);
    manifest.reprint()?;
    manifest.amend_history();
    Ok(())
}
