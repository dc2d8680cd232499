//! `env` and `env_from`.

use super::operations::{append, check_printable, list_of, quoted};
use super::{Workload, WrittenShortcuts, workload};
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, Spanned, Str};
use crate::controllers::units::lower::as_written;
use crate::data::kube::{Manifest, Step};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::{Layer, Patch, Setting};
use crate::engines::kustomize::resources::Object;

/// The environment of a unit's container.
#[derive(Clone, Debug)]
pub struct Env {
    /// The data of the `-env` ConfigMap.
    pub values: Vec<Entry>,
    /// Entries for `envFrom`.
    sources: Spanned<Vec<Node>>,
    /// The names of the entries whose values come from `--set`.
    replaced: Vec<Str>,
}

impl Env {
    pub(super) fn read(written: &WrittenShortcuts) -> Result<Self> {
        let mut values = Vec::new();
        for (name, value) in written.env.iter() {
            let Some(value) = &value.0 else { continue };
            let Some(text) = as_written(value)? else { continue };
            check_printable(name, "name", |_| name.span)?;
            check_printable(&text, "value", |_| value.span)?;
            let entry = Entry::with_string_key(name.value.clone(), quoted(text, value.span));
            values.push(Entry { key_span: name.span, ..entry });
        }
        let is_named = |source: &&Node| {
            ["configMapRef", "secretRef"]
                .iter()
                .all(|key| source.get(key).is_none() || !source.text_at(&[key, "name"]).trim().is_empty())
        };
        let sources: Vec<_> = list_of(&written.env_from).items().iter().filter(is_named).cloned().collect();
        Ok(Self { values, sources: Spanned::new(sources, written.env_from.span), replaced: Vec::new() })
    }

    /// A copy in which each `--set` among `overrides` replaces the value of the entry with its name.
    pub fn overridden_by(&self, overrides: &[Setting]) -> Result<Self> {
        let mut env = self.clone();
        for setting in overrides.iter().filter(|setting| setting.layer == Layer::Set) {
            if let Some(entry) = env.values.iter_mut().find(|entry| entry.key == setting.name) {
                check_printable(&setting.given, "value of --set", |_| entry.key_span)?;
                entry.value = quoted(setting.given.clone(), Span::NONE);
                env.replaced.push(setting.name.clone());
            }
        }
        Ok(env)
    }

    pub fn replaced_names(&self) -> impl Iterator<Item = &Str> {
        self.replaced.iter()
    }

    pub(super) fn first(&self) -> Option<(&'static str, Span)> {
        match self.values.first() {
            Some(first) => Some(("env", first.key_span)),
            None if self.sources.is_empty() => None,
            None => Some(("env_from", self.sources.span)),
        }
    }

    pub(super) fn patch(&self, workload: &Workload) -> Option<Spanned<Patch>> {
        let (_, span) = self.first()?;
        let mut sources = self.sources.value.clone();
        // The values of `env` come last, so that they win.
        if !self.values.is_empty() {
            let name = Node::string(format!("{}-env", workload.object.id().name), workload.object.span());
            sources.push(Node::record([("configMapRef", Node::record([("name", name)], span))], span));
        }
        let operations = append(&workload.in_container("envFrom"), workload.container.get("envFrom"), sources, span);
        Some(workload.patch(operations, span))
    }

    /// The `-env` ConfigMap and its place, just before the finished workload. It is never substituted.
    pub fn config_map(&self, workload: &workload::Name, manifests: &[Manifest]) -> Result<Option<(usize, Manifest)>> {
        let job = manifests.iter().enumerate().find(|(_, manifest)| workload.fits(manifest));
        let (Some(first), Some((at, job))) = (self.values.first(), job) else { return Ok(None) };
        let span = first.key_span;
        let namespace = job.node.at(&["metadata", "namespace"]).map(|namespace| ("namespace", namespace.clone()));
        let metadata =
            [("name", Node::string(format!("{}-env", job.id.name), job.span()))].into_iter().chain(namespace);
        let fields = [
            ("apiVersion", Node::string("v1", span)),
            ("kind", Node::string("ConfigMap", span)),
            ("metadata", Node::record(metadata, span)),
            ("data", Node::map(self.values.iter().cloned(), span)),
        ];
        let mut object = Object::new(Node::record(fields, span));
        if !job.history.is_empty() {
            object.record(Step { name: "env", span });
        }
        let mut manifest = Object::print(object, &Account::default())?;
        manifest.unsubstituted = job.unsubstituted.as_ref().map(|job| named_after(job, manifest.node.clone()));
        Ok(Some((at, manifest)))
    }
}

/// The `-env` ConfigMap with the placeholders of its Job's name, so that the name can be traced, and hidden if secret.
fn named_after(written_job: &Node, mut config_map: Node) -> Node {
    for (key, suffix) in [("name", "-env"), ("namespace", "")] {
        let field = config_map.ensure_map(&["metadata"]).get_mut(key);
        if let Some((written, field)) = written_job.at(&["metadata", key]).zip(field) {
            *field = Node::string(format!("{}{suffix}", written.text()), written.span);
        }
    }
    config_map
}
