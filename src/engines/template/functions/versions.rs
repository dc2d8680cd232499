//! Semantic versions.

use super::{Call, Function, Outcome, exactly};
use crate::base::go::semver::{Range, Version};
use crate::engines::template::budget::ITEM;
use crate::engines::template::object::Object;
use crate::engines::template::value::{IntType, Value};

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "semver", |call| {
        Ok(Value::object(Semver { version: version(call, 0)?, original: call.string(0)?.into() }))
    }),
    exactly(2, "semverCompare", |call| {
        let text = call.string(0)?;
        call.spend(text.len() * ITEM)?;
        Ok(Range::parse(&text).ok_or("argument 1 is not a range of versions")?.matches(&version(call, 1)?).into())
    }),
];

fn version(call: &Call, index: usize) -> Result<Version, String> {
    const LONGEST: usize = 256;
    let text = call.string(index)?;
    let version = if text.len() <= LONGEST { Version::parse(&text) } else { None };
    version.ok_or_else(|| format!("argument {} is not a semantic version", index + 1))
}

struct Semver {
    version: Version,
    original: String,
}

impl Semver {
    /// The next version. The next patch version of a prerelease is its release.
    fn next(&self, name: &str) -> Value {
        let Version { major, minor, patch, ref prerelease, .. } = self.version;
        let (major, minor, patch) = match name {
            "IncMajor" => (major.wrapping_add(1), 0, 0),
            "IncMinor" => (major, minor.wrapping_add(1), 0),
            _ => (major, minor, patch.wrapping_add(prerelease.is_empty().into())),
        };
        let version = Version { major, minor, patch, ..Version::default() };
        let prefix = if self.original.starts_with('v') { "v" } else { "" };
        Value::object(Self { original: format!("{prefix}{version}"), version })
    }

    fn compare(&self, call: &Call, result: fn(std::cmp::Ordering) -> Value) -> Outcome {
        call.takes(1)?;
        let other = call.arguments[0].as_object::<Self>().ok_or_else(|| call.wrong_type(0, "a result of `semver`"))?;
        Ok(result(self.version.compare(&other.version)))
    }
}

impl Object for Semver {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn member(&self, name: &str, call: &Call) -> Option<Outcome> {
        let number = |number: u64| Value::Int(number as i64, IntType::Uint64);
        let value = match name {
            "Major" => number(self.version.major),
            "Minor" => number(self.version.minor),
            "Patch" => number(self.version.patch),
            "Prerelease" => self.version.prerelease.as_str().into(),
            "Metadata" => self.version.metadata.as_str().into(),
            "Original" => self.original.as_str().into(),
            "String" => self.version.to_string().into(),
            "IncMajor" | "IncMinor" | "IncPatch" => self.next(name),
            "Compare" => return Some(self.compare(call, |order| Value::int(order as i64))),
            "Equal" => return Some(self.compare(call, |order| order.is_eq().into())),
            "LessThan" => return Some(self.compare(call, |order| order.is_lt().into())),
            "LessThanEqual" => return Some(self.compare(call, |order| order.is_le().into())),
            "GreaterThan" => return Some(self.compare(call, |order| order.is_gt().into())),
            "GreaterThanEqual" => return Some(self.compare(call, |order| order.is_ge().into())),
            _ => return None,
        };
        Some(call.takes(0).map(|()| value))
    }

    fn text(&self) -> Option<String> {
        Some(self.version.to_string())
    }
}
