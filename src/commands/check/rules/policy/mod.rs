//! `policy`: ValidatingAdmissionPolicies, evaluated as the server does when an object is created.

mod defaults;
mod definitions;
mod evaluation;
pub mod given;
mod matching;
mod parameters;
mod pod;
mod request;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::base::budget::Account;
use crate::base::diag::Diagnostic;
use crate::commands::check::inventory::Inventory;
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::kube::{Cluster, Id};
use crate::data::yaml::Node;
use definitions::{BINDING, Binding, Definition, GROUP, POLICY};
use evaluation::Evaluation;
use parameters::Parameters;
use pod::Surroundings;
use request::Request;

/// A policy with all that it needs to run.
struct BoundPolicy<'a> {
    definition: Definition<'a>,
    bindings: Vec<Binding<'a>>,
    parameters: Option<Parameters<'a>>,
    /// A policy of `--policies` is not, so no server will catch what is passed over here.
    is_deployed: bool,
}

/// The policies of one cluster.
struct BoundPolicies<'a> {
    in_order: Vec<BoundPolicy<'a>>,
    /// The positions of the policies that name each resource, or `*`.
    by_resource: HashMap<&'a str, Vec<usize>>,
}

impl<'a> BoundPolicies<'a> {
    fn new(in_order: Vec<BoundPolicy<'a>>) -> Self {
        let mut by_resource = HashMap::<_, Vec<_>>::default();
        for (at, policy) in in_order.iter().enumerate() {
            let named = policy.definition.spec.get("matchConstraints").map(matching::named_resources);
            named.into_iter().flatten().for_each(|resource| by_resource.entry(resource).or_default().push(at));
        }
        Self { in_order, by_resource }
    }

    /// The policies that may select one of `requests`, in their order.
    fn near(&self, requests: &[Option<Request>]) -> impl Iterator<Item = &BoundPolicy<'a>> {
        let resources = requests.iter().flatten().map(|request| request.resource.as_str()).chain(["*"]);
        let places: BTreeSet<_> = resources.filter_map(|resource| self.by_resource.get(resource)).flatten().collect();
        places.into_iter().map(|at| &self.in_order[*at])
    }
}

/// The policies that are in force.
pub struct Admission<'a> {
    /// A unit with a `kubeConfig` meets the policies of the cluster that it applies to.
    by_cluster: HashMap<&'a Cluster, BoundPolicies<'a>>,
    surroundings: Surroundings<'a>,
}

/// The reason why the server would refuse `object`, if it is a policy or a binding.
fn refusal_of(object: &Node) -> Option<Diagnostic> {
    match Id::of(object) {
        id if id.is(GROUP, POLICY) => Definition::read(object).err(),
        id if id.is(GROUP, BINDING) => Binding::read(object).err(),
        _ => None,
    }
}

impl<'a> Admission<'a> {
    /// `given` holds the objects of `--policies`, which apply in every cluster.
    pub fn new(inventory: &'a Inventory<'a>, given: &'a [Node]) -> Self {
        let bind = |cluster| (cluster, BoundPolicies::new(bound_policies(cluster, inventory, given)));
        Self {
            by_cluster: inventory.clusters().into_iter().map(bind).collect(),
            surroundings: Surroundings::new(inventory),
        }
    }

    /// `is_valid` says that the object meets its schema.
    pub fn check(&self, subject: &Subject<'a>, is_valid: bool, account: &Account) {
        let id = &subject.manifest.id;
        // Policies and bindings are exempt from policies, so that a bad one can always be mended.
        if id.group() == GROUP && id.kind.contains("AdmissionPolicy") {
            if !stands_in(&subject.manifest.text)
                && let Some(refusal) = refusal_of(subject.root)
            {
                subject.report(refusal);
            }
            return;
        }
        let Some(policies) = self.by_cluster.get(&subject.unit.unit.target).filter(|all| !all.in_order.is_empty())
        else {
            return;
        };
        let requests =
            [Some(Request::for_object(subject, &self.surroundings)), Request::for_pod(subject, &self.surroundings)];
        for policy in policies.near(&requests) {
            let mut findings = Vec::new();
            for request in requests.iter().flatten() {
                let evaluation =
                    Evaluation { subject, inventory: self.surroundings.inventory, policy, request, account, is_valid };
                findings.extend(evaluation.run());
            }
            account.note_cause(policy.definition.spec.span);
            // Several bindings, or a workload and its pods, may break one validation. The gravest finding stands.
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            let mut seen = HashSet::default();
            for finding in findings.into_iter().filter(|finding| seen.insert(finding.field.clone())) {
                subject.report(finding);
            }
        }
    }
}

fn bound_policies<'a>(cluster: &Cluster, inventory: &'a Inventory<'a>, given: &'a [Node]) -> Vec<BoundPolicy<'a>> {
    let deployed = |kind| {
        let products = inventory.of_kind(GROUP, kind).filter(|product| product.unit.unit.target == *cluster);
        products.map(|product| &product.manifest.node)
    };
    let undeployed = |kind| given.iter().filter(move |object| Id::of(object).is(GROUP, kind));
    let mut bindings = HashMap::<&str, Vec<Binding>>::default();
    for object in deployed(BINDING).chain(undeployed(BINDING)) {
        bindings.entry(object.text_at(&["spec", "policyName"])).or_default().extend(Binding::read(object).ok());
    }
    for object in undeployed(POLICY) {
        bindings.entry(object.text_at(&["metadata", "name"])).or_insert_with(|| vec![Binding::DENY_ALL]);
    }
    let mut policies = Vec::new();
    for object in undeployed(POLICY).chain(deployed(POLICY)) {
        if let Some(bindings) = bindings.remove(object.text_at(&["metadata", "name"]))
            && let Ok(definition) = Definition::read(object)
        {
            let parameters =
                definition.spec.get("paramKind").map(|kind| Parameters::gather(kind, cluster, inventory, given));
            let is_deployed = !given.as_ptr_range().contains(&std::ptr::from_ref(object));
            policies.push(BoundPolicy { definition, bindings, parameters, is_deployed });
        }
    }
    policies
}
