//! `.Release`, which charts and units files share.

use super::value::Value;

#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub revision: i64,
}

impl Release {
    /// Any revision after the first is an upgrade.
    pub fn to_value(&self) -> Value {
        Value::record([
            ("IsInstall", (self.revision <= 1).into()),
            ("IsUpgrade", (self.revision > 1).into()),
            ("Name", self.name.as_str().into()),
            ("Namespace", self.namespace.as_str().into()),
            ("Revision", Value::int(self.revision)),
            ("Service", "Helm".into()),
        ])
    }
}
