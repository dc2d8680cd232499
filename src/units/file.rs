//! The top level of a units file.

use super::merge::{Level, merge};
use crate::diag::{Diagnostic, Result, Span, Spanned, bail, did_you_mean};
use crate::subst::Syntax;
use crate::template::Release;
use crate::yaml::decode::{Decode, Raw, Rules, Text, record};
use crate::yaml::{Entry, Node};

/// The keys of the top level that are not free.
pub(super) const KEYS: [&str; 5] = ["units", "unit_templates", "vars", "release", "unitize"];

record! {
    struct Settings {
        "version" _version: Raw,
        "syntax" syntax: Text,
    }

    struct WrittenRelease {
        "name" name: Option<Text>,
        "namespace" namespace: Option<Text>,
        "revision" revision: Option<Spanned<i64>>,
    }
}

/// The version of the format. What a version renders never changes, since new names would run its Jobs again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    One,
    Two,
}

/// What the command line says of the release.
#[derive(Clone, Debug, Default)]
pub struct ReleaseOverrides {
    pub namespace: Option<String>,
    pub revision: Option<i64>,
}

/// A document that is no Kubernetes object. It need not have `units`: a later file may only override values.
pub fn is_units_file(document: &Node) -> bool {
    let is_object = document.get("apiVersion").is_some() && document.get("kind").is_some();
    document.as_map().is_some() && (!is_object || document.get("units").is_some())
}

/// All units files of a run, merged.
#[derive(Clone)]
pub struct UnitsFile {
    pub values: Node,
    pub version: Version,
    pub syntax: Option<Syntax>,
    pub release: Release,
    /// Where the fields of `.Release` are set, unless a flag or a default does.
    pub(super) release_spans: [(&'static str, Span); 3],
}

impl UnitsFile {
    pub fn new(documents: &[Node], overrides: &ReleaseOverrides) -> Result<Self> {
        let version = version_of(documents)?;
        let mut values = Node::map([], documents.first().map_or(Span::NONE, |first| first.span));
        for document in documents {
            merge(&mut values, document, Level::Values);
        }
        if let Some(section) =
            KEYS.iter().filter_map(|key| values.get(key)).find(|node| node.as_map().is_none() && !node.is_null())
        {
            return Err(section.expected("a map"));
        }
        let none = Node::null(Span::NONE);
        let settings = Settings::from_node(values.get("unitize").unwrap_or(&none), Rules::EXACT)?;
        let syntax = match settings.syntax.as_str() {
            "" => None,
            "both" => Some(Syntax::Both),
            "flux" => Some(Syntax::Flux),
            "angle" => Some(Syntax::Angle),
            _ => bail!(settings.syntax.span, "`syntax` must be both, flux or angle"),
        };
        let written = WrittenRelease::from_node(values.get("release").unwrap_or(&none), Rules::EXACT)?;
        let span_of = |key| values.at(&["release", key]).map_or(Span::NONE, |written| written.span);
        let release_spans = [
            ("Name", span_of("name")),
            ("Namespace", if overrides.namespace.is_none() { span_of("namespace") } else { Span::NONE }),
            ("Revision", if overrides.revision.is_none() { span_of("revision") } else { Span::NONE }),
        ];
        let release = Release {
            name: written.name.map_or("unitize".into(), |name| name.to_string()),
            namespace: overrides
                .namespace
                .clone()
                .or(written.namespace.map(|namespace| namespace.to_string()))
                .unwrap_or("default".into()),
            revision: overrides.revision.or(written.revision.map(|revision| revision.value)).unwrap_or(1),
        };
        Ok(Self { version, syntax, release, release_spans, values })
    }

    pub fn section(&self, key: &str) -> &[Entry] {
        self.values.get(key).map_or(&[], Node::entries)
    }

    /// The error for a file that turns out to define nothing. `None` if it has `units`, even empty.
    pub fn missing_units(&self) -> Option<Diagnostic> {
        let help = did_you_mean("units", self.values.entries().iter().map(|entry| entry.key.as_str()))
            .map(|_| "check the spelling of `units`");
        let error = Diagnostic::error(self.values.span, "the file has no `units`, and holds no Flux Kustomization");
        self.values.get("units").is_none().then(|| error.with_optional_help(help.map(Into::into)))
    }
}

/// Read before anything else, since a later version may mean other things by the rest. A file that names none has the
/// version of the others, or else 1.
fn version_of(documents: &[Node]) -> Result<Version> {
    let mut found: Option<(Version, Span)> = None;
    for written in documents.iter().filter_map(|document| document.at(&["unitize", "version"])) {
        let version = match written.text() {
            "1" => Version::One,
            "2" => Version::Two,
            other => bail!(written.span, "`unitize.version` {other} is unknown; this unitize reads versions 1 and 2"),
        };
        let (first, first_span) = *found.get_or_insert((version, written.span));
        if version != first {
            let error = Diagnostic::error(written.span, "the units files are of different versions");
            return Err(error
                .with_related(first_span, "the other version")
                .with_help("give `unitize.version` in the first file only"));
        }
    }
    Ok(found.map_or(Version::One, |(version, _)| version))
}
