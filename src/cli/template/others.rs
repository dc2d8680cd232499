//! helm's other flags. Those that would change the output are refused by name.

use clap::Args;

use crate::base::diag::{Diagnostic, Result};
use crate::cli::build::GoSwitch;

#[derive(Args)]
pub struct OtherHelmFlags {
    #[arg(long, hide = true, go_switch = ())]
    validate: bool,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: Option<String>,
    #[arg(long, hide = true, go_switch = ())]
    enable_dns: bool,
    #[arg(long, hide = true, go_switch = ())]
    dependency_update: bool,
    #[arg(long, hide = true, go_switch = ())]
    verify: bool,
    #[arg(long, hide = true, alias = "post-renderer-args")]
    post_renderer: Option<String>,
    #[arg(long, hide = true, alias = "password")]
    username: Option<String>,
    #[arg(long, hide = true, aliases = [
        "kubeconfig", "kube-apiserver", "kube-as-group", "kube-as-user", "kube-ca-file", "kube-tls-server-name",
        "kube-token",
    ])]
    kube_context: Option<String>,
    #[arg(long, hide = true, go_switch = ())]
    kube_insecure_skip_tls_verify: bool,
    #[arg(long, hide = true, aliases = ["cert-file", "key-file"])]
    ca_file: Option<String>,
    #[arg(long, hide = true, go_switch = ())]
    insecure_skip_tls_verify: bool,
    #[arg(long, hide = true)]
    registry_config: Option<String>,
    #[arg(short = 'g', long = "generate-name", hide = true, go_switch = (), aliases = [
        "atomic", "create-namespace", "debug", "disable-openapi-validation", "force", "force-conflicts",
        "force-replace", "hide-notes", "pass-credentials", "render-subchart-notes", "replace", "rollback-on-failure",
        "server-side", "skip-crds", "take-ownership", "wait-for-jobs",
        // The flags of helm's logger.
        "add-dir-header", "alsologtostderr", "logtostderr", "one-output", "skip-headers", "skip-log-headers",
    ])]
    _switches_without_effect: bool,
    #[arg(short = 'l', long = "labels", hide = true, aliases = [
        "burst-limit", "colour", "content-cache", "description", "keyring", "qps", "repository-cache",
        "timeout",
        // The flags of helm's logger.
        "log-backtrace-at", "log-dir", "log-file", "log-file-max-size", "stderrthreshold", "v", "vmodule",
    ])]
    _options_without_effect: Option<String>,
    #[arg(long = "wait", hide = true, num_args = 0..=1, require_equals = true)]
    _wait: Option<String>,
}

impl OtherHelmFlags {
    pub fn refuse_unsupported(&self) -> Result<()> {
        const NEEDS_CLUSTER: &str = "it needs a cluster; describe one with -n, --kube-version and --api-versions";
        const PULL_FIRST: &str = "get the chart with `helm pull`, and name its archive";
        let names_cluster = self.kube_context.is_some() || self.kube_insecure_skip_tls_verify;
        let asks_server = self.dry_run.as_deref().is_some_and(|mode| !matches!(mode, "client" | "true"));
        let flags = [
            (self.validate, "--validate", NEEDS_CLUSTER),
            (asks_server, "--dry-run=server", NEEDS_CLUSTER),
            (names_cluster, "--kubeconfig, --kube-context or another flag of the connection", NEEDS_CLUSTER),
            (self.ca_file.is_some(), "--ca-file, --cert-file or --key-file", PULL_FIRST),
            (self.insecure_skip_tls_verify, "--insecure-skip-tls-verify", PULL_FIRST),
            (self.registry_config.is_some(), "--registry-config", "set HELM_REGISTRY_CONFIG"),
            (self.enable_dns, "--enable-dns", "a template cannot reach the network"),
            (self.dependency_update, "--dependency-update", "run `helm dependency build` first"),
            (self.verify, "--verify", "run `helm verify` first"),
            (self.post_renderer.is_some(), "--post-renderer", "pipe the output into the program"),
            (self.username.is_some(), "--username or --password", "use `helm registry login`, or put them in the URL"),
        ];
        match flags.into_iter().find(|(is_given, ..)| *is_given) {
            Some((_, flag, help)) => Err(Diagnostic::general(format!("{flag} is not supported")).with_help(help)),
            None => Ok(()),
        }
    }
}
