//! Inflates a chart with the built-in engine.

use std::path::Path;
use std::sync::Arc;

use super::{HelmChart, Inflation};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::engines::helm::{self, Capabilities, Chart, Document, Extras, Operation, Request, SchemaValidation, Values};
use crate::engines::kustomize::resources::Object;
use crate::engines::template::{Entropy, Release};
use crate::files::remote::{ChartClient, ChartRequest, Security};
use crate::files::vfs::SourceText;

impl Inflation<'_> {
    pub(super) fn render(&self, entropy: Entropy) -> Result<Vec<Object>> {
        self.place.budget.count_chart(|account| self.render_for(account, entropy))
    }

    fn render_for(&self, account: &Account, entropy: Entropy) -> Result<Vec<Object>> {
        let Self { place, chart: entry, .. } = *self;
        let (chart, first_values) = self.chart_and_values(&self.chart_home())?;
        let mut values = Values::default();
        values.add_file(&first_values)?;
        entry.more_values_files.iter().try_for_each(|file| values.add_file(&place.read_text(file)?))?;
        let namespace = if entry.namespace.is_empty() { "default" } else { entry.namespace.as_str() };
        let request = Request {
            release: Release { name: self.release_name(entropy)?, namespace: namespace.into(), revision: 1 },
            operation: Operation::Install,
            values: &values,
            capabilities: &Capabilities::without_cluster(self.kube_version(), self.api_versions())?,
            schema_validation: SchemaValidation::Enforced,
            entropy: entropy.for_part(&[&entry.name, &entry.release_name, namespace]),
            marks: None,
            lookup: None,
            account,
        };
        let rendered = chart.render(&request, place.environment());
        let mut documents =
            rendered.map_err(|mut errors| errors.swap_remove(0).with_related(entry.span, "for this chart"))?;
        let is_inspected = entropy == Entropy::FIXED;
        if is_inspected {
            let message = "Flux cannot inflate `helmCharts`; this is what `kustomize build --enable-helm` would give";
            place.environment().note_warning(message.into(), entry.span);
            documents = chart
                .record(&Request { account: &Account::default(), ..request }, place.environment())
                .unwrap_or(documents);
        }
        Extras { has_crds: entry.includes_crds, has_hooks: !entry.skips_hooks, has_tests: !entry.skips_tests }
            .keep(&mut documents);
        let stream = helm::stream(&documents);
        let mut objects = self.objects(stream.clone().into_bytes())?;
        if is_inspected {
            move_to_templates(&mut objects, &documents, &stream)?;
        }
        Ok(objects)
    }

    /// The chart and its base values file. A chart that kustomize would pull into `home` is fetched through the cache.
    fn chart_and_values(&self, home: &Path) -> Result<(Chart, SourceText)> {
        let (place, HelmChart { name, version, repository, is_devel, .. }) = (self.place, &self.chart.value);
        if self.has_chart_in(home) {
            let chart = Chart::load(&place.tree, &home.join(name.as_str()), None, name.span, place.files());
            return Ok((
                chart.map_err(|error| error.with_related(name.span, "in this chart"))?,
                self.values(home, None)?,
            ));
        }
        self.check_repository(home)?;
        let version = if version.is_empty() && *is_devel { helm::ANY_PRERELEASE } else { version.as_str() };
        let request = ChartRequest { repository, name, version, security: Security::Tls, client: ChartClient::Helm };
        let chart = Chart::fetch(&request, repository.span, place.environment())?;
        let read = |inside: &Path, span| {
            let file = inside.strip_prefix(name.as_str()).unwrap_or(inside).to_string_lossy().replace('\\', "/");
            let text = chart.root.text_of(&file, place.files());
            text.unwrap_or_else(|| Err(Diagnostic::error(span, format!("the chart `{name}` has no file `{file}`"))))
        };
        self.values(home, Some(&read)).map(|values| (chart, values))
    }

    fn release_name(&self, entropy: Entropy) -> Result<String> {
        let (name, template) = (&self.chart.release_name, &self.chart.name_template);
        match (name.as_str(), template.as_str()) {
            ("", "") => Ok("release-name".into()),
            (name, "") => Ok(name.into()),
            ("", text) => {
                let text = Arc::new(text.to_owned());
                let start = self.place.files().add_embedded(template.span, text.clone());
                helm::release_name_from(&SourceText { text, start }, entropy)
            }
            _ => Err(Diagnostic::error(template.span, "a chart takes `releaseName` or `nameTemplate`, not both")),
        }
    }
}

/// Gives each node, which was read from `stream`, the place in a template that printed it.
fn move_to_templates(objects: &mut [Object], documents: &[Document], stream: &str) -> Result<()> {
    let mut end = 0;
    let mut start_of = |document: &Document| {
        let head = document.framed()[..3].concat();
        let start = end + stream[end..].find(&head).unwrap_or(0) + head.len();
        end = stream.len().min(start + document.text.trim_end().len());
        start
    };
    let starts: Vec<_> = documents.iter().map(&mut start_of).collect();
    let moved = |span: Span| {
        let at = starts.partition_point(|start| *start <= span.offset as usize).checked_sub(1);
        let origin = at.map(|at| documents[at].trace.origin(span.offset as usize - starts[at]));
        origin.and_then(|origin| origin.chain.first().copied()).unwrap_or(Span::NONE).or(span)
    };
    objects.iter_mut().try_for_each(|object| {
        object.edit(|node| {
            node.for_each_mut(&mut |node| {
                node.span = moved(node.span);
                let entries = node.as_map_mut().map(|map| map.items_mut()).unwrap_or_default();
                entries.iter_mut().for_each(|entry| entry.key_span = moved(entry.key_span));
            });
            Ok(())
        })
    })
}
