//! Keeps what charts have printed, for other clusters, later rounds and the other side of a diff.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Installation, Printed};
use crate::cache::Cache;
use crate::diag::{Diagnostic, Log, Result, Str};
use crate::environment::Environment;
use crate::helm::SchemaValidation;
use crate::kube::KubeVersion;
use crate::template::Entropy;

/// Clones share what they keep.
#[derive(Clone, Default)]
pub struct Renders(Arc<Cache<Key, Arc<Mutex<Vec<Kept>>>>>);

/// What every run of the templates depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    chart: ([u8; 32], Str),
    name: Str,
    namespace: Str,
    values: [u8; 32],
    kube_version: KubeVersion,
    is_validated: bool,
}

/// One run, and what else it turned out to depend on.
struct Kept {
    printed: Arc<Printed>,
    apis: BTreeSet<Str>,
    entropy: Entropy,
}

impl Renders {
    pub fn print(
        &self,
        installation: &Installation,
        environment: &Environment,
        log: Log,
    ) -> Result<Arc<Printed>, Vec<Diagnostic>> {
        let Installation { chart, name, namespace, entropy, .. } = installation;
        let key = Key {
            chart: (chart.info.digest, chart.info.version.clone()),
            name: name.clone(),
            namespace: namespace.clone(),
            values: installation.values.digest(),
            kube_version: installation.kube_version,
            is_validated: installation.schema_validation == SchemaValidation::Enforced,
        };
        let runs = self.0.insert(key, Arc::default());
        let lock = || runs.lock().unwrap_or_else(PoisonError::into_inner);
        let still_holds = |kept: &&Kept| {
            let dependence = &kept.printed.dependence;
            (!dependence.uses_entropy || kept.entropy == *entropy) && kept.apis == installation.apis_seen_by(dependence)
        };
        if let Some(kept) = lock().iter().find(still_holds) {
            return Ok(kept.printed.clone());
        }
        log.note(|| format!("running the templates of {} {}", chart.info.name, chart.info.version));
        let printed = Arc::new(installation.print(environment)?);
        let apis = installation.apis_seen_by(&printed.dependence);
        lock().push(Kept { printed: printed.clone(), apis, entropy: *entropy });
        Ok(printed)
    }
}

impl std::fmt::Debug for Renders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renders")
    }
}
