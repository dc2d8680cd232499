//! Inflates a chart with the built-in engine.

use std::path::Path;
use std::sync::Arc;

use super::{HelmChart, Inflation};
use crate::diag::{Diagnostic, Result};
use crate::helm::{self, Capabilities, Chart, Extras, Operation, Request, SchemaValidation, Values};
use crate::remote::{ChartRequest, Security};
use crate::source::{Disk, SourceText, Tree};
use crate::template::{Entropy, Release};

impl Inflation<'_> {
    /// What `helm template` would print.
    pub(super) fn render(&self, entropy: Entropy) -> Result<String> {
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
        };
        let rendered = chart.render(&request, place.environment());
        let mut documents =
            rendered.map_err(|mut errors| errors.swap_remove(0).with_related(entry.span, "for this chart"))?;
        Extras { has_crds: entry.includes_crds, has_hooks: !entry.skips_hooks, has_tests: !entry.skips_tests }
            .keep(&mut documents);
        Ok(helm::stream(&documents))
    }

    /// The chart and its first values. Where kustomize would pull it into `home`, it comes through the cache.
    fn chart_and_values(&self, home: &Path) -> Result<(Chart, SourceText)> {
        let (place, HelmChart { name, version, repository, is_devel, .. }) = (self.place, &self.chart.value);
        if self.has_chart_in(home) {
            // The checkout of a remote base is on disk, outside the builder's tree.
            let (path, on_disk) = (home.join(name.as_str()), Tree::unconfined(Arc::new(Disk)));
            let tree = if place.builder.resolve(&path).is_ok() { &*place.builder.tree } else { &on_disk };
            let chart = Chart::load(tree, &path, None, name.span, place.files());
            return Ok((
                chart.map_err(|error| error.with_related(name.span, "in this chart"))?,
                self.values(home, None)?,
            ));
        }
        self.check_repository(home)?;
        let version = if version.is_empty() && *is_devel { helm::ANY_PRERELEASE } else { version.as_str() };
        let request = ChartRequest { repository, name, version, security: Security::Tls };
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
