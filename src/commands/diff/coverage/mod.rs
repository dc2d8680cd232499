//! Accounts for every changed file: either a compared unit read the file, or the report names it.

mod file_role;
mod footprint;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
pub use settings::ChangedSetting;

use self::file_role::FileRole;
use self::footprint::Survey;
use super::change::{Change, UnitName};
use super::sides::{Side, Sides};
use crate::base::diag::{Str, UnitLabel};
use crate::data::yaml::Node;
use crate::files::vfs::Tree;
use crate::render::{Input, Project, Role, SETTINGS_FILE, Unfollowed, Unit, UnitKey, UnitOutcome};

/// The changes that no object of the report shows.
#[derive(Default)]
pub struct Coverage {
    pub settings: Vec<ChangedSetting>,
    /// Changed `stand_ins` files. Both sides are rendered with the new version of each.
    pub stand_ins: Vec<Str>,
    /// Changed files that would be read by units that were skipped or not rendered.
    pub unexamined: Vec<Unexamined>,
    /// Changed files that no unit read, but from which the input on stdin may have been made. Both sides get the same
    /// stdin.
    pub behind_stdin: Vec<Str>,
    /// Changed manifests that no unit reads, in a run that covers the whole repository.
    pub unread: Vec<Str>,
    /// Changed manifests that no unit reads, in a run where the user chose only a part. They probably belong to another
    /// part.
    pub outside_selection: Vec<Str>,
    /// Units whose chart changed while none of their objects did.
    pub quiet_charts: Vec<UnitName>,
    /// Changed files of charts, in a report that has no change at all.
    pub quiet_chart_files: Vec<Str>,
    /// Units that are not rendered, although the settings deny that.
    pub denied: Vec<UnitName>,
}

/// Changed files, and the units that would read them.
pub struct Unexamined {
    pub files: Vec<Str>,
    pub units: Vec<UnitName>,
}

impl Coverage {
    /// Whether the objects of the report are all that may have changed.
    pub fn is_whole(&self) -> bool {
        self.settings.is_empty()
            && self.unexamined.is_empty()
            && self.denied.is_empty()
            && [&self.stand_ins, &self.behind_stdin, &self.unread].iter().all(|files| files.is_empty())
    }

    /// `name_of` tells what the report calls a unit.
    pub fn of(sides: &Sides, changes: &[Change], name_of: &dyn Fn(&Unit) -> UnitName) -> Self {
        let Some(project) = sides.new.project() else { return Self::default() };
        let not_rendered = sides.new.rendering.units.iter().filter(|outcome| outcome.gap().is_some());
        let denied = not_rendered.filter(|outcome| project.config.denies_gaps(&outcome.unit.key.cluster.name));
        let mut coverage = Self { denied: denied.map(|outcome| name_of(&outcome.unit)).collect(), ..Self::default() };
        if !sides.changed_files.is_empty() {
            Audit { sides, project, name_of }.account_for_files(changes, &mut coverage);
        }
        coverage
    }
}

struct Audit<'a> {
    sides: &'a Sides,
    /// The project of the work tree.
    project: &'a Project,
    name_of: &'a dyn Fn(&Unit) -> UnitName,
}

impl<'a> Audit<'a> {
    fn account_for_files(&self, changes: &[Change], coverage: &mut Coverage) {
        let (Sides { old, new, changed_files, .. }, request) = (self.sides, &self.project.request);
        let settings_file = self.project.root().join(SETTINGS_FILE);
        let stand_ins = request.input.config.iter().flat_map(|config| &config.stand_ins);
        let stand_ins: HashSet<_> = stand_ins.map(|stand_in| &stand_in.path).collect();
        let has_stdin = request.input.files.iter().any(|input| matches!(input, Input::Bytes(..)));
        let (given, mut waiting) = (self.given_files(), self.waiting_units());
        let mut by_units = BTreeMap::<Vec<String>, Unexamined>::new();
        let mut has_changed_chart = false;
        for file in changed_files {
            let (role, shown) = (self.role_of(file), self.project.files().display(file));
            let was_read = old.has_read(file) || new.has_read(file) || given.contains(file);
            has_changed_chart |= was_read && role == FileRole::ChartPart;
            if *file == settings_file {
                coverage.settings = settings::between(file, [old.files().as_ref(), new.files().as_ref()]);
            } else if stand_ins.contains(file) {
                coverage.stand_ins.push(shown);
            } else if let Some(units) = waiting.remove(file.as_path()) {
                let entry = by_units.entry(units.iter().map(ToString::to_string).collect());
                entry.or_insert(Unexamined { files: Vec::new(), units }).files.push(shown);
            } else if was_read {
                coverage.quiet_chart_files.extend((role == FileRole::ChartPart).then_some(shown));
            } else if has_stdin && role != FileRole::Inert {
                coverage.behind_stdin.push(shown);
            } else if role >= FileRole::Manifest && self.is_asked_about(file) {
                coverage.unread.push(shown);
            } else if role >= FileRole::Manifest && file.starts_with(&request.current_folder) {
                coverage.outside_selection.push(shown);
            }
        }
        coverage.unexamined = by_units.into_values().collect();
        if has_changed_chart {
            coverage.quiet_charts = self.quiet_charts(changes);
        }
        if !changes.is_empty() || !coverage.quiet_charts.is_empty() {
            coverage.quiet_chart_files.clear();
        }
    }

    fn role_of(&self, file: &Path) -> FileRole {
        let [old, new] = [&self.sides.old, &self.sides.new]
            .map(|side| FileRole::of(file, self.project.root(), side.files().as_ref()));
        if old == FileRole::Inert || new == FileRole::Inert { FileRole::Inert } else { old.max(new) }
    }

    /// Whether the run covers everything that `file` may belong to. Flags that choose inputs, clusters or units narrow
    /// the run.
    fn is_asked_about(&self, file: &Path) -> bool {
        let request = &self.project.request;
        let is_in_scope = match &request.input.clusters {
            Some(named) => named.is_empty() && file.starts_with(self.project.root()),
            None => request.input.files.is_empty() && file.starts_with(&request.current_folder),
        };
        is_in_scope && request.selection.is_everything()
    }

    /// The files that a scan found, and that a unit then used: for its definition, or for an object that it read.
    fn given_files(&self) -> HashSet<PathBuf> {
        let mut given = HashSet::default();
        for side in [&self.sides.old, &self.sides.new] {
            let definitions = side.rendering.rendered().map(|rendered| rendered.unit.span);
            let spans = definitions.chain(side.rendering.reads.given_objects.iter().map(|object| object.span));
            given.extend(spans.filter_map(|span| side.environment.files.path(span)));
        }
        given
    }

    /// For each changed file, the units that would read it and that the diff does not compare.
    fn waiting_units(&self) -> HashMap<&'a Path, Vec<UnitName>> {
        let mut waiting = HashMap::<_, Vec<_>>::default();
        let left_out =
            |outcome: &&UnitOutcome| outcome.role == Role::Skipped || outcome.counts() && outcome.rendered().is_none();
        for side in [&self.sides.new, &self.sides.old] {
            let Some(project) = side.project() else { continue };
            let tree = Tree::confined(side.files(), project.root().to_owned());
            let mut survey = Survey::new(tree, project.root(), project.files());
            let mut add = |name: UnitName, definition: Option<&Node>, consulted: &[Node], known: &[PathBuf]| {
                let footprint = survey.footprint(definition, consulted, known);
                for file in footprint.among(&self.sides.changed_files) {
                    let units = waiting.entry(file.as_path()).or_default();
                    if !units.contains(&name) && self.role_of(file) != FileRole::Inert {
                        units.push(name.clone());
                    }
                }
            };
            for UnitOutcome { unit, .. } in side.rendering.units.iter().filter(left_out) {
                let mut known = project.paths_named_by(unit);
                known.extend(side.rendering.reads.folders.get(&unit.key).cloned());
                let consulted = side.rendering.reads.before_stopping.get(&unit.key).map_or(&[][..], Vec::as_slice);
                add((self.name_of)(unit), unit.object.as_ref(), consulted, &known);
            }
            for unfollowed in side.rendering.unfollowed_definitions(&project.request) {
                add(name_of_unfollowed(&unfollowed), Some(&unfollowed.manifest.node), &[], &[]);
            }
        }
        waiting.retain(|_, units| !units.is_empty());
        waiting
    }

    fn quiet_charts(&self, changes: &[Change]) -> Vec<UnitName> {
        let digests = |side: &'a Side| {
            side.rendering
                .selected()
                .filter_map(|rendered| Some((&*rendered.unit, rendered.releases.first()?.chart.digest)))
        };
        let before: HashMap<&UnitKey, _> = digests(&self.sides.old).map(|(unit, digest)| (&unit.key, digest)).collect();
        let changed: BTreeSet<_> = changes.iter().map(|change| change.unit.to_string()).collect();
        let edited =
            digests(&self.sides.new).filter(|(unit, digest)| before.get(&unit.key).is_some_and(|old| old != digest));
        edited.map(|(unit, _)| (self.name_of)(unit)).filter(|name| !changed.contains(&name.to_string())).collect()
    }
}

fn name_of_unfollowed(Unfollowed { key, parent, manifest }: &Unfollowed) -> UnitName {
    let (id, cluster) = (parent.view(manifest).id(), parent.unit.label.cluster.clone());
    let label = UnitLabel { cluster, kind: key.kind.name(), namespace: id.namespace, name: id.name };
    UnitName { short: label.to_string(), label }
}
