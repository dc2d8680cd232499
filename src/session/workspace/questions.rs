//! Chooses the rendering that answers each of an editor's questions. All but `complete` expect a current check.

use std::path::Path;
use std::sync::Arc;

use super::{Runs, Workspace};
use crate::commands::diff::Ignored;
use crate::commands::editor::{self, Buffer, Completion, Gap, Hover, Lookup, Place, preview};
use crate::commands::report::{self, Color};
use crate::data::kube::dotted_path::ListItems;
use crate::engines::flux::Unset;
use crate::files::remote::Remotes;
use crate::files::vfs::Disk;
use crate::session::{Compared, Failure, Inspected};

impl Runs {
    /// A variable that is not set stops no unit here, since the user may be asking about that very variable.
    fn render_leniently(&self, remotes: Arc<Remotes>) -> Option<Inspected> {
        let session = self.session(Arc::new(Disk), remotes).ok()?;
        let mut request = session.request_for_checking();
        request.variables.unset = Unset::Empty;
        session.load(request).ok().map(Inspected::of)
    }
}

impl Workspace {
    pub fn hover(&mut self, buffer: &Buffer, offset: usize) -> Option<Hover> {
        self.render_leniently_if_needed();
        editor::hover(self.lookup().as_ref(), &self.findings, buffer, offset)
    }

    pub fn definitions(&mut self, buffer: &Buffer, offset: usize) -> Vec<Place> {
        self.render_leniently_if_needed();
        self.lookup().map(|lookup| editor::definitions(&lookup, buffer, offset)).unwrap_or_default()
    }

    /// The last check answers if it can, though it may be a few keys behind. If not, the mended text is rendered.
    pub fn complete(&mut self, gap: &Gap) -> Vec<Completion> {
        let completions = self.lookup().map(|lookup| gap.completions(&lookup)).unwrap_or_default();
        if !completions.is_empty() {
            return completions;
        }
        let mut runs = self.runs.clone();
        runs.texts.insert(gap.mended.path.clone(), gap.mended.text.clone());
        let Some(mended) = runs.render_leniently(self.fetcher.offline_remotes()) else { return Vec::new() };
        gap.completions(&Lookup::new(&mended.project, &mended.rendering))
    }

    /// What `path` renders to, as YAML.
    pub fn show_rendered(&self, path: &Path) -> String {
        match &self.checked {
            Some(checked) => preview::rendered(&checked.rendering, &checked.project.environment, path),
            None => "# The inputs cannot be read; the findings say why.\n".into(),
        }
    }

    /// How the units that `path` goes into differ from `HEAD`, or else why they cannot be compared.
    pub fn show_diff(&mut self, path: &Path) -> String {
        let session = self.runs.session(Arc::new(Disk), self.fetcher.offline_remotes());
        let compare = || -> Result<String, Failure> {
            let session = session?;
            let Compared { sides, report } =
                session.diff(&session.open_base(None)?, &Ignored { patterns: &[], items: ListItems::Removed });
            Ok(preview::diff(&sides, report?, path))
        };
        compare()
            .unwrap_or_else(|failure| report::format_all(&failure.errors, &failure.environment.files, Color::Plain))
    }

    fn render_leniently_if_needed(&mut self) {
        if self.lenient.is_none() && self.failed_units().any(|unit| !unit.key.kind.is_chart()) {
            self.lenient = self.runs.render_leniently(self.fetcher.offline_remotes());
        }
    }

    fn lookup(&self) -> Option<Lookup<'_>> {
        match (&self.lenient, &self.checked) {
            (Some(lenient), _) => Some(Lookup::new(&lenient.project, &lenient.rendering)),
            (None, Some(checked)) => Some(Lookup::new(&checked.project, &checked.rendering)),
            (None, None) => None,
        }
    }
}
