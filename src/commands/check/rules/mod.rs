//! The rules of `check`. Each has its code in `NAME.rs`, and its explanation and example in `NAME.md`.
//!
//! A few have only the explanation here. The code of `schema` is in `check/schema`, and the layers that render raise
//! `unset-variable`, `symlink`, `encrypted`, `partly-known`, `render-error` and `not-rendered`.

pub mod dangling_reference;
pub mod data_loss;
pub mod dependency;
pub mod deprecated_api;
pub mod dropped_object;
pub mod env_placeholder;
pub mod hook_order;
pub mod ignored_file;
pub mod invalid_image;
pub mod invalid_name;
pub mod invalid_source;
pub mod invalid_template;
pub mod job_reruns;
mod joined_entries;
pub mod leftover_placeholder;
pub mod missing_namespace;
pub mod missing_port;
pub mod password_in_env;
pub mod patch_adds_key;
pub mod patch_drops_null;
pub mod patch_no_match;
pub mod pod_security;
pub mod policy;
pub mod project_forbids;
pub mod refused;
pub mod risky_change;
pub mod script_substituted;
pub mod selector_no_match;
pub mod stale_hash;
pub mod too_large;
pub mod type_change;
pub mod unencrypted_secret;
pub mod unit_collision;
pub mod unlisted_file;
pub mod unused_allow;
pub mod unused_value;
pub mod unused_variable;
pub mod value_damaged;

use super::Rule;

/// What a rule finds, an example, and the fix, in Markdown. Links are relative to `docs`.
pub fn explanation(rule: Rule) -> &'static str {
    match rule {
        Rule::DanglingReference => include_str!("dangling_reference.md"),
        Rule::MissingPort => include_str!("missing_port.md"),
        Rule::SelectorNoMatch => include_str!("selector_no_match.md"),
        Rule::Dependency => include_str!("dependency.md"),
        Rule::HookOrder => include_str!("hook_order.md"),
        Rule::MissingNamespace => include_str!("missing_namespace.md"),
        Rule::InvalidName => include_str!("invalid_name.md"),
        Rule::InvalidImage => include_str!("invalid_image.md"),
        Rule::Schema => include_str!("schema.md"),
        Rule::PodSecurity => include_str!("pod_security.md"),
        Rule::Policy => include_str!("policy.md"),
        Rule::DeprecatedApi => include_str!("deprecated_api.md"),
        Rule::InvalidSource => include_str!("invalid_source.md"),
        Rule::InvalidTemplate => include_str!("invalid_template.md"),
        Rule::DroppedObject => include_str!("dropped_object.md"),
        Rule::UnlistedFile => include_str!("unlisted_file.md"),
        Rule::JoinedEntries => include_str!("joined_entries.md"),
        Rule::JobReruns => include_str!("job_reruns.md"),
        Rule::TypeChange => include_str!("type_change.md"),
        Rule::ValueDamaged => include_str!("value_damaged.md"),
        Rule::PatchNoMatch => include_str!("patch_no_match.md"),
        Rule::ProjectForbids => include_str!("project_forbids.md"),
        Rule::PatchAddsKey => include_str!("patch_adds_key.md"),
        Rule::PatchDropsNull => include_str!("patch_drops_null.md"),
        Rule::UnsetVariable => include_str!("unset_variable.md"),
        Rule::UnusedVariable => include_str!("unused_variable.md"),
        Rule::UnusedValue => include_str!("unused_value.md"),
        Rule::LeftoverPlaceholder => include_str!("leftover_placeholder.md"),
        Rule::EnvPlaceholder => include_str!("env_placeholder.md"),
        Rule::PasswordInEnv => include_str!("password_in_env.md"),
        Rule::ScriptSubstituted => include_str!("script_substituted.md"),
        Rule::StaleHash => include_str!("stale_hash.md"),
        Rule::UnitCollision => include_str!("unit_collision.md"),
        Rule::TooLarge => include_str!("too_large.md"),
        Rule::Symlink => include_str!("symlink.md"),
        Rule::IgnoredFile => include_str!("ignored_file.md"),
        Rule::Encrypted => include_str!("encrypted.md"),
        Rule::UnencryptedSecret => include_str!("unencrypted_secret.md"),
        Rule::PartlyKnown => include_str!("partly_known.md"),
        Rule::Refused => include_str!("refused.md"),
        Rule::DataLoss => include_str!("data_loss.md"),
        Rule::RiskyChange => include_str!("risky_change.md"),
        Rule::UnusedAllow => include_str!("unused_allow.md"),
        Rule::RenderError => include_str!("render_error.md"),
        Rule::NotRendered => include_str!("not_rendered.md"),
    }
}
