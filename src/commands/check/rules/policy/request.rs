//! What the server hands to a policy when an object, or a pod of a workload, is created.

use std::cell::OnceCell;

use super::defaults::{self, unknown};
use super::pod::{self, Surroundings};
use crate::base::diag::Span;
use crate::commands::check::inventory::namespace_of;
use crate::commands::check::subject::{Subject, stands_in};
use crate::controllers::Applier;
use crate::data::cel::admission::Input;
use crate::data::kube::pods;
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::unknown::Unknown;

/// What a request creates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Creation {
    Object,
    /// A controller makes a pod from the object's template.
    PodOfTemplate,
}

/// One request. Its trees are made only once some policy selects it.
pub struct Request<'r, 'a> {
    subject: &'r Subject<'a>,
    surroundings: &'r Surroundings<'a>,
    pub creation: Creation,
    /// The part of the manifest that the request's object is made from.
    pub written: &'r Node,
    pub group: &'r str,
    pub version: &'r str,
    pub kind: &'r str,
    pub resource: String,
    /// Empty for a kind that has none.
    pub namespace: &'r str,
    pub name: &'r str,
    object: OnceCell<Node>,
    namespace_object: OnceCell<Option<Node>>,
    input: OnceCell<Input>,
}

impl<'r, 'a> Request<'r, 'a> {
    pub fn for_object(subject: &'r Subject<'a>, surroundings: &'r Surroundings<'a>) -> Self {
        let (id, schemas) = (&subject.manifest.id, surroundings.inventory.schemas);
        Self {
            subject,
            surroundings,
            creation: Creation::Object,
            written: subject.root,
            group: id.group(),
            version: id.version(),
            kind: &id.kind,
            resource: schemas.resource(id),
            namespace: if schemas.is_cluster_scoped(id) { "" } else { namespace_of(id) },
            name: &id.name,
            object: OnceCell::new(),
            namespace_object: OnceCell::new(),
            input: OnceCell::new(),
        }
    }

    /// `None` unless the subject is a workload.
    pub fn for_pod(subject: &'r Subject<'a>, surroundings: &'r Surroundings<'a>) -> Option<Self> {
        if matches!(subject.manifest.id.kind.as_str(), "Pod" | "PodTemplate") {
            return None;
        }
        Some(Self {
            creation: Creation::PodOfTemplate,
            written: pods::template(subject.manifest)?,
            group: "",
            version: "v1",
            kind: "Pod",
            resource: "pods".into(),
            name: Unknown::MadeInCluster.mask(),
            ..Self::for_object(subject, surroundings)
        })
    }

    pub fn is_for_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    /// Without a schema, the object may lack defaults that the server would give it.
    pub fn has_schema(&self) -> bool {
        self.surroundings.inventory.schemas.version(&self.subject.manifest.id).is_some()
    }

    /// The object as the server has defaulted it.
    pub fn object(&self) -> &Node {
        self.object.get_or_init(|| {
            let mut object = match self.creation {
                Creation::Object => self.as_applied(),
                Creation::PodOfTemplate => pod::from_template(self.subject.manifest, self.written),
            };
            let metadata = object.ensure_map(&["metadata"]);
            metadata.remove("namespace");
            if !self.namespace.is_empty() {
                metadata.put(Entry::with_string_key("namespace", Node::string(self.namespace, Span::NONE)));
            }
            let mut object = defaults::as_stored(&object, self.surroundings.inventory.schemas);
            if self.group.is_empty() && self.kind == "Pod" {
                self.surroundings.admit(&mut object, &self.subject.unit.unit.target, self.namespace);
            }
            object
        })
    }

    /// Flux's controllers label each object with the unit that applies it.
    fn as_applied(&self) -> Node {
        let (mut object, unit) = (self.subject.root.clone(), self.subject.unit);
        let mut add = |map: &str, key: &str, value: Node| {
            object.ensure_map(&["metadata", map]).get_or_insert(key, || value);
        };
        let text = |text: &str| Node::string(text, Span::NONE);
        let group = if self.subject.applier() == Applier::Helm {
            add("labels", "app.kubernetes.io/managed-by", text("Helm"));
            add("annotations", "meta.helm.sh/release-name", unknown());
            add("annotations", "meta.helm.sh/release-namespace", unknown());
            unit.unit.key.kind.group()
        } else if self.subject.is_applied_by_flux() {
            unit.unit.key.kind.group()
        } else {
            return object;
        };
        add("labels", &format!("{group}/name"), text(&unit.unit.key.name));
        add("labels", &format!("{group}/namespace"), text(&unit.unit.key.namespace));
        object
    }

    /// `None` if the object has no namespace, or no unit produces that Namespace.
    pub fn namespace_object(&self) -> Option<&Node> {
        let find = || {
            let inventory = self.surroundings.inventory;
            let product = inventory.namespace(&self.subject.unit.unit.target, self.namespace)?;
            let mut namespace = defaults::as_stored(&product.manifest.node, inventory.schemas);
            namespace.ensure_map(&[]).remove("kind");
            namespace.ensure_map(&[]).remove("apiVersion");
            Some(namespace)
        };
        self.namespace_object.get_or_init(find).as_ref()
    }

    pub fn object_input(&self) -> Input {
        self.input.get_or_init(|| Input::of(self.object(), stands_in)).clone()
    }

    pub fn namespace_input(&self) -> Input {
        match self.namespace_object() {
            Some(namespace) => Input::of(namespace, stands_in),
            None if self.namespace.is_empty() => Input::NULL,
            None => Input::UNKNOWN,
        }
    }

    /// The variable `request`. `operation` is `None` if it is not known.
    pub fn attributes(&self, operation: Option<&str>) -> Input {
        let text = |text: &str| Node::string(text, Span::NONE);
        let named = |key, name| {
            Node::record([("group", text(self.group)), ("version", text(self.version)), (key, text(name))], Span::NONE)
        };
        let mut fields = vec![
            ("kind", named("kind", self.kind)),
            ("requestKind", named("kind", self.kind)),
            ("resource", named("resource", &self.resource)),
            ("requestResource", named("resource", &self.resource)),
            ("name", text(self.name)),
            ("operation", operation.map_or_else(unknown, text)),
        ];
        if self.is_for_namespace() {
            fields.push(("namespace", unknown()));
        } else if !self.namespace.is_empty() {
            fields.push(("namespace", text(self.namespace)));
        }
        fields.extend(["uid", "userInfo", "dryRun", "options"].map(|key| (key, unknown())));
        Input::of(&Node::record(fields, Span::NONE), stands_in)
    }
}
