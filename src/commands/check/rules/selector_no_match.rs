//! `selector-no-match`

use crate::base::typos;
use crate::commands::check::Rule;
use crate::commands::check::inventory::Inventory;
use crate::commands::check::selectable::{Candidate, Selection, Target};
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::yaml::{Entry, Node};

/// A search for a near match reads this many objects of the namespace at most.
const MOST_COMPARED: usize = 200;

/// The one label of a selector that a candidate lacks, and the label that the candidate has in its place.
struct NearMatch<'a> {
    wanted: &'a Entry,
    found: &'a Entry,
}

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>) {
    let Some(selection) = Selection::of(subject.manifest) else { return };
    let (index, cluster) = (inventory.selectable(), &subject.unit.unit.target);
    let is_open = |label: &Entry| !stands_in(label.value.text()) && !label.value.text().contains('$');
    if !selection.labels.iter().all(is_open) || index.selected_by(cluster, &selection).next().is_some() {
        return;
    }
    for candidate in index.open_to(cluster, &selection).iter().take(MOST_COMPARED) {
        let Some(NearMatch { wanted, found }) = near_match(&selection, candidate) else { continue };
        let other = candidate.product;
        // Controllers and charts make pods that are not seen here, so a differing value alone shows no mistake.
        let is_its_own =
            other.unit.unit.key == subject.unit.unit.key && other.manifest.id.name == subject.manifest.id.name;
        let is_mistyped = wanted.key != found.key || is_typo(wanted.value.text(), found.value.text());
        if !is_mistyped && !is_its_own {
            continue;
        }
        let view = other.unit.view(other.manifest);
        let what = if selection.target == Target::Pod { "pod" } else { "Service" };
        let own = format!("{}: {}", subject.view.show_key(wanted), subject.view.show(&wanted.value));
        let theirs = if subject.view.is_secret(&wanted.value) {
            "a similar label".into()
        } else {
            format!("`{}: {}`", view.show_key(found), view.show(&found.value))
        };
        let message = format!("the selector matches no {what}: it wants `{own}`, and `{}` has {theirs}", view.id());
        let finding =
            Rule::SelectorNoMatch.warning(wanted.value.span, message).with_help("make the two labels the same");
        return subject.report_on(&wanted.value, finding.with_related(found.value.span, "the near match"));
    }
}

fn near_match<'a>(selection: &Selection<'a>, candidate: &Candidate<'a>) -> Option<NearMatch<'a>> {
    let labels = candidate.holder.at(&["metadata", "labels"])?;
    let differs = |wanted: &&Entry| labels.get(&wanted.key).map(Node::text) != Some(wanted.value.text());
    let mut differing = selection.labels.iter().filter(differs);
    let (wanted, None) = (differing.next()?, differing.next()) else { return None };
    let has_similar_key = |label: &&Entry| {
        label.value.text() == wanted.value.text()
            && (is_typo(&label.key, &wanted.key) || is_synonym(&label.key, &wanted.key))
    };
    let found = labels.as_map()?.entry(&wanted.key).or_else(|| labels.entries().iter().find(has_similar_key))?;
    (!stands_in(found.value.text())).then_some(NearMatch { wanted, found })
}

/// Label values are often short, so swapped letters count even in a word of three.
fn is_typo(one: &str, other: &str) -> bool {
    let is_swap =
        one.len() == other.len() && strsim::osa_distance(one, other) == 1 && strsim::hamming(one, other) == Ok(2);
    is_swap && !one.ends_with(|c: char| c.is_ascii_digit())
        || one.len().min(other.len()) >= 4 && typos::is_typo(one, other)
}

/// These keys all mean the name of the app.
fn is_synonym(one: &str, other: &str) -> bool {
    [one, other].iter().all(|key| ["app", "app.kubernetes.io/name", "k8s-app"].contains(key))
}
