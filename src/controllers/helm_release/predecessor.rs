//! What an upgrade takes from the release that it replaces.

use super::{Installation, Layer, LoadedChart, Release};
use crate::base::diag::Span;
use crate::data::yaml::{Entry, Node};
use crate::engines::helm::Package;

/// A release as the base of a diff has it.
#[derive(Clone)]
pub struct Predecessor {
    /// `None` if it could not be rendered.
    installation: Option<Installation>,
}

impl Predecessor {
    pub fn new(release: Option<&Release>) -> Self {
        Self { installation: release.map(|release| release.installation.clone()) }
    }

    /// Whether Flux gets from this release to `next` by an upgrade. Under another name it installs anew, and with the
    /// same chart and values it does nothing.
    pub fn is_upgraded_to(&self, next: &Installation) -> bool {
        self.installation.as_ref().is_none_or(|last| {
            let inputs = |it: &Installation| (it.chart.info.digest, it.chart.info.version.clone(), it.values.digest());
            (&last.name, &last.namespace) == (&next.name, &next.namespace) && inputs(last) != inputs(next)
        })
    }

    /// The layers that `upgrade.preserveValues` puts below the new values, weakest first.
    ///
    /// Helm's `reuseValues` keeps the last release's values, and also puts the last chart's defaults in place of those
    /// of `chart`. A null takes out each default that only the new chart has.
    pub fn preserved_values(&self, chart: &LoadedChart) -> Vec<Layer> {
        let Some(Installation { chart: last_chart, values, .. }) = &self.installation else { return Vec::new() };
        let mut defaults = defaults_of(&last_chart.chart.root);
        chart.chart.root.values.iter().for_each(|document| cancel_new_keys(&mut defaults, document));
        let defaults = Layer::inline(Some(&defaults), Vec::new());
        std::iter::once(&defaults).chain(values.iter()).map(Layer::preserved).collect()
    }
}

/// A chart's defaults with those of its subcharts, and without nulls, as Helm stores them with a release.
fn defaults_of(package: &Package) -> Node {
    let mut defaults = Node::map([], Span::NONE);
    for dependency in package.metadata.dependencies.iter().flatten() {
        let is_it = |subchart: &&Package| [&dependency.name, dependency.key()].contains(&&subchart.metadata.name.value);
        if let Some(subchart) = package.subcharts.iter().find(is_it) {
            defaults.ensure_map(&[]).put(Entry::with_string_key(dependency.key().clone(), defaults_of(subchart)));
        }
    }
    package.values.iter().for_each(|document| overlay(&mut defaults, document));
    defaults
}

fn overlay(base: &mut Node, over: &Node) {
    for entry in over.entries().iter().filter(|entry| !entry.value.is_null()) {
        let mut value = entry.value.clone();
        if value.as_map().is_some() {
            let under = base.get(&entry.key).filter(|under| under.as_map().is_some());
            value = under.cloned().unwrap_or_else(|| Node::map([], Span::NONE));
            overlay(&mut value, &entry.value);
        }
        base.ensure_map(&[]).put(Entry { value, ..entry.clone() });
    }
}

fn cancel_new_keys(kept: &mut Node, new_defaults: &Node) {
    for entry in new_defaults.entries().iter().filter(|entry| !entry.value.is_null()) {
        let mut value = kept.get(&entry.key).cloned().unwrap_or_else(|| Node::null(Span::NONE));
        if value.as_map().is_some() {
            cancel_new_keys(&mut value, &entry.value);
        }
        kept.ensure_map(&[]).put(Entry { value, ..entry.clone() });
    }
}
