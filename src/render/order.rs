//! The order in which units and their objects are printed.

use foldhash::HashSet;

use super::plan::Plan;
use super::{Rendered, Rendering};
use crate::base::diag::{Diagnostic, Result};
use crate::base::threads::prelude::*;
use crate::data::kube::Manifest;
use crate::engines::kustomize::resources::KindOrder;

/// The order in which objects are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// For `kubectl apply`: Namespaces and CRDs, then units by dependency; identical objects once
    #[default]
    Apply,
    /// As Flux builds: units as given, objects as gathered, nothing merged
    Source,
}

/// The objects of the selected units. The error is a dependency cycle.
pub fn arrange(rendering: &Rendering, order: Order) -> Result<Vec<(&Rendered, &Manifest)>> {
    fn objects_of(unit: &Rendered) -> impl Iterator<Item = (&Rendered, &Manifest)> {
        unit.manifests.iter().map(move |manifest| (unit, manifest))
    }
    let (Some(dependency_order), Order::Apply) = (&rendering.dependency_order, order) else {
        return Ok(rendering.selected().flat_map(objects_of).collect());
    };
    let by_kind = |at: &usize| {
        let unit = &rendering.units[*at];
        let rendered = if unit.is_selected() { unit.rendered() } else { None };
        let mut objects: Vec<_> = rendered.into_iter().flat_map(objects_of).collect();
        objects.sort_by_cached_key(|(_, manifest)| KindOrder::DEFAULT.key(&manifest.id));
        objects
    };
    let mut objects: Vec<_> =
        spread(dependency_order.as_ref().map_err(Clone::clone)?).with_min_len(64).flat_map_iter(by_kind).collect();
    let mut seen = HashSet::with_capacity_and_hasher(objects.len(), Default::default());
    objects.retain(|(_, manifest)| seen.insert(manifest.text.as_str()));
    objects.sort_by_key(|(_, Manifest { id, .. })| {
        (!id.is("", "Namespace"), !id.is("apiextensions.k8s.io", "CustomResourceDefinition"))
    });
    Ok(objects)
}

/// The given order, but with each unit after the units that it depends on. An unknown dependency is ignored.
pub(super) fn by_dependencies(plan: &Plan) -> Result<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Waiting,
        Open,
        Placed,
    }
    let units = &plan.units;
    let dependencies =
        |at: usize| units[at].dependencies().filter_map(|(key, span)| Some((plan.place_of(&key)?, span)));
    let (mut order, mut states) = (Vec::with_capacity(units.len()), vec![State::Waiting; units.len()]);
    // An explicit stack, since a chain may be as long as the list of units.
    let mut open = Vec::new();
    for first in 0..units.len() {
        if states[first] == State::Waiting {
            states[first] = State::Open;
            open.push((first, dependencies(first)));
        }
        while let Some((at, remaining)) = open.last_mut() {
            match remaining.next().map(|(next, span)| (next, states[next], span)) {
                None => {
                    states[*at] = State::Placed;
                    order.push(*at);
                    open.pop();
                }
                Some((next, State::Waiting, _)) => {
                    states[next] = State::Open;
                    open.push((next, dependencies(next)));
                }
                Some((next, State::Open, span)) => {
                    let cycle = open.iter().map(|(at, _)| *at).skip_while(|at| *at != next).chain([next]);
                    let names: Vec<_> = cycle.map(|at| units[at].label.name.as_str()).collect();
                    return Err(Diagnostic::error(span, format!("a dependency cycle: {}", names.join(" -> "))));
                }
                Some((_, State::Placed, _)) => {}
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::unit::testing::unit;

    fn order(units: &[(&str, &[&str])]) -> Result<Vec<usize>> {
        by_dependencies(&Plan::of(units.iter().map(|(name, after)| unit(name, "", "{}", after)).collect()))
    }

    #[test]
    fn a_unit_moves_only_as_far_as_its_dependencies_need() {
        assert_eq!(order(&[("a", &["c", "unknown"]), ("b", &[]), ("c", &[])]).unwrap(), [2, 0, 1]);
    }

    #[test]
    fn a_cycle_is_named_without_the_way_into_it() {
        let error = order(&[("a", &["b"]), ("b", &["c"]), ("c", &["b"])]).unwrap_err();
        assert_eq!(error.message, "a dependency cycle: b -> c -> b");
    }
}
