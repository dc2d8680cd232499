//! The properties that the targets in `fuzz/` check. Each panics if its property fails.

mod charts;
mod repositories;
mod sessions;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diag::{Diagnostic, Span};
use crate::base::go::path;
use crate::base::subst::{self, Syntax};
use crate::data::kube::Schemas;
use crate::data::patch::{self, JsonPatch};
use crate::data::yaml::decode::{Decode, Rules};
use crate::data::yaml::{self, Dialect, Node, Trip, json};
use crate::engines::kustomize::resources::{Object, ObjectSet, Selector};
use crate::files::environment::Environment;
use crate::files::vfs::{Kind, Listing, Network, Source};
use crate::render::{self, Input, Order, Project, Request};
pub use charts::{chart, chart_index, go_syntax, template};
pub use repositories::{cel_rule, resource_set, settings_file, sops_file};
pub use sessions::{editor, repository};

/// An input of two texts has this line between them.
const SEPARATOR: &str = "\n===\n";
/// Where files in memory seem to be.
const ROOT: &str = "/fuzz";

fn offline_request(input: render::InputSettings) -> Request {
    Request { current_folder: ROOT.into(), input, network: Network::Offline, ..Request::default() }
}

fn offline_environment() -> Arc<Environment> {
    offline_request(Default::default()).new_environment(Arc::new(crate::files::vfs::Disk))
}

fn show(errors: &[Diagnostic], environment: &Environment) {
    crate::commands::report::format_all(errors, &environment.files, crate::commands::report::Color::Plain);
}

/// The files of an input in which each follows a line `=== NAME`, with their paths below `folder`.
fn files_in(input: &str, folder: &str) -> Vec<(PathBuf, String)> {
    let mut files = Vec::<(PathBuf, String)>::new();
    for (name, text) in input.split("\n=== ").skip(1).filter_map(|part| part.split_once('\n')) {
        let path = PathBuf::from(format!("{folder}{}", path::clean(&format!("/{name}"))));
        // No disk has two files at one path, or one file inside another.
        if files.iter().all(|(other, _)| !other.starts_with(&path) && !path.starts_with(other)) {
            files.push((path, text.into()));
        }
    }
    files
}

fn resource(text: &str) -> Option<Node> {
    yaml::parse_first(text, Span::NONE, Dialect::Resource).ok().filter(|node| node.as_map().is_some())
}

/// Whatever is printed reads back as the same values.
fn assert_prints_faithfully(mut node: Node) {
    if yaml::settle(&mut node, Trip::Output).is_err() {
        return;
    }
    let text = yaml::emit(&node);
    // kustomize too prints a key `<<` so that it reads back as a merge.
    if !text.contains("<<") {
        let again =
            yaml::parse_first(&text, Span::NONE, Dialect::Config).unwrap_or_else(|error| panic!("{error:?} in {text}"));
        assert_eq!(json::to_json(&again), json::to_json(&node), "{text}");
    }
}

/// The fast path agrees with libyaml, and printing loses nothing.
pub fn yaml(text: &str) {
    yaml::quick::assert_agrees(text, Dialect::Resource);
    yaml::quick::assert_agrees(text, Dialect::Config);
    let _ = yaml::parse_all(text, Span::NONE);
    for node in
        yaml::parse_resources(text, Span::NONE).into_iter().flatten().flatten().filter(|node| node.as_map().is_some())
    {
        yaml::emit_styled(&node, text);
        assert_prints_faithfully(node);
    }
}

/// Any text expands or is refused, and escaped text expands to itself.
pub fn substitution(input: &str) {
    let (text, value) = input.split_once(SEPARATOR).unwrap_or((input, "héllo/wörld.tar.gz"));
    let lookup = |name: &str| name.starts_with(char::is_uppercase).then_some(value);
    for syntax in [Syntax::Both, Syntax::Flux, Syntax::Angle] {
        if let Ok(expansion) = subst::expand(text, syntax, &lookup) {
            assert!(
                expansion.uses.iter().all(|reading| text
                    .get(reading.expression.clone())
                    .is_some_and(|written| written.starts_with('$')))
            );
        }
        let escaped = subst::escape(text, syntax);
        let expansion = subst::expand(&escaped, syntax, &lookup).unwrap_or_else(|error| panic!("{error:?}"));
        assert_eq!(Some(expansion.text.as_ref()), text.split('\0').next());
    }
}

/// A patch applies or is refused, and never changes the tree that it shares nodes with.
pub fn json_patch(input: &str) {
    patched(input, |node, text| JsonPatch::parse(text, Span::NONE).and_then(|patch| patch.apply(node)).is_ok());
}

/// As [`json_patch`].
pub fn strategic_merge(input: &str) {
    patched(input, |node, text| {
        resource(text).is_some_and(|patch| patch::strategic_merge(node, &patch, &Schemas::default()).unwrap_or(false))
    });
}

fn patched(input: &str, apply: impl Fn(&mut Node, &str) -> bool) {
    let Some((base, patch)) = input.split_once(SEPARATOR) else { return };
    let Some(original) = resource(base) else { return };
    let mut node = original.clone();
    if apply(&mut node, patch) {
        assert_prints_faithfully(node);
    }
    assert!(resource(base) == Some(original));
}

/// The name index selects what a scan selects.
pub fn selector(input: &str) {
    let Some((selector, object)) = input.split_once(SEPARATOR) else { return };
    let selector = yaml::parse_first(selector, Span::NONE, Dialect::Config)
        .and_then(|node| Selector::from_node(&node, Rules::LENIENT));
    let (Ok(matcher), Some(object)) =
        (selector.and_then(|selector| selector.compile()), resource(object).map(Object::new))
    else {
        return;
    };
    let selects = |others: usize| {
        let mut set = ObjectSet::default();
        let filler = (0..others)
            .filter_map(|number| resource(&format!("kind: Filler\nmetadata: {{name: f{number}}}")).map(Object::new));
        std::iter::once(object.clone()).chain(filler).try_for_each(|object| set.push(object)).ok()?;
        Some(matcher.select(&mut set).ok()?.contains(&0))
    };
    if let (Some(scanned), Some(indexed)) = (selects(0), selects(20)) {
        assert_eq!(scanned, indexed);
    }
}

/// A units file beside the built-in base renders, or gives errors that can be shown.
pub fn units_file(input: &str) {
    let (units, script) = input.split_once(SEPARATOR).unwrap_or((input, "echo ${HOME}\n"));
    let root = Path::new(ROOT);
    let starter = crate::controllers::units::Starter::named("fuzz").expect("the name is valid").files();
    let files = starter
        .iter()
        .map(|(name, text)| (root.join(name), if name.ends_with(".sh") { script } else { text }.to_owned()));
    let source = Arc::new(Memory(files.collect()));
    let files = vec![Input::Bytes("<units>".into(), units.as_bytes().into())];
    let request = offline_request(render::InputSettings { files, ..Default::default() });
    let environment = request.new_environment(source);
    let errors = Project::load(request, environment.clone()).map(|project| {
        let rendering = project.render();
        for (_, manifest) in render::arrange(&rendering, Order::Apply).unwrap_or_default() {
            assert_prints_faithfully(manifest.node.clone());
        }
        [rendering.errors(), rendering.warnings].concat()
    });
    show(&errors.unwrap_or_else(|errors| errors), &environment);
}

/// What other programs send or store is read or refused: an editor's messages, kubectl's answers, the history of a
/// unit, the index of an output folder, git's listing of a tree, and the URLs and headers of servers.
pub fn message(text: &str) {
    crate::server::fuzzing::assert_reads(text);
    crate::commands::apply::fuzzing::assert_reads(text);
    crate::commands::output_dir::fuzzing::assert_reads(text);
    crate::files::remote::fuzzing::assert_reads(text);
    let _ = Listing::parse(text.replace('\n', "\0").as_bytes());
}

struct Memory(Vec<(PathBuf, String)>);

impl Source for Memory {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        let (file, _) = self.0.iter().find(|(file, _)| file.starts_with(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(if file == path { Kind::File } else { Kind::Folder })
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.0.iter().find(|(file, _)| file == path).ok_or(io::ErrorKind::NotFound)?.1.clone().into_bytes())
    }

    fn read_link(&self, _: &Path) -> io::Result<PathBuf> {
        Err(io::ErrorKind::InvalidInput.into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let names: std::collections::BTreeSet<_> =
            self.0.iter().filter_map(|(file, _)| file.strip_prefix(path).ok()?.iter().next()).collect();
        names.into_iter().map(|name| Ok((name.to_owned(), self.kind(&path.join(name))?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seeds include every input that a fuzzer found a fault with.
    #[test]
    fn the_seeds_hold() {
        let targets = [
            ("yaml", yaml as fn(&str)),
            ("substitution", substitution),
            ("json_patch", json_patch),
            ("strategic_merge", strategic_merge),
            ("selector", selector),
            ("units_file", units_file),
            ("template", template),
            ("chart", chart),
            ("chart_index", chart_index),
            ("go_syntax", go_syntax),
            ("cel_rule", cel_rule),
            ("resource_set", resource_set),
            ("sops_file", sops_file),
            ("settings_file", settings_file),
            ("repository", repository),
            ("editor", editor),
            ("message", message),
        ];
        for (name, check) in targets {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/seeds").join(name);
            let seeds: Vec<_> = std::fs::read_dir(folder)
                .unwrap()
                .map(|seed| std::fs::read_to_string(seed.unwrap().path()).unwrap())
                .collect();
            assert!(!seeds.is_empty(), "{name}");
            crate::base::threads::with_pool(Some(1), || seeds.iter().for_each(|seed| check(seed))).unwrap();
        }
    }
}
