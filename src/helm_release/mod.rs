//! What helm-controller makes of a HelmRelease.
