//! The `ValueAddTransformer`: sets a field, or inserts a part into a path, by default the folder's name.

use super::names::{NamespaceSetter, NamespaceSettings};
use crate::base::diag::{Result, Span, Spanned, bail};
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Rules, Text, record};
use crate::engines::kustomize::place::Place;
use crate::engines::kustomize::resources::field_path::{FieldPath, split_escaped};
use crate::engines::kustomize::resources::field_spec::overwritten;
use crate::engines::kustomize::resources::{ObjectSet, Selector};

record! {
    /// The settings of the transformer.
    pub struct ValueAdd {
        "value" value: Text,
        "targets" targets: Vec<Spanned<Target>>,
        "targetFilePath" targets_file: Text,
    }

    /// A field to set. With a `position`, it is a file path and the value becomes that part of it.
    pub struct Target {
        "selector" selector: Selector,
        "fieldPath" path: Text,
        "filePathPosition" position: i64,
    }
}

pub fn add_value(place: &Place, config: &ValueAdd, span: Span, objects: &mut ObjectSet) -> Result<()> {
    let folder_name = place.folder.file_name().unwrap_or_default().to_string_lossy();
    let value = Text::new(
        Some(config.value.trim()).filter(|value| !value.is_empty()).unwrap_or(&folder_name),
        config.value.span.or(span),
    );
    let mut targets = config.targets.clone();
    if !config.targets_file.is_empty() {
        targets.extend(ValueAdd::from_node(&place.read_config(&config.targets_file)?, Rules::LENIENT)?.targets);
    }
    if targets.is_empty() {
        bail!(span, "the transformer needs `targets`");
    }
    let namespace_setter = NamespaceSetter::new(&value, &NamespaceSettings::default(), &[], place.growth())?;
    for target in &targets {
        let (Ok(position), false) = (usize::try_from(target.position), target.path.is_empty()) else {
            bail!(target.span, "a target needs a `fieldPath`, and a `filePathPosition` that is not negative");
        };
        let path = FieldPath::new(split_escaped(&target.path, '/'), target.path.span)?;
        let mut set = |field: &mut Node| {
            let text = position.checked_sub(1).map_or(value.to_string(), |at| with_part(field.text(), at, &value));
            overwritten(field, Node::untyped(text, value.span))?.into_iter().for_each(|new| *field = new);
            Ok(())
        };
        for at in target.selector.compile()?.select(objects)? {
            objects.edit(at, |object| match target.path.as_str() {
                "metadata/namespace" => namespace_setter.apply(object),
                _ => object.edit(|node| {
                    path.for_each(node, Some(&Node::untyped("", value.span)), place.growth(), &mut set).map(drop)
                }),
            })?;
        }
    }
    Ok(())
}

fn with_part(path: &str, position: usize, part: &str) -> String {
    let mut parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    parts.insert(position.min(parts.len()), part);
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
