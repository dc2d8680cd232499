//! `Chart.yaml`, and `.Chart`.

use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::base::go::semver::Version;
use crate::base::go::strconv::is_printable;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::template::{Entry, MapType, Value};
use crate::files::vfs::SourceText;

record! {
    pub struct Metadata {
        "name" name: Text,
        "home" home: Str,
        "sources" sources: Vec<Str>,
        "version" version: Text,
        "description" description: Str,
        "keywords" keywords: Vec<Str>,
        "maintainers" maintainers: Vec<Maintainer>,
        "icon" icon: Str,
        "apiVersion" api_version: Text,
        "condition" condition: Str,
        "tags" tags: Str,
        "appVersion" app_version: Str,
        "deprecated" is_deprecated: bool,
        "annotations" annotations: Option<Pairs<Str>>,
        "kubeVersion" kube_version: Text,
        /// Helm treats no list and an empty list differently.
        "dependencies" dependencies: Option<Vec<Spanned<Dependency>>>,
        "type" kind: Text,
    }

    pub struct Maintainer {
        "name" name: Str,
        "email" email: Str,
        "url" url: Str,
    }

    pub struct Dependency {
        "name" name: Str,
        "version" version: Str,
        "repository" repository: Str,
        "condition" condition: Str,
        "tags" tags: Vec<Str>,
        "enabled" is_enabled: bool,
        "import-values" import_values: Vec<Raw>,
        "alias" alias: Text,
    }
}

/// Values that a parent takes from a subchart.
pub struct Import {
    pub child: String,
    /// `.` is the parent's root.
    pub parent: String,
}

impl Metadata {
    /// `requirements.yaml` is read over `Chart.yaml`, whatever the chart's `apiVersion`.
    pub fn read(about: &SourceText, requirements: Option<&SourceText>) -> Result<Self> {
        let parse = |source: &SourceText| yaml::parse_first(&source.text, source.start, Dialect::Config);
        let mut node = parse(about)?;
        if let Some((more, map)) = requirements.map(parse).transpose()?.zip(node.as_map_mut()) {
            more.entries().iter().for_each(|entry| map.put(entry.clone()));
        }
        let mut metadata = Self::from_node(&node, Rules::LENIENT)?;
        if metadata.api_version.is_empty() {
            metadata.api_version.value = "v1".into();
        }
        metadata.validate(about.start).map(|()| metadata)
    }

    fn validate(&self, start: Span) -> Result<()> {
        let Self { name, version, kind, .. } = self;
        if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\\']) {
            bail!(name.span.or(start), "a chart needs a `name`, which must not be a path");
        }
        if Version::parse(version).is_none() {
            bail!(version.span.or(start), "a chart needs a `version` such as 1.2.3");
        }
        if !matches!(kind.as_str(), "" | "application" | "library") {
            bail!(kind.span, "`type` must be application or library");
        }
        let mut names = foldhash::HashSet::default();
        for dependency in self.dependencies.iter().flatten() {
            if !dependency.alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
                bail!(dependency.alias.span, "an alias may hold only letters, digits, `-` and `_`");
            }
            if !names.insert(dependency.key()) {
                bail!(dependency.span, "another dependency has the name or alias `{}`", dependency.key());
            }
        }
        Ok(())
    }

    pub fn is_library(&self) -> bool {
        self.kind.value == "library"
    }

    /// The fields of `.Chart`, which have Go's names. `name` and `dependencies` are what aliases and conditions left.
    pub fn fields(&self, name: &str, dependencies: &[Dependency]) -> impl Iterator<Item = (&'static str, Value)> {
        let pairs = self.annotations.iter().flat_map(|pairs| pairs.iter());
        let annotations = pairs.map(|(key, value)| Entry::new(key.as_bytes(), value.as_str().into())).collect();
        let kind = if self.annotations.is_some() { MapType::Strings } else { MapType::NilStrings };
        let maintainer = |Maintainer { name, email, url }: &Maintainer| {
            Value::record([("Email", tidy(email)), ("Name", tidy(name)), ("URL", tidy(url))])
        };
        let fields = [
            ("APIVersion", self.api_version.as_str().into()),
            ("Annotations", Value::Map(annotations, kind)),
            ("AppVersion", tidy(&self.app_version)),
            ("Condition", tidy(&self.condition)),
            ("Dependencies", dependencies.iter().map(Dependency::to_value).collect()),
            ("Deprecated", self.is_deprecated.into()),
            ("Description", tidy(&self.description)),
            ("Home", tidy(&self.home)),
            ("Icon", tidy(&self.icon)),
            ("Keywords", self.keywords.iter().map(|word| tidy(word)).collect()),
            ("KubeVersion", tidy(&self.kube_version)),
            ("Maintainers", self.maintainers.iter().map(maintainer).collect()),
            ("Name", tidy(name)),
            ("Sources", self.sources.iter().map(|source| tidy(source)).collect()),
            ("Tags", tidy(&self.tags)),
            ("Type", self.kind.as_str().into()),
            ("Version", self.version.as_str().into()),
        ];
        fields.into_iter()
    }
}

/// Helm makes a space of any white space, and drops what cannot be printed.
fn tidy(text: &str) -> Value {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| is_printable(*c)).collect::<String>().into()
}

impl Dependency {
    /// The key of the dependency's values: its alias, or else its name.
    pub fn key(&self) -> &Str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    pub fn imports(&self) -> impl Iterator<Item = Import> {
        let import = |node: &Node| match node.as_str() {
            Some(name) => Some(Import { child: format!("exports.{name}"), parent: ".".into() }),
            None => node
                .as_map()
                .map(|_| Import { child: node.text_at(&["child"]).into(), parent: node.text_at(&["parent"]).into() }),
        };
        self.import_values.iter().filter_map(move |entry| import(entry.0.as_ref()?))
    }

    fn to_value(&self) -> Value {
        let import = |Import { child, parent }| Value::record([("child", child.into()), ("parent", parent.into())]);
        Value::record([
            ("Alias", self.alias.as_str().into()),
            ("Condition", tidy(&self.condition)),
            ("Enabled", self.is_enabled.into()),
            ("ImportValues", self.imports().map(import).collect()),
            ("Name", tidy(&self.name)),
            ("Repository", tidy(&self.repository)),
            ("Tags", self.tags.iter().map(|tag| tidy(tag)).collect()),
            ("Version", tidy(&self.version)),
        ])
    }
}
