//! Bounds the work of one build, which bases that are used several times can make exponential.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

use super::encrypted::DecryptedFiles;
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic, Result, Span, bail};
use crate::base::limits;
use crate::data::kube::Growth;
use crate::data::yaml::Size;
use crate::engines::kustomize::resources::Object;

/// What one build has used so far of its limits, as its top kustomization or one of its bases sees it.
///
/// Each base counts its own work, which is cached with the base. So a build is charged the same, whichever thread or
/// unit has built its bases.
pub struct BuildBudget {
    pub growth: Growth,
    /// The work of the bases and charts that this kustomization uses.
    work_below: AtomicUsize,
    build: Arc<WholeBuild>,
}

#[derive(Default)]
struct WholeBuild {
    growth: Arc<Growth>,
    decrypted_files: DecryptedFiles,
    kustomizations: AtomicUsize,
    work_of_charts: AtomicUsize,
    /// The manifest files that the build has loaded, each identified by the span of its first object.
    files: Mutex<HashSet<Span>>,
}

impl BuildBudget {
    /// Runs `build` with a new budget, and charges its work to `account`.
    pub fn run<T>(account: &Account, build: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let budget = Self::part_of(Arc::default());
        let result = build(&budget);
        // Thread timing decides how far a build gets past a limit, so such a build is charged a fixed amount.
        let work = if budget.check_charts().is_err() {
            limits::RUN_WORK
        } else if budget.growth.check().is_err() {
            Growth::MOST_WORK
        } else {
            budget.work()
        };
        let charged = account.spend(work.min(limits::RUN_WORK));
        result.and_then(|built| charged.map(|()| built))
    }

    pub fn for_base(&self) -> Self {
        Self::part_of(self.build.clone())
    }

    fn part_of(build: Arc<WholeBuild>) -> Self {
        Self { growth: Growth::part_of(&build.growth), work_below: AtomicUsize::new(0), build }
    }

    pub fn decrypted_files(&self) -> &DecryptedFiles {
        &self.build.decrypted_files
    }

    pub fn work(&self) -> usize {
        self.growth.work().saturating_add(self.work_below.load(Ordering::Relaxed))
    }

    pub fn count_base(&self, work: usize) {
        self.work_below.fetch_add(work.min(limits::RUN_WORK), Ordering::Relaxed);
    }

    /// Runs the templates of one entry of `helmCharts`, and counts the work that they charge.
    pub fn count_chart<T>(&self, render: impl FnOnce(&Account) -> Result<T>) -> Result<T> {
        self.check_charts()?;
        let account = Account::default();
        let result = render(&account);
        self.count_base(account.work());
        self.build.work_of_charts.fetch_add(account.work(), Ordering::Relaxed);
        self.check_charts().and(result)
    }

    fn check_charts(&self) -> Result<()> {
        if self.build.work_of_charts.load(Ordering::Relaxed) > limits::RUN_WORK {
            let millions = limits::RUN_WORK / 1_000_000;
            let message = format!("the work of the build's charts grows past the limit of {millions} million units");
            return Err(Diagnostic::general(message).with_code(Code::GrowthLimit));
        }
        Ok(())
    }

    pub fn count_kustomization(&self, span: Span) -> Result<()> {
        if self.build.kustomizations.fetch_add(1, Ordering::Relaxed) >= limits::KUSTOMIZATIONS {
            bail!(span, "the build is past the limit of {} kustomizations", limits::KUSTOMIZATIONS);
        }
        // Bases are loaded in parallel. Without this check, the others would go on after one base has passed the limit.
        self.growth.check()
    }

    /// Counts the objects of a file as growth, except for the first time that the build loads the file.
    pub fn count_file(&self, objects: &[Object]) -> Result<()> {
        let Some(first) = objects.first() else { return Ok(()) };
        let is_new = self.build.files.lock().unwrap_or_else(PoisonError::into_inner).insert(first.node().span);
        // Thread timing decides which base comes second, so this is not part of the work of any base.
        if is_new { Ok(()) } else { add_repeats(&self.build.growth, objects) }
    }

    /// Counts as growth the objects of a base that the build has used before.
    pub fn count_repeats<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) -> Result<()> {
        add_repeats(&self.growth, objects)
    }

    /// Counts as growth a patch of `size` that is about to be applied to `objects` objects.
    pub fn count_patch(&self, size: Size, objects: usize) -> Result<()> {
        // Most of a small patch is the path to its fields. The objects already have that path, so it is not counted.
        let added = |all: usize, way: usize| all - way.min(all * 3 / 4);
        self.growth.add(Size { nodes: added(size.nodes, 24), bytes: added(size.bytes, 256), ..size }.times(objects))
    }
}

fn add_repeats<'a>(growth: &Growth, objects: impl IntoIterator<Item = &'a Object>) -> Result<()> {
    // An earlier id takes about the memory of three nodes, with its prefix and its place in the indexes.
    let lineage = |object: &Object| Size { nodes: 3 * object.lineage.previous.len(), ..Size::default() };
    objects.into_iter().try_for_each(|object| growth.add(object.node().size().with(lineage(object), 0)))
}
