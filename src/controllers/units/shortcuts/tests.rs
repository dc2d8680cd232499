//! What each shortcut does to a base other than kube-job.

use super::identity::Identity;
use super::{Workload, WrittenShortcuts};
use crate::base::diag::{Span, Spanned};
use crate::controllers::units::Version;
use crate::data::yaml::decode::{Decode, Rules};
use crate::data::yaml::testing::node;
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::Object;

const POD: &str = "{spec: {serviceAccountName: runner, containers: [{name: side}, {name: main, args: [kube-job.sh]}]}}";

fn object(kind: &str, metadata: &str, rest: &str) -> Object {
    let api_version = if kind.ends_with("Job") { "batch/v1" } else { "v1" };
    Object::new(node(&format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}, {rest}}}")))
}

fn job() -> Object {
    object("Job", "name: once, namespace: jobs", &format!("spec: {{template: {POD}}}"))
}

fn cron_job() -> Object {
    object("CronJob", "name: nightly", &format!("spec: {{jobTemplate: {{spec: {{template: {POD}}}}}}}"))
}

fn image_path(objects: &[Object], version: Version) -> Result<String, String> {
    let workload = Workload::find(objects, version, "image", Span::NONE).map_err(|error| error.message.clone())?;
    Ok(workload.in_container("image"))
}

#[test]
fn shortcuts_act_on_the_job_and_failing_that_on_the_cron_job() {
    let in_job = "/spec/template/spec/containers/1/image";
    assert_eq!(image_path(&[cron_job(), job()], Version::Two).unwrap(), in_job);
    assert_eq!(image_path(&[cron_job()], Version::Two).unwrap(), format!("/spec/jobTemplate{in_job}"));
    assert!(image_path(&[cron_job()], Version::One).unwrap_err().contains("has no Job"));
    assert!(image_path(&[job(), job()], Version::Two).unwrap_err().contains("exactly one Job"));
}

/// `KIND PATH...`, or `KIND deleted`.
fn summary(patch: &Spanned<Patch>) -> String {
    let paths = patch.operations.as_ref().map(|list| list.items().iter().map(|item| item.text_at(&["path"])));
    let effect = paths.map_or("deleted".into(), |paths| paths.collect::<Vec<_>>().join(" "));
    format!("{} {effect}", patch.target.as_ref().unwrap().kind.value)
}

#[test]
fn only_what_belongs_to_the_job_follows_its_namespace_and_account() {
    let subject = |name| format!("{{kind: ServiceAccount, name: {name}, namespace: jobs}}");
    let objects = [
        object("Namespace", "name: jobs", ""),
        object("Namespace", "name: other", ""),
        object("ServiceAccount", "name: runner, namespace: jobs", ""),
        object("ConfigMap", "name: elsewhere, namespace: other", ""),
        object(
            "RoleBinding",
            "name: a, namespace: other",
            &format!("subjects: [{}, {}]", subject("x"), subject("runner")),
        ),
        job(),
    ];
    let patches = |shortcuts| {
        let identity = Identity::read(&WrittenShortcuts::decode(&node(shortcuts), Rules::EXACT).unwrap()).unwrap();
        let workload = Workload::find(&objects, Version::Two, "", Span::NONE).unwrap();
        identity.patches(&objects, &workload).iter().map(summary).collect::<Vec<_>>()
    };
    assert_eq!(
        patches("namespace: shop"),
        [
            "Namespace deleted",
            "ServiceAccount /metadata/namespace",
            "RoleBinding /subjects/1/namespace",
            "Job /metadata/namespace"
        ]
    );
    assert_eq!(
        patches("service_account: app"),
        ["Job /spec/template/spec/serviceAccountName", "ServiceAccount deleted", "RoleBinding /subjects/1/name"]
    );
}
