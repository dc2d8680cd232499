//! The order in which units and their objects are printed.

use foldhash::{HashMap, HashSet};

use super::definition::Definition;
use super::{Rendered, Rendering};
use crate::diag::{Diagnostic, Result};
use crate::kube::{KindOrder, Manifest};
use crate::threads::prelude::*;

/// The order in which objects are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Order {
    /// For `kubectl apply`: Namespaces and CRDs, then units by dependency; identical objects once
    #[default]
    Apply,
    /// As Flux builds: units as given, objects as gathered, nothing merged
    Source,
}

pub fn arrange(rendering: &Rendering, order: Order) -> Result<Vec<(&Rendered, &Manifest)>> {
    fn objects_of(unit: &Rendered) -> impl Iterator<Item = (&Rendered, &Manifest)> {
        unit.manifests.iter().map(move |manifest| (unit, manifest))
    }
    let Some(dependency_order) = rendering.dependency_order.as_ref().filter(|_| order == Order::Apply) else {
        return Ok(rendering.selected().flat_map(objects_of).collect());
    };
    let by_kind = |at: &usize| {
        let mut objects: Vec<_> = objects_of(&rendering.units[*at]).collect();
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

/// The given order, but with each unit after those it depends on. An unknown dependency is ignored.
pub(super) fn by_dependencies(units: &[&Definition]) -> Result<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Waiting,
        Open,
        Placed,
    }
    let places: HashMap<(&str, &str), usize> =
        units.iter().enumerate().map(|(at, unit)| ((unit.namespace.as_str(), unit.name.as_str()), at)).collect();
    let dependencies = |at: usize| {
        let (own_namespace, places) = (&units[at].namespace, &places);
        units[at].unit.iter().flat_map(|unit| &unit.spec.depends_on).filter_map(move |dependency| {
            let namespace = if dependency.namespace.is_empty() { own_namespace } else { &dependency.namespace };
            Some((*places.get(&(namespace.as_str(), dependency.name.as_str()))?, dependency.name.span))
        })
    };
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
                    let names: Vec<_> = cycle.map(|at| units[at].name.as_str()).collect();
                    return Err(Diagnostic::error(span, format!("a dependency cycle: {}", names.join(" -> "))));
                }
                Some((_, State::Placed, _)) => {}
            }
        }
    }
    Ok(order)
}
