//! One field that holds generated values, as a pattern for finding those values in a stored version of the field.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::engines::template::marks::{Form, Gap, Mark, Marks, fill_gaps};

/// Where a value is in the text of its field. Each range but the last holds base64, and the next range counts in the
/// decoded content.
pub type Position = Vec<(usize, usize)>;

/// A text in which some ranges are generated.
pub struct Pattern<'a> {
    text: &'a [u8],
    parts: Vec<(Range<usize>, Part<'a>)>,
}

enum Part<'a> {
    Value(&'a Mark),
    Base64(Pattern<'a>),
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a [u8], marks: &'a Marks) -> Self {
        let mut parts = Vec::new();
        for (range, mark) in marks.iter() {
            let Some(recipe) = mark.recipe() else { continue };
            let part = match &recipe.form {
                Form::Base64(content, marks) if BASE64_STANDARD.encode(content).as_bytes() == &text[range.clone()] => {
                    Part::Base64(Self::new(content, marks))
                }
                _ => Part::Value(mark),
            };
            parts.push((range, part));
        }
        Self { text, parts }
    }

    /// The generated values in order, each with its mark.
    pub fn values(&self) -> Vec<(&'a [u8], &'a Mark)> {
        let of_part = |(range, part): &(Range<usize>, Part<'a>)| match part {
            Part::Value(mark) => vec![(&self.text[range.clone()], *mark)],
            Part::Base64(inner) => inner.values(),
        };
        self.parts.iter().flat_map(of_part).collect()
    }

    /// What `stored` has in the place of each generated value. `None` if it differs in anything else.
    pub fn read(&self, stored: &[u8]) -> Option<Vec<Vec<u8>>> {
        let start_of = |at: usize| self.parts.get(at).map_or(self.text.len(), |(range, _)| range.start);
        let gaps = self.parts.iter().enumerate().map(|(at, (range, _))| Gap {
            likely_length: range.len(),
            followed_by: &self.text[range.end..start_of(at + 1)],
        });
        let ranges = fill_gaps(stored, &self.text[..start_of(0)], &gaps.collect::<Vec<_>>())?;
        let mut values = Vec::new();
        for (range, (_, part)) in ranges.into_iter().zip(&self.parts) {
            match part {
                Part::Value(_) => values.push(stored[range].to_vec()),
                Part::Base64(inner) => values.extend(inner.read(&BASE64_STANDARD.decode(&stored[range]).ok()?)?),
            }
        }
        Some(values)
    }

    /// The text with each generated value replaced by the next of `values`, and the position of each value in the new
    /// text.
    pub fn write(&self, values: &mut dyn Iterator<Item = &[u8]>) -> (Vec<u8>, Vec<Position>) {
        let (mut text, mut positions, mut copied) = (Vec::new(), Vec::new(), 0);
        for (range, part) in &self.parts {
            text.extend_from_slice(&self.text[copied..range.start]);
            copied = range.end;
            let (written, inside) = match part {
                Part::Value(_) => (values.next().unwrap_or_default().to_vec(), vec![Position::new()]),
                Part::Base64(inner) => {
                    let (content, inside) = inner.write(values);
                    (BASE64_STANDARD.encode(content).into_bytes(), inside)
                }
            };
            let outer = (text.len(), text.len() + written.len());
            positions.extend(inside.into_iter().map(|inner| [vec![outer], inner].concat()));
            text.extend(written);
        }
        text.extend_from_slice(&self.text[copied..]);
        (text, positions)
    }
}

/// The value that `text` has at `position`.
pub fn value_at(text: &[u8], position: &[(usize, usize)]) -> Option<Vec<u8>> {
    let ((start, end), inner) = position.split_first()?;
    let part = text.get(*start..*end)?;
    if inner.is_empty() { Some(part.to_vec()) } else { value_at(&BASE64_STANDARD.decode(part).ok()?, inner) }
}
