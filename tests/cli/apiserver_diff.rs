//! `diff` beside a real API server: the server must refuse exactly the changes that are called `refused`.

use serde_json::{Value, json};

use crate::apiserver_check::variant;
use crate::diff_effects::between;
use crate::support::{kubectl, objects};

const BASES: &str = include_str!("../data/apiserver/objects.yaml");
const CHANGES: &str = include_str!("../data/apiserver/changes.yaml");

#[test]
#[ignore = "needs an API server"]
fn the_server_refuses_what_diff_calls_refused() {
    let (bases, changes) = (objects(BASES).remove(0)["bases"].take(), objects(CHANGES).remove(0));
    let (mut disagreements, mut refusals, changes) = (Vec::new(), 0, changes.as_array().unwrap());
    for case in changes {
        let name = format!("change-{:08x}", fastrand::u32(..));
        let [old, new] = [&case[1], &case[2]].map(|change: &Value| {
            let mut change = change.clone();
            json_patch::merge(&mut change, &json!({"metadata": {"name": name}}));
            variant(&bases, &case[0], &change)
        });
        let found = between(&old, &new, "", "");
        let apply = |object| kubectl(&["apply", "--server-side", "-f", "-"], object);
        apply(&old).success();
        let applied = apply(&new);
        refusals += usize::from(applied.status != 0);
        if found[0]["effect"] != if applied.status == 0 { "update" } else { "refused" } {
            disagreements.push(format!("{case}\n{}\n{:.400}", found[0]["effect"], applied.stderr));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!("{} accepted and {refusals} refused by both", changes.len() - refusals);
    assert!(refusals >= 15 && changes.len() - refusals >= 15);
}
