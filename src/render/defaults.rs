//! What a request takes from the place where it runs: the settings file, and whether to look for clusters.

use std::path::Path;

use super::config::{self, Config, ConfigFiles, StandIn};
use super::settings_paths::SettingsPaths;
use super::{Applications, DEFAULT_INPUTS, Depth, Input, Mirror, MissingSource, Request, SourceMapping};
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
use crate::base::subst::Syntax;
use crate::engines::flux::SourceRef;
use crate::files::environment::Environment;
use crate::files::vfs::{Resolved, Tree, paths, work_tree_around};

impl Request {
    /// Looks at the file system once, so that both sides of a diff get the same request.
    pub fn with_defaults(mut self, environment: &Environment) -> Result<Self> {
        let (files, disk) = (&environment.files, Tree::unconfined(environment.disk.clone()));
        let is_file = |name: &&str| disk.resolve(&self.current_folder.join(name)).is_ok_and(|found| !found.is_folder);
        let has_units_file = || DEFAULT_INPUTS.iter().any(is_file);
        if !self.input.files.is_empty() && self.input.clusters.is_some() {
            bail!(Span::NONE, "--cluster chooses among the clusters that are found, so it cannot go with -f");
        }
        if self.input.files.is_empty() && (self.input.clusters.is_some() || !has_units_file()) {
            self.input.clusters.get_or_insert_default();
            self.depth = Depth::Recursive;
            self.applications = Applications::Rendered;
            self.variables.missing_source = MissingSource::Unknown;
        }
        let first_input =
            self.input.files.first().and_then(|input| if let Input::Path(path) = input { Some(path) } else { None });
        let start = paths::join(
            &self.current_folder,
            self.input.root.as_deref().or(first_input.map(AsRef::as_ref)).unwrap_or(Path::new(".")),
        );
        let root = match &self.input.root {
            Some(_) => &start,
            None => work_tree_around(&start, environment.disk.as_ref()).unwrap_or(&self.current_folder),
        };
        // A root that is not there is reported when the inputs are read.
        let Ok(Resolved { path: root, .. }) = disk.resolve(root) else { return Ok(self) };
        // Anyone who opens a pull request can write the settings file, so no path in it may lead outside the root.
        let (inside, path) = (Tree::confined(environment.disk.clone(), root.clone()), root.join(config::FILE_NAME));
        match inside.resolve(&path).and_then(|file| inside.read(&file)) {
            Ok(bytes) => self.add_config(ConfigFiles { path, bytes, stand_ins: Vec::new() }, &inside, files)?,
            Err(error) if error.is_absent() && disk.resolve(&path.with_extension("yml")).is_ok() => {
                bail!(Span::NONE, "the settings file must be called {}, not .unitize.yml", config::FILE_NAME)
            }
            Err(error) if error.is_absent() => {}
            Err(error) => return Err(error.at(Span::NONE, &path, files)),
        }
        if self.input.clusters.is_some() {
            // A discovered cluster is run by Flux, which knows only the `${VAR}` spelling of a variable.
            self.variables.syntax.get_or_insert(Syntax::Flux);
        }
        Ok(self)
    }

    /// Applies the settings that are needed before a project is loaded. The file's settings come first, so that flags
    /// win.
    fn add_config(&mut self, mut read: ConfigFiles, inside: &Tree, files: &Files) -> Result<()> {
        self.log.note(|| format!("settings: {}", files.display(&read.path)));
        let config = Config::parse(&read.path, read.bytes.clone(), files)?;
        let paths = SettingsPaths { config: &config, inside, files };
        self.variables.syntax = self.variables.syntax.or(config.syntax()?);
        for (_, to) in config.mirrors.iter() {
            paths.check_mirror(to)?;
        }
        let mirrors = config.mirrors.iter().map(|(prefix, to)| Mirror::new(prefix, to, &config.folder));
        self.input.mirrors.splice(..0, mirrors);
        let mut mappings = Vec::new();
        for (cluster, settings) in config.all_settings() {
            let cluster = cluster.map(String::from);
            for (name, folder) in settings.sources.iter() {
                let malformed = || Diagnostic::error(name.span, "a source is written KIND/NAME or KIND/NAMESPACE/NAME");
                let source = SourceRef::parse(name).ok_or_else(malformed)?;
                let folder = paths.resolve(folder, "--source")?.path;
                mappings.push(SourceMapping { source, folder, cluster: cluster.clone() });
            }
            for name in &settings.stand_ins {
                let (file, path) = (paths.resolve(name, "-f")?, config.path_of(name));
                let bytes = inside.read(&file).map_err(|error| error.at(name.span, &path, files))?;
                read.stand_ins.push(StandIn { cluster: cluster.clone(), path, bytes });
            }
            settings.crds.iter().try_for_each(|path| paths.check_all_below(path, "--crds"))?;
            settings.policies.iter().try_for_each(|path| paths.check_all_below(path, "--policies"))?;
        }
        self.input.sources.splice(..0, mappings);
        self.input.config = Some(read);
        Ok(())
    }
}
