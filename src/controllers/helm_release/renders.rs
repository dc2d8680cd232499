//! Keeps what charts have printed, for other clusters, later rounds, the other side of a diff and an editor's
//! next run.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::{Client, Installation, Printed};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Log, Result, Str};
use crate::data::kube::KubeVersion;
use crate::engines::helm::SchemaValidation;
use crate::engines::template::Entropy;
use crate::files::environment::Environment;

/// What a release counts for as output beside its objects, since the run keeps its values and settings too.
const RELEASE_BYTES: usize = 12 << 10;

/// Clones share what they keep.
#[derive(Clone, Default)]
pub struct Renders(Arc<Mutex<Shelf>>);

#[derive(Default)]
struct Shelf {
    entries: HashMap<Key, Vec<Kept>>,
    /// How often [`Renders::trim`] has been called.
    generation: u64,
    /// The most outputs that any generation has used.
    most_used: usize,
}

/// What every run of the templates depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    chart: ([u8; 32], Str),
    name: Str,
    namespace: Str,
    values: [u8; 32],
    marks_of_values: [u8; 32],
    /// The secret ranges of the name and of the namespace.
    marks_of_release: [Vec<Range<usize>>; 2],
    client: Client,
    kube_version: KubeVersion,
    is_validated: bool,
}

/// One run, and what else it turned out to depend on.
struct Kept {
    printed: Arc<Printed>,
    apis: BTreeSet<Str>,
    entropy: Entropy,
    /// The generation in which it was last asked for.
    last_used: u64,
}

impl Renders {
    pub fn print(
        &self,
        installation: &Installation,
        environment: &Environment,
        account: &Account,
        log: Log,
    ) -> Result<Arc<Printed>, Vec<Diagnostic>> {
        account.keep(RELEASE_BYTES, 0)?;
        let Installation { chart, name, namespace, marks, entropy, .. } = installation;
        let key = Key {
            chart: (chart.info.digest, chart.info.version.clone()),
            name: name.clone(),
            namespace: namespace.clone(),
            values: installation.values.digest(),
            marks_of_values: installation.values.digest_of_marks(),
            marks_of_release: [&marks.name, &marks.namespace]
                .map(|marks| marks.iter().map(|(range, _)| range).collect()),
            client: installation.client.clone(),
            kube_version: installation.kube_version,
            is_validated: installation.schema_validation == SchemaValidation::Enforced,
        };
        let still_holds = |kept: &Kept| {
            let dependence = &kept.printed.dependence;
            (!dependence.uses_entropy || kept.entropy == *entropy) && kept.apis == installation.apis_seen_by(dependence)
        };
        let kept = self.shelf().take_up(&key, still_holds);
        if let Some(printed) = kept {
            // Thread timing decides which of two equal releases runs the templates, so both are charged.
            account.spend(printed.work)?;
            return Ok(printed);
        }
        log.note(|| format!("running the templates of {} {}", chart.info.name, chart.info.version));
        let printed = Arc::new(installation.print(environment, account)?);
        account.check()?;
        let apis = installation.apis_seen_by(&printed.dependence);
        let mut shelf = self.shelf();
        let kept = Kept { printed: printed.clone(), apis, entropy: *entropy, last_used: shelf.generation };
        shelf.entries.entry(key).or_default().push(kept);
        Ok(printed)
    }

    /// Limits what is cached over many runs, each of which ends with this call. The output of a unit that has just
    /// stopped rendering stays, since the next edit may fix the unit.
    pub fn trim(&self) {
        let mut shelf = self.shelf();
        let mut uses: Vec<_> = shelf.entries.values().flatten().map(|kept| kept.last_used).collect();
        uses.sort_unstable_by(|one, other| other.cmp(one));
        shelf.most_used = shelf.most_used.max(uses.partition_point(|used| *used == shelf.generation));
        if let Some(&oldest_kept) = uses.get(2 * shelf.most_used) {
            shelf.entries.retain(|_, runs| {
                runs.retain(|kept| kept.last_used >= oldest_kept);
                !runs.is_empty()
            });
        }
        shelf.generation += 1;
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shelf {
    /// Finds an output, and notes that it is still in use.
    fn take_up(&mut self, key: &Key, still_holds: impl Fn(&Kept) -> bool) -> Option<Arc<Printed>> {
        let kept = self.entries.get_mut(key)?.iter_mut().find(|kept| still_holds(kept))?;
        kept.last_used = self.generation;
        Some(kept.printed.clone())
    }
}

impl std::fmt::Debug for Renders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renders")
    }
}
