//! A kustomization as a source. Argo CD runs `kustomize edit` on the folder's own file, so its options are no overlay.

use std::path::Path;
use std::sync::Arc;

use super::spec::{KustomizeOptions, Patch, ReplicaCount};
use super::{Repository, Settings, Source, Variables};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::data::yaml::decode::{Pairs, Rules, Text};
use crate::engines::kustomize::{
    self, Builder, Built, FILE_NAMES, HelmProgram, Image, Kustomization, Labels, PatchEntry, Replicas,
};
use crate::engines::template::Entropy;
use crate::files::vfs::paths;

/// What `kustomize.buildOptions` in `argocd-cm` turns on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags {
    pub inflates_charts: bool,
    pub loads_from_anywhere: bool,
    pub adds_managed_by: bool,
    pub runs_plugins: bool,
}

impl Flags {
    pub fn of(source: &Source, settings: &Settings) -> Self {
        let written = settings.build_flags(source.kustomize.as_ref().map_or("", |options| &options.version));
        let has = |flag: &str| written.split_whitespace().any(|word| word.trim_end_matches("=true") == flag);
        Self {
            inflates_charts: has("--enable-helm"),
            loads_from_anywhere: written.contains("LoadRestrictionsNone"),
            adds_managed_by: has("--enable-managedby-label"),
            runs_plugins: has("--enable-alpha-plugins"),
        }
    }
}

/// All that a builder depends on besides its files. Builds with equal options share their bases.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BuildOptions {
    pub loads_from_anywhere: bool,
    pub adds_managed_by: bool,
    pub records: bool,
    /// `None` if `helmCharts` are refused.
    pub charts: Option<ChartOptions>,
}

/// What the charts of `helmCharts` are told of the cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartOptions {
    pub kube_version: String,
    pub api_versions: Vec<String>,
}

impl Repository {
    /// `entropy` is the same throughout a run.
    pub fn builder(&self, options: &BuildOptions, entropy: Entropy) -> Arc<Builder> {
        if let Some(builder) = self.builders.get(options) {
            return builder;
        }
        let helm = options.charts.clone().map(|ChartOptions { kube_version, api_versions }| kustomize::HelmOptions {
            program: HelmProgram::Builtin(entropy),
            kube_version: Some(kube_version),
            api_versions,
            ..kustomize::HelmOptions::default()
        });
        let flags = kustomize::Options {
            restricts_loading: !options.loads_from_anywhere,
            sorts: true,
            adds_managed_by: options.adds_managed_by,
            records: options.records,
            helm,
            ..kustomize::Options::default()
        };
        let builder = Builder::new(self.environment.clone(), self.tree.clone(), flags);
        self.builders.insert(options.clone(), Arc::new(builder))
    }
}

pub fn build(
    builder: &Builder,
    folder: &Path,
    source: &Source,
    variables: &Variables,
    account: &Account,
) -> Result<Built> {
    let (top, file_name) = builder.cached_top(folder, || read_top(builder, folder, source.path.span))?;
    let Some(options) = &source.kustomize else { return builder.build(folder.to_owned(), file_name, &top, account) };
    let mut top = Kustomization::clone(&top);
    for (in_file, given) in [
        (&mut top.name_prefix, &options.name_prefix),
        (&mut top.name_suffix, &options.name_suffix),
        (&mut top.namespace, &options.namespace),
    ] {
        if !given.is_empty() {
            in_file.clone_from(given);
        }
    }
    set_images(&mut top, options, variables)?;
    set_replicas(&mut top, &options.replicas)?;
    add_labels(&mut top, options, variables)?;
    add_annotations(&mut top, options, variables)?;
    top.patches.extend(options.patches.iter().map(patch_entry));
    for component in &options.components {
        let is_listed = top.components.iter().any(|listed| listed.value == component.value);
        let is_skipped =
            options.ignores_missing_components && builder.resolve(&paths::join(folder, component.as_str())).is_err();
        if !is_listed && !is_skipped {
            top.components.push(component.clone());
        }
    }
    builder.build(folder.to_owned(), file_name, &top, account)
}

fn read_top(builder: &Builder, folder: &Path, span: Span) -> Result<(Kustomization, &'static str)> {
    let files = &builder.environment.files;
    let shown = || files.display(&builder.tree.shown(folder));
    let names: Vec<_> = FILE_NAMES.into_iter().filter(|name| builder.resolve(&folder.join(name)).is_ok()).collect();
    match names[..] {
        [] => bail!(span, "`{}` has no {}", shown(), FILE_NAMES[0]),
        [first, second, ..] => bail!(span, "`{}` has both {first} and {second}", shown()),
        [name] => {
            let file = builder.tree.read_text(&folder.join(name), span, files)?;
            let (top, is_empty) = builder.parse_kustomization(&file, Rules::ANY_CASE)?;
            if is_empty {
                bail!(file.start, "the kustomization is empty");
            }
            Ok((top, name))
        }
    }
}

/// `kustomize edit set image` replaces the whole entry of a name, but for the parts that are given as `*`.
fn set_images(top: &mut Kustomization, options: &KustomizeOptions, variables: &Variables) -> Result<()> {
    if options.images.is_empty() {
        return Ok(());
    }
    top.images.append(&mut top.image_tags);
    for written in &options.images {
        let mut image = parse_image(&variables.expand_text(written))?;
        let earlier = top.images.iter().position(|listed| listed.name.value == image.name.value);
        let old = earlier.map(|at| top.images.remove(at).value).unwrap_or_default();
        for (new, old) in
            [(&mut image.new_name, old.new_name), (&mut image.new_tag, old.new_tag), (&mut image.digest, old.digest)]
        {
            if new == "*" {
                *new = old;
            }
        }
        top.images.push(Spanned::new(image, written.span));
    }
    top.images.sort_by(|one, other| one.name.value.cmp(&other.name.value));
    Ok(())
}

/// `[NAME=]IMAGE[:TAG][@DIGEST]`
fn parse_image(text: &Text) -> Result<Image> {
    let (old_name, target) = text.split_once('=').map_or((None, text.as_str()), |(name, rest)| (Some(name), rest));
    let (tagged, digest) = target.split_once('@').unwrap_or((target, ""));
    // What follows a registry's colon has a slash in it.
    let is_tag = |tag: &str| tag == "*" || tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let (name, tag) = tagged.rsplit_once(':').filter(|(_, tag)| is_tag(tag)).unwrap_or((tagged, ""));
    if target.is_empty() || old_name.is_none() && name == target {
        bail!(text.span, "an image is written NAME:TAG, NAME@DIGEST or NAME=NEW_NAME[:TAG]");
    }
    Ok(Image {
        name: Text::new(old_name.unwrap_or(name), text.span),
        new_name: if old_name.is_some() { name.into() } else { Str::new() },
        new_tag: tag.into(),
        digest: digest.into(),
        ..Image::default()
    })
}

fn set_replicas(top: &mut Kustomization, counts: &[Spanned<ReplicaCount>]) -> Result<()> {
    for given in counts {
        let Ok(count) = given.count.0.as_ref().map_or("0", |count| count.text()).parse() else {
            bail!(given.span, "the `count` of replicas must be a whole number");
        };
        top.replicas.retain(|listed| listed.name != given.name);
        top.replicas.push(Spanned::new(Replicas { name: given.name.clone(), count }, given.span));
    }
    Ok(())
}

fn add_labels(top: &mut Kustomization, options: &KustomizeOptions, variables: &Variables) -> Result<()> {
    let (given, includes_templates) = (&options.labels, options.labels_templates);
    if given.is_empty() {
        return Ok(());
    }
    let pairs = if options.spares_selectors {
        let is_alike =
            |entry: &Spanned<Labels>| !entry.includes_selectors && entry.includes_templates == includes_templates;
        let at = top.labels.iter().position(is_alike).unwrap_or(top.labels.len());
        if at == top.labels.len() {
            top.labels.push(Spanned::new(Labels { includes_templates, ..Labels::default() }, given.span));
        }
        &mut top.labels[at].value.pairs
    } else if includes_templates {
        bail!(given.span, "`labelIncludeTemplates` needs `labelWithoutSelector`");
    } else {
        top.common_labels.span = top.common_labels.span.or(given.span);
        &mut top.common_labels.value
    };
    for (key, value) in given.iter() {
        if !options.forces_labels {
            refuse_clash(pairs, key, "forceCommonLabels")?;
        }
        put(pairs, key, variables.expand_text(value));
    }
    Ok(())
}

fn add_annotations(top: &mut Kustomization, options: &KustomizeOptions, variables: &Variables) -> Result<()> {
    top.common_annotations.span = top.common_annotations.span.or(options.annotations.span);
    let pairs = &mut top.common_annotations.value;
    for (key, value) in options.annotations.iter() {
        if !options.forces_annotations {
            refuse_clash(pairs, key, "forceCommonAnnotations")?;
        }
        put(pairs, key, if options.expands_annotations { variables.expand_text(value) } else { value.clone() });
    }
    Ok(())
}

/// `switch` is the option that would let the new value win.
fn refuse_clash(pairs: &Pairs, key: &Text, switch: &str) -> Result<()> {
    let Some(own) = pairs.get(key) else { return Ok(()) };
    let error = Diagnostic::error(key.span, format!("the kustomization sets `{key}` already"));
    Err(error.with_related(own.span, "here").with_help(format!("to replace it, set `{switch}: true`")))
}

fn put(pairs: &mut Pairs, key: &Text, value: Text) {
    pairs.0.retain(|(own, _)| own.value != key.value);
    pairs.0.push((key.clone(), value));
}

fn patch_entry(given: &Spanned<Patch>) -> Spanned<PatchEntry> {
    let Patch { path, patch, target, options } = given.value.clone();
    let mut entry = PatchEntry { path, patch, target, ..PatchEntry::default() };
    entry.options.allows_name_change = options.get("allowNameChange") == Some(&true);
    entry.options.allows_kind_change = options.get("allowKindChange") == Some(&true);
    Spanned::new(entry, given.span)
}
