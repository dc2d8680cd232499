//! The top level of a units file.

use super::merge::{Level, merge};
use super::{Owner, PipeOrder};
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail, did_you_mean};
use crate::base::subst::Syntax;
use crate::data::yaml::decode::{Decode, Raw, Rules, Text, record};
use crate::data::yaml::{Entry, Node};
use crate::engines::template::Release;

/// The top-level keys that have a meaning of their own. All other keys are free values for templates.
pub(super) const KEYS: [&str; 5] = ["units", "unit_templates", "vars", "release", "unitize"];

record! {
    struct Settings {
        "version" _version: Raw,
        "syntax" syntax: Text,
        "order_in_pipe" keeps_order_in_pipe: Option<bool>,
    }

    struct WrittenRelease {
        "name" name: Option<Text>,
        "namespace" namespace: Option<Text>,
        "revision" revision: Option<Spanned<i64>>,
        "context" context: Option<Text>,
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

/// Whether a document is a units file, that is, not a Kubernetes object. It need not have `units`, since a later file
/// may only override values.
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
    pub pipe_order: PipeOrder,
    pub release: Release,
    /// Without a name, the release is called `unitize`, like the release of every other project that has no name.
    pub has_release_name: bool,
    /// The only kube context that the release may be applied to.
    pub context: Option<Text>,
    /// Where the fields of `.Release` are set, unless they come from a flag or a default.
    pub(super) release_spans: [(&'static str, Span); 3],
}

impl UnitsFile {
    pub const DEFAULT_RELEASE_NAME: &str = "unitize";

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
        let has_release_name = written.name.as_ref().is_some_and(|name| !name.is_empty());
        let pipe_order = match settings.keeps_order_in_pipe {
            None => PipeOrder::NotSet,
            Some(true) => PipeOrder::Kept,
            Some(false) => PipeOrder::Ignored,
        };
        let release = Release {
            name: written.name.map_or(Self::DEFAULT_RELEASE_NAME.into(), |name| name.to_string()),
            namespace: overrides
                .namespace
                .clone()
                .or(written.namespace.map(|namespace| namespace.to_string()))
                .unwrap_or("default".into()),
            revision: overrides.revision.or(written.revision.map(|revision| revision.value)).unwrap_or(1),
        };
        Ok(Self {
            version,
            syntax,
            pipe_order,
            release,
            has_release_name,
            context: written.context,
            release_spans,
            values,
        })
    }

    /// Whether `units` has this key, whether or not the unit is enabled.
    pub fn lists_unit(&self, name: &str) -> bool {
        self.values.at(&["units", name]).is_some()
    }

    /// The owner of the objects of the unit `name`, which need not be in the file any more.
    pub fn owner_of(&self, name: &str) -> Owner {
        Owner::new(name, &self.release.namespace, &self.release.name)
    }

    /// The owner that `renamed_from` names: `UNIT`, or `RELEASE/UNIT` for a release of the same namespace.
    pub(super) fn earlier_owner(&self, written: &Text) -> Option<Spanned<Owner>> {
        let (release, unit) = written.split_once('/').unwrap_or((&self.release.name, written));
        (!unit.is_empty()).then(|| Spanned::new(Owner::new(unit, &self.release.namespace, release), written.span))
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

/// The version is read before anything else, since a later version may give other meanings to the rest. A file that
/// names no version has the version of the other files, or else 1.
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
