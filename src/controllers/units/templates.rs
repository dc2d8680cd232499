//! Follows a unit's templates to the values that they read. The templates are run again for this, so that an ordinary
//! render need not record anything.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::evaluate::{Evaluator, template_in};
use crate::base::cache::Cache;
use crate::base::diag::{Span, Str};
use crate::data::yaml::Node;
use crate::engines::template::{Read, Recording};

/// The templates of a units file, as one of its units sees them.
#[derive(Clone)]
pub struct Templates(Arc<Shared>);

struct Shared {
    evaluator: Arc<Evaluator>,
    unit: Str,
    by_place: OnceLock<HashMap<Span, Vec<Node>>>,
    runs: Cache<Span, Arc<(Vec<u8>, Recording)>>,
}

impl fmt::Debug for Templates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Templates").field(&self.0.unit).finish()
    }
}

impl Templates {
    pub(super) fn new(evaluator: Arc<Evaluator>, unit: Str) -> Self {
        Self(Arc::new(Shared { evaluator, unit, by_place: OnceLock::new(), runs: Cache::default() }))
    }

    /// The values read by the template that is written at `span`, with repeats. If `span` is inside a patch that is a
    /// template, only the values that went into the rest of that line.
    pub fn reads_at(&self, span: Span) -> Vec<Read> {
        let host = self.0.evaluator.context.files().host_of(span);
        let mut reads = Vec::new();
        for run in self.runs_at(host.as_ref().map_or(span, |(scalar, _)| *scalar)) {
            let (output, recording) = &*run;
            match &host {
                None => reads.extend_from_slice(&recording.reads),
                Some((_, patch)) => reads.extend(reads_of_line(output, recording, patch, span.offset as usize)),
            }
        }
        reads.into_iter().map(|read| self.with_full_path(read)).collect()
    }

    fn runs_at(&self, span: Span) -> impl Iterator<Item = Arc<(Vec<u8>, Recording)>> {
        let Shared { evaluator, unit, by_place, runs } = &*self.0;
        let by_place = by_place.get_or_init(|| {
            let mut by_place = HashMap::default();
            index(&evaluator.file.values, &[], &mut by_place);
            by_place
        });
        let run = |template: &Node| runs.get_or_try(template.span, || evaluator.record(template, unit).map(Arc::new));
        by_place.get(&span).into_iter().flatten().flat_map(run)
    }

    /// Adds `.Release.` to the path of a release field. The recorder knows full paths only under `.Values`.
    fn with_full_path(&self, read: Read) -> Read {
        let release = &self.0.evaluator.file.release_spans;
        if release.iter().any(|(key, span)| read.path == *key && read.span == *span) {
            return Read { path: format!(".Release.{}", read.path).into(), ..read };
        }
        read
    }
}

/// Indexes the templates in `node` by span. `places` are further spans that refer to `node`, besides its own.
fn index(node: &Node, places: &[Span], by_place: &mut HashMap<Span, Vec<Node>>) {
    if template_in(node).is_some() {
        places.iter().chain([&node.span]).for_each(|span| by_place.entry(*span).or_default().push(node.clone()));
    }
    node.items().iter().for_each(|item| index(item, &[], by_place));
    for entry in node.entries() {
        // A variable is said to be set at its key, and an image at its entry of `images`.
        let is_of_image = matches!(entry.key.as_str(), "newName" | "newTag" | "digest");
        index(&entry.value, &[if is_of_image { node.span } else { entry.key_span }], by_place);
    }
}

/// `patch` is `output` without the white space around it, and `offset` counts in `patch`.
fn reads_of_line(output: &[u8], recording: &Recording, patch: &str, offset: usize) -> Vec<Read> {
    /// The most bytes of a line that are traced, since each byte is traced separately.
    const LONGEST_TRACED: usize = 500;
    let Some(start) = output.find(patch).map(|start| start + offset) else { return Vec::new() };
    let line = output.get(start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    let mut reads: Vec<_> =
        (0..line.len().min(LONGEST_TRACED)).map(|at| recording.origin(output, start + at).reads).collect();
    reads.dedup();
    reads.concat()
}
