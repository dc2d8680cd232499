//! Which documents are printed, and where.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::base::diag::{Diagnostic, Result};
use crate::cli::build::GoSwitch;
use crate::cli::console;
use crate::engines::helm::{self, CrdFiles, Document, Extras, Role};
use crate::files::vfs::describe;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Print only what these templates give, such as templates/job.yaml; repeatable, and takes *
    #[arg(short, long, value_name = "PATH")]
    show_only: Vec<String>,
    /// Also print the files of crds/
    #[arg(long, go_switch = ())]
    include_crds: bool,
    /// Leave out all hooks
    #[arg(long, go_switch = ())]
    no_hooks: bool,
    /// Leave out the hooks that are tests
    #[arg(long, go_switch = ())]
    skip_tests: bool,
    /// Write one file for each template below this folder
    #[arg(long, value_name = "DIR", conflicts_with = "show_only")]
    output_dir: Option<PathBuf>,
    /// With --output-dir, write into a folder named after the release
    #[arg(long, go_switch = ())]
    release_name: bool,
}

impl OutputFlags {
    pub fn crd_files(&self) -> CrdFiles {
        if self.include_crds { CrdFiles::Included } else { CrdFiles::LeftOut }
    }

    pub fn deliver(&self, mut documents: Vec<Document>, release: &str) -> Result<String> {
        Extras { has_crds: self.include_crds, has_hooks: !self.no_hooks, has_tests: !self.skip_tests }
            .keep(&mut documents);
        match &self.output_dir {
            Some(folder) => self.write(&documents, folder, release),
            None if self.show_only.is_empty() => Ok(helm::stream(&documents)),
            None => helm::show_only(&helm::stream(&documents), &self.show_only),
        }
    }

    /// Returns helm's report, which has a line for each document.
    fn write(&self, documents: &[Document], folder: &Path, release: &str) -> Result<String> {
        let (mut report, mut files) = (String::new(), BTreeMap::<PathBuf, Vec<&str>>::new());
        for document in documents {
            // helm leaves the release's name out for CRDs.
            let inner = if self.release_name && document.role != Role::Crd { release } else { "" };
            let path = folder.join(inner).join(document.source.as_str());
            report += &format!("wrote {}\n", crate::base::diag::inert(&path.to_string_lossy()));
            files.entry(path).or_default().extend(document.framed());
        }
        for (path, parts) in files {
            let parent = path.parent().unwrap_or(folder);
            let failure = |error| format!("cannot create `{}`: {}", parent.display(), describe(&error));
            std::fs::create_dir_all(parent).map_err(|error| Diagnostic::general(failure(error)))?;
            console::write_file(&path, parts)?;
        }
        Ok(report + "\n")
    }
}
