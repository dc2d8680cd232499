//! `namespace`, `service_account` and `rules`: where a Job runs, as whom, and what it may do.

use super::operations::{add, deletion, json_patch, list_of, quoted_text, the_one};
use super::{Workload, WrittenShortcuts, first_given, unless_empty, workload};
use crate::base::diag::{Diagnostic, Result, Span, Spanned};
use crate::controllers::units::Version;
use crate::data::kube::{names, pods};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::Object;

/// The namespace, ServiceAccount and RBAC rules of a unit's pod.
#[derive(Clone, Debug)]
pub struct Identity {
    pub namespace: Option<Text>,
    pub service_account: Option<Text>,
    rules: Option<Node>,
}

impl Identity {
    pub(super) fn read(written: &WrittenShortcuts) -> Result<Self> {
        let namespace = unless_empty(&written.since_two.namespace);
        if let Some(namespace) = &namespace
            && !names::is_dns_label(namespace)
        {
            let error = Diagnostic::error(namespace.span, format!("`{namespace}` cannot be the name of a namespace"));
            return Err(error.with_help("it has up to 63 small letters, digits and `-`; a template may give them"));
        }
        let service_account = unless_empty(&written.since_two.service_account);
        Ok(Self { namespace, service_account, rules: written.rules.as_ref().map(list_of) })
    }

    pub(super) fn first(&self) -> Option<(&'static str, Span)> {
        let span = |text: &Option<Text>| text.as_ref().map(|text| text.span);
        first_given([("namespace", span(&self.namespace)), ("service_account", span(&self.service_account))])
    }

    pub(super) fn rules_patch(&self, objects: &[Object], version: Version) -> Result<Option<Spanned<Patch>>> {
        let Some(rules) = &self.rules else { return Ok(None) };
        let is_role = |object: &Object| matches!(object.id().kind.as_str(), "Role" | "ClusterRole");
        let kind = workload::Kind::among(objects, version);
        let jobs: Vec<_> = objects.iter().map(Object::id).filter(|id| kind.fits(id)).map(|id| &id.name).collect();
        // Among several roles, the one that is named like the Job is meant.
        let role = match objects.iter().find(|object| is_role(object) && jobs.contains(&&object.id().name)) {
            Some(namesake) => namesake,
            None => the_one(objects, is_role, "Role or ClusterRole", "rules", rules.span)?,
        };
        Ok(Some(json_patch(role, vec![add("/rules", rules.clone(), rules.span)], rules.span)))
    }

    /// Every object in the Job's namespace moves with the Job, and bindings follow their ServiceAccounts.
    pub(super) fn patches(&self, objects: &[Object], workload: &Workload) -> Vec<Spanned<Patch>> {
        let Some((_, span)) = self.first() else { return Vec::new() };
        let (home, account) = (&workload.object.id().namespace, workload.pod.text_at(&["serviceAccountName"]));
        let mut patches = Vec::new();
        if let Some(name) = &self.service_account {
            let operation = add(&workload.in_pod("serviceAccountName"), quoted_text(name), name.span);
            patches.push(workload.patch(vec![operation], name.span));
        }
        for object in objects {
            let id = object.id();
            let is_at_home = !id.is_cluster_scoped && id.namespace == *home;
            let is_left_out = self.namespace.is_some() && id.is("", "Namespace") && id.name == *home
                || self.service_account.is_some() && id.is("", "ServiceAccount") && is_at_home && id.name == account;
            if is_left_out {
                patches.push(deletion(object, span));
                continue;
            }
            let mut operations = self.subject_operations(object, objects, workload);
            if let Some(namespace) = &self.namespace
                && is_at_home
            {
                operations.push(add("/metadata/namespace", quoted_text(namespace), namespace.span));
            }
            if !operations.is_empty() {
                patches.push(json_patch(object, operations, span));
            }
        }
        patches
    }

    fn subject_operations(&self, binding: &Object, objects: &[Object], workload: &Workload) -> Vec<Node> {
        let mut operations = Vec::new();
        if !matches!(binding.id().kind.as_str(), "RoleBinding" | "ClusterRoleBinding") {
            return operations;
        }
        let home = workload.object.id().namespace.as_str();
        for (at, subject) in pods::list(binding.node(), "subjects").iter().enumerate() {
            if subject.text_at(&["kind"]) != "ServiceAccount" || subject.text_at(&["namespace"]) != home {
                continue;
            }
            let name = subject.text_at(&["name"]);
            let is_pods = name == workload.pod.text_at(&["serviceAccountName"]);
            let is_units = objects.iter().map(Object::id).any(|id| id.is("", "ServiceAccount") && id.name == name);
            let changes =
                [("name", &self.service_account, is_pods), ("namespace", &self.namespace, is_pods || is_units)];
            for (field, value, applies) in changes {
                if let (Some(value), true) = (value, applies) {
                    operations.push(add(&format!("/subjects/{at}/{field}"), quoted_text(value), value.span));
                }
            }
        }
        operations
    }

    /// Fails if the unit's top kustomization sets another namespace. That is applied after all patches, and would
    /// silently win.
    pub fn check_namespace(&self, patched: &[Object], version: Version) -> Result<()> {
        let Some(namespace) = &self.namespace else { return Ok(()) };
        let kind = workload::Kind::among(patched, version);
        let jobs: Vec<_> = patched.iter().filter(|object| kind.fits(object.id())).collect();
        if jobs.iter().any(|job| job.id().namespace == namespace.value) {
            return Ok(());
        }
        let winner = jobs.first().and_then(|job| job.node().at(&["metadata", "namespace"]));
        let error = Diagnostic::error(namespace.span, "`namespace` has no effect: the whole unit is moved to another");
        Err(error
            .with_related(winner.map_or(Span::NONE, |winner| winner.span), "moved here")
            .with_help("remove one of the two"))
    }
}
