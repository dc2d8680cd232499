//! A repository of HelmReleases, beside helm.

fn main() {}
