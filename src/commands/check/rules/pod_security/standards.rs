//! The controls of the Pod Security Standards, as each version of Kubernetes has them.

use crate::commands::check::subject::stands_in;
use crate::data::kube::pods::{self, list};
use crate::data::yaml::Node;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
/// Each with the minor version that first allows it.
const SAFE_SYSCTLS: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];
const CONFINED_PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Privileged, Self::Baseline, Self::Restricted];

    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// A level, as one minor version of Kubernetes defines it.
#[derive(Clone, Copy)]
pub struct Standard {
    pub level: Level,
    pub minor: u32,
}

/// A value that the standard forbids.
pub struct Forbidden<'a> {
    pub node: &'a Node,
    pub fix: &'static str,
}

/// A setting that the standard demands, and that a container lacks.
pub struct Missing<'a> {
    pub container: &'a Node,
    pub setting: &'static str,
}

/// All that a pod does against a standard.
#[derive(Default)]
pub struct Violations<'a> {
    pub forbidden: Vec<Forbidden<'a>>,
    pub missing: Vec<Missing<'a>>,
}

impl Standard {
    /// `template` has the pod's `metadata` and `spec`.
    pub fn violations(self, template: &Node) -> Violations<'_> {
        let Some(spec) = template.get("spec") else { return Violations::default() };
        let mut pod = Pod { standard: self, template, spec, found: Violations::default() };
        if self.level >= Level::Baseline {
            pod.check_host_access();
            pod.check_confinement();
            pod.check_annotations();
            pod.check_capabilities();
        }
        if self.level == Level::Restricted {
            pod.check_volume_types();
            pod.check_user();
            pod.check_linux_settings();
        }
        pod.found
    }
}

struct Pod<'a> {
    standard: Standard,
    template: &'a Node,
    spec: &'a Node,
    found: Violations<'a>,
}

/// A field of the `securityContext` of a pod or a container, unless it is null.
fn setting<'a>(holder: &'a Node, keys: &[&str]) -> Option<&'a Node> {
    holder.get("securityContext")?.at(keys).filter(|node| !node.is_null())
}

impl<'a> Pod<'a> {
    fn since(&self, minor: u32) -> bool {
        self.standard.minor >= minor
    }

    fn containers(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        pods::containers(self.spec)
    }

    fn is_restricted_linux(&self) -> bool {
        let is_windows = self.since(25) && self.spec.text_at(&["os", "name"]) == "windows";
        self.standard.level == Level::Restricted && !is_windows
    }

    fn has_user_namespace(&self) -> bool {
        self.since(35) && self.spec.text_at(&["hostUsers"]) == "false"
    }

    fn allow_only(&mut self, node: Option<&'a Node>, allowed: &[&str], fix: &'static str) {
        if let Some(node) = node
            && !node.is_null()
            && !allowed.contains(&node.text())
            && !stands_in(node.text())
        {
            self.found.forbidden.push(Forbidden { node, fix });
        }
    }

    fn check_host_access(&mut self) {
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            self.allow_only(self.spec.get(key), &["false"], "remove it");
        }
        for volume in list(self.spec, "volumes") {
            if let Some(node) = volume.get("hostPath").filter(|source| !source.is_null()) {
                self.found.forbidden.push(Forbidden { node, fix: "use a claim or an `emptyDir`" });
            }
        }
        for container in self.containers() {
            self.allow_only(setting(container, &["privileged"]), &["false"], "remove it");
            for port in list(container, "ports") {
                self.allow_only(port.get("hostPort"), &["0"], "remove it, and use a Service");
            }
            if self.since(34) {
                let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|key| container.get(key));
                let hooks = ["postStart", "preStop"].map(|key| container.at(&["lifecycle", key]));
                for handler in probes.into_iter().chain(hooks).flatten() {
                    for action in ["httpGet", "tcpSocket"] {
                        self.allow_only(handler.at(&[action, "host"]), &[""], "remove it");
                    }
                }
            }
        }
    }

    fn check_confinement(&mut self) {
        const USE_PROFILE: &str = "use `RuntimeDefault` or `Localhost`";
        let mut selinux_types = vec!["", "container_t", "container_init_t", "container_kvm_t"];
        if self.since(31) {
            selinux_types.push("container_engine_t");
        }
        for holder in std::iter::once(self.spec).chain(self.containers()) {
            self.allow_only(setting(holder, &["windowsOptions", "hostProcess"]), &["false"], "remove it");
            self.allow_only(setting(holder, &["appArmorProfile", "type"]), &CONFINED_PROFILES, USE_PROFILE);
            self.allow_only(setting(holder, &["seLinuxOptions", "type"]), &selinux_types, "use `container_t`");
            for key in ["user", "role"] {
                self.allow_only(setting(holder, &["seLinuxOptions", key]), &[""], "remove it");
            }
            if self.since(19) {
                self.allow_only(setting(holder, &["seccompProfile", "type"]), &CONFINED_PROFILES, USE_PROFILE);
            }
            if self.standard.level == Level::Restricted || !self.has_user_namespace() {
                self.allow_only(setting(holder, &["procMount"]), &["Default"], "remove it");
            }
        }
        let safe: Vec<_> = SAFE_SYSCTLS.iter().filter(|(_, minor)| self.since(*minor)).map(|(name, _)| *name).collect();
        for sysctl in setting(self.spec, &["sysctls"]).map_or(&[][..], Node::items) {
            self.allow_only(sysctl.get("name"), &safe, "remove it; this sysctl is not among the safe ones");
        }
    }

    /// AppArmor and seccomp were set by annotations before they had fields.
    fn check_annotations(&mut self) {
        const FIX: &str = "use `runtime/default`";
        for entry in self.template.at(&["metadata", "annotations"]).map_or(&[][..], Node::entries) {
            if entry.value.text().starts_with("localhost/") {
                continue;
            }
            let container = entry.key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
            let is_seccomp = entry.key == "seccomp.security.alpha.kubernetes.io/pod"
                || container.is_some_and(|name| self.containers().any(|own| own.text_at(&["name"]) == name));
            if entry.key.starts_with("container.apparmor.security.beta.kubernetes.io/") {
                self.allow_only(Some(&entry.value), &["", "runtime/default"], FIX);
            } else if is_seccomp && !self.since(19) {
                self.allow_only(Some(&entry.value), &["runtime/default", "docker/default"], FIX);
            }
        }
    }

    fn check_capabilities(&mut self) {
        // The restricted control replaces the baseline one, even for a Windows pod, which it then lets off.
        let is_restricted = self.standard.level == Level::Restricted && self.since(22);
        if is_restricted && !self.is_restricted_linux() {
            return;
        }
        let allowed = if is_restricted { &["NET_BIND_SERVICE"][..] } else { &BASELINE_CAPABILITIES };
        for container in self.containers() {
            let listed = |key| setting(container, &["capabilities", key]).map_or(&[][..], Node::items);
            for capability in listed("add") {
                self.allow_only(Some(capability), allowed, "remove this capability");
            }
            if is_restricted && !listed("drop").iter().any(|name| name.text() == "ALL" || stands_in(name.text())) {
                self.found.missing.push(Missing { container, setting: "capabilities.drop: [ALL]" });
            }
        }
    }

    fn check_volume_types(&mut self) {
        for source in list(self.spec, "volumes").iter().flat_map(Node::entries) {
            // The baseline has reported `hostPath`.
            let is_allowed = RESTRICTED_VOLUMES.contains(&source.key.as_str()) || source.key == "hostPath";
            if source.value.as_map().is_some() && !is_allowed {
                self.found.forbidden.push(Forbidden { node: &source.value, fix: "mount it through a claim" });
            }
        }
    }

    fn check_user(&mut self) {
        if self.has_user_namespace() {
            return;
        }
        for holder in std::iter::once(self.spec).chain(self.containers()) {
            self.allow_only(setting(holder, &["runAsNonRoot"]), &["true"], "set it to `true`");
            if let Some(node) = setting(holder, &["runAsUser"])
                && node.text() == "0"
                && self.since(23)
            {
                self.found.forbidden.push(Forbidden { node, fix: "use a user other than root" });
            }
        }
        self.require(&["runAsNonRoot"], "runAsNonRoot: true");
    }

    fn check_linux_settings(&mut self) {
        if !self.is_restricted_linux() {
            return;
        }
        if self.since(8) {
            for container in self.containers() {
                self.allow_only(setting(container, &["allowPrivilegeEscalation"]), &["false"], "set it to `false`");
            }
            self.require(&["allowPrivilegeEscalation"], "allowPrivilegeEscalation: false");
        }
        if self.since(19) {
            self.require(&["seccompProfile"], "seccompProfile.type: RuntimeDefault");
        }
    }

    /// Each container must have the setting at `keys`, or inherit it from the pod.
    fn require(&mut self, keys: &[&str], wanted: &'static str) {
        if setting(self.spec, keys).is_none() {
            let lacking = self.containers().filter(|container| setting(container, keys).is_none());
            self.found.missing.extend(lacking.map(|container| Missing { container, setting: wanted }));
        }
    }
}
