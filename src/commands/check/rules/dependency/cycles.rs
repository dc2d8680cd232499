//! Finds cycles among units that wait for each other.

use super::{Graph, Waiter, can_wait};
use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::Rule;
use crate::commands::check::run::Run;
use crate::render::UnitOutcome;

impl<'a> Graph<'a> {
    /// For each waiter, the waiters that must be ready before it is, and where each dependency is written.
    fn edges(&self) -> Vec<Vec<(usize, Span)>> {
        let edges_of = |(own, waiter): (usize, &Waiter<'a>)| {
            let named =
                waiter.waits().into_iter().filter_map(|wait| Some((*self.places.get(&wait.target)?, wait.span)));
            // With `wait`, a Kustomization is ready only once all its objects are ready, other than the Kustomization
            // itself.
            let wait =
                waiter.object().and_then(|object| object.at(&["spec", "wait"])).filter(|wait| wait.text() == "true");
            let objects =
                wait.zip(waiter.outcome.and_then(UnitOutcome::rendered)).into_iter().flat_map(|(wait, unit)| {
                    let waiters = unit.manifests.iter().filter(|own| can_wait(own.id.group(), &own.id.kind));
                    waiters.filter_map(|manifest| Some((*self.places.get(&unit.identity_of(manifest))?, wait.span)))
                });
            named.chain(objects.filter(|(at, _)| *at != own)).collect()
        };
        self.waiters.iter().enumerate().map(edges_of).collect()
    }

    /// A waiter is named in one cycle at most, which keeps the report linear.
    pub(super) fn cycles(&self, run: &Run<'a>) -> Vec<Diagnostic> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            /// The waiter is on the current path, at this depth.
            Open(usize),
            Done,
        }
        let (edges, mut states, mut findings) = (self.edges(), vec![State::New; self.waiters.len()], Vec::new());
        for first in 0..edges.len() {
            // Each waiter on the current path, and how many of its edges have been followed.
            let mut way = vec![(first, 0)];
            // The waiters above this depth are in a reported cycle, or lead to one.
            let mut reported_depth = 0;
            while let Some((at, taken)) = way.pop() {
                if taken == 0 && states[at] != State::New {
                    continue;
                }
                let Some((next, _)) = edges[at].get(taken) else {
                    (states[at], reported_depth) = (State::Done, reported_depth.min(way.len()));
                    continue;
                };
                states[at] = State::Open(way.len());
                way.push((at, taken + 1));
                match states[*next] {
                    State::Open(depth) if depth >= reported_depth => {
                        let cycle: Vec<_> =
                            way[depth..].iter().map(|(at, taken)| (*at, edges[*at][taken - 1].1)).collect();
                        findings.extend(self.cycle(&cycle, run));
                        reported_depth = way.len();
                    }
                    _ => way.push((*next, 0)),
                }
            }
        }
        findings
    }

    fn cycle(&self, members: &[(usize, Span)], run: &Run<'a>) -> Vec<Diagnostic> {
        const MOST_RELATED: usize = 10;
        let Some((at, span)) = members.iter().rev().find(|(at, _)| self.waiters[*at].is_selected(run)) else {
            return Vec::new();
        };
        let names: Vec<_> = members.iter().chain(&members[..1]).map(|(at, _)| self.waiters[*at].shown().name).collect();
        let finding = Rule::Dependency.error(*span, format!("a dependency cycle: {}", names.join(" -> ")));
        let finding =
            members.iter().zip(names.windows(2)).take(MOST_RELATED).fold(finding, |finding, ((_, span), pair)| {
                finding.with_related(*span, format!("`{}` waits for `{}` here", pair[0], pair[1]))
            });
        self.waiters[*at].report(run, |_| finding.with_help("none of them can become ready; remove one of the waits"))
    }
}
