//! `env-placeholder`

use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Entry;

pub fn check(subject: &Subject) {
    let substituted = &subject.unit.substituted;
    for Entry { key, value, key_span, .. } in env_entries(subject) {
        let text = value.text();
        // A value may be a template for the script's own use, so a placeholder inside one counts only if we know its name.
        let is_whole_value = |name: &str| text == format!("${{{name}}}");
        let mut read = substituted.read_by(text).into_iter();
        if let Some((name, _)) =
            read.find(|(name, variable)| variable.is_some() || substituted.used.contains(*name) || is_whole_value(name))
        {
            let message = format!("`{key}` keeps the placeholder of `{name}`, because `env` is never substituted");
            let finding = Rule::EnvPlaceholder.warning(value.span.or(*key_span), message);
            subject.report(
                finding.with_help("write a template, such as `{{ .Release.Namespace }}` or `{{ .Values.host }}`"),
            );
        }
    }
}

/// The entries of the unit's `env`, if the subject is the ConfigMap that holds them.
pub fn env_entries<'a>(subject: &Subject<'a>) -> impl Iterator<Item = &'a Entry> {
    let is_env = subject.unit.additions.env_config_map.as_ref() == Some(&subject.manifest.id);
    subject.manifest.data().take_while(move |_| is_env)
}
