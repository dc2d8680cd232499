//! The files of a GitRepository or OCIRepository that is not this repository.

use std::path::Path;
use std::sync::Arc;

use super::recipe::Checkout;
use super::resolver::{Fault, Resolver};
use super::spec::{GIT, OCI, Reference, SourceSpec};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::go::regex;
use crate::base::go::semver::Range;
use crate::engines::flux::{SourceRef, unknown};
use crate::files::remote::{
    self, CHART_LAYERS, GitCheckout, Layer, Local, OciRepository, RemoteError, Remotes, RepoUrl, Route,
};
use crate::files::vfs::{Composed, Labelled, Unfetched};
use crate::render::ForeignSources;

impl Resolver<'_> {
    fn remotes(&self) -> &Remotes {
        &self.context.project.environment.remotes
    }

    pub(super) fn mirror(&self, spec: &SourceSpec) -> Option<Route> {
        self.context.project.environment.mirror(&spec.url)
    }

    pub(super) fn is_mirrored(&self, spec: &SourceSpec) -> bool {
        self.mirror(spec).is_some()
    }

    /// Whether the source may be fetched. `--fetch` is not needed for a chart, or if a mirror maps the URL to a folder.
    pub(super) fn can_fetch(&self, source: &SourceRef, spec: &SourceSpec) -> bool {
        matches!(source.kind.as_str(), GIT | OCI)
            && (self.context.project.request.input.foreign_sources == ForeignSources::Fetched
                || self.unit.helm_spec().is_some()
                || matches!(self.mirror(spec), Some(Route::Local(_))))
    }

    /// Whether the unit is defined in a file that was fetched for `spec`.
    pub(super) fn unit_is_from(&self, spec: &SourceSpec) -> bool {
        let Some(file) = self.context.project.files().path(self.unit.span) else { return false };
        match self.mirror(spec) {
            Some(Route::Local(local)) => {
                file.starts_with(&local.path) && !self.sources.plain.root.starts_with(&local.path)
            }
            _ => file.is_relative() && file.to_string_lossy().starts_with(&self.label_start(spec)),
        }
    }

    pub(super) fn fetch(&self, source: &SourceRef, spec: &SourceSpec) -> Result<Checkout, Fault> {
        let url = match self.mirror(spec) {
            Some(Route::Local(local)) => return Ok(self.open_mirror(&local, spec.url.span)?),
            Some(Route::Url(url)) => url,
            None => {
                self.context.project.environment.check_repository_url(&spec.url, spec.url.span)?;
                spec.url.to_string()
            }
        };
        self.with_secrets_masked(spec, || {
            if source.kind == GIT { self.fetch_git(&url, spec) } else { self.fetch_oci(&url, spec) }
        })
    }

    /// Runs `fetch` if `spec` has no unknown value, and keeps the secret parts of `spec` out of all messages.
    pub(super) fn with_secrets_masked<T>(
        &self,
        spec: &SourceSpec,
        fetch: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Reference { branch, tag, semver, name, commit, digest, .. } = &spec.reference.value;
        if [&spec.url.value, branch, tag, semver, name, commit, digest].into_iter().any(|text| unknown::is_in(text)) {
            return Err(Fault::unknown());
        }
        let redactor = spec.redactor();
        self.remotes().conceal(&redactor);
        let mut fetched = fetch();
        if let Err(Fault::Error(error)) = &mut fetched {
            redactor.diagnostic(error);
        }
        fetched
    }

    pub(super) fn shown_url(&self, spec: &SourceSpec) -> String {
        spec.redactor().text(&remote::redact(&spec.url))
    }

    fn label_start(&self, spec: &SourceSpec) -> String {
        format!("<{} at ", self.shown_url(spec))
    }

    /// What the root of a fetched source is called. `id`, a commit or the digest of a layer, keeps two contents apart.
    pub(super) fn label(&self, spec: &SourceSpec, reference: &str, id: &str) -> String {
        format!("{}{} ({id:.12})>", self.label_start(spec), spec.redactor().text(reference))
    }

    fn open_mirror(&self, local: &Local, span: Span) -> Result<Checkout> {
        let names = self.context.project.files();
        match local.open().map_err(|error| error.at(span, &local.path, names).with_help("--mirror leads there"))? {
            (files, found) if found.is_folder => Ok(Checkout { files, root: found.path }),
            _ => bail!(span, "its mirror `{}` is not a folder", names.display(&local.path)),
        }
    }

    fn fetch_git(&self, url: &str, spec: &SourceSpec) -> Result<Checkout, Fault> {
        let fault = |error| Fault::of_remote(error, spec.url.span);
        let repository = RepoUrl::of_source(url, &spec.timeout).map_err(fault)?;
        // go-git fetches submodules in the checkout that follows a clone, which Flux skips for a sparse one.
        let gets_submodules = spec.wants_submodules && spec.sparse_checkout.is_empty();
        let repository = if gets_submodules { repository.with_submodules() } else { repository };
        let Reference { commit, name, tag, semver, branch, .. } = &spec.reference.value;
        let reference = if !commit.is_empty() {
            commit.to_string()
        } else if !name.is_empty() {
            name.to_string()
        } else if !tag.is_empty() {
            format!("refs/tags/{tag}")
        } else if !semver.is_empty() {
            let tags = self.remotes().git_tags(&repository).map_err(fault)?;
            format!("refs/tags/{}", highest_tag(tags, spec, str::to_owned)?)
        } else {
            format!("refs/heads/{}", if branch.is_empty() { "master" } else { branch })
        };
        let GitCheckout { files, root, commit } = self.remotes().checkout(&repository.at(&reference)).map_err(fault)?;
        let label = self.label(spec, reference.splitn(3, '/').last().unwrap_or_default(), &commit);
        Ok(Checkout { files: Arc::new(Labelled { files, root: root.clone(), label }), root })
    }

    /// Fetches the layer, and returns it with the tag or digest that it was found under.
    pub(super) fn fetch_layer(&self, url: &str, spec: &SourceSpec) -> Result<(Layer, String), Fault> {
        let fault = |error| Fault::of_remote(error, spec.url.span);
        let repository = OciRepository::parse(url, spec.security()).map_err(fault)?;
        let (Reference { digest, semver, tag, .. }, media_type) =
            (&spec.reference.value, spec.layer.media_type.as_str());
        let reference = if !digest.is_empty() {
            digest.to_string()
        } else if !semver.is_empty() {
            // A tag cannot hold `+`, so Helm writes `_`.
            let as_version =
                |tag: &str| if media_type == CHART_LAYERS[0] { tag.replace('_', "+") } else { tag.to_owned() };
            highest_tag(self.remotes().oci_tags(&repository).map_err(fault)?, spec, as_version)?
        } else if tag.is_empty() {
            "latest".to_owned()
        } else {
            tag.to_string()
        };
        let media_types = if media_type.is_empty() { &[][..] } else { &[media_type] };
        Ok((self.remotes().layer(&repository, &reference, media_types).map_err(fault)?, reference))
    }

    fn fetch_oci(&self, url: &str, spec: &SourceSpec) -> Result<Checkout, Fault> {
        let (layer, reference) = self.fetch_layer(url, spec)?;
        let label = self.label(spec, &reference, layer.digest.rsplit(':').next().unwrap_or_default());
        self.sources.unpacked.get_or_try(label.clone(), || {
            let mut composed = Composed::empty(label.clone());
            let root = composed.root.clone();
            if let Err(error) = composed.add_archive(&root, &layer.bytes, Path::new(&label)) {
                bail!(spec.url.span, "cannot unpack the layer of {label} as a gzipped tar archive: {error}");
            }
            Ok(Checkout { files: Arc::new(composed), root })
        })
    }
}

impl Fault {
    /// `span` is where the thing that could not be fetched is named.
    pub(super) fn of_remote(error: RemoteError, span: Span) -> Self {
        if let Some(reason) = error.lack() {
            return Self::Lacks(Unfetched { reason: reason.into(), help: error.help });
        }
        Self::Error(error.at(span))
    }

    pub(super) fn unknown() -> Self {
        let (reason, help) =
            ("depends on a value that only the cluster has".into(), "give the value with --set".into());
        Self::Lacks(Unfetched { reason, help: Some(help) })
    }
}

/// The tag that `ref.semver` and `ref.semverFilter` choose.
pub(super) fn highest_tag(tags: Vec<String>, spec: &SourceSpec, as_version: impl Fn(&str) -> String) -> Result<String> {
    let (Reference { semver, semver_filter, .. }, span) = (&spec.reference.value, spec.reference.span);
    let Some(range) = Range::parse(semver) else { bail!(span, "`{semver}` is not a range of versions") };
    let filter = regex::compile(semver_filter)
        .map_err(|reason| Diagnostic::error(span, format!("`semverFilter` is not a regular expression: {reason}")))?;
    let with_version = |tag: String| {
        let version = remote::whole_version(&as_version(&tag))?;
        (range.matches(&version) && filter.is_match(tag.as_bytes())).then_some((version, tag))
    };
    let fitting = tags.into_iter().filter_map(with_version);
    match fitting.max_by(|one, other| one.0.compare(&other.0).then_with(|| one.1.cmp(&other.1))) {
        Some((_, tag)) => Ok(tag),
        None => bail!(span, "no tag of {} is in the range `{semver}`", remote::redact(&spec.url)),
    }
}
