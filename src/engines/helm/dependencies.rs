//! Which subcharts take part in a release, under which names, and what their parents import from them.

use super::chart::Package;
use super::coalesce::{self, Nulls, coalesced};
use super::metadata::{Dependency, Import};
use super::values::Values;
use crate::base::diag::{Diagnostic, Result, Str};
use crate::base::go::semver::is_in_range;
use crate::engines::template::{Budget, Map, Value};

/// What one more chart in a release costs, in values.
const MEMBER_WORK: usize = 500;

/// A chart as one release has it. With aliases, one package is several members.
pub struct Member<'a> {
    pub package: &'a Package,
    pub name: Str,
    pub defaults: Map,
    /// The dependencies that are enabled, each named by its alias if it has one.
    pub dependencies: Vec<Dependency>,
    pub subcharts: Vec<Member<'a>>,
}

/// Fails if `charts/` lacks a chart that `Chart.yaml` lists. The dependencies of subcharts are not looked at.
pub fn require_all(package: &Package) -> Result<()> {
    for dependency in package.metadata.dependencies.iter().flatten() {
        if package.subcharts.iter().all(|subchart| subchart.metadata.name.value != dependency.name) {
            let message = format!("the dependency `{}` is not in `charts/`", dependency.name);
            return Err(Diagnostic::error(dependency.span, message).with_help("run `helm dependency build`"));
        }
    }
    Ok(())
}

impl<'a> Member<'a> {
    /// The chart and its subcharts, for the values that the user gave.
    pub fn resolve(package: &'a Package, given: &Map, budget: &Budget) -> Result<Self> {
        let mut root = Self::new(package, budget)?;
        root.select(given, "", budget)?;
        root.import(budget)?;
        Ok(root)
    }

    fn new(package: &'a Package, budget: &Budget) -> Result<Self> {
        let listed = package.metadata.dependencies.as_deref().unwrap_or_default();
        budget.visit_all(MEMBER_WORK + listed.len() * (4 + package.subcharts.len())).map_err(Diagnostic::general)?;
        let mut defaults = Values::default();
        package.values.iter().for_each(|document| defaults.add(document));
        Ok(Self {
            package,
            name: package.metadata.name.value.clone(),
            defaults: defaults.0,
            dependencies: listed.iter().map(|dependency| dependency.value.clone()).collect(),
            subcharts: package.subcharts.iter().map(|subchart| Self::new(subchart, budget)).collect::<Result<_>>()?,
        })
    }

    /// Applies aliases, tags and conditions. `path` leads from the top of the values to this chart's.
    fn select(&mut self, given: &Map, path: &str, budget: &Budget) -> Result<()> {
        // For a chart with no list of dependencies, Helm does not look at the dependencies of its subcharts either.
        if self.package.metadata.dependencies.is_none() {
            return Ok(());
        }
        self.apply_aliases(budget)?;
        // Most charts have nothing to decide, and coalescing is a good part of a small render.
        let has_switch = |dependency: &Dependency| !dependency.condition.is_empty() || !dependency.tags.is_empty();
        let has_more = |subchart: &Self| subchart.package.metadata.dependencies.is_some();
        let is_needed = self.dependencies.iter().any(has_switch) || self.subcharts.iter().any(has_more);
        let values = if is_needed { coalesced(self, given, Nulls::Remove, budget)? } else { Map::default() };
        for dependency in &mut self.dependencies {
            dependency.is_enabled = is_enabled(dependency, &values, path);
            if !dependency.is_enabled {
                self.subcharts.retain(|subchart| subchart.name != dependency.name);
            }
        }
        self.dependencies.retain(|dependency| dependency.is_enabled);
        self.subcharts.iter_mut().try_for_each(|sub| sub.select(&values, &format!("{path}{}.", sub.name), budget))
    }

    /// A subchart that no entry matches, by name and version, stays under its own name.
    fn apply_aliases(&mut self, budget: &Budget) -> Result<()> {
        let fits = |dependency: &Dependency, Package { metadata, .. }: &Package| {
            metadata.name.value == dependency.name && is_in_range(&dependency.version, &metadata.version)
        };
        self.subcharts.retain(|subchart| !self.dependencies.iter().any(|listed| fits(listed, subchart.package)));
        for dependency in &mut self.dependencies {
            let package = self.package.subcharts.iter().find(|package| fits(dependency, package));
            dependency.name = dependency.key().clone();
            if let Some(package) = package {
                self.subcharts.push(Self { name: dependency.name.clone(), ..Self::new(package, budget)? });
            }
        }
        Ok(())
    }

    /// `import-values`, the deepest chart first. The parent's own values win, and then the first import.
    ///
    /// Whether or not anything is imported, this leaves the subcharts' defaults in the parent's.
    fn import(&mut self, budget: &Budget) -> Result<()> {
        self.subcharts.iter_mut().try_for_each(|subchart| subchart.import(budget))?;
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let (values, imported) = (coalesced(self, &Map::default(), Nulls::Keep, budget)?, Map::default());
        for dependency in &self.dependencies {
            for Import { child, parent } in dependency.imports() {
                let Some(Value::Map(found, _)) = values.at(format!("{}.{child}", dependency.name).split('.')) else {
                    continue;
                };
                let keys = parent.rsplit('.').filter(|_| parent != ".").take(crate::base::limits::NESTING);
                let placed = keys.fold(found, |inner, key| Map::of([(key, inner.into())]));
                coalesce::fill(&imported, &coalesce::copy(&placed, budget)?, Nulls::Keep, budget)?;
            }
        }
        self.defaults = coalesce::copy(&values, budget)?;
        coalesce::fill(&self.defaults, &imported, Nulls::Keep, budget)
    }
}

/// The first condition that is a boolean decides. Without one, the dependency is off if a tag is false and no tag is
/// true.
fn is_enabled(dependency: &Dependency, values: &Map, path: &str) -> bool {
    let flag = |value| if let Some(Value::Bool(flag)) = value { Some(flag) } else { None };
    let mut conditions = dependency.condition.trim().split(',').filter(|condition| !condition.is_empty());
    let by_condition = conditions.find_map(|condition| flag(values.at(format!("{path}{condition}").split('.'))));
    let by_tags = dependency.tags.iter().filter_map(|tag| flag(values.at(["tags", tag]))).max();
    by_condition.or(by_tags).unwrap_or(true)
}
