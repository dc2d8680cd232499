//! What a request takes from the place where it runs: the settings file, and whether to look for clusters.

use std::path::Path;
use std::sync::Arc;

use super::config::{self, Config, ConfigFiles};
use super::{DEFAULT_INPUTS, Depth, Input, Mirror, MissingSource, Request, SourceMapping};
use crate::diag::{Diagnostic, Files, Result, Span, bail};
use crate::flux::SourceRef;
use crate::source::{Disk, Tree, paths, work_tree_around};

impl Request {
    /// Looks at the disk once, so that both sides of a diff get the same request. Errors point into `files`.
    pub fn with_defaults(mut self, files: &Files) -> Result<Self> {
        let has_units_file = || DEFAULT_INPUTS.iter().any(|name| self.current_folder.join(name).is_file());
        if !self.input.files.is_empty() && self.input.clusters.is_some() {
            bail!(Span::NONE, "--cluster chooses among the clusters that are found, so it cannot go with -f");
        }
        if self.input.files.is_empty() && (self.input.clusters.is_some() || !has_units_file()) {
            self.input.clusters.get_or_insert_default();
            self.depth = Depth::Recursive;
            self.variables.missing_source = MissingSource::Unknown;
        }
        let disk = Tree::unconfined(Arc::new(Disk));
        let first_input =
            self.input.files.first().and_then(|input| if let Input::Path(path) = input { Some(path) } else { None });
        let start = paths::join(
            &self.current_folder,
            self.input.root.as_deref().or(first_input.map(AsRef::as_ref)).unwrap_or(Path::new(".")),
        );
        let root = match &self.input.root {
            Some(_) => &start,
            None => work_tree_around(&start, &Disk).unwrap_or(&self.current_folder),
        };
        let path = root.join(config::FILE_NAME);
        match disk.resolve(&path).and_then(|file| disk.read(&file)) {
            Ok(bytes) => self.add_config(ConfigFiles { path, bytes, stand_ins: Vec::new() }, &disk, files)?,
            Err(error) if error.is_absent() && disk.resolve(&path.with_extension("yml")).is_ok() => {
                bail!(Span::NONE, "the settings file must be called {}, not .unitize.yml", config::FILE_NAME)
            }
            Err(error) if error.is_absent() => {}
            Err(error) => return Err(error.at(Span::NONE, &path, files)),
        }
        Ok(self)
    }

    /// What is needed before a project is loaded. The file's settings come first, so that flags win.
    fn add_config(&mut self, mut read: ConfigFiles, disk: &Tree, files: &Files) -> Result<()> {
        self.log.note(|| format!("settings: {}", files.display(&read.path)));
        let config = Config::parse(&read.path, read.bytes.clone(), files)?;
        let mirrors = config.mirrors.iter().map(|(prefix, to)| Mirror::new(prefix, to, &config.folder));
        self.input.mirrors.splice(..0, mirrors);
        let mut mappings = Vec::new();
        for (cluster, settings) in config.all_settings() {
            for (name, folder) in settings.sources.iter() {
                let malformed = || Diagnostic::error(name.span, "a source is written KIND/NAME or KIND/NAMESPACE/NAME");
                let (source, path) = (SourceRef::parse(name).ok_or_else(malformed)?, config.path_of(folder));
                disk.resolve(&path).map_err(|error| error.at(folder.span, &path, files))?;
                mappings.push(SourceMapping { source, folder: path, cluster: cluster.map(String::from) });
            }
            for name in &settings.stand_ins {
                let path = config.path_of(name);
                let bytes = disk
                    .resolve(&path)
                    .and_then(|file| disk.read(&file))
                    .map_err(|error| error.at(name.span, &path, files))?;
                read.stand_ins.push((cluster.map(String::from), path, bytes));
            }
        }
        self.input.sources.splice(..0, mappings);
        self.input.config = Some(read);
        Ok(())
    }
}
