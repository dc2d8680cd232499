//! Image names, tags and digests.

use crate::base::diag::{Result, Span, Spanned};
use crate::data::kube::{Change, Growth, Pattern};
use crate::data::yaml::Node;
use crate::engines::kustomize::file::Image;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, Leaf, overwritten};
use crate::engines::kustomize::resources::{Object, ObjectSet, TextIndex};

/// Applies the entries of one `images` field in turn. Nothing else may change an image between two entries.
pub struct Images<'a> {
    specs: &'a [FieldSpec],
    growth: &'a Growth,
    /// The first entry visits every object, and so reports a field of the wrong shape wherever it is.
    has_visited_all: bool,
    /// The objects by their images, for the later entries.
    index: Option<TextIndex>,
}

impl<'a> Images<'a> {
    pub fn new(specs: &'a [FieldSpec], growth: &'a Growth) -> Self {
        Self { specs, growth, has_visited_all: false, index: None }
    }

    pub fn set(&mut self, objects: &mut ObjectSet, image: &Spanned<Image>) -> Result<()> {
        let whole = |name: &str| format!("^{name}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$");
        let setter = Setter { pattern: Pattern::new(&image.name, image.name.span, whole), image, span: image.span };
        let has_visited_all = std::mem::replace(&mut self.has_visited_all, true);
        let index = self.index.take();
        let set = |object: &mut Object| self.visit(object, image.span, &mut |field| setter.set(field));
        let (Ok(pattern), true) = (&setter.pattern, has_visited_all) else { return objects.edit_all(set) };

        let mut index = index.unwrap_or_else(|| {
            let mut index = TextIndex::default();
            objects.positioned().for_each(|(at, object)| self.add_to(&mut index, at, object));
            index
        });
        let positions = TextIndex::merged(&index.matching(pattern, is_tag_and_digest));
        objects.edit_each(&positions, set)?;
        for at in positions {
            objects.get(at).into_iter().for_each(|object| self.add_to(&mut index, at, object));
        }
        self.index = Some(index);
        Ok(())
    }

    fn add_to(&self, index: &mut TextIndex, at: usize, object: &Object) {
        let mut add = |field: &Node| {
            index.add(field.text(), at);
            Ok(None)
        };
        // The first entry has already reported any error that this visit could give.
        let _ = self.visit(&mut object.clone(), Span::NONE, &mut add);
    }

    /// kustomize's `ImageTagTransformer` runs two filters. Both reach a pod's containers, which is why `tagSuffix`
    /// lands twice.
    fn visit(&self, object: &mut Object, span: Span, change: &mut Change) -> Result<()> {
        let id = object.id().clone();
        if id.kind == "CustomResourceDefinition" {
            return Ok(());
        }
        object.update(|node| in_any_containers(node, &mut |field| self.growth.change(field, change)))?;
        let specs = self.specs.iter().filter(|spec| spec.gvk.selects(&id));
        object.update(|node| FieldSpec::update_all(specs, node, Leaf::Existing, span, self.growth, change))
    }
}

fn in_any_containers(node: &Node, change: &mut Change) -> Result<Option<Node>> {
    node.map_children(|index, child| {
        if child.as_scalar().is_some() {
            return Ok(None);
        }
        let changed = in_any_containers(child, change)?;
        let key = node.entries().get(index).map(|entry| entry.key.as_str());
        if child.as_list().is_none() || !matches!(key, Some("containers" | "initContainers")) {
            return Ok(changed);
        }
        Ok(changed.as_ref().unwrap_or(child).map_children(|_, container| in_container(container, change))?.or(changed))
    })
}

fn in_container(container: &Node, change: &mut Change) -> Result<Option<Node>> {
    if container.is_null() {
        return Ok(None);
    }
    let position = container.as_map().ok_or_else(|| container.expected("a container"))?.position("image");
    container.map_children(|index, field| if Some(index) == position { change(field) } else { Ok(None) })
}

/// One entry of `images`.
struct Setter<'a> {
    /// A bad pattern is an error only once there is an image to try it on.
    pattern: Result<Pattern>,
    image: &'a Image,
    span: Span,
}

impl Setter<'_> {
    fn set(&self, field: &Node) -> Result<Option<Node>> {
        let old = &field.as_scalar().ok_or_else(|| field.expected("an image name"))?.text;
        if !self.pattern.as_ref().map_err(Clone::clone)?.matches_start(old, is_tag_and_digest) {
            return Ok(None);
        }
        let Image { new_name, new_tag, tag_suffix, digest, .. } = self.image;
        let (name, old_tag, old_digest) = split(old);
        let (tag, digest) = match (new_tag.as_str(), digest.as_str()) {
            ("", "") if tag_suffix.is_empty() => (old_tag.to_owned(), old_digest),
            ("", "") => (format!("{old_tag}{tag_suffix}"), ""),
            (tag, digest) => (tag.to_owned(), digest),
        };
        let mut new = if new_name.is_empty() { name } else { new_name }.to_owned();
        for (separator, part) in [(":", tag.as_str()), ("@", digest)].into_iter().filter(|(_, part)| !part.is_empty()) {
            new.extend([separator, part]);
        }
        overwritten(field, Node::untyped(new, self.span))
    }
}

fn is_tag_and_digest(rest: &str) -> bool {
    let skip = |rest: &'_ str, marker: &str| -> usize {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.{}-".contains(c);
        rest.strip_prefix(marker).map_or(0, |value| rest.len() - value.trim_start_matches(is_allowed).len())
    };
    let rest = &rest[skip(rest, ":")..];
    skip(rest, "@sha256:") == rest.len()
}

/// Name, tag and digest. A colon before the first slash belongs to the registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let from = image.find('/').unwrap_or(0);
    let cut = |text: &'_ str, separator| text[from..].find(separator).map_or(text.len(), |at| from + at);
    let (rest, digest) = image.split_at(cut(image, '@'));
    let (name, tag) = rest.split_at(cut(rest, ':'));
    (name, tag.get(1..).unwrap_or_default(), digest.get(1..).unwrap_or_default())
}
