//! `image`, `resources`, `timeout` and `retries`, each of which sets one field.

use super::operations::{add, quoted_text};
use super::{Workload, WrittenShortcuts, first_given, unless_empty};
use crate::base::diag::{Diagnostic, Result, Span, Spanned};
use crate::controllers::units::duration;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, record};
use crate::engines::flux::Patch;

record! {
    /// The shape of a container's `resources`.
    struct Resources {
        "requests" _requests: Pairs<Raw>,
        "limits" _limits: Pairs<Raw>,
        "claims" _claims: Vec<Raw>,
    }
}

/// The values of the fields that a unit sets.
#[derive(Clone, Debug)]
pub struct JobSettings {
    image: Option<Node>,
    resources: Option<Node>,
    /// In seconds, for all attempts together.
    pub timeout: Option<Spanned<u32>>,
    retries: Option<Spanned<u32>>,
}

impl JobSettings {
    pub(super) fn read(written: &WrittenShortcuts) -> Result<Self> {
        let newer = &written.since_two;
        if let Some(resources) = &newer.resources.0 {
            Resources::decode(resources, Rules::EXACT)?;
        }
        Ok(Self {
            image: unless_empty(&written.image).as_ref().map(quoted_text),
            resources: newer.resources.0.clone(),
            timeout: number(&newer.timeout, duration::seconds)?,
            retries: number(&newer.retries, retries)?,
        })
    }

    pub(super) fn first(&self) -> Option<(&'static str, Span)> {
        first_given([
            ("image", self.image.as_ref().map(|image| image.span)),
            ("resources", self.resources.as_ref().map(|resources| resources.span)),
            ("timeout", self.timeout.as_ref().map(|timeout| timeout.span)),
            ("retries", self.retries.as_ref().map(|retries| retries.span)),
        ])
    }

    pub(super) fn patches(&self, workload: &Workload) -> Vec<Spanned<Patch>> {
        let as_node = |number: &Spanned<u32>| Node::untyped(number.value.to_string(), number.span);
        let fields = [
            (workload.in_container("image"), self.image.clone()),
            (workload.in_container("resources"), self.resources.clone()),
            (workload.in_job("activeDeadlineSeconds"), self.timeout.as_ref().map(as_node)),
            (workload.in_job("backoffLimit"), self.retries.as_ref().map(as_node)),
        ];
        let patch = |(path, value): (String, Option<Node>)| {
            let span = value.as_ref()?.span;
            Some(workload.patch(vec![add(&path, value?, span)], span))
        };
        fields.into_iter().filter_map(patch).collect()
    }
}

/// The number is parsed from its text, since a template gives a string.
fn number(written: &Raw, parse: fn(&str) -> Result<u32, &'static str>) -> Result<Option<Spanned<u32>>> {
    let Some(node) = written.0.as_ref().filter(|node| node.as_str() != Some("")) else { return Ok(None) };
    let number = parse(node.text().trim()).map_err(|fault| Diagnostic::error(node.span, fault))?;
    Ok(Some(Spanned::new(number, node.span)))
}

fn retries(text: &str) -> Result<u32, &'static str> {
    let count = text.parse::<i32>().ok().and_then(|count| count.try_into().ok());
    count.ok_or("`retries` must be a whole number, 0 or more")
}
