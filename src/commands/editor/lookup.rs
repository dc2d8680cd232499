//! Finds the units that a file, or a part of one, goes into.

use std::path::Path;

use super::Buffer;
use super::cursor::{Cursor, document_around};
use super::places::{Places, has_span};
use crate::controllers::units;
use crate::data::kube::Manifest;
use crate::render::{Project, Rendered, Rendering, Unit};

/// A rendering, searched by the places that its objects are written at.
pub struct Lookup<'a> {
    pub(super) project: &'a Project,
    pub(super) rendering: &'a Rendering,
    pub(super) places: Places<'a>,
}

impl<'a> Lookup<'a> {
    pub fn new(project: &'a Project, rendering: &'a Rendering) -> Self {
        Self { project, rendering, places: Places::new(&project.environment) }
    }

    pub(super) fn units(&self) -> impl Iterator<Item = &'a Unit> + use<'a> {
        self.rendering.units.iter().map(|outcome| outcome.unit.as_ref())
    }

    /// The units that the document at `cursor` defines or patches, in all clusters.
    pub(super) fn units_defined_at(&self, path: &Path, cursor: &Cursor) -> Vec<&'a Unit> {
        if units::is_units_file(&cursor.document) {
            let entries = self.units().filter(|unit| unit.object.is_none());
            return match cursor.keys()[..] {
                ["units", name, ..] => entries.filter(|unit| unit.key.name == name).collect(),
                _ => entries.collect(),
            };
        }
        let of_kind = || self.units().filter(|unit| unit.key.kind.name() == cursor.document.text_at(&["kind"]));
        let is_written_here = |unit: &&Unit| {
            let is_here = |span| self.places.is_in_range(span, path, &cursor.document_range);
            unit.object.as_ref().is_some_and(|object| has_span(object, is_here))
        };
        let found: Vec<_> = of_kind().filter(is_written_here).collect();
        if !found.is_empty() {
            return found;
        }
        // A patch that sets nothing yet has left no span in the object.
        of_kind().filter(|unit| unit.key.name == cursor.document.text_at(&["metadata", "name"])).collect()
    }

    /// The units whose objects have a part of the document at `offset`.
    pub(super) fn units_reading(&self, buffer: &Buffer, offset: usize) -> Vec<&'a Rendered> {
        if let Some(cursor) = Cursor::at(&buffer.text, offset)
            && let ["units", name, ..] = cursor.keys()[..]
        {
            return self.rendering.rendered().filter(|rendered| rendered.unit.key.name == name).collect();
        }
        let range = document_around(&buffer.text, offset);
        let is_from_here = |manifest: &Manifest| {
            let written = manifest.unsubstituted.as_ref().unwrap_or(&manifest.node);
            has_span(written, |span| self.places.is_in_range(span, &buffer.path, &range))
        };
        // A chart's objects point into what its templates printed, and nothing is substituted into them.
        let built = self.rendering.rendered().filter(|rendered| !rendered.unit.key.kind.is_chart());
        built.filter(|rendered| rendered.manifests.iter().any(is_from_here)).collect()
    }
}
