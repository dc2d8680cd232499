//! The values that a source gives `helm template`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::spec::{FileParameter, Parameter};
use super::{Glob, HelmOptions, Repository, Slashes, Source, Spec, Variables, typed};
use crate::base::diag::{Diagnostic, Result, Rule, Span, Str, bail};
use crate::base::go::path;
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::helm::{self, Package, SetFlag, ValueType};
use crate::files::environment::Environment;
use crate::files::remote;
use crate::files::vfs::{SourceText, paths};

/// The values of one release, weakest first.
#[derive(Default)]
pub struct GivenValues {
    /// Each document of the value files.
    pub files: Vec<ValueFile>,
    /// `valuesObject`, or else `values`.
    pub inline: Option<Node>,
    pub flags: Vec<SetFlag>,
}

pub struct ValueFile {
    /// As `valueFiles` has it.
    pub name: Str,
    pub document: Node,
}

/// Where the relative paths of value files start.
#[derive(Clone, Copy)]
pub enum ChartHome<'a> {
    Folder(&'a Repository, &'a Path),
    Packaged(&'a Package),
}

/// Gathers the values of one source.
pub struct ValueReader<'a> {
    pub spec: &'a Spec,
    pub options: &'a HelmOptions,
    pub home: ChartHome<'a>,
    pub variables: &'a Variables<'a>,
    /// Gives the files of a source that has a `ref`.
    pub open: &'a dyn Fn(&Source) -> Result<Arc<Repository>>,
    pub environment: &'a Environment,
}

/// Where one file is.
#[derive(Clone)]
enum Location {
    /// In the repository of the chart.
    Beside(PathBuf),
    Referenced(Arc<Repository>, PathBuf),
    /// In a packaged chart, by its name there.
    InChart(String),
    Url(Str),
}

impl Location {
    fn name(&self) -> String {
        match self {
            Self::Beside(path) | Self::Referenced(_, path) => paths::with_slashes(path),
            Self::InChart(name) => name.clone(),
            Self::Url(url) => url.to_string(),
        }
    }

    fn is_glob(&self) -> bool {
        !matches!(self, Self::Url(_)) && Glob::has_wildcard(&self.name())
    }
}

impl ValueReader<'_> {
    pub fn read(&self) -> Result<GivenValues> {
        let mut values = GivenValues { inline: self.inline()?, ..GivenValues::default() };
        for (written, location) in self.value_files()? {
            for document in self.documents(&location, written.span)?.iter() {
                values.files.push(ValueFile { name: written.value.clone(), document: document.clone() });
            }
        }
        // Helm applies every `--set` before any `--set-string`, and `--set-file` after both.
        for value_type in [ValueType::Guessed, ValueType::String] {
            let is_of_type = |parameter: &&Parameter| parameter.is_string == (value_type == ValueType::String);
            for Parameter { name, value, .. } in self.options.parameters.iter().filter(is_of_type) {
                let value = Text::new(with_commas_escaped(&self.variables.expand(value)), value.span.or(name.span));
                values.flags.push(SetFlag { path: name.clone(), value, value_type });
            }
        }
        for FileParameter { name, path } in &self.options.file_parameters {
            let file = self.text(&self.locate(path)?, path.span)?;
            let value = Text::new(file.text.as_str(), path.span);
            values.flags.push(SetFlag { path: name.clone(), value, value_type: ValueType::FileContent });
        }
        Ok(values)
    }

    fn inline(&self) -> Result<Option<Node>> {
        if let Some(object) = &self.options.values_object.0 {
            return if object.as_map().is_some() {
                Ok(Some(object.clone()))
            } else {
                Err(object.expected("a map of values"))
            };
        }
        let written = &self.options.values_text;
        if written.is_empty() {
            return Ok(None);
        }
        let text = Arc::new(written.to_string());
        let start = self.environment.files.add_embedded(written.span, text.clone());
        let merged = helm::read_documents(&SourceText { text, start })?.into_iter().reduce(|mut merged, document| {
            typed::merge_over(&mut merged, &document);
            merged
        });
        Ok(merged)
    }

    /// As `getResolvedValueFiles`: a file counts once, and a glob leaves out the files that have an entry of their own.
    fn value_files(&self) -> Result<Vec<(&Text, Location)>> {
        let listed = self.options.value_files.iter().map(|written| Ok((written, self.locate(written)?)));
        let listed: Vec<_> = listed.collect::<Result<_>>()?;
        let named: HashSet<_> = listed.iter().map(|(_, location)| location.name()).collect();
        let (mut found, ignores_missing) = (Vec::new(), self.options.ignores_missing_value_files);
        for (written, location) in listed {
            if location.is_glob() {
                let matches = self.expand(&location, written.span)?;
                if matches.is_empty() && !ignores_missing {
                    bail!(written.span, "no value file matches `{written}`");
                }
                found.extend(matches.into_iter().filter(|it| !named.contains(&it.name())).map(|it| (written, it)));
            } else if !(ignores_missing && self.is_missing(&location)) {
                found.push((written, location));
            }
        }
        let mut seen = HashSet::default();
        found.retain(|(_, location)| seen.insert(location.name()));
        Ok(found)
    }

    fn locate(&self, written: &Text) -> Result<Location> {
        if let Some((source, rest)) = self.spec.referenced_by(written)? {
            let repository = (self.open)(source)?;
            let path = paths::join(&repository.root, self.variables.expand(rest).trim_start_matches('/'));
            return Ok(Location::Referenced(repository, path));
        }
        let name = self.variables.expand(written);
        if let Some((scheme, _)) = name.split_once("://") {
            if remote::is_http(&name) {
                return Ok(Location::Url(name));
            }
            let message = format!("a value file at `{scheme}://` needs a plugin of Helm, which only Argo CD has");
            return Err(Diagnostic::error(written.span, message).under_rule(Rule::NotRendered));
        }
        let relative = name.trim_start_matches('/');
        match self.home {
            ChartHome::Folder(repository, _) if name.starts_with('/') => {
                Ok(Location::Beside(paths::join(&repository.root, relative)))
            }
            ChartHome::Folder(_, folder) => Ok(Location::Beside(paths::join(folder, relative))),
            ChartHome::Packaged(_) if path::clean(relative).starts_with("..") => {
                let error = Diagnostic::error(written.span, format!("`{written}` is outside the chart"));
                Err(error.with_help("to take it from a repository, add a source with a `ref`, and write `$REF/PATH`"))
            }
            ChartHome::Packaged(_) => Ok(Location::InChart(path::clean(relative))),
        }
    }

    /// The repository and the path of a location that is in one.
    fn in_repository<'l>(&'l self, location: &'l Location) -> Option<(&'l Repository, &'l Path)> {
        match (location, self.home) {
            (Location::Referenced(repository, path), _) => Some((repository, path)),
            (Location::Beside(path), ChartHome::Folder(repository, _)) => Some((repository, path)),
            _ => None,
        }
    }

    fn in_chart(&self, name: &str) -> Option<Result<SourceText>> {
        let ChartHome::Packaged(package) = self.home else { return None };
        package.text_of(name, &self.environment.files)
    }

    fn is_missing(&self, location: &Location) -> bool {
        match location {
            Location::InChart(name) => self.in_chart(name).is_none(),
            _ => self.in_repository(location).is_some_and(|(repository, path)| repository.lacks(path)),
        }
    }

    /// The files that match a glob, by name.
    fn expand(&self, location: &Location, span: Span) -> Result<Vec<Location>> {
        let Some((repository, path)) = self.in_repository(location) else {
            let ChartHome::Packaged(package) = self.home else { return Ok(Vec::new()) };
            let glob = Glob::new(&location.name(), Slashes::Folders);
            let mut names: Vec<_> =
                package.files.iter().map(|(name, _)| name.as_str()).chain(["values.yaml"]).collect();
            names.retain(|name| glob.matches(name));
            names.sort_unstable();
            return Ok(names.into_iter().map(|name| Location::InChart(name.into())).collect());
        };
        let pattern = paths::relative(&repository.root, path);
        let glob = Glob::new(&pattern, Slashes::Folders);
        let mut files = repository.files_below(&paths::join(&repository.root, Glob::fixed_folder(&pattern)), span)?;
        files.retain(|file| glob.matches(&paths::relative(&repository.root, file)));
        let like_the_glob = |file| match location {
            Location::Referenced(repository, _) => Location::Referenced(repository.clone(), file),
            _ => Location::Beside(file),
        };
        Ok(files.into_iter().map(like_the_glob).collect())
    }

    fn text(&self, location: &Location, span: Span) -> Result<SourceText> {
        if let Some((repository, path)) = self.in_repository(location) {
            return repository.read_text(path, span);
        }
        if let Location::Url(url) = location {
            let (bytes, label) = (helm::download(url, span, self.environment)?, format!("<{}>", remote::redact(url)));
            return SourceText::decode(&self.environment.files, Path::new(&label), bytes.to_vec());
        }
        let name = location.name();
        self.in_chart(&name).unwrap_or_else(|| bail!(span, "the chart has no file `{name}`"))
    }

    fn documents(&self, location: &Location, span: Span) -> Result<Arc<[Node]>> {
        let read = || Ok(helm::read_documents(&self.text(location, span)?)?.into());
        match self.in_repository(location) {
            Some((repository, path)) => repository.value_files.get_or_try(path.to_owned(), read),
            None => read(),
        }
    }
}

/// As `cleanSetParameters`: a comma belongs to the value, unless the value is a list in braces.
fn with_commas_escaped(value: &str) -> Str {
    if value.starts_with('{') && value.ends_with('}') {
        return value.into();
    }
    let mut escaped = Str::new();
    for c in value.chars() {
        if c == ',' && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
