//! kustomize's own `$(NAME)` variables.

use foldhash::HashMap;

use super::Event;
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::base::limits;
use crate::data::kube::{Growth, Gvk, Id};
use crate::data::yaml::decode::{Text, record};
use crate::data::yaml::{self, Data, Node, Quote, Scalar, Size, Tag};
use crate::engines::kustomize::resources::field_path::FieldPath;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, Leaf};
use crate::engines::kustomize::resources::{Object, ObjectSet};

record! {
    /// An entry of `vars`.
    pub struct Var {
        "name" name: Text,
        "objref" object: ObjectRef,
        "fieldref" field: FieldRef,
    }

    /// The object that a var reads.
    pub struct ObjectRef {
        ..gvk: Gvk;
        "apiVersion" api_version: Str,
        "name" name: Str,
        "namespace" namespace: Str,
    }

    /// The field that a var reads; by default the name.
    pub struct FieldRef {
        "fieldPath" path: Text,
    }
}

impl ObjectRef {
    fn matches(&self, id: &Id) -> bool {
        let (group, version) = match self.api_version.split_once('/') {
            Some(both) => both,
            None => (
                self.gvk.group.as_str(),
                if self.api_version.is_empty() { &self.gvk.version } else { &self.api_version }.as_str(),
            ),
        };
        let is_in_namespace = self.namespace.is_empty() || self.namespace == id.effective_namespace();
        id.name == self.name
            && id.kind == self.gvk.kind
            && id.group() == group
            && id.version() == version
            && is_in_namespace
    }
}

/// Ties each var to its object now, since the object may be renamed later.
pub fn declare(declared: &[Var], objects: &mut ObjectSet, known: &mut Vec<Var>) -> Result<()> {
    for var in declared {
        match objects.find(Some(&var.object.name), |object| object.ids().any(|id| var.object.matches(id)))[..] {
            [] => {}
            [at] => objects.edit(at, |object| {
                object.var_names.push(var.name.value.clone());
                Ok(())
            })?,
            _ => bail!(var.name.span, "the `objref` of `{}` matches several objects", var.name),
        }
    }
    add(known, declared)
}

pub fn add(known: &mut Vec<Var>, new: &[Var]) -> Result<()> {
    for var in new {
        match known.binary_search_by(|other| other.name.cmp(&var.name)) {
            Err(at) => known.insert(at, var.clone()),
            Ok(at) => {
                let error = Diagnostic::error(var.name.span, format!("the var `{}` is declared twice", var.name));
                return Err(error.with_related(known[at].name.span, "first here"));
            }
        }
    }
    Ok(())
}

pub fn resolve(
    objects: &mut ObjectSet,
    vars: &[Var],
    specs: &[FieldSpec],
    events: &mut Vec<Event>,
    growth: &Growth,
) -> Result<()> {
    if vars.is_empty() {
        return Ok(());
    }
    let mut sources = HashMap::default();
    for object in objects.iter() {
        for name in &object.var_names {
            sources.entry(name).or_insert(object);
        }
    }
    let mut values = Values::default();
    for var in vars {
        let Some(source) = sources.get(&var.name.value) else {
            bail!(var.name.span, "the `objref` of `{}` matches no object", var.name)
        };
        values.0.extend(read_value(var, source, events)?.map(|value| (var.name.value.clone(), value)));
    }
    objects.edit_all(|object| {
        let id = object.id().clone();
        let specs = specs.iter().filter(|spec| spec.gvk.selects(&id));
        object.update(|node| {
            FieldSpec::update_all(specs, node, Leaf::Existing, Span::NONE, growth, &mut |field| {
                values.expand_field(field, growth)
            })
        })
    })
}

/// `None` for a map or list, which kustomize leaves unexpanded.
fn read_value(var: &Var, source: &Object, events: &mut Vec<Event>) -> Result<Option<Scalar>> {
    let written =
        if var.field.path.is_empty() { Text::new("metadata.name", var.name.span) } else { var.field.path.clone() };
    let mut path = FieldPath::parse(&written)?;
    // Here an index may be written `ports[0]`.
    let split_index = |part: &Str| {
        let split = part
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['))
            .filter(|(_, index)| index.parse::<usize>().is_ok());
        split.map_or(vec![part.clone()], |(key, index)| vec![key.into(), index.into()])
    };
    path.parts = path.parts.iter().flat_map(split_index).collect();
    let unusable =
        || Diagnostic::error(written.span, format!("the object of var `{}` has no usable field `{written}`", var.name));
    let field = path.lookup(source.node())?.ok_or_else(unusable)?;
    events.extend(Event::of_copy(source, &path, field));
    let Some(scalar) = field.as_scalar() else { return Ok(None) };
    let (text, tag) = match scalar.tag {
        Tag::Int => (scalar.text.parse::<i64>().map_err(|_| unusable())?.to_string().into(), Tag::Int),
        Tag::Float => (scalar.text.parse::<f64>().map_err(|_| unusable())?.to_string().into(), Tag::Float),
        Tag::Bool => (scalar.text.to_lowercase(), Tag::Bool),
        _ => (scalar.text.clone(), Tag::Str),
    };
    Ok(Some(Scalar::new(text, tag, Quote::Plain)))
}

/// go-yaml tags a plain `<<` as `!!merge`, so kustomize does not take it for a string.
fn is_string(scalar: &Scalar) -> bool {
    scalar.is_string() && !(scalar.text == "<<" && scalar.style.quote == Quote::Plain)
}

#[derive(Default)]
struct Values(HashMap<Str, Scalar>);

impl Values {
    fn expand_field(&self, field: &Node, growth: &Growth) -> Result<Option<Node>> {
        // The caller counts the growth of a map or list only after all of it is expanded, which may be too late. So the
        // limit is checked after each value.
        let mut size = Size::default();
        let mut expand = |node: &Node| {
            let expanded = self.expand(node)?;
            size.bytes += expanded.as_ref().map_or(0, |new| new.text().len().saturating_sub(node.text().len()));
            growth.foresee(size).map(|()| expanded)
        };
        match &field.data {
            Data::Scalar(_) => expand(field),
            Data::Map(_) => field.map_children(|_, value| expand(value)),
            Data::List(_) => field.map_children(|_, item| match item.as_scalar().filter(|scalar| is_string(scalar)) {
                Some(_) => expand(item),
                None => {
                    Err(item.expected("a string").with_help("once a build has `vars`, kustomize needs strings here"))
                }
            }),
        }
    }

    /// kustomize's `refvar` filter resets the style of every string on a listed path, whether or not it holds a var.
    fn expand(&self, node: &Node) -> Result<Option<Node>> {
        let Some(old) = node.as_scalar().filter(|scalar| scalar.is_string()) else { return Ok(None) };
        let lone =
            old.text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')')).and_then(|name| self.0.get(name));
        let mut new = match lone {
            Some(value) => value.clone(),
            None => Scalar::new(self.expand_text(&old.text, node.span)?, Tag::Str, Quote::Plain),
        };
        if new == *old && new.style == old.style {
            return Ok(None);
        }
        new.link = old.link.rewritten();
        Ok(Some(Node::scalar(new, node.span)))
    }

    fn expand_text(&self, mut rest: &str, span: Span) -> Result<String> {
        let mut expanded = String::new();
        let has_closer = rest.rfind(')').map_or(usize::MAX, |at| rest.len() - at);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let reference = after
                .strip_prefix('(')
                .filter(|inner| inner.len() >= has_closer)
                .and_then(|inner| inner.split_once(')'));
            rest = match reference.map(|(name, following)| (name, self.0.get(name), following)) {
                Some((name, value, following)) => {
                    match value {
                        Some(value) if value.tag == Tag::Float => {
                            expanded.extend(value.text.parse().map(yaml::format_float))
                        }
                        Some(value) => expanded.push_str(&value.text),
                        None => expanded.extend(["$(", name, ")"]),
                    }
                    following
                }
                None => {
                    expanded.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
            if expanded.len() > limits::EXPANDED_BYTES {
                bail!(span, "vars grow the text past the limit of {} MiB", limits::in_mib(limits::EXPANDED_BYTES));
            }
        }
        Ok(expanded + rest)
    }
}
