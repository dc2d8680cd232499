//! The annotations that `buildMetadata` asks for.

use std::path::Path;

use crate::base::diag::{Result, Span};
use crate::data::kube::{Growth, Id};
use crate::data::yaml::{self, Dialect, Entry, Node, Quote, Scalar, Size, Tag};
use crate::engines::kustomize::resources::{Object, ObjectSet};
use crate::files::remote::RepoUrl;
use crate::files::vfs::paths;

pub const ORIGIN: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// Where an object or a transformer came from, relative to the top kustomization.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    path: String,
    repository: String,
    reference: String,
    /// For a generator or transformer; `path` is then the file that configures it.
    configured_by: Option<Id>,
}

impl Origin {
    /// The origin of what `entry` names.
    pub fn descend(&self, entry: &str, repository: Option<&RepoUrl>) -> Self {
        let join = |base: &str, path: &str| {
            let joined = paths::with_slashes(&paths::join(
                Path::new(base),
                if base.is_empty() { path } else { path.trim_start_matches('/') },
            ));
            if joined.is_empty() && !path.is_empty() { ".".into() } else { joined }
        };
        match repository {
            None => Self { path: join(&self.path, entry), ..self.clone() },
            Some(url) => Self {
                path: join("", url.subpath()),
                repository: url.clone_url().into(),
                reference: url.reference().into(),
                configured_by: None,
            },
        }
    }

    /// The origin of the work of a kustomization's own field.
    pub fn of_builtin(&self, file_name: &str, kind: &str) -> Self {
        Self { configured_by: Some(Id::new("builtin", kind, "", "")), ..self.descend(file_name, None) }
    }

    /// The origin of the work of the plugin that `config` sets up.
    pub fn of_plugin(config: &Object) -> Option<Self> {
        let node = yaml::parse_first(config.annotation(ORIGIN)?, Span::NONE, Dialect::Resource).ok()?;
        let [path, repository, reference] = ["path", "repo", "ref"].map(|key| node.text_at(&[key]).to_owned());
        Some(Self { path, repository, reference, configured_by: Some(config.id().clone()) })
    }

    fn node(&self) -> Node {
        let fields = |fields: &[(&'static str, &str)]| -> Vec<_> {
            let string = |text: &str| {
                let quote = if yaml::looks_typed(text) { Quote::Double } else { Quote::Plain };
                Node::scalar(Scalar::new(text, Tag::Str, quote), Span::NONE)
            };
            fields.iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (*key, string(text))).collect()
        };
        let (repository, reference) = (("repo", self.repository.as_str()), ("ref", self.reference.as_str()));
        let Some(by) = &self.configured_by else {
            return Node::record(fields(&[("path", &self.path), repository, reference]), Span::NONE);
        };
        let by = fields(&[
            ("apiVersion", &by.api_version),
            ("kind", &by.kind),
            ("name", &by.name),
            ("namespace", &by.namespace),
        ]);
        let by = ("configuredBy", Node::record(by, Span::NONE));
        Node::record(fields(&[repository, reference, ("configuredIn", &self.path)]).into_iter().chain([by]), Span::NONE)
    }
}

pub fn set(object: &mut Object, origin: &Origin, span: Span) {
    object.set_annotation(ORIGIN, &yaml::emit_styled(&origin.node(), ""), span);
}

/// Sets the origin annotation. Unlike [`set`], this leaves the other annotations as they were written.
pub fn set_on_load(object: &mut Object, origin: &Origin, span: Span) -> Result<()> {
    object.edit(|node| {
        let value = Node::string(yaml::emit_styled(&origin.node(), ""), span);
        node.ensure_map(&["metadata", "annotations"]).put(Entry::with_string_key(ORIGIN, value));
        Ok(())
    })
}

/// kustomize notes a transformer on every object, changed or not.
pub fn note_transformer(objects: &mut ObjectSet, origin: &Origin, span: Span, growth: &Growth) -> Result<()> {
    let item = yaml::emit_styled(&Node::list([origin.node()], Span::NONE), "");
    growth.add(Size { bytes: item.len(), ..Size::default() }.times(objects.iter().count()))?;
    objects.edit_all(|object| {
        match object.annotation(ORIGIN) {
            None => set(object, origin, span),
            Some(_) => {
                let noted = object.annotation(TRANSFORMATIONS).unwrap_or_default().to_owned() + &item;
                object.set_annotation(TRANSFORMATIONS, &noted, span);
            }
        }
        Ok(())
    })
}
