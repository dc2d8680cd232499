//! Keeps the paths of the settings file inside the root. The file is input, which any pull request may change, so only
//! a flag can let a run read anything else.

use std::path::Path;

use super::config::{Config, FILE_NAME};
use crate::base::diag::{Diagnostic, Files, Result};
use crate::data::yaml::decode::Text;
use crate::files::remote;
use crate::files::vfs::{Kind, PathError, Resolved, Tree, paths};

pub struct SettingsPaths<'a> {
    pub config: &'a Config,
    /// Confined to the root.
    pub inside: &'a Tree,
    pub files: &'a Files,
}

impl SettingsPaths<'_> {
    /// Resolves a path of the settings file. `flag` is the option by which the user can name a path outside the root.
    pub fn resolve(&self, written: &Text, flag: &str) -> Result<Resolved> {
        let path = self.config.path_of(written);
        self.inside.resolve(&path).map_err(|error| self.error(&error, written, &path, flag))
    }

    fn error(&self, error: &PathError, written: &Text, path: &Path, flag: &str) -> Diagnostic {
        let diagnostic = error.at(written.span, path, self.files);
        match error {
            PathError::OutsideRoot(_) => diagnostic.with_help(outside_help(flag)),
            _ => diagnostic,
        }
    }

    /// A mirror may be a server, but no folder or repository elsewhere on this machine.
    pub fn check_mirror(&self, to: &Text) -> Result<()> {
        match to.split_once("://") {
            Some((scheme, _)) if ["http", "https", "oci", "ssh"].contains(&scheme) => Ok(()),
            Some(_) => {
                let error = Diagnostic::error(to.span, "a mirror here must be a folder of the repository, or a server");
                Err(error.with_help(outside_help("--mirror")))
            }
            None => self.check_all_below(to, "--mirror"),
        }
    }

    /// Checks that a file, folder or pattern does not lead outside the root, even through symlinks, which its readers
    /// follow. A missing path is left for those readers to report.
    pub fn check_all_below(&self, written: &Text, flag: &str) -> Result<()> {
        if remote::is_http(written) {
            return Ok(());
        }
        let (fixed, pattern) = written.split_once("{{").unwrap_or((written, ""));
        if pattern.contains("..") {
            return Err(Diagnostic::error(written.span, "a pattern cannot have `..`").with_help(outside_help(flag)));
        }
        let fixed = if pattern.is_empty() { fixed } else { fixed.rsplit_once('/').map_or("", |(folder, _)| folder) };
        let mut pending = vec![paths::join(&self.config.folder, fixed)];
        let mut seen = foldhash::HashSet::default();
        while let Some(path) = pending.pop() {
            match self.inside.resolve(&path) {
                Ok(Resolved { path, is_folder: true }) if seen.insert(path.clone()) => {
                    let entries = self.inside.list(&path).unwrap_or_default().into_iter();
                    let may_lead_out = entries.filter(|(path, kind)| *kind != Kind::File && !path.ends_with(".git"));
                    pending.extend(may_lead_out.map(|(path, _)| path));
                }
                Err(error @ (PathError::OutsideRoot(_) | PathError::OfGit)) => {
                    return Err(self.error(&error, written, &path, flag));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn outside_help(flag: &str) -> String {
    format!("{FILE_NAME} can name only what is in the repository; for anything else, use {flag}")
}
