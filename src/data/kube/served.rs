//! The versions of Kubernetes that there are tables for, and the kinds that each serves.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

const TABLE: &str = include_str!("served.txt");

/// A minor version of Kubernetes that the tables cover. The default is the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KubeVersion(u8);

/// One version of a built-in kind.
#[derive(Clone, Debug)]
pub struct ServedKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub is_cluster_scoped: bool,
    /// The releases of Kubernetes that have this version of the kind.
    pub releases: RangeInclusive<KubeVersion>,
    /// Alpha APIs, and beta APIs newer than 1.23, are served only by a cluster that turns them on.
    pub is_on_by_default: bool,
}

impl ServedKind {
    /// The kinds of all the versions of Kubernetes that the tables cover.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            let mut words = line.split(' ');
            let [api_version, kind, scope, first, last, switch] = std::array::from_fn(|_| words.next());
            Some(Self {
                api_version: api_version?,
                kind: kind?,
                is_cluster_scoped: scope? == "cluster",
                releases: KubeVersion::range(first?, last?)?,
                is_on_by_default: switch? == "on",
            })
        })
    }
}

impl KubeVersion {
    pub const OLDEST: Self = Self(29);
    pub const NEWEST: Self = Self(36);

    /// From two minor numbers, as the tables write them.
    pub fn range(first: &str, last: &str) -> Option<RangeInclusive<Self>> {
        Some(Self(first.parse().ok()?)..=Self(last.parse().ok()?))
    }

    pub fn minor(self) -> u32 {
        self.0.into()
    }

    pub fn next(self) -> Option<Self> {
        (self < Self::NEWEST).then_some(Self(self.0 + 1))
    }

    /// The kinds that a cluster of this version serves by default.
    pub fn kinds(self) -> impl Iterator<Item = ServedKind> {
        ServedKind::all().filter(move |kind| kind.is_on_by_default && kind.releases.contains(&self))
    }
}

impl Default for KubeVersion {
    fn default() -> Self {
        Self::NEWEST
    }
}

/// Also accepts the full version that a cluster reports, such as `v1.30.2-gke.1`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        let known = minor.map(Self).filter(|version| (Self::OLDEST..=Self::NEWEST).contains(version));
        known.ok_or_else(|| format!("the known versions of Kubernetes are {} to {}", Self::OLDEST, Self::NEWEST))
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_are_those_of_the_table() {
        assert_eq!(ServedKind::all().map(|kind| *kind.releases.start()).min(), Some(KubeVersion::OLDEST));
        assert_eq!(ServedKind::all().map(|kind| *kind.releases.end()).max(), Some(KubeVersion::NEWEST));
    }

    #[test]
    fn a_version_serves_its_own_kinds() {
        let serves = |version: &str, api_version: &str| {
            version.parse::<KubeVersion>().unwrap().kinds().any(|kind| kind.api_version == api_version)
        };
        assert!(serves("v1.31.2-gke.1", "flowcontrol.apiserver.k8s.io/v1beta3"));
        assert!(!serves("1.32", "flowcontrol.apiserver.k8s.io/v1beta3"));
        assert!(!serves("1.34", "resource.k8s.io/v1beta1"));
        for text in ["1.28", "1.3", "2.30", "1.300", "new"] {
            assert!(text.parse::<KubeVersion>().is_err(), "{text}");
        }
    }
}
