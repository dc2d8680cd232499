//! A namespace of the throw-away API server, with controllers, and with the test in place of a kubelet.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, objects, run};

/// The certificate of a throw-away server proves nothing.
pub fn kubeconfig(server: &str, token: &str, namespace: &str) -> String {
    assert!(server.starts_with("https://127.0.0.1:"), "{server} is not a throw-away API server");
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
    });
    config.to_string()
}

/// The server and the administrator's token.
pub fn throw_away_server() -> [String; 2] {
    let path = std::env::var("KUBECONFIG").expect("KUBECONFIG must name a throw-away API server");
    let config = objects(&fs::read_to_string(path).unwrap()).remove(0);
    [&config["clusters"][0]["cluster"]["server"], &config["users"][0]["user"]["token"]]
        .map(|text| text.as_str().unwrap().to_owned())
}

/// A process that ends with its owner.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// kube-controller-manager, shared by the tests that run at the same time.
pub struct Controllers {
    _process: Process,
    _files: Scratch,
}

impl Controllers {
    pub fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Controllers>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        running.upgrade().unwrap_or_else(|| {
            let [server, token] = throw_away_server();
            let files = Scratch::new(&[("kubeconfig", &kubeconfig(&server, &token, "default"))]);
            let mut command = files.command("kube-controller-manager");
            command.args(["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]);
            command.args(["--controllers=job,garbagecollector", "--kube-api-qps=200", "--kube-api-burst=200"]);
            let process = Process(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
            let started = Arc::new(Self { _process: process, _files: files });
            *running = Arc::downgrade(&started);
            started
        })
    }
}

/// Polls until `find` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(400));
    }
}

/// A project, and a namespace of its own that its release and its kubeconfig name.
pub struct Cluster {
    pub scratch: Scratch,
    pub namespace: String,
    _controllers: Arc<Controllers>,
}

/// A command that runs while the test plays its pods.
pub struct Running {
    process: Process,
    output: Scratch,
}

impl Running {
    pub fn has_ended(&mut self) -> bool {
        self.process.0.try_wait().unwrap().is_some()
    }

    pub fn stderr(&self) -> String {
        self.output.read("stderr")
    }

    pub fn stdout(&self) -> String {
        self.output.read("stdout")
    }

    pub fn outcome(mut self) -> Outcome {
        let status = eventually("the command to end", || self.process.0.try_wait().unwrap()).code().unwrap();
        Outcome { status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Cluster {
    /// `units` are the entries of `units`. The template `here` puts one into the test's namespace.
    pub fn new(units: &str) -> Self {
        let here = "  here: {namespace: '{{ .Release.Namespace }}', retries: 0}";
        Self::around(super::project(&format!("{here}\nrelease: {{name: shop, namespace: default}}\nunits:\n{units}")))
    }

    /// With the settings that `init` writes, and these entries of `units`.
    pub fn starter(units: &str) -> Self {
        Self::around(super::starter(units))
    }

    fn around(scratch: Scratch) -> Self {
        let namespace = format!("jobs-{:08x}", fastrand::u32(..));
        scratch.edit("units.yaml", "namespace: default", &format!("namespace: {namespace}"));
        let [server, token] = throw_away_server();
        scratch.write("kubeconfig", kubeconfig(&server, &token, &namespace));
        let cluster = Self { scratch, namespace, _controllers: Controllers::shared() };
        cluster.kubectl(&format!("create namespace {}", cluster.namespace));
        cluster
    }

    /// Writes a kubeconfig for a new ServiceAccount, which has no rights.
    pub fn add_user(&self, name: &str) {
        self.kubectl(&format!("create serviceaccount {name}"));
        let token = self.kubectl(&format!("create token {name}"));
        self.scratch.write(name, kubeconfig(&throw_away_server()[0], token.trim(), &self.namespace));
    }

    /// The environment names the kubeconfig too, so that nothing can fall back on another.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = self.scratch.command(program);
        command.env("KUBECONFIG", self.scratch.path("kubeconfig")).args(line.split(' '));
        if !line.contains("--kubeconfig") {
            command.args(["--kubeconfig", "kubeconfig"]);
        }
        command
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        self.kubectl_with_input(line, "")
    }

    #[track_caller]
    pub fn kubectl_with_input(&self, line: &str, input: &str) -> String {
        run(&mut self.command("kubectl", line), input).success()
    }

    pub fn start(&self, line: &str) -> Running {
        self.start_with(self.command(env!("CARGO_BIN_EXE_unitize"), line))
    }

    /// With a kubectl that prints the file `log` for any pod, since only a kubelet has logs.
    #[cfg(unix)]
    pub fn start_with_log(&self, line: &str, log: &str) -> Running {
        let wrapper =
            "#!/bin/sh\ncase \" $* \" in *' logs '*) exec cat log;; esac\nPATH=${PATH#*:} exec kubectl \"$@\"\n";
        self.scratch.write("log", log);
        // Written by another process: a file that some thread's fork still holds open for writing cannot be run.
        run(self.scratch.command("sh").args(["-c", "mkdir -p bin; cat > bin/kubectl; chmod +x bin/kubectl"]), wrapper)
            .success();
        let mut command = self.command(env!("CARGO_BIN_EXE_unitize"), line);
        command.env("PATH", format!("{}:{}", self.scratch.path("bin").display(), std::env::var("PATH").unwrap()));
        self.start_with(command)
    }

    pub fn start_with(&self, mut command: Command) -> Running {
        let output = Scratch::new(&[]);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| fs::File::create(output.path(name)).unwrap());
        Running {
            process: Process(command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap()),
            output,
        }
    }

    /// Runs a command during which no pod ends.
    pub fn unitize(&self, line: &str) -> Outcome {
        self.start(line).outcome()
    }

    /// Runs a command during which every pod succeeds.
    pub fn with_success(&self, line: &str) -> Outcome {
        self.let_succeed(self.start(line))
    }

    pub fn let_succeed(&self, mut running: Running) -> Outcome {
        eventually("the command to end", || {
            self.pending_pods().iter().for_each(|pod| self.end(pod, 0));
            running.has_ended().then_some(())
        });
        running.outcome()
    }

    pub fn get(&self, what: &str) -> Vec<Value> {
        let list: Value = serde_json::from_str(&self.kubectl(&format!("get {what} -o json"))).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    /// `KIND/NAME` of each, in order, with `NS` for the namespace. Histories are left out.
    pub fn names(&self, kinds: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().replace(&self.namespace, "NS");
        let name = |object: &Value| format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]));
        let mut names: Vec<_> = self.get(kinds).iter().map(name).collect();
        names.retain(|name| !name.starts_with("ConfigMap/unitize-history-"));
        names.sort();
        names
    }

    /// As `unitize status` gives it.
    pub fn status_of(&self, unit: &str) -> Value {
        self.unitize(&format!("status {unit} -o json")).json()[0].clone()
    }

    /// Lets every pod succeed, and waits until its Job shows that.
    pub fn finish_jobs(&self) {
        eventually("the Jobs to end", || {
            self.pending_pods().iter().for_each(|pod| self.end(pod, 0));
            self.get("jobs").iter().all(|job| job["status"]["completionTime"].is_string()).then_some(())
        });
    }

    pub fn job_uids(&self, unit: &str) -> Vec<Value> {
        self.get(&format!("jobs -l unitize/unit={unit}")).iter().map(|job| job["metadata"]["uid"].clone()).collect()
    }

    pub fn pending_pods(&self) -> Vec<Value> {
        self.get("pods --field-selector status.phase=Pending")
    }

    /// Waits for a pod of the unit that has not started.
    #[track_caller]
    pub fn pod_of(&self, unit: &str) -> Value {
        let is_wanted = |pod: &Value| {
            pod["metadata"]["labels"]["unitize/unit"] == unit && pod["metadata"]["deletionTimestamp"].is_null()
        };
        eventually(&format!("a pod of {unit}"), || self.pending_pods().into_iter().find(is_wanted))
    }

    pub fn set_status(&self, pod: &Value, phase: &str, state: Value) {
        let container =
            json!({"name": "kube-job", "state": state, "image": "a", "imageID": "", "ready": false, "restartCount": 0});
        let patch = json!({"status": {"phase": phase, "containerStatuses": [container]}}).to_string();
        let line = format!("patch pod {} --subresource status --type merge", pod["metadata"]["name"].as_str().unwrap());
        let outcome = run(self.command("kubectl", &line).args(["--patch", &patch]), "");
        // The pod of a Job that was replaced may be gone by now.
        assert!(outcome.status == 0 || outcome.stderr.contains("NotFound"), "{}", outcome.stderr);
    }

    pub fn end(&self, pod: &Value, code: i32) {
        self.set_status(pod, if code == 0 { "Succeeded" } else { "Failed" }, json!({"terminated": {"exitCode": code}}));
    }
}
