//! HelmReleases as units.
