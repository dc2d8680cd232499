//! What a fuzz target checks of kubectl's answers.

use serde_json::json;

use super::catalog::Catalog;
use super::history::History;
use super::object::Object;
use super::pod_trouble;

/// Any answer is read or refused, and a history that was read is stored without loss.
pub fn assert_reads(printed: &str) {
    let (catalog, mut objects) = (Catalog::parse(printed), Object::all_in(printed).unwrap_or_default());
    objects.push(Object::new(json!({"metadata": {"name": "a"}, "data": {"version": "1", "runs": printed}})));
    for object in &objects {
        catalog.get(&object.identity).map(|resource| resource.path_of(&object.identity));
        let _ = (object.job_state(), object.ended(), object.owner(), object.is_applied_by_us());
        let _ = (pod_trouble::why_not_started(object), pod_trouble::why_failed(object));
        if let Ok(mut history) = History::read(object) {
            history.trim(&["", "a"]);
            assert_eq!(History::read(&history.to_object()).unwrap(), history);
        }
    }
}
