//! The texts that the editor is asked to open. Every editor can open a file, so they are files in a temporary folder.

use std::{fs, io};

use lsp_types::Url;
use tempfile::TempDir;

/// The folder is made when it is first needed, and removed when the server ends. Only its owner can read it.
#[derive(Default)]
pub struct Scratch(Option<TempDir>);

impl Scratch {
    pub fn write(&mut self, name: &str, text: &str) -> io::Result<Url> {
        let folder = match &self.0 {
            Some(folder) => folder,
            None => self.0.insert(private_folder()?),
        };
        let path = folder.path().join(name);
        fs::write(&path, text)?;
        Url::from_file_path(&path).map_err(|()| io::Error::other("the temporary folder has a relative path"))
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("unitize-").tempdir()
}
