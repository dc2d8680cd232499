//! Finds the object that a user names.

use crate::base::diag::{Diagnostic, Result, did_you_mean, listed};
use crate::controllers::units::UnitEntry;
use crate::data::kube::{Id, Manifest};
use crate::render::{Rendered, Rendering};

/// The unit called `name`, or else the unit below it that has `object`. A release often has the name of its parent
/// unit.
pub fn find_unit<'a>(rendering: &'a Rendering, name: &str, object: Option<&str>) -> Result<&'a Rendered> {
    let (named, below): (Vec<_>, Vec<_>) = rendering.selected().partition(|rendered| rendered.unit.key.is_named(name));
    let has_object = |unit: &&&Rendered| object.is_some_and(|object| find_object(unit, object).is_ok());
    let found = named.iter().chain(&below).find(has_object).or(named.first());
    found.copied().ok_or_else(|| Diagnostic::general(format!("`{name}` is not rendered")))
}

/// `wanted` is `KIND/NAME` or `KIND/NAMESPACE/NAME`, with the kind in any case, and perhaps with its group.
/// The name may lack its hash.
pub fn find_object<'a>(unit: &'a Rendered, wanted: &str) -> Result<&'a Manifest> {
    let (kind, namespace, name) = match wanted.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (kind, None, name),
        [kind, namespace, name] => (kind, Some(namespace), name),
        _ => return Err(Diagnostic::general("an object is named KIND/NAME or KIND/NAMESPACE/NAME")),
    };
    let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
    let fits = |id: &Id| {
        id.kind.eq_ignore_ascii_case(kind)
            && id.name == name
            && group.is_none_or(|group| group == id.group())
            && namespace.is_none_or(|namespace| id.namespace == namespace)
    };
    let shown = |manifest: &Manifest| unit.view(manifest).id();
    let mut found: Vec<_> =
        unit.manifests.iter().filter(|manifest| fits(&manifest.id) || fits(&shown(manifest))).collect();
    if found.is_empty() {
        found.extend(unit.manifests.iter().filter(|manifest| fits(&without_hash(unit, manifest))));
    }
    let error = match found[..] {
        [only] => return Ok(only),
        [] => {
            let spelled =
                |id: Id| if namespace.is_some() { id.to_string() } else { format!("{}/{}", id.kind, id.name) };
            let ids: Vec<_> = unit.manifests.iter().map(shown).map(spelled).collect();
            let help = did_you_mean(wanted, ids.iter().map(String::as_str));
            Diagnostic::general(format!("the unit has no object `{wanted}`"))
                .with_optional_help(help.or_else(|| (!ids.is_empty()).then(|| format!("it has {}", listed(&ids)))))
        }
        _ => {
            let with_group = |id: Id| match id.group() {
                "" => id.to_string(),
                group => Id { kind: format!("{}.{group}", id.kind).into(), ..id.clone() }.to_string(),
            };
            let ids: Vec<_> = found.into_iter().map(shown).map(with_group).collect();
            Diagnostic::general(format!("several objects are called `{wanted}`"))
                .with_help(format!("name one of {}", listed(&ids)))
        }
    };
    Err(error.in_unit(&unit.unit.label))
}

/// The id without what a generator or `hash_suffix` added to the name.
fn without_hash(unit: &Rendered, manifest: &Manifest) -> Id {
    let mut name = manifest.id.name.as_str();
    if manifest.is_hashed {
        name = name.rsplit_once('-').map_or(name, |(stem, _)| stem);
    }
    let name = match UnitEntry::hash_in_names(&unit.substituted.variables) {
        Some(hash) => name.replace(hash, "").into(),
        None => name.into(),
    };
    Id { name, ..manifest.id.clone() }
}
