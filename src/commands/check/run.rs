//! The rules on one cluster, in their order, and what they share.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::inventory::Inventory;
use super::rules::dangling_reference::{Addresses, Namespaces, Neighbours};
use super::rules::dependency::{Graph, crd_order, key_identity};
use super::rules::policy::Admission;
use super::rules::project_forbids::Projects;
use super::rules::unencrypted_secret::SopsSettings;
use super::rules::unit_collision::Blame;
use super::rules::{
    dangling_reference, deprecated_api, dropped_object, env_placeholder, invalid_name, invalid_source, job_reruns,
    leftover_placeholder, missing_namespace, password_in_env, patch_adds_key, patch_no_match, script_substituted,
    stale_hash, too_large, type_change, unit_collision, unused_value, unused_variable, value_damaged,
};
use super::rules::{
    hook_order, ignored_file, invalid_image, invalid_template, missing_port, patch_drops_null, pod_security,
    selector_no_match,
};
use super::schema::Schemas;
use super::subject::{Role, Subject};
use super::{Extent, Policy, Report, render_errors, schema};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Str};
use crate::base::limits;
use crate::base::threads::prelude::*;
use crate::data::kube::{Id, Manifest};
use crate::files::environment::Environment;
use crate::render::{Depth, Project, Rendered, UnitKey, UnitOutcome};

pub fn check_cluster(project: &Project, cluster: &str, units: &[&UnitOutcome], policy: &Policy) -> Report {
    let all: Vec<_> = units.iter().filter_map(|unit| unit.rendered()).collect();
    let selected: Vec<_> = units.iter().filter(|unit| unit.is_selected()).filter_map(|unit| unit.rendered()).collect();
    let (environment, files) = (&*project.environment, project.files());
    let json_schemas;
    let mut schemas = Schemas::new(project, &all, policy);
    let mut findings;
    (json_schemas, findings) = match policy.schemas.json_schemas(&selected, &schemas, environment) {
        Ok(found) => (found, Vec::new()),
        Err(error) => (Vec::new(), render_errors(vec![error])),
    };
    json_schemas.iter().for_each(|schema| schemas.add_json_schema(schema));
    let graph = Graph::new(units);
    let inventory = Inventory::new(project, &all, &schemas, extent(project, &graph), graph.unseen());
    let inputs: Vec<_> = selected.iter().filter_map(|unit| Some((*unit, input_of(unit, &inventory)?))).collect();
    // A unit that did not render may be the one that reads a variable.
    let knows_all_readers = units.iter().all(|unit| unit.rendered().is_some() || unit.unit.key.kind.is_chart());
    let run = Run {
        environment,
        policy,
        all: &all,
        selected: selected.iter().map(|unit| &unit.unit.key).collect(),
        inventory: &inventory,
        admission: Admission::new(&inventory, &policy.given_policies),
        addresses: Addresses::default(),
        sops_settings: SopsSettings::new(environment),
        namespaces: Namespaces::new(&all),
        projects: Projects::new(project, cluster, &all),
        shared: knows_all_readers.then(|| unused_variable::Shared::new(&all, files)),
        variable_names: OnceLock::new(),
        matched: patch_no_match::Matched::new(&all, files),
        blame: if selected.len() < all.len() { Blame::Both } else { Blame::Later },
    };
    findings.extend(graph.check(&run));
    for outcome in units.iter().filter(|outcome| outcome.is_selected()) {
        findings.extend(run.projects.check_unit(&outcome.unit, policy));
    }
    let accounts: Vec<_> = inputs.iter().map(|(unit, manifest)| run.open_account(unit, manifest)).collect();
    let with_accounts = spread(&inputs).zip(accounts);
    findings.par_extend(
        with_accounts.flat_map_iter(|((unit, manifest), account)| run.check_input(unit, manifest, &account)),
    );
    let open_all = |unit: &&Rendered| unit.manifests.iter().map(|manifest| run.open_account(unit, manifest)).collect();
    let accounts: Vec<Vec<_>> = selected.iter().map(open_all).collect();
    findings
        .par_extend(spread(&selected).zip(accounts).flat_map_iter(|(unit, accounts)| run.check_unit(unit, &accounts)));
    if project.request.log.is_on() {
        let outputs = selected.iter().flat_map(|unit| unit.manifests.iter().map(move |manifest| (*unit, manifest)));
        for (unit, manifest) in inputs.iter().map(|(unit, manifest)| (*unit, manifest)).chain(outputs) {
            let notes = dangling_reference::absent_optional_sources(&run.subject(unit, manifest), run.inventory);
            notes.into_iter().for_each(|note| project.request.log.note(|| note));
        }
    }
    let unchecked = |unit: &&Rendered| {
        let objects = unit.manifests.iter().filter(|manifest| schemas.version(&manifest.id).is_none());
        objects.map(|manifest| unit.view(manifest).id().kind).collect::<Vec<_>>()
    };
    Report { findings, without_schema: selected.iter().flat_map(unchecked).collect() }
}

fn extent(project: &Project, graph: &Graph) -> Extent {
    // Whatever a unit that failed would have produced is not missing, and its error says enough.
    if graph.has_gap_by_failure() {
        return Extent::Part;
    }
    let is_from_root = project.request.input.clusters.is_some()
        || project.request.depth == Depth::Recursive && !graph.input_waits_for_unknown_unit();
    match (is_from_root, graph.has_gaps()) {
        (false, _) => Extent::Part,
        (true, true) => Extent::WithGaps,
        (true, false) if project.request.input.clusters.is_none() => Extent::BelowInputs,
        (true, false) => Extent::Whole,
    }
}

/// The object that defines `rendered`, if no unit produces it and it is ready to be applied.
fn input_of(rendered: &Rendered, inventory: &Inventory) -> Option<Manifest> {
    let unit = &rendered.unit;
    let is_given =
        !unit.span.is_none() && unit.ancestry.parent.is_none() && inventory.get(&key_identity(&unit.key)).is_none();
    let mut node = unit.object.clone().filter(|_| is_given)?;
    let namespace = crate::data::yaml::Node::string(unit.key.namespace.clone(), unit.span);
    node.ensure_map(&["metadata"]).get_or_insert("namespace", || namespace);
    let (id, original_name) = (Id::of(&node), unit.key.name.clone());
    let (text, unsubstituted, is_hashed, is_generated, history) = Default::default();
    Some(Manifest { id, original_name, node, text, unsubstituted, is_hashed, is_generated, history })
}

/// What the checks of all units of a cluster share.
pub struct Run<'a> {
    environment: &'a Environment,
    pub policy: &'a Policy,
    all: &'a [&'a Rendered],
    selected: HashSet<&'a UnitKey>,
    pub inventory: &'a Inventory<'a>,
    admission: Admission<'a>,
    addresses: Addresses<'a>,
    sops_settings: SopsSettings<'a>,
    namespaces: Namespaces<'a>,
    projects: Projects,
    shared: Option<unused_variable::Shared<'a>>,
    variable_names: OnceLock<HashSet<Str>>,
    matched: patch_no_match::Matched<'a>,
    blame: Blame,
}

impl<'a> Run<'a> {
    pub fn subject(&self, unit: &'a Rendered, manifest: &'a Manifest) -> Subject<'a> {
        Subject::new(unit, manifest, self.environment, self.policy)
    }

    pub fn is_selected(&self, unit: &Rendered) -> bool {
        self.selected.contains(&unit.unit.key)
    }

    /// For the rules that the input itself defines, and that may so take any amount of work.
    fn open_account(&self, unit: &Rendered, manifest: &Manifest) -> Account {
        let free_work = limits::FREE_WORK_OF_CHECKED_OBJECT + manifest.text.len() * limits::FREE_WORK_OF_CHECKED_BYTE;
        self.environment.budget.open(manifest.span(), Some(&unit.unit.label), free_work)
    }

    fn check_input(&self, unit: &'a Rendered, manifest: &'a Manifest, account: &Account) -> Vec<Diagnostic> {
        let mut subject = self.subject(unit, manifest);
        subject.role = Role::Input;
        deprecated_api::check(&subject, self.inventory.schemas);
        schema::check(&subject, self.inventory.schemas, account);
        dangling_reference::check(&subject, self.inventory, &Neighbours::new(unit));
        subject.into_findings()
    }

    /// `accounts` has one account for each object of the unit.
    fn check_unit(&self, unit: &'a Rendered, accounts: &[Account]) -> Vec<Diagnostic> {
        let (environment, policy, schemas) = (self.environment, self.policy, self.inventory.schemas);
        let mut findings = unused_variable::unused_in_unit(unit, &environment.files, policy);
        findings.extend(self.shared.iter().flat_map(|shared| shared.unused(unit, policy)));
        findings.extend(unused_value::check(unit, policy));
        findings.extend(patch_no_match::check(unit, environment, policy, &|target| self.matched.contains(target)));
        findings.extend(patch_adds_key::check(unit, environment, policy));
        findings.extend(patch_drops_null::check(unit, policy, &|null| self.matched.contains(null)));
        findings.extend(ignored_file::check(unit, environment, policy));
        let (neighbours, environments) = (Neighbours::new(unit), script_substituted::Environments::new(unit));
        let may_damage = value_damaged::may_damage(unit);
        let check_object = |(manifest, account): (&'a Manifest, &Account)| {
            if account.check().is_err() {
                return Vec::new();
            }
            let subject = self.subject(unit, manifest);
            dangling_reference::check(&subject, self.inventory, &neighbours);
            self.namespaces.check(&subject, self.inventory);
            self.addresses.check(&subject, self.inventory);
            missing_port::check(&subject, self.inventory);
            selector_no_match::check(&subject, self.inventory);
            hook_order::check(&subject, self.inventory);
            invalid_template::check(&subject);
            invalid_source::check(&subject);
            dropped_object::check(&subject);
            crd_order::check(&subject, self.inventory);
            missing_namespace::check(&subject, schemas);
            job_reruns::check(&subject);
            let errors_before = subject.error_count();
            invalid_name::check(&subject, schemas);
            deprecated_api::check(&subject, schemas);
            let retyped = schema::check(&subject, schemas, account);
            type_change::check(&subject, &retyped);
            self.admission.check(&subject, subject.error_count() == errors_before, account);
            pod_security::check(&subject, self.inventory);
            invalid_image::check(&subject);
            self.sops_settings.check(&subject);
            value_damaged::check_target_paths(&subject, self.inventory);
            if may_damage {
                value_damaged::check(&subject);
            }
            leftover_placeholder::check(&subject);
            env_placeholder::check(&subject);
            password_in_env::check(&subject);
            stale_hash::check(&subject);
            leftover_placeholder::check_values(&subject, &|name| self.is_variable(name));
            script_substituted::check(&subject, &environments);
            unit_collision::check(&subject, self.inventory, self.blame);
            too_large::check(&subject);
            self.projects.check_object(&subject, schemas.is_cluster_scoped(&manifest.id));
            subject.into_findings()
        };
        findings.par_extend(spread(&unit.manifests).zip(accounts).with_min_len(16).flat_map_iter(check_object));
        findings
    }

    /// Whether any unit of the cluster has a variable of this name.
    fn is_variable(&self, name: &str) -> bool {
        let variables = || self.all.iter().flat_map(|unit| unit.substituted.variables.iter());
        self.variable_names
            .get_or_init(|| variables().map(|variable| variable.setting.name.clone()).collect())
            .contains(name)
    }
}
