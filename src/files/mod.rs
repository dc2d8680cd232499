//! Where bytes come from: the disk, git revisions and remote servers. Nothing here knows Kubernetes.

pub mod environment;
#[allow(clippy::disallowed_methods, reason = "The cache and the user's logins are no files of the project.")]
pub mod remote;
#[allow(clippy::disallowed_methods, reason = "This is the file system that all other code must use.")]
pub mod vfs;
