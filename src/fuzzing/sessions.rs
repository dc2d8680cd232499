//! Whole repositories, as `check`, `diff` and an editor read them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Memory, ROOT, files_in, show};
use crate::base::threads;
use crate::commands::check;
use crate::commands::diff::Ignored;
use crate::commands::diff::format::Format;
use crate::commands::editor::{self, Buffer, Findings, Gap, Lookup, preview};
use crate::commands::report::Color;
use crate::data::kube::dotted_path::ListItems;
use crate::files::vfs::Network;
use crate::session::{Checked, Failure, Session, Settings};

/// Where the files of the base seem to be.
const BASE: &str = "/base";
/// The base lacks each line that has this comment.
const NEW_LINE: &str = "# new";
/// An editor asks its questions where a text has this character, which is taken out of the text.
const CURSOR: char = '§';
const MOST_CURSORS: usize = 8;

fn open(files: Vec<(PathBuf, String)>) -> Result<Session, Failure> {
    let settings = Settings { current_folder: ROOT.into(), network: Network::Offline, ..Settings::default() };
    Session::open(settings, Arc::new(Memory(files)))
}

/// The fuzzer's own thread has too small a stack for deeply nested input.
fn run(work: impl FnOnce() -> Result<(), Failure> + Send) {
    if let Err(failure) = threads::with_pool(Some(1), work).unwrap() {
        show(&failure.errors, &failure.environment);
    }
}

/// The input is files, each after a line `=== NAME`. They are checked, and the findings can be shown in every format.
/// If some lines end in `# new`, the files are also compared with a base that lacks those lines.
pub fn repository(input: &str) {
    let mut files = files_in(input, ROOT);
    if !input.contains(NEW_LINE) {
        return run(|| open(files)?.check().map(|checked| show_findings(&checked)));
    }
    let older = |text: String| text.split_inclusive('\n').filter(|line| !line.contains(NEW_LINE)).collect();
    files.extend(files_in(input, BASE).into_iter().map(|(path, text)| (path, older(text))));
    run(|| {
        let session = open(files)?;
        let base = session.open_base(Some(BASE))?;
        show_findings(&session.check_against(&base)?);
        let report = session.diff(&base, &Ignored { patterns: &[], items: ListItems::Removed }).report?;
        for format in [Format::Text, Format::Unified, Format::Markdown, Format::Patch, Format::Json] {
            format.print(&report, Color::Plain);
        }
        Ok(())
    });
}

fn show_findings(Checked { project, rendering, findings, warnings, .. }: &Checked) {
    let environment = &project.environment;
    show(findings, environment);
    show(warnings, environment);
    check::to_json(findings, &environment.files);
    check::to_github(findings, environment);
    check::to_gitlab(findings, environment);
    check::to_sarif(findings, environment);
    check::to_junit(findings, &rendering.units, environment);
}

/// The input is files as for [`repository`], with a `§` at each cursor. Every range in an answer is a part of its text.
pub fn editor(input: &str) {
    let (mut files, mut cursors) = (Vec::new(), Vec::new());
    for (path, marked) in files_in(input, ROOT) {
        let buffer = Buffer { path: path.clone(), text: Arc::new(marked.replace(CURSOR, "")) };
        for (earlier, (at, _)) in marked.match_indices(CURSOR).enumerate() {
            cursors.push((buffer.clone(), at - earlier * CURSOR.len_utf8()));
        }
        files.push((path, buffer.text.to_string()));
    }
    run(|| {
        let Checked { project, rendering, findings, warnings, .. } = open(files)?.check()?;
        let all = [findings, warnings].concat();
        let findings = Findings::new(&all, &rendering, &project.environment, &Findings::default());
        for finding in findings.iter() {
            let Some(place) = &finding.place else { continue };
            assert!(place.text.get(place.range.clone()).is_some());
            assert!(editor::fixes(finding).into_iter().all(|fix| place.text.get(fix.range).is_some()));
        }
        let lookup = Lookup::new(&project, &rendering);
        for (buffer, offset) in cursors.iter().take(MOST_CURSORS) {
            ask(&lookup, &findings, buffer, *offset);
        }
        let first_file = cursors.first().map_or(Path::new(ROOT), |(buffer, _)| &buffer.path);
        preview::rendered(&rendering, &project.environment, first_file);
        Ok(())
    });
}

fn ask(lookup: &Lookup, findings: &Findings, buffer: &Buffer, offset: usize) {
    if let Some(hover) = editor::hover(Some(lookup), findings, buffer, offset) {
        assert!(buffer.text.get(hover.range).is_some());
    }
    for place in editor::definitions(lookup, buffer, offset) {
        assert!(place.text.get(place.range).is_some());
    }
    if let Some(gap) = Gap::at(buffer, offset) {
        assert!(buffer.text.get(gap.range.clone()).is_some());
        gap.completions(lookup);
    }
}
