//! Files that are read on demand. A test changes them between loading and rendering, which no run of the binary allows.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use super::*;
use crate::base::budget::Account;
use crate::base::diag::{Files, Span};
use crate::engines::template::{Entropy, Release};
use crate::files::environment::Environment;
use crate::files::remote::{Progress, Remotes};
use crate::files::vfs::{Disk, Network, Recorded, Source, Tree};

struct Folder {
    root: PathBuf,
    environment: Environment,
    _cleanup: tempfile::TempDir,
}

impl Folder {
    fn new(expression: &str) -> Self {
        let cleanup = tempfile::tempdir().unwrap();
        let root = cleanup.path().canonicalize().unwrap();
        let remotes = Remotes::new(Network::Offline, Progress::Hidden);
        let environment = Environment::new(Files::new(root.clone()), Arc::new(Disk), remotes);
        let folder = Self { root, environment, _cleanup: cleanup };
        folder.write("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
        folder.write("templates/a.yaml", &format!("a: {{{{ {expression} | quote }}}}"));
        folder.write("data/one", "\u{FEFF}1");
        folder.write("README.md", "read me");
        folder.write("crds/a.yaml", "kind: A");
        folder
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.root.join(name)).unwrap();
    }

    fn load_from(&self, source: Arc<dyn Source>) -> Result<Chart, String> {
        let chart = Chart::load(&Tree::unconfined(source), &self.root, None, Span::NONE, &self.environment.files);
        chart.map_err(|error| error.message.clone())
    }

    fn load(&self) -> Chart {
        self.load_from(Arc::new(Disk)).unwrap()
    }

    /// The text of the last document.
    fn render(&self, chart: &Chart) -> Result<String, String> {
        let request = Request {
            release: Release { name: "a".into(), namespace: "a".into(), revision: 1 },
            operation: Operation::Install,
            values: &Values::default(),
            capabilities: &Capabilities::without_cluster(None, []).unwrap(),
            schema_validation: SchemaValidation::Enforced,
            entropy: Entropy::FIXED,
            marks: None,
            lookup: None,
            account: &Account::default(),
        };
        let mut documents = chart.render(&request, &self.environment).map_err(|errors| errors[0].message.clone())?;
        Ok(documents.pop().unwrap().text)
    }
}

#[test]
fn only_the_files_that_are_used_are_read() {
    for expression in [".Files.Get `data/one`", "(.Files.Glob `data/*`).Get `data/one`", "sub (len .Files) 2"] {
        let folder = Folder::new(expression);
        let chart = Chart { crd_files: CrdFiles::LeftOut, ..folder.load() };
        folder.remove("README.md");
        folder.remove("crds/a.yaml");
        assert_eq!(folder.render(&chart).unwrap(), r#"a: "1""#, "{expression}");
    }
}

#[test]
fn the_files_are_also_a_map() {
    let folder = Folder::new("cat (index .Files `data/one` | toString) (.Files.Get `README.md`) (len .Files)");
    assert_eq!(folder.render(&folder.load()).unwrap(), r#"a: "1 read me 3""#);
}

#[test]
fn a_file_that_is_gone_is_an_error_and_not_an_empty_text() {
    for (expression, name) in [(".Files.Get `data/one`", "data/one"), ("toJson $", "README.md"), ("1", "crds/a.yaml")] {
        let folder = Folder::new(expression);
        let chart = folder.load();
        folder.remove(name);
        assert_eq!(folder.render(&chart), Err(format!("cannot read the chart's file `{name}`: it does not exist")));
    }
}

#[test]
fn a_file_cannot_grow_or_become_a_symlink_after_it_was_checked() {
    let grow = |folder: &Folder| folder.write("README.md", "a longer text");
    let link = |folder: &Folder| {
        folder.remove("README.md");
        symlink("crds/a.yaml", folder.root.join("README.md")).unwrap();
    };
    for change in [grow, link] {
        let folder = Folder::new(".Files.Get `README.md`");
        let chart = folder.load();
        change(&folder);
        assert!(folder.render(&chart).unwrap_err().ends_with("it changed during the run"));
    }
}

#[test]
fn a_file_that_is_never_read_counts_against_the_limit() {
    let folder = Folder::new("1");
    folder.write("README.md", &" ".repeat(6 << 20));
    assert!(folder.load_from(Arc::new(Disk)).err().unwrap().contains("`README.md` is over Helm's limit of 5 MiB"));
}

#[test]
fn a_diff_sees_every_file_as_read() {
    let (folder, recorded) = (Folder::new("1"), Arc::new(Recorded::new(Arc::new(Disk))));
    folder.load_from(recorded.clone()).unwrap();
    assert!(recorded.has_read(&folder.root.join("README.md")));
}
