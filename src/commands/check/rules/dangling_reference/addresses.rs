//! An address such as `web.shop.svc`, where the Service is in another namespace.

use std::sync::{LazyLock, OnceLock};

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::HELM;
use crate::commands::check::inventory::{Inventory, Product, namespace_of};
use crate::commands::check::subject::Subject;
use crate::commands::check::{Extent, Rule};
use crate::data::kube::{Cluster, Identity};
use crate::data::yaml::Node;

/// The Service's name and namespace. With another domain after `svc`, the address may lead to another cluster.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|[^a-z0-9}*-])([a-z][a-z0-9-]*)\.([a-z0-9][a-z0-9-]*)\.svc(?:\.cluster\.local|[^a-z0-9.-]|$)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Where the Services of a cluster are, or will be. The index is built when the first address is met.
#[derive(Default)]
pub struct Addresses<'a>(OnceLock<Index<'a>>);

#[derive(Default)]
struct Index<'a> {
    /// By name: a Service, or a HelmRelease, since charts name their Service after the release.
    services: HashMap<(&'a Cluster, &'a str), (Product<'a>, &'a str)>,
    /// The namespace and name of each object from which a chart or an operator may derive a Service's name.
    makers: HashSet<(&'a str, &'a str)>,
}

impl<'a> Index<'a> {
    fn new(inventory: &Inventory<'a>) -> Self {
        let mut index = Self::default();
        for product in inventory.products() {
            let (id, node) = (&product.manifest.id, &product.manifest.node);
            let is_release = id.is(HELM, "HelmRelease");
            let namespace = match node.text_at(&["spec", "targetNamespace"]) {
                target if is_release && !target.is_empty() => target,
                _ => namespace_of(id),
            };
            if is_release || id.is("", "Service") {
                index.services.entry((&product.unit.unit.target, &id.name)).or_insert((product, namespace));
            }
            if is_release || id.may_be_operated() {
                let renamed =
                    [node.text_at(&["spec", "releaseName"]), node.text_at(&["spec", "values", "fullnameOverride"])];
                index.makers.extend(renamed.into_iter().chain([id.name.as_str()]).map(|name| (namespace, name)));
            }
        }
        index
    }

    /// Whether some run of words of `name` is the name of a maker in `namespace`, as `db` is in `db-rw`.
    fn may_be_derived(&self, namespace: &str, name: &str) -> bool {
        let words: Vec<_> = name.split('-').collect();
        let mut runs = (1..=words.len()).flat_map(|length| words.windows(length));
        runs.any(|run| self.makers.contains(&(namespace, run.join("-").as_str())))
    }
}

impl<'a> Addresses<'a> {
    pub fn check(&self, subject: &Subject<'a>, inventory: &Inventory<'a>) {
        let manifest = subject.manifest;
        if inventory.extent != Extent::Part
            && manifest.id.kind != "CustomResourceDefinition"
            && manifest.text.contains(".svc")
        {
            self.check_node(subject.root, subject, inventory);
        }
    }

    fn check_node(&self, node: &Node, subject: &Subject<'a>, inventory: &Inventory<'a>) {
        const LONGEST_NAME: usize = 63;
        node.children().for_each(|child| self.check_node(child, subject, inventory));
        if !node.text().contains(".svc") || subject.view.is_secret(node) {
            return;
        }
        let (index, cluster) = (self.0.get_or_init(|| Index::new(inventory)), &subject.unit.unit.target);
        for found in ADDRESS.captures_iter(node.text()) {
            let (name, namespace) = (&found[1], &found[2]);
            let offset = found.get(1).map_or(0, |name| name.start());
            let line = node.text()[..offset].rsplit('\n').next().unwrap_or_default();
            let wanted = Identity::new(cluster, "", "Service", namespace, name);
            let Some((other, actual)) = index.services.get(&(cluster, name)) else { continue };
            if name.len() > LONGEST_NAME
                || line.trim_start().starts_with('#')
                || inventory.has(&wanted)
                || inventory.may_come_from_unseen_set(&wanted)
                || index.may_be_derived(namespace, name)
                || subject.policy.is_external(&subject.unit.unit, subject.root, &wanted)
            {
                continue;
            }
            let (kind, actual) = (&other.manifest.id.kind, other.unit.secrets.screen(actual));
            let message = format!("no unit produces the Service of the address `{name}.{namespace}.svc`");
            let help = format!(
                "the {kind} `{name}` is in `{actual}`; if there is another, declare it with --external {wanted}"
            );
            let span = subject.files.inside(node.span, node.text(), offset);
            subject.report(Rule::DanglingReference.warning(span, message).with_help(help));
        }
    }
}
