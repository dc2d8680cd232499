//! The list of the files that earlier runs wrote. A stored format: see `docs/pre-render.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::generated::Records;
use super::names;
use crate::base::diag::{Diagnostic, Result};

pub const FILE_NAME: &str = ".unitize-index.json";
/// Version 2 adds `cluster` and `generated`. An index that needs neither is still written as version 1.
const NEWEST_VERSION: u64 = 2;

/// Which files of an output folder belong to unitize. No other file is ever changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Index {
    version: u64,
    /// The cluster that the folder is for, if the run found its clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub files: BTreeSet<String>,
    /// The files that an unfinished run was about to create, with their digests. Such a file is ours only if it has
    /// that digest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pending: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub generated: Records,
}

impl Index {
    pub fn new(files: BTreeSet<String>, pending: BTreeMap<String, String>, generated: Records) -> Self {
        Self {
            version: if generated.is_empty() { 1 } else { NEWEST_VERSION },
            cluster: None,
            files,
            pending,
            generated,
        }
    }

    pub fn for_cluster(self, cluster: Option<String>) -> Self {
        Self { version: if cluster.is_some() { NEWEST_VERSION } else { self.version }, cluster, ..self }
    }

    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let damaged = |place: String, reason: &str| {
            Diagnostic::general(format!("{}{place}: the index is damaged: {reason}", path.display()))
                .with_help("restore it from version control, or empty the folder and render again")
        };
        let malformed = |error: serde_json::Error| {
            let reason = error.to_string();
            let reason = reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason);
            damaged(format!(":{}:{}", error.line(), error.column().max(1)), reason)
        };
        let Header { version } = serde_json::from_slice(bytes).map_err(malformed)?;
        if !(1..=NEWEST_VERSION).contains(&version) {
            let message = format!(
                "`{}` has version {version}, and this unitize knows only versions 1 to {NEWEST_VERSION}",
                path.display()
            );
            return Err(Diagnostic::general(message).with_help("use the unitize that wrote it"));
        }
        let index: Self = serde_json::from_slice(bytes).map_err(malformed)?;
        match index.files.iter().chain(index.pending.keys()).find(|listed| !names::could_be_ours(listed)) {
            Some(listed) => Err(damaged(String::new(), &format!("unitize writes no file `{listed}`"))),
            None => Ok(index),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}
