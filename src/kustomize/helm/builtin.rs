//! Inflates a chart with the built-in engine.

use std::path::Path;
use std::sync::Arc;

use super::Inflation;
use crate::diag::{Diagnostic, Result};
use crate::helm::{self, Capabilities, Chart, Operation, Request, Role, SchemaValidation, Values};
use crate::source::{Disk, SourceText, Tree};
use crate::template::{Entropy, Release};

impl Inflation<'_> {
    /// What `helm template` would print.
    pub(super) fn render(&self, entropy: Entropy) -> Result<String> {
        let Self { place, chart: entry, .. } = *self;
        let home = self.chart_home();
        let chart = self.load(&home)?;
        let mut values = Values::default();
        values.add_file(&self.values(&home, &home)?)?;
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
        documents.retain(|document| match document.role {
            Role::Crd => entry.includes_crds,
            Role::Resource => true,
            Role::Hook => !entry.skips_hooks,
            Role::Test => !entry.skips_hooks && !entry.skips_tests,
        });
        Ok(helm::stream(&documents))
    }

    fn load(&self, home: &Path) -> Result<Chart> {
        let (place, name) = (self.place, &self.chart.name);
        if !self.has_chart_in(home) {
            let shown = place.files().display(home);
            let error = Diagnostic::error(name.span, format!("there is no chart `{name}` in `{shown}`"));
            return Err(error.with_help("only the helm program pulls charts; unpack it there with `helm pull --untar`"));
        }
        // The checkout of a remote base is on disk, outside the builder's tree.
        let (path, on_disk) = (home.join(name.as_str()), Tree::unconfined(Arc::new(Disk)));
        let tree = if place.builder.resolve(&path).is_ok() { &*place.builder.tree } else { &on_disk };
        Chart::load(tree, &path, None, name.span, place.files())
            .map_err(|error| error.with_related(name.span, "in this chart"))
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
