//! The repositories and charts that a unit names by their URLs, with no source object in between.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::Sources;
use super::fetch::highest_tag;
use super::packaging::{ChartFiles, Packaging};
use super::recipe::Checkout;
use super::resolver::{Fault, Resolver};
use super::spec::{GIT, OCI, Reference, SourceSpec};
use crate::base::cache::Cache;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Spanned, Str};
use crate::base::go::semver::{Range, Version};
use crate::controllers::application::Repository;
use crate::controllers::helm_release::{Author, LoadedChart};
use crate::data::yaml::decode::Text;
use crate::engines::flux::{SourceRef, unknown};
use crate::files::environment::Environment;
use crate::files::remote::{self, ChartClient, ChartRequest, GitCheckout, RepoUrl, Route, Security};
use crate::files::vfs::{Labelled, Unfetched, WorkTree, repository_key, work_tree_around};
use crate::render::Unit;
use crate::render::kinds::Context;

/// In place of a URL: the repository at hand, whatever its remotes are.
pub const THIS_REPOSITORY: &str = ".";

/// What a run keeps of the repositories that it has opened by URL.
#[derive(Default)]
pub struct ByUrl {
    /// By URL and revision.
    repositories: Cache<(Str, Str), Arc<Repository>>,
    own: OnceLock<Arc<Repository>>,
    work_tree: OnceLock<WorkTree>,
}

impl Sources {
    /// What git says of the checkout around the root.
    pub fn work_tree(&self) -> &WorkTree {
        let around = || work_tree_around(&self.plain.root, self.disk.as_ref());
        self.by_url.work_tree.get_or_init(|| around().map(WorkTree::read).unwrap_or_default())
    }

    /// Whether `url` at `revision` stands for the files at hand. A tag, a commit or another branch does not.
    pub fn is_at_hand(&self, url: &str, revision: &str, environment: &Environment) -> bool {
        if url == THIS_REPOSITORY {
            return true;
        }
        if matches!(environment.mirror(url), Some(Route::Local(local)) if local.path == self.plain.root) {
            return true;
        }
        let (work_tree, branch) = (self.work_tree(), revision.trim_start_matches("refs/heads/"));
        work_tree.remotes.contains(&repository_key(url))
            && (matches!(branch, "" | "HEAD" | "main" | "master")
                || work_tree.branches().iter().any(|own| own == branch))
    }

    /// Whether `url` is this repository at any revision.
    pub fn is_own_url(&self, url: &str, environment: &Environment) -> bool {
        self.is_at_hand(url, "", environment)
    }

    fn own_repository(&self, environment: &Arc<Environment>) -> Arc<Repository> {
        let open = || Repository::new(self.disk.clone(), self.plain.root.clone(), None, environment.clone());
        self.by_url.own.get_or_init(|| Arc::new(open())).clone()
    }
}

/// Opens what one unit names by URL. What the run cannot have is an error under the rule `not-rendered`.
pub struct Urls<'a>(Resolver<'a>);

impl<'a> Urls<'a> {
    pub fn new(context: &'a Context<'a>, unit: &'a Unit) -> Self {
        Self(Resolver { sources: &context.project.sources, context, unit, open: Default::default() })
    }

    fn environment(&self) -> &Arc<Environment> {
        &self.0.context.project.environment
    }

    /// A git repository, or an OCI artifact. `revision` may also be a range of versions.
    pub fn repository(&self, url: &Text, revision: &Text) -> Result<Arc<Repository>> {
        let (sources, environment) = (self.0.sources, self.environment());
        if sources.is_at_hand(url, revision, environment) {
            return Ok(sources.own_repository(environment));
        }
        let fetch = || {
            let (Checkout { files, root }, commit) = self.fetch(url, revision)?;
            Ok(Arc::new(Repository::new(files, root, commit, environment.clone())))
        };
        let fetched = sources.by_url.repositories.get_or_try((url.value.clone(), revision.value.clone()), fetch);
        fetched.map_err(|fault| {
            let shown = remote::redact(url);
            let at = if revision.is_empty() { String::new() } else { format!(" at `{revision}`") };
            let error = diagnostic_of(fault, &format!("{shown}{at}"), url.span);
            let is_missing = error.rule() == Some(Rule::NotRendered) && !url.starts_with("oci://");
            if is_missing && (sources.work_tree().remotes.is_empty() || sources.is_own_url(url, environment)) {
                return error.with_help(format!("to take the files at hand for it, use --mirror {shown}=."));
            }
            error
        })
    }

    /// Gives the files, and the commit if they are those of one.
    fn fetch(&self, url: &Text, revision: &Text) -> Result<(Checkout, Option<String>), Fault> {
        let is_oci = url.starts_with("oci://");
        let mut reference = Reference::default();
        let field = match revision.as_str() {
            range if Version::parse(range).is_none() && is_range(range) => &mut reference.semver,
            digest if is_oci && digest.contains(':') => &mut reference.digest,
            _ => &mut reference.tag,
        };
        *field = revision.value.clone();
        let spec =
            SourceSpec { url: url.clone(), reference: Spanned::new(reference, revision.span), ..SourceSpec::default() };
        let address = match self.0.mirror(&spec) {
            Some(Route::Url(address)) if !is_oci => address,
            None if !is_oci => url.to_string(),
            _ => {
                let source = SourceRef { kind: if is_oci { OCI } else { GIT }.into(), ..SourceRef::default() };
                return Ok((self.0.fetch(&source, &spec)?, None));
            }
        };
        self.0.with_secrets_masked(&spec, || self.fetch_git(&address, revision, &spec))
    }

    fn fetch_git(&self, address: &str, revision: &str, spec: &SourceSpec) -> Result<(Checkout, Option<String>), Fault> {
        let (remotes, fault) = (&self.environment().remotes, |error| Fault::of_remote(error, spec.url.span));
        let repository = RepoUrl::of_whole(address).map_err(fault)?;
        let reference = match revision {
            "HEAD" => String::new(),
            _ if spec.reference.semver.is_empty() => revision.to_owned(),
            _ => highest_tag(remotes.git_tags(&repository).map_err(fault)?, spec, str::to_owned)?,
        };
        let GitCheckout { files, root, commit } = remotes.checkout(&repository.at(&reference)).map_err(fault)?;
        let label = self.0.label(spec, if reference.is_empty() { "HEAD" } else { &reference }, &commit);
        Ok((Checkout { files: Arc::new(Labelled { files, root: root.clone(), label }), root }, Some(commit)))
    }

    /// A chart of a Helm repository. An address with no scheme is that of a registry.
    pub fn published_chart(&self, url: &Text, name: &Text, version: &Text) -> Result<Arc<LoadedChart>> {
        let address = match url.trim_end_matches('/') {
            // An OCI source names the whole artifact, and may repeat its last part as the chart.
            whole if whole.starts_with("oci://") => whole.strip_suffix(&format!("/{name}")).unwrap_or(whole).to_owned(),
            bare if !bare.contains("://") => format!("oci://{bare}"),
            address => address.to_owned(),
        };
        let request =
            ChartRequest { repository: &address, name, version, security: Security::Tls, client: ChartClient::Helm };
        let load = || {
            if [url, name, version].iter().any(|text| unknown::is_in(text)) {
                return Err(Fault::unknown());
            }
            self.0.load_as_it_is(self.0.fetched_files(&request, version.span)?, Packaging::PUBLISHED, name.span)
        };
        load().map_err(|fault| diagnostic_of(fault, &format!("the chart {name} {version}"), name.span))
    }

    /// A chart in `folder`, with the dependencies that `helm dependency build` would add.
    pub fn chart_in(&self, repository: &Arc<Repository>, folder: &Path, span: Span) -> Result<Arc<LoadedChart>> {
        let is_own = self.0.sources.plain.root == repository.root;
        let files = ChartFiles::Folder {
            author: if is_own { Author::User } else { Author::ThirdParty },
            tree: repository.tree.clone(),
            root: repository.root.clone(),
            path: folder.to_owned(),
            artifact: Arc::as_ptr(repository).addr(),
        };
        let loaded = self.0.load_as_it_is(files, Packaging::IN_REPOSITORY, span);
        loaded.map_err(|fault| diagnostic_of(fault, "a dependency of its chart", span))
    }
}

/// The name of a branch may read as a range too, so this asks for a character that few branches have.
fn is_range(revision: &str) -> bool {
    (revision.contains(['*', '^', '~', '<', '>', '=', '|']) || revision.ends_with(".x"))
        && Range::parse(revision).is_some()
}

fn diagnostic_of(fault: Fault, subject: &str, span: Span) -> Diagnostic {
    match fault {
        Fault::Error(error) => error,
        Fault::Lacks(Unfetched { reason, help }) => {
            Rule::NotRendered.error(span, format!("{subject} {reason}")).with_optional_help(help)
        }
    }
}
