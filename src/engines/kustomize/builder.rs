//! The builder: what builds share, and the steps that run once at the top.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::accumulate::{Accumulation, BaseKey};
use super::budget::BuildBudget;
use super::file::{FILE_NAMES, Kustomization, SortOptions};
use super::helm::HelmOptions;
use super::place::Place;
use super::{hash, name_references, origin, transform, vars};
use crate::base::budget::Account;
use crate::base::cache::Cache;
use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::data::kube::dotted_path::PathPattern;
use crate::data::kube::{self, Growth, Schemas, Step};
use crate::data::patch::AddedKey;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Rules, Text};
use crate::engines::kustomize::resources::field_path::FieldPath;
use crate::engines::kustomize::resources::{self, KindOrder, Object, ObjectSet, Selector};
use crate::engines::sops::Keyring;
use crate::files::environment::Environment;
use crate::files::vfs::{PathError, Resolved, SourceText, Tree};

/// The version that `managedByLabel` names.
const KUSTOMIZE_VERSION: &str = "v5.8.1";

/// What holds for every build of one [`Builder`]: the flags of `kustomize build`, or what Flux sets in their place.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Files must lie below the kustomization that names them.
    pub restricts_loading: bool,
    /// Sort as the kustomize command does, unless the kustomization says otherwise.
    pub sorts: bool,
    pub adds_managed_by: bool,
    /// A custom OpenAPI schema adds to the built-in one, as under Flux.
    pub keeps_builtin_schema: bool,
    pub helm: Option<HelmOptions>,
    /// Keep each object's history.
    pub records: bool,
    /// The history may leave out the steps that do not touch this field.
    pub explained_field: Option<PathPattern>,
}

/// Something that happened in a build without being an error, and that a check may want to report.
#[derive(Clone, Debug)]
pub enum Event {
    /// The `target` at this span selected something, or the null there removed something.
    /// One in a component may do so in one use and not another.
    PatchMatched(Span),
    PatchMatchedNothing {
        target: Arc<Spanned<Selector>>,
        is_in_component: bool,
    },
    ReplaceAddedKey(AddedKey, kube::Id),
    /// A patch has a null at this path of a HelmRelease's values, where the release has no value to remove.
    NullDropped(Text),
    /// A replacement or a var took this value from a Secret.
    SecretCopied(Text),
    /// The entries of one kustomization's `resources`, `bases` and `components`. Never empty.
    Listed(Arc<[Text]>),
}

impl Event {
    /// The events for copying `value` from the field `path` of `source`: none unless that is a Secret's data.
    pub(super) fn of_copy(source: &Object, path: &FieldPath, value: &Node) -> Vec<Self> {
        let is_secret =
            source.id().is_secret() && path.parts.first().is_some_and(|key| key == "data" || key == "stringData");
        if !is_secret {
            return Vec::new();
        }
        let values = std::iter::once(value).chain(value.children());
        values.map(|value| Self::SecretCopied(Text::new(value.value_text(), value.span))).collect()
    }

    pub fn span(&self) -> Span {
        match self {
            Self::PatchMatched(span) => *span,
            Self::PatchMatchedNothing { target, .. } => target.span,
            Self::ReplaceAddedKey(added, _) => added.span,
            Self::NullDropped(text) | Self::SecretCopied(text) => text.span,
            Self::Listed(entries) => entries[0].span,
        }
    }
}

/// The result of a build: its objects in output order, and its events.
pub struct Built {
    pub objects: Vec<Object>,
    pub events: Vec<Event>,
}

/// Builds kustomizations in one tree. Each file is parsed once, and each base accumulated once.
pub struct Builder {
    pub environment: Arc<Environment>,
    pub tree: Arc<Tree>,
    pub options: Options,
    /// `Some` if the build decrypts what Flux decrypts.
    pub keyring: Option<Arc<Keyring>>,
    paths: Cache<OsString, Arc<Resolved>>,
    pub(super) texts: Cache<OsString, SourceText>,
    pub(super) manifests: Cache<OsString, Arc<[Object]>>,
    /// The parsed files of Flux sources, by the path that messages show. Builders share this cache, since several
    /// artifacts may hold the same file.
    pub(super) artifact_manifests: Arc<Cache<PathBuf, Arc<[Object]>>>,
    /// The parsed kustomizations by folder, each with the name of its file.
    pub(super) kustomizations: Cache<OsString, (Arc<Kustomization>, &'static str)>,
    tops: Cache<OsString, (Arc<Kustomization>, &'static str)>,
    pub(super) bases: Cache<BaseKey, Arc<Accumulation>>,
}

impl Builder {
    pub fn new(environment: Arc<Environment>, tree: impl Into<Arc<Tree>>, options: Options) -> Self {
        let (paths, texts, manifests, artifact_manifests, kustomizations, tops, bases) = Default::default();
        let (tree, keyring) = (tree.into(), None);
        Self {
            environment,
            tree,
            options,
            keyring,
            paths,
            texts,
            manifests,
            artifact_manifests,
            kustomizations,
            tops,
            bases,
        }
    }

    /// A builder on the same files that decrypts. It has caches of its own, since its bases differ.
    pub fn decrypting(&self, keyring: Arc<Keyring>) -> Self {
        Self { keyring: Some(keyring), ..self.on_tree(self.tree.clone()) }
    }

    /// A builder with the same options on other files.
    pub fn on_tree(&self, tree: impl Into<Arc<Tree>>) -> Self {
        let builder = Self::new(self.environment.clone(), tree, self.options.clone());
        Self { artifact_manifests: self.artifact_manifests.clone(), ..builder }
    }

    /// Builds a folder below `base`, or a repository URL, as `kustomize build` does.
    pub fn build_target(&self, base: &Path, target: &str) -> Result<Built> {
        BuildBudget::run(&Account::default(), |budget| {
            let outside = Place::top(self, budget, base.to_owned(), "");
            let mut place = outside.enter_target(&Text::new(target, Span::NONE))?;
            let kustomization = place.read_kustomization(Span::NONE)?;
            self.run(place, Vec::new(), &kustomization)
        })
    }

    /// Builds `kustomization` as if it were the file `file_name` in `folder`, which is resolved.
    pub fn build(
        &self,
        folder: PathBuf,
        file_name: &'static str,
        kustomization: &Kustomization,
        account: &Account,
    ) -> Result<Built> {
        BuildBudget::run(account, |budget| {
            self.run(Place::top(self, budget, folder, file_name), Vec::new(), kustomization)
        })
    }

    /// Builds `kustomization`, which names no file, over objects that are in memory.
    pub fn build_over(
        &self,
        objects: Vec<Object>,
        folder: PathBuf,
        kustomization: &Kustomization,
        account: &Account,
    ) -> Result<Built> {
        BuildBudget::run(account, |budget| {
            self.run(Place::top(self, budget, folder, FILE_NAMES[0]), objects, kustomization)
        })
    }

    /// Resolves a path of the tree, once.
    pub fn resolve(&self, path: &Path) -> Result<Arc<Resolved>, PathError> {
        self.paths.get_or_try(path.into(), || self.tree.resolve(path).map(Arc::new))
    }

    /// Caches the top kustomization of `folder`, for a caller that reads it by rules of its own.
    pub fn cached_top(
        &self,
        folder: &Path,
        read: impl FnOnce() -> Result<(Kustomization, &'static str)>,
    ) -> Result<(Arc<Kustomization>, &'static str)> {
        self.tops.get_or_try(folder.into(), || read().map(|(kustomization, name)| (Arc::new(kustomization), name)))
    }

    /// Reads a kustomization file, and notes its deprecated fields. Also returns whether it is empty.
    pub fn parse_kustomization(&self, source: &SourceText, rules: Rules) -> Result<(Kustomization, bool)> {
        self.environment.note_unread_document(source);
        let parsed = Kustomization::parse(source, rules)?;
        parsed.deprecations.into_iter().for_each(|(message, span)| self.environment.note_warning(message, span));
        Ok((parsed.kustomization, parsed.is_empty))
    }

    fn run(&self, mut place: Place, given: Vec<Object>, kustomization: &Kustomization) -> Result<Built> {
        place.origin = (!kustomization.build_metadata.is_empty()).then(Default::default);
        let schemas = Schemas { keeps_builtin: self.options.keeps_builtin_schema, ..Schemas::default() };
        let mut gathered = Accumulation::new(schemas);
        given.into_iter().try_for_each(|object| gathered.objects.push(object))?;
        gathered.apply(&place, kustomization).map_err(Growth::without_object)?;
        let (tables, Accumulation { mut objects, vars, mut events, .. }) = (gathered.tables(), gathered);

        objects.edit_all(hash::add_suffix)?;
        self.record(&mut objects, "name hash", Span::NONE);
        name_references::update(&mut objects, &tables, place.growth()).map_err(Growth::without_object)?;
        self.record(&mut objects, "name reference", Span::NONE);
        vars::resolve(&mut objects, &vars, &tables.var_reference, &mut events, place.growth())
            .map_err(Growth::without_object)?;
        self.record(&mut objects, "vars", vars.first().map_or(Span::NONE, |var| var.name.span));
        if self.options.adds_managed_by || kustomization.wants("managedByLabel") {
            transform::add_managed_by(&mut objects, &format!("kustomize-{KUSTOMIZE_VERSION}"), place.growth())?;
        }
        objects.edit_all(|object| finish(object, kustomization))?;
        objects.check_unique()?;
        self.record(&mut objects, "output clean-up", Span::NONE);

        let mut objects = objects.into_vec();
        sort(&mut objects, kustomization.sort_options.as_ref(), &self.options)?;
        Ok(Built { objects, events })
    }

    pub(super) fn record(&self, objects: &mut ObjectSet, name: &'static str, span: Span) {
        if self.options.records {
            objects.record(Step { name, span }, self.options.explained_field.as_ref());
        }
    }
}

/// Drops an object that is only local configuration, by emptying it, and strips bookkeeping from the others.
fn finish(object: &mut Object, kustomization: &Kustomization) -> Result<()> {
    const BOOKKEEPING: [&str; 15] = [
        "previousKinds",
        "previousNames",
        "previousNamespaces",
        "prefixes",
        "suffixes",
        "allowNameChange",
        "allowKindChange",
        "refBy",
        "generatorBehavior",
        "needsHashSuffix",
        "helm-generated",
        "path",
        "index",
        "seqindent",
        "id",
    ];
    resources::check_identity(object.node())?;
    if object.annotation("config.kubernetes.io/local-config").is_some_and(|value| value != "false") {
        return object.update(|node| Ok(Some(Node::null(node.span))));
    }
    let is_stripped = |key: &str| match key {
        "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id" => true,
        "internal.config.k8s.io/annotations-migration-resource-id" => true,
        origin::ORIGIN => !kustomization.wants("originAnnotations"),
        origin::TRANSFORMATIONS => !kustomization.wants("transformerAnnotations"),
        _ => key.strip_prefix("internal.config.kubernetes.io/").is_some_and(|name| BOOKKEEPING.contains(&name)),
    };
    object.rewrite_metadata_map("annotations", |entries| entries.retain(|entry| !is_stripped(&entry.key)));
    Ok(())
}

fn sort(objects: &mut [Object], options: Option<&Spanned<SortOptions>>, flags: &Options) -> Result<()> {
    let lists = match options.map(|options| (options.order.as_str(), &options.legacy, options)) {
        None if flags.sorts => &None,
        None | Some(("fifo", None, _)) => return Ok(()),
        Some(("legacy", lists, _)) => lists,
        Some(("fifo", _, options)) => bail!(options.span, "`legacySortOptions` needs `order: legacy`"),
        Some((_, _, options)) => bail!(options.order.span.or(options.span), "`order` must be fifo or legacy"),
    };
    let lists = lists
        .as_ref()
        .map(|lists| [&lists.first, &lists.last].map(|kinds| kinds.iter().map(Str::as_str).collect::<Vec<_>>()));
    let order = lists.as_ref().map_or(KindOrder::DEFAULT, |[first, last]| KindOrder { first, last });
    objects.sort_by_cached_key(|object| order.key(object.id()));
    Ok(())
}
