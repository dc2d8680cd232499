//! helm's other flags. Those that would change the output are refused by name.

use clap::Args;

use crate::cli::build::GoSwitch;
use crate::diag::{Diagnostic, Result};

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
    #[arg(long, hide = true, alias = "kubeconfig")]
    kube_context: Option<String>,
    #[arg(short = 'g', long = "generate-name", hide = true, go_switch = (), aliases = [
        "create-namespace", "debug", "disable-openapi-validation", "force-conflicts", "force-replace",
        "render-subchart-notes", "replace", "rollback-on-failure", "server-side", "skip-crds", "take-ownership", 
        "wait-for-jobs",
    ])]
    _switches_without_effect: bool,
    #[arg(short = 'l', long = "labels", hide = true, aliases = ["description", "timeout"])]
    _options_without_effect: Option<String>,
    #[arg(long = "wait", hide = true, num_args = 0..=1, require_equals = true)]
    _wait: Option<String>,
}

impl OtherHelmFlags {
    pub fn refuse_unsupported(&self) -> Result<()> {
        const NEEDS_CLUSTER: &str = "it needs a cluster; describe one with -n, --kube-version and --api-versions";
        let asks_server = self.dry_run.as_deref().is_some_and(|mode| !matches!(mode, "client" | "true"));
        let flags = [
            (self.validate, "--validate", NEEDS_CLUSTER),
            (asks_server, "--dry-run=server", NEEDS_CLUSTER),
            (self.kube_context.is_some(), "--kube-context or --kubeconfig", NEEDS_CLUSTER),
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
