//! Whether `matchConstraints` or `matchResources` select a request.

use super::request::Request;
use crate::commands::check::selectors::{self, Labels};
use crate::data::kube::pods::list;
use crate::data::yaml::Node;

/// Whether the rules for resources let `operation` on the request's object through. A binding may have no rules.
pub fn selects_resource(constraints: &Node, request: &Request, operation: &str) -> bool {
    let matches = |rule| rule_matches(rule, request, operation);
    let rules = list(constraints, "resourceRules");
    (rules.is_empty() || rules.iter().any(matches)) && !list(constraints, "excludeResourceRules").iter().any(matches)
}

/// The resources that the rules name, where `*` stands for any.
pub fn named_resources(constraints: &Node) -> Vec<&str> {
    match list(constraints, "resourceRules") {
        [] => vec!["*"],
        rules => rules.iter().flat_map(|rule| list(rule, "resources")).map(resource_of).collect(),
    }
}

/// `pods/*` takes in the pods themselves too.
fn resource_of(item: &Node) -> &str {
    item.text().trim_end_matches("/*")
}

fn rule_matches(rule: &Node, request: &Request, operation: &str) -> bool {
    let has = |key, wanted: &str| list(rule, key).iter().any(|item| item.text() == "*" || item.text() == wanted);
    let is_resource = |item: &Node| ["*", &request.resource].contains(&resource_of(item));
    let names = list(rule, "resourceNames");
    let is_in_scope = match rule.text_at(&["scope"]) {
        "Cluster" => request.namespace.is_empty(),
        "Namespaced" => !request.namespace.is_empty(),
        _ => true,
    };
    has("apiGroups", request.group)
        && has("apiVersions", request.version)
        && has("operations", operation)
        && list(rule, "resources").iter().any(is_resource)
        && (names.is_empty() || names.iter().any(|name| name.text() == request.name))
        && is_in_scope
}

/// Whether both label selectors are known to match.
pub fn selects_labels(constraints: &Node, request: &Request) -> bool {
    let matches = |key, labels: Labels| {
        constraints.get(key).is_none_or(|selector| selectors::matches(selector, labels) == Some(true))
    };
    let own = Labels::of(request.object());
    let namespace = match request.namespace_object() {
        _ if request.is_for_namespace() => Some(own),
        Some(namespace) => Some(Labels::of(namespace)),
        // An object outside all namespaces matches any `namespaceSelector`.
        None if request.namespace.is_empty() => None,
        None => Some(Labels::OfUnseenNamespace(request.namespace)),
    };
    matches("objectSelector", own) && namespace.is_none_or(|labels| matches("namespaceSelector", labels))
}
