//! The files that `init` writes.

use std::borrow::Cow;

use rand::TryRng;
use rand::rngs::SysRng;

use crate::base::diag::{Diagnostic, Result, Span};
use crate::data::kube::names;
use crate::data::yaml::{self, Node};

macro_rules! embedded {
    ($($folder:literal $name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../units/", $folder, $name)))),*]
    };
}

/// Paths and contents.
const FIXED_FILES: &[(&str, &str)] = embedded![
    "" "kube-job/kustomization.yaml",
    "" "kube-job/namespace.yaml",
    "" "kube-job/rbac.yaml",
    "" "kube-job/script.yaml",
    "" "kube-job/job.yaml",
    "" "units.schema.json",
    "starter/" "scripts/hello.sh",
];
const UNITS_TEXT: &str = include_str!("../../../units/starter/units.yaml");
const NAME_PLACEHOLDER: &str = "RELEASE_NAME";

/// A new project.
pub struct Starter {
    /// The release's name, quoted as YAML needs.
    release_name: String,
}

impl Starter {
    pub const UNITS_FILE: &str = "units.yaml";

    pub fn named(release_name: &str) -> Result<Self> {
        if !names::is_dns_label(release_name) {
            let error = Diagnostic::general(format!("`{release_name}` cannot be the name of a release"));
            return Err(error.with_help("it has up to 63 small letters, digits and `-`"));
        }
        // A name such as `no` or `007` needs quotes.
        let mut name = Node::string(release_name, Span::NONE);
        yaml::settle(&mut name, yaml::Trip::Output)?;
        Ok(Self { release_name: yaml::emit(&name).trim_end().to_owned() })
    }

    /// Names the release after the folder, with a random ending, since many projects are in a folder called `jobs`.
    pub fn for_folder(folder_name: &str) -> Result<Self> {
        const LONGEST_STEM: usize = 24;
        let folder_name = deunicode::deunicode(folder_name).to_lowercase();
        let words: Vec<_> =
            folder_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut stem = if words.is_empty() { "jobs".to_owned() } else { words.join("-") };
        stem.truncate(LONGEST_STEM);
        let no_randomness =
            |error| Diagnostic::general(format!("cannot make up a name: {error}")).with_help("give one with --name");
        let ending = SysRng.try_next_u32().map_err(no_randomness)?;
        Self::named(&format!("{}-{ending:08x}", stem.trim_end_matches('-')))
    }

    /// The project whose units file is `text`, if that is still as `init` wrote it.
    pub fn that_wrote(text: &str) -> Option<Self> {
        let (start, end) = UNITS_TEXT.split_once(NAME_PLACEHOLDER)?;
        let name = text.strip_prefix(start)?.strip_suffix(end)?;
        Some(Self { release_name: name.to_owned() })
    }

    /// Paths and contents. The units file is last, so that an interrupted run is never taken for a finished one.
    pub fn files(&self) -> Vec<(&'static str, Cow<'static, str>)> {
        let units = (Self::UNITS_FILE, UNITS_TEXT.replace(NAME_PLACEHOLDER, &self.release_name).into());
        FIXED_FILES.iter().map(|(path, text)| (*path, Cow::from(*text))).chain([units]).collect()
    }
}
