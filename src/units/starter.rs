//! The files that `init` writes.

macro_rules! embedded {
    ($($folder:literal $name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../units/", $folder, $name)))),*]
    };
}

/// Paths and contents. The units file is last, so that an interrupted run is never taken for a finished one.
pub const STARTER_FILES: &[(&str, &str)] = embedded![
    "" "kube-job/kustomization.yaml",
    "" "kube-job/namespace.yaml",
    "" "kube-job/rbac.yaml",
    "" "kube-job/script.yaml",
    "" "kube-job/job.yaml",
    "" "units.schema.json",
    "starter/" "scripts/hello.sh",
    "starter/" "units.yaml",
];
