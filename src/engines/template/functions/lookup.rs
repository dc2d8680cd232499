//! `lookup`, which asks the cluster for objects. The caller of a run may answer in the cluster's place.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Call, Function, Outcome, exactly};
use crate::base::diag::{Span, Str};
use crate::engines::template::budget::ITEM;
use crate::engines::template::map::{Entry, Map};
use crate::engines::template::marks;
use crate::engines::template::value::Value;

pub const FUNCTIONS: &[Function] = &[exactly(4, "lookup", lookup)];

/// The arguments of `lookup`. Without a name it asks for a list, and without a namespace for a list of them all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub api_version: Str,
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
}

/// Gives the objects that fit a query, as they were applied.
pub type Lookup<'a> = &'a dyn Fn(&Query) -> Vec<Value>;

fn lookup(call: &Call) -> Outcome {
    let argument = |index| call.string(index).map(|text| Str::from(text.as_ref()));
    let query = Query { api_version: argument(0)?, kind: argument(1)?, namespace: argument(2)?, name: argument(3)? };
    call.spend(8 * ITEM)?;
    let mut found = call.context.lookup.map(|lookup| lookup(&query)).unwrap_or_default();
    let (is_list, is_secret) = (query.name.is_empty(), query.kind == "Secret");
    let mut dependence = call.context.dependence.borrow_mut();
    dependence.queries.insert(query);
    if found.is_empty() {
        let kind = call.arguments[1].marks().masked(call.text(1)?);
        dependence.missed_kinds.insert(String::from_utf8_lossy(&kind).as_ref().into());
        return Ok(Map::default().into());
    }
    call.spend(found.len() * 100 * ITEM)?;
    for secret in found.iter().filter_map(Value::as_map).filter(|_| is_secret) {
        move_string_data(secret, call)?;
    }
    Ok(if is_list { Value::record([("items", Value::list(found))]) } else { found.swap_remove(0) })
}

/// The API server keeps a Secret's `stringData` as part of its `data`.
fn move_string_data(secret: &Map, call: &Call) -> Result<(), String> {
    let Some(Value::Map(texts, _)) = secret.get("stringData") else { return Ok(()) };
    let data = secret.get("data").and_then(|data| data.as_map().cloned()).unwrap_or_default();
    let encode = |call: &Call| Ok(BASE64_STANDARD.encode(call.printed(0)?).into());
    for entry in texts.entries().iter() {
        let encoded = marks::call("b64enc", &encode, &Call { arguments: std::slice::from_ref(&entry.value), ..*call })?;
        data.put(Entry::with_key(entry.key_value(), encoded, Span::NONE));
    }
    secret.remove(b"stringData");
    secret.put(Entry::new(b"data", data.into()));
    Ok(())
}
