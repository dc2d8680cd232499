//! What `diff` says that Flux, Helm and the API server will do.

mod checkouts;
mod holds;
mod losses;
mod refusals;
mod releases;
mod repositories;

use serde_json::Value;

use crate::fixtures::{object, rows};
use crate::support::Scratch;

/// Each change as its effect, its name and any causes.
fn verdicts(changes: &Value) -> Vec<String> {
    rows(changes, &["effect", "name", "causes"]).into_iter().map(|row| row.replace(" null", "")).collect()
}

fn claim(metadata: &str, class: &str) -> String {
    object("v1", "PersistentVolumeClaim", metadata, &format!("spec: {{storageClassName: {class}}}"))
}

impl Scratch {
    fn verdicts(&self, flags: &str) -> Vec<String> {
        verdicts(&self.on_flux(&format!("diff -r -o json {flags}")).json())
    }

    fn remove(&self, relative: &str) {
        std::fs::remove_file(self.path(relative)).unwrap();
    }
}
