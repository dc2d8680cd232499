//! The source and the root unit that the Flux Operator makes from a FluxInstance's `spec.sync`.

use std::path::Path;

use super::Start;
use super::scan::{Place, Scan, namespace_of};
use crate::base::diag::{Result, Str};
use crate::controllers::Features;
use crate::data::kube::{Id, Schemas};
use crate::data::patch::{JsonPatch, strategic_merge};
use crate::data::yaml::decode::{Decode, Rules};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::flux::{self, Patch, SourceRef};
use crate::files::vfs::paths;
use crate::render::unit::Repository;

/// Finds the spec of a FluxInstance in `document`. That is the document's own spec, or the `instance` value for the
/// operator's chart at any depth.
fn spec_in(document: &Node) -> Option<&Node> {
    if document.text_at(&["kind"]) == "FluxInstance" {
        return document.get("spec");
    }
    let is_spec = |spec: &&Node| spec.at(&["sync", "path"]).is_some() && spec.at(&["sync", "url"]).is_some();
    document.get("instance").filter(is_spec).or_else(|| document.children().find_map(spec_in))
}

pub fn starts(scan: &Scan) -> Result<Vec<Start>> {
    let mut starts = Vec::new();
    for (file, document) in &scan.documents {
        let Some((spec, sync)) = spec_in(document).and_then(|spec| Some((spec, spec.get("sync")?))) else { continue };
        for place in places(scan, sync.text_at(&["path"]), file) {
            starts.push(start(scan, &namespace_of(document), spec, sync, place)?);
        }
    }
    Ok(starts)
}

fn places(scan: &Scan, path: &str, file: &Path) -> Vec<Place> {
    let found = scan.expand(path, |known| scan.locate(known, file).or_else(|| in_one_top_folder(scan, known)));
    if found.is_empty() { missing_folder(scan, path, file).into_iter().collect() } else { found }
}

/// The place for a path in which only the last component is missing. Such an instance is still meant for this
/// repository, and its unit fails.
fn missing_folder(scan: &Scan, path: &str, file: &Path) -> Option<Place> {
    let (above, name) = path.trim_end_matches('/').rsplit_once('/').filter(|_| !path.contains(['$', '{']))?;
    let place = scan.locate(above, file).filter(|place| place.folder != place.source_root)?;
    Some(Place { folder: place.folder.join(name), ..place })
}

/// Finds `path` below exactly one top-level folder. This serves an instance that lies outside the subfolder which its
/// source holds.
fn in_one_top_folder(scan: &Scan, path: &str) -> Option<Place> {
    let entries = scan.tree.list(scan.root).unwrap_or_default();
    let mut places = entries.iter().filter_map(|(folder, _)| scan.place_in(folder, path));
    places.next().filter(|only| only.folder != only.source_root && places.next().is_none())
}

fn start(scan: &Scan, namespace: &Str, spec: &Node, sync: &Node, place: Place) -> Result<Start> {
    let span = sync.at(&["path"]).unwrap_or(sync).span;
    let text = |text: &str| Node::string(text, span);
    let or = |key: &str, default: &str| Str::from(sync.get(key).map_or(default, Node::text));
    let source =
        SourceRef { kind: or("kind", "GitRepository"), name: or("name", namespace), namespace: namespace.clone() };
    let object = |api_version: &str, kind: &str, spec: Vec<(&str, Node)>| {
        let metadata = Node::record([("name", text(&source.name)), ("namespace", text(namespace))], span);
        let fields = [
            ("apiVersion", text(api_version)),
            ("kind", text(kind)),
            ("metadata", metadata),
            ("spec", Node::record(spec, span)),
        ];
        Node::record(fields, span)
    };
    let reference =
        Node::record([(if source.kind == "GitRepository" { "name" } else { "tag" }, text(&or("ref", "")))], span);
    let unit_spec = vec![
        ("interval", text("10m0s")),
        ("path", text(&paths::relative(&place.source_root, &place.folder))),
        ("prune", Node::scalar(yaml::Scalar::new("true", yaml::Tag::Bool, yaml::Quote::Plain), span)),
        ("sourceRef", Node::record([("kind", text(&source.kind)), ("name", text(&source.name))], span)),
    ];
    let mut objects = vec![
        object("source.toolkit.fluxcd.io/v1", &source.kind, vec![("url", text(&or("url", ""))), ("ref", reference)]),
        object(&format!("{}/v1", flux::API_GROUP), "Kustomization", unit_spec),
    ];
    for patch in spec.at(&["kustomize", "patches"]).map_or(&[][..], Node::items) {
        let patch = Patch::from_node(patch, Rules::LENIENT)?;
        objects.iter_mut().try_for_each(|object| apply(&patch, object, scan))?;
    }
    let folder = place.source_root.strip_prefix(scan.root).unwrap_or(Path::new("")).to_owned();
    Ok(Start {
        folder: place.folder,
        objects,
        repository: Repository { source, folder },
        features: Features::in_whole_spec(spec),
        evidence: "synced by a FluxInstance",
    })
}

/// Applies one of the instance's patches. Most are for Flux's controllers, and select neither the source nor the root
/// unit.
fn apply(patch: &Patch, object: &mut Node, scan: &Scan) -> Result<()> {
    let id = Id::of(object);
    if let Some(target) = &patch.target {
        let matcher = target.compile()?;
        if !matcher.matches_id(&id) || matcher.tests_metadata() {
            return Ok(());
        }
    }
    let start = scan.files.add_embedded(patch.patch.span, patch.patch.to_string().into());
    let mut merged = yaml::parse_first(&patch.patch, start, Dialect::Resource)?;
    if merged.as_list().is_some() {
        return if patch.target.is_some() {
            JsonPatch::parse(&patch.patch, start)?.apply(object).map(drop)
        } else {
            Ok(())
        };
    }
    if patch.target.is_some() || Id::of(&merged).kind == id.kind && Id::of(&merged).name == id.name {
        // These fields only say which object the patch is for, so they are not merged.
        ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| drop(merged.ensure_map(&[]).remove(key)));
        strategic_merge(object, &merged, &Schemas::default())?;
    }
    Ok(())
}
